"""The one place that uses vision_msgs, which a ROS install has and the PyPI wheels lack."""

from types import SimpleNamespace
from typing import Any

from mgc_ros.nodes.ros.message_types import TYPES, classes_in


def vision_types() -> Any:
    """`TYPES` with the classes of vision_msgs, or None where that is not installed."""
    try:
        import vision_msgs.msg
    except ImportError:
        return None
    return SimpleNamespace(**vars(TYPES) | classes_in(vision_msgs.msg))
