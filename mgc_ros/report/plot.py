"""Draws a class's graph of views as inline SVG, for the report."""

import numpy as np

from mgc_ros.records.summary import ClassSummary, colour_of
from mgc_ros.records.tracks import UNKNOWN

SIDE_PIXELS = 220
MARGIN_PIXELS = 10


def css_colour(identifier: int) -> str:
    return "#" + bytes(round(255 * channel) for channel in colour_of(identifier)).hex()


def view_colour(cluster: int) -> str:
    return css_colour(UNKNOWN if cluster == UNKNOWN else cluster + 1)


def manifold_plot(summary: ClassSummary) -> str:
    """A dot for each view, coloured by view cluster, on the graph's edges. Both axes have one scale."""
    layout = summary.layout
    if not len(layout):
        return ""
    centred = layout - (layout.min(axis=0) + layout.max(axis=0)) / 2
    points = np.rint(
        SIDE_PIXELS / 2 + centred / (np.abs(centred).max() or 1) * (SIDE_PIXELS / 2 - MARGIN_PIXELS)
    ).astype(int)
    edges = "".join(f"M{x} {y}L{u} {v}" for x, y, u, v in points[summary.edges].reshape(-1, 4).tolist())
    dots = ""
    for cluster in np.unique(summary.view_clusters).tolist():
        spots = "".join(f"M{x} {y}h0" for x, y in points[summary.view_clusters == cluster].tolist())
        dots += f'<path class="dots" stroke="{view_colour(cluster)}" d="{spots}"/>'
    return (
        f'<svg viewBox="0 0 {SIDE_PIXELS} {SIDE_PIXELS}" role="img" aria-label="The manifold of class {summary.id}">'
        f'<path class="edges" d="{edges}"/>{dots}</svg>'
    )
