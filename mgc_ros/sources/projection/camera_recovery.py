"""Recover the camera that took a cloud, from the pixel grid that is left in it."""

import math
from collections.abc import Iterator

import numpy as np

from mgc_ros.records.frame import Camera
from mgc_ros.sources.decoding.limits import MAX_PIXELS, MAX_SIDE_PIXELS
from mgc_ros.sources.projection.cloud import AXIS_CONVENTIONS, Viewpoint, to_optical_frame
from mgc_ros.support.geometry import rigid

MIN_POINTS = 12
CENTRE_TOLERANCE_PIXELS = 0.3  # a point this near to a pixel's centre counts as lying on it
PERFECT_FIT_PIXELS = 0.002  # only this ends the search, since a wrong camera can fit a nearly flat scene quite well
MAX_DISTORTION_SHARE = 0.03  # of the image's width: how far a real lens strays from a pinhole
MAX_PIXEL_SKEW = 0.05  # how far a fitted pixel may be skewed or oblong, as a share of its width
MIN_PITCH_RAD = 1 / 8000  # smaller gaps between rays come from rounding, not from neighbouring pixels
MIN_HALF_FOV_TANGENT = 0.36  # a cloud with a narrower field of view must have been cropped
VGA_SIZE, VGA_FOCAL_RANGE = (640, 480), (500, 620)  # pixels: the Kinect and similar cameras


def organised_viewpoint(
    points: np.ndarray, indices: np.ndarray, shape: tuple[int, ...], origin: np.ndarray
) -> Viewpoint | None:
    """The pinhole that maps points to their rows and columns, in whichever frame the points are given."""
    height, width = shape
    if min(shape) < 2 or len(points) < MIN_POINTS:
        return None
    rows, columns = np.divmod(indices, width)
    best, error_to_beat = None, MAX_DISTORTION_SHARE * width
    # The stated position of the sensor is tried first, because a flat scene does not determine it.
    for centre in origin, None:
        for across in columns, width - 1 - columns:  # a mirrored grid is drawn afresh, the right way round
            pixels = np.column_stack([across, rows])
            if found := _resect(points, pixels, centre):
                camera, pose = found
                error = np.abs(Viewpoint(camera, (width, height), pose, False).pixels(points) - pixels).max()
                if error < error_to_beat:
                    best, error_to_beat = (
                        Viewpoint(camera, (width, height), pose, bool(error < CENTRE_TOLERANCE_PIXELS)),
                        error / 2,
                    )
                if error < PERFECT_FIT_PIXELS:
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
    if max(abs(skew), abs(fx - fy)) > MAX_PIXEL_SKEW * fx:
        return None
    rotation = (rotation * signs)[:, ::-1]
    if np.abs(rotation - rotation.round()).max() < 1e-5:
        rotation = rotation.round()
    position = shift - np.linalg.solve(matrix[:, :3], matrix[:, 3]) if centre is None else centre
    return Camera(*(round(float(number), 3) for number in (fx, fy, cx, cy))), rigid(rotation, position)


def lattice_viewpoint(points: np.ndarray, sensor: np.ndarray) -> Viewpoint | None:
    """The camera of an unorganised cloud that was once a depth image, and so still has its rays on a lattice."""
    for pose, tangents in _forward_poses(points, sensor):
        across = _lattice(tangents[:, 0], VGA_SIZE[0])
        down = across and _lattice(tangents[:, 1], VGA_SIZE[1])
        if across and down:
            (fx, cx, width), (fy, cy, height) = across, down
            if width * height <= MAX_PIXELS and max(width, height) <= MAX_SIDE_PIXELS:
                return Viewpoint(Camera(fx, fy, cx, cy), (width, height), pose, True)
    return None


def _forward_poses(points: np.ndarray, sensor: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for axes in AXIS_CONVENTIONS:
        pose = sensor @ rigid(axes, (0, 0, 0))
        seen = to_optical_frame(points, pose)
        if len(seen) >= MIN_POINTS and (seen[:, 2] > 0).all():
            yield pose, seen[:, :2] / seen[:, 2:]


def _lattice(tangents: np.ndarray, vga: int) -> tuple[float, float, int] | None:
    """Focal length, principal point and pixel count along one axis."""
    tangents = np.sort(tangents)
    gaps = np.diff(tangents)
    wide = gaps[gaps > MIN_PITCH_RAD]
    if len(wide) < MIN_POINTS or len(wide) > 0.7 * len(tangents):
        return None
    steps = np.concatenate([[0], np.cumsum(np.rint(gaps / np.median(wide)))])
    focal, offset = np.polyfit(tangents, steps, 1)
    if np.abs(focal * tangents + offset - steps).max() > CENTRE_TOLERANCE_PIXELS:
        return None
    # The image's true border is unknown. A Kinect's focal length implies its size. Any other image is taken to be
    # symmetric about the principal point, and wide enough for all the points and for the narrowest field of view.
    half_extent = (
        (vga - 1) / 2
        if VGA_FOCAL_RANGE[0] < focal < VGA_FOCAL_RANGE[1]
        else max(MIN_HALF_FOV_TANGENT * focal, offset, steps[-1] - offset)
    )
    before = max(math.floor(half_extent - offset + 0.25), 0)
    after = max(round(2 * half_extent) - before - int(steps[-1]), 0) if steps[-1] - offset < half_extent else 0
    return round(float(focal), 3), round(float(offset + before), 3), int(steps[-1]) + 1 + before + after
