"""What is shipped beside the code, and the rule that only nodes/ imports ROS. None of this needs ROS."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from mgc_ros.errors import option, ros_wording
from mgc_ros.nodes.parameter_file import parameter_file
from mgc_ros.nodes.ros import dds
from mgc_ros.nodes.ros.availability import LIBRARIES
from mgc_ros.nodes.settings import GROUPS, PARAMETERS, ClusteringNodeSettings

ROOT = Path(__file__).parents[2]
ROS = re.compile(
    r"(rcl\w*|rmw\w*|rosidl\w*|rosbag2\w*|ament\w*|launch\w*|tf2\w*|cv_bridge|message_filters|\w+_(msgs|srvs|interfaces)(_py)?)"
)
OUTSIDE = [path for path in (ROOT / "mgc_ros").rglob("*.py") if "nodes" not in path.relative_to(ROOT).parts[:2]]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module or ""


def test_nothing_outside_nodes_names_a_ros_package():
    assert any(ROS.fullmatch(name) for name in imports(ROOT / "mgc_ros/nodes/process/lifecycle.py"))
    assert not [(path.name, name) for path in OUTSIDE for name in imports(path) if ROS.fullmatch(name.split(".")[0])]


def test_nothing_outside_nodes_loads_ros_through_another_module():
    ours = {name for path in OUTSIDE for name in imports(path) if name.startswith("mgc_ros.nodes")}
    at_the_top = {
        node.module
        for path in OUTSIDE
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ImportFrom) and node.module in ours
    }
    script = f"import sys, {', '.join(at_the_top)}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not [name for name in loaded if ROS.fullmatch(name)]


def test_the_launch_files_need_none_of_the_virtual_environments_libraries():
    """`ros2 launch` runs on the system's Python."""
    paths = [ROOT / "mgc_ros/nodes/launching.py", *(ROOT / "launch").glob("*.py")]
    ours = {name for path in paths for name in imports(path) if name.startswith("mgc_ros")}
    script = f"import sys, {', '.join(ours)}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert set(LIBRARIES).intersection(loaded) == {"yaml"}


def test_each_node_has_an_executable():
    assert {path.name for path in (ROOT / "scripts").iterdir() if os.access(path, os.X_OK)} == {*PARAMETERS, "mgc"}


def test_without_ros_a_command_says_what_to_install():
    script = "import sys; sys.modules['rclpy'] = None; from mgc_ros.cli.main import main; sys.exit(main(['demo']))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 2 and "needs ROS 2" in done.stderr and len(done.stderr.splitlines()) == 1


def test_the_parameter_file_is_that_of_the_declarations():
    assert (ROOT / "config/mgc.yaml").read_text() == parameter_file(), "see the last line of the file's heading"


def test_rviz_shows_topics_that_the_nodes_publish():
    source = "".join(path.read_text() for path in (ROOT / "mgc_ros/nodes").rglob("*.py"))
    given = {f"/mgc/{topic}" for topic in re.findall(r'advertise\((?:prefix \+ )?"([\w/]+)"', source)}
    displays = yaml.safe_load((ROOT / "config/mgc.rviz").read_text())["Visualization Manager"]["Displays"]
    assert {"/mgc/markers"} < {display["Topic"]["Value"] for display in displays if "Topic" in display} <= given


def test_the_default_memory_is_under_the_ros_home_but_not_in_simulated_time(monkeypatch, tmp_path):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    assert ClusteringNodeSettings().path(simulated_time=False) == tmp_path / "mgc_ros/memory.db"
    assert ClusteringNodeSettings().path(simulated_time=True) is None
    assert ClusteringNodeSettings(memory="~/a.db").path(simulated_time=True) == Path.home() / "a.db"


def test_a_report_goes_beside_the_memory_or_to_the_ros_home(monkeypatch, tmp_path):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    assert ClusteringNodeSettings().report_path(Path("a/b.db")) == Path("a/b.html")
    assert ClusteringNodeSettings().report_path(None) == tmp_path / "mgc_ros/report.html"


def test_the_profile_leaves_the_network_to_the_settings_of_ros():
    for profile in dds.PROFILE.read_bytes(), dds.fitted_profile(dds.ROW_SEGMENT_BYTES):
        root = ElementTree.fromstring(profile)
        assert [one.text for one in root.findall(".//{*}transport_descriptor/{*}type")] == ["SHM"]
        assert root.find(".//{*}useBuiltinTransports") is None


@pytest.mark.parametrize(
    ("rclpy", "variable", "value", "advice"),
    [
        ("3.3.15", "ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST", "ROS_LOCALHOST_ONLY=1"),
        ("3.3.15", "ROS_LOCALHOST_ONLY", "1", ""),
        ("7.1.3", "ROS_LOCALHOST_ONLY", "1", ""),
        ("9.1.2", "ROS_LOCALHOST_ONLY", "1", "ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"),
        ("9.1.2", "ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST", ""),
    ],
)
def test_a_localhost_setting_that_ros_ignores_is_pointed_out(monkeypatch, tmp_path, rclpy, variable, value, advice):
    (tmp_path / "rclpy.egg-info").mkdir()
    (tmp_path / "rclpy.egg-info/PKG-INFO").write_text(f"Name: rclpy\nVersion: {rclpy}\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(dds.os, "environ", {variable: value})
    warning = dds.ignored_localhost_setting()
    assert advice in warning and bool(warning) == bool(advice)
    dds.confine(5)
    assert not dds.ignored_localhost_setting()


def test_what_a_node_can_log_names_settings_through_option():
    """A literal `--depth-unit` would be of no use to someone who reads it in a ROS log."""
    options = {f"--{name.replace('_', '-')}" for group in GROUPS for name in group.declarations()}
    offline = {"cli", "evaluation", "bags", "files"}
    for path in (ROOT / "mgc_ros").rglob("*.py"):
        if not offline & set(path.relative_to(ROOT).parts):
            nodes = list(ast.walk(ast.parse(path.read_text())))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            for text in (
                str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings
            ):
                assert not options & set(re.findall(r"--[a-z-]+", re.sub(r"`[^`]*(`|$)", "", text))), path
    with ros_wording():
        assert (option("max_skew", "0.1"), option("registered", True)) == ("max_skew:=0.1", "registered:=true")
    assert (option("max_skew", "0.1"), option("learning", False)) == ("--max-skew 0.1", "--no-learning")


def test_the_library_leaves_malloc_alone():
    users = {
        path.relative_to(ROOT).parts[1]
        for path in (ROOT / "mgc_ros").rglob("*.py")
        if re.search(r"keep_freed_images|share_one_heap", path.read_text())
    }
    assert users == {"cli", "nodes", "support"}


def test_the_profile_yields_to_the_users_own(monkeypatch):
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", "mine.xml")
    before = dict(dds.os.environ)
    with dds.dds_profile(dds.ROW_SEGMENT_BYTES):
        assert dict(dds.os.environ) == before
