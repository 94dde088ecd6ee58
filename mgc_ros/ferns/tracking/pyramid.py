"""An image pyramid, from which a window of any size is resampled at a constant cost."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from mgc_ros.errors import InputError

MAX_STEP_PIXELS = 1.5  # pixels between samples; past this, bilinear sampling aliases


class Pyramid:
    """A BGR or grey image and its halvings, which are made when first needed."""

    def __init__(self, image: np.ndarray) -> None:
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
            raise InputError(f"an image must be uint8, BGR or grey, not {image.dtype} {image.shape}")
        self.shape = image.shape[:2]
        self._levels = [image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)]

    def sample(self, box: np.ndarray | Sequence[float], size: tuple[int, int], angle: float = 0.0) -> np.ndarray:
        """A centred box, turned by `angle` radians, as a BGR image of `size` (width, height). Borders repeat."""
        x, y, width, height = map(float, box)
        step_x, step_y = width / size[0], height / size[1]
        level = 0
        while math.sqrt(step_x * step_y) > MAX_STEP_PIXELS and min(self._levels[level].shape[:2]) >= 4:
            level += 1
            x, y, step_x, step_y = x / 2, y / 2, step_x / 2, step_y / 2
            if level == len(self._levels):
                last = self._levels[-1]
                even = last[: last.shape[0] // 2 * 2, : last.shape[1] // 2 * 2]
                self._levels.append(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        cos, sin = math.cos(angle), math.sin(angle)
        u, v = (size[0] - 1) / 2 * step_x, (size[1] - 1) / 2 * step_y
        to_image = np.array(
            [
                [cos * step_x, -sin * step_y, x - 0.5 - cos * u + sin * v],
                [sin * step_x, cos * step_y, y - 0.5 - sin * u - cos * v],
            ]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._levels[level], to_image, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def grid_for(box: np.ndarray, area: float, min_side: int) -> tuple[int, int]:
    """A width and a height, `min_side` or more, with about this area and the proportions of the box."""
    ratio = float(np.clip(math.sqrt(box[2] / box[3]), min_side / math.sqrt(area), math.sqrt(area) / min_side))
    return round(math.sqrt(area) * ratio), round(math.sqrt(area) / ratio)
