"""Tell the bodies that are arms from things that the image's edge merely cuts."""

from functools import cache

import cv2
import numpy as np

from mgc_ros.records.scene import Scene
from mgc_ros.segmentation.plane_frames import plane_axes
from mgc_ros.segmentation.robot.bodies import LEVEL, NEIGHBOURS, Bodies
from mgc_ros.segmentation.robot.colours import SHADES, colour_bins, histogram
from mgc_ros.segmentation.surfaces.surface import edges_of

MIN_EDGE_HEIGHT = 0.1  # metres above the support, at which an arm enters the image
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


def find_arms(scene: Scene, bodies: Bodies, labels: np.ndarray, recent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each body is shown to be an arm by this frame; and whether it is one, given the `recent` arms' cells."""
    free, standing, edge_height, bottom = (
        bodies.measures[key] for key in ("free", "standing", "edge_height", "bottom")
    )
    proven = np.zeros(len(free), bool)
    if not (edge_height > MIN_EDGE_HEIGHT).any():
        return proven, proven
    level = _bare(bodies, labels)
    if np.count_nonzero(level) < MIN_TABLE_SHARE * level.size:
        return proven, proven
    entering, aloft, overhead = edge_height > MIN_EDGE_HEIGHT, bottom > MIN_CLEARANCE, edge_height > OVERHEAD
    hovering = (free > np.maximum(MIN_FREE_AREA, MIN_FREE_RATIO * standing)) | (aloft & overhead)
    labelled = np.bincount(bodies.ids[labels > 0], minlength=len(free)) > 0
    table = cache(lambda: table_cells(scene, bodies, labels))
    for body in np.flatnonzero(entering & (hovering | (labelled & (free > standing)))):
        cells = np.flatnonzero(bodies.ids == body)
        points, entry = bodies.points.reshape(-1, 3)[cells], bodies.at_edge.ravel()[cells]
        sample = points[:: len(points) // MAX_PLANE_POINTS + 1]
        if _is_panel(sample) or _is_shelving(sample, scene):
            continue
        # A bowl or a cap overhangs too, so what is low and comes down to the support must be long and thin.
        reach = ((points - points[entry].mean(axis=0)) ** 2).sum(axis=1).max()
        slender = reach > MIN_SLENDERNESS * bodies.area(points[:, 2])
        proven[body] = hovering[body] and (aloft[body] or overhead[body] or slender)
        # Little is seen of the space under a robot's shoulders, but they come from beyond the table.
        if not proven[body] and (inside := table()) is not None:
            feet = points[entry] - bodies.heights.ravel()[cells[entry], None] * scene.supports[0].plane[:3]
            places = scene.frame.camera.project(feet) / bodies.step
            u, v = np.clip(places, 0, np.subtract(inside.shape[::-1], 1)).astype(int).T
            proven[body] = np.mean(inside[v, u] == 0) > MIN_OUTSIDE_SHARE
    arms = proven.copy()
    if recent.any():  # an arm that sets a thing down hides the space under itself for a while
        sizes, shared = (np.bincount(ids, minlength=len(free)) for ids in (bodies.ids.ravel(), bodies.ids[recent]))
        arms |= entering & (shared > MIN_RECENT_SHARE * sizes)
    if arms.any():  # a wrist that its own elbow hides is cut off from it in depth
        beside = bodies.ids[cv2.dilate(arms[bodies.ids].view(np.uint8), NEIGHBOURS, iterations=2).view(bool)]
        arms[beside] |= (hovering | (aloft & (free > standing)))[beside] & (edge_height[beside] == 0)
    return proven, arms


def _is_panel(points: np.ndarray) -> bool:
    """Whether most points lie on one wide plane, as on a monitor, a laptop's lid or a shelf board."""
    flat = np.ones(len(points), bool)
    for _ in range(3):
        if flat.sum() < 4:
            return False
        variances, axes = np.linalg.eigh(np.cov(points[flat].T))
        distances = abs((points - points[flat].mean(axis=0)) @ axes[:, 0])
        flat = distances <= np.partition(distances, last := int(MIN_PANEL_SHARE * len(points)))[last]
    return bool(distances[flat].max() < PANEL_TOLERANCE and 12 * variances[1] > MIN_PANEL_WIDTH**2)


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


def _bare(bodies: Bodies, labels: np.ndarray) -> np.ndarray:
    return (abs(bodies.heights) < LEVEL) & (bodies.points[..., 2] > 0) & (labels == 0)


def table_cells(scene: Scene, bodies: Bodies, labels: np.ndarray) -> np.ndarray | None:
    """1 within the hull of the bare supports, or None if only specks of them show."""
    level = _bare(bodies, labels)
    if len(scene.supports) == 1:  # by colour too, since some drivers fill in the depth beyond the table from the table
        bins = colour_bins(bodies.sample(scene.frame.colour)[level])
        shares = histogram(bins).reshape(-1, SHADES).sum(axis=1)
        level[level] = shares[bins // SHADES] > MIN_COLOUR_SHARE * shares.max()
    corners = cv2.findNonZero(cv2.morphologyEx(level.view(np.uint8), cv2.MORPH_OPEN, NEIGHBOURS, iterations=2))
    if corners is None:
        return None
    return cv2.dilate(cv2.fillConvexPoly(np.zeros(level.shape, np.uint8), cv2.convexHull(corners), (1,)), NEIGHBOURS)
