"""Random ferns for boosting to choose from."""

import numpy as np


def pixel_ferns(
    shape: tuple[int, ...], count: int, features: int, reach: int, rng: np.random.Generator, grey: bool = False
) -> np.ndarray:
    """Ferns at random places in an image (height, width, channels).

    Each compares pairs of pixels, of one channel a pair, inside its own square of `reach` pixels. With `grey`, as
    in the paper, all read the first channel.
    """
    height, width, channels = shape
    pairs = (count, features, 2)
    y, x = (
        rng.integers(0, side - min(reach, side) + 1, (count, 1, 1)) + rng.integers(0, min(reach, side), pairs)
        for side in (height, width)
    )
    offsets = (y * width + x) * channels + rng.integers(0, 1 if grey else channels, (count, features, 1))
    return np.dstack([offsets, np.zeros((count, features), int)]).astype(np.int32)


def cut_through(ferns: np.ndarray, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same ferns with each margin put between the values of two random samples, so that it divides the samples."""
    values = samples.reshape(len(samples), -1)
    drawn = rng.integers(0, len(samples), (2, *ferns.shape[:2]))
    differences = values[drawn, ferns[..., 0]].astype(int) - values[drawn, ferns[..., 1]]
    return np.dstack([ferns[..., :2], differences.sum(0) // 2]).astype(np.int32)
