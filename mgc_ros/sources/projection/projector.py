"""Turn point clouds into frames: choose a viewpoint, keep it while it fits, and draw each cloud from it."""

import cv2
import numpy as np

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.sources.decoding.depth import check_depth_plausible, metres
from mgc_ros.sources.decoding.pictures import grey
from mgc_ros.sources.projection.camera_recovery import CENTRE_TOLERANCE_PIXELS, lattice_viewpoint, organised_viewpoint
from mgc_ros.sources.projection.cloud import Cloud, Viewpoint
from mgc_ros.sources.projection.drawing import draw, fill_empty_pixels

CHECK_POINTS = 1000  # how many points are sampled to check that the last viewpoint still fits
FIT_POINTS = 3000
EMPTY_CHECK_STRIDE_PIXELS = 3  # pixels with no point are checked for colour on a grid of this step
MIN_SHARE_IN_VIEW = 0.98  # of the points, for a virtual viewpoint to be kept
MAX_DENSITY_GROWTH = 1.5  # a cloud with this many times the points gets a new viewpoint, with finer pixels
DEFAULT_VIEWPOINT = Viewpoint(
    Camera(525.0, 525.0, 319.5, 239.5), (640, 480), np.eye(4), True
)  # for a cloud with no points


class Projector:
    """Turns clouds into frames. It keeps its viewpoint for as long as that fits, so a stream has steady pixels."""

    def __init__(self, unit: float = 0.0) -> None:
        self._unit = unit or 1.0
        self._viewpoint: Viewpoint | None = None
        self._points = 0.0  # about how many the viewpoint was made for

    def frame(self, cloud: Cloud) -> Frame:
        """The cloud drawn as a frame, whose `pose` leads from its optical frame to the cloud's coordinates."""
        if self._unit != 1:
            sensor = cloud.sensor.copy()
            sensor[:3, 3] *= self._unit
            cloud = Cloud(cloud.x * self._unit, cloud.y * self._unit, cloud.z * self._unit, cloud.colour, sensor)
        sample, indices = cloud.sample(CHECK_POINTS)
        points = len(sample) * max(cloud.x.size / CHECK_POINTS, 1)
        outgrown = self._viewpoint and not self._viewpoint.exact and points > MAX_DENSITY_GROWTH * self._points
        if outgrown or not (self._viewpoint and _still_fits(self._viewpoint, sample)):
            self._viewpoint, self._points = _find_viewpoint(cloud) or self._viewpoint, points
        viewpoint = self._viewpoint or DEFAULT_VIEWPOINT
        if _is_own_grid(viewpoint, cloud, sample, indices):
            packed, depth = cloud.colour, _depth_along(viewpoint.pose, cloud)
        else:
            packed, depth = draw(cloud, viewpoint)
        check_depth_plausible(depth)
        if cloud.colour is None or packed is None:
            colour = grey(depth.shape)
        else:
            # An organised cloud may have kept the true colour of its invalid points.
            empty = packed[::EMPTY_CHECK_STRIDE_PIXELS, ::EMPTY_CHECK_STRIDE_PIXELS][
                depth[::EMPTY_CHECK_STRIDE_PIXELS, ::EMPTY_CHECK_STRIDE_PIXELS] == 0
            ]
            if packed is not cloud.colour or (len(empty) and (empty == empty[0]).all()):
                fill_empty_pixels(packed := packed.copy(), depth)
            colour = cv2.cvtColor(np.ascontiguousarray(packed)[..., None].view(np.uint8), cv2.COLOR_BGRA2BGR)
        return Frame(colour, depth, viewpoint.camera, pose=viewpoint.pose)


def _find_viewpoint(cloud: Cloud) -> Viewpoint | None:
    points, indices = cloud.sample(cloud.x.size)
    if not len(points):
        return None
    some = np.random.default_rng(0).choice(len(points), min(len(points), FIT_POINTS), replace=False)
    viewpoint = organised_viewpoint(points[some], indices[some], cloud.x.shape, cloud.sensor[:3, 3])
    if viewpoint := viewpoint or lattice_viewpoint(points, cloud.sensor):
        return viewpoint
    from mgc_ros.sources.projection.virtual_camera import virtual_viewpoint  # SciPy is slow to import

    return virtual_viewpoint(points, cloud.sensor)


def _still_fits(viewpoint: Viewpoint, sample: np.ndarray) -> bool:
    pixels = viewpoint.pixels(sample)
    fits = (pixels > -0.5) & (pixels < np.subtract(viewpoint.size, 0.5))
    if viewpoint.exact:
        return bool(len(sample) and (fits & (np.abs(pixels - pixels.round()) < CENTRE_TOLERANCE_PIXELS)).all())
    return bool(len(sample) and fits.all(axis=1).mean() > MIN_SHARE_IN_VIEW)


def _is_own_grid(viewpoint: Viewpoint, cloud: Cloud, sample: np.ndarray, indices: np.ndarray) -> bool:
    if not viewpoint.exact or cloud.x.shape != viewpoint.size[::-1] or not len(sample):
        return False
    return bool((viewpoint.pixels(sample).round() @ (1, viewpoint.size[0]) == indices).all())


def _depth_along(pose: np.ndarray, cloud: Cloud) -> np.ndarray:
    forward, start = pose[:3, 2].tolist(), float(pose[:3, 2] @ pose[:3, 3])
    if 1 in forward and not start:
        return metres((cloud.x, cloud.y, cloud.z)[forward.index(1)])
    with np.errstate(all="ignore"):
        depth = cloud.x * forward[0] + cloud.y * forward[1] + cloud.z * forward[2]
        if start:
            depth = np.where((cloud.x == 0) & (cloud.y == 0) & (cloud.z == 0), 0, depth - start)
    return metres(depth)
