"""Find the object in a picture that comes with no mask."""

import cv2
import numpy as np

from mgc_ros.records.frame import Camera

SMALLEST_PART = 0.1  # of the largest part's area; smaller ones are specks of the table or of the object's stand
SMALLEST_OBJECT = 0.02  # of the picture; a smaller find is a failure
TABLE_THICKNESS = 0.006  # metres: a Kinect's noise at the distance of a table
TABLE_SHARE = 0.4  # of the picture's border, for a plane to be the table
PLANE_TRIES = 50
WORKING_SIDE = 64  # pixels; colours are sorted at about this size
COLOUR_STEPS = 16  # of each channel
ROUNDS = 3


def foreground(colour: np.ndarray, depth: np.ndarray | None, camera: Camera | None) -> np.ndarray:
    """A mask that is never empty: from depth where there is any, else what differs from the border, else everything."""
    mask = _unlike_border(colour) if depth is None or camera is None else _before_background(depth, camera)
    if mask.mean() < SMALLEST_OBJECT:
        return np.ones_like(mask) if depth is None or not depth.any() else depth > 0
    _, parts, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = np.r_[0, stats[1:, cv2.CC_STAT_AREA]]
    return (areas >= SMALLEST_PART * areas.max())[parts]


def _border(shape: tuple[int, ...]) -> np.ndarray:
    border = np.ones(shape[:2], bool)
    border[1:-1, 1:-1] = False
    return border


def _before_background(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """What has depth, stands above the plane that the border lies in, and is not far behind the picture's middle."""
    known, border = depth > 0, _border(depth.shape)
    v, u = np.nonzero(border & known)
    if len(v) < TABLE_SHARE * border.sum():  # the background has been cut away already
        return known
    rim = camera.lift(u, v, depth[v, u])
    corners = rim[np.random.default_rng(0).integers(len(rim), size=(3, PLANE_TRIES))]
    normals = np.cross(corners[1] - corners[0], corners[2] - corners[0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30
    support = (abs(rim @ normals.T - (normals * corners[0]).sum(1)) < TABLE_THICKNESS) & normals.any(1)
    table = rim[support[:, support.sum(0).argmax()]]
    mask = known
    if len(table) >= TABLE_SHARE * border.sum():
        centre = table.mean(0)
        normal = np.linalg.eigh((table - centre).T @ (table - centre))[1][:, 0]
        rows, columns = np.ogrid[: depth.shape[0], : depth.shape[1]]
        height = (camera.lift(columns, rows, depth) - centre) @ (normal * -np.sign(normal @ centre))
        mask = known & (height > TABLE_THICKNESS)
        if mask.mean() < SMALLEST_OBJECT:  # the plane is the object's own face
            return known
    middle = np.median(depth[mask])
    return mask & (depth < middle * (1 + max(depth.shape) / camera.fx))


def _unlike_border(colour: np.ndarray) -> np.ndarray:
    """Sort colours into object and background, starting from the middle and the border, and fill the holes."""
    height, width = colour.shape[:2]
    scale = min(1.0, WORKING_SIDE / (height * width) ** 0.5)
    small = cv2.resize(
        colour, (max(round(width * scale), 1), max(round(height * scale), 1)), None, 0, 0, cv2.INTER_AREA
    )
    steps = small.astype(np.intp) * COLOUR_STEPS // 256
    bins = np.ravel_multi_index(tuple(steps.transpose(2, 0, 1)), (COLOUR_STEPS,) * 3)
    v, u = (np.linspace(-1, 1, side) for side in bins.shape)
    outward = v[:, None] ** 2 + u**2
    border = _border(bins.shape) * outward**2  # the object often touches the sides, but seldom the corners
    prior = np.exp(-outward)
    belief = prior**2
    background = _density(bins, border)
    for _ in range(ROUNDS):
        inside = prior * _density(bins, belief)
        belief = cv2.GaussianBlur(inside / (inside + (1 - prior / 2) * background + 1e-12), (0, 0), 1)
    mask = (cv2.resize(belief, (width, height)) > 0.5).view(np.uint8)
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(mask, outlines, -1, (1,), cv2.FILLED).view(bool)


def _density(bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How common each pixel's colour is among the weighted pixels."""
    counts = np.bincount(bins.ravel(), weights.ravel(), COLOUR_STEPS**3).reshape((COLOUR_STEPS,) * 3)
    blur = np.exp(-2.0 * np.subtract.outer(*[np.arange(COLOUR_STEPS)] * 2) ** 2)
    for _ in range(3):
        counts = (counts @ blur).transpose(2, 0, 1)
    return counts.ravel()[bins] / (counts.sum() + 1e-12)
