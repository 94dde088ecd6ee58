"""Find where each object's box ends below: on its support, on another object, or in the air."""

from dataclasses import replace

import numpy as np

from mgc_ros.records.scene import Segment, Support
from mgc_ros.segmentation.boxes.box_fitting import MIN_SIDE, Boxes
from mgc_ros.segmentation.grid import Grid, pixel_of
from mgc_ros.segmentation.jit import fastmath_helper, fastmath_kernel

CONTACT = 0.015  # metres: a gap or an overlap this small is no more than noise
PROBES = 4  # points under an object at which the camera looks for empty space
PROBE_MARGIN = 0.02  # the share of its depth by which the camera must see past such a point
TOP_CORNERS = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)]) / 2


def link_supports(
    found: list[Support], wanted: list[bool], segments: list[Segment], bases: list[int]
) -> tuple[list[Support], list[Segment]]:
    """The supports that are wanted or hold something, with the top of each object that holds another added.

    `bases` gives the label of the object that each segment is on, or 0. Also gives the segments, which refer to the
    new list.
    """
    if all(wanted) and not any(bases):
        return found, segments
    used = {0, *(segment.support for segment in segments)}
    kept = [index for index, is_wanted in enumerate(wanted) if is_wanted or index in used]
    numbers = {index: number for number, index in enumerate(kept)}
    tops = {label: len(kept) + number for number, label in enumerate(sorted(set(bases) - {0}))}
    segments = [
        replace(segment, support=tops[base] if base else numbers[segment.support])
        for segment, base in zip(segments, bases, strict=True)
    ]
    supports = [replace(found[index], parent=numbers.get(found[index].parent, -1)) for index in kept]
    return supports + [top_of(segments[label - 1]) for label in tops], segments


def top_of(segment: Segment) -> Support:
    up, corners = segment.rotation[:, 2], (TOP_CORNERS * segment.size) @ segment.rotation.T + segment.centre
    return Support(np.append(up, -up @ corners[0]), corners, segment.support, label=segment.label)


@fastmath_kernel
def lift_boxes(boxes: Boxes, labels: np.ndarray, grid: Grid) -> np.ndarray:
    """Raise the boxes' bottoms, in place, where an object does not reach its support. Gives what each is on, or -1.

    A base that is merely out of sight, behind something or under a thing seen from above, is taken to be there.
    """
    count = len(boxes.sizes)
    bases, bottoms = np.full(count, -1), np.zeros(count)
    for index in range(count):
        top, lowest = boxes.sizes[index, 2], boxes.lowest[index]
        if top == 0 or lowest < CONTACT:
            continue
        for other in range(count):
            level = offset(boxes, other, index, 2) + (boxes.sizes[other, 2] + top) / 2  # of the other's top
            under = bottoms[index] < level < min(lowest + CONTACT, top - MIN_SIDE) and level > CONTACT / 2
            if under and other != index and (covers(boxes, other, index) or covers(boxes, index, other)):
                bases[index], bottoms[index] = other, level
        if lowest - bottoms[index] > 2 * CONTACT and is_clear_below(boxes, index, bottoms[index], labels, grid):
            bases[index], bottoms[index] = -1, min(lowest, top - MIN_SIDE)
    for index in range(count):
        boxes.sizes[index, 2] -= bottoms[index]
        for axis in range(3):
            boxes.centres[index, axis] += boxes.rotations[index, axis, 2] * bottoms[index] / 2
    return bases


@fastmath_helper
def offset(boxes: Boxes, other: int, index: int, side: int) -> float:
    """How far the centre of box `other` is from that of box `index`, along one of the latter's axes."""
    distance = 0.0
    for axis in range(3):
        distance += (boxes.centres[other, axis] - boxes.centres[index, axis]) * boxes.rotations[index, axis, side]
    return distance


@fastmath_helper
def covers(boxes: Boxes, index: int, other: int) -> bool:
    """Seen from above, does box `index` hold the centre of box `other`?"""
    along, across = abs(offset(boxes, other, index, 0)), abs(offset(boxes, other, index, 1))
    return along < boxes.sizes[index, 0] / 2 and across < boxes.sizes[index, 1] / 2


@fastmath_helper
def is_clear_below(boxes: Boxes, index: int, floor: float, labels: np.ndarray, grid: Grid) -> bool:
    """Does the camera see through the space between the height `floor` and the object's lowest point?"""
    centre, rotation, clear = boxes.centres[index], boxes.rotations[index], 0
    for probe in range(PROBES):
        rise = floor + (boxes.lowest[index] - floor) * (probe + 1) / (PROBES + 1) - boxes.sizes[index, 2] / 2
        z = max(centre[2] + rise * rotation[2, 2], 1e-3)
        v, u = pixel_of(grid, (centre[0] + rise * rotation[0, 2]) / z, (centre[1] + rise * rotation[1, 2]) / z)
        if 0 <= v < labels.shape[0] and 0 <= u < labels.shape[1] and labels[v, u] != index + 1:
            clear += grid.depth[v, u] > z * (1 + PROBE_MARGIN)
    return clear > 0
