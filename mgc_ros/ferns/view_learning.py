"""The two ways to learn ferns and topics for a class's views: the default, and the paper's."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from mgc_ros.ferns import plsa
from mgc_ros.ferns.arcs import EarlierViews, find_arcs
from mgc_ros.ferns.boosting import boosted_ferns
from mgc_ros.ferns.leaves import leaves_of
from mgc_ros.ferns.looks import LookGraph
from mgc_ros.ferns.pools import cut_through, pixel_ferns
from mgc_ros.records.tracks import UNKNOWN

FERNS = 128
FEATURES = 6
TRIES = 8  # ferns on offer in each round of boosting
SETTLING_STEPS = 3  # of EM from the arcs; many more would carry the topics back to sides that only look alike
PUBLISHED_CLUSTERS = 5  # the paper's default K
PUBLISHED_REACH = 6  # pixels: the side of one fern's square


@dataclass(frozen=True, eq=False)
class Sides:
    ferns: np.ndarray
    topics: np.ndarray
    ids: np.ndarray  # for each topic, the earlier view that it continues, or -1
    centres: np.ndarray  # for each topic, the index of a typical picture


def learn_from_arcs(
    pictures: np.ndarray, background: np.ndarray, earlier: EarlierViews | None, count: int, rng: np.random.Generator
) -> Sides:
    """Find the sides first, boost ferns that tell each from the rest and the background, and start EM from them."""
    graph = LookGraph(pictures)
    arcs = find_arcs(graph, earlier, count)
    labels = np.empty(len(pictures), int)
    share, chosen = max(FERNS // len(arcs), 1), []
    for label, arc in enumerate(arcs):
        labels[arc.members] = label
        own, rest = pictures[arc.members], np.concatenate([np.delete(pictures, arc.members, axis=0), background])
        pool = cut_through(pixel_ferns(own.shape[1:], share * TRIES, FEATURES, own.shape[1], rng), own, rng)
        chosen.append(boosted_ferns(own, rest, pool, share, rng, TRIES).ferns)
    ferns = np.concatenate(chosen)
    topics, _ = plsa.refine(leaves_of(pictures, ferns), 2**FEATURES, plsa.leaning_to(labels, len(arcs)), SETTLING_STEPS)
    return Sides(ferns, topics, np.array([a.id for a in arcs]), np.array([graph.centre(a.members) for a in arcs]))


def learn_as_published(
    pictures: np.ndarray, background: np.ndarray, earlier: EarlierViews | None, count: int, rng: np.random.Generator
) -> Sides:
    """Boost the object against the background, and run EM from random starts."""
    pool = pixel_ferns(pictures.shape[1:], FERNS * TRIES, FEATURES, PUBLISHED_REACH, rng)
    ferns = boosted_ferns(pictures, background, pool, FERNS, rng, TRIES).ferns
    leaves = leaves_of(pictures, ferns)
    count = min(count or PUBLISHED_CLUSTERS, len(pictures))
    topics = plsa.fit(leaves, 2**FEATURES, count, rng)
    mixtures = plsa.fold_in(leaves, topics)
    ids = np.full(count, UNKNOWN)
    if earlier:
        new, old = linear_sum_assignment(mixtures.T @ (earlier.labels[:, None] == earlier.ids), maximize=True)
        ids[new] = earlier.ids[old]
    return Sides(ferns, topics, ids, mixtures.argmax(0))
