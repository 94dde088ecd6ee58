"""Find the main support where no plane shows it: a shelf that is seen edge-on, or whose metal returns no depth."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.plane_frames import plane_axes
from mgc_ros.segmentation.surfaces.heights import measure_heights
from mgc_ros.segmentation.surfaces.level_search.ledges import MAX_HEADROOM, MIN_STANDING_CELLS, find_ledges
from mgc_ros.segmentation.surfaces.level_search.levels import CELL_SIDE, Levels, find_levels, survey
from mgc_ros.segmentation.surfaces.surface import Surface, convex_outline, flat_warp, level_surface, outline_in_space
from mgc_ros.segmentation.surfaces.table_search.planes import PERPENDICULAR_COSINE, Planes
from mgc_ros.segmentation.surfaces.table_search.table import MIN_NOISE, Table

MIN_LENGTH = 0.15  # metres of a shelf's front edge
MIN_COMPARTMENT_DEPTH = 0.25  # metres
IMAGE_UP = np.array([0.0, -1, 0])
IMAGE_UP_TILES = 10  # how many tiles of upright faces count as much as the guess that the camera is level
FAR_BELOW = 10.0  # metres
LIP = 0.025  # metres by which a shelf's front edge may stand above its board
WALL_THICKNESS = 0.02  # metres
SIDE_MARGIN = 0.15  # metres by which a board is taken to go on past the ends of what is seen of its edge
MIN_WALL_CELLS = 40
SQUARE_COSINE = 0.997  # a divider is upright and square to the shelf's front, to within 4°
MIN_DIVIDER_DEPTH = 0.7  # the share of the shelf's depth that a divider spans
MAX_DIVIDER_TINT = 0.06  # by which a channel's share of its colour may differ from the back wall's
KNOWN_LEDGE_FACTOR = 1.2  # a remembered ledge must hold this many times as much as one that is seen
MIN_WORKSPACE_TILES = 30


class HiddenTable(NamedTuple):
    table: Table
    corners: np.ndarray  # (n, 2) float32: its outline in plan
    dividers: np.ndarray  # (n, 4): planes of upright panels that have more of the shelf behind them
    ledge: np.ndarray | None  # (4, 3): the rectangle behind its front edge, in the optical frame, if that is known


def find_hidden_table(
    grid: Grid,
    planes: Planes,
    up: np.ndarray | None,
    in_workspace: Callable[[np.ndarray], np.ndarray],
    known_ledge: np.ndarray | None,
) -> HiddenTable | None:
    """The board behind the ledge that holds the most: one in view, or `known_ledge`, which an earlier frame showed.

    Without `up`, the camera is taken to be upright. The ledge must then be deeper than it is wide, as the compartment
    of a shelf is and a bin under the camera is not.
    """
    if not (planes.owner >= 0).any():
        return None
    below = unseen_table(np.append(upright_guess(planes) if up is None else up, FAR_BELOW), planes)
    height_map = measure_heights(grid, below)
    height_map.inset[:] = -1
    levels, best, most = find_levels(height_map, below, grid.focal), None, 0
    for ledge, standing, _ in find_ledges(height_map, levels, below, MIN_LENGTH):
        outline = outline_in_space(ledge, below.axes)
        length, depth = np.linalg.norm(outline[[1, 3]] - outline[0], axis=1)
        plausible = up is not None or depth > max(MIN_COMPARTMENT_DEPTH, length)
        if plausible and standing > most and in_workspace(np.r_[outline, [outline.mean(axis=0)]]).any():
            best, most = ledge, standing
    if known_ledge is not None:
        placed = known_ledge @ below.axes.T
        known = level_surface(below, placed[:, 2].mean() + FAR_BELOW, placed[:, :2].astype(np.float32))
        standing = survey(levels.cells, below.plane[3], np.array([0, 0, known.level]), known.edges)[1]
        best = known if standing >= max(MIN_STANDING_CELLS, KNOWN_LEDGE_FACTOR * most) else best
    return None if best is None else measure_compartment(best, levels, below, planes, grid)


def floor_of_workspace(planes: Planes, up: np.ndarray, inside: np.ndarray) -> HiddenTable | None:
    """A support under what is seen in a workspace, for want of any other. `inside` tells which tiles are in it."""
    points = planes.points[inside & (planes.points[:, 2] > 0)]
    if len(points) < MIN_WORKSPACE_TILES or not (planes.owner >= 0).any():
        return None
    table = unseen_table(np.append(up, WALL_THICKNESS / 2 - (points @ up).min()), planes)
    corners = convex_outline((points @ table.axes[:2].T).astype(np.float32))
    return HiddenTable(table, corners, np.empty((0, 4)), None)


def measure_compartment(ledge: Surface, levels: Levels, below: Table, planes: Planes, grid: Grid) -> HiddenTable:
    """The board behind a ledge, with the walls at its front and back and the dividers that cross it."""
    cells, (front, right, back, left) = levels.cells[levels.cells[:, 3] > 0], ledge.edges.astype(float)
    behind, aside = (cells[:, :2] @ side[:2] + side[2] for side in (front, left))
    above, depth, length = cells[:, 2] - ledge.level, front[2] + back[2], left[2] + right[2]
    within = (abs(behind - depth / 2) < depth / 2 - WALL_THICKNESS) & (
        abs(aside - length / 2) < length / 2 + SIDE_MARGIN
    )
    # Behind a raised lip, things go on below the edge.
    low, high = (np.count_nonzero(within & (abs(above - side * LIP / 2) < LIP / 2)) for side in (-1, 1))
    level, tall = ledge.level - LIP * (2 * low > high), (above > 2 * LIP) & (above < MAX_HEADROOM)
    # The front is a wall too, for the edges of the boards above and below lie in it.
    at_back = tall & (abs(behind - depth) < WALL_THICKNESS)
    closed = np.count_nonzero(at_back) > MIN_WALL_CELLS
    sides = np.array([front, back] if closed else [front])
    walls = np.c_[sides[:, :2] @ below.axes[:2], sides[:, 2] - WALL_THICKNESS / 2]
    points, dividers = (cells[:, :3] - (0, 0, FAR_BELOW)) @ below.axes, []
    rows, columns = np.divmod(np.flatnonzero(levels.cells[:, 3] > 0), grid.depth.shape[1] // CELL_SIDE)
    colours = grid.colour[rows * CELL_SIDE + 1, columns * CELL_SIDE + 1] + 1.0
    shares = colours / colours.sum(axis=1, keepdims=True)
    for plane in planes.equations[abs(planes.equations[:, :3] @ (left[:2] @ below.axes[:2])) > SQUARE_COSINE]:
        # A book may be as square to the front, but does not span the shelf, and has a colour of its own.
        on_plane = within & tall & (abs(points @ plane[:3] + plane[3]) < WALL_THICKNESS / 3)
        if len(reached := np.sort(behind[on_plane])) > MIN_WALL_CELLS / 2:
            tint = np.median(shares[on_plane], axis=0) - np.median(shares[at_back], axis=0) if closed else np.ones(3)
            if reached[-3] - reached[2] > MIN_DIVIDER_DEPTH * depth or abs(tint).max() < MAX_DIVIDER_TINT:
                dividers.append(plane)
    table = unseen_table(below.plane - (0, 0, 0, level), planes)._replace(walls=walls)
    corners = (ledge.corners + np.outer((-1, 1, 1, -1), SIDE_MARGIN * left[:2])).astype(np.float32)
    return HiddenTable(table, corners, np.reshape(dividers, (-1, 4)), outline_in_space(ledge, below.axes))


def upright_guess(planes: Planes) -> np.ndarray:
    """The direction near the image's up that lies best in the faces that seem upright."""
    normals, tiles = planes.equations[:, :3], np.bincount(planes.owner + 1, minlength=len(planes.equations) + 1)[1:]
    weights = tiles * (abs(normals @ IMAGE_UP) < PERPENDICULAR_COSINE)
    up = np.linalg.solve(normals.T * weights @ normals + IMAGE_UP_TILES * np.eye(3), IMAGE_UP)
    return up / np.linalg.norm(up)


def unseen_table(plane: np.ndarray, planes: Planes) -> Table:
    tiles = np.zeros((len(planes.owner) // planes.columns, planes.columns), bool)
    noise = max(float(np.median(planes.scatter[planes.owner >= 0])), MIN_NOISE)
    return Table(plane, plane_axes(plane), tiles, flat_warp(plane), noise, np.empty((0, 4)))
