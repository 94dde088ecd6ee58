"""Shrink a scene to what the object map needs, so that it can be sent to another machine for every frame."""

import numpy as np

from mgc_ros.records.instances import CoarseScene
from mgc_ros.records.scene import Scene
from mgc_ros.records.warm_up_scene import warm_up_scene
from mgc_ros.support.jit import kernel, read_only

MAX_SIDE = 160  # cells along the image's longer side
POINTS_PER_OBJECT = 400
ROBOT_DEPTH = 1  # millimetres: the robot then covers whatever lies behind it
R2_ACROSS, R2_DOWN, WHOLE = 3242174889, 2447445413, 2**32 - 1  # the steps of the R2 sequence, as 32-bit fractions
MAX_SLOPE = 3.5  # where the depth changes faster than this across the image, a pixel may float between two surfaces


def coarse_scene(scene: Scene) -> CoarseScene:
    """Small depth and colour images, and up to 400 points of each object. Each frame samples other pixels."""
    frame, segments = scene.frame, scene.segments
    cell = -(-max(frame.depth.shape) // MAX_SIDE)
    depth, colour = read_only(frame.depth, np.float32), read_only(frame.colour, np.uint8)
    small = np.empty((depth.shape[0] // cell, depth.shape[1] // cell), np.uint16)
    _shrink(depth, colour, cell, small, small_colour := np.empty((*small.shape, 3), np.uint8))
    middles = np.s_[cell // 2 : cell * small.shape[0] : cell, cell // 2 : cell * small.shape[1] : cell]
    if frame.robot is not None:
        small[frame.robot[middles]] = ROBOT_DEPTH
    boxes = np.array([(it.label, *it.box) for it in segments], np.int64).reshape(-1, 5)
    labels, intrinsics = read_only(scene.labels, np.uint16), frame.camera.intrinsics
    objects = np.array([(it.label, it.support, 0) for it in segments], np.int32).reshape(-1, 3)
    points = np.empty((len(segments) * POINTS_PER_OBJECT, 3), np.float32)
    colours = np.empty(points.shape, np.uint8)
    total = _sample(depth, colour, labels, boxes, intrinsics, frame.stamp % 9973, points, colours, objects)
    return CoarseScene(
        frame.stamp,
        frame.frame_id,
        frame.pose,
        frame.anchored,
        frame.camera.scaled(1 / cell, 1 / cell),
        small,
        small_colour,
        points[:total],
        colours[:total],
        objects,
        scene.supports,
    )


def warm_up() -> None:
    """Compile or load the kernels."""
    coarse_scene(warm_up_scene())


@kernel()
def _shrink(depth: np.ndarray, colour: np.ndarray, cell: int, small: np.ndarray, small_colour: np.ndarray) -> None:
    """Each cell gets its middle's colour, and the nearer of two depths on its diagonal: reading all is slower."""
    first, second = cell // 4, 3 * cell // 4
    for row in range(small.shape[0]):
        for column in range(small.shape[1]):
            one = depth[np.uint64(row * cell + first), np.uint64(column * cell + first)]
            other = depth[np.uint64(row * cell + second), np.uint64(column * cell + second)]
            millimetres = 1000 * (one if other == 0 or 0 < one < other else other) + 0.5
            small[row, column] = int(millimetres) if millimetres < 65535 else 65535
            y, x = np.uint64(row * cell + cell // 2), np.uint64(column * cell + cell // 2)
            for channel in range(3):
                small_colour[row, column, channel] = colour[y, x, channel]


@kernel()
def _sample(
    depth: np.ndarray,
    colour: np.ndarray,
    labels: np.ndarray,
    boxes: np.ndarray,
    intrinsics: tuple[float, float, float, float],
    phase: int,
    points: np.ndarray,
    colours: np.ndarray,
    objects: np.ndarray,
) -> int:
    """Fill `points`, `colours` and the last column of `objects`, and give the number of points.

    Pixels come from the R2 low-discrepancy sequence, so the first few of an object are spread over it too.
    """
    fx, fy, cx, cy = intrinsics
    gap, total = max(int(fx / 260 + 0.5), 1), 0  # the first: pixels between those that are compared
    steepest, per_x, per_y = MAX_SLOPE * gap / fx, 1 / fx, 1 / fy
    for index in range(len(boxes)):
        label, left, top = boxes[index, 0], boxes[index, 1], boxes[index, 2]
        width, height, first = boxes[index, 3], boxes[index, 4], total
        for step in range(phase * 1009, phase * 1009 + min(width * height, 4 * POINTS_PER_OBJECT)):
            u, v = left + ((step * R2_ACROSS & WHOLE) * width >> 32), top + ((step * R2_DOWN & WHOLE) * height >> 32)
            y, x = np.uint64(v), np.uint64(u)
            if not (gap <= u < depth.shape[1] - gap and gap <= v < depth.shape[0] - gap) or labels[y, x] != label:
                continue
            z = depth[y, x]
            steady, limit = z > 0, steepest * z
            for beside in (
                depth[y, np.uint64(u - gap)],
                depth[y, np.uint64(u + gap)],
                depth[np.uint64(v - gap), x],
                depth[np.uint64(v + gap), x],
            ):
                steady &= (beside == 0) | (abs(beside - z) < limit)
            if steady:
                points[total, 0], points[total, 1], points[total, 2] = (u - cx) * per_x * z, (v - cy) * per_y * z, z
                for channel in range(3):
                    colours[total, channel] = colour[y, x, channel]
                total += 1
                if total - first == POINTS_PER_OBJECT:
                    break
        objects[index, 2] = total - first
    return total
