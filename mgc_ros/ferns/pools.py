"""Random ferns for boosting to choose from."""

import numpy as np


def pixel_ferns(
    shape: tuple[int, ...], count: int, features: int, reach: int, margin: int, rng: np.random.Generator
) -> np.ndarray:
    """Ferns at random places in an image (height, width, channels).

    Each compares pairs of pixels, of one channel a pair, inside its own square of `reach` pixels.
    """
    height, width, channels = shape
    pairs = (count, features, 2)
    y, x = (
        rng.integers(0, side - min(reach, side) + 1, (count, 1, 1)) + rng.integers(0, min(reach, side), pairs)
        for side in (height, width)
    )
    offsets = (y * width + x) * channels + rng.integers(0, channels, (count, features, 1))
    return np.dstack([offsets, np.full((count, features), margin)]).astype(np.int32)
