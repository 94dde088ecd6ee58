"""Notice a fixed frame whose z is not up, and refuse a recording that has that fault or a wrong depth unit."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from mgc_ros.errors import InputError, option
from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene
from mgc_ros.segmentation.unit_check import RIGHT, UNDECIDED, Check, check_depth_unit

SAMPLED_FRAMES = 20  # of a recording, which are looked at only until one shows that all is well
MAX_TILT_DEGREES = 20.0
USUAL_UP = np.array([0, -1, -1]) / np.sqrt(2)  # in the optical frame of an upright camera that looks 45° down
USUAL_UP_COSINE = 0.5  # takes in cameras that look from 15° up to past straight down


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
    verdicts: dict[Check, list[str]] = {partial(check_depth_unit, _segment): [], check_up: []}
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


def _tilt(scene: Scene) -> float:
    """The angle in degrees between the table's normal and the fixed frame's z axis; infinite with no table."""
    if scene.plane is None:
        return np.inf
    return float(np.degrees(np.arccos(np.clip(scene.frame.pose[2, :3] @ scene.plane[:3], -1, 1))))


def _segment(frame: Frame) -> Scene:
    from mgc_ros.segmentation.segmenter import segment_alone  # slow to import, and most frames are cleared without it

    return segment_alone(frame)
