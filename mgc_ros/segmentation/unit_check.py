"""Notice a wrong depth unit, by segmenting a frame in other units; and run such a check on a stream of frames."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mgc_ros.errors import option
from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene
from mgc_ros.support.stamps import SECOND

NEAR_M = 1.25  # in a unit five times smaller, this would be closer than most cameras can measure
FAR_M = 2.5  # few RGB-D cameras are used on things that are further off than this
NEAREST_PERCENT = 5  # a few stray pixels do not make a frame near
HEAD_HEIGHT_M = 1.8  # no person or mobile robot carries a camera higher
HAND_SIZE_M = 0.25  # most objects are shorter than this, and few would be at five times their size
SMALLER_UNITS_MM = (0.2, 0.1)
RECHECK_NS = SECOND

# A check returns the cause if the frame shows the fault, RIGHT if it rules it out, and UNDECIDED otherwise.
Check = Callable[[Frame], str | None]
RIGHT, UNDECIDED = None, ""


def check_depth_unit(segment: Callable[[Frame], Scene], frame: Frame) -> str | None:
    """The unit is in doubt if it was assumed, all is far and large, and a smaller unit shows objects on a table."""
    if not frame.unit_assumed:
        return RIGHT
    known = (sparse := frame.depth[::8, ::8])[sparse > 0]
    if not len(known):
        return UNDECIDED
    if (nearest := np.percentile(known, NEAREST_PERCENT)) < NEAR_M:
        return RIGHT
    lengths = [one.size.max() for one in segment(frame).segments]
    if lengths and np.median(lengths) < HAND_SIZE_M:
        return RIGHT
    if (median := np.median(known)) < FAR_M:
        return UNDECIDED
    for unit in SMALLER_UNITS_MM:
        scaled = segment(replace(frame, depth=frame.depth * np.float32(unit)))
        # A room shrunk to this scale is a table with things on it too, but its floor is not so far under the camera.
        if scaled.plane is not None and scaled.segments and (nearest > FAR_M or scaled.plane[3] / unit > HEAD_HEIGHT_M):
            return (
                f"depth does not seem to be in millimetres, which put the scene {median:.1f} m away; give "
                f"{option('depth_unit', '0.0001')} for steps of 0.1 mm, 0.0002 for 0.2 mm, or 0.001 if it is that far"
            )
    return UNDECIDED


class LiveCheck:
    """Runs a check on a live camera once a second, until one frame rules the fault out."""

    def __init__(self, check: Check) -> None:
        self._check = check
        self._verdict: str | None = UNDECIDED
        self._stamp: int | None = None

    def cause(self, frame: Frame) -> str:
        """The latest check's cause, or an empty text."""
        if self._verdict is not RIGHT and (self._stamp is None or abs(frame.stamp - self._stamp) >= RECHECK_NS):
            self._verdict, self._stamp = self._check(frame), frame.stamp
        return self._verdict or ""
