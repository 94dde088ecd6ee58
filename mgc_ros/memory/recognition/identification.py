"""Ask the same-object model which of the known classes a set of views shows."""

import math
import threading
from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.ferns.patch import sketches_of
from mgc_ros.identity.cues import RIVALS
from mgc_ros.identity.model import COMPARED_CANDIDATES, SEEN_TOGETHER, SURE, SameObjectModel, probability_of
from mgc_ros.identity.views import Views, gaps_between
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.pictures import read_patches
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.memory.storage.store import Store
from mgc_ros.memory.view_spacing import MIN_VIEW_GAP
from mgc_ros.records import UNKNOWN

QUERY_VIEWS, SEARCHED_VIEWS = 8, 256  # in a large memory, the candidates are the classes of so many views near so many
SEARCH_FROM_CLASSES, SEARCH_FROM_VIEWS = 32, 1024  # with fewer of either, all classes are candidates
MAX_LAG = 0.6  # units; a class that lies so much farther than the nearest is not worth comparing
CACHED_PATCHES, CACHED_CLASSES = 4096, 16  # up to 12 MB each


@dataclass(frozen=True, eq=False)
class Verdict:
    """The log-odds that some views show each of the classes nearest to them. Other classes are ruled out."""

    log_odds: dict[int, float]  # the likeliest first
    registry: Registry
    repeats: bool = False  # one of the views duplicates a stored view of the likeliest class

    @property
    def needed(self) -> float:
        """The probability that recognises a class. A second class of the same views would tell nothing apart."""
        return 0.5 if self.repeats else SURE

    @property
    def likeliest(self) -> int:
        return next(iter(self.log_odds), UNKNOWN)

    @property
    def recognised(self) -> int:
        """The class that the views surely show, or -1."""
        return self.likeliest if self.score(self.likeliest) >= self.needed else UNKNOWN

    def probability(self, class_id: int) -> float:
        """That they show this class or one of its name, judged for that class alone."""
        return probability_of(self._odds_of_name(class_id))

    def score(self, class_id: int) -> float:
        """The same, given that they cannot also show a class that a person has told apart from this one."""
        if class_id == UNKNOWN:
            return 0.0
        others = [odds for item, odds in self.log_odds.items() if self.registry.are_apart(item, class_id)]
        return probability_of(self._odds_of_name(class_id) - math.log1p(sum(map(math.exp, others))))

    def _odds_of_name(self, class_id: int) -> float:
        shown = self.registry.classes.display_id
        return max((odds for item, odds in self.log_odds.items() if shown(item) == shown(class_id)), default=-np.inf)


class Identifier:
    """Any thread may call it. `embedded` says whether stored embeddings compare with those of the queries."""

    def __init__(self, store: Store, model: SameObjectModel, embedded: bool) -> None:
        self.store, self.model, self.embedded = store, model, embedded
        self._patches: OrderedDict[int, np.ndarray] = OrderedDict()  # by view id, the latest used last
        self._patches_lock = threading.Lock()
        self._compared = lru_cache(CACHED_CLASSES)(self._without_tracklet)

    def identify(
        self,
        views: Views,
        own_tracklet: int = 0,
        companions: Collection[int] = (),
        also: int = UNKNOWN,
        prior: float = 0,
    ) -> Verdict:
        """With patches in `views` it may read the file, so the frame path gives none.

        Args:
            own_tracklet: Its stored views are left out, since nothing is evidence for itself.
            companions: The classes of things that were in a frame with these views.
            also: A class to judge even if it is not among the nearest.
            prior: Log-odds that are added for every class.
        """
        snapshot = self.store.snapshot
        classes, stored = snapshot.registry.classes, snapshot.views_by_class
        judged = {
            item: others
            for item in sorted((self.nearby(views.signatures) | {also}) - {UNKNOWN})
            if item in stored and len(others := stored[item].without_tracklet(own_tracklet))
        }
        ids, gaps = list(judged), gaps_between([views], list(judged.values()))[0].tolist()
        order, shown = sorted(range(len(ids)), key=gaps.__getitem__), classes.display_id
        log_odds, reach = {}, min(self.model.farthest, min(gaps, default=0) + MAX_LAG * self.model.unit)
        for rank, index in enumerate(order):
            if (item := ids[index]) == also or (rank < COMPARED_CANDIDATES and gaps[index] < reach):
                others = judged[item]
                if views.patches is not None:
                    others = self._compared(stored[item], own_tracklet * (len(others) < len(stored[item])))
                rivals = list(islice((gaps[it] for it in order if shown(ids[it]) != shown(item)), RIVALS))
                together = any(old in companions for old in classes.merged_into(item))
                log_odds[item] = (
                    self.model.log_odds(self.model.cues(views, others), rivals) + prior + SEEN_TOGETHER * together
                )
        verdict = Verdict(dict(sorted(log_odds.items(), key=lambda pair: -pair[1])), snapshot.registry)
        if views.patches is not None and 0.5 <= verdict.probability(best := verdict.likeliest) < SURE:
            points = self.store.scale.with_sketch(views.signatures, sketches_of(views.patches))
            others_points = stored[best].points(self.store.scale)[stored[best].tracklets != own_tracklet]
            gap = pairwise_distances(points, others_points).min()
            return replace(verdict, repeats=bool(gap <= MIN_VIEW_GAP))
        return verdict

    def nearby(self, signatures: np.ndarray) -> set[int]:
        """The classes that could be these signatures' own, or its rivals."""
        stored = self.store.snapshot.views_by_class
        if len(stored) <= SEARCH_FROM_CLASSES or len(self.store.index) <= SEARCH_FROM_VIEWS:
            return set(stored) - {UNKNOWN}
        queries = signatures[:: -(-len(signatures) // QUERY_VIEWS)]
        hits = self.store.index.search(queries, SEARCHED_VIEWS)
        ranked = dict.fromkeys(hits.classes.ravel()[np.argsort(hits.distances.ravel())].tolist())
        return set([item for item in ranked if item != UNKNOWN][: RIVALS + COMPARED_CANDIDATES])

    def views_of(self, stored: ClassViews, rows: np.ndarray | slice = np.s_[:]) -> Views:
        embeddings = None
        if self.embedded and stored.embeddings is not None and stored.embedded[rows].any():
            embeddings = stored.embeddings[rows][stored.embedded[rows]]
        return Views(stored.signatures[rows], self.patches(stored.ids[rows].tolist()), embeddings)

    def _without_tracklet(self, stored: ClassViews, tracklet: int) -> Views:
        return self.views_of(stored, stored.tracklets != tracklet)

    def remember(self, view_id: int, patch: np.ndarray) -> None:
        """Take the patch of a new view, which is not yet in the file."""
        with self._patches_lock:
            self._patches[view_id] = patch.copy()
            if len(self._patches) > CACHED_PATCHES:
                self._patches.popitem(last=False)

    def patches(self, view_ids: list[int]) -> np.ndarray | None:
        """For ascending ids. None if a view has just been deleted."""
        with self._patches_lock:
            found = {view: self._patches[view] for view in view_ids if view in self._patches}
            for view in found:
                self._patches.move_to_end(view)
        if missing := [view for view in view_ids if view not in found]:
            with self.store.lock:
                self.store.flush()
                if len(read := read_patches(self.store.file, missing)) < len(missing):
                    return None
            for view, patch in zip(missing, read, strict=True):
                self.remember(view, found.setdefault(view, patch))
        return np.array([found[view] for view in view_ids])
