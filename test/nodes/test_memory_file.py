"""The clustering node and the files that it keeps."""

import pytest

pytest.importorskip("rclpy")

from memory_helpers import learn
from ros_rig import running, until
from std_srvs.srv import SetBool

from mgc_ros.cli.main import main
from mgc_ros.memory.memory import Memory
from mgc_ros.nodes.base import diagnostics
from mgc_ros.nodes.clustering.node import ClusteringNode


@pytest.fixture
def path(ros, tmp_path, monkeypatch):
    """The default memory, open to everyone as version 0.2.0 left it."""
    monkeypatch.setenv("ROS_HOME", str(tmp_path))
    with Memory(path := tmp_path / "mgc_ros/memory.db") as memory:
        learn(memory, 1, 2, frames=8)
    path.chmod(0o644)
    return path


def test_the_default_memory_becomes_private_and_a_report_elsewhere_goes_with_a_forgotten_class(probe, path, tmp_path):
    report = tmp_path / "page.html"
    report.write_text("my notes")
    with running(ClusteringNode({"report": str(report)}, probe.namespace)):
        assert not path.stat().st_mode & 0o077
        assert not probe.call("clustering/write_report").success and report.read_text() == "my notes"
        report.unlink()
        assert probe.call("clustering/write_report").success and report.exists()
        assert main(["memory", "forget", str(path), "1"]) == 0
        until(lambda: not report.exists())


def test_a_deleted_memory_stays_in_the_diagnostics_and_learning_cannot_be_turned_on(probe, path, monkeypatch):
    monkeypatch.setattr(diagnostics, "WINDOW_SECONDS", 1.0)
    with running(ClusteringNode({}, probe.namespace)):
        path.unlink()
        reply = probe.call("clustering/set_learning", SetBool.Request(data=True), SetBool)
        assert not reply.success and "deleted" in reply.message
        reports = len(probe.heard["/diagnostics"])
        until(lambda: len(probe.heard["/diagnostics"]) > reports + 2)
        until(lambda: "deleted" in probe.status("clustering")["message"])
        assert probe.status("clustering")["learning"] == "False"
