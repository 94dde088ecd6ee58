"""Find, for classes that are being imported, the local classes that may be the same thing."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache

import numpy as np

from mgc_ros.identity.cues import RIVALS
from mgc_ros.identity.model import COMPARED_CANDIDATES, SameObjectModel
from mgc_ros.identity.views import Views, gaps_between
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.pictures import read_patches
from mgc_ros.memory.storage.registry import IdTable
from mgc_ros.memory.storage.user_edits.portable import PortableClass, fingerprints

SAME_VIEWS = 20.0  # log-odds where most of one class's views are in the other too, as in two copies of a memory
SAMPLED_VIEWS = 12_000  # in all. They choose each class's neighbours, whose gaps are then measured on every view
NEIGHBOURS = 2 * RIVALS
Odds = list[dict[int, float]]  # for each incoming class, the log-odds that it is each of a few local ones


def match(
    file: MemoryFile,
    incoming: Sequence[PortableClass],
    local: Mapping[int, ClassViews],
    classes: IdTable,
    model: SameObjectModel,
    skipped: Collection[int],
) -> Odds:
    """`skipped` gives the indices of the incoming classes that need no match."""
    holders = defaultdict(set)
    for item, views in local.items():
        for fingerprint in fingerprints(views):
            holders[fingerprint].add(item)
    odds: Odds = []
    for one in incoming:
        shared = Counter(item for fingerprint in fingerprints(one.views) for item in holders.get(fingerprint, ()))
        copies = [item for item, count in shared.items() if 2 * count > min(len(one.views), len(local[item]))]
        odds.append({item: SAME_VIEWS * (1 + (classes.name(item) == one.record.name)) for item in copies})
    unmatched = [index for index, found in enumerate(odds) if not found and index not in skipped]
    if local and unmatched:
        judged = _by_model(file, [incoming[index] for index in unmatched], local, classes, model)
        for index, found in zip(unmatched, judged, strict=True):
            odds[index] = found
    return odds


def _by_model(
    file: MemoryFile,
    incoming: Sequence[PortableClass],
    local: Mapping[int, ClassViews],
    classes: IdTable,
    model: SameObjectModel,
) -> Odds:
    """Both memories supply rivals: a likeness means less if either robot knows several things that look so."""
    ids, embedding = list(local), file.metadata("embedding")
    sets = [Views(views.signatures) for views in (*local.values(), *(one.views for one in incoming))]
    names = np.array([*map(classes.name, ids), *(one.record.name for one in incoming)])
    is_local = np.arange(len(sets)) < len(ids)
    each = max(SAMPLED_VIEWS // len(sets), 2)
    samples = [Views(views.signatures[:: -(-len(views) // each)]) for views in sets]
    rough = gaps_between(samples, samples)

    @cache
    def gaps_from(index: int) -> np.ndarray:
        gaps = rough[index].copy()
        order = np.argsort(gaps, kind="stable")
        near = np.union1d(order[:NEIGHBOURS], order[is_local[order]][:NEIGHBOURS])
        gaps[near] = gaps_between([sets[index]], [sets[other] for other in near])[0]
        gaps[index] = np.inf
        if names[index]:  # classes of one name in one memory are one thing, and no rivals
            gaps[(names == names[index]) & (is_local == is_local[index])] = np.inf
        return gaps

    odds: Odds = []
    for index, one in enumerate(incoming, len(ids)):
        gaps, embedded = gaps_from(index)[is_local], bool(embedding) and one.record.embedding == embedding
        nearest = {*np.argsort(gaps, kind="stable")[:COMPARED_CANDIDATES].tolist()}
        nearest |= {*np.flatnonzero(names[is_local] == one.record.name).tolist()} if one.record.name else set()
        theirs = _views(one.views, one.patches, embedded)
        odds.append({})
        for other in sorted(other for other in nearest if gaps[other] < model.farthest):
            ours = local[ids[other]]
            if len(patches := read_patches(file, ours.ids.tolist())) == len(ours):  # or a learner has just thinned it
                cues = model.cues(theirs, _views(ours, patches, embedded))
                ways = [model.log_odds(cues, np.delete(gaps_from(a), b)) for a, b in ((index, other), (other, index))]
                odds[-1][ids[other]] = sum(ways) / 2
    return odds


def _views(views: ClassViews, patches: np.ndarray, embedded: bool) -> Views:
    embeddings = views.embeddings[views.embedded] if embedded and views.embeddings is not None else None
    return Views(views.signatures, patches, embeddings if embeddings is not None and len(embeddings) else None)
