"""Decide each class's kind: gather the classes whose views are each other's neighbours, then cut the hierarchy.

A class may hold only one side of its object, so its mean says little until it has been gathered with others.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mgc_ros.clustering.kinds import SHAPE_WEIGHT, Hierarchy, profile
from mgc_ros.clustering.labels import renumbered, rows_by_label
from mgc_ros.clustering.neighbours.ivf_index import NeighbourIndex
from mgc_ros.features.default.signature import size_and_shape

LINKS_PER_VIEW, MAX_VIEWS = 8, 48
FITTED_PATH = Path(__file__).with_suffix(".json")  # fitting/kinds.py writes it


class Parameters(NamedTuple):
    texture: float  # its weight, beside that of shape and size
    embedding: float  # the share of a distance that the embedding gives
    longest_link: float
    min_share: float  # of a group's links that must lead to another, for it to join that one
    cut: float  # the hierarchy's height


class Links(NamedTuple):
    """From each view to its nearest views of other classes."""

    source: np.ndarray  # classes
    target: np.ndarray
    length: np.ndarray


def input_name(depth: bool, embedding: bool) -> str:
    return ("depth" if depth else "no depth") + (", embedding" if embedding else "")


def thinned(views: np.ndarray) -> np.ndarray:
    """At most `MAX_VIEWS` of a class's rows, evenly spread."""
    return views[:: -(-len(views) // MAX_VIEWS)]


def kinds_of_classes(
    signatures: Sequence[np.ndarray], blocks: dict[str, slice], embeddings: Sequence[np.ndarray] | None = None
) -> np.ndarray:
    """Each class's kind, (classes,) from 0.

    Parameters:
        signatures: for each class, (views, D).
        blocks: `Describer.blocks` of the describer that made them.
        embeddings: for each class, (views, E) learned embeddings of the same views, if there are any.
    """
    classes = np.repeat(np.arange(len(signatures)), [len(thinned(views)) for views in signatures])
    rows = np.concatenate([*map(thinned, signatures)])
    learned = None if embeddings is None else np.concatenate([*map(thinned, embeddings)])
    if "vfh" in blocks or len(signatures) < 2:  # nothing was fitted for the published signature
        return hierarchy_of(rows, blocks, learned, classes).cut()
    name = input_name(rows[:, blocks["size"]].any(axis=1).mean() > 0.5, learned is not None)
    parameters = Parameters(**json.loads(FITTED_PATH.read_text("utf-8"))[name])
    groups = gather(links_of(rows, blocks, learned, classes, parameters), len(signatures), parameters)
    return hierarchy_of(rows, blocks, learned, groups[classes]).cut(parameters.cut)[groups]


def links_of(
    signatures: np.ndarray,
    blocks: dict[str, slice],
    embeddings: np.ndarray | None,
    classes: np.ndarray,
    parameters: Parameters,
) -> Links:
    points = np.hstack(
        [SHAPE_WEIGHT * size_and_shape(signatures), parameters.texture * signatures[:, blocks["texture"]]]
    )
    if embeddings is not None:
        points = np.hstack([(1 - parameters.embedding**2) ** 0.5 * points, parameters.embedding * embeddings])
    index = NeighbourIndex(points.shape[1])
    index.add(points.astype(np.float32))
    nearest, lengths = index.neighbours(min(np.bincount(classes).max() + LINKS_PER_VIEW, len(points) - 1))
    other = (nearest >= 0) & (classes[nearest] != classes[:, None])
    view, place = np.nonzero(other & (other.cumsum(axis=1) <= LINKS_PER_VIEW))
    return Links(classes[view], classes[nearest[view, place]], lengths[view, place])


def gather(links: Links, classes: int, parameters: Parameters) -> np.ndarray:
    """Each class's group. The group with the greatest share of its links to one other joins that one, and so on."""
    total = np.bincount(links.source, minlength=classes).astype(np.float32)
    counts, groups = np.zeros((classes, classes), np.float32), np.arange(classes)
    np.add.at(counts, (links.source, links.target), links.length < parameters.longest_link)
    most = counts.max(axis=1)
    while (shares := most / total.clip(1)).max() >= parameters.min_share:
        joiner = shares.argmax()
        host = counts[joiner].argmax()
        counts[host] += counts[joiner]
        counts[:, host] += counts[:, joiner]
        counts[joiner] = counts[:, joiner] = counts[host, host] = 0
        total[host] += total[joiner]
        groups[groups == joiner] = host
        most = np.maximum(most, counts[:, host])
        most[joiner], most[host] = 0, counts[host].max()
    return renumbered(groups)


def hierarchy_of(
    signatures: np.ndarray, blocks: dict[str, slice], embeddings: np.ndarray | None, groups: np.ndarray
) -> Hierarchy:
    """The tree over groups of views, which are numbered from 0."""
    members = rows_by_label(groups)
    return Hierarchy.of(
        np.array([profile(signatures[m], blocks, None if embeddings is None else embeddings[m]) for m in members])
    )
