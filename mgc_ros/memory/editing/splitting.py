"""Choose the views that leave a class when a person splits it."""

import numpy as np
from scipy.cluster.hierarchy import cut_tree, linkage

from mgc_ros.clustering.labels import commonest
from mgc_ros.errors import InputError
from mgc_ros.memory.storage import edits
from mgc_ros.memory.storage.class_views import Manifold
from mgc_ros.memory.storage.database import MemoryFile
from mgc_ros.memory.storage.registry import Roster
from mgc_ros.memory.summaries import graph_of
from mgc_ros.memory.thresholds import Scale

LAST_MERGED = """
    SELECT id FROM views WHERE class = ?1 AND former = (
        SELECT class FROM events WHERE event = 'merge' AND class IN (SELECT former FROM views WHERE class = ?1)
        ORDER BY id DESC LIMIT 1)
"""


def split(file: MemoryFile, class_id: int, clusters: list[int] | None = None) -> int:
    """Take out these view clusters; or undo a person's last merge; or else cut where the views differ most."""
    with file.writing():
        classes = Roster.read(file).classes
        class_id = classes.require(class_id)
        if len(namesakes := classes.members[classes.shown(class_id)]) > 1:
            raise InputError(
                f"classes {', '.join(map(str, namesakes))} are joined by their name: rename one to part them"
            )
        manifold = Manifold.read(file, class_id)
        if len(manifold) < 2:
            raise InputError(f"class {class_id} has only one view")
        merged = [view for (view,) in file.rows(LAST_MERGED, class_id)]
        if clusters:
            graph = graph_of(manifold, Scale(1))
            if missing := set(clusters) - set(graph["clusters"].tolist()):
                raise InputError(f"class {class_id} has no view cluster {min(missing)}")
            leaving = graph["views"][np.isin(graph["clusters"], clusters)].tolist()
        else:
            leaving = merged if 0 < len(merged) < len(manifold) else manifold.ids[_newer_half(manifold)].tolist()
        return edits.split(file, class_id, leaving)


def _newer_half(manifold: Manifold) -> np.ndarray:
    """Strands stay whole, if they can. The part with the oldest view keeps the id and the name."""
    halves = cut_tree(linkage(manifold.signatures, "ward"), 2).ravel()
    strands = np.unique(manifold.strands, return_inverse=True)[1]
    if np.ptp(by_strand := commonest(strands, halves)[strands]):
        halves = by_strand
    return halves != halves[0]
