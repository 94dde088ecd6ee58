"""The view clusters of one class: pLSA on the leaves of its boosted ferns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mgc_ros.ferns import plsa
from mgc_ros.ferns.boosting import boosted_ferns
from mgc_ros.ferns.leaves import leaves_of
from mgc_ros.ferns.patch import PATCH_SIZE
from mgc_ros.ferns.pools import pixel_ferns

FERNS = 100
FEATURES = 5


@dataclass(frozen=True, eq=False)
class ViewModel:
    ferns: np.ndarray
    topics: np.ndarray
    ids: np.ndarray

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
        rng = np.random.default_rng(seed)
        patches = np.asarray(patches)
        negatives = np.asarray(negatives, np.uint8).reshape(-1, *patches.shape[1:])
        pool = pixel_ferns(patches.shape[1:], 4 * FERNS, FEATURES, 12, 0, rng)
        ferns = boosted_ferns(patches, negatives, pool, FERNS, rng, tries=4).ferns
        count = clusters or min(5, 1 + len(patches) // 10)
        return cls(ferns, plsa.fit(leaves_of(patches, ferns), 2**FEATURES, count, rng), np.arange(count))

    def assign(self, patches: np.ndarray, held: Sequence[int] | None = None) -> np.ndarray:
        return self.ids[plsa.fold_in(leaves_of(np.asarray(patches), self.ferns), self.topics).argmax(1)]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "ViewModel":
        return cls(**{name: np.array(array) for name, array in arrays.items()})


def warm_up() -> None:
    """Compile the kernels."""
    patches = np.zeros((2, PATCH_SIZE, PATCH_SIZE, 3), np.uint8)
    ViewModel.train(patches, patches).assign(patches)
