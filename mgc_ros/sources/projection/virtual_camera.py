"""Place a camera for a cloud that has lost its pixel grid: thinned, fused, or moved into another frame."""

from functools import cache
from itertools import product

import cv2
import numpy as np
from scipy.ndimage import binary_closing
from scipy.spatial import cKDTree

from mgc_ros.records.frame import Camera
from mgc_ros.sources.projection.cloud import AXIS_CONVENTIONS, Viewpoint
from mgc_ros.support.geometry import rigid

SEARCH_POINTS = 30_000  # how many points the candidate poses are compared on
MAX_HALF_FOV_TANGENT = 2.0  # limits the camera's field of view
MAX_VIRTUAL_SIDE_PIXELS = 2048
MARGIN_PIXELS = 4  # so that the outermost object does not seem to be cut by the image's border
PITCH_NEIGHBOURS = 4  # on a grid, the fourth nearest point is one pitch away
ESTIMATE_POINTS = 2000  # how many points the plane and the pixel pitch are estimated from
RANSAC_TRIALS = 100
PLANE_TOLERANCE_M = 0.01
MAX_OBJECT_HEIGHT_M = 0.4  # what is farther from the table, such as the floor, does not show which side is up
MIN_STANDING_SHARE = 0.005  # of the points that must stand on a plane to tell its sides apart
EXTENT_CELLS = 32  # along each side of the grid that maps the plane's extent
SHADOW_CLOSING_CELLS = 4  # the radius of the morphological closing that fills shadows in that grid
OCCLUSION_DEPTH_SHARE = 0.04  # a point is hidden if it lies this share of the depth behind another
MAX_HIDDEN_SHARE = 0.05  # of the points; even from the true viewpoint, some at the edges of objects seem hidden
MAX_COST_RATIO = 0.7  # a less likely pose is taken only if its cost is under this share of the likelier one's
POINTS_PER_CELL = 4
SEARCH_STEPS = (0.3, 0.3, 0.15, 0.15, 0.15, 0.07, 0.07)  # in radians, and in the logarithm of distance
START_ELEVATIONS_RAD = np.radians([30, 60])
START_AZIMUTHS_RAD = np.radians(np.arange(0, 360, 45))


def virtual_viewpoint(points: np.ndarray, sensor: np.ndarray) -> Viewpoint:
    """A camera at the sensor's position if that could have seen these points, or else at the likeliest position."""
    rng = np.random.default_rng(0)
    sample = points if len(points) <= SEARCH_POINTS else points[rng.integers(len(points), size=SEARCH_POINTS)]
    up, on_plane = _upper_side(sample, sensor[:3, 3], rng)
    pose = _aim_at_points(sensor[:3, 3], sample, sensor[:3, :3])
    above = (sensor[:3, 3] - on_plane) @ up > PLANE_TOLERANCE_M
    hidden, shadows = _hidden_and_hole_shares(sample, pose)
    if not above or hidden > MAX_HIDDEN_SHARE:
        # In clutter, the side on which things stand can be mistaken, so both sides of the plane are tried.
        least_cost = hidden + shadows if above else np.inf
        for other, cost in _likeliest_pose(sample, up), _likeliest_pose(sample, -up):
            if cost < MAX_COST_RATIO * least_cost:
                pose, least_cost = other, cost
    return _fit_intrinsics(points, pose, rng)


def _likeliest_pose(points: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, float]:
    """Search above the plane for the pose with the fewest hidden points and holes. Returns it and its cost.

    Seen from where it was taken, a cloud hides none of its points and shows no shadows.
    """
    centre = np.median(points, axis=0)
    east, north = np.linalg.svd(up[None])[2][1:]
    distance = 2 * np.quantile(np.linalg.norm(points - centre, axis=1), 0.9) + PLANE_TOLERANCE_M  # to fill a usual view

    def pose_at(candidate: tuple[float, ...]) -> np.ndarray:
        azimuth, elevation, farther = candidate
        level = np.cos(azimuth) * east + np.sin(azimuth) * north
        outward = np.cos(elevation) * level + np.sin(elevation) * up
        return _look_along(
            centre + distance * np.exp(farther) * outward, -outward, level * np.sin(elevation) - up * np.cos(elevation)
        )

    @cache
    def cost(candidate: tuple[float, ...]) -> float:
        return (
            sum(_hidden_and_hole_shares(points, pose_at(candidate)))
            if abs(candidate[2]) < 1 and candidate[1] > 0
            else np.inf
        )

    best: tuple[float, ...] = min(product(START_AZIMUTHS_RAD, START_ELEVATIONS_RAD, [-0.3]), key=cost)
    for step in SEARCH_STEPS:
        moves = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]) * step
        best = min(map(tuple, (best + moves).round(6)), key=cost)
    return pose_at(best), cost(best)


def _look_along(eye: np.ndarray, forward: np.ndarray, down: np.ndarray) -> np.ndarray:
    right = np.cross(down, forward)
    axes = np.column_stack([right, np.cross(forward, right), forward])
    return rigid(axes / np.linalg.norm(axes, axis=0), eye)


def _aim_at_points(eye: np.ndarray, points: np.ndarray, sensor_rotation: np.ndarray) -> np.ndarray:
    """A pose at `eye` that looks at the middle of the points, upright by the nearest convention of axes."""
    forward = np.median(points - eye, axis=0)
    axes = max((sensor_rotation @ axes for axes in AXIS_CONVENTIONS), key=lambda axes: axes[:, 2] @ forward)
    return _look_along(eye, forward, axes[:, 1]) if forward.any() else rigid(axes, eye)


def _in_view(points: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tangents (2, n) and depths of the points that the widest camera sees."""
    x, y, z = pose[:3, :3].T @ points.T - (pose[:3, 3] @ pose[:3, :3])[:, None]
    seen = np.maximum(np.abs(x), np.abs(y)) < MAX_HALF_FOV_TANGENT * z
    return np.array([x[seen], y[seen]]) / z[seen], z[seen]


def _hidden_and_hole_shares(points: np.ndarray, pose: np.ndarray) -> tuple[float, float]:
    """The share of the points that are out of view or behind others, and of the picture that is holes."""
    tangents, depths = _in_view(points, pose)
    if len(depths) < POINTS_PER_CELL:
        return 1.0, 1.0
    tangents = tangents - tangents.min(axis=1, keepdims=True)
    spans = np.maximum(tangents.max(axis=1), max(tangents.max() / 100, 1e-6))
    across, down = (tangents / np.sqrt(spans.prod() * POINTS_PER_CELL / len(depths))).astype(int)
    nearest = np.full((down.max() + 1, across.max() + 1), np.inf)
    cells = down * nearest.shape[1] + across
    np.minimum.at(nearest.ravel(), cells, depths)
    visible = np.count_nonzero(depths < nearest.ravel()[cells] * (1 + OCCLUSION_DEPTH_SHARE))
    filled = np.isfinite(nearest)
    outline = cv2.convexHull(cv2.findNonZero(filled.view(np.uint8)))
    inside = np.count_nonzero(cv2.fillConvexPoly(np.zeros(filled.shape, np.uint8), outline, (1,)))
    return 1 - visible / len(points), 1 - np.count_nonzero(filled) / inside


def _upper_side(points: np.ndarray, eye: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The largest plane, as a point on it and the normal towards what stands on it, or else towards the eye."""
    corners = points[rng.integers(len(points), size=(3, RANSAC_TRIALS))]
    normals = np.cross(corners[1] - corners[0], corners[2] - corners[0]) + np.array([0, 0, 1e-12])  # never of length 0
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    heights = points[:: len(points) // ESTIMATE_POINTS + 1] @ normals.T - (corners[0] * normals).sum(axis=1)
    best = (np.abs(heights) < PLANE_TOLERANCE_M).sum(axis=0).argmax()
    normal, on_plane = normals[best], corners[0, best]
    height = (points - on_plane) @ normal
    flat = (points - on_plane) @ np.linalg.svd(normal[None])[2][1:].T
    over = height[_within_extent(flat, np.abs(height) <= PLANE_TOLERANCE_M)]
    votes = np.sign(over[(np.abs(over) > 2 * PLANE_TOLERANCE_M) & (np.abs(over) < MAX_OBJECT_HEIGHT_M)]).sum()
    if abs(votes) < MIN_STANDING_SHARE * len(points):
        votes = (eye - on_plane) @ normal
    return normal if votes >= 0 else -normal, on_plane


def _within_extent(flat: np.ndarray, on_plane: np.ndarray) -> np.ndarray:
    """Which points (n, 2) lie within the area that the plane's inliers cover, including the shadows in it."""
    low, high = flat[on_plane].min(axis=0), flat[on_plane].max(axis=0)
    border = SHADOW_CLOSING_CELLS + 1
    cells = (flat - low) / np.maximum(high - low, PLANE_TOLERANCE_M) * EXTENT_CELLS + border
    cells = cells.clip(0, EXTENT_CELLS + 2 * border).astype(int)
    extent = np.zeros((EXTENT_CELLS + 2 * border + 1,) * 2, bool)
    extent[tuple(cells[on_plane].T)] = True
    return binary_closing(extent, iterations=SHADOW_CLOSING_CELLS)[tuple(cells.T)]


def _fit_intrinsics(points: np.ndarray, pose: np.ndarray, rng: np.random.Generator) -> Viewpoint:
    """Intrinsics that leave about one point to a pixel where the cloud is sparse, and take all of it in."""
    tangents = _in_view(points, pose)[0].T
    tangents = tangents if len(tangents) else np.zeros((1, 2))
    low, high = tangents.min(axis=0), tangents.max(axis=0)
    sample = tangents[rng.integers(len(tangents), size=ESTIMATE_POINTS)]
    tree = cKDTree(tangents, balanced_tree=False, compact_nodes=False)
    pitches = np.sort(np.minimum(tree.query(sample, [PITCH_NEIGHBOURS + 1])[0][:, 0], 1))
    # By area, not by count: far surfaces crowd many points into few pixels. Strays are left out.
    areas = np.cumsum(np.where(pitches < 4 * np.median(pitches), pitches**2, 0))
    pitch = max(pitches[np.searchsorted(areas, 0.7 * areas[-1])], (high - low).max() / MAX_VIRTUAL_SIDE_PIXELS, 1e-4)
    width, height = np.ceil((high - low) / pitch).astype(int) + 2 * MARGIN_PIXELS + 1
    cx, cy = MARGIN_PIXELS - low / pitch
    return Viewpoint(
        Camera(1 / float(pitch), 1 / float(pitch), float(cx), float(cy)), (int(width), int(height)), pose, False
    )
