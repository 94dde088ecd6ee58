"""Triangle meshes of simple shapes, in metres, standing on z = 0."""

from collections.abc import Sequence

import numpy as np

Mesh = np.ndarray  # (triangles, 3 corners, 8): position, normal and texture coordinates
LATHE_SEGMENTS = 28


def grid_mesh(points: np.ndarray, u: np.ndarray, v: np.ndarray) -> Mesh:
    """Triangulate a (rows, columns, 3) grid of points, with smooth normals."""
    normals = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-12
    grid = np.dstack([points, normals, *np.meshgrid(u, v)])
    a, b, c, d = (part.reshape(-1, 8) for part in (grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]))
    return np.concatenate([np.stack([a, b, c], axis=1), np.stack([a, c, d], axis=1)])


def lathe(*profiles: Sequence[tuple[float, float]] | np.ndarray) -> Mesh:
    """Revolve (radius, height) profiles about z. Each is shaded smoothly, with a crease where it meets the next."""
    turn = np.linspace(0, 1, LATHE_SEGMENTS + 1)
    top = max(np.asarray(profile)[:, 1].max() for profile in profiles)
    parts = []
    for profile in profiles:
        radius, height = np.asarray(profile, float).T[:, :, None]
        x, y = radius * np.cos(2 * np.pi * turn), radius * np.sin(2 * np.pi * turn)
        parts.append(grid_mesh(np.dstack([x, y, height + 0 * x]), turn, 1 - height[:, 0] / top))
    return np.concatenate(parts)


def rectangle(corner: Sequence[float], across: Sequence[float], down: Sequence[float], cells: int = 1) -> Mesh:
    """A flat rectangle. A large one needs many cells, since a triangle that reaches behind the camera is not drawn."""
    steps = np.linspace(0, 1, cells + 1)
    points = np.asarray(corner) + steps[None, :, None] * np.asarray(across) + steps[:, None, None] * np.asarray(down)
    return grid_mesh(points, steps, steps)


def cuboid(length: float, width: float, height: float) -> Mesh:
    """The texture wraps once around the sides; the lid takes its top strip."""
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) * (length / 2, width / 2)
    around = np.cumsum([0, length, width, length, width]) / (2 * (length + width))
    sides = []
    for side in range(4):
        panel = rectangle((*corners[side], height), (*(corners[side + 1] - corners[side]), 0), (0, 0, -height))
        panel[..., 6] = around[side] + panel[..., 6] * (around[side + 1] - around[side])
        sides.append(panel)
    lid = rectangle((*corners[0], height), (length, 0, 0), (0, width, 0))
    lid[..., 7] *= 0.1
    return np.concatenate([*sides, lid])


def handle(at: float, height: float, radius: float, thickness: float) -> Mesh:
    """Half a ring that stands out along x from (at, 0, height)."""
    arc, tube = np.linspace(-1.7, 1.7, 11)[:, None], np.linspace(0, 2 * np.pi, 9)
    distance = radius + thickness * np.cos(tube)
    points = np.dstack(
        [at + distance * np.cos(arc), thickness * np.sin(tube) + 0 * arc, height + distance * np.sin(arc)]
    )
    return grid_mesh(points, np.zeros(len(tube)), np.zeros(len(arc)))
