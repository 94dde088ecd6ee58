"""Kinds: a hierarchy over classes by shape and size, in which three different mugs are near each other."""

from dataclasses import dataclass

import numpy as np
import scipy  # it loads its parts on first use, which a node leaves to its worker process

from mgc_ros.features.default.signature import form
from mgc_ros.records.tracks import UNKNOWN

ONE_KIND = 1.0  # profiles are scaled so that classes of one kind lie, on average, within this of each other
FORM_ALONE = 1.6
FORM_BESIDE_EMBEDDING, EMBEDDING = 1.1, 1.0
PUBLISHED = 2.9  # of the roots of the thesis's VFH and PHOG


def profile(signatures: np.ndarray, blocks: dict[str, slice], embeddings: np.ndarray | None = None) -> np.ndarray:
    """What kinds are decided by, from the signatures (views, D) of one class. `blocks` is the describer's."""
    if "vfh" in blocks:
        shape = PUBLISHED / FORM_ALONE * np.sqrt(np.hstack([signatures[:, blocks[name]] for name in ("vfh", "phog")]))
    else:
        shape = form(signatures)
    if embeddings is None:
        return (FORM_ALONE * shape.mean(0)).astype(np.float32)
    return np.concatenate([FORM_BESIDE_EMBEDDING * shape.mean(0), EMBEDDING * embeddings.mean(0)], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Classes joined by their mean distance. A class is its row in `profiles`."""

    profiles: np.ndarray
    linkage: np.ndarray  # as SciPy has it, so `scipy.cluster.hierarchy.dendrogram` draws it

    @classmethod
    def of(cls, profiles: np.ndarray) -> "Hierarchy":
        profiles = np.asarray(profiles)
        if len(profiles) < 2:
            return cls(profiles, np.empty((0, 4)))
        return cls(profiles, scipy.cluster.hierarchy.linkage(profiles, "average"))

    def cut(self, height: float = ONE_KIND) -> np.ndarray:
        """Each class's kind, from 0. A lower cut gives more kinds."""
        if not len(self.linkage):
            return np.zeros(len(self.profiles), int)
        return scipy.cluster.hierarchy.fcluster(self.linkage, height, "distance").astype(int) - 1

    def similar(self, index: int, count: int) -> np.ndarray:
        """The classes most like one, nearest first."""
        order = np.argsort(np.linalg.norm(self.profiles - self.profiles[index], axis=1), kind="stable")
        return order[order != index][:count]


def nearest_kind(profile: np.ndarray, profiles: np.ndarray, kinds: np.ndarray, reach: float = ONE_KIND) -> int:
    """The kind of the class nearest to a profile, which may be of a single view; -1 if none is within reach."""
    if not len(profiles):
        return UNKNOWN
    distances = np.linalg.norm(profiles - profile, axis=1)
    return int(kinds[distances.argmin()]) if distances.min() <= reach else UNKNOWN
