"""Ask the same-object model which of the known classes a set of views shows."""

import threading
from collections import OrderedDict
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.ferns.patch import sketch_of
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
SEARCH_FROM_CLASSES = 32  # with fewer, all are candidates
MAX_LAG = 0.6  # units; a class that lies so much farther than the nearest is not worth comparing
CACHED_PATCHES = 8192  # 25 MB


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
        return probability_of(self._odds_of_name(class_id) - np.logaddexp.reduce([0.0, *others]))

    def _odds_of_name(self, class_id: int) -> float:
        shown = self.registry.classes.display_id
        return max((odds for item, odds in self.log_odds.items() if shown(item) == shown(class_id)), default=-np.inf)


class Identifier:
    """Any thread may call it. `embedded` says whether stored embeddings compare with those of the queries."""

    def __init__(self, store: Store, model: SameObjectModel, embedded: bool) -> None:
        self.store, self.model, self.embedded = store, model, embedded
        self._patches: OrderedDict[int, np.ndarray] = OrderedDict()  # by view id, the latest used last
        self._patches_lock = threading.Lock()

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
        rows = {
            item: np.flatnonzero(stored[item].tracklets != own_tracklet)
            for item in sorted((self.nearby(views.signatures) | {also}) - {UNKNOWN})
            if item in stored
        }
        ids = np.array([item for item in rows if len(rows[item])], int)
        gaps = gaps_between([views], [Views(stored[item].signatures[rows[item]]) for item in ids])[0]
        shown, seen_with = np.array([classes.display_id(item) for item in ids]), set(map(classes.resolve, companions))
        log_odds, reach = {}, min(self.model.farthest, gaps.min(initial=np.inf) + MAX_LAG * self.model.unit)
        for rank, index in enumerate(np.argsort(gaps, kind="stable")):
            if (item := int(ids[index])) == also or (rank < COMPARED_CANDIDATES and gaps[index] < reach):
                cues = self.model.cues(views, self.views_of(stored[item], rows[item], views.patches is not None))
                rivals = gaps[shown != shown[index]]
                log_odds[item] = self.model.log_odds(cues, rivals) + prior + SEEN_TOGETHER * (item in seen_with)
        verdict = Verdict(dict(sorted(log_odds.items(), key=lambda pair: -pair[1])), snapshot.registry)
        if views.patches is not None and 0.5 <= verdict.probability(best := verdict.likeliest) < SURE:
            points = self.store.scale.with_sketch(views.signatures, np.array([sketch_of(it) for it in views.patches]))
            gap = pairwise_distances(points, stored[best].points(self.store.scale)[rows[best]]).min()
            return replace(verdict, repeats=bool(gap <= MIN_VIEW_GAP))
        return verdict

    def nearby(self, signatures: np.ndarray) -> set[int]:
        """The classes that could be these signatures' own, or its rivals."""
        if len(stored := self.store.snapshot.views_by_class) <= SEARCH_FROM_CLASSES:
            return set(stored) - {UNKNOWN}
        queries = signatures[:: -(-len(signatures) // QUERY_VIEWS)]
        hits = self.store.index.search(queries, SEARCHED_VIEWS)
        ranked = dict.fromkeys(hits.classes.ravel()[np.argsort(hits.distances.ravel())].tolist())
        return set([item for item in ranked if item != UNKNOWN][: RIVALS + COMPARED_CANDIDATES])

    def views_of(self, stored: ClassViews, rows: np.ndarray | slice = np.s_[:], with_patches: bool = True) -> Views:
        embeddings = None
        if self.embedded and stored.embeddings is not None and stored.embedded[rows].any():
            embeddings = stored.embeddings[rows][stored.embedded[rows]]
        return Views(
            stored.signatures[rows], self.patches(stored.ids[rows].tolist()) if with_patches else None, embeddings
        )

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
