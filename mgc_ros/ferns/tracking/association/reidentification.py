"""Ask the same-object model whether a segment is the object of a track that has not been seen whole for a while."""

from collections.abc import Sequence

import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.ferns.tracking.gallery import Gallery
from mgc_ros.identity.model import SameObjectModel
from mgc_ros.identity.views import Views, gaps_between

MAX_VIEWS = 24  # of a track
VIEW_SPACING = 0.15  # the least distance between two of their signatures


class TrackViews:
    """A track's latest whole views that differ from each other."""

    def __init__(self, size: int) -> None:
        self.signatures = Gallery(MAX_VIEWS, size, VIEW_SPACING)
        self.patches: dict[int, np.ndarray] = {}  # by their rows in the gallery

    def add(self, signature: np.ndarray, patch: np.ndarray) -> None:
        """A signature of another size is left out."""
        gallery = self.signatures
        if signature.shape == gallery.vectors.shape[1:] and gallery.add(signature.astype(np.float32)):
            self.patches[(gallery.added - 1) % MAX_VIEWS] = patch.copy()


class Reidentifier:
    """Its model reads only the default signature, which has `size` numbers."""

    def __init__(self) -> None:
        describer = Describer()
        self.size, self._model = describer.size, SameObjectModel(describer)

    def log_odds(
        self, signature: np.ndarray, patch: np.ndarray, track: TrackViews, tracks: Sequence[TrackViews]
    ) -> float | None:
        """Of the track's object against another, by looks alone; None if there are none. Other `tracks` are rivals."""
        if signature.shape != (self.size,) or not track.patches:
            return None
        view = Views(signature[None], patch[None])
        known = Views(track.signatures.vectors, np.array(list(track.patches.values())))
        others = [Views(other.signatures.vectors) for other in tracks if other is not track and other.patches]
        return self._model.log_odds(self._model.cues(view, known), gaps_between([view], others)[0])
