import os
import random

import pytest

from mgc_ros.nodes.ros.dds import IMAGE_SEGMENT_BYTES, dds_profile, localhost_environment


@pytest.fixture(scope="session")
def ros(tmp_path_factory):
    """ROS in this process, and an environment that keeps it and all its children to themselves."""
    rclpy = pytest.importorskip("rclpy")
    from rclpy.signals import SignalHandlerOptions

    home = tmp_path_factory.mktemp("ros_home")
    own = {"ROS_HOME": str(home), "ROS_LOG_DIR": str(home / "log"), "ROS_PYTHON_CHECK_FIELDS": "1"}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (localhost_environment(random.Random(os.getpid()).randrange(20, 60)) | own).items():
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
