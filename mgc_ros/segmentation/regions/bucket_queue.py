"""A bucket queue for flood fills: a priority queue with few priorities, each first in, first out."""

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper, inlined_helper

PRIORITIES = 32
FIRST, LAST = 0, 1


@allocating_helper
def new_queue(capacity: int) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each priority's linked list, -1 if it is empty; and the item that follows each item."""
    ends = np.empty((PRIORITIES, 2), np.int32)
    for priority in range(PRIORITIES):
        ends[priority, FIRST] = -1
    return ends, np.empty(capacity, np.int32)


@inlined_helper
def push(ends: np.ndarray, following: np.ndarray, priority: int, item: int) -> None:
    if ends[priority, FIRST] < 0:
        ends[priority, FIRST] = item
    else:
        following[ends[priority, LAST]] = item
    ends[priority, LAST], following[item] = item, -1


@inlined_helper
def pop(ends: np.ndarray, following: np.ndarray, priority: int) -> tuple[int, int]:
    """Remove the first item whose priority value is this or greater. Gives it and its priority, or -1 and 0."""
    while ends[priority, FIRST] < 0:
        priority += 1
        if priority == PRIORITIES:
            return -1, 0
    item = ends[priority, FIRST]
    ends[priority, FIRST] = following[item]
    return int(item), priority
