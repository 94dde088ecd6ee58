"""A gallery: the latest vectors that differ from each other, such as the colour histograms of an object's sides."""

import numpy as np

from mgc_ros.support.jit import kernel


class Gallery:
    """It holds up to `capacity` vectors that are more than `spacing` apart. A new one replaces the oldest."""

    def __init__(self, capacity: int, size: int, spacing: float) -> None:
        self._ring = np.empty((capacity, size), np.float32)
        self._squared_spacing = float(spacing) ** 2
        self.added = 0  # the latest vector is in row `(added - 1) % capacity`
        self.vectors = self._ring[:0]

    def add(self, vector: np.ndarray) -> bool:
        """Keep a writeable float32 vector, unless one like it is there already. True if it is kept."""
        if _any_within(self.vectors, vector, self._squared_spacing):
            return False
        self._ring[self.added % len(self._ring)] = vector
        self.added += 1
        self.vectors = self._ring[: self.added]
        return True


@kernel(fastmath=True)
def _any_within(vectors: np.ndarray, vector: np.ndarray, squared_distance: float) -> bool:
    for row in range(len(vectors)):
        square = np.float32(0)
        for index in range(len(vector)):
            gap = vectors[row, index] - vector[index]
            square += gap * gap
        if square <= squared_distance:
            return True
    return False
