"""Look up transforms in a recording's TF tree with no ROS install, and give a frame its pose in the fixed frame."""

from bisect import bisect_left, insort
from collections.abc import Callable
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.support.geometry import Pose, pose_matrix, pose_of
from mgc_ros.support.stamps import SECOND, frame_id_of, stamp_of

Lookup = Callable[[str, str, int], np.ndarray]  # target frame, source frame, stamp → source-to-target, or InputError
MAX_HOLD_NS = SECOND // 10  # a moving transform is still used this long before or after its nearest stamp
MAX_INTERPOLATION_NS = 10 * SECOND  # the longest gap that tf2's buffer would interpolate across


def anchored(frame: Frame, fixed_frame: str, lookup: Lookup) -> Frame:
    """The frame with its pose expressed in `fixed_frame`; unchanged if `fixed_frame` is empty."""
    if not fixed_frame:
        return frame
    fixed_frame = fixed_frame.lstrip("/")
    onward = np.eye(4) if fixed_frame == frame.frame_id else lookup(fixed_frame, frame.frame_id, frame.stamp)
    return frame.with_metadata(frame_id=fixed_frame, pose=onward @ frame.pose, anchored=True)


class TransformTree:
    """Every transform of a recording, interpolated in time."""

    def __init__(self) -> None:
        self._static: dict[str, tuple[str, Pose]] = {}  # child → parent, pose
        self._moving: dict[str, list[tuple[int, str, Pose]]] = {}  # child → stamp, parent, pose; in order of time

    def add(self, message: Any, static: bool) -> None:
        """Take in a `TFMessage`."""
        for link in message.transforms:
            stamp = None if static else stamp_of(link)
            self.link(frame_id_of(link), link.child_frame_id.lstrip("/"), pose_of(link.transform), stamp)

    def link(self, parent: str, child: str, pose: Pose, stamp: int | None = None) -> None:
        if stamp is None:
            self._static[child] = parent, pose
        else:
            insort(self._moving.setdefault(child, []), (stamp, parent, pose))

    def lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        above_target, above_source = self._ancestry(target, stamp), self._ancestry(source, stamp)
        common_ancestor = next((name for name in above_source if name in above_target), None)
        if common_ancestor is None:
            known = sorted({name for child in (*self._static, *self._moving) for name in self._ancestry(child, stamp)})
            listed = f"its frames are {', '.join(known[:20])}" if known else "the input has no TF"
            raise InputError(f"no transform from {source!r} to {target!r} ({listed})")
        into_target, into_source = (
            self._compose(path[: path.index(common_ancestor)], stamp) for path in (above_target, above_source)
        )
        return np.linalg.solve(into_target, into_source)

    def _ancestry(self, name: str, stamp: int) -> list[str]:
        path: list[str] = []
        while name not in path:
            path.append(name)
            if name in self._static:
                name = self._static[name][0]
            elif name in self._moving:
                name = self._around(name, stamp)[0][1]
        return path

    def _around(self, child: str, stamp: int) -> list[tuple[int, str, Pose]]:
        after = bisect_left(self._moving[child], (stamp,))
        return self._moving[child][max(after - 1, 0) : after + 1]

    def _compose(self, children: list[str], stamp: int) -> np.ndarray:
        matrix = np.eye(4)
        for child in children:
            matrix = pose_matrix(self._static[child][1] if child in self._static else self._at(child, stamp)) @ matrix
        return matrix

    def _at(self, child: str, stamp: int) -> Pose:
        around = self._around(child, stamp)
        (start, parent, first), (end, next_parent, second) = around[0], around[-1]
        if start < end <= start + MAX_INTERPOLATION_NS and parent == next_parent:
            before, after = np.array(first), np.array(second)
            after[3:] *= np.copysign(1, before[3:] @ after[3:])  # the short way round
            return tuple(before + (after - before) * (stamp - start) / (end - start))
        gap, pose = min((abs(stamp - start), first), (abs(stamp - end), second))
        if gap > MAX_HOLD_NS and any(other != pose for _, _, other in self._moving[child]):
            raise InputError(f"no transform from {child!r} to {parent!r} within {gap / SECOND:.2f} s of the image")
        return pose
