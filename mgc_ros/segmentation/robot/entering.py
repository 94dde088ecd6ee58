"""Tell the bodies that are arms from things that the image's edge merely cuts."""

from functools import cache

import cv2
import numpy as np

from mgc_ros.records.scene import Scene
from mgc_ros.segmentation.plane_frames import plane_axes
from mgc_ros.segmentation.robot.bodies import Bodies
from mgc_ros.segmentation.robot.cells import LEVEL, NEIGHBOURS, Cells
from mgc_ros.segmentation.robot.colours import SHADES, colour_bins, histogram
from mgc_ros.segmentation.surfaces.surface import edges_of

MIN_EDGE_HEIGHT = 0.1  # metres above the support, at which an arm enters the image
MIN_CELLS = 8  # fewer are a speck of noise
MIN_FREE_AREA, MIN_FREE_RATIO = 0.002, 3.0  # m² with empty space under it; and against the area that stands
OVERHEAD, MIN_CLEARANCE = 0.25, 0.08  # metres: what enters this high and never comes this low needs no other proof
MIN_SLENDERNESS = 3.0  # the square of an arm's length, over its area
MIN_PANEL_SHARE, PANEL_TOLERANCE, MIN_PANEL_WIDTH = 0.6, 0.008, 0.11  # of a body's points; metres; metres
SHELF_SPACING, SHELF_MARGIN, MIN_SHELF_SHARE = (0.15, 0.55), 0.12, 0.9  # metres; metres; of a body's points
MIN_RECENT_SHARE = 0.5  # of a body's cells that were an arm's, for it to be one still
MAX_PLANE_POINTS = 400
MIN_TABLE_SHARE = 0.1  # of the image, that must be bare support for heights above it to be trusted
MIN_COLOUR_SHARE = 0.15  # of the count of the table's commonest colour, for another to be the table's too
MIN_OUTSIDE_SHARE = 0.7  # of the cells at the image's edge, which must be beyond the table's


def find_arms(scene: Scene, cells: Cells, bodies: Bodies, recent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each body is shown to be an arm by this frame; and whether it is one, given the `recent` arms' cells."""
    free, standing, edge_height = bodies.free, bodies.standing, bodies.edge_height
    proven, labelled = np.zeros(len(free), bool), bodies.labelled > 0
    # What is no segment, and lies wholly behind the table, reaches for nothing.
    in_reach = labelled | (bodies.nearest < scene.supports[0].outline[:, 2].max(initial=0))
    entering = (edge_height > MIN_EDGE_HEIGHT) & (bodies.size >= MIN_CELLS) & in_reach
    if not entering.any():
        return proven, proven
    aloft, overhead = bodies.bottom > MIN_CLEARANCE, edge_height > OVERHEAD
    hovering = (free > np.maximum(MIN_FREE_AREA, MIN_FREE_RATIO * standing)) | (aloft & overhead)
    (suspects,) = (entering & (hovering | (labelled & (free > standing)))).nonzero()
    if not (len(suspects) or recent.any()) or np.count_nonzero(_bare(cells)) < MIN_TABLE_SHARE * recent.size:
        return proven, proven
    table = cache(lambda: table_cells(scene, cells))
    for body in suspects:
        own = np.flatnonzero(bodies.ids == body)
        points, entry = cells.points(own), bodies.at_edge.ravel()[own]
        # A bowl or a cap overhangs too, so what is low and comes down to the support must be long and thin.
        reach = ((points - points[entry].mean(axis=0)) ** 2).sum(axis=1).max()
        slender = reach > MIN_SLENDERNESS * cells.area(points[:, 2])
        sample = points[:: len(points) // MAX_PLANE_POINTS + 1]
        if _is_panel(sample) or _is_shelving(sample, scene):
            continue
        proven[body] = hovering[body] and (aloft[body] or overhead[body] or slender)
        # Little is seen of the space under a robot's shoulders, but they come from beyond the table.
        if not proven[body] and (inside := table()) is not None:
            feet = points[entry] - cells.heights.ravel()[own[entry], None] * scene.supports[0].plane[:3]
            places = scene.frame.camera.project(feet) / cells.step
            u, v = np.clip(places, 0, np.subtract(inside.shape[::-1], 1)).astype(int).T
            proven[body] = np.mean(inside[v, u] == 0) > MIN_OUTSIDE_SHARE
    arms = proven.copy()
    if recent.any():  # an arm that sets a thing down hides the space under itself for a while
        arms |= entering & (np.bincount(bodies.ids[recent], minlength=len(free)) > MIN_RECENT_SHARE * bodies.size)
    if arms.any():  # a wrist that its own elbow hides is cut off from it in depth
        beside = bodies.ids[cv2.dilate(arms.take(bodies.ids).view(np.uint8), NEIGHBOURS, iterations=2).view(bool)]
        arms[beside] |= (hovering | (aloft & (free > standing)))[beside] & (edge_height[beside] == 0)
    return proven, arms


def _is_panel(points: np.ndarray) -> bool:
    """Whether most points lie on one wide plane, as on a monitor, a laptop's lid or a shelf board."""
    flat, last = points, int(MIN_PANEL_SHARE * len(points))
    for _ in range(3):
        middle, axes, variances = cv2.PCACompute2(flat, np.empty(0))
        variance = variances[1, 0] * len(flat) / (len(flat) - 1)
        distances = abs(points @ axes[2] - middle @ axes[2])
        flat = points.compress(distances <= (spread := np.partition(distances, last)[last]), axis=0)
    return bool(spread < PANEL_TOLERANCE and 12 * variance > MIN_PANEL_WIDTH**2)


def _is_shelving(points: np.ndarray, scene: Scene) -> bool:
    """Whether the points lie over or under a shelf's upper board, as its uprights and the things against them do."""
    for board in scene.supports:
        rise = scene.supports[board.parent].plane[3] - board.plane[3] if board.parent >= 0 else 0.0
        if SHELF_SPACING[0] < rise < SHELF_SPACING[1] and not board.label:
            axes = plane_axes(board.plane)[:2].T
            edges = edges_of((board.outline @ axes).astype(np.float32))
            insets = (points @ axes @ edges[:, :2].T + edges[:, 2]).min(axis=1)
            if np.mean(insets > -SHELF_MARGIN) > MIN_SHELF_SHARE:
                return True
    return False


def _bare(cells: Cells) -> np.ndarray:
    return (abs(cells.heights) < LEVEL) & (cells.depth > 0) & (cells.labels == 0)


def table_cells(scene: Scene, cells: Cells) -> np.ndarray | None:
    """1 within the hull of the bare supports, or None if only specks of them show."""
    level = _bare(cells)
    if len(scene.supports) == 1:  # by colour too, since some drivers fill in the depth beyond the table from the table
        bins = colour_bins(cells.colour, level)
        shares = histogram(bins).reshape(-1, SHADES).sum(axis=1)
        level[level] = (shares > MIN_COLOUR_SHARE * shares.max()).take(bins // SHADES)
    solid = cv2.morphologyEx(level.view(np.uint8), cv2.MORPH_OPEN, NEIGHBOURS, iterations=2)
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return None
    return cv2.dilate(cv2.fillConvexPoly(solid, cv2.convexHull(np.concatenate(outlines)), (1,)), NEIGHBOURS)
