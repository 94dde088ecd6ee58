"""Remember recent boxes, to steady their yaw and to notice one that suddenly takes in something else."""

import numpy as np

from mgc_ros.segmentation.boxes.box_fitting import Boxes
from mgc_ros.segmentation.jit import fastmath_helper, fastmath_kernel

# The columns of a remembered box: centre, first axis, frames since it was seen, sides, and frames it was seen in.
CENTRE, AXIS, AGE, SIDES, SEEN, COLUMNS = 0, 3, 6, 7, 10, 11
MAX_AGE = 6  # frames for which a box that is missed is remembered
MAX_SWOLLEN_FRAMES = 15  # after these, the larger box is believed
STEADY_FRAMES = 3
SWELLING_RATIO, SWELLING_METRES = 1.3, 0.02  # a diagonal that grows by this factor and this length has swollen
MAX_SHIFT = 0.04  # metres by which an earlier box's centre may lie outside the box that took it in


def no_history() -> np.ndarray:
    return np.empty((0, COLUMNS))


@fastmath_kernel
def update_history(history: np.ndarray, boxes: Boxes, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The history with the `wanted` boxes of a new frame, and which of those have swollen.

    A swollen box holds a steady one that was much smaller, and of which there is now no other trace.
    """
    result, swollen = np.zeros((len(wanted) + len(history), COLUMNS)), np.zeros(len(wanted), np.bool_)
    matched, count = np.zeros(len(history), np.bool_), len(wanted)
    for row in range(count):
        new, index = result[row], wanted[row]
        for axis in range(3):
            new[CENTRE + axis], new[AXIS + axis] = boxes.centres[index, axis], boxes.rotations[index, axis, 0]
            new[SIDES + axis] = boxes.sizes[index, axis]
        for other in range(len(history)):
            old = history[other]
            if holds(boxes, index, old) and not (has_swollen(old, new) or has_swollen(new, old)):
                matched[other], new[SEEN] = True, max(new[SEEN], old[SEEN])
        new[SEEN] += 1
    for other in range(len(history)):
        old, max_age = history[other], MAX_AGE
        for row in range(len(wanted) * (old[SEEN] >= STEADY_FRAMES and not matched[other])):
            sudden = result[row, SEEN] <= max(old[SEEN], old[AGE] + 1)
            if sudden and holds(boxes, wanted[row], old) and has_swollen(old, result[row]):
                swollen[row], max_age = True, MAX_SWOLLEN_FRAMES
        if not matched[other] and old[AGE] + 1 < max_age:
            for column in range(COLUMNS):
                result[count, column] = old[column] + (column == AGE)
            count += 1
    return result[:count], swollen


@fastmath_helper
def holds(boxes: Boxes, index: int, old: np.ndarray) -> bool:
    for side in range(3):
        offset = 0.0
        for axis in range(3):
            offset += (old[CENTRE + axis] - boxes.centres[index, axis]) * boxes.rotations[index, axis, side]
        if abs(offset) > max(boxes.sizes[index, side] / 2, MAX_SHIFT):
            return False
    return True


@fastmath_helper
def has_swollen(old: np.ndarray, new: np.ndarray) -> bool:
    return diagonal(new) > SWELLING_RATIO * diagonal(old) + SWELLING_METRES or (
        max(new[SIDES], new[SIDES + 1]) > SWELLING_RATIO * max(old[SIDES], old[SIDES + 1]) + SWELLING_METRES
    )


@fastmath_helper
def diagonal(box: np.ndarray) -> float:
    return np.sqrt(box[SIDES] ** 2 + box[SIDES + 1] ** 2 + box[SIDES + 2] ** 2)
