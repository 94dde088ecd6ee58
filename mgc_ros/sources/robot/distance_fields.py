"""Turn each link's triangles into a voxel grid that gives the distance to its surface, and the nearest point on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import trimesh
from scipy import ndimage

MARGIN = 0.04  # metres round a link that its grid covers: more than any calibration error that is corrected
MIN_VOXEL, MAX_VOXELS_PER_SIDE = 0.003, 64  # metres; along the link's longest side
SAMPLES_PER_VOXEL = 6  # of surface, so that hardly a voxel on it is missed
MAX_SAMPLES = 300_000
# A link's padding grows with its size, so that a forearm's cables are covered and a finger spares what it holds.
PADDING_SHARE, MIN_PADDING, MAX_PADDING = 0.1, 0.005, 0.02  # of its longest side; metres
SPLAT_SPACING = 3  # voxels between the points that draw a link's silhouette


class DistanceFields(NamedTuple):
    """The grids of all links, end to end. A link's *voxel coordinates* count voxels from its grid's corner."""

    from_voxels: np.ndarray  # (links, 4, 4): voxel coordinates → the link's frame
    shapes: np.ndarray  # (links, 3) int64
    starts: np.ndarray  # (links,) int64: the index of each link's first voxel
    paddings: np.ndarray  # (links,) float32 metres
    distances: np.ndarray  # (voxels,) uint8 millimetres to the link; 0 inside it
    nearest: np.ndarray  # (voxels,) int32: the row of `surface` that is nearest
    surface: np.ndarray  # (points, 6) float32: a point in voxel coordinates, and its outward unit normal
    splats: np.ndarray  # (splats, 4) float32: sparser points in voxel coordinates, each with its link's index


def distance_fields(links: Sequence[np.ndarray]) -> DistanceFields:
    """The fields of links that are given as triangles (n, 3, 3) in metres."""
    fields, voxels, points = [], 0, 0
    for index, triangles in enumerate(links):
        one = _field(triangles)
        one.splats[:, 3] = index
        fields.append(one._replace(starts=one.starts + voxels, nearest=one.nearest + np.int32(points)))
        voxels, points = voxels + len(one.distances), points + len(one.surface)
    return DistanceFields(*map(np.concatenate, zip(*fields, strict=True)))


def _field(triangles: np.ndarray) -> DistanceFields:
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles), process=False)
    longest = mesh.extents.max()
    voxel, corner = max(MIN_VOXEL, longest / MAX_VOXELS_PER_SIDE), mesh.bounds[0] - MARGIN
    shape = tuple(np.ceil((mesh.extents + 2 * MARGIN) / voxel).astype(int) + 1)
    count = min(int(SAMPLES_PER_VOXEL * mesh.area / voxel**2) + 1, MAX_SAMPLES)
    samples, faces = trimesh.sample.sample_surface(mesh, count, seed=0)[:2]
    samples = (samples - corner) / voxel
    cells, kept = np.unique(np.ravel_multi_index(samples.astype(int).T, shape), return_index=True)
    rows = np.full(shape, -1, np.int32)
    rows.flat[cells] = np.arange(len(cells))
    distances, nearest = ndimage.distance_transform_edt(rows < 0, return_indices=True)
    shell = distances <= 1
    distances[ndimage.binary_fill_holes(shell) & ~shell] = 0
    surface = np.c_[samples[kept], mesh.face_normals[faces[kept]]].astype(np.float32)
    blocks = np.ravel_multi_index((surface[:, :3] // SPLAT_SPACING).astype(int).T, shape)
    from_voxels = np.diag([voxel, voxel, voxel, 1.0])
    from_voxels[:3, 3] = corner
    return DistanceFields(
        from_voxels[None],
        np.array([shape], np.int64),
        np.zeros(1, np.int64),
        np.array([np.clip(PADDING_SHARE * longest, MIN_PADDING, MAX_PADDING)], np.float32),
        np.minimum(np.rint(distances * voxel * 1000), 255).astype(np.uint8).ravel(),
        rows[tuple(nearest)].ravel(),
        surface,
        surface[np.unique(blocks, return_index=True)[1], :4].copy(),
    )
