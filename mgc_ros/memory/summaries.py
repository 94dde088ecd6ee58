"""Summarise each class for reports and markers: its views, their graph and layout, and its names."""

from collections.abc import Iterable

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.memory.recognition.labels import display_view
from mgc_ros.memory.storage.class_model import FIRST_VIEW_CLUSTER
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.pictures import read_thumbnails
from mgc_ros.memory.storage.store import Snapshot, Store
from mgc_ros.memory.view_spacing import DistanceScale
from mgc_ros.records.summary import ClassSummary

GOLDEN_ANGLE = np.pi * (3 - 5**0.5)  # spreads new views round their neighbour without overlap
NO_EDGES = np.empty((0, 2), int)


def graph_of(class_views: ClassViews, scale: DistanceScale) -> dict[str, np.ndarray]:
    """The class's trained graph, without the views evicted since, and with each new view linked to its nearest."""
    trained = class_views.model.graph if class_views.model else None
    if trained is None or not (alive := np.isin(trained["views"], class_views.ids)).any():
        views, clusters, layout, edges = class_views.ids[:1], np.array([FIRST_VIEW_CLUSTER]), np.zeros((1, 2)), NO_EDGES
    else:
        views, clusters, layout = (trained[key][alive] for key in ("views", "clusters", "layout"))
        edges = (np.cumsum(alive) - 1)[trained["edges"][alive[trained["edges"]].all(axis=1)]]
    laid_out, views = len(views), np.r_[views, np.setdiff1d(class_views.ids, views)]
    spare = len(views) - laid_out
    clusters, layout, order = np.pad(clusters, (0, spare)), np.pad(layout, ((0, spare), (0, 0))), np.arange(len(views))
    points = class_views.points(scale)[np.searchsorted(class_views.ids, views)]
    parents = []
    for row, distances in enumerate(pairwise_distances(points[laid_out:], points), laid_out):
        parents.append(parent := int(distances[:row].argmin()))
        step = distances[parent] * np.array([np.cos(row * GOLDEN_ANGLE), np.sin(row * GOLDEN_ANGLE)])
        clusters[row], layout[row], order[row] = clusters[parent], layout[parent] + step, order[parent]
    edges = np.r_[edges, np.column_stack([np.array(parents, int), np.arange(laid_out, len(views))])]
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
        store.sync()  # so that it shows nothing that has just been forgotten
    snapshot = store.snapshot
    classes = snapshot.registry.classes
    shown = (
        classes.members if ids is None else sorted({classes.display_id(item) for item in ids} & classes.members.keys())
    )
    return [_summary(store, snapshot, item, thumbnails, similar) for item in shown]


def _summary(
    store: Store, snapshot: Snapshot, class_id: int, thumbnails: bool, similar: dict[int, list[int]]
) -> ClassSummary:
    """Classes that share a name are laid side by side."""
    registry = snapshot.registry
    members = registry.classes.members[class_id]
    views: list[int] = []
    clusters, layouts, edges, right = [], [], [], 0.0
    for member in members:
        graph = graph_of(snapshot.views_by_class[member], store.scale)
        clusters.append(graph["clusters"] + display_view(snapshot, member, 0))
        layouts.append(graph["layout"] + (right - graph["layout"][:, 0].min() if views else 0, 0))
        right = layouts[-1][:, 0].max() + 1
        edges.append(graph["edges"] + len(views))
        views += graph["views"].tolist()
    pictures = {}
    if thumbnails:
        with store.lock:
            pictures = read_thumbnails(store.file, views)
    alike = dict.fromkeys(registry.classes.display_id(other) for member in members for other in similar.get(member, ()))
    kind = registry.kind_of(class_id)
    return ClassSummary(
        class_id,
        tuple(pictures.get(view, b"") for view in views) if thumbnails else (),
        np.concatenate(clusters),
        np.concatenate(layouts),
        np.concatenate(edges),
        name=registry.classes.name(class_id),
        kind=kind,
        kind_name=registry.kinds.name(kind),
        similar=tuple(other for other in alike if other != class_id and other in registry.classes.members),
    )
