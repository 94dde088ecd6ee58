"""When an edit is taken back, find the right class for the views that were learned while it stood."""

import numpy as np

from mgc_ros.clustering.distances import pairwise_distances
from mgc_ros.memory.storage.class_views import ClassViews
from mgc_ros.memory.storage.database import MemoryFile


def share_out(file: MemoryFile, view_ids: list[int], holder: int, others: list[int]) -> None:
    """Give these views of `holder`, a tracklet at a time, to whichever has the nearest views: it, or another."""
    held = ClassViews.read(file, holder)
    later = np.isin(held.ids, view_ids)
    earlier = {holder: held.signatures[~later]} | {item: ClassViews.read(file, item).signatures for item in others}
    gaps = {
        item: pairwise_distances(held.signatures[later], signatures).min(axis=1)
        for item, signatures in earlier.items()
        if len(signatures)
    }
    for tracklet in np.unique(held.tracklets[later]):
        rows = held.tracklets[later] == tracklet
        nearest = min(gaps, key=lambda item: gaps[item][rows].mean())
        if nearest != holder:
            moves = [(nearest, view) for view in held.ids[later][rows].tolist()]
            file.run_each("UPDATE views SET class = ? WHERE id = ?", moves)
    # An id that learning had joined to the holder follows its views, so that it still stands for the same thing.
    for item in others:
        query = "SELECT former FROM views WHERE class = ? EXCEPT SELECT former FROM views WHERE class = ?"
        followers = [former for (former,) in file.rows(query, item, holder) if former is not None]
        query = "UPDATE classes SET successor = ? WHERE id = ? AND successor = ?"
        file.run_each(query, [(item, former, holder) for former in followers])
        file.touch(item, holder, *followers)
