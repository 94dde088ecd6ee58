"""Cloud → frame."""

import cv2
import numpy as np

from mgc_ros.records.frame import Camera, Frame
from mgc_ros.sources.decoding.depth import check_depth_plausible, metres
from mgc_ros.sources.decoding.pictures import grey
from mgc_ros.sources.projection.drawing import draw, fill_voids
from mgc_ros.sources.projection.grids import ON_CENTRE, lattice_viewpoint, organised_viewpoint
from mgc_ros.sources.projection.view import Cloud, Viewpoint

PROBES = 1000  # points that tell whether the last viewpoint still holds
FIT_POINTS = 3000
VOID_STEP = 3
IN_VIEW = 0.98
DENSER = 1.5  # a cloud with this many times the points deserves finer pixels
BLANK = Viewpoint(Camera(525.0, 525.0, 319.5, 239.5), (640, 480), np.eye(4), True)  # for a cloud with no points


class Projector:
    """Turns clouds into frames. It keeps its viewpoint for as long as that fits, so a stream has steady pixels."""

    def __init__(self, unit: float = 0.0) -> None:
        self._unit = unit or 1.0
        self._viewpoint: Viewpoint | None = None
        self._points = 0.0  # about how many the viewpoint was made for

    def frame(self, cloud: Cloud) -> Frame:
        """`Frame.pose` leads back to the cloud's own frame."""
        if self._unit != 1:
            sensor = cloud.sensor.copy()
            sensor[:3, 3] *= self._unit
            cloud = Cloud(cloud.x * self._unit, cloud.y * self._unit, cloud.z * self._unit, cloud.colour, sensor)
        probes, indices = cloud.sample(PROBES)
        points = len(probes) * max(cloud.x.size / PROBES, 1)
        outgrown = self._viewpoint and not self._viewpoint.exact and points > DENSER * self._points
        if outgrown or not (self._viewpoint and _holds(self._viewpoint, probes)):
            self._viewpoint, self._points = _find_viewpoint(cloud) or self._viewpoint, points
        viewpoint = self._viewpoint or BLANK
        if _is_own_grid(viewpoint, cloud, probes, indices):
            packed, depth = cloud.colour, _depth_along(viewpoint.pose, cloud)
        else:
            packed, depth = draw(cloud, viewpoint)
        check_depth_plausible(depth)
        if cloud.colour is None or packed is None:
            colour = grey(depth.shape)
        else:
            # An organised cloud may have kept the true colour of its invalid points.
            voids = packed[::VOID_STEP, ::VOID_STEP][depth[::VOID_STEP, ::VOID_STEP] == 0]
            if packed is not cloud.colour or (len(voids) and (voids == voids[0]).all()):
                fill_voids(packed := packed.copy(), depth)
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
    from mgc_ros.sources.projection.virtual import virtual_viewpoint  # SciPy is slow to import

    return virtual_viewpoint(points, cloud.sensor)


def _holds(viewpoint: Viewpoint, probes: np.ndarray) -> bool:
    pixels = viewpoint.pixels(probes)
    fits = (pixels > -0.5) & (pixels < np.subtract(viewpoint.size, 0.5))
    if viewpoint.exact:
        return bool(len(probes) and (fits & (np.abs(pixels - pixels.round()) < ON_CENTRE)).all())
    return bool(len(probes) and fits.all(axis=1).mean() > IN_VIEW)


def _is_own_grid(viewpoint: Viewpoint, cloud: Cloud, probes: np.ndarray, indices: np.ndarray) -> bool:
    if not viewpoint.exact or cloud.x.shape != viewpoint.size[::-1] or not len(probes):
        return False
    return bool((viewpoint.pixels(probes).round() @ (1, viewpoint.size[0]) == indices).all())


def _depth_along(pose: np.ndarray, cloud: Cloud) -> np.ndarray:
    forward, start = pose[:3, 2].tolist(), float(pose[:3, 2] @ pose[:3, 3])
    if 1 in forward and not start:
        return metres((cloud.x, cloud.y, cloud.z)[forward.index(1)])
    with np.errstate(all="ignore"):
        depth = cloud.x * forward[0] + cloud.y * forward[1] + cloud.z * forward[2]
        if start:
            depth = np.where((cloud.x == 0) & (cloud.y == 0) & (cloud.z == 0), 0, depth - start)
    return metres(depth)
