"""Choose the plane that things stand on, and the walls around it."""

from dataclasses import dataclass

import cv2
import numpy as np

from mgc_ros.records.frame import Frame
from mgc_ros.segmentation.boxes import plane_axes
from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.kernel import kernel
from mgc_ros.segmentation.planes import TILE, Planes
from mgc_ros.segmentation.settings import EVERYWHERE, SegmentationSettings

LEVEL = 0.94  # cosine: within 20° of level, or of parallel
MIN_AREA = 0.01  # m²
MIN_TILES = 6
UPRIGHT_ODDS = 10.0  # with no gravity, how much more often a camera is upright than not
OVER_FLOOR_ODDS = 4.0  # for a plane with a parallel one well below it
SAME_TABLE_ODDS = 2.0
STANDING = (0.015, 0.15)  # metres above a plane at which a tile counts as something standing on it
TABLE_HEIGHT = 0.35  # metres: a plane this far above another is furniture, not a box
TABLE_AREA = 0.06  # m²
WORKSPACE_MARGIN = 0.1  # metres: a workspace may start just above the table
MIN_NOISE = 1e-4  # 1/m
STIFFNESS = np.diag([1e-9] * 3 + [1e-3] * 3)  # a small table may bend little, as its few tiles would fit anything
WALL_LENGTH = 0.7  # metres


@dataclass(frozen=True, eq=False)
class Table:
    plane: np.ndarray  # (a, b, c, d)
    axes: np.ndarray  # (3, 3), from `plane_axes`
    tiles: np.ndarray  # (rows, columns) bool
    surface: np.ndarray  # inverse depth as a quadratic of the ray: a depth camera bends a plane by millimetres
    noise: float  # 1/m
    walls: np.ndarray  # (n, 4): planes too large to belong to an object


def within(points: np.ndarray, frame: Frame, workspace: tuple[float, ...], margin: float = 0.0) -> np.ndarray:
    """Which points of the optical frame lie in the workspace."""
    if workspace == EVERYWHERE:
        return np.ones(len(points), bool)
    placed, box = points @ frame.pose[:3, :3].T + frame.pose[:3, 3], np.array(workspace)
    return ((placed >= box[::2] - margin) & (placed <= box[1::2] + margin)).all(axis=1)


def find_table(
    planes: Planes, grid: Grid, frame: Frame, settings: SegmentationSettings, last: np.ndarray | None
) -> Table | None:
    """`last` is the last frame's plane, which wins a close contest."""
    equations = planes.equations
    wanted = within(planes.points, frame, settings.workspace, WORKSPACE_MARGIN)
    large = max(settings.max_size, WALL_LENGTH)
    tile_angle = TILE * TILE / (grid.camera.fx * grid.camera.fy)
    tiles, area, reach, load, depth = survey(planes.points, planes.owner, wanted, equations, tile_angle)
    possible = (tiles >= MIN_TILES) & (area >= MIN_AREA)
    if frame.up is not None:
        possible &= equations[:, :3] @ frame.up > LEVEL
    if not possible.any():
        return None
    parallel = equations[:, :3] @ equations[:, :3].T > LEVEL
    rises = equations[:, 3] - equations[:, 3:]  # of each row's plane above each column's
    # A table is large in the image and in metres, and things stand on it.
    odds = possible * np.sqrt(tiles * area**0.5) * (load + 3) ** 0.75
    if frame.up is None:
        odds *= UPRIGHT_ODDS ** np.clip(-1.5 * equations[:, 1], -0.15, 1)
        odds[(parallel & (rises > TABLE_HEIGHT) & (area > TABLE_AREA)).any(axis=1) & (area > TABLE_AREA)] *= (
            OVER_FLOOR_ODDS
        )
    if last is not None:
        odds[(equations[:, :3] @ last[:3] > LEVEL) & (abs(equations[:, 3] - last[3]) < 0.1)] *= SAME_TABLE_ODDS
    best = int(odds.argmax())
    # However large the floor and whatever stands on it, a table above it is what the camera is there for.
    rise = rises[:, best]
    furniture = (rise > TABLE_HEIGHT) | ((rise > 0.1) & (reach > large) & (area > 4 * TABLE_AREA))
    higher = possible & furniture & parallel[best] & (area > TABLE_AREA)
    higher &= (tiles > 0.1 * tiles[best]) | (depth < 0.7 * depth[best])
    if higher.any():
        best = int((odds * higher).argmax())
    own = main_piece(planes, planes.owner == best, wanted)
    points = planes.points.compress(own, axis=0)
    surface, noise = fit_surface(points, planes.scatter[own])
    plane = equations[best]
    # A wall has no table behind it, which tells it from a large flat object.
    walls = equations[(reach > large) & (abs(equations[:, :3] @ plane[:3]) < 0.5)]
    behind = (walls[:, :3] @ points.T + walls[:, 3:] < -0.03).sum(axis=1)
    return Table(
        plane, plane_axes(plane), own.reshape(planes.shape), surface, noise, walls[behind < 0.02 * len(points)]
    )


@kernel
def survey(
    points: np.ndarray, owner: np.ndarray, wanted: np.ndarray, equations: np.ndarray, tile_angle: float
) -> tuple[np.ndarray, ...]:
    """For each plane: its tiles, its area, its longest side, the number of tiles that stand on it, and its depth."""
    count = len(equations)
    tiles, area, reach, load = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    low, high = np.full((count, 3), 1e9), np.full((count, 3), -1e9)
    for tile in range(len(points)):
        plane = owner[tile]
        if plane >= 0:
            tiles[plane] += wanted[tile]
            area[plane] += tile_angle * points[tile, 2] ** 3 / equations[plane, 3]
            for axis in range(3):
                low[plane, axis] = min(low[plane, axis], points[tile, axis])
                high[plane, axis] = max(high[plane, axis], points[tile, axis])
                reach[plane] = max(reach[plane], high[plane, axis] - low[plane, axis])
    heights = np.empty(count)
    for tile in range(len(points)):
        loose = points[tile, 2] > 0 and wanted[tile] and (owner[tile] < 0 or area[owner[tile]] < TABLE_AREA)
        for plane in range(count * loose):
            heights[plane] = equations[plane, 3]
            for axis in range(3):
                heights[plane] += equations[plane, axis] * points[tile, axis]
            # A tile in the corner between a table and a wall stands on neither.
            loose &= area[plane] < TABLE_AREA or abs(heights[plane]) > STANDING[0]
        for plane in range(count * loose):
            over = STANDING[0] < heights[plane] < STANDING[1]
            for axis in range(3 * over):
                foot = points[tile, axis] - heights[plane] * equations[plane, axis]
                over &= low[plane, axis] - 0.01 < foot < high[plane, axis] + 0.01
            load[plane] += over
    return tiles, area, reach, load, (low[:, 2] + high[:, 2]) / 2


def main_piece(planes: Planes, own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Leave out what only shares the table's height. Pieces parted by objects or holes, not by a drop, are one."""
    plane = planes.equations[planes.owner[own.argmax()]]
    drop = (planes.points @ plane[:3] + plane[3] < -0.05) & (planes.points[:, 2] > 0)
    passable = cv2.dilate(own.reshape(planes.shape).view(np.uint8), np.ones((7, 7), np.uint8))
    passable[drop.reshape(planes.shape)] = 0
    pieces = cv2.connectedComponents(passable, connectivity=4)[1].ravel()
    return own & (pieces == np.bincount(pieces[own & wanted]).argmax())


def fit_surface(points: np.ndarray, scatter: np.ndarray) -> tuple[np.ndarray, float]:
    """The table's bent surface, fitted so that flat things on it count for little, and the sensor's noise."""
    noise = max(float(np.partition(scatter, len(scatter) // 2)[len(scatter) // 2]), MIN_NOISE)
    w = 1 / points[:, 2]
    x, y = points[:, 0] * w, points[:, 1] * w
    weighted = terms = np.array([np.ones_like(x), x, y, x * x, x * y, y * y])
    for _ in range(3):
        surface = np.linalg.solve(weighted @ terms.T + STIFFNESS, weighted @ w)
        weighted = terms * (1 / (1 + np.square(np.square((w - surface @ terms) / (2 * noise)))))
    return surface, noise
