"""Shrink a scene to what the object map needs, so that it can be sent to another machine for every frame."""

import numpy as np

from mgc_ros.records.instances import CoarseScene
from mgc_ros.records.scene import Scene
from mgc_ros.records.warm_up_scene import warm_up_scene
from mgc_ros.support.jit import kernel, read_only

MAX_SIDE = 160  # cells along the image's longer side
POINTS_PER_OBJECT = 400
ROBOT_DEPTH = 1  # millimetres: the robot then covers whatever lies behind it
MAX_SLOPE = 3.5  # where the depth changes faster than this across the image, a pixel may float between two surfaces


def coarse_scene(scene: Scene) -> CoarseScene:
    """Small depth and colour images, and up to 400 points of each object. Each frame samples other pixels."""
    frame, segments = scene.frame, scene.segments
    cell = -(-max(frame.depth.shape) // MAX_SIDE)
    depth, colour = read_only(frame.depth, np.float32), read_only(frame.colour, np.uint8)
    small = _nearest_in_cells(depth, cell)
    middles = np.s_[cell // 2 : cell * small.shape[0] : cell, cell // 2 : cell * small.shape[1] : cell]
    if frame.robot is not None:
        small[frame.robot[middles]] = ROBOT_DEPTH
    boxes = np.array([(it.label, *it.box) for it in segments], np.int64).reshape(-1, 5)
    labels, intrinsics = read_only(scene.labels, np.uint16), frame.camera.intrinsics
    points, colours, counts = _sample(depth, colour, labels, boxes, intrinsics, frame.stamp % 9973 / 9973)
    objects = np.array([(it.label, it.support, n) for it, n in zip(segments, counts, strict=True)], np.int32)
    return CoarseScene(
        frame.stamp,
        frame.frame_id,
        frame.pose,
        frame.anchored,
        frame.camera.scaled(1 / cell, 1 / cell),
        small,
        _middles(colour, cell),
        points,
        colours,
        objects.reshape(-1, 3),
        scene.supports,
    )


def warm_up() -> None:
    """Compile or load the kernels."""
    coarse_scene(warm_up_scene())


@kernel()
def _nearest_in_cells(depth: np.ndarray, cell: int) -> np.ndarray:
    """Of two pixels on each cell's diagonal, which is four times as quick as reading all."""
    small = np.zeros((depth.shape[0] // cell, depth.shape[1] // cell), np.uint16)
    first, second = cell // 4, 3 * cell // 4
    for row in range(small.shape[0]):
        for column in range(small.shape[1]):
            one = depth[row * cell + first, column * cell + first]
            other = depth[row * cell + second, column * cell + second]
            nearest = min(one, other) if one > 0 and other > 0 else max(one, other)
            small[row, column] = min(int(nearest * 1000 + 0.5), 65535)
    return small


@kernel()
def _middles(colour: np.ndarray, cell: int) -> np.ndarray:
    small = np.empty((colour.shape[0] // cell, colour.shape[1] // cell, 3), np.uint8)
    for row in range(small.shape[0]):
        for column in range(small.shape[1]):
            for channel in range(3):
                small[row, column, channel] = colour[row * cell + cell // 2, column * cell + cell // 2, channel]
    return small


@kernel()
def _sample(
    depth: np.ndarray,
    colour: np.ndarray,
    labels: np.ndarray,
    boxes: np.ndarray,
    intrinsics: tuple[float, float, float, float],
    phase: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pixels come from the R2 low-discrepancy sequence, so the first few of an object are spread over it too."""
    fx, fy, cx, cy = intrinsics
    gap = max(round(fx / 260), 1)  # pixels between those that are compared
    points = np.empty((len(boxes) * POINTS_PER_OBJECT, 3), np.float32)
    colours, counts, total = np.empty(points.shape, np.uint8), np.zeros(len(boxes), np.int64), 0
    for index in range(len(boxes)):
        label, left, top = boxes[index, 0], boxes[index, 1], boxes[index, 2]
        width, height = boxes[index, 3], boxes[index, 4]
        across, down = phase, 97 * phase % 1
        for _ in range(min(width * height, 4 * POINTS_PER_OBJECT)):
            across, down = across + 0.7548776662466927, down + 0.5698402909980532
            across, down = across - int(across), down - int(down)
            u, v = left + int(across * width), top + int(down * height)
            if not (gap <= u < depth.shape[1] - gap and gap <= v < depth.shape[0] - gap) or labels[v, u] != label:
                continue
            z, steady = depth[v, u], True
            for beside in (depth[v, u - gap], depth[v, u + gap], depth[v - gap, u], depth[v + gap, u]):
                steady &= beside == 0 or abs(beside - z) < MAX_SLOPE * gap / fx * z
            if z > 0 and steady and counts[index] < POINTS_PER_OBJECT:
                points[total, 0], points[total, 1], points[total, 2] = (u - cx) / fx * z, (v - cy) / fy * z, z
                for channel in range(3):
                    colours[total, channel] = colour[v, u, channel]
                counts[index] += 1
                total += 1
    return points[:total], colours[:total], counts
