"""The view clusters of one class: pLSA on the leaves of its boosted ferns (§2.2 and §2.3 of the fern paper)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.ferns.leaves import leaves_of, reads_within
from mgc_ros.ferns.patch import PATCH_SIZE
from mgc_ros.ferns.view_clusters import plsa
from mgc_ros.ferns.view_clusters.initial_clusters import EarlierViews
from mgc_ros.ferns.view_clusters.training import fern_input, learn_as_published, learn_from_initial_clusters
from mgc_ros.records.tracks import UNKNOWN

IMAGE_SIDE_PIXELS = PATCH_SIZE // 2
IMAGE_SHAPE = (IMAGE_SIDE_PIXELS, IMAGE_SIDE_PIXELS, 3)
MAX_PATCHES = 300  # the graph's cost grows with the cube of their number
MAX_NEGATIVES = 100
HYSTERESIS = 0.4  # a track changes its view only when another has this much more of the mixture


@dataclass(frozen=True, eq=False)
class ViewModel:
    """Says which side of one object a patch shows."""

    ferns: np.ndarray  # (ferns, features, 3) int32
    topics: np.ndarray  # (ferns, leaves, views) float32
    ids: np.ndarray  # (views,) int64, rising
    keys: np.ndarray  # (views, 16, 16, 3) uint8: the image that each id has stood for since it was given out
    next_id: int

    @classmethod
    def train(
        cls,
        patches: np.ndarray,
        negatives: np.ndarray,
        *,
        previous: "ViewModel | None" = None,
        method: str = "default",
        seed: int = 0,
        clusters: int = 0,
    ) -> "ViewModel":
        """Learn from the object's patches, in any order, and from patches of anything else, which may be none.

        `clusters` is K, or 0 to choose it. With the class's `previous` model, its ids stay on the same sides, and
        an id that is dropped never returns.
        """
        if not len(patches):
            raise InputError("view clusters need at least one patch")
        patches = subsampled(patches, MAX_PATCHES)
        images, background = half_size(patches), half_size(subsampled(negatives, MAX_NEGATIVES))
        earlier = EarlierViews(previous.ids, previous.keys, previous.assign(patches)) if previous else None
        learn = learn_as_published if method == "published" else learn_from_initial_clusters
        trained = learn(images, background, earlier, clusters, np.random.default_rng(seed))

        ids, keys, fresh = trained.ids.copy(), images[trained.medoids], trained.ids == UNKNOWN
        next_id = previous.next_id if previous else 0
        ids[fresh] = next_id + np.arange(fresh.sum())
        if previous:
            keys[~fresh] = previous.keys[np.searchsorted(previous.ids, ids[~fresh])]
        order = np.argsort(ids)
        # Rounded as they will be stored, so that a model answers the same after a restart.
        topics = trained.topics[..., order].astype(np.float16).astype(np.float32, order="C")
        return cls(trained.ferns, topics, ids[order], keys[order], next_id + int(fresh.sum()))

    def mixtures(self, patches: np.ndarray) -> np.ndarray:
        """(patches, views): the share of each view in each patch, folded in with the topics fixed."""
        return plsa.fold_in(leaves_of(fern_input(half_size(patches)), self.ferns), self.topics)

    def assign(self, patches: np.ndarray, held: Sequence[int] | np.ndarray | None = None) -> np.ndarray:
        """Each patch's view id. `held` gives each one's last id, or -1: it stays until another is clearly better."""
        mixtures = self.mixtures(patches)
        if held is not None:
            mixtures += HYSTERESIS * (np.asarray(held)[:, None] == self.ids)
        return self.ids[mixtures.argmax(1)]

    def follow(self, patches: np.ndarray) -> np.ndarray:
        """The view ids of one track's patches in time order, each held as `assign` holds it."""
        indices: list[int] = []
        for mixture in self.mixtures(patches):
            if indices:
                mixture[indices[-1]] += HYSTERESIS
            indices.append(mixture.argmax())
        return self.ids[indices]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {**vars(self), "topics": self.topics.astype(np.float16), "next_id": np.array(self.next_id)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "ViewModel":
        """The inverse of `to_arrays`. Arrays that do not fit together are refused, as the kernels trust them."""
        try:
            ferns, topics = np.array(arrays["ferns"], np.int32), np.array(arrays["topics"], np.float32, order="C")
            ids, keys = np.array(arrays["ids"], np.int64), np.array(arrays["keys"], np.uint8)
            next_id = int(arrays["next_id"].item())
        except (KeyError, ValueError) as error:
            raise InputError(f"the view model is damaged: {error}") from error
        if not (
            reads_within(ferns, IMAGE_SIDE_PIXELS * IMAGE_SIDE_PIXELS * 3)
            and ids.shape == (ids.size,) != (0,)
            and topics.shape == (len(ferns), 2 ** ferns.shape[1], ids.size)
            and keys.shape == (ids.size, *IMAGE_SHAPE)
        ):
            raise InputError("the view model is damaged: its arrays do not fit together")
        return cls(ferns, topics, ids, keys, next_id)


def half_size(patches: np.ndarray) -> np.ndarray:
    """Patches at half size, which is steadier and loses nothing that tells one side from another."""
    if not len(patches):
        return np.empty((0, *IMAGE_SHAPE), np.uint8)
    column = np.asarray(patches, np.uint8).reshape(-1, PATCH_SIZE, 3)
    return cv2.resize(column, (IMAGE_SIDE_PIXELS, len(column) // 2), interpolation=cv2.INTER_AREA).reshape(
        -1, *IMAGE_SHAPE
    )


def subsampled(patches: np.ndarray, most: int) -> np.ndarray:
    return np.asarray(patches)[np.linspace(0, len(patches) - 1, min(len(patches), most)).astype(int)]


def warm_up() -> None:
    """Compile the kernels that assign views, or load them from the cache."""
    blank = np.zeros((1, PATCH_SIZE, PATCH_SIZE, 3), np.uint8)
    ferns, topics = np.zeros((1, 1, 3), np.int32), np.ones((1, 2, 1), np.float32)
    ViewModel(ferns, topics, np.zeros(1, np.int64), half_size(blank), 1).assign(blank)
