"""The two ways to learn ferns and topics for a class's views: the default, and the paper's."""

from dataclasses import dataclass

import cv2
import numpy as np
import scipy  # it loads its parts on first use, and only the published method needs one here

from mgc_ros.ferns.boosting import boosted_ferns, pixel_ferns, with_sampled_margins
from mgc_ros.ferns.leaves import leaves_of
from mgc_ros.ferns.view_clusters import plsa
from mgc_ros.ferns.view_clusters.initial_clusters import EarlierViews, find_arcs
from mgc_ros.ferns.view_clusters.similarity_graph import LookGraph
from mgc_ros.records.tracks import UNKNOWN

FERNS = 96
FEATURES = 7
REACH = 5  # pixels: the side of one fern's square
TRIES = 8  # ferns on offer in each round of boosting
SETTLING_STEPS = 2  # of EM from the arcs; many more would carry the topics back to sides that only look alike
PUBLISHED_CLUSTERS = 5  # the paper's default K


@dataclass(frozen=True, eq=False)
class Sides:
    ferns: np.ndarray
    topics: np.ndarray
    ids: np.ndarray  # for each topic, the earlier view that it continues, or -1
    centres: np.ndarray  # for each topic, the index of a typical picture


def fern_input(pictures: np.ndarray) -> np.ndarray:
    """Brightness apart from colour, so that two thirds of the features are nearly blind to shading."""
    if not len(pictures):
        return pictures
    return cv2.cvtColor(pictures.reshape(len(pictures), -1, 3), cv2.COLOR_BGR2YCrCb).reshape(pictures.shape)


def nudged(pictures: np.ndarray) -> np.ndarray:
    """The pictures, and then all of them moved by half a pixel each way, as an unsteady mask moves them."""
    places, wide = np.arange(pictures.shape[1]), pictures.astype(np.uint16)
    moved = (wide.take(places + step, axis, mode="clip") for axis in (1, 2) for step in (-1, 1))
    return np.concatenate([pictures, *(((wide + other) >> 1).astype(np.uint8) for other in moved)])


def learn_from_arcs(
    pictures: np.ndarray, background: np.ndarray, earlier: EarlierViews | None, count: int, rng: np.random.Generator
) -> Sides:
    """Find the sides first, boost ferns that tell each from the rest and the background, and start EM from them."""
    graph = LookGraph(pictures)
    arcs = find_arcs(graph, earlier, count)
    pictures, background = fern_input(pictures), fern_input(background)
    labels = np.empty(len(pictures), int)
    share, chosen = max(FERNS // len(arcs), 1), []
    for label, arc in enumerate(arcs):
        labels[arc.members] = label
        own, rest = pictures[arc.members], np.concatenate([np.delete(pictures, arc.members, axis=0), background])
        pool = with_sampled_margins(pixel_ferns(own.shape[1:], share * TRIES, FEATURES, REACH, rng), own, rng)
        chosen.append(boosted_ferns(own, rest, pool, share, rng, TRIES).ferns)
    ferns = np.concatenate(chosen)
    leaves = leaves_of(nudged(pictures), ferns)
    start = plsa.leaning_to(np.resize(labels, len(leaves)), len(arcs))
    topics, _ = plsa.refine(leaves, 2**FEATURES, start, SETTLING_STEPS)
    return Sides(ferns, topics, np.array([a.id for a in arcs]), np.array([graph.centre(a.members) for a in arcs]))


def learn_as_published(
    pictures: np.ndarray, background: np.ndarray, earlier: EarlierViews | None, count: int, rng: np.random.Generator
) -> Sides:
    """Boost the object against the background, and run EM from random starts."""
    pictures, background = fern_input(pictures), fern_input(background)
    pool = pixel_ferns(pictures.shape[1:], FERNS * TRIES, FEATURES, REACH, rng, grey=True)
    ferns = boosted_ferns(pictures, background, pool, FERNS, rng, TRIES).ferns
    leaves = leaves_of(pictures, ferns)
    count = min(count or PUBLISHED_CLUSTERS, len(pictures))
    topics = plsa.fit(leaves, 2**FEATURES, count, rng)
    mixtures = plsa.fold_in(leaves, topics)
    ids = np.full(count, UNKNOWN)
    if earlier:
        shared = mixtures.T @ (earlier.labels[:, None] == earlier.ids)
        new, old = scipy.optimize.linear_sum_assignment(shared, maximize=True)
        ids[new] = earlier.ids[old]
    return Sides(ferns, topics, ids, mixtures.argmax(0))
