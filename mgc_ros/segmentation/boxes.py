"""Measure each object: a box that stands on the table, with a yaw that follows that of recent frames."""

from collections.abc import Sequence

import numpy as np

from mgc_ros.segmentation.kernel import kernel

ANGLES = 32  # yaws tried in a quarter turn
COSINES = np.cos(np.arange(ANGLES) * np.pi / 2 / ANGLES).astype(np.float32)
SINES = np.sin(np.arange(ANGLES) * np.pi / 2 / ANGLES).astype(np.float32)
MIN_SIDE = 0.003  # metres: a sheet of paper still gets a box that can be drawn
SAME_OBJECT = 0.12  # metres that an object may move between frames and keep its yaw
AGEING = 0.01  # metres added for each frame since, so that the newest box of an object wins
TURNING_COST = 0.5  # share of the footprint's area that a turn of one radian must save; round things stay put


def plane_axes(plane: np.ndarray) -> np.ndarray:
    """Rows: two directions in the plane, the first as near to the image's x as can be, then the normal."""
    a, b, c = plane[:3].tolist()
    x, y, z = (1 - a * a, -a * b, -a * c) if abs(a) < 0.9 else (-b * a, 1 - b * b, -b * c)
    length = (x * x + y * y + z * z) ** 0.5
    x, y, z = x / length, y / length, z / length
    return np.array([[x, y, z], [b * z - c * y, c * x - a * z, a * y - b * x], [a, b, c]])


def standing_boxes(
    owners: np.ndarray, points: np.ndarray, count: int, plane: np.ndarray, before: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centres, sizes and rotations of objects 0 to `count` - 1, from `points` (n, 3) along `plane_axes` and height.

    `before` holds the boxes of recent frames, newest first, with two rows for each: its centre and its first axis.
    """
    axes = plane_axes(plane)
    spans, tops = footprints(owners, points, count, COSINES, SINES)
    earlier = np.concatenate([np.empty((0, 3)), *before]) @ axes[:2].T
    ages = np.repeat(np.arange(len(before)), [len(boxes) // 2 for boxes in before]) if before else np.empty(0, int)
    places, sizes, yaws = tightest(spans, tops, earlier.reshape(-1, 4), ages)
    cos, sin = np.cos(yaws)[:, None], np.sin(yaws)[:, None]
    rotations = np.empty((count, 3, 3))
    rotations[:, :, 0] = cos * axes[0] + sin * axes[1]
    rotations[:, :, 1] = cos * axes[1] - sin * axes[0]
    rotations[:, :, 2] = axes[2]
    return places @ axes - plane[3] * axes[2], sizes, rotations


@kernel
def footprints(
    owners: np.ndarray, points: np.ndarray, count: int, cosines: np.ndarray, sines: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each object and yaw, its least and greatest reach along the yaw and across it; and each object's top."""
    spans, tops = np.full((count, 4, ANGLES), np.float32(1e6)), np.zeros(count)
    for index in range(len(owners)):
        owner, x, y = owners[index], points[index, 0], points[index, 1]
        tops[owner] = max(tops[owner], points[index, 2])
        span = spans[owner]
        for angle in range(len(cosines)):
            along, across = x * cosines[angle] + y * sines[angle], y * cosines[angle] - x * sines[angle]
            span[0, angle] = min(span[0, angle], along)
            span[1, angle] = min(span[1, angle], -along)
            span[2, angle] = min(span[2, angle], across)
            span[3, angle] = min(span[3, angle], -across)
    return spans, tops


@kernel
def tightest(
    spans: np.ndarray, tops: np.ndarray, earlier: np.ndarray, ages: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Choose each yaw. `earlier` holds recent boxes as position and direction in the plane."""
    places, sizes, yaws = np.zeros((len(tops), 3)), np.zeros((len(tops), 3)), np.zeros(len(tops))
    quarter = np.pi / 2
    for index in range(len(tops)):
        span = spans[index]
        x, y = (span[0, 0] - span[1, 0]) / 2, (span[2, 0] - span[3, 0]) / 2
        nearest, last_yaw = SAME_OBJECT, 0.0
        for other in range(len(earlier)):
            distance = np.hypot(earlier[other, 0] - x, earlier[other, 1] - y) + AGEING * ages[other]
            if distance < nearest:
                nearest, last_yaw = distance, np.arctan2(earlier[other, 3], earlier[other, 2])
        seen, least, best = nearest < SAME_OBJECT, 1e30, 0
        for angle in range(ANGLES):
            turn = abs((angle * quarter / ANGLES - last_yaw + quarter / 2) % quarter - quarter / 2)
            area = (MIN_SIDE - span[0, angle] - span[1, angle]) * (MIN_SIDE - span[2, angle] - span[3, angle])
            cost = area * (1 + TURNING_COST * turn * seen)
            if cost < least:
                least, best = cost, angle
        yaw = best * quarter / ANGLES
        length, width = max(-span[0, best] - span[1, best], MIN_SIDE), max(-span[2, best] - span[3, best], MIN_SIDE)
        along, across = (span[0, best] - span[1, best]) / 2, (span[2, best] - span[3, best]) / 2
        places[index, 0] = along * np.cos(yaw) - across * np.sin(yaw)
        places[index, 1] = along * np.sin(yaw) + across * np.cos(yaw)
        quarters = round((last_yaw - yaw) / quarter) if seen else -int(width > length)
        yaws[index] = yaw + quarters * quarter
        sizes[index, 0], sizes[index, 1] = (width, length) if quarters % 2 else (length, width)
        sizes[index, 2] = max(tops[index], MIN_SIDE)
        places[index, 2] = sizes[index, 2] / 2
    return places, sizes, yaws
