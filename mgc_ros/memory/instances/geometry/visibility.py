"""Test places against a frame's depth: is something there, is it covered, or does the camera see through it?"""

from typing import NamedTuple

import numpy as np

from mgc_ros.memory.instances.geometry.poses import inverted
from mgc_ros.records.instances import CoarseScene
from mgc_ros.support.jit import kernel, read_only

UNSEEN, COVERED, THROUGH, PRESENT, RECOLOURED = range(5)  # the last: the depth agrees, but not the colour
MARGIN_METRES, MARGIN_GROWTH = 0.008, 0.005  # the depth's error: so much, and more with the square of the range
OTHER_COLOUR_LEVELS = 45  # in any one channel


class DepthView(NamedTuple):
    """A coarse scene's images, as the kernels take them."""

    depth: np.ndarray
    colour: np.ndarray
    intrinsics: tuple[float, float, float, float]
    to_camera: np.ndarray  # (4, 4): the submap's coordinates → the optical frame
    slack: float  # metres by which the camera's pose may be wrong

    @classmethod
    def of(cls, scene: CoarseScene, pose: np.ndarray, slack: float) -> "DepthView":
        images = read_only(scene.depth, np.uint16), read_only(scene.colour, np.uint8)
        return cls(*images, scene.camera.intrinsics, inverted(pose), float(slack))

    def verdicts(self, pose: np.ndarray, points: np.ndarray, colours: np.ndarray) -> np.ndarray:
        """One of the five for each of the points (n, 3), which are in the frame whose pose is given."""
        return _verdicts(self.depth, self.colour, self.intrinsics, self.slack, self.to_camera @ pose, points, colours)


@kernel()
def _verdicts(
    depth: np.ndarray,
    colour: np.ndarray,
    intrinsics: tuple[float, float, float, float],
    slack: float,
    to_camera: np.ndarray,
    points: np.ndarray,
    colours: np.ndarray,
) -> np.ndarray:
    """It is one loop, since handing the images to a helper for each point would take most of the time."""
    fx, fy, cx, cy = intrinsics
    found = np.full(len(points), UNSEEN, np.uint8)
    for index in range(len(points)):
        a, b, c = points[index, 0], points[index, 1], points[index, 2]
        x = to_camera[0, 0] * a + to_camera[0, 1] * b + to_camera[0, 2] * c + to_camera[0, 3]
        y = to_camera[1, 0] * a + to_camera[1, 1] * b + to_camera[1, 2] * c + to_camera[1, 3]
        z = to_camera[2, 0] * a + to_camera[2, 1] * b + to_camera[2, 2] * c + to_camera[2, 3]
        u, v = x / z * fx + cx, y / z * fy + cy
        if not (z > 0.05 and 0 <= u < depth.shape[1] - 1 and 0 <= v < depth.shape[0] - 1):
            continue
        row, column = int(v + 0.5), int(u + 0.5)
        measured, margin = depth[row, column] / 1000, MARGIN_METRES + MARGIN_GROWTH * z * z + slack
        if measured == 0:
            continue
        if measured < z - margin:
            found[index] = COVERED
        elif measured <= z + margin:
            found[index] = PRESENT
            for channel in range(3):
                change = np.int64(colour[row, column, channel]) - np.int64(colours[index, channel])
                if abs(change) > OTHER_COLOUR_LEVELS:
                    found[index] = RECOLOURED
        else:
            found[index] = THROUGH
            for corner in range(4):  # at an outline, the next cell may show the point
                if 0 < depth[int(v) + corner // 2, int(u) + corner % 2] / 1000 <= z + margin / 2:
                    found[index] = UNSEEN
    return found
