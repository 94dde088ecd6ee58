"""What the depth image says of a place where an object was expected and no segment was found for it."""

import numpy as np

from mgc_ros.records.scene import Scene, Segment

BORDER = 0.25  # of an object's extent: this near the image's edge, it may have walked out of view


def seen_through(scene: Scene, point: np.ndarray, extent: float) -> bool:
    """Whether the place is plainly empty. It is not if something stands at it or before it, or it is out of view."""
    if point[2] <= 0:
        return False
    u, v = np.rint(scene.frame.camera.project(point)).astype(int).tolist()
    if u < 0 or v < 0:
        return False
    depths = scene.frame.depth[v : v + 3, u : u + 3]
    return bool(depths.size and depths.min() > point[2] and not scene.labels[v, u])


def inside(segment: Segment, point: np.ndarray) -> bool:
    """Whether a point of the optical frame lies in the segment's 3-D box."""
    return bool((np.abs((point - segment.centre) @ segment.rotation) < segment.size / 2).all())
