"""Turn labelled frames into examples for the two models, by merging their regions as the segmenter would."""

from typing import NamedTuple

import numpy as np
from numba import njit

from fitting.segmentation.sample import BOARD_LABEL, FIRST_FIXTURE_LABEL, UNKNOWN, Sample
from mgc_ros.segmentation.merging.graph import Graph, contract
from mgc_ros.segmentation.merging.grouping import merge_regions, smaller_size
from mgc_ros.segmentation.merging.inputs import pair_inputs
from mgc_ros.segmentation.merging.network import MAX_WIDTH, Network, log_odds
from mgc_ros.segmentation.merging.selection import find_candidates, measure_contacts, object_inputs
from mgc_ros.segmentation.objects import region_graph
from mgc_ros.segmentation.segmenter import Segmenter

FULL_WEIGHT_PIXELS = 150  # pairs whose smaller region has fewer pixels matter less, and are sampled less often
RESCORED_SHARE = 0.1  # of the boundaries that a merge touches, since most are nearly what they were before
MAX_EXAMPLES = 2000  # from one frame
MIN_OBJECT_SHARE = 0.3  # a smaller piece of a thing is a scrap, unless it is the largest
INCOMPLETE = ("hots", "ycb_video")  # their truth leaves out some real things


class LabelledGraph(NamedTuple):
    source: str
    graph: Graph
    labels: np.ndarray  # the truth's values that occur, with 0 first
    overlap: np.ndarray  # (regions, labels) pixels


class Examples(NamedTuple):
    inputs: np.ndarray  # (n, inputs) float32
    targets: np.ndarray  # (n,) from 0 to 1
    weights: np.ndarray


def label_graph(sample: Sample) -> LabelledGraph | None:
    if (measured := Segmenter().measure(sample.frame)) is None:
        return None
    regions, graph = region_graph(measured)
    overlap = np.bincount(regions.labels.ravel() * 256 + sample.truth.ravel(), minlength=256 * len(graph.regions))
    overlap = overlap.reshape(-1, 256)[:, :UNKNOWN].astype(float)
    labels = np.union1d(0, overlap.any(axis=0).nonzero()[0])
    return LabelledGraph(sample.source, copy(graph), labels, np.ascontiguousarray(overlap[:, labels]))


def copy(graph: Graph) -> Graph:
    return Graph(*(array.copy() for array in graph))


@njit
def agreement(overlap: np.ndarray, a: int, b: int) -> tuple[float, float]:
    """How surely two regions lie on one thing, and how much of the pair the truth speaks about.

    Two bits of background are neither one thing nor two.
    """
    same = total_a = total_b = own_a = own_b = 0.0
    for label in range(overlap.shape[1]):
        total_a, total_b = total_a + overlap[a, label], total_b + overlap[b, label]
        if label:
            same += overlap[a, label] * overlap[b, label]
            own_a, own_b = own_a + overlap[a, label] ** 2, own_b + overlap[b, label] ** 2
    if min(total_a, total_b) == 0:
        return 0.0, 0.0
    cosine = same / np.sqrt((own_a + overlap[a, 0] ** 2) * (own_b + overlap[b, 0] ** 2))
    return min(max(2 * cosine - 0.5, 0.0), 1.0), 1 - overlap[a, 0] * overlap[b, 0] / total_a / total_b


@njit
def merge_with_truth(graph: Graph, overlap: np.ndarray, network: Network, guided: bool, seed: int) -> tuple:
    """Merge in the network's order, and note a sample of the pairs on the way.

    If `guided`, the truth has the last word on each merge. Otherwise the network meets the results of its own mistakes.
    """
    np.random.seed(seed)
    pairs, size = graph.pairs, len(graph.regions)
    found, targets = np.zeros((MAX_EXAMPLES, MAX_WIDTH), np.float32), np.zeros(MAX_EXAMPLES, np.float32)
    inputs, spare = np.zeros(MAX_WIDTH, np.float32), np.zeros(MAX_WIDTH, np.float32)
    roots, boundary_with, touched = np.arange(size), np.zeros(size, np.int64), np.arange(1, len(pairs) + 1)
    scores, count, noted, width, chance, last = np.zeros(len(pairs)), len(pairs) - 1, 0, 0, 0.5, False
    while True:
        best = 0
        for row in touched[:count]:
            target, known = agreement(overlap, pairs[row, 0], pairs[row, 1])
            width = pair_inputs(graph, row, inputs)
            weight = min(smaller_size(graph, row) / FULL_WEIGHT_PIXELS, 1.0) ** 0.7
            if known > 0.4 and noted < MAX_EXAMPLES and np.random.random() < chance * weight:
                for column in range(width):
                    found[noted, column] = inputs[column]
                targets[noted], noted = target, noted + 1
            scores[row] = log_odds(network, inputs, spare)
            if guided and known > 0.4:
                scores[row] += 100 if target > 0.5 else -100
        if last:
            return found[:noted], targets[:noted], width
        for row in range(len(pairs)):
            if pairs[row, 0] and scores[row] > scores[best]:
                best = row
        if best == 0:  # note all the pairs that are left
            count, chance, last = 0, 1.0, True
            for row in range(len(pairs)):
                touched[count] = row
                count += pairs[row, 0] > 0
        elif count != 1 or touched[0] != best or chance != 1:  # note the pair before it is merged
            touched[0], count, chance = best, 1, 1.0
        else:
            kept, gone = min(pairs[best, 0], pairs[best, 1]), max(pairs[best, 0], pairs[best, 1])
            for label in range(overlap.shape[1]):
                overlap[kept, label] += overlap[gone, label]
            count, chance = contract(graph, best, roots, touched, boundary_with), RESCORED_SHARE


def pair_examples(scene: LabelledGraph, network: Network, guided: bool, seed: int) -> Examples:
    inputs, targets, width = merge_with_truth(copy(scene.graph), scene.overlap.copy(), network, guided, seed)
    return Examples(inputs[:, :width].copy(), targets.copy(), np.ones(len(targets)))


@njit
def describe_candidates(graph: Graph, roots: np.ndarray, scores: np.ndarray) -> tuple:
    candidates, contacts = find_candidates(graph, roots), measure_contacts(graph, scores)
    inputs, width = np.zeros((len(candidates), MAX_WIDTH), np.float32), 0
    for row in range(len(candidates)):
        width = object_inputs(graph, candidates[row], candidates, contacts, inputs[row])
    return candidates, inputs[:, :width]


def object_examples(scene: LabelledGraph, same_object: Network) -> Examples:
    graph = copy(scene.graph)
    roots, scores = merge_regions(graph, same_object)
    candidates, inputs = describe_candidates(graph, roots, scores)
    overlap = np.zeros_like(scene.overlap)
    np.add.at(overlap, roots, scene.overlap)
    regions, own = graph.regions[candidates], overlap[candidates]
    on_things = own * ((scene.labels > 0) & (scene.labels < FIRST_FIXTURE_LABEL))
    main, pixels = on_things.argmax(axis=1), on_things.max(axis=1)
    whole = (pixels >= overlap[1:].max(axis=0, initial=0)[main]) | (pixels > MIN_OBJECT_SHARE * overlap.sum(0)[main])
    thing = on_things.sum(axis=1) > 0.4 * own.sum(axis=1)
    known = (own.sum(axis=1) > regions["pixels"] / 2) & (scene.labels[own.argmax(axis=1)] != BOARD_LABEL)
    if scene.source in INCOMPLETE:
        known &= (
            thing | (regions["inside"] < regions["samples"] / 2) | (regions["top"] < 0.015) & (regions["pixels"] < 400)
        )
    weights = np.sqrt(regions["pixels"].clip(100, 900) / 300)
    return Examples(inputs[known], (thing & whole)[known].astype(np.float32), weights[known])
