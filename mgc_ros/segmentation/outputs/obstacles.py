"""The points of a scene that are neither object, support nor robot: what is left for a planner's octomap."""

import cv2
import numpy as np

from mgc_ros.records.scene import Scene, Support

MAX_SIDE = 160  # samples along the image's longer side: 1.3 cm apart at 2 m, which is finer than an octomap's cells
# A point lies on a support if it is this near its plane. Depth noise grows with the square of the distance.
THICKNESS_METRES, NOISE_METRES_AT_1_M = 0.008, 0.005
EDGE_SAMPLES = 2  # masks and outlines end a little short of the true edge


def obstacle_points(scene: Scene) -> np.ndarray:
    """(n, 3) metres in the optical frame. Walls count, including a container's."""
    frame = scene.frame
    step = -(-max(frame.depth.shape) // MAX_SIDE)
    v, u = np.mgrid[: frame.depth.shape[0] : step, : frame.depth.shape[1] : step]
    points = frame.camera.lift(u, v, frame.depth[::step, ::step])
    known = scene.labels[::step, ::step] > 0
    if frame.robot is not None:
        known |= frame.robot[::step, ::step]
    # The rim of pixels round an object goes with it, but not what lies well in front or behind.
    depth = points[..., 2].astype(np.float32)
    slack = THICKNESS_METRES + NOISE_METRES_AT_1_M * depth**2
    nearest, farthest = -_widened(np.where(known & (depth > 0), -depth, -np.inf)), _widened(depth * known)
    known |= (depth > nearest - 3 * slack) & (depth < farthest + 3 * slack)
    for support in scene.supports:
        level = np.abs(points @ support.plane[:3] + support.plane[3]) < slack
        known |= level & _within(support, scene, step, known.shape)
    return points[(depth > 0) & ~known]


def _widened(image: np.ndarray) -> np.ndarray:
    return cv2.dilate(image, np.ones((2 * EDGE_SAMPLES + 1,) * 2, np.uint8))


def _within(support: Support, scene: Scene, step: int, shape: tuple[int, ...]) -> np.ndarray:
    inside = np.zeros(shape, np.uint8)
    if len(corners := support.outline[support.outline[:, 2] > 0]):
        cv2.fillConvexPoly(inside, (scene.frame.camera.project(corners) / step).round().astype(np.int32), (1,))
    return _widened(inside) > 0
