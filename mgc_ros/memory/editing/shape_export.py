"""Write the fused shapes of the object map as clouds and, where Open3D is installed, as meshes."""

import logging
from pathlib import Path

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.instances import Instance

POINT = np.dtype([("xyz", "<f4", 3), ("bgr", "u1", 3), ("unused", "u1")])
MIN_MESH_POINTS = 30
NORMAL_NEIGHBOURS = 20
BALL_RADII = (1.5, 2.5, 4.0)  # in spacings of the points

log = logging.getLogger(__name__)


class ShapeWriter:
    """Writes the shapes of one export."""

    def __init__(self) -> None:
        self._meshes = True

    def write(self, folder: Path, instance: Instance) -> None:
        """Write `instance_<id>.pcd` and `instance_<id>.ply`, in the frame of its box."""
        folder.mkdir(exist_ok=True)
        write_pcd(folder / f"instance_{instance.id}.pcd", instance.local_points, instance.colours)
        try:
            if self._meshes and len(instance.local_points) >= MIN_MESH_POINTS:
                _write_mesh(folder / f"instance_{instance.id}.ply", instance)
        except InputError:
            log.warning("Open3D does not load, so the fused clouds are written with no meshes: pip install open3d")
            self._meshes = False


def write_pcd(path: Path, positions: np.ndarray, colours: np.ndarray) -> None:
    """In PCL's binary format."""
    points = np.zeros(len(positions), POINT)
    points["xyz"], points["bgr"] = positions, colours
    header = (
        "VERSION 0.7\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 1 1 1 1\n"
        f"WIDTH {len(points)}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(points)}\nDATA binary\n"
    )
    path.write_bytes(header.encode() + points.tobytes())


def _write_mesh(path: Path, instance: Instance) -> None:
    """By ball pivoting, which leaves the sides that were never seen open, where other methods would invent them."""
    from mgc_ros.segmentation.published import load_open3d  # it loads SciPy, which the clustering node does without

    open3d, points = load_open3d(), instance.local_points.astype(float)
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    cloud.colors = open3d.utility.Vector3dVector(instance.colours[:, ::-1] / 255)
    cloud.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(NORMAL_NEIGHBOURS))
    normals = np.asarray(cloud.normals)
    normals[((points + np.array([0, 0, instance.size[2] / 4])) * normals).sum(axis=1) < 0] *= -1  # outwards
    spacing = np.percentile(cloud.compute_nearest_neighbor_distance(), 90)
    radii = open3d.utility.DoubleVector([spacing * radius for radius in BALL_RADII])
    mesh = open3d.geometry.TriangleMesh.create_from_point_cloud_ball_pivoting(cloud, radii)
    if not open3d.io.write_triangle_mesh(str(path), mesh):
        raise OSError(f"{path} could not be written")
