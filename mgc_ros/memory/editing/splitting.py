"""Choose the views that leave a class when a person splits it."""

import numpy as np
import scipy  # it loads its parts on first use, so that a node pays for them only at a split

from mgc_ros.clustering.labels import commonest
from mgc_ros.errors import InputError
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import Registry
from mgc_ros.memory.storage.user_edits import decisions, history
from mgc_ros.memory.summaries import graph_of
from mgc_ros.memory.view_spacing import DistanceScale


def split(file: MemoryFile, class_id: int, clusters: list[int] | None = None) -> int:
    """Take out these view clusters; or take back a person's last merge; or else cut where the views differ most.

    Gives the class that has come out.
    """
    with history.recorded(file, f"split class {class_id}"):
        classes = Registry.read(file).classes
        class_id = classes.require(class_id)
        if len(namesakes := classes.namesakes(class_id)) > 1:
            raise InputError(
                f"classes {', '.join(map(str, namesakes))} are joined by their name: rename one to part them"
            )
        for merged in () if clusters else decisions.last_merged(file, class_id):
            if decisions.unmerge(file, merged):
                return merged
        class_views = ClassViews.read(file, class_id)
        if len(class_views) < 2:
            raise InputError(f"class {class_id} has only one view")
        if not clusters:
            return decisions.move(file, class_views.ids[_newer_half(class_views)])
        views = views_by_cluster(file, class_id)
        if missing := set(clusters) - views.keys():
            raise InputError(f"class {class_id} has no view cluster {min(missing)}")
        return decisions.move(file, [view for cluster in clusters for view in views[cluster]])


def views_by_cluster(file: MemoryFile, class_id: int) -> dict[int, list[int]]:
    """The ids of a class's views, in turning order, by view cluster."""
    with file.reading():
        graph = graph_of(ClassViews.read(file, Registry.read(file).classes.require(class_id)), DistanceScale(1))
    return {
        int(cluster): graph["views"][graph["clusters"] == cluster].tolist() for cluster in np.unique(graph["clusters"])
    }


def _newer_half(class_views: ClassViews) -> np.ndarray:
    """Which views leave. Tracklets stay whole if they can, and the half with the oldest view stays."""
    hierarchy = scipy.cluster.hierarchy
    halves = hierarchy.cut_tree(hierarchy.linkage(class_views.signatures, "ward"), 2).ravel()
    tracklets = np.unique(class_views.tracklets, return_inverse=True)[1]
    if np.ptp(by_tracklet := commonest(tracklets, halves)[tracklets]):
        halves = by_tracklet
    return halves != halves[0]
