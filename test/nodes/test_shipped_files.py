"""What is shipped beside the code, and the rule that only nodes/ imports ROS. None of this needs ROS."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from mgc_ros.nodes.parameter_file import parameter_file
from mgc_ros.nodes.ros import dds
from mgc_ros.nodes.settings import ClusteringNodeSettings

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


@pytest.mark.parametrize(("reach", "has_udp"), [("SUBNET", True), ("LOCALHOST", False)])
def test_the_profile_keeps_udp_unless_ros_adds_its_own(monkeypatch, reach, has_udp):
    monkeypatch.delenv("ROS_LOCALHOST_ONLY", raising=False)
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", reach)
    used = ElementTree.fromstring(dds.fitted_profile(dds.ROW_SEGMENT_BYTES)).find(".//{*}userTransports")
    assert ("udp" in [one.text for one in used]) == has_udp


def test_the_profile_yields_to_the_users_own(monkeypatch):
    monkeypatch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", "mine.xml")
    before = dict(dds.os.environ)
    with dds.dds_profile(dds.ROW_SEGMENT_BYTES):
        assert dict(dds.os.environ) == before
