"""What reports and markers show of each class."""

import json
from collections.abc import Iterable

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.memory.recognition.labels import view_of
from mgc_ros.memory.storage.class_model import FIRST_VIEW
from mgc_ros.memory.storage.class_views import Manifold
from mgc_ros.memory.storage.store import Catalogue, Store
from mgc_ros.memory.thresholds import Scale
from mgc_ros.records.summary import ClassSummary

GOLDEN_ANGLE = np.pi * (3 - 5**0.5)  # uncharted views fan out round their neighbours without covering each other
NO_EDGES = np.empty((0, 2), int)
THUMBNAILS = "SELECT view, thumbnail FROM pictures WHERE view IN (SELECT value FROM json_each(?))"


def graph_of(manifold: Manifold, scale: Scale) -> dict[str, np.ndarray]:
    """The class's chart as of now: less the views that have gone, and with each new one hung on the nearest."""
    trained = manifold.chart.graph if manifold.chart else None
    if trained is None or not (alive := np.isin(trained["views"], manifold.ids)).any():
        views, clusters, layout, edges = manifold.ids[:1], np.array([FIRST_VIEW]), np.zeros((1, 2)), NO_EDGES
    else:
        views, clusters, layout = (trained[key][alive] for key in ("views", "clusters", "layout"))
        edges = (np.cumsum(alive) - 1)[trained["edges"][alive[trained["edges"]].all(axis=1)]]
    charted, views = len(views), np.r_[views, np.setdiff1d(manifold.ids, views)]
    spare = len(views) - charted
    clusters, layout, order = np.pad(clusters, (0, spare)), np.pad(layout, ((0, spare), (0, 0))), np.arange(len(views))
    points = manifold.points(scale)[np.searchsorted(manifold.ids, views)]
    parents = []
    for row, distances in enumerate(pairwise_distances(points[charted:], points), charted):
        parents.append(parent := int(distances[:row].argmin()))
        step = distances[parent] * np.array([np.cos(row * GOLDEN_ANGLE), np.sin(row * GOLDEN_ANGLE)])
        clusters[row], layout[row], order[row] = clusters[parent], layout[parent] + step, order[parent]
    edges = np.r_[edges, np.column_stack([np.array(parents, int), np.arange(charted, len(views))])]
    order = np.argsort(order, kind="stable")
    return {
        "views": views[order],
        "clusters": clusters[order],
        "layout": layout[order],
        "edges": np.argsort(order)[edges],
    }


def summaries(
    store: Store, ids: Iterable[int] | None, thumbnails: bool, similar: dict[int, list[int]]
) -> list[ClassSummary]:
    if thumbnails:
        store.flush()
    catalogue = store.catalogue
    classes = catalogue.roster.classes
    shown = classes.members if ids is None else sorted({classes.shown(item) for item in ids} & classes.members.keys())
    return [_summary(store, catalogue, item, thumbnails, similar) for item in shown]


def _summary(
    store: Store, catalogue: Catalogue, class_id: int, thumbnails: bool, similar: dict[int, list[int]]
) -> ClassSummary:
    """Classes that share a name are laid side by side."""
    roster = catalogue.roster
    members = roster.classes.members[class_id]
    views: list[int] = []
    clusters, layouts, edges, right = [], [], [], 0.0
    for member in members:
        graph = graph_of(catalogue.manifolds[member], store.scale)
        clusters.append(graph["clusters"] + view_of(catalogue, member, 0))
        layouts.append(graph["layout"] + (right - graph["layout"][:, 0].min() if views else 0, 0))
        right = layouts[-1][:, 0].max() + 1
        edges.append(graph["edges"] + len(views))
        views += graph["views"].tolist()
    pictures = {}
    if thumbnails:
        with store.lock:
            pictures = dict(store.file.rows(THUMBNAILS, json.dumps(views)))
    alike = dict.fromkeys(roster.classes.shown(other) for member in members for other in similar.get(member, ()))
    kind = roster.kind_of(class_id)
    return ClassSummary(
        class_id,
        tuple(pictures.get(view, b"") for view in views) if thumbnails else (),
        np.concatenate(clusters),
        np.concatenate(layouts),
        np.concatenate(edges),
        name=roster.classes.name(class_id),
        kind=kind,
        kind_name=roster.kinds.name(kind),
        similar=tuple(other for other in alike if other != class_id and other in roster.classes.members),
    )
