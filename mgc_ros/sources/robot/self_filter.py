"""Find the pixels that show the robot's links: align the model to the depth, then look each pixel up in it.

Padding alone would have to be as thick as the calibration error, and would then swallow a small thing in the gripper.
"""

from itertools import product

import cv2
import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.sources.robot.distance_fields import MARGIN, SPLAT_SPACING, DistanceFields
from mgc_ros.support.geometry import rigid
from mgc_ros.support.jit import helper, kernel, read_only

WORKING_WIDTH = 320  # pixels: wider frames are sampled down to about this
ALIGNMENT_STRIDE = 4  # working pixels between the points that the model is aligned to
ALIGNMENT_SCALES = (0.02, 0.015, 0.01, 0.007, 0.005, 0.004)  # metres: in each step, points further off count little
MIN_ALIGNMENT_POINTS = 20
# Damping, as a share of the points' weight. A turn costs as much as the shift that it causes 0.7 m away.
DAMPING = 0.02 * np.diag([1, 1, 1, 0.5, 0.5, 0.5])
DEPTH_NOISE = 0.002  # metres at a depth of 1 m. It grows with the depth's square, and widens the padding
NEAR = 0.03  # metres: nothing nearer to the camera is in view
CORNERS = np.array(list(product((0.0, 1.0), repeat=3)))
HALO = np.ones((3, 3), np.uint8)  # pixels at an outline mix the robot's depth and colour with what is behind it


def robot_pixels(frame: Frame, fields: DistanceFields, poses: np.ndarray, known: np.ndarray) -> np.ndarray:
    """(height, width) bool. `poses` (links, 4, 4) lead into the optical frame; links not `known` are passed over."""
    height, width = frame.depth.shape
    step = max(round(width / WORKING_WIDTH), 1)
    depth = read_only(frame.depth[::step, ::step], np.float32)
    lens = np.array(frame.camera.intrinsics) / step
    from_voxels = poses @ fields.from_voxels
    corners = (CORNERS * fields.shapes[:, None]) @ from_voxels[:, :3, :3].swapaxes(1, 2) + from_voxels[:, None, :3, 3]
    windows = _windows(corners, lens, depth.shape)
    windows[~known] = 0
    if not (windows[:, 0] < windows[:, 1]).any():
        return np.zeros((height, width), bool)
    from_voxels = _alignment(depth, lens, fields, from_voxels, windows) @ from_voxels
    mask = _classify(depth, lens, fields, from_voxels, np.linalg.inv(from_voxels), windows)
    mask = cv2.resize(cv2.dilate(mask, HALO), None, fx=step, fy=step, interpolation=cv2.INTER_NEAREST)
    return np.ascontiguousarray(mask[:height, :width]).view(bool)


def warm_up(fields: DistanceFields) -> None:
    depth, lens, windows = read_only(np.zeros((1, 1)), np.float32), np.ones(4), np.zeros((len(fields.shapes), 6))
    matrices = fields.from_voxels
    points, close = _points_near(depth, lens, fields, matrices, windows)
    _normal_equations(points, close, np.eye(4), np.zeros(3), fields, matrices, matrices, 1.0)
    _classify(depth, lens, fields, matrices, matrices, windows)


def _windows(corners: np.ndarray, lens: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """For each link's grid, the ranges of columns, rows and depths that hold it: (links, 6), all 0 if out of view."""
    near, far = corners[..., 2].min(axis=1), corners[..., 2].max(axis=1)
    low, high = corners[..., :2].min(axis=1), corners[..., :2].max(axis=1)
    depths = np.maximum([near, far], NEAR)[..., None]
    first = np.clip((low / depths).min(axis=0) * lens[:2] + lens[2:], 0, shape[::-1])
    last = np.clip((high / depths).max(axis=0) * lens[:2] + lens[2:] + 1, 0, shape[::-1])
    windows = np.stack([first[:, 0], last[:, 0], first[:, 1], last[:, 1], np.maximum(near, NEAR), far], axis=1)
    return windows * ((far > NEAR) & (first < last).all(axis=1))[:, None]


def _alignment(
    depth: np.ndarray, lens: np.ndarray, fields: DistanceFields, from_voxels: np.ndarray, windows: np.ndarray
) -> np.ndarray:
    """The rigid motion that lays the model on the measured points, by robust point-to-plane ICP."""
    to_voxels, back = np.linalg.inv(from_voxels), np.eye(4)  # `back` moves the points onto the model
    points, close = _points_near(depth, lens, fields, to_voxels, windows)
    if len(points) < MIN_ALIGNMENT_POINTS:
        return back
    centre = points.mean(axis=0)
    for scale in ALIGNMENT_SCALES:
        system, weight = _normal_equations(points, close, back, centre, fields, from_voxels, to_voxels, scale)
        change = np.linalg.solve(system[:, :6] + DAMPING * (weight + MIN_ALIGNMENT_POINTS), -system[:, 6])
        turn = cv2.Rodrigues(change[3:])[0]
        back = rigid(turn, centre - turn @ centre + change[:3]) @ back
    moved = np.linalg.norm(back[:3, :3] @ centre + back[:3, 3] - centre)
    return np.linalg.inv(back) if moved < MARGIN else np.eye(4)


@helper(fastmath=True, _nrt=False)
def _apply(matrices: np.ndarray, link: int, x: float, y: float, z: float, w: float) -> tuple[float, float, float]:
    """A link's matrix times a point (w = 1) or a direction (w = 0)."""
    return (
        matrices[link, 0, 0] * x + matrices[link, 0, 1] * y + matrices[link, 0, 2] * z + matrices[link, 0, 3] * w,
        matrices[link, 1, 0] * x + matrices[link, 1, 1] * y + matrices[link, 1, 2] * z + matrices[link, 1, 3] * w,
        matrices[link, 2, 0] * x + matrices[link, 2, 1] * y + matrices[link, 2, 2] * z + matrices[link, 2, 3] * w,
    )


@helper(fastmath=True, _nrt=False)
def _voxel(shapes: np.ndarray, starts: np.ndarray, link: int, point: tuple[float, float, float]) -> int:
    """The index of the link's voxel at a point in voxel coordinates, or -1 outside its grid."""
    i, j, k = point
    if not (0 <= i < shapes[link, 0] and 0 <= j < shapes[link, 1] and 0 <= k < shapes[link, 2]):
        return -1
    return starts[link] + (int(i) * shapes[link, 1] + int(j)) * shapes[link, 2] + int(k)


@kernel(fastmath=True)
def _points_near(
    depth: np.ndarray, lens: np.ndarray, fields: DistanceFields, to_voxels: np.ndarray, windows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the points within `MARGIN` of the robot, and for each, which links it is that near to."""
    most = (depth.shape[0] // ALIGNMENT_STRIDE + 1) * (depth.shape[1] // ALIGNMENT_STRIDE + 1)
    points, close, count = np.empty((most, 3)), np.zeros((most, len(windows)), np.bool_), 0
    shapes, starts, distances = fields.shapes, fields.starts, fields.distances
    for v in range(0, depth.shape[0], ALIGNMENT_STRIDE):
        for u in range(0, depth.shape[1], ALIGNMENT_STRIDE):
            z, found = np.float64(depth[v, u]), False
            x, y = (u - lens[2]) / lens[0] * z, (v - lens[3]) / lens[1] * z
            for link in range(len(windows)):
                if windows[link, 4] < z < windows[link, 5] and windows[link, 0] <= u < windows[link, 1]:
                    voxel = _voxel(shapes, starts, link, _apply(to_voxels, link, x, y, z, 1.0))
                    if voxel >= 0 and distances[voxel] < 1000 * MARGIN:
                        close[count, link] = found = True
            points[count, 0], points[count, 1], points[count, 2] = x, y, z
            count += found and count < most - 1
    return points[:count], close[:count]


@kernel(fastmath=True)
def _normal_equations(
    points: np.ndarray,
    close: np.ndarray,
    back: np.ndarray,
    centre: np.ndarray,
    fields: DistanceFields,
    from_voxels: np.ndarray,
    to_voxels: np.ndarray,
    scale: float,
) -> tuple[np.ndarray, float]:
    """One Gauss-Newton step's 6×7 system, for a shift and a turn about `centre`; and the points' total weight."""
    system, row, total, motion = np.zeros((6, 7)), np.empty(7), 0.0, back.reshape(1, 4, 4)
    shapes, starts, nearest, surface = fields.shapes, fields.starts, fields.nearest, fields.surface
    for index in range(len(points)):
        x, y, z = _apply(motion, 0, points[index, 0], points[index, 1], points[index, 2], 1.0)
        least, residual, nx, ny, nz = MARGIN**2, 0.0, 0.0, 0.0, 0.0
        for link in range(close.shape[1]):
            if not close[index, link]:
                continue
            voxel = _voxel(shapes, starts, link, _apply(to_voxels, link, x, y, z, 1.0))
            if voxel < 0:
                continue
            at, size = nearest[voxel], fields.from_voxels[link, 0, 0]
            sx, sy, sz = _apply(from_voxels, link, surface[at, 0], surface[at, 1], surface[at, 2], 1.0)
            a, b, c = _apply(from_voxels, link, surface[at, 3], surface[at, 4], surface[at, 5], 0.0)
            squared = (x - sx) ** 2 + (y - sy) ** 2 + (z - sz) ** 2
            if squared < least and a * sx + b * sy + c * sz < 0:  # the camera cannot have seen a far side
                least, nx, ny, nz = squared, a / size, b / size, c / size
                residual = nx * (x - sx) + ny * (y - sy) + nz * (z - sz)
        if least < MARGIN**2:
            weight = 1 / (1 + least / scale**2) ** 2
            x, y, z = x - centre[0], y - centre[1], z - centre[2]
            row[0], row[1], row[2], row[6] = nx, ny, nz, residual
            row[3], row[4], row[5] = y * nz - z * ny, z * nx - x * nz, x * ny - y * nx
            total += weight
            for i in range(6):
                for j in range(7):
                    system[i, j] += weight * row[i] * row[j]
    return system, total


@kernel(fastmath=True)
def _classify(
    depth: np.ndarray,
    lens: np.ndarray,
    fields: DistanceFields,
    from_voxels: np.ndarray,
    to_voxels: np.ndarray,
    windows: np.ndarray,
) -> np.ndarray:
    """1 where a pixel's point is within a link's padding, or where it has no depth and lies in a link's silhouette."""
    mask, (rows, columns) = np.zeros(depth.shape, np.uint8), depth.shape
    shapes, starts, distances, splats = fields.shapes, fields.starts, fields.distances, fields.splats
    drawn, across = np.zeros(len(windows), np.bool_), (np.arange(columns) - lens[2]) / lens[0]
    for link in range(len(windows)):
        left, right, top, bottom, near, far = windows[link]
        padding = fields.paddings[link]
        own = _voxel(shapes, starts, link, _apply(to_voxels, link, 0.0, 0.0, 0.0, 1.0))
        drawn[link] = left < right and (own < 0 or distances[own] > 1000 * padding)  # not the camera's own housing
        for v in range(int(top), int(bottom)):
            down = (v - lens[3]) / lens[1]
            for u in range(int(left), int(right)):
                z = np.float64(depth[v, u])
                if near < z < far and not mask[v, u]:
                    voxel = _voxel(shapes, starts, link, _apply(to_voxels, link, across[u] * z, down * z, z, 1.0))
                    if voxel >= 0 and distances[voxel] <= 1000 * (padding + DEPTH_NOISE * z * z):
                        mask[v, u] = 1
    for index in range(len(splats)):
        link = int(splats[index, 3])
        x, y, z = _apply(from_voxels, link, splats[index, 0], splats[index, 1], splats[index, 2], 1.0)
        if drawn[link] and z > NEAR:
            radius = 0.7 * SPLAT_SPACING * fields.from_voxels[link, 0, 0] * lens[0] / z
            x, y = x / z * lens[0] + lens[2] + 0.5, y / z * lens[1] + lens[3] + 0.5
            for v in range(max(int(y - radius), 0), min(int(y + radius + 1), rows)):
                for u in range(max(int(x - radius), 0), min(int(x + radius + 1), columns)):
                    mask[v, u] |= depth[v, u] == 0
    return mask
