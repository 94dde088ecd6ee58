"""A priority queue for floods: a few levels, each first in, first out."""

import numpy as np

from mgc_ros.segmentation.jit import helper, step

LEVELS = 32
FIRST, LAST = 0, 1


@step
def new_queue(capacity: int) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each level's list, -1 if it is empty; and the item that follows each item."""
    return np.full((LEVELS, 2), -1, np.int32), np.empty(capacity, np.int32)


@helper
def push(ends: np.ndarray, following: np.ndarray, level: int, item: int) -> None:
    if ends[level, FIRST] < 0:
        ends[level, FIRST] = item
    else:
        following[ends[level, LAST]] = item
    ends[level, LAST], following[item] = item, -1


@helper
def pop(ends: np.ndarray, following: np.ndarray, level: int) -> tuple[int, int]:
    """The first item at this level or above, and its level; or -1 and 0."""
    while ends[level, FIRST] < 0:
        level += 1
        if level == LEVELS:
            return -1, 0
    item = ends[level, FIRST]
    ends[level, FIRST] = following[item]
    return int(item), level
