"""Fill in the height map: first over the table, and then over each further support in turn."""

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import fastmath_helper, fastmath_kernel, in_place_kernel, inlined_helper
from mgc_ros.segmentation.surfaces.height_map import HOLE, IGNORED, RAISED, TABLE_LEVEL, WALL, HeightMap
from mgc_ros.segmentation.surfaces.surface import Surface, measure_insets
from mgc_ros.segmentation.surfaces.table_search.table import Table

MIN_HEIGHT = 0.005  # metres
MIN_HEIGHT_SIGMAS = 3.5  # a raised pixel is also this many standard deviations of depth noise above its support
BELOW_FACTOR = 2.5  # a pixel is below its support at this many times the least height of a raised one
MAX_SMOOTHED_SIGMAS = 8.0  # a greater bend between three pixels is real shape and not noise, so it is not smoothed
SEARCH_MARGIN = 0.4  # metres past the table's visible edge in which objects are looked for
OVERHANG = 0.1  # the same for the other supports, which are further off and have more furniture around them
EDGE_MARGIN = 0.02  # metres by which a support may reach past its measured outline
BOARD_THICKNESS = 0.04  # metres: what lies this little under a support is its edge


def measure_heights(grid: Grid, table: Table) -> HeightMap:
    """The height map over the table's whole plane, whose outline is not yet known."""
    inverse_depth, shape = smooth(grid.depth, MAX_SMOOTHED_SIGMAS * table.noise), grid.depth.shape
    height, inset, plan = np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty((3, *shape), np.float32)
    pixel_type, over_table, support = np.zeros((3, *shape), np.uint8)
    height_map = HeightMap(inverse_depth, height, pixel_type, over_table, inset, support, plan)
    measure_rows(height_map, grid, table)
    return height_map


@in_place_kernel
def measure_rows(height_map: HeightMap, grid: Grid, table: Table) -> None:
    axes, distance = table.axes, table.plane[3]
    for v in range(len(grid.down)):
        inverse_depth, height, types = height_map.inverse_depth[v], height_map.height[v], height_map.pixel_type[v]
        measure_row(grid, v, inverse_depth, table.surface, distance, table.noise, height, types)
        for axis in range(3):
            slope, rest = np.float32(axes[axis, 0]), np.float32(axes[axis, 1] * grid.down[v] + axes[axis, 2])
            out, offset = height_map.plan[axis, v], np.float32(distance * (axis == 2))
            for u in range(len(out)):
                out[u] = (slope * grid.across[u] + rest) / max(inverse_depth[u], np.float32(1e-3)) + offset


@fastmath_kernel
def smooth(depth: np.ndarray, max_bend: float) -> np.ndarray:
    """Inverse depth, averaged with opposite pairs of neighbours only, which leaves a plane of any slope as it is."""
    columns, flat = depth.shape[1], depth.ravel()
    raw, result = np.empty(depth.size, np.float32), np.empty(depth.size, np.float32)
    for i in range(depth.size):
        raw[i] = result[i] = np.float32(1) / flat[i] if flat[i] > 0 else np.float32(0)
    first, limit = columns + 1, np.float32(max_bend)
    centre, out = raw[first:], result[first:]
    for offset in (1, columns - 1, columns, columns + 1):
        before, after = raw[first - offset :], raw[first + offset :]
        for i in range(depth.size - 2 * first):
            bend = before[i] + after[i] - centre[i] - centre[i]
            out[i] += bend * np.float32(1 / 9) if (abs(bend) < limit) & (centre[i] > 0) else np.float32(0)
    return result.reshape(depth.shape)


@fastmath_helper
def measure_row(
    grid: Grid,
    v: int,
    inverse_depth: np.ndarray,
    warped: np.ndarray,
    distance: float,
    noise: float,
    height: np.ndarray,
    pixel_type: np.ndarray,
) -> None:
    """Fill in one row's heights and types over a surface that is `distance` metres below the camera."""
    scale, spread = np.float32(distance), np.float32(MIN_HEIGHT_SIGMAS * noise * abs(distance))
    across, y = grid.across, grid.down[v]
    a = np.float32(warped[0] + warped[2] * y + warped[5] * y * y)
    b, c = np.float32(warped[1] + warped[4] * y), np.float32(warped[3])
    for u in range(len(across)):
        w, x = inverse_depth[u], across[u]
        z = np.float32(1) / max(w, np.float32(1e-3))
        above = scale * (np.float32(1) - z * (a + (b + c * x) * x))
        least = max(np.float32(MIN_HEIGHT), spread * z)
        height[u] = above if w > 0 else np.float32(0)
        pixel_type[u] = (w > 0) * (TABLE_LEVEL + (above > least) + 2 * (above < np.float32(-BELOW_FACTOR) * least))


@in_place_kernel
def cut_to_table(height_map: HeightMap, edges: np.ndarray, max_height: float) -> None:
    """Mark as IGNORED what is far past the table's outline or far above it, and its own edge as WALL."""
    for v in range(len(height_map.height)):
        inset, height, types = height_map.inset[v], height_map.height[v], height_map.pixel_type[v]
        measure_insets(edges, height_map.plan[0, v], height_map.plan[1, v], inset)
        for u in range(len(inset)):
            far = (inset[u] < np.float32(-SEARCH_MARGIN)) | (height[u] > np.float32(max_height))
            edge = (types[u] == IGNORED) & is_edge(inset[u], height[u])
            types[u] = WALL if edge else (IGNORED if far & (types[u] != HOLE) & (types[u] < WALL) else types[u])


@inlined_helper
def is_edge(inset: float, height: float) -> bool:
    return bool((inset > np.float32(-EDGE_MARGIN)) & (height > np.float32(-BOARD_THICKNESS)))


def add_support(height_map: HeightMap, grid: Grid, surface: Surface, index: int, max_height: float) -> None:
    """Give a support its pixels. Each goes to the highest support right under it, or else to the nearest one."""
    columns = len(grid.across)
    heights, insets = np.empty(columns, np.float32), np.empty(columns, np.float32)
    types, takes = np.empty(columns, np.uint8), np.empty(columns, np.bool_)
    take_pixels(height_map, grid, surface, index, max_height, (heights, insets, types, takes))


@in_place_kernel
def take_pixels(
    height_map: HeightMap, grid: Grid, surface: Surface, index: int, max_height: float, row: tuple[np.ndarray, ...]
) -> None:
    """`row` is working space."""
    (heights, insets, types, takes), columns = row, len(grid.across)
    margin, walled, highest = np.float32(-EDGE_MARGIN), surface.rim > 0, np.float32(max_height)
    reach, own_index = np.float32(-2 * EDGE_MARGIN if walled else -OVERHANG), np.uint8(index)
    for v in range(len(grid.down)):
        measure_row(
            grid, v, height_map.inverse_depth[v], surface.warped, surface.plane[3], surface.noise, heights, types
        )
        measure_insets(surface.edges, height_map.plan[0, v], height_map.plan[1, v], insets)
        old_heights, old_insets, old_types = height_map.height[v], height_map.inset[v], height_map.pixel_type[v]
        support = height_map.support[v]
        # Each loop reads all its values first and writes few arrays, or the compiler would not vectorise it.
        for u in range(columns):
            new, height, inset = types[u], heights[u], insets[u]
            old, old_height, old_inset = old_types[u], old_heights[u], old_insets[u]
            over = (new != HOLE) & (new != IGNORED) & (height < (highest if old == RAISED else highest + highest))
            # Beside a thin board, the table is within the noise of the board's plane too.
            bare = (old == TABLE_LEVEL) & (old_inset > margin) & (inset < 0)
            higher = (inset > margin) & ((height < old_height) | (old_inset < margin)) & ~bare
            nearer = (old_inset < margin) & (inset > old_inset) & (height < old_height)
            free = (old == IGNORED) & (inset > reach)
            takes[u] = over & (free | ((old <= RAISED) & (higher | nearer | (walled & (inset > 0)))))
        for u in range(columns):
            new, height, inset, old, taken, holder = types[u], heights[u], insets[u], old_types[u], takes[u], support[u]
            edge = (new == IGNORED) & (old != TABLE_LEVEL) & (old < WALL) & ~walled & is_edge(inset, height)
            # Where the table turns out to be in a container, it holds nothing outside that.
            outside = walled & (holder == own_index) & (old == RAISED) & (inset < reach)
            kept = np.uint8(IGNORED) if outside else (new if taken else old)
            old_types[u], support[u] = np.uint8(WALL + index) if edge else kept, own_index if taken else holder
        for u in range(columns):
            new, height, inset, taken = types[u], heights[u], insets[u], takes[u]
            old_height, old_inset = old_heights[u], old_insets[u]
            # Under the edge of a higher support, a pixel may be its side or leg, so it counts as being at an edge.
            upper = abs(inset if new == IGNORED else (old_inset if old_height < 0 else np.float32(1)))
            own = inset if taken else old_inset
            at_side = (upper < np.float32(EDGE_MARGIN)) & (old_types[u] == RAISED) & ~walled
            old_heights[u], old_insets[u] = height if taken else old_height, upper if at_side & (upper < own) else own
