"""The two ways to learn ferns and topics for a class's views: the default, and the paper's."""

from dataclasses import dataclass

import cv2
import numpy as np
import scipy  # it loads its parts on first use, and only the published method needs one here

from mgc_ros.ferns.boosting import boosted_ferns, pixel_ferns, with_sampled_margins
from mgc_ros.ferns.leaves import leaves_of
from mgc_ros.ferns.view_clusters import plsa
from mgc_ros.ferns.view_clusters.initial_clusters import EarlierViews, initial_clusters
from mgc_ros.ferns.view_clusters.similarity_graph import SimilarityGraph
from mgc_ros.records.tracks import UNKNOWN

FERN_COUNT = 96
FERN_DEPTH = 7
FERN_SIDE_PIXELS = 5  # pixels: the side of one fern's square
CANDIDATES_PER_ROUND = 8  # of boosting
REFINING_EM_STEPS = 2  # few, since many would lead the topics back to joining sides that only look alike
PUBLISHED_CLUSTERS = 5  # the paper's default K


@dataclass(frozen=True, eq=False)
class TrainedViews:
    ferns: np.ndarray
    topics: np.ndarray
    ids: np.ndarray  # for each topic, the earlier view that it continues, or -1
    medoids: np.ndarray  # for each topic, the index of a typical image


def fern_input(images: np.ndarray) -> np.ndarray:
    """Brightness apart from colour, so that two thirds of the features are nearly blind to shading."""
    if not len(images):
        return images
    return cv2.cvtColor(images.reshape(len(images), -1, 3), cv2.COLOR_BGR2YCrCb).reshape(images.shape)


def jittered(images: np.ndarray) -> np.ndarray:
    """The images, and then all of them moved by half a pixel each way, as an unsteady mask moves them."""
    indices, wide = np.arange(images.shape[1]), images.astype(np.uint16)
    moved = (wide.take(indices + step, axis, mode="clip") for axis in (1, 2) for step in (-1, 1))
    return np.concatenate([images, *(((wide + other) >> 1).astype(np.uint8) for other in moved)])


def learn_from_initial_clusters(
    images: np.ndarray, background: np.ndarray, earlier: EarlierViews | None, count: int, rng: np.random.Generator
) -> TrainedViews:
    """Find the sides first, boost ferns that tell each from the rest and the background, and start EM from them."""
    graph = SimilarityGraph(images)
    clusters = initial_clusters(graph, earlier, count)
    images, background = fern_input(images), fern_input(background)
    labels = np.empty(len(images), int)
    share, chosen = max(FERN_COUNT // len(clusters), 1), []
    for label, cluster in enumerate(clusters):
        labels[cluster.members] = label
        own, rest = images[cluster.members], np.concatenate([np.delete(images, cluster.members, axis=0), background])
        pool = with_sampled_margins(
            pixel_ferns(own.shape[1:], share * CANDIDATES_PER_ROUND, FERN_DEPTH, FERN_SIDE_PIXELS, rng), own, rng
        )
        chosen.append(boosted_ferns(own, rest, pool, share, rng, CANDIDATES_PER_ROUND).ferns)
    ferns = np.concatenate(chosen)
    leaves = leaves_of(jittered(images), ferns)
    start = plsa.initial_mixtures(np.resize(labels, len(leaves)), len(clusters))
    topics, _ = plsa.refine(leaves, 2**FERN_DEPTH, start, REFINING_EM_STEPS)
    return TrainedViews(
        ferns, topics, np.array([a.id for a in clusters]), np.array([graph.medoid(a.members) for a in clusters])
    )


def learn_as_published(
    images: np.ndarray, background: np.ndarray, earlier: EarlierViews | None, count: int, rng: np.random.Generator
) -> TrainedViews:
    """Boost the object against the background, and run EM from random starts."""
    images, background = fern_input(images), fern_input(background)
    pool = pixel_ferns(
        images.shape[1:], FERN_COUNT * CANDIDATES_PER_ROUND, FERN_DEPTH, FERN_SIDE_PIXELS, rng, grey=True
    )
    ferns = boosted_ferns(images, background, pool, FERN_COUNT, rng, CANDIDATES_PER_ROUND).ferns
    leaves = leaves_of(images, ferns)
    count = min(count or PUBLISHED_CLUSTERS, len(images))
    topics = plsa.fit(leaves, 2**FERN_DEPTH, count, rng)
    mixtures = plsa.fold_in(leaves, topics)
    ids = np.full(count, UNKNOWN)
    if earlier:
        shared = mixtures.T @ (earlier.labels[:, None] == earlier.ids)
        new, old = scipy.optimize.linear_sum_assignment(shared, maximize=True)
        ids[new] = earlier.ids[old]
    return TrainedViews(ferns, topics, ids, mixtures.argmax(0))
