"""Turn a rim into a container: mark its walls, and find its floor."""

from itertools import product

import numpy as np

from mgc_ros.segmentation.grid import Grid, pixel_of
from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.plane_frames import along_axes
from mgc_ros.segmentation.surfaces.container_search.rims import COVERS, MIN_COVER, SIDES, TOPS, YAW
from mgc_ros.segmentation.surfaces.height_map import HOLE, IGNORED, RAISED, TABLE_LEVEL, WALL, HeightMap
from mgc_ros.segmentation.surfaces.surface import Surface, contains, edges_of, lies_within
from mgc_ros.segmentation.surfaces.table_search.table import Table

STEP = 0.005  # metres: the resolution of a wall's cross-section
OUTSIDE, INSIDE = 16, 30  # steps of that section on each side of the rim
PLACES = 32  # along a wall
MIN_PLACES = 11  # a part of the section belongs to the wall if it is seen at this many places
MAX_LEAN = 2  # steps by which a wall comes in for each step down
RIM_MARGIN = 0.012  # metres above the rim's mean height that are still rim
RIM_ROW = int(RIM_MARGIN / STEP)
RIM_ROWS = 3 * RIM_ROW + 1  # steps of the section that a rim and its lip take up
LIP_STEPS = 6  # on each side of the rim's line
MIN_FOURTH_COVER = 0.3
MAX_SEE_THROUGH = 0.3
MAX_TINT, MIN_ALIKE_SHARE = 0.06, 0.6  # by which a channel's share of a rim's colour may vary, along this much of it
DARK = 24.0  # grey levels added to each channel, so that noise in black gives it no colour
MIN_DIVIDER_COVER = 0.85
MAX_CANDIDATES = 12
FLOOR_GAP = 0.02  # metres: a level this near to what a container stands on is the container's floor
MAX_HIDDEN_DEPTH = 0.3  # metres by which a container may reach below the table, where that was one of its contents
MAX_FOOT = 0.06  # metres


def corners_of(rim: np.ndarray) -> np.ndarray:
    """A rim's four corners in plan, anticlockwise."""
    cos, sin = np.cos(rim[YAW]), np.sin(rim[YAW])
    return (rim[SIDES + np.array([(0, 2), (1, 2), (1, 3), (0, 3)])] @ [[cos, sin], [-sin, cos]]).astype(np.float32)


def height_of(rim: np.ndarray) -> float:
    return float(np.sort(rim[TOPS : TOPS + 4])[2])


def choose_rims(
    rims: np.ndarray, taken: list[np.ndarray], height_map: HeightMap, grid: Grid, table: Table, level: float
) -> list[np.ndarray]:
    """The longest rims that overlap neither each other nor the outlines in `taken`, and are not seen through."""
    lengths = (rims[:, SIDES + 1 : TOPS : 2] - rims[:, SIDES:TOPS:2])[:, [1, 1, 0, 0]]
    rims = rims[np.argsort(-(lengths * rims[:, COVERS:] ** 2).sum(axis=1), kind="stable")]
    whole = rims[(rims[:, COVERS:].min(axis=1) > MIN_COVER) & (np.ptp(rims[:, TOPS:COVERS], axis=1) < FLOOR_GAP)]
    chosen, outlines = [], taken.copy()

    def is_free(corners: np.ndarray) -> bool:
        return not any(contains(one, corners) or contains(corners, one) for one in outlines)

    for outer in rims[:MAX_CANDIDATES]:
        for rim in compartments(outer, whole) if is_free(corners_of(outer)) else ():
            corners = corners_of(rim)
            if is_free(corners) and is_container(height_map, grid, table, corners, level, height_of(rim)):
                chosen.append(rim)
                outlines.append(corners)
    return chosen


def compartments(rim: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """The two of the `whole` rims that make up this one, as two bins side by side do; or else itself."""
    shared = (abs(whole[:, SIDES:TOPS] - rim[SIDES:TOPS]) < FLOOR_GAP) & (whole[:, YAW, None] == rim[YAW])
    for low in (0, 2):
        first, second = (whole[(shared == (np.arange(4) != side)).all(axis=1)] for side in (low + 1, low))
        for pair in product(first, second):
            meet = abs(pair[1][SIDES + low] - pair[0][SIDES + low + 1]) < MAX_FOOT
            if meet and min(pair[0][COVERS + low + 1], pair[1][COVERS + low]) > MIN_DIVIDER_COVER:
                return np.array(pair)
    return rim[None]


def container_floor(height_map: HeightMap, rim: np.ndarray, base: Surface, index: int) -> Surface:
    """Mark a container's walls, and give its floor: the lowest level in it, or one under everything that is seen."""
    is_content, top = lies_within(base.corners, corners_of(rim)), base.level + height_of(rim)
    depth = height_of(rim) + (MAX_HIDDEN_DEPTH if is_content else FLOOR_GAP)
    inside, feet = mark_container(height_map, rim, top, depth, index, is_content)
    heights = np.sort(height_map.height.ravel()[inside[::7]])
    lowest = heights[len(heights) // 20] if len(heights) else 2 * FLOOR_GAP
    if abs(lowest) < FLOOR_GAP:
        rise = 0.0 if is_content else float(heights[heights.searchsorted(lowest + 2 * STEP) // 2])
    else:
        rise = min(0.0, float(lowest) - FLOOR_GAP)
    foot = rim.copy()
    foot[SIDES : SIDES + 4] += np.minimum(feet, MAX_FOOT) * (1, -1, 1, -1) / 2
    corners, plane, level = corners_of(foot), base.plane - (0, 0, 0, rise), base.level + rise
    warped = base.warped * base.plane[3] / plane[3]
    return Surface(plane, warped, base.noise, corners, edges_of(corners), level, top - level)


def is_container(
    height_map: HeightMap, grid: Grid, table: Table, corners: np.ndarray, level: float, height: float
) -> bool:
    """Is no wall seen through, and the rim of one material? Ridges that line up by chance in a pile are of several."""
    through, colours = look_at_rim(height_map, grid, table, corners, level, height)
    if through > MAX_SEE_THROUGH or not len(colours):
        return False
    shares = (colours + DARK) / (colours + DARK).sum(axis=1, keepdims=True)
    return bool(np.mean(abs(shares - np.median(shares, axis=0)).max(axis=1) < MAX_TINT) > MIN_ALIKE_SHARE)


@fastmath_kernel
def look_at_rim(
    height_map: HeightMap, grid: Grid, table: Table, corners: np.ndarray, level: float, height: float
) -> tuple[float, np.ndarray]:
    """The greatest share of any wall that the camera sees through, and colours (n, 3) from along the rim.

    A wall that is hidden or out of view may be there.
    """
    most, axes, colours, count = 0, table.axes, np.empty((4 * PLACES, 3)), 0
    for side in range(4):
        through, start, end = 0, corners[side], corners[(side + 1) % 4]
        for place in range(PLACES):
            share, z = (place + 0.5) / PLACES, level + 0.9 * height - table.plane[3]
            x, y = start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])
            right, down, depth = along_axes(axes.T, x, y, z)
            v, u = pixel_of(grid, right / max(depth, 1e-3), down / max(depth, 1e-3))
            clear, nearest = 1 < v < len(grid.down) - 2 and 1 < u < len(grid.across) - 2, FLOOR_GAP + height / 10
            for near in range(9 * clear):
                row, column = v + 2 * (near // 3 - 1), u + 2 * (near % 3 - 1)
                known, seen = height_map.pixel_type[row, column] != HOLE, height_map.plan[2, row, column] - level
                clear &= known and seen < height / 5
                if known and seen > height / 2 and abs(seen - height) < nearest:
                    nearest = abs(seen - height)
                    for channel in range(3):
                        colours[count, channel] = grid.colour[row, column, channel]
            through, count = through + clear, count + (nearest < FLOOR_GAP + height / 10)
        most = max(most, through)
    return most / PLACES, colours[:count]


@fastmath_helper
def nearest_side(rim: np.ndarray, cos: float, sin: float, x: float, y: float) -> tuple[int, float, float]:
    """The side nearest to a point in plan, how far the point is inside it, and where along it, from 0 to 1."""
    x, y = x * cos + y * sin, y * cos - x * sin
    left, right, front, back = x - rim[SIDES], rim[SIDES + 1] - x, y - rim[SIDES + 2], rim[SIDES + 3] - y
    if min(left, right) < min(front, back):
        return int(right < left), min(left, right), front / (front + back)
    return 2 + int(back < front), min(front, back), left / (left + right)


@fastmath_kernel
def mark_container(
    height_map: HeightMap, rim: np.ndarray, top: float, depth: float, index: int, alone: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Mark the walls of a container whose rim is `top` metres above the table, and at most `depth` above its floor.

    What lies along the outside and is over no support, such as a tote's stand, is marked too; `alone` says that the
    container is the only support there.

    Gives the flat indices of the pixels inside it, and how far each wall comes in at its foot.
    """
    xs, ys, heights = height_map.plan[0].ravel(), height_map.plan[1].ravel(), height_map.plan[2].ravel()
    pixel_type, cos, sin = height_map.pixel_type.ravel(), np.cos(rim[YAW]), np.sin(rim[YAW])
    seen = np.zeros((4, int((depth + RIM_MARGIN) / STEP) + 1, OUTSIDE + INSIDE), np.int64)
    pixels, count = np.empty(len(xs), np.int64), 0
    for p in range(len(xs)):
        side, inset, along = nearest_side(rim, cos, sin, xs[p], ys[p])
        down, across = (top + RIM_MARGIN - heights[p]) / STEP, inset / STEP + OUTSIDE
        if across > 0 and pixel_type[p] != HOLE and down < seen.shape[1]:
            pixels[count], count = p, count + 1
            if down > 0 and across < seen.shape[2] and 0 < along < 1 and pixel_type[p] != TABLE_LEVEL:
                seen[side, int(down), int(across)] |= 1 << int(along * PLACES)
    inner, outer = wall_sections(seen)
    inside = 0
    for p in pixels[:count]:
        side, inset, _ = nearest_side(rim, cos, sin, xs[p], ys[p])
        down, across = (top + RIM_MARGIN - heights[p]) / STEP, inset / STEP + OUTSIDE
        walled = rim[COVERS + side] >= MIN_FOURTH_COVER or inner[side, -1] > OUTSIDE + 2
        start = max(outer[side], (OUTSIDE - LIP_STEPS) * (down > RIM_ROWS))
        in_wall = walled and down > 0 and start <= across < inner[side, int(down)] and pixel_type[p] != TABLE_LEVEL
        if in_wall or (inset < 0 and (pixel_type[p] == IGNORED or (alone and pixel_type[p] == RAISED))):
            pixel_type[p] = WALL + index
        elif inset > 0:
            pixels[inside], inside = p, inside + 1
            pixel_type[p] = min(pixel_type[p], IGNORED)  # what seemed the edge of a surface is one of the contents
    return pixels[:inside], (inner[:, -1] - OUTSIDE) * STEP


@fastmath_helper
def count_places(seen: np.ndarray, row: int, column: int) -> int:
    """At how many places along a wall this part of its section is seen, to within a step."""
    places, count = 0, 0
    for v in range(max(row - 1, 0), min(row + 2, len(seen))):
        places |= seen[v, column] | seen[v, column - 1]
    while places:
        places, count = places & (places - 1), count + 1
    return count


@allocating_helper
def wall_sections(seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each side, the step at which the wall ends on the inside at each depth below the rim, and on the outside.

    A wall has the same cross-section all along it, which tells it from the things that lean on it.
    """
    inner, outer = np.empty((4, seen.shape[1]), np.int64), np.empty(4, np.int64)
    for side in range(4):
        section, low, high, reach = seen[side], OUTSIDE - 1, OUTSIDE, 0
        for column in range(OUTSIDE - 1, 1, -1):  # out to the lip, or to the rim of a tote that stands alongside
            for row in range(RIM_ROW, min(RIM_ROWS, len(section)), 2):
                low = column if count_places(section, row, column) >= MIN_COVER * PLACES else low
        for column in range(OUTSIDE + 1, OUTSIDE + LIP_STEPS + 1):
            high += column == high + 1 and count_places(section, RIM_ROW, column) >= MIN_COVER * PLACES
        outer[side] = low - 1
        for row in range(len(section)):
            # Below a stretch that is hidden, the wall may have come in further.
            reach = min(reach + MAX_LEAN, 3 * MAX_LEAN)
            most = count_places(section, row, high)
            for column in range(high + 1, min(high + reach + 1, OUTSIDE + INSIDE)):
                places = count_places(section, row, column)
                if places > most and places >= MIN_PLACES:
                    most, high = places, column
            reach = reach if most < MIN_PLACES else 0
            inner[side, row] = high + 1
    return inner, outer
