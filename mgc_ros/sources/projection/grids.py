"""Recover the camera that took a cloud, from the pixel grid that is left in it."""

import math
from collections.abc import Iterator

import numpy as np

from mgc_ros.records.frame import Camera
from mgc_ros.sources.decoding.limits import MAX_PIXELS, MAX_SIDE
from mgc_ros.sources.projection.view import AXES, Viewpoint, optical
from mgc_ros.support.geometry import rigid

FEWEST_POINTS = 12
ON_CENTRE = 0.3  # pixels
PERFECT = 0.002  # pixels; with a nearly flat scene, a camera in the wrong place can come within ON_CENTRE
DISTORTED = 0.03  # of the image's width: how far a real lens strays from a pinhole
SQUARE = 0.05  # how far a fitted pixel may be skewed or oblong
FINEST_PITCH = 1 / 8000  # radians; smaller gaps between rays are rounding, not neighbouring pixels
NARROWEST_VIEW = 0.36  # the tangent of half the view, below which a cloud must have been cropped
VGA, VGA_FOCAL = (640, 480), (500, 620)  # the Kinect and its kin


def organised_viewpoint(
    points: np.ndarray, indices: np.ndarray, shape: tuple[int, ...], origin: np.ndarray
) -> Viewpoint | None:
    """The pinhole that maps points to their rows and columns, in whichever frame the points are given."""
    height, width = shape
    if min(shape) < 2 or len(points) < FEWEST_POINTS:
        return None
    rows, columns = np.divmod(indices, width)
    best, least = None, DISTORTED * width
    # Where the sensor is known to be comes first: a flat scene cannot tell that.
    for centre in origin, None:
        for across in columns, width - 1 - columns:  # a mirrored grid is drawn afresh, the right way round
            pixels = np.column_stack([across, rows])
            if found := _resect(points, pixels, centre):
                camera, pose = found
                error = np.abs(Viewpoint(camera, (width, height), pose, False).pixels(points) - pixels).max()
                if error < least:
                    best, least = Viewpoint(camera, (width, height), pose, bool(error < ON_CENTRE)), error / 2
                if error < PERFECT:
                    return best
    return best


def _resect(points: np.ndarray, pixels: np.ndarray, centre: np.ndarray | None) -> tuple[Camera, np.ndarray] | None:
    """The direct linear transform, split into intrinsics and pose; None unless it is a believable camera."""
    shift = points.mean(axis=0) if centre is None else centre
    rays = np.column_stack([points - shift, np.ones(len(points))])[:, : 4 if centre is None else 3]
    scale = pixels.max() + 1
    u, v = pixels.T[..., None] / scale
    equations = np.block([[rays, 0 * rays, -u * rays], [0 * rays, rays, -v * rays]])
    matrix = np.linalg.svd(equations, full_matrices=False)[2][-1].reshape(3, -1) * [[scale], [scale], [1]]
    matrix *= np.sign(np.median(rays @ matrix[2]))
    if not np.linalg.det(matrix[:, :3]) > 0 or np.linalg.cond(matrix[:, :3]) > 1e8:
        return None
    # An RQ decomposition, as the QR decomposition of the rows in reverse.
    rotation, triangle = np.linalg.qr(matrix[::-1, :3].T / np.linalg.norm(matrix[2, :3]))
    signs = np.sign(np.diag(triangle))
    (fx, skew, cx), (_, fy, cy), _ = (triangle.T * signs)[::-1, ::-1]
    if max(abs(skew), abs(fx - fy)) > SQUARE * fx:
        return None
    rotation = (rotation * signs)[:, ::-1]
    if np.abs(rotation - rotation.round()).max() < 1e-5:
        rotation = rotation.round()
    position = shift - np.linalg.solve(matrix[:, :3], matrix[:, 3]) if centre is None else centre
    return Camera(*(round(float(number), 3) for number in (fx, fy, cx, cy))), rigid(rotation, position)


def lattice_viewpoint(points: np.ndarray, sensor: np.ndarray) -> Viewpoint | None:
    """A cloud that was a depth image still has its rays on a lattice, in whatever order the points now are."""
    for pose, tangents in _forward_poses(points, sensor):
        across = _lattice(tangents[:, 0], VGA[0])
        down = across and _lattice(tangents[:, 1], VGA[1])
        if across and down:
            (fx, cx, width), (fy, cy, height) = across, down
            if width * height <= MAX_PIXELS and max(width, height) <= MAX_SIDE:
                return Viewpoint(Camera(fx, fy, cx, cy), (width, height), pose, True)
    return None


def _forward_poses(points: np.ndarray, sensor: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for axes in AXES:
        pose = sensor @ rigid(axes, (0, 0, 0))
        seen = optical(points, pose)
        if len(seen) >= FEWEST_POINTS and (seen[:, 2] > 0).all():
            yield pose, seen[:, :2] / seen[:, 2:]


def _lattice(tangents: np.ndarray, vga: int) -> tuple[float, float, int] | None:
    """Focal length, principal point and pixel count along one axis."""
    tangents = np.sort(tangents)
    gaps = np.diff(tangents)
    wide = gaps[gaps > FINEST_PITCH]
    if len(wide) < FEWEST_POINTS or len(wide) > 0.7 * len(tangents):
        return None
    steps = np.concatenate([[0], np.cumsum(np.rint(gaps / np.median(wide)))])
    focal, offset = np.polyfit(tangents, steps, 1)
    if np.abs(focal * tangents + offset - steps).max() > ON_CENTRE:
        return None
    # The true border is unknown. It is taken to lie at the farthest point, on both sides, or at a usual view's.
    usual = (
        (vga - 1) / 2
        if VGA_FOCAL[0] < focal < VGA_FOCAL[1]
        else max(NARROWEST_VIEW * focal, offset, steps[-1] - offset)
    )
    before = max(math.floor(usual - offset + 0.25), 0)
    after = max(round(2 * usual) - before - int(steps[-1]), 0) if steps[-1] - offset < usual else 0
    return round(float(focal), 3), round(float(offset + before), 3), int(steps[-1]) + 1 + before + after
