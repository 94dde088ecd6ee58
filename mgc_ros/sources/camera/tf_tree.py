"""The TF tree of a bag, and placing a frame in the fixed frame."""

from bisect import bisect_left, insort
from collections.abc import Callable
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.support.geometry import Pose, pose_matrix, pose_of
from mgc_ros.support.stamps import SECOND, frame_id_of, stamp_of

Lookup = Callable[[str, str, int], np.ndarray]  # target frame, source frame, stamp → source-to-target, or InputError
REACH = SECOND // 10  # how far past its first and last stamp a moving transform still holds
LONGEST_GAP = 10 * SECOND  # what tf2's buffer would interpolate across


def anchored(frame: Frame, fixed_frame: str, lookup: Lookup) -> Frame:
    """The frame with a pose that leads into `fixed_frame`, if there is one."""
    if not fixed_frame:
        return frame
    fixed_frame = fixed_frame.lstrip("/")
    onward = np.eye(4) if fixed_frame == frame.frame_id else lookup(fixed_frame, frame.frame_id, frame.stamp)
    return frame.with_metadata(frame_id=fixed_frame, pose=onward @ frame.pose, anchored=True)


class TransformTree:
    """Every transform of a recording, interpolated in time."""

    def __init__(self) -> None:
        self._fixed: dict[str, tuple[str, Pose]] = {}  # child → parent, pose
        self._moving: dict[str, list[tuple[int, str, Pose]]] = {}  # child → stamp, parent, pose; in order of time

    def add(self, message: Any, static: bool) -> None:
        """Take in a `TFMessage`."""
        for link in message.transforms:
            stamp = None if static else stamp_of(link)
            self.link(frame_id_of(link), link.child_frame_id.lstrip("/"), pose_of(link.transform), stamp)

    def link(self, parent: str, child: str, pose: Pose, stamp: int | None = None) -> None:
        if stamp is None:
            self._fixed[child] = parent, pose
        else:
            insort(self._moving.setdefault(child, []), (stamp, parent, pose))

    def lookup(self, target: str, source: str, stamp: int) -> np.ndarray:
        above_target, above_source = self._ancestry(target, stamp), self._ancestry(source, stamp)
        meeting = next((name for name in above_source if name in above_target), None)
        if meeting is None:
            known = sorted({name for child in (*self._fixed, *self._moving) for name in self._ancestry(child, stamp)})
            listed = f"its frames are {', '.join(known[:20])}" if known else "the input has no TF"
            raise InputError(f"no transform from {source!r} to {target!r} ({listed})")
        into_target, into_source = (
            self._along(line[: line.index(meeting)], stamp) for line in (above_target, above_source)
        )
        return np.linalg.solve(into_target, into_source)

    def _ancestry(self, name: str, stamp: int) -> list[str]:
        line: list[str] = []
        while name not in line:
            line.append(name)
            if name in self._fixed:
                name = self._fixed[name][0]
            elif name in self._moving:
                name = self._around(name, stamp)[0][1]
        return line

    def _around(self, child: str, stamp: int) -> list[tuple[int, str, Pose]]:
        after = bisect_left(self._moving[child], (stamp,))
        return self._moving[child][max(after - 1, 0) : after + 1]

    def _along(self, children: list[str], stamp: int) -> np.ndarray:
        matrix = np.eye(4)
        for child in children:
            matrix = pose_matrix(self._fixed[child][1] if child in self._fixed else self._at(child, stamp)) @ matrix
        return matrix

    def _at(self, child: str, stamp: int) -> Pose:
        around = self._around(child, stamp)
        (start, parent, first), (end, next_parent, second) = around[0], around[-1]
        if start < end <= start + LONGEST_GAP and parent == next_parent:
            before, after = np.array(first), np.array(second)
            after[3:] *= np.copysign(1, before[3:] @ after[3:])  # the short way round
            return tuple(before + (after - before) * (stamp - start) / (end - start))
        gap, pose = min((abs(stamp - start), first), (abs(stamp - end), second))
        if gap > REACH and any(other != pose for _, _, other in self._moving[child]):
            raise InputError(f"no transform from {child!r} to {parent!r} within {gap / SECOND:.2f} s of the image")
        return pose
