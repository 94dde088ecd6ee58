"""The thesis's segmentation (appendix A): range cut, RANSAC plane, outlier removal and region growing, on Open3D."""

from types import ModuleType

import cv2
import numpy as np
from scipy.spatial import cKDTree

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Support
from mgc_ros.segmentation.boxes.box_fitting import RawSegmentation
from mgc_ros.segmentation.grid import grid_of
from mgc_ros.segmentation.plane_frames import plane_axes
from mgc_ros.segmentation.settings import SegmentationSettings

# The thesis gives no numbers. These, in metres, are the usual ones for a Kinect.
VOXEL = 0.005
PLANE_TOLERANCE = 0.008
MIN_HEIGHT = 0.012
GROWING_DISTANCE = 0.012
RANSAC_TRIALS = 200
OUTLIER_NEIGHBOURS = 20
OUTLIER_DEVIATIONS = 2.0
MIN_VOXELS = 30
BORDER_PIXELS = 3  # an object this near the edge of the measured area is partial


def load_open3d() -> ModuleType:
    try:
        import open3d
    except (ImportError, OSError) as error:
        cause = " ".join(str(error).split())
        cure = "pip install open3d; apt install libgl1 libegl1 libgomp1 libusb-1.0-0"
        raise InputError(f"the published segmentation needs Open3D, which did not load ({cause}): {cure}") from error
    return open3d


def grow_regions(frame: Frame, settings: SegmentationSettings) -> RawSegmentation | None:
    """Segment a frame by the published method. Gives None if there are too few points for a plane."""
    open3d = load_open3d()
    grid = grid_of(frame, keep_size=True)
    v, u = np.nonzero((grid.depth > 0) & (grid.depth < settings.range_cut))
    points = frame.camera.lift(u, v, grid.depth[v, u].astype(float))
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)).voxel_down_sample(VOXEL)
    voxels = np.asarray(cloud.points)
    if len(voxels) < MIN_VOXELS:
        return None
    open3d.utility.random.seed(settings.seed)
    # With no early stop, the winner does not depend on which thread finishes first.
    plane, inliers = cloud.segment_plane(PLANE_TOLERANCE, 3, RANSAC_TRIALS, probability=1.0)
    if len(inliers) < MIN_VOXELS:
        return None
    plane = plane * np.copysign(1, plane[3])
    labels = np.zeros(frame.depth.shape, np.uint16)
    above = cloud.select_by_index(np.flatnonzero(voxels @ plane[:3] + plane[3] > MIN_HEIGHT))
    if len(above.points) >= MIN_VOXELS:
        above = above.remove_statistical_outlier(OUTLIER_NEIGHBOURS, OUTLIER_DEVIATIONS)[0]
        # DBSCAN in which every point is a core point is Euclidean region growing.
        regions = np.asarray(above.cluster_dbscan(GROWING_DISTANCE, 1), int)
        large = np.bincount(regions) >= MIN_VOXELS
        numbers = np.append((np.cumsum(large) * large)[regions], 0)
        raised = points @ plane[:3] + plane[3] > MIN_HEIGHT
        nearest = cKDTree(np.asarray(above.points)).query(points[raised], distance_upper_bound=2 * VOXEL)[1]
        labels[v[raised], u[raised]] = numbers[nearest]
    axes = plane_axes(plane)
    hull = cv2.convexHull((voxels[inliers] @ axes[:2].T).astype(np.float32))[:, 0]
    owners = labels[v, u].astype(np.int64) - 1
    partial = np.zeros(labels.max(), bool)
    at_border = (
        (u < u.min() + BORDER_PIXELS)
        | (u > u.max() - BORDER_PIXELS)
        | (v < v.min() + BORDER_PIXELS)
        | (v > v.max() - BORDER_PIXELS)
    )
    partial[owners[at_border & (owners >= 0)]] = True
    table, kept = Support(plane, hull @ axes[:2] - plane[3] * axes[2]), owners >= 0
    on_table = np.zeros(len(partial), np.int64)
    return RawSegmentation(labels, grid, [table], on_table, partial, owners[kept], points[kept].astype(np.float32))
