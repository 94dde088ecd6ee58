"""Recognise a tracklet under another lamp, by bringing it into the light in which a class was learned.

Its views are then stored in that light too, so that a class need not be learned again for each lamp.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.features.describer import Describer
from mgc_ros.features.light import gains_between, relit, surface_colour
from mgc_ros.ferns.patch import patch_of
from mgc_ros.identity.model import OTHER_LIGHT
from mgc_ros.identity.views import Views
from mgc_ros.memory.recognition.identification import Identifier
from mgc_ros.memory.recognition.tracklets import Tracklet
from mgc_ros.records.tracks import UNKNOWN, View

REFERENCE_VIEWS = 3  # stored views of the most alike shape, whose surface gives the light to aim for
MAX_SHAPE_GAP = 0.6  # units; no lamp mends a shape that is farther from all that are known
COLOUR_BLOCKS = ("colour", "texture", "rgb")  # of a signature: those that the light changes


class Relighter:
    """For the ingest thread."""

    def __init__(self, identifier: Identifier, describer: Describer) -> None:
        self._identifier, self._describer = identifier, describer
        self._geometry = np.r_[tuple(block for name, block in describer.blocks.items() if name not in COLOUR_BLOCKS)]
        self._stored_surface = lru_cache(maxsize=4096)(self._read_surface)

    def candidates(self, tracklet: Tracklet, companions: Iterable[Tracklet]) -> Iterator[tuple[np.ndarray, float]]:
        """Gains worth trying, each with its log-odds: those that have worked in this frame, then its surface's."""
        if not (samples := tracklet.samples):
            return
        if tracklet.gains is not None:
            yield tracklet.gains, 0
            return
        if worked := [other.gains for other in companions if other.gains is not None]:
            yield np.median(worked, axis=0), 0
        if tracklet.class_id == UNKNOWN and tracklet.frames > 1:  # most unknown ones are bad segments of one frame
            wanted = self._reference(samples[-1].track.signature)
            tracklet.surface_gains = None if wanted is None else gains_between(surface_colour(samples[-1].crop), wanted)
        if tracklet.surface_gains is not None:
            yield tracklet.surface_gains, OTHER_LIGHT

    def views(self, tracklet: Tracklet, gains: np.ndarray) -> Views:
        tracks = [self.view(view, gains).track for view in tracklet.samples]
        signatures, patches = np.array([it.signature for it in tracks]), np.array([it.patch for it in tracks])
        return Views(signatures, patches, tracklet.embeddings)

    def view(self, view: View, gains: np.ndarray) -> View:
        crop = relit(view.crop, gains)
        return View(replace(view.track, signature=self._describer.signature(crop), patch=patch_of(crop)), crop)

    def _reference(self, signature: np.ndarray) -> np.ndarray | None:
        stored = self._identifier.store.snapshot.views_by_class
        if not (near := [stored[item] for item in sorted(self._identifier.nearby(signature[None]) & stored.keys())]):
            return None
        shapes = np.concatenate([views.signatures for views in near])[:, self._geometry]
        distances = pairwise_distances(signature[None, self._geometry], shapes)[0]
        order = np.argsort(distances)[:REFERENCE_VIEWS]
        if distances[order[0]] > MAX_SHAPE_GAP * self._identifier.model.unit:
            return None
        colours = map(self._stored_surface, np.concatenate([views.ids for views in near])[order].tolist())
        known = [colour for colour in colours if colour is not None]
        return np.median(known, axis=0) if known else None

    def _read_surface(self, view_id: int) -> np.ndarray | None:
        with self._identifier.store.lock:
            pictures = self._identifier.store.pictures(view_id)
        return None if pictures is None else surface_colour(pictures.picture())
