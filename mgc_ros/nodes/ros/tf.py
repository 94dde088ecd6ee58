"""Looks up and publishes transforms. This is the only module that uses tf2, which the PyPI wheels of ROS lack."""

import re
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time

from mgc_ros.errors import InputError
from mgc_ros.nodes.ros.dds import PROFILE
from mgc_ros.support.geometry import matrix_of

LATEST = 0  # the stamp that asks tf2 for its latest transform
LINK = re.compile(r"^Frame (.+) exists with parent (.+)\.$", re.MULTILINE)  # a line of tf2's list of frames
LATE_ADVICE = (
    ". The transforms come too late. If their publisher also sends images, Fast DDS may be holding them up: "
    f"start it with the profile {PROFILE}"
)


def _tf2(purpose: str) -> Any:
    try:
        import tf2_ros
    except ImportError as error:
        raise InputError(f"{purpose} needs tf2_ros: install it, and source the ROS installation") from error
    return tf2_ros


def broadcaster(node: Node, purpose: str) -> Callable[[list[Any]], None]:
    """A function that publishes a list of TransformStamped."""
    return _tf2(purpose).TransformBroadcaster(node).sendTransform


class Transforms:
    """Listens to /tf and /tf_static. `purpose` names what needs tf2, for the error if it is not installed."""

    def __init__(self, node: Node, purpose: str) -> None:
        self._tf2 = _tf2(purpose)
        self._buffer = self._tf2.Buffer()
        self._static: dict[str, Any] = {}  # by child frame
        self._lock = threading.Lock()
        self._listener = self._tf2.TransformListener(self, node)

    def set_transform(self, transform: Any, authority: str) -> None:
        """This and the next are what the listener calls, as it would on a buffer."""
        self._buffer.set_transform(transform, authority)

    def set_transform_static(self, transform: Any, authority: str) -> None:
        with self._lock:
            self._static[transform.child_frame_id] = transform, authority
            self._buffer.set_transform_static(transform, authority)

    def lookup(self, target: str, source: str, stamp: int, wait: float = 0.0) -> np.ndarray:
        """The 4×4 matrix that maps points from `source` into `target`. Only a worker may `wait`, in seconds, for it."""
        try:
            found = self._buffer.lookup_transform(target, source, Time(nanoseconds=stamp), Duration(seconds=wait))
        except (self._tf2.LookupException, self._tf2.ConnectivityException) as error:
            above = ", ".join(self._ancestors(source)) or "nothing"
            raise InputError(f"no transform from {source!r} to {target!r}: above {source!r}, TF has {above}") from error
        except self._tf2.TransformException as error:
            advice = LATE_ADVICE if "into the future" in str(error) else ""
            raise InputError(f"no transform from {source!r} to {target!r}: {error}{advice}") from error
        return matrix_of(found.transform)

    def clear(self) -> None:
        """Forget all but static transforms, or tf2 would refuse new ones as too old after time has jumped back."""
        # From geometry2 0.45.7 on, `Buffer.clear` drops static transforms too, and nobody sends them again.
        with self._lock:
            self._buffer = self._tf2.Buffer()
            for transform, authority in self._static.values():
                self._buffer.set_transform_static(transform, authority)

    def _ancestors(self, frame: str) -> Iterator[str]:
        """A frame's parent, that one's parent, and so on. A camera's fixed frame is one of them, as a rule."""
        parents = dict(LINK.findall(self._buffer.all_frames_as_string()))
        while frame := parents.pop(frame, ""):
            yield frame
