"""Compare classes by their mean shape and size, so that three different mugs can be one kind."""

from dataclasses import dataclass

import numpy as np
import scipy  # it loads its parts on first use, which a node leaves to its worker process

from mgc_ros.features.default.signature import size_and_shape
from mgc_ros.records.tracks import UNKNOWN

# These, and the weights of `size_and_shape`, are hand-set.
KIND_DISTANCE = 1.0  # profiles are scaled so that classes of one kind lie, on average, within this of each other
SHAPE_WEIGHT = 1.6
SHAPE_WEIGHT_WITH_EMBEDDING, EMBEDDING_WEIGHT = 1.1, 1.0
PUBLISHED_SHAPE_WEIGHT = 2.9  # for the square roots of the thesis's VFH and PHOG


def profile(signatures: np.ndarray, blocks: dict[str, slice], embeddings: np.ndarray | None = None) -> np.ndarray:
    """The vector that a class's kind is decided by: its weighted mean shape and size, as 1-D float32.

    Parameters:
        signatures: (views, D) of one class.
        blocks: `Describer.blocks` of the describer that made them.
        embeddings: (views, E) learned embeddings of the same views, if there are any.
    """
    if "vfh" in blocks:
        shape = (
            PUBLISHED_SHAPE_WEIGHT
            / SHAPE_WEIGHT
            * np.sqrt(np.hstack([signatures[:, blocks[name]] for name in ("vfh", "phog")]))
        )
    else:
        shape = size_and_shape(signatures)
    if embeddings is None:
        return (SHAPE_WEIGHT * shape.mean(0)).astype(np.float32)
    return np.concatenate(
        [SHAPE_WEIGHT_WITH_EMBEDDING * shape.mean(0), EMBEDDING_WEIGHT * embeddings.mean(0)], dtype=np.float32
    )


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The average-linkage tree over classes. A class is known by its row in `profiles`."""

    profiles: np.ndarray
    linkage: np.ndarray  # (classes - 1, 4) in SciPy's format, so `scipy.cluster.hierarchy.dendrogram` draws it

    @classmethod
    def of(cls, profiles: np.ndarray) -> "Hierarchy":
        """Build the tree from (classes, P) profiles, each made by `profile`."""
        profiles = np.asarray(profiles)
        if len(profiles) < 2:
            return cls(profiles, np.empty((0, 4)))
        return cls(profiles, scipy.cluster.hierarchy.linkage(profiles, "average"))

    def cut(self, height: float = KIND_DISTANCE) -> np.ndarray:
        """Each class's kind, (classes,) from 0. `height` is a mean profile distance: lower gives more kinds."""
        if not len(self.linkage):
            return np.zeros(len(self.profiles), int)
        return scipy.cluster.hierarchy.fcluster(self.linkage, height, "distance").astype(int) - 1

    def similar(self, index: int, count: int) -> np.ndarray:
        """The rows of the `count` classes most like the one in row `index`, nearest first."""
        order = np.argsort(np.linalg.norm(self.profiles - self.profiles[index], axis=1), kind="stable")
        return order[order != index][:count]


def nearest_kind(
    profile: np.ndarray, profiles: np.ndarray, kinds: np.ndarray, max_distance: float = KIND_DISTANCE
) -> int:
    """The kind of the class nearest to a profile, which may be of a single view; -1 if none is near enough."""
    if not len(profiles):
        return UNKNOWN
    distances = np.linalg.norm(profiles - profile, axis=1)
    return int(kinds[distances.argmin()]) if distances.min() <= max_distance else UNKNOWN
