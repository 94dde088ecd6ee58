"""Find the object in a picture that comes with no mask."""

import cv2
import numpy as np

from mgc_ros.records.frame import Camera

MIN_REGION_SHARE = 0.1  # of the largest region's area; smaller regions are bits of the table or of a stand
MIN_OBJECT_SHARE = 0.02  # of the picture; a smaller mask means that the object was not found
TABLE_TOLERANCE_M = 0.006  # a Kinect's noise at the distance of a table
MIN_TABLE_SHARE = 0.4  # of the picture's border that must lie in a plane for it to be the table
RANSAC_TRIALS = 50
WORKING_SIDE_PIXELS = 64  # colours are classified in a picture of about this size
BINS_PER_CHANNEL = 16  # of each channel
COLOUR_ITERATIONS = 3


def foreground(colour: np.ndarray, depth: np.ndarray | None, camera: Camera | None) -> np.ndarray:
    """The object's mask: from depth if there is any, or else from colour. If that fails, it is the whole picture."""
    mask = _mask_from_colour(colour) if depth is None or camera is None else _mask_from_depth(depth, camera)
    if mask.mean() < MIN_OBJECT_SHARE:
        return np.ones_like(mask) if depth is None or not depth.any() else depth > 0
    _, regions, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = np.r_[0, stats[1:, cv2.CC_STAT_AREA]]
    return (areas >= MIN_REGION_SHARE * areas.max())[regions]


def _border(shape: tuple[int, ...]) -> np.ndarray:
    border = np.ones(shape[:2], bool)
    border[1:-1, 1:-1] = False
    return border


def _mask_from_depth(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """The pixels that have depth, stand above the plane of the picture's border, and are not far behind the rest."""
    known, border = depth > 0, _border(depth.shape)
    v, u = np.nonzero(border & known)
    if len(v) < MIN_TABLE_SHARE * border.sum():  # the background has been cut away already
        return known
    border_points = camera.lift(u, v, depth[v, u])
    corners = border_points[np.random.default_rng(0).integers(len(border_points), size=(3, RANSAC_TRIALS))]
    normals = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    inliers = (abs(border_points @ normals.T - (normals * corners[0]).sum(1)) < TABLE_TOLERANCE_M) & normals.any(1)
    table = border_points[inliers[:, inliers.sum(0).argmax()]]
    mask = known
    if len(table) >= MIN_TABLE_SHARE * border.sum():
        centre = table.mean(0)
        normal = np.linalg.eigh((table - centre).T @ (table - centre))[1][:, 0]
        rows, columns = np.ogrid[: depth.shape[0], : depth.shape[1]]
        height = (camera.lift(columns, rows, depth) - centre) @ (normal * -np.sign(normal @ centre))
        mask = known & (height > TABLE_TOLERANCE_M)
        if mask.mean() < MIN_OBJECT_SHARE:  # the plane is a side of the object itself
            return known
    middle = np.median(depth[mask])
    return mask & (depth < middle * (1 + max(depth.shape) / camera.fx))


def _mask_from_colour(colour: np.ndarray) -> np.ndarray:
    """Classify colours as object (like the middle) or background (like the border), and fill the mask's holes."""
    height, width = colour.shape[:2]
    scale = min(1.0, WORKING_SIDE_PIXELS / (height * width) ** 0.5)
    small = cv2.resize(
        colour, (max(round(width * scale), 1), max(round(height * scale), 1)), None, 0, 0, cv2.INTER_AREA
    )
    steps = small.astype(np.intp) * BINS_PER_CHANNEL // 256
    bins = np.ravel_multi_index(tuple(steps.transpose(2, 0, 1)), (BINS_PER_CHANNEL,) * 3)
    v, u = (np.linspace(-1, 1, side) for side in bins.shape)
    outward = v[:, None] ** 2 + u**2
    border = _border(bins.shape) * outward**2  # the object often touches the sides, but seldom the corners
    prior = np.exp(-outward)
    posterior = prior**2
    background = _density(bins, border)
    for _ in range(COLOUR_ITERATIONS):
        inside = prior * _density(bins, posterior)
        posterior = cv2.GaussianBlur(inside / (inside + (1 - prior / 2) * background + 1e-12), (0, 0), 1)
    mask = (cv2.resize(posterior, (width, height)) > 0.5).view(np.uint8)
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(mask, outlines, -1, (1,), cv2.FILLED).view(bool)


def _density(bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How common each pixel's colour is among the weighted pixels."""
    counts = np.bincount(bins.ravel(), weights.ravel(), BINS_PER_CHANNEL**3).reshape((BINS_PER_CHANNEL,) * 3)
    blur = np.exp(-2.0 * np.subtract.outer(*[np.arange(BINS_PER_CHANNEL)] * 2) ** 2)
    for _ in range(3):
        counts = (counts @ blur).transpose(2, 0, 1)
    return counts.ravel()[bins] / (counts.sum() + 1e-12)
