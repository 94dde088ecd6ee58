"""Place a camera for a cloud that has lost its pixel grid: thinned, fused, or moved into another frame."""

from functools import cache
from itertools import product

import cv2
import numpy as np
from scipy.ndimage import binary_closing
from scipy.spatial import cKDTree

from mgc_ros.records.frame import Camera
from mgc_ros.sources.projection.view import AXES, Viewpoint
from mgc_ros.support.geometry import rigid

SAMPLE = 30_000  # points on which the candidates are compared
WIDEST = 2.0  # the tangent of half the view
LONGEST_SIDE = 2048  # pixels
MARGIN = 4  # pixels, so that the outermost object is not taken for one that the border cuts
NEIGHBOURS = 4  # on a grid, the fourth nearest point is one pitch away
PROBES = 2000
PLANE_TRIES = 100
PLANE_THICKNESS = 0.01  # metres
TALLEST = 0.4  # metres; what is farther from the table, such as the floor, says nothing about which side is up
LEAST_STANDING = 0.005  # the share of the points that must stand on a plane to tell its sides apart
CELLS, WIDEST_SHADOW = 32, 4  # across the plane's extent, and across the gaps in it that are closed
HIDDEN_BY = 0.04  # of a point's depth
SENSOR_HIDES = 0.05  # the share of points that seem hidden from the true viewpoint, at the edges of things
CLEARLY_BETTER = 0.7  # the share of a likelier viewpoint's flaws under which another is taken instead
POINTS_TO_A_CELL = 4
STEPS = (0.3, 0.3, 0.15, 0.15, 0.15, 0.07, 0.07)  # of the search: radians, and the logarithm of distance
ELEVATIONS = np.radians([30, 60])
AZIMUTHS = np.radians(np.arange(0, 360, 45))


def virtual_viewpoint(points: np.ndarray, sensor: np.ndarray) -> Viewpoint:
    """From the sensor if it could have seen these points; otherwise from where a camera most likely stood."""
    rng = np.random.default_rng(0)
    sample = points if len(points) <= SAMPLE else points[rng.integers(len(points), size=SAMPLE)]
    up, on_plane = _upper_side(sample, sensor[:3, 3], rng)
    pose = _aimed(sensor[:3, 3], sample, sensor[:3, :3])
    above = (sensor[:3, 3] - on_plane) @ up > PLANE_THICKNESS
    hidden, shadows = _flaws(sample, pose)
    if not above or hidden > SENSOR_HIDES:
        # In clutter, the side on which things stand can be mistaken, so the other has its chance too.
        least = hidden + shadows if above else np.inf
        for other, flaws in _likeliest_pose(sample, up), _likeliest_pose(sample, -up):
            if flaws < CLEARLY_BETTER * least:
                pose, least = other, flaws
    return _fitted(points, pose, rng)


def _likeliest_pose(points: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, float]:
    """Seen from where it was taken, a cloud hides none of its points and shows no shadows."""
    centre = np.median(points, axis=0)
    east, north = np.linalg.svd(up[None])[2][1:]
    reach = 2 * np.quantile(np.linalg.norm(points - centre, axis=1), 0.9) + PLANE_THICKNESS  # to fill a usual view

    def pose_at(place: tuple[float, ...]) -> np.ndarray:
        azimuth, elevation, farther = place
        level = np.cos(azimuth) * east + np.sin(azimuth) * north
        outward = np.cos(elevation) * level + np.sin(elevation) * up
        return _looking(
            centre + reach * np.exp(farther) * outward, -outward, level * np.sin(elevation) - up * np.cos(elevation)
        )

    @cache
    def flaws(place: tuple[float, ...]) -> float:
        return sum(_flaws(points, pose_at(place))) if abs(place[2]) < 1 and place[1] > 0 else np.inf

    best: tuple[float, ...] = min(product(AZIMUTHS, ELEVATIONS, [-0.3]), key=flaws)
    for step in STEPS:
        moves = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)]) * step
        best = min(map(tuple, (best + moves).round(6)), key=flaws)
    return pose_at(best), flaws(best)


def _looking(eye: np.ndarray, forward: np.ndarray, down: np.ndarray) -> np.ndarray:
    right = np.cross(down, forward)
    axes = np.column_stack([right, np.cross(forward, right), forward])
    return rigid(axes / np.linalg.norm(axes, axis=0), eye)


def _aimed(eye: np.ndarray, points: np.ndarray, turned: np.ndarray) -> np.ndarray:
    """Towards the middle of the points, and as upright as the nearest convention of axes."""
    forward = np.median(points - eye, axis=0)
    axes = max((turned @ axes for axes in AXES), key=lambda axes: axes[:, 2] @ forward)
    return _looking(eye, forward, axes[:, 1]) if forward.any() else rigid(axes, eye)


def _in_view(points: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tangents (2, n) and depths of the points that the widest camera sees."""
    x, y, z = pose[:3, :3].T @ points.T - (pose[:3, 3] @ pose[:3, :3])[:, None]
    seen = np.maximum(np.abs(x), np.abs(y)) < WIDEST * z
    return np.array([x[seen], y[seen]]) / z[seen], z[seen]


def _flaws(points: np.ndarray, pose: np.ndarray) -> tuple[float, float]:
    """The share of the points that are out of view or behind others, and of the picture that is holes."""
    tangents, depths = _in_view(points, pose)
    if len(depths) < POINTS_TO_A_CELL:
        return 1.0, 1.0
    tangents = tangents - tangents.min(axis=1, keepdims=True)
    spans = np.maximum(tangents.max(axis=1), max(tangents.max() / 100, 1e-6))
    across, down = (tangents / np.sqrt(spans.prod() * POINTS_TO_A_CELL / len(depths))).astype(int)
    nearest = np.full((down.max() + 1, across.max() + 1), np.inf)
    cells = down * nearest.shape[1] + across
    np.minimum.at(nearest.ravel(), cells, depths)
    visible = np.count_nonzero(depths < nearest.ravel()[cells] * (1 + HIDDEN_BY))
    filled = np.isfinite(nearest)
    outline = cv2.convexHull(cv2.findNonZero(filled.view(np.uint8)))
    inside = np.count_nonzero(cv2.fillConvexPoly(np.zeros(filled.shape, np.uint8), outline, (1,)))
    return 1 - visible / len(points), 1 - np.count_nonzero(filled) / inside


def _upper_side(points: np.ndarray, eye: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The largest plane, as a point on it and the normal towards what stands on it, or else towards the eye."""
    corners = points[rng.integers(len(points), size=(3, PLANE_TRIES))]
    normals = np.cross(corners[1] - corners[0], corners[2] - corners[0]) + np.array([0, 0, 1e-12])  # never of length 0
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    heights = points[:: len(points) // PROBES + 1] @ normals.T - (corners[0] * normals).sum(axis=1)
    best = (np.abs(heights) < PLANE_THICKNESS).sum(axis=0).argmax()
    normal, on_plane = normals[best], corners[0, best]
    height = (points - on_plane) @ normal
    flat = (points - on_plane) @ np.linalg.svd(normal[None])[2][1:].T
    over = height[_within_extent(flat, np.abs(height) <= PLANE_THICKNESS)]
    votes = np.sign(over[(np.abs(over) > 2 * PLANE_THICKNESS) & (np.abs(over) < TALLEST)]).sum()
    if abs(votes) < LEAST_STANDING * len(points):
        votes = (eye - on_plane) @ normal
    return normal if votes >= 0 else -normal, on_plane


def _within_extent(flat: np.ndarray, on_plane: np.ndarray) -> np.ndarray:
    """Which points (n, 2) lie over the plane's own, or in the shadows among them."""
    low, high = flat[on_plane].min(axis=0), flat[on_plane].max(axis=0)
    border = WIDEST_SHADOW + 1
    cells = (flat - low) / np.maximum(high - low, PLANE_THICKNESS) * CELLS + border
    cells = cells.clip(0, CELLS + 2 * border).astype(int)
    extent = np.zeros((CELLS + 2 * border + 1,) * 2, bool)
    extent[tuple(cells[on_plane].T)] = True
    return binary_closing(extent, iterations=WIDEST_SHADOW)[tuple(cells.T)]


def _fitted(points: np.ndarray, pose: np.ndarray, rng: np.random.Generator) -> Viewpoint:
    """Intrinsics that leave about one point to a pixel where the cloud is sparse, and take all of it in."""
    tangents = _in_view(points, pose)[0].T
    tangents = tangents if len(tangents) else np.zeros((1, 2))
    low, high = tangents.min(axis=0), tangents.max(axis=0)
    probes = tangents[rng.integers(len(tangents), size=PROBES)]
    tree = cKDTree(tangents, balanced_tree=False, compact_nodes=False)
    pitches = np.sort(np.minimum(tree.query(probes, [NEIGHBOURS + 1])[0][:, 0], 1))
    # By area, not by count: far surfaces crowd many points into few pixels. Strays are left out.
    areas = np.cumsum(np.where(pitches < 4 * np.median(pitches), pitches**2, 0))
    pitch = max(pitches[np.searchsorted(areas, 0.7 * areas[-1])], (high - low).max() / LONGEST_SIDE, 1e-4)
    width, height = np.ceil((high - low) / pitch).astype(int) + 2 * MARGIN + 1
    cx, cy = MARGIN - low / pitch
    return Viewpoint(
        Camera(1 / float(pitch), 1 / float(pitch), float(cx), float(cy)), (int(width), int(height)), pose, False
    )
