"""The peer of segmentation: the Open3D recipe that ROS users run today."""

import numpy as np
from scipy.spatial import cKDTree

from benchmarks.common import timed
from mgc_ros.records.frame import Frame
from mgc_ros.segmentation import published
from mgc_ros.segmentation.settings import SegmentationSettings

DBSCAN_NEIGHBOURS = 5


def recipe(frame: Frame) -> tuple[np.ndarray, float]:
    """A label image, and the seconds that count: in the recipe's favour, taking labels back to pixels does not."""
    open3d = published.load_open3d()
    open3d.utility.random.seed(0)

    def cluster() -> tuple[np.ndarray, ...]:
        v, u = np.nonzero((frame.depth > 0) & (frame.depth < SegmentationSettings().range_cut))
        points = frame.camera.lift(u, v, frame.depth[v, u].astype(float))
        cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)).voxel_down_sample(published.VOXEL)
        plane = cloud.segment_plane(published.PLANE_TOLERANCE, 3, published.RANSAC_TRIALS)[0]
        plane = plane * np.sign(plane[3]) - (0, 0, 0, published.MIN_HEIGHT)
        cloud = cloud.select_by_index(np.flatnonzero(np.asarray(cloud.points) @ plane[:3] > -plane[3]))
        cloud = cloud.remove_statistical_outlier(published.OUTLIER_NEIGHBOURS, published.OUTLIER_DEVIATIONS)[0]
        clusters = np.asarray(cloud.cluster_dbscan(published.GROWING_DISTANCE, DBSCAN_NEIGHBOURS), int) + 1
        clusters *= np.bincount(clusters)[clusters] >= published.MIN_VOXELS
        return v, u, points, plane, np.asarray(cloud.points), clusters

    (v, u, points, plane, voxels, clusters), seconds = timed(cluster)
    labels, raised = np.zeros(frame.depth.shape, np.uint16), points @ plane[:3] > -plane[3]
    nearest = cKDTree(voxels).query(points[raised], distance_upper_bound=2 * published.VOXEL)[1]
    labels[v[raised], u[raised]] = np.append(clusters, 0)[nearest]
    return labels, seconds
