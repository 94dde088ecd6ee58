"""Tell the bodies that are arms from things that the image's edge merely cuts."""

from functools import cache

import cv2
import numpy as np

from mgc_ros.records.scene import Scene
from mgc_ros.segmentation.robot.bodies import LEVEL, NEIGHBOURS, Bodies
from mgc_ros.segmentation.robot.colours import SHADES, colour_bins, histogram

MIN_EDGE_HEIGHT = 0.1  # metres above the support, at which an arm enters the image
MIN_FREE_AREA, MIN_FREE_RATIO = 0.002, 3.0  # m² with empty space under it; and against the area that stands
OVERHEAD, MIN_CLEARANCE = 0.3, 0.08  # metres: what enters this high and never comes this low needs no other proof
MIN_SLENDERNESS = 3.0  # the square of an arm's length, over its area
MIN_PANEL_SHARE, PANEL_TOLERANCE, MIN_PANEL_WIDTH = 0.6, 0.008, 0.11  # of a body's points; metres; metres
MAX_PLANE_POINTS = 400
MIN_TABLE_SHARE = 0.1  # of the image, that must be bare support for heights above it to be trusted
MIN_COLOUR_SHARE = 0.15  # of the count of the table's commonest colour, for another to be the table's too
MIN_OUTSIDE_SHARE = 0.7  # of the cells at the image's edge, which must be beyond the table's


def find_arms(scene: Scene, bodies: Bodies, labels: np.ndarray) -> np.ndarray:
    """Whether each body is an arm: it enters the image well above its support, and does not stand on that."""
    free, standing, edge_height, bottom = (
        bodies.measures[key] for key in ("free", "standing", "edge_height", "bottom")
    )
    aloft = bottom > MIN_CLEARANCE
    hovering = (free > np.maximum(MIN_FREE_AREA, MIN_FREE_RATIO * standing)) | (aloft & (edge_height > OVERHEAD))
    labelled = np.bincount(bodies.ids[labels > 0], minlength=len(free)) > 0
    level = (abs(bodies.heights) < LEVEL) & (bodies.points[..., 2] > 0) & (labels == 0)
    arms, table = np.zeros(len(free), bool), cache(lambda: _table_cells(scene, bodies, level))
    if np.count_nonzero(level) < MIN_TABLE_SHARE * level.size:
        return arms
    for body in np.flatnonzero((edge_height > MIN_EDGE_HEIGHT) & (hovering | (labelled & (free > standing)))):
        cells = np.flatnonzero(bodies.ids == body)
        points, entry = bodies.points.reshape(-1, 3)[cells], bodies.at_edge.ravel()[cells]
        if _is_panel(points[:: len(points) // MAX_PLANE_POINTS + 1]):
            continue
        # A bowl or a cap overhangs too, so what comes down to the support must be long and thin.
        reach = ((points - points[entry].mean(axis=0)) ** 2).sum(axis=1).max()
        arms[body] = hovering[body] and (aloft[body] or reach > MIN_SLENDERNESS * bodies.area(points[:, 2]))
        # Little is seen of the space under a robot's shoulders, but they come from beyond the table.
        if not arms[body] and (inside := table()) is not None:
            feet = points[entry] - bodies.heights.ravel()[cells[entry], None] * scene.supports[0].plane[:3]
            places = scene.frame.camera.project(feet) / bodies.step
            u, v = np.clip(places, 0, np.subtract(inside.shape[::-1], 1)).astype(int).T
            arms[body] = np.mean(inside[v, u] == 0) > MIN_OUTSIDE_SHARE
    return arms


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


def _table_cells(scene: Scene, bodies: Bodies, level: np.ndarray) -> np.ndarray | None:
    """1 within the hull of the `level` cells, or None if they are only specks."""
    level = level.copy()
    if len(scene.supports) == 1:  # by colour too, since some drivers fill in the depth beyond the table from the table
        bins = colour_bins(bodies.sample(scene.frame.colour)[level])
        shares = histogram(bins).reshape(-1, SHADES).sum(axis=1)
        level[level] = shares[bins // SHADES] > MIN_COLOUR_SHARE * shares.max()
    corners = cv2.findNonZero(cv2.morphologyEx(level.view(np.uint8), cv2.MORPH_OPEN, NEIGHBOURS, iterations=2))
    if corners is None:
        return None
    return cv2.dilate(cv2.fillConvexPoly(np.zeros(level.shape, np.uint8), cv2.convexHull(corners), (1,)), NEIGHBOURS)
