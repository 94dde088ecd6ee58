import socket
from contextlib import contextmanager, suppress

import pytest

from mgc_ros.nodes.ros.dds import IMAGE_SEGMENT_BYTES, dds_profile, localhost_environment


@contextmanager
def free_domain():
    """A ROS domain that no other test run on this machine is using. A socket's name is its lock."""
    with socket.socket(socket.AF_UNIX) as lock:
        for domain in range(215, 232):
            with suppress(OSError):
                lock.bind(f"\0mgc_test_domain_{domain}")
                break
        else:
            pytest.fail("every ROS domain for tests is in use")
        yield domain


@pytest.fixture(scope="session")
def ros(tmp_path_factory):
    """ROS in this process, and an environment that keeps it and all its children to themselves."""
    rclpy = pytest.importorskip("rclpy")
    from rclpy.signals import SignalHandlerOptions

    home = tmp_path_factory.mktemp("ros_home")
    own = {"ROS_HOME": str(home), "ROS_LOG_DIR": str(home / "log"), "ROS_PYTHON_CHECK_FIELDS": "1"}
    with pytest.MonkeyPatch.context() as patch, free_domain() as domain:
        for name, value in (localhost_environment(domain) | own).items():
            if value is None:
                patch.delenv(name, raising=False)
            else:
                patch.setenv(name, value)
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        with dds_profile(IMAGE_SEGMENT_BYTES):
            placeholder = rclpy.create_node(
                "placeholder"
            )  # the process's one DDS participant lives as long as any node
        yield home
        placeholder.destroy_node()
        rclpy.shutdown()


@pytest.fixture
def probe(ros, request):
    """A node in a namespace of its own."""
    from ros_rig import probing

    with probing("/" + "".join(filter(str.isalnum, request.node.name))) as probe:
        yield probe
