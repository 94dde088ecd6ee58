"""Notice a wrong depth unit, or a fixed frame whose z is not up, by segmenting a frame without that assumption."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from mgc_ros.errors import InputError, option
from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene
from mgc_ros.support.stamps import SECOND

SAMPLED_FRAMES = 20  # of a recording, which are looked at only until one shows that all is well
NEAR_M = 1.25  # in a unit five times smaller, this would be closer than most cameras can measure
FAR_M = 2.5  # few RGB-D cameras are used on things that are further off than this
NEAREST_PERCENT = 5  # a few stray pixels do not make a frame near
HEAD_HEIGHT_M = 1.8  # no person or mobile robot carries a camera higher
HAND_SIZE_M = 0.25  # most objects are shorter than this, and few would be at five times their size
SMALLER_UNITS_MM = (0.2, 0.1)
MAX_TILT_DEGREES = 20.0
USUAL_UP = np.array([0, -1, -1]) / np.sqrt(2)  # in the optical frame of an upright camera that looks 45° down
USUAL_UP_COSINE = 0.5  # takes in cameras that look from 15° up to past straight down
RECHECK_NS = SECOND

# A check returns the cause if the frame shows the fault, RIGHT if it rules it out, and UNDECIDED otherwise.
Check = Callable[[Frame], str | None]
RIGHT, UNDECIDED = None, ""


def check_depth_unit(frame: Frame) -> str | None:
    """The unit is in doubt if it was assumed, all is far and large, and a smaller unit shows objects on a table."""
    if not frame.unit_assumed:
        return RIGHT
    known = (sparse := frame.depth[::8, ::8])[sparse > 0]
    if not len(known):
        return UNDECIDED
    if (nearest := np.percentile(known, NEAREST_PERCENT)) < NEAR_M:
        return RIGHT
    lengths = [segment.size.max() for segment in _segment(frame).segments]
    if lengths and np.median(lengths) < HAND_SIZE_M:
        return RIGHT
    if (median := np.median(known)) < FAR_M:
        return UNDECIDED
    for unit in SMALLER_UNITS_MM:
        scaled = _segment(replace(frame, depth=frame.depth * np.float32(unit)))
        # A room shrunk to this scale is a table with things on it too, but its floor is not so far under the camera.
        if scaled.plane is not None and scaled.segments and (nearest > FAR_M or scaled.plane[3] / unit > HEAD_HEIGHT_M):
            return (
                f"depth does not seem to be in millimetres, which put the scene {median:.1f} m away; give "
                f"{option('depth_unit', '0.0001')} for steps of 0.1 mm, 0.0002 for 0.2 mm, or 0.001 if it is that far"
            )
    return UNDECIDED


def check_up(frame: Frame) -> str | None:
    """The fixed frame is in doubt if nothing stands on a level surface, while things do stand on a tilted one."""
    if frame.up is None:
        return RIGHT
    usual = frame.up @ USUAL_UP > USUAL_UP_COSINE
    if _segment(frame).segments:  # under an unusual camera, they may be things in front of a wall that seems level
        return RIGHT if usual or _tilt(_segment(frame.with_metadata(anchored=False))) < MAX_TILT_DEGREES else UNDECIDED
    free = _segment(frame.with_metadata(anchored=False))
    if (tilt := _tilt(free)) < MAX_TILT_DEGREES:
        return RIGHT
    is_wall = usual and abs(tilt - 90) < MAX_TILT_DEGREES  # without gravity, the back of a shelf passes for a table
    if is_wall or not free.segments:
        return UNDECIDED
    return (
        f"z does not seem to be up in the fixed frame {frame.frame_id!r}: the surface that things stand on is tilted "
        f"by {tilt:.0f}° in it; give {option('fixed_frame', 'NAME')} with one whose z is up, or leave it out, and "
        "check that the images' frame id is an optical frame"
    )


def check_recording(sample: Callable[[int], Iterable[Frame]]) -> None:
    """Raise `InputError` if most of a recording's frames show one of the faults, and none rules it out.

    `sample` gives a number of frames from all over the recording, as `Recording.sample` does.
    """
    verdicts: dict[Check, list[str]] = {check_depth_unit: [], check_up: []}
    for frame in sample(SAMPLED_FRAMES):
        for check in list(verdicts):
            if (verdict := check(frame)) is RIGHT:
                del verdicts[check]
            else:
                verdicts[check].append(verdict)
        if not verdicts:
            return
    for found in verdicts.values():
        if 2 * len(causes := [cause for cause in found if cause]) > len(found):
            raise InputError(causes[0])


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


def _tilt(scene: Scene) -> float:
    """The angle in degrees between the table's normal and the fixed frame's z axis; infinite with no table."""
    if scene.plane is None:
        return np.inf
    return float(np.degrees(np.arccos(np.clip(scene.frame.pose[2, :3] @ scene.plane[:3], -1, 1))))


def _segment(frame: Frame) -> Scene:
    """With default settings, so that a user's workspace or size limits cannot pass for a fault of the input."""
    from mgc_ros.segmentation.segmenter import Segmenter  # slow to import, and most frames are cleared without it

    return Segmenter().segment(frame)
