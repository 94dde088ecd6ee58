"""Visibility tests for missing tracks: is the expected position seen to be empty, or inside another segment?"""

from collections.abc import Sequence

import numpy as np

from mgc_ros.records.scene import Scene, Segment


def vacant(scene: Scene, points: np.ndarray) -> np.ndarray:
    """Which points (n, 3) of the optical frame are in view, with nothing seen at them or in front of them."""
    empty, ahead = np.zeros(len(points), bool), np.flatnonzero(points[:, 2] > 0)
    pixels = scene.frame.camera.project(points[ahead]) + 0.5
    in_view = ((pixels >= 0) & (pixels < scene.labels.shape[::-1])).all(axis=1)
    u, v = pixels[in_view].astype(int).T
    shown, depths = ahead[in_view], scene.frame.depth[v, u]
    empty[shown] = ((depths == 0) | (depths > points[shown, 2])) & (scene.labels[v, u] == 0)
    return empty


def at_border(scene: Scene, segment: Segment) -> bool:
    """Whether the segment is cut off, and lies nearer to the image's edge than its own size."""
    x, y, width, height = segment.box
    rows, columns = scene.labels.shape
    return segment.partial and min(x, y, columns - x - width, rows - y - height) < max(width, height)


def inside(segments: Sequence[Segment], points: np.ndarray) -> np.ndarray:
    """Which points lie in which segments' 3-D boxes: (segments, points)."""
    offsets = points - np.array([segment.centre for segment in segments])[:, None]
    along_axes = offsets @ np.array([segment.rotation for segment in segments])
    return (np.abs(along_axes) < np.array([segment.size for segment in segments])[:, None] / 2).all(axis=2)
