"""Meshes of what holds things or stands around them: tables, shelves, containers, chairs. In metres, with z up."""

import numpy as np

from mgc_ros.sources.simulator.meshes import Mesh, grid_mesh, rectangle

CELL_M = 0.25  # the longest side of a triangle: one that reaches behind the camera is not drawn


def slab(x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> Mesh:
    """A closed box between these limits, with the whole texture on each face."""
    low, edges = np.array([x[0], y[0], z[0]]), np.diag([x[1] - x[0], y[1] - y[0], z[1] - z[0]])
    cells = int(edges.max() / CELL_M) + 1
    faces = [(low + far * edges[axis], edges[axis - 2], edges[axis - 1]) for axis in range(3) for far in (0, 1)]
    return np.concatenate([rectangle(corner, across, down, cells) for corner, across, down in np.array(faces).tolist()])


def board(length: float, width: float, bottom: float, top: float) -> Mesh:
    """A slab that is centred on the z axis."""
    return slab((-length / 2, length / 2), (-width / 2, width / 2), (bottom, top))


def table(length: float, width: float, top: float, floor: float) -> Mesh:
    """A top at the height `top`, on four legs that reach down to `floor`."""
    corners = [(x * (length / 2 - 0.06), y * (width / 2 - 0.06)) for x in (-1, 1) for y in (-1, 1)]
    legs = [slab((x - 0.02, x + 0.02), (y - 0.02, y + 0.02), (floor, top - 0.03)) for x, y in corners]
    return np.concatenate([board(length, width, top - 0.03, top), *legs])


def container(length: float, width: float, height: float, wall: float, flare: float = 0.0, lip: float = 0.0) -> Mesh:
    """A tray, bin or tote. Its inner floor is `length` by `width`, at the height `wall`, which is also its thickness.

    Each wall leans out by `flare` at the top, where the rim is `lip` wider than the wall.
    """
    rim = flare + wall + lip
    profile = [
        (0, wall),
        (flare, height),
        (rim, height),
        (rim, height - wall),
        (flare + wall, height - wall),
        (wall, 0),
    ]
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])
    rings = np.array([np.c_[corners * (length / 2 + out, width / 2 + out), np.full(5, z)] for out, z in profile])
    ends = np.arange(2.0)
    panels = [grid_mesh(rings[i : i + 2, j : j + 2], ends, ends) for i in range(len(rings) - 1) for j in range(4)]
    return np.concatenate([board(length, width, 0, wall), *panels])


def shelving(length: float, width: float, levels: list[float], bottom: float, bays: int, back: bool) -> Mesh:
    """Boards with their tops at `levels`, divided into `bays` by upright panels. It is open towards -y."""
    parts, heights = [board(length, width, z - 0.018, z) for z in levels], (bottom, max(levels))
    for x in np.linspace(-length / 2, length / 2, bays + 1):
        parts.append(slab((x - 0.008, x + 0.008), (-width / 2, width / 2), heights))
    if back:
        parts.append(slab((-length / 2, length / 2), (width / 2, width / 2 + 0.01), heights))
    return np.concatenate(parts)


def chair(floor: float, back_height: float, slats: int) -> Mesh:
    """A chair that faces -y, with its back at y = 0. With no slats, the back is one panel."""
    seat, top, y = floor + 0.45, floor + back_height, (-0.012, 0.012)
    parts = [
        slab((-0.2, 0.2), (-0.4, 0), (seat - 0.04, seat)),
        slab((-0.2, 0.2), y, (top - (0.07 if slats else 0.3), top)),
    ]
    parts += [slab((x - 0.015, x + 0.015), y, (floor, top)) for x in (-0.2, 0.2)]
    parts += [slab((x - 0.015, x + 0.015), (-0.4, -0.37), (floor, seat)) for x in (-0.18, 0.18)]
    parts += [slab((x - 0.015, x + 0.015), y, (seat, top)) for x in np.linspace(-0.2, 0.2, slats + 2)[1:-1]]
    return np.concatenate(parts)


def perforated_plate(length: float, width: float, pitch: float, diameter: float, thickness: float) -> Mesh:
    """A plate with its top at z = 0, and a round hole every `pitch` metres each way."""
    turn = np.linspace(0, 2 * np.pi, 9)
    circle = np.c_[np.cos(turn), np.sin(turn), 0 * turn]
    square, hole = circle / abs(circle).max(axis=1, keepdims=True) * pitch / 2, circle * diameter / 2
    rings = ([square, hole], [hole, hole - (0, 0, thickness)])
    cell = np.concatenate([grid_mesh(np.array(pair), 0 * turn, np.zeros(2)) for pair in rings])
    xs, ys = (pitch * (np.arange(count) - (count - 1) / 2) for count in (round(length / pitch), round(width / pitch)))
    plate = np.concatenate([cell + np.r_[x, y, np.zeros(6)] for x in xs for y in ys])
    plate[..., 6:] = plate[..., :2] / (length, width) + 0.5
    return plate
