"""Choose the table: the main support, which tells which way is up."""

from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.surfaces.table_search.planes import (
    PARALLEL_COSINE,
    TILE_SIDE,
    Planes,
    are_perpendicular,
    cosine,
    height_over,
)

MIN_AREA = 0.01  # m²
MIN_TILES = 6
UPRIGHT_ODDS = 10.0  # with no gravity, how much more often a camera is upright than not
OVER_FLOOR_ODDS = 4.0  # for a plane with a parallel one well below it
SAME_TABLE_ODDS = 2.0
STANDING_HEIGHTS = (0.015, 0.15)  # metres above a plane at which a tile counts as something standing on it
TABLE_HEIGHT = 0.35  # metres: a plane this far above another is furniture, not a box
TABLE_AREA = 0.06  # m²
WALL_LENGTH = 0.7  # metres
# With no gravity, these tell a wall from a table under a camera that is rolled or points straight down.
BELOW_CAMERA_SINE = 0.3  # a plane whose normal points up the image by this much lies under an upright camera
MIN_VIEWING_SINE = 0.25  # of the smallest angle at which any other camera is aimed at its table
OVERHEAD_COSINE = 0.85  # within about 30° of straight down
OVERHEAD_HEIGHT = 1.5  # metres
MAX_RESTING_HEIGHT = 0.5  # metres
MIN_SURROUNDED_TILES = 3


class PlaneStatistics(NamedTuple):
    """What the choice of the table depends on. Each array has an entry for each plane."""

    tiles: np.ndarray  # how many are in the workspace
    area: np.ndarray  # m²
    large: np.ndarray  # longer than any object
    standing_tiles: np.ndarray  # how many tiles stand on it
    depth: np.ndarray  # metres


@fastmath_kernel
def choose_table(
    planes: Planes,
    focal: float,
    wanted: np.ndarray,
    walls: np.ndarray,
    up: np.ndarray,
    last: np.ndarray,
    max_size: float,
) -> tuple[int, np.ndarray, bool]:
    """The table's index among the planes, or -1; which planes are longer than any object; and if it is in doubt.

    `wanted` tells which tiles are in the workspace, and `walls` which planes are known to be walls. `last` is the last
    frame's table, which wins a close contest. It and `up` are zero where they are not known.
    """
    statistics, equations = (
        measure_planes(planes, wanted, (TILE_SIDE / focal) ** 2, max(max_size, WALL_LENGTH)),
        planes.equations,
    )
    odds, best = np.zeros(len(equations)), -1
    for index in range(len(equations)):
        plane = equations[index]
        if walls[index] or statistics.tiles[index] < MIN_TILES or statistics.area[index] < MIN_AREA:
            continue
        # A table is large in the image and in metres, and things stand on it.
        odds[index] = (
            np.sqrt(statistics.tiles[index] * np.sqrt(statistics.area[index]))
            * (statistics.standing_tiles[index] + 3) ** 0.75
        )
        if cosine(up, up):
            odds[index] *= cosine(plane, up) > PARALLEL_COSINE
        else:
            odds[index] *= UPRIGHT_ODDS ** min(
                max(-1.5 * plane[1], -0.15), 1 - is_side_of_bin(equations, statistics, index)
            )
            if is_over_floor(equations, statistics, index):
                odds[index] *= OVER_FLOOR_ODDS
            elif is_wall(planes, statistics, index):
                odds[index] = 0
        if cosine(plane, last) > PARALLEL_COSINE and abs(plane[3] - last[3]) < 0.1:
            odds[index] *= SAME_TABLE_ODDS
        if odds[index] > (odds[best] if best >= 0 else 0):
            best = index
    # A table above the floor wins, however large the floor is and whatever stands on it.
    higher = -1
    for index in range(len(equations)):
        if odds[index] > (odds[higher] if higher >= 0 else 0) and is_furniture(equations, statistics, index, best):
            higher = index
    best = higher if higher >= 0 else best
    return best, statistics.large, is_doubtful(planes, statistics, best, cosine(up, up) > 0)


@fastmath_helper
def is_doubtful(planes: Planes, statistics: PlaneStatistics, index: int, has_gravity: bool) -> bool:
    """May the plane be the top of a thing on a shelf or, without gravity, the back of one?"""
    if index < 0 or (statistics.area[index] < TABLE_AREA and statistics.tiles[index] < len(planes.owner) / 8):
        return True
    faced = not has_gravity and -planes.equations[index, 1] < BELOW_CAMERA_SINE
    return faced and surrounded_tiles(planes, statistics, index) < statistics.standing_tiles[index] / 4


@fastmath_helper
def is_over_floor(equations: np.ndarray, statistics: PlaneStatistics, index: int) -> bool:
    for other in range(len(equations)):
        below = equations[other, 3] - equations[index, 3] > TABLE_HEIGHT
        parallel = cosine(equations[index], equations[other]) > PARALLEL_COSINE
        if below and parallel and min(statistics.area[index], statistics.area[other]) > TABLE_AREA:
            return True
    return False


@fastmath_helper
def is_side_of_bin(equations: np.ndarray, statistics: PlaneStatistics, index: int) -> bool:
    """Is it seen edge-on, and faced by another plane? Then it may as well be a bin's wall from above as a shelf."""
    faced = False
    for other in range(len(equations)):
        faced |= statistics.tiles[other] >= MIN_TILES and cosine(equations[index], equations[other]) < -OVERHEAD_COSINE
    return faced and -equations[index, 2] < BELOW_CAMERA_SINE


@fastmath_helper
def is_furniture(equations: np.ndarray, statistics: PlaneStatistics, index: int, floor: int) -> bool:
    rise, area = equations[floor, 3] - equations[index, 3], statistics.area[index]
    raised = rise > TABLE_HEIGHT or (rise > 0.1 and statistics.large[index] and area > 4 * TABLE_AREA)
    noticed = (
        statistics.tiles[index] > 0.1 * statistics.tiles[floor]
        or statistics.depth[index] < 0.7 * statistics.depth[floor]
    )
    return raised and noticed and area > TABLE_AREA and cosine(equations[index], equations[floor]) > PARALLEL_COSINE


@fastmath_helper
def is_wall(planes: Planes, statistics: PlaneStatistics, index: int) -> bool:
    """Without gravity, a plane that does not lie under an upright camera is a wall, unless it looks like a table."""
    plane = planes.equations[index]
    if -plane[1] > BELOW_CAMERA_SINE:
        return False
    if -plane[2] < MIN_VIEWING_SINE:
        return True
    # An overhead camera is near its table, and sees little else.
    competing_tiles = 0.0
    for other in range(len(statistics.tiles)):
        if are_perpendicular(planes, index, other) or statistics.large[other]:
            competing_tiles = max(competing_tiles, statistics.tiles[other] * (other != index))
    if -plane[2] > OVERHEAD_COSINE and plane[3] < OVERHEAD_HEIGHT and statistics.tiles[index] > 2 * competing_tiles:
        return False
    return surrounded_tiles(planes, statistics, index) < MIN_SURROUNDED_TILES


@fastmath_helper
def surrounded_tiles(planes: Planes, statistics: PlaneStatistics, index: int) -> int:
    """How many tiles belong to objects that rest on this plane, with the plane visible around them.

    What stands in front of a wall rests on something lower, and so runs out at the bottom of the image.
    """
    count, columns = 0, planes.columns
    for tile in range(len(planes.owner)):
        z, height = planes.points[tile, 2], height_over(planes, index, tile)
        resting = z > 0 and STANDING_HEIGHTS[0] * max(z * z, 1) < height < MAX_RESTING_HEIGHT
        for other in range(len(statistics.large) * resting):
            across = statistics.large[other] and are_perpendicular(planes, index, other)
            resting &= not across or abs(height_over(planes, other, tile)) > height
        if resting:
            row, column = tile // columns, tile % columns
            below = reaches_plane(planes, index, tile, columns, len(planes.owner) // columns - 1 - row)
            beside = reaches_plane(planes, index, tile, -1, column) and reaches_plane(
                planes, index, tile, 1, columns - 1 - column
            )
            count += below and (beside or reaches_plane(planes, index, tile, -columns, row))
    return count


@fastmath_helper
def reaches_plane(planes: Planes, index: int, tile: int, offset: int, steps: int) -> bool:
    """Does a walk of up to `steps` tiles, `offset` at a time, come to a tile of this plane?"""
    while steps and planes.owner[tile] != index:
        tile, steps = tile + offset, steps - 1
    return planes.owner[tile] == index


@allocating_helper
def measure_planes(planes: Planes, wanted: np.ndarray, tile_angle: float, longest: float) -> PlaneStatistics:
    points, owner, equations, count = planes.points, planes.owner, planes.equations, len(planes.equations)
    tiles, area, large, standing_tiles = np.zeros(count), np.zeros(count), np.zeros(count, np.bool_), np.zeros(count)
    low, high, depth = np.zeros((count, 3)), np.zeros((count, 3)), np.zeros(count)
    for tile in range(len(points)):
        plane = owner[tile]
        if plane >= 0:
            tiles[plane], first = tiles[plane] + wanted[tile], area[plane] == 0
            area[plane] += tile_angle * points[tile, 2] ** 3 / equations[plane, 3]
            for axis in range(3):
                low[plane, axis] = points[tile, axis] if first else min(low[plane, axis], points[tile, axis])
                high[plane, axis] = points[tile, axis] if first else max(high[plane, axis], points[tile, axis])
                large[plane] |= high[plane, axis] - low[plane, axis] > longest
            depth[plane] = (low[plane, 2] + high[plane, 2]) / 2
    heights = np.empty(count)
    for tile in range(len(points)):
        loose = points[tile, 2] > 0 and wanted[tile] and (owner[tile] < 0 or area[owner[tile]] < TABLE_AREA)
        for plane in range(count * loose):
            heights[plane] = height_over(planes, plane, tile)
            # A tile in the corner between a table and a wall stands on neither.
            loose &= area[plane] < TABLE_AREA or abs(heights[plane]) > STANDING_HEIGHTS[0]
        for plane in range(count * loose):
            over = STANDING_HEIGHTS[0] < heights[plane] < STANDING_HEIGHTS[1]
            for axis in range(3 * over):
                foot = points[tile, axis] - heights[plane] * equations[plane, axis]
                over &= low[plane, axis] - 0.01 < foot < high[plane, axis] + 0.01
            standing_tiles[plane] += over
    return PlaneStatistics(tiles, area, large, standing_tiles, depth)
