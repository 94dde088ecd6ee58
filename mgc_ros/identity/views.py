"""A set of views of one thing: a tracklet, a piece of a manifold or a class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mgc_ros.identity.detail import BACKDROP

LAYOUT_SIDE = 8
COVER_WEIGHT, SHADING_WEIGHT = 0.25, 0.29  # they bring layouts to the scale of signatures
BLACK_LEVEL = 16  # is added before a logarithm, so that noise in the dark stays small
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
    def centre(self) -> np.ndarray:
        return np.add.reduce(self.signatures) / len(self)

    @cached_property
    def layouts(self) -> np.ndarray:
        """(views, 256): on a grid of 8 x 8, the object's cover of each cell, and its colour there over its mean colour.

        They tell the viewpoint. The mean colour is left out, or another colour would pass for another viewpoint.
        """
        assert self.patches is not None
        stacked = self.patches.reshape(-1, *self.patches.shape[2:])
        backdrop = cv2.inRange(stacked, (BACKDROP,) * 3, (BACKDROP,) * 3)
        colour, empty = (
            cv2.resize(image, (LAYOUT_SIDE, len(self) * LAYOUT_SIDE), interpolation=cv2.INTER_AREA)
            .reshape(len(self), LAYOUT_SIDE**2, -1)
            .astype(np.float32)
            for image in (stacked, backdrop)
        )
        cover = 1 - empty / 255
        amount = np.maximum(colour - BACKDROP * (1 - cover), 0) + BLACK_LEVEL * cover + 1e-3
        mean = amount.sum(axis=1, keepdims=True) / (cover.sum(axis=1, keepdims=True) + 1e-3)
        shading = cover * np.log(amount / (mean * cover + 1e-3))
        return np.dstack([COVER_WEIGHT * cover, SHADING_WEIGHT * shading]).reshape(len(self), -1)

    def patch(self, row: int) -> np.ndarray:
        assert self.patches is not None
        return self.patches[row]


def gaps_between(rows: Sequence[Views], columns: Sequence[Views]) -> np.ndarray:
    """(rows, columns): for each two sets, the distance between their nearest signatures."""
    if not rows or not columns:
        return np.empty((len(rows), len(columns)), np.float32)
    (ours, our_starts), (theirs, their_starts) = _stacked(rows), _stacked(columns)
    our_norms, their_norms = (np.einsum("ij,ij->i", it, it) for it in (ours, theirs))
    step, by_view = max(CHUNK_DISTANCES // len(theirs), 1), []
    for start in range(0, len(ours), step):  # what is the same along a row can wait until its least is known
        squares = (-2 * ours[start : start + step]) @ theirs.T
        squares += their_norms
        by_view.append(np.minimum.reduceat(squares, their_starts, axis=1))
    return np.sqrt(np.maximum(np.minimum.reduceat(np.concatenate(by_view) + our_norms[:, None], our_starts), 0))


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
    """All the signatures, and the row at which each set starts."""
    return np.concatenate([views.signatures for views in sets]), np.cumsum([0, *map(len, sets[:-1])])
