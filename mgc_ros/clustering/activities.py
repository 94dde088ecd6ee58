"""Video frames as points, so that each activity is a manifold (thesis, §2.4)."""

import cv2
import numpy as np

THUMBNAIL = (32, 24)  # width and height: enough for a pose, and small enough that a step forward is a short distance


def frame_point(image: np.ndarray) -> np.ndarray:
    """A frame's colours at low resolution, as one row. It knows nothing of the frames before and after."""
    small = cv2.resize(image, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
    return cv2.GaussianBlur(small, (3, 3), 0).ravel()
