"""Choose the plane that things stand on."""

from typing import NamedTuple

import numpy as np

from mgc_ros.segmentation.jit import helper, kernel, step
from mgc_ros.segmentation.surfaces.planes import PARALLEL, TILE, Planes, are_square, cosine, height_over

MIN_AREA = 0.01  # m²
MIN_TILES = 6
UPRIGHT_ODDS = 10.0  # with no gravity, how much more often a camera is upright than not
OVER_FLOOR_ODDS = 4.0  # for a plane with a parallel one well below it
SAME_TABLE_ODDS = 2.0
STANDING = (0.015, 0.15)  # metres above a plane at which a tile counts as something standing on it
TABLE_HEIGHT = 0.35  # metres: a plane this far above another is furniture, not a box
TABLE_AREA = 0.06  # m²
WALL_LENGTH = 0.7  # metres
# With no gravity, these tell a wall from a table under a camera that is rolled or points straight down.
BELOW_CAMERA = 0.3  # sine: a plane whose normal points up the image by this much lies under an upright camera
LOOKED_AT = 0.25  # sine of the least angle at which any other camera is aimed at its table
FACED = 0.85  # cosine: within about 30° of straight down
OVERHEAD_HEIGHT = 1.5  # metres
TALLEST = 0.5  # metres
RINGED_TILES = 3


class Survey(NamedTuple):
    """Of each plane."""

    tiles: np.ndarray  # how many are in the workspace
    area: np.ndarray  # m²
    large: np.ndarray  # longer than any object
    load: np.ndarray  # how many tiles stand on it
    depth: np.ndarray  # metres


@kernel
def choose_support(
    planes: Planes, focal: float, wanted: np.ndarray, up: np.ndarray, last: np.ndarray, max_size: float
) -> tuple[int, np.ndarray]:
    """The table's index among the planes, or -1; and which planes are longer than any object.

    `wanted` tells which tiles are in the workspace. `last` is the last frame's table, which wins a close contest.
    It and `up` are zero where they are not known.
    """
    seen, equations = survey(planes, wanted, (TILE / focal) ** 2, max(max_size, WALL_LENGTH)), planes.equations
    odds, best = np.zeros(len(equations)), -1
    for index in range(len(equations)):
        plane = equations[index]
        if seen.tiles[index] < MIN_TILES or seen.area[index] < MIN_AREA:
            continue
        # A table is large in the image and in metres, and things stand on it.
        odds[index] = np.sqrt(seen.tiles[index] * np.sqrt(seen.area[index])) * (seen.load[index] + 3) ** 0.75
        if cosine(up, up):
            odds[index] *= cosine(plane, up) > PARALLEL
        else:
            odds[index] *= UPRIGHT_ODDS ** min(max(-1.5 * plane[1], -0.15), 1)
            if is_over_floor(equations, seen, index):
                odds[index] *= OVER_FLOOR_ODDS
            elif is_wall(planes, seen, index):
                odds[index] = 0
        if cosine(plane, last) > PARALLEL and abs(plane[3] - last[3]) < 0.1:
            odds[index] *= SAME_TABLE_ODDS
        if odds[index] > (odds[best] if best >= 0 else 0):
            best = index
    # However large the floor and whatever stands on it, a table above it is what the camera is there for.
    higher = -1
    for index in range(len(equations)):
        if odds[index] > (odds[higher] if higher >= 0 else 0) and is_furniture(equations, seen, index, best):
            higher = index
    return higher if higher >= 0 else best, seen.large


@helper
def is_over_floor(equations: np.ndarray, seen: Survey, index: int) -> bool:
    for other in range(len(equations)):
        below = equations[other, 3] - equations[index, 3] > TABLE_HEIGHT
        parallel = cosine(equations[index], equations[other]) > PARALLEL
        if below and parallel and min(seen.area[index], seen.area[other]) > TABLE_AREA:
            return True
    return False


@helper
def is_furniture(equations: np.ndarray, seen: Survey, index: int, floor: int) -> bool:
    rise, area = equations[floor, 3] - equations[index, 3], seen.area[index]
    raised = rise > TABLE_HEIGHT or (rise > 0.1 and seen.large[index] and area > 4 * TABLE_AREA)
    noticed = seen.tiles[index] > 0.1 * seen.tiles[floor] or seen.depth[index] < 0.7 * seen.depth[floor]
    return raised and noticed and area > TABLE_AREA and cosine(equations[index], equations[floor]) > PARALLEL


@helper
def is_wall(planes: Planes, seen: Survey, index: int) -> bool:
    """A plane that does not lie under an upright camera has to show that it is a table."""
    plane = planes.equations[index]
    if -plane[1] > BELOW_CAMERA:
        return False
    if -plane[2] < LOOKED_AT:
        return True
    # An overhead camera is near its table, and sees little else.
    rivals = 0.0
    for other in range(len(seen.tiles)):
        if are_square(planes, index, other) or seen.large[other]:
            rivals = max(rivals, seen.tiles[other] * (other != index))
    if -plane[2] > FACED and plane[3] < OVERHEAD_HEIGHT and seen.tiles[index] > 2 * rivals:
        return False
    return ringed_tiles(planes, seen, index) < RINGED_TILES


@helper
def ringed_tiles(planes: Planes, seen: Survey, index: int) -> int:
    """How many tiles are of things that rest on this plane, with the plane showing around them.

    What stands in front of a wall rests on something lower, and so runs out at the bottom of the image.
    """
    count, columns = 0, planes.columns
    for tile in range(len(planes.owner)):
        z, height = planes.points[tile, 2], height_over(planes, index, tile)
        resting = z > 0 and STANDING[0] * max(z * z, 1) < height < TALLEST
        for other in range(len(seen.large) * resting):
            across = seen.large[other] and are_square(planes, index, other)
            resting &= not across or abs(height_over(planes, other, tile)) > height
        if resting:
            row, column = tile // columns, tile % columns
            below = shows(planes, index, tile, columns, len(planes.owner) // columns - 1 - row)
            beside = shows(planes, index, tile, -1, column) and shows(planes, index, tile, 1, columns - 1 - column)
            count += below and (beside or shows(planes, index, tile, -columns, row))
    return count


@helper
def shows(planes: Planes, index: int, tile: int, offset: int, steps: int) -> bool:
    while steps and planes.owner[tile] != index:
        tile, steps = tile + offset, steps - 1
    return planes.owner[tile] == index


@step
def survey(planes: Planes, wanted: np.ndarray, tile_angle: float, longest: float) -> Survey:
    points, owner, equations, count = planes.points, planes.owner, planes.equations, len(planes.equations)
    tiles, area, large, load = np.zeros(count), np.zeros(count), np.zeros(count, np.bool_), np.zeros(count)
    low, high, depth = np.full((count, 3), 1e9), np.full((count, 3), -1e9), np.zeros(count)
    for tile in range(len(points)):
        plane = owner[tile]
        if plane >= 0:
            tiles[plane] += wanted[tile]
            area[plane] += tile_angle * points[tile, 2] ** 3 / equations[plane, 3]
            for axis in range(3):
                low[plane, axis] = min(low[plane, axis], points[tile, axis])
                high[plane, axis] = max(high[plane, axis], points[tile, axis])
                large[plane] |= high[plane, axis] - low[plane, axis] > longest
            depth[plane] = (low[plane, 2] + high[plane, 2]) / 2
    heights = np.empty(count)
    for tile in range(len(points)):
        loose = points[tile, 2] > 0 and wanted[tile] and (owner[tile] < 0 or area[owner[tile]] < TABLE_AREA)
        for plane in range(count * loose):
            heights[plane] = height_over(planes, plane, tile)
            # A tile in the corner between a table and a wall stands on neither.
            loose &= area[plane] < TABLE_AREA or abs(heights[plane]) > STANDING[0]
        for plane in range(count * loose):
            over = STANDING[0] < heights[plane] < STANDING[1]
            for axis in range(3 * over):
                foot = points[tile, axis] - heights[plane] * equations[plane, axis]
                over &= low[plane, axis] - 0.01 < foot < high[plane, axis] + 0.01
            load[plane] += over
    return Survey(tiles, area, large, load, depth)
