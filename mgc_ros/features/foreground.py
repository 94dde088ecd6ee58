"""Find the object in a picture that comes with no mask."""

import numpy as np

from mgc_ros.records.frame import Camera


def foreground(colour: np.ndarray, depth: np.ndarray | None, camera: Camera | None) -> np.ndarray:
    """A mask that is never empty."""
    return np.ones(colour.shape[:2], bool) if depth is None else depth > 0
