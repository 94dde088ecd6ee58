"""Choose the views that leave a class when a person splits it."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from mgc_ros.clustering.labels import commonest
from mgc_ros.errors import InputError
from mgc_ros.memory.storage import edits, view_rows
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.memory.summaries import graph_of
from mgc_ros.memory.thresholds import DistanceScale


def split(file: MemoryFile, class_id: int, clusters: list[int] | None = None) -> int:
    """Take out these view clusters; or undo a person's last merge; or else cut where the views differ most."""
    with file.writing():
        classes = Registry.read(file).classes
        class_id = classes.require(class_id)
        if len(namesakes := classes.members[classes.display_id(class_id)]) > 1:
            raise InputError(
                f"classes {', '.join(map(str, namesakes))} are joined by their name: rename one to part them"
            )
        class_views = ClassViews.read(file, class_id)
        if len(class_views) < 2:
            raise InputError(f"class {class_id} has only one view")
        merged = view_rows.ids_from_last_merge(file, class_id)
        if clusters:
            graph = graph_of(class_views, DistanceScale(1))
            if missing := set(clusters) - set(graph["clusters"].tolist()):
                raise InputError(f"class {class_id} has no view cluster {min(missing)}")
            leaving = graph["views"][np.isin(graph["clusters"], clusters)].tolist()
        else:
            leaving = (
                merged if 0 < len(merged) < len(class_views) else class_views.ids[_newer_half(class_views)].tolist()
            )
        return edits.split(file, class_id, leaving)


def _newer_half(class_views: ClassViews) -> np.ndarray:
    """Which views leave. Tracklets stay whole if they can, and the half with the oldest view stays."""
    halves = cut_tree(linkage(class_views.signatures, "ward"), 2).ravel()
    tracklets = np.unique(class_views.tracklets, return_inverse=True)[1]
    if np.ptp(by_tracklet := commonest(tracklets, halves)[tracklets]):
        halves = by_tracklet
    return halves != halves[0]
