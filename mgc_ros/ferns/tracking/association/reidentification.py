"""Ask the same-object model whether a segment is the object of a track that has not been seen whole for a while."""

import math
from collections.abc import Sequence

import numpy as np

from mgc_ros.features.describer import Describer
from mgc_ros.identity.model import SURE, SameObjectModel
from mgc_ros.identity.views import Views, gaps_between

MAX_VIEWS = 24  # of a track
VIEW_SPACING = 0.15  # the least distance between two of their signatures


class TrackViews:
    """A track's latest whole views that differ from each other."""

    def __init__(self) -> None:
        self.views: Views | None = None

    def add(self, view: Views) -> None:
        if self.views is None:
            self.views = view
        elif np.square(self.views.signatures - view.signatures).sum(axis=1).min() > VIEW_SPACING**2:
            both = Views.union([view, self.views])
            assert both.patches is not None
            self.views = Views(both.signatures[:MAX_VIEWS], both.patches[:MAX_VIEWS])


class Reidentifier:
    def __init__(self) -> None:
        describer = Describer()
        self._size, self._model = describer.size, SameObjectModel(describer)

    def view(self, signature: np.ndarray, patch: np.ndarray) -> Views | None:
        """None for any signature but the default one, which the model here reads."""
        return Views(signature[None], patch[None]) if signature.shape == (self._size,) else None

    def margin(self, view: Views | None, track: TrackViews, tracks: Sequence[TrackViews], prior: float) -> float:
        """By how many log odds the model is more than sure. The other `tracks` are rivals."""
        if view is None or track.views is None:
            return -math.inf
        rivals = gaps_between([view], [other.views for other in tracks if other is not track and other.views])[0]
        return self._model.log_odds(self._model.cues(view, track.views), rivals) + prior - math.log(SURE / (1 - SURE))
