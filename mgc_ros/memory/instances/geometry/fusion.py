"""Fuse measured points into a cloud of bounded size, compare new points with it, and take a box from it."""

import math
from operator import itemgetter
from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.memory.instances.geometry.poses import carried, inverted, upright
from mgc_ros.memory.instances.geometry.visibility import OTHER_COLOUR_LEVELS
from mgc_ros.memory.storage.map.map_entries import Shape
from mgc_ros.support.jit import helper, kernel

MAX_POINTS = 2048  # beyond these, the voxels grow
FINEST_VOXEL, VOXEL_GROWTH = 0.004, 1.2  # metres
MAX_WEIGHT = 40  # so that a voxel can still change
COMPARED_POINTS, MAX_ALIGNMENT_STEPS = 48, 12
LEAST_PULL = 0.00025  # metres. The alignment stops below it; any sooner, and a slow drift would smear the shape
ON_SURFACE_METRES = 0.005  # beyond one voxel
YAWS = 24  # at which a view is tried on a shape
MAX_GAIN = 1.35  # of a change of exposure
STRAY_SHARE, STRAY_POINTS = 0.0003, 0.7  # of the weight, so much may lie beyond each side of the box
LONE_DISCOUNT = 0.8  # taken off each voxel's weight, since a stray point is alone in its voxel
SURFACE_METRES = 0.006  # the thickness that noise gives a surface
FACE_SHARE = 0.25  # with so much of the weight in that thickness and little behind, a side is a face, not a curve
MIN_SIDE = 0.003
STEADY_SHARE = 0.3
TURN_SAVING = 0.95  # a box turns only if that shrinks its footprint to this share, so that a round thing's stays still


class Fit(NamedTuple):
    """How some points lie on a shape."""

    shift: np.ndarray  # (3,) metres by which the shape must move to meet them
    overlap: float  # the share of them that then lie on it
    recoloured: float  # the share of those that have another colour than the shape has there


def fused(shape: Shape | None, points: np.ndarray, colours: np.ndarray, dropped: np.ndarray | None = None) -> Shape:
    """The points of a shape but for those that are `dropped`, and new ones in the same frame."""
    weights, voxel = np.ones(len(points), np.uint8), FINEST_VOXEL
    if shape is not None:
        points, colours = np.concatenate([shape.points, points]), np.concatenate([shape.colours, colours])
        kept = shape.weights if dropped is None else shape.weights * ~dropped
        weights, voxel = np.concatenate([kept, weights]), shape.voxel
    arrays = _voxel_means(points.astype(np.float32), colours.copy(), weights, voxel)
    while len(arrays[0]) > MAX_POINTS:
        voxel *= VOXEL_GROWTH
        arrays = _voxel_means(*arrays, voxel)
    return Shape(arrays[0], arrays[1], arrays[2], voxel)


def fit_of(shape: Shape, points: np.ndarray, colours: np.ndarray, start: np.ndarray | None) -> Fit:
    """Align the shape with points in its frame, by translation alone, from the shift `start`. None only compares."""
    sample = points[:COMPARED_POINTS].astype(np.float32), colours[:COMPARED_POINTS].copy()
    shift, steps = (np.zeros(3), 0) if start is None else (start.copy(), MAX_ALIGNMENT_STEPS)
    return Fit(*_align(shape.points, shape.colours, *sample, shift, steps, shape.voxel + ON_SURFACE_METRES))


def pose_within(whole: Shape, part: Shape) -> tuple[np.ndarray, float]:
    """The likeliest pose of `part`'s frame in `whole`'s, turned about z, and the share of `part` that then agrees."""
    spread = np.linspace(0, len(part.points) - 1, COMPARED_POINTS).astype(int)
    points, colours = part.points[spread], part.colours[spread]

    def tried(yaw: float) -> tuple[float, float, np.ndarray]:
        pose = upright(yaw, 0, 0, 0)
        fit = fit_of(whole, carried(points, pose), colours, np.zeros(3))
        pose[:3, 3] = -fit.shift
        return fit.overlap * (1 - fit.recoloured), yaw, pose

    best = max(map(tried, np.arange(YAWS) * 2 * np.pi / YAWS), key=itemgetter(0))
    for step in np.pi / YAWS, np.pi / YAWS / 2:
        best = max(best, tried(best[1] - step), tried(best[1] + step), key=itemgetter(0))
    return best[2], best[0]


def box_round(points: np.ndarray, bottom: float) -> tuple[np.ndarray, np.ndarray]:
    """The pose and the sides of the box along the axes of some points, from z = `bottom` up."""
    low, high = _bounds(np.asarray(points, np.float32), np.ones(len(points), np.uint8), 0.0).tolist()
    return _box(0.0, [*low[:2], bottom], [*high[:2], max(high[2], bottom + MIN_SIDE)])


def boxed(shape: Shape, bottom: float, steady_size: np.ndarray | None = None) -> tuple[Shape, np.ndarray, np.ndarray]:
    """Fit an upright box that reaches down to z = `bottom`, since no camera sees the underside.

    With `steady_size`, the sides of the box so far, it changes only by a part, so that it does not jitter.
    Gives the shape in the new box's frame, the pose of that frame in the old one, and the box's sides.
    """
    weights = shape.weights
    solid = shape.points[:, :2].compress(weights >= max(weights.sum(dtype=int) / len(weights) / 2, 1), axis=0)
    turn = math.radians((cv2.minAreaRect(solid)[2] + 45) % 90 - 45)
    (low, high), turned = _bounds(shape.points, weights, 0.0).tolist(), _bounds(shape.points, weights, turn).tolist()
    if _footprint(*turned) < TURN_SAVING * _footprint(low, high):
        low, high = turned
    else:
        turn = 0.0
    if steady_size is not None:  # a box that turns does so about its centre, and moves from there
        sides = [upper - lower for lower, upper in zip(low, high, strict=True)] if turn else steady_size.tolist()
        low, high = (
            [half * side + STEADY_SHARE * (bound - half * side) for side, bound in zip(sides, bounds, strict=True)]
            for half, bounds in ((-0.5, low), (0.5, high))
        )
    pose, size = _box(turn, [*low[:2], min(bottom, high[2] - MIN_SIDE)], high)
    points, reach = carried(shape.points, inverted(pose)), (size / 2 + SURFACE_METRES / 2).tolist()
    inside = cv2.inRange(points[None], tuple(-side for side in reach), tuple(reach))[0]
    order = np.argsort(~inside, kind="stable")
    arrays = points.take(order, axis=0), shape.colours.take(order, axis=0), weights.take(order)
    return Shape(*arrays, shape.voxel, len(points) - max(int(np.count_nonzero(inside)), 1)), pose, size


def _footprint(low: list[float], high: list[float]) -> float:
    return (high[0] - low[0]) * (high[1] - low[1])


def _box(yaw: float, low: list[float], high: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """The pose and the sides of the box with these corners along turned axes."""
    (left, near, bottom), (right, far, top) = low, high
    size = np.array([max(right - left, MIN_SIDE), max(far - near, MIN_SIDE), max(top - bottom, MIN_SIDE)])
    return upright(yaw, (left + right) / 2, (near + far) / 2, (bottom + top) / 2), size


@kernel()
def _voxel_means(
    points: np.ndarray, colours: np.ndarray, weights: np.ndarray, voxel: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points of no weight are left out."""
    slots = 1024
    while slots < 2 * len(points):
        slots *= 2
    keys, rows = np.zeros(slots, np.int64), np.full(slots, -1)
    sums, count = np.zeros((len(points), 7)), 0
    for index in range(len(points)):
        if weights[index] == 0:
            continue
        key = 0
        for axis in range(3):
            key = key * 100_003 + int(points[index, axis] * (1 / voxel) + 50_000.5)
        slot = key * 2_654_435_761 >> 16 & slots - 1
        while rows[slot] >= 0 and keys[slot] != key:
            slot = slot + 1 & slots - 1
        if rows[slot] < 0:
            keys[slot], rows[slot] = key, count
            count += 1
        row, weight = rows[slot], float(weights[index])
        sums[row, 6] += weight
        for axis in range(3):
            sums[row, axis] += weight * points[index, axis]
            sums[row, 3 + axis] += weight * colours[index, axis]
    means, tints, totals = np.empty((count, 3), np.float32), np.empty((count, 3), np.uint8), np.empty(count, np.uint8)
    for row in range(count):
        totals[row], share = min(sums[row, 6], MAX_WEIGHT), 1 / sums[row, 6]
        for axis in range(3):
            means[row, axis], tints[row, axis] = sums[row, axis] * share, sums[row, 3 + axis] * share + 0.5
    return means, tints, totals


@helper(fastmath=True)
def _nearest(columns: np.ndarray, x: float, y: float, z: float, squares: np.ndarray) -> int:
    """The bits of a positive float sort as an integer does, and only an integer minimum is vectorised."""
    for index in range(len(squares)):
        squares[index] = (columns[0, index] - x) ** 2 + (columns[1, index] - y) ** 2 + (columns[2, index] - z) ** 2
    bits, least = squares.view(np.int32), np.int32(2**31 - 1)
    for index in range(len(bits)):
        least = min(least, np.int32(bits[index] & -MAX_POINTS | index))
    return int(least & (MAX_POINTS - 1))


@kernel(fastmath=True)
def _align(
    model: np.ndarray,
    tints: np.ndarray,
    points: np.ndarray,
    colours: np.ndarray,
    shift: np.ndarray,
    steps: int,
    reach: float,
) -> tuple[np.ndarray, float, float]:
    """Iterative closest points. Far ones count little, since they may show a side that the model lacks."""
    columns, squares = np.empty((3, len(model)), np.float32), np.empty(len(model), np.float32)
    for index in range(len(model)):
        for axis in range(3):
            columns[axis, index] = model[index, axis]
    nearest, gaps = np.zeros(len(points), np.int64), np.zeros(len(points))
    for step in range(steps + 1):
        for index in range(len(points)):
            x, y, z = points[index, 0] - shift[0], points[index, 1] - shift[1], points[index, 2] - shift[2]
            nearest[index] = _nearest(columns, np.float32(x), np.float32(y), np.float32(z), squares)
            gaps[index] = np.sqrt(squares[nearest[index]])
        if step == steps:
            break
        scale, pull, total = max(reach, gaps.sum() / len(gaps)), np.zeros(3), 1e-9
        for index in range(len(points)):
            weight = 1 / (1 + (gaps[index] / scale) ** 2) ** 2
            total += weight
            for axis in range(3):
                pull[axis] += weight * (points[index, axis] - shift[axis] - model[nearest[index], axis])
        for axis in range(3):
            shift[axis] += 1.8 * pull[axis] / total  # points slide along a surface, so a plain step falls short
        if pull[0] ** 2 + pull[1] ** 2 + pull[2] ** 2 < (LEAST_PULL * total) ** 2:
            break
    on_surface, recoloured, ours, theirs = 0, 0, 1.0, 1.0
    for index in range(len(points)):
        if gaps[index] < reach:
            on_surface += 1
            for channel in range(3):
                ours, theirs = ours + tints[nearest[index], channel], theirs + colours[index, channel]
    gain = min(max(ours / theirs, 1 / MAX_GAIN), MAX_GAIN)
    for index in range(len(points)):
        worst = 0.0
        for channel in range(3):
            worst = max(worst, abs(gain * colours[index, channel] - tints[nearest[index], channel]))
        recoloured += gaps[index] < reach and worst > OTHER_COLOUR_LEVELS
    return shift, on_surface / len(points), recoloured / max(on_surface, 1)


@kernel()
def _bounds(points: np.ndarray, weights: np.ndarray, yaw: float) -> np.ndarray:
    """(2, 3): the lower and upper bounds along turned axes. A face counts by its middle, not by its noise."""
    bounds, histograms, cos, sin = np.zeros((2, 3)), np.zeros((6, 256)), np.cos(yaw), np.sin(yaw)
    left = near = bottom = 1e9
    right = far = top = -1e9
    for index in range(len(points)):
        x, y = points[index, 0] * cos + points[index, 1] * sin, points[index, 1] * cos - points[index, 0] * sin
        left, near, bottom = min(left, x), min(near, y), min(bottom, np.float64(points[index, 2]))
        right, far, top = max(right, x), max(far, y), max(top, np.float64(points[index, 2]))
    total, thickness = 0.0, int(SURFACE_METRES * 1000)
    for index in range(len(points)):  # each side's histogram goes by millimetres from its outermost point
        x, y = points[index, 0] * cos + points[index, 1] * sin, points[index, 1] * cos - points[index, 0] * sin
        z, weight = np.float64(points[index, 2]), weights[index] - LONE_DISCOUNT
        total += weight
        depths = x - left, right - x, y - near, far - y, z - bottom, top - z
        for side in range(6):
            if depths[side] < 0.256:
                histograms[side, np.uint64(int(depths[side] * 1000))] += weight
    for side in range(6):
        first, outside = 0, histograms[side, 0]
        while first < 255 and outside <= min(STRAY_SHARE * total + STRAY_POINTS, total / 2):
            first += 1
            outside += histograms[side, first]
        mass, moment, behind = 1e-9, 0.0, 0.0
        for step in range(first, min(first + 2 * thickness, 256)):
            if step < first + thickness:
                mass, moment = mass + histograms[side, step], moment + histograms[side, step] * (step + 0.5) / 1000
            else:
                behind += histograms[side, step]
        face = min(min(mass / (FACE_SHARE * total), max(1.25 * (1 - behind / mass), 0.0)), 1.0)
        inset = face * moment / mass + (1 - face) * first / 1000
        bounds[side % 2, side // 2] = (left, right, near, far, bottom, top)[side] + (-inset if side % 2 else inset)
    return bounds
