"""What reports and markers show of a class."""

import colorsys
from dataclasses import dataclass

import numpy as np

from mgc_ros.records.tracks import UNKNOWN

HUE_STEP = 0.618033988749895  # the golden ratio, so that successive ids get hues that lie far apart


@dataclass(frozen=True, eq=False)
class ClassSummary:
    """One class. The per-view fields are in the order in which the object turns."""

    id: int
    thumbnails: tuple[bytes, ...]  # JPEG
    view_clusters: np.ndarray  # (views,) int
    layout: np.ndarray  # (views, 2): the manifold's geodesic embedding
    edges: np.ndarray  # (edges, 2) int: the manifold's graph, as indices of views
    name: str = ""
    kind: int = UNKNOWN
    kind_name: str = ""
    similar: tuple[int, ...] = ()  # the classes most like it, nearest first


def colour_of(identifier: int) -> tuple[float, float, float]:
    """Red, green and blue from 0 to 1. It depends on the id alone, so it is the same everywhere and after a restart."""
    if identifier == UNKNOWN:
        return 0.6, 0.6, 0.6
    return colorsys.hsv_to_rgb(identifier * HUE_STEP % 1, (0.85, 0.6)[identifier // 8 % 2], 0.95)
