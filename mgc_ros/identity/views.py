"""A set of views of one thing: a tracklet, a piece of a manifold or a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mgc_ros.identity.layout import layouts_of
from mgc_ros.identity.nearness import lower_gaps
from mgc_ros.support.jit import read_only

CHUNK_DISTANCES = 1_000_000  # held at a time
ALL_PAIRS_VIEWS = 4000  # among more, each set is measured only against those whose centres are near its views
NEAR_SETS = 32  # four times as many as count as rivals


@dataclass(frozen=True, eq=False)
class Views:
    """One or more views of one thing. Near-duplicates should be left out, as the memory leaves them out.

    signatures: (views, size) float32.
    patches: (views, 32, 32, 3) uint8, as in `Track.patch`. Without them a comparison is quicker, and blind to print.
    embeddings: (any number, size) unit rows, of some of the views.
    partial: whether they are cut off or covered. Such views need patches.
    """

    signatures: np.ndarray
    patches: np.ndarray | None = None
    embeddings: np.ndarray | None = None
    partial: bool = False

    @classmethod
    def union(cls, parts: Sequence["Views"]) -> "Views":
        patches = [part.patches for part in parts if part.patches is not None]
        embeddings = [part.embeddings for part in parts if part.embeddings is not None]
        return cls(
            np.concatenate([part.signatures for part in parts]),
            np.concatenate(patches) if len(patches) == len(parts) else None,
            np.concatenate(embeddings) if embeddings else None,
        )

    def __len__(self) -> int:
        return len(self.signatures)

    @cached_property
    def rows(self) -> np.ndarray:
        """The signatures, as the kernels take them."""
        return read_only(self.signatures, np.float32)

    @cached_property
    def centre(self) -> np.ndarray:
        return np.add.reduce(self.signatures) / len(self.signatures)

    @cached_property
    def layouts(self) -> np.ndarray:
        assert self.patches is not None
        return layouts_of(self.patches)

    def patch(self, row: int) -> np.ndarray:
        assert self.patches is not None
        return self.patches[row]


def gaps_between(rows: Sequence[Views], columns: Sequence[Views]) -> np.ndarray:
    """(rows, columns): for each two sets, the distance between their nearest signatures."""
    gaps = np.full((len(rows), len(columns)), np.inf, np.float32)
    if gaps.size:
        (ours, our_sizes), (theirs, their_sizes) = _stacked(rows), _stacked(columns)
        sets, step = np.arange(len(rows)).repeat(our_sizes), max(CHUNK_DISTANCES // len(theirs), 1)
        for start in range(0, len(ours), step):
            chunk = ours[start : start + step]
            lower_gaps(gaps, chunk, theirs, chunk @ theirs.T, sets[start : start + step], their_sizes)
    return gaps


def near_gaps(sets: Sequence[Views]) -> np.ndarray:
    """`gaps_between(sets, sets)`. If there are many views, only near sets are measured, and other gaps are infinite."""
    if sum(map(len, sets)) <= ALL_PAIRS_VIEWS or len(sets) <= 2 * NEAR_SETS:
        return gaps_between(sets, sets)
    rough = gaps_between(sets, [Views(views.centre[None]) for views in sets])
    near, gaps = np.zeros(rough.shape, bool), np.full_like(rough, np.inf)
    np.put_along_axis(near, np.argpartition(np.minimum(rough, rough.T), NEAR_SETS)[:, :NEAR_SETS], True, axis=1)
    for index, others in enumerate(np.flatnonzero(row).tolist() for row in np.triu(near | near.T)):
        gaps[index, others] = gaps[others, index] = gaps_between([sets[index]], [sets[other] for other in others])[0]
    return gaps


def _stacked(sets: Sequence[Views]) -> tuple[np.ndarray, np.ndarray]:
    """All the signatures, and how many each set has."""
    parts = [views.signatures for views in sets]
    return read_only(np.concatenate(parts), np.float32), np.array(list(map(len, parts)))
