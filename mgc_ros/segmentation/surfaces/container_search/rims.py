"""Find the rims of trays, bins and totes: rectangles of narrow ridges of one height, in the view from above."""

import numpy as np

from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper, fastmath_kernel
from mgc_ros.segmentation.pixel_lists import set_pixels
from mgc_ros.segmentation.surfaces.argsort import argsort
from mgc_ros.segmentation.surfaces.height_map import IGNORED, RAISED, HeightMap

CELL = 0.01  # metres: the side of a cell of the view from above
MAX_CELLS = 240  # along each side of that view
MAX_DEPTH = 2.5  # metres: further off, a rim is not resolved
MIN_RISE = 0.005  # metres by which a ridge stands above what is beside it
RIDGE_RADIUS = 4  # cells: the ground falls away within this distance on both sides of a ridge
PADDING = RIDGE_RADIUS + 2
MIN_LENGTH, MIN_WIDTH = 25, 17  # cells: a smaller container is an object, like a lunch box
MIN_LINE = 10  # cells
MAX_LINES = 10  # in each direction
MAX_VOTES = 300  # ridge cells that vote for the rim's direction
ANGLES = 90  # directions that are tried in half a turn
MIN_COVER = 0.55  # the share of a side that must be seen as a ridge
MIN_TOTAL_COVER = 2.7  # sides: three that are nearly whole, or four with gaps. Chance gives less in a pile of boxes
MIN_RIM, MAX_RIM = 0.013, 0.5  # metres
MAX_DISTANCE = 0.6  # metres outside what is seen of its support, which may be the floor of the next tote
HEIGHT_TOLERANCE = 0.3  # the share of its height by which a rim may rise and fall
MIN_DEEP_WALL = 0.06  # metres: a higher wall may return no depth from its upper part, and so seem lower than the others
# The columns of a rim's row. It is turned by YAW, and its sides are in the order: low x, high x, low y, high y.
YAW, SIDES, TOPS, COVERS, RIM_COLUMNS = 0, 1, 5, 9, 13
Lines = tuple[np.ndarray, np.ndarray]


@fastmath_kernel
def find_rims(height_map: HeightMap, support: int) -> np.ndarray:
    """Rectangles that stand on a support and have a ridge along at least three sides.

    A row holds the yaw and, for each side, its place in metres, its height, and the share of it that is a ridge.
    """
    points = raised_points(height_map, support)
    tops, _, _ = view_from_above(points, 0.0)
    rims, count = np.zeros((10 * MAX_LINES, RIM_COLUMNS)), 0
    for yaw in likely_yaws(tops):
        tops, left, front = view_from_above(points, yaw)
        found = find_rectangles(find_lines(tops, 0), find_lines(tops, 1), rims[count:])
        for rim in rims[count : count + found]:
            rim[YAW] = yaw
            for side in range(4):
                rim[SIDES + side] = (rim[SIDES + side] + 0.5) * CELL + (left if side < 2 else front)
        count += found
    return rims[:count]


@allocating_helper
def raised_points(height_map: HeightMap, support: int) -> np.ndarray:
    """Every second raised pixel, as the black squares of a chessboard: x and y in plan, and its height."""
    (rows, columns), plan = height_map.pixel_type.shape, height_map.plan
    wanted = np.empty((rows, columns), np.uint8)
    for v in range(rows):
        for u in range(columns):
            own_type, height, inset = height_map.pixel_type[v, u], height_map.height[v, u], height_map.inset[v, u]
            own = (own_type >= RAISED) & (own_type <= IGNORED) & (height_map.support[v, u] == np.uint8(support))
            low = (height > np.float32(0)) & (height < np.float32(MAX_RIM))
            near = (inset > np.float32(-MAX_DISTANCE)) & (height_map.inverse_depth[v, u] > np.float32(1 / MAX_DEPTH))
            wanted[v, u] = own & low & near & (np.uint8(u + v) & 1 == 0)
    pixels, xs, ys, heights = set_pixels(wanted.ravel()), plan[0].ravel(), plan[1].ravel(), height_map.height.ravel()
    points = np.empty((len(pixels), 3), np.float32)
    for i in range(len(pixels)):
        points[i, 0], points[i, 1], points[i, 2] = xs[pixels[i]], ys[pixels[i]], heights[pixels[i]]
    return points


@allocating_helper
def view_from_above(points: np.ndarray, yaw: float) -> tuple[np.ndarray, float, float]:
    """The greatest height in each cell (x, y) of a plan that is turned by `yaw`; and where the first cell begins."""
    cos, sin = np.float32(np.cos(yaw) / CELL), np.float32(np.sin(yaw) / CELL)
    left = front = np.float32(1e4 if len(points) else 0)
    right = back = -left
    for i in range(len(points)):
        x, y = points[i, 0] * cos + points[i, 1] * sin, points[i, 1] * cos - points[i, 0] * sin
        left, right, front, back = min(left, x), max(right, x), min(front, y), max(back, y)
    # Of a wider view, the part nearest to the camera is kept.
    half = np.float32(MAX_CELLS / 2)
    left, front = max(left, min(-half, right - half - half)), max(front, min(-half, back - half - half))
    length, width = min(int(right - left) + 1, MAX_CELLS), min(int(back - front) + 1, MAX_CELLS)
    tops = np.zeros((length + 2 * PADDING, width + 2 * PADDING), np.float32)
    for i in range(len(points)):
        x, y = points[i, 0] * cos + points[i, 1] * sin - left, points[i, 1] * cos - points[i, 0] * sin - front
        if 0 <= x < length and 0 <= y < width:
            row, column = np.uint64(x + PADDING), np.uint64(y + PADDING)
            tops[row, column] = max(tops[row, column], points[i, 2])
    return tops, float(left - PADDING) * CELL, float(front - PADDING) * CELL


@fastmath_helper
def mark_ridges(tops: np.ndarray, offset: int, mask: np.ndarray) -> None:
    """Mark the cells of the flattened view that are on top of a ridge that runs across the direction `offset`."""
    far, near, rise = RIDGE_RADIUS * offset, RIDGE_RADIUS // 2 * offset, np.float32(MIN_RISE)
    for first in range(len(tops) - 2 * far):
        cell = first + far
        top, beside = tops[np.uint64(cell)], max(tops[np.uint64(cell - offset)], tops[np.uint64(cell + offset)])
        before = min(tops[first], tops[np.uint64(cell - near)])
        after = min(tops[np.uint64(cell + far)], tops[np.uint64(cell + near)])
        mask[np.uint64(cell)] |= (beside <= top + rise) & (max(before, after) < top - rise)


@allocating_helper
def likely_yaws(tops: np.ndarray) -> np.ndarray:
    """Up to two yaws at which long ridges cross at right angles, by a Hough transform."""
    width, mask = tops.shape[1], np.zeros(tops.size, np.uint8)
    for offset in (1, width):
        mark_ridges(tops.ravel(), offset, mask)
    cells = set_pixels(mask)
    count = len(cells)
    yaws, stride = np.empty(2), count // MAX_VOTES + 1
    if count < MIN_COVER * (MIN_LENGTH + 2 * MIN_WIDTH):
        return yaws[:0]
    xs, ys = np.empty(count // stride, np.float32), np.empty(count // stride, np.float32)
    for i in range(len(xs)):
        xs[i], ys[i] = cells[i * stride] // width, cells[i * stride] % width
    votes, scores, step = np.empty(2 * (len(tops) + width), np.int32), np.empty(ANGLES // 2), np.pi / ANGLES
    for angle in range(ANGLES // 2):
        scores[angle] = alignment(xs, ys, angle * step, votes) * alignment(xs, ys, angle * step + np.pi / 2, votes)
    order = argsort(scores)
    best, found = order[-1], 1
    yaws[0] = peak(scores, best) * step
    for angle in order[::-1]:
        apart = min((angle - best) % len(scores), (best - angle) % len(scores))
        if found == 1 and apart > 3 and scores[angle] > 1.5 * scores[order[len(order) // 2]]:
            yaws[1], found = peak(scores, angle) * step, 2
    return yaws[:found]


@fastmath_helper
def peak(scores: np.ndarray, at: int) -> float:
    """The place of a parabola's top, through a peak of a circular array and its neighbours."""
    before, after = scores[at - 1], scores[(at + 1) % len(scores)]
    return at + min(max((after - before) / max(4 * scores[at] - 2 * before - 2 * after, 1e-9), -0.5), 0.5)


@fastmath_helper
def alignment(xs: np.ndarray, ys: np.ndarray, angle: float, votes: np.ndarray) -> float:
    """How many pairs of points share a line that runs across this direction."""
    for line in range(len(votes)):
        votes[line] = 0
    cos, sin, middle, pairs = np.float32(np.cos(angle)), np.float32(np.sin(angle)), np.float32(len(votes) // 2), 0
    for i in range(len(xs)):
        at = np.uint64(np.int32(xs[i] * cos + ys[i] * sin + middle))
        pairs += votes[at]
        votes[at] += 1
    return float(pairs)


@allocating_helper
def find_lines(tops: np.ndarray, axis: int) -> Lines:
    """The lines of constant x (axis 0) or y with the most ridge on them; and along each, the ridge's height or 0."""
    count, width, mask = tops.shape[axis], tops.shape[1], np.zeros(tops.size, np.uint8)
    mark_ridges(tops.ravel(), 1 if axis else width, mask)
    ridges, totals = np.zeros((count, tops.shape[1 - axis]), np.float32), np.zeros(count)
    for cell in set_pixels(mask):
        x, y = divmod(np.int64(cell), width)
        line, at = (y, x) if axis else (x, y)
        totals[line] -= 0.1  # of neighbouring lines that cover the same ridge, the one on top of it wins
        for near in range(line - 1, line + 2):
            totals[near] -= ridges[near, at] == 0
            ridges[near, at] = max(ridges[near, at], tops[x, y])
    lines, found = np.empty(MAX_LINES, np.int64), 0
    for line in argsort(totals):
        apart = totals[line] <= -MIN_LINE and found < MAX_LINES
        for other in lines[:found]:
            apart &= abs(other - line) > 2
        if apart:
            lines[found], found = line, found + 1
    return lines[:found], ridges


@fastmath_helper
def cover(ridge: np.ndarray, start: int, end: int, height: float, taller: bool) -> tuple[float, float]:
    """The share of a stretch along which the ridge has about this height, or any if that is 0; and its mean height."""
    count, total, tolerance = 0, 0.0, HEIGHT_TOLERANCE * height + MIN_RISE
    most = tolerance + 2 * height * (taller and height > MIN_DEEP_WALL)
    for at in range(start, end + 1):
        if ridge[at] and (height == 0 or -tolerance < ridge[at] - height < most):
            count, total = count + 1, total + ridge[at]
    return count / (end + 1 - start), total / max(count, 1)


@fastmath_helper
def last_ridge(first: np.ndarray, second: np.ndarray, start: int, step: int) -> int:
    """Walk along two ridges for as long as either goes on. Gives the last cell of them."""
    at = last = start
    while 0 <= at < len(first) and abs(at - last) <= MIN_LINE // 2:
        last, at = at if first[at] or second[at] else last, at + step
    return last


@fastmath_helper
def find_rectangles(x_lines: Lines, y_lines: Lines, rims: np.ndarray) -> int:
    """Fill in rows of `rims`, in cells. Each rectangle has two parallel ridges, and a third that joins them."""
    count = 0
    for axis in range(2):
        arms, arm_ridges = y_lines if axis else x_lines
        bases, base_ridges = x_lines if axis else y_lines
        for low in arms:
            for high in arms:
                for base in bases[: len(bases) * (high - low >= MIN_WIDTH)]:
                    share, height = cover(base_ridges[base], low, high, 0.0, False)
                    if share < MIN_COVER or height < MIN_RIM:
                        continue
                    for step in (-1, 1):
                        # The fourth side is the next ridge that joins them. With none, it is where they end.
                        end = last_ridge(arm_ridges[low], arm_ridges[high], base, step)
                        closed = False
                        for other in bases:
                            nearer = MIN_WIDTH <= (other - base) * step < (abs(end - base) if closed else MAX_CELLS)
                            if nearer and cover(base_ridges[other], low, high, height, True)[0] >= MIN_COVER:
                                end, closed = other, True
                        first, last = min(base, end), max(base, end)
                        if last - first < MIN_WIDTH or max(last - first, high - low) < MIN_LENGTH or count == len(rims):
                            continue
                        rim, arm, end_side, total = rims[count], 2 * axis, 2 - 2 * axis, 0.0
                        for side, line in ((arm, low), (arm + 1, high), (end_side, first), (end_side + 1, last)):
                            rim[SIDES + side] = line
                            rim[COVERS + side], rim[TOPS + side] = (
                                cover(arm_ridges[line], first, last, height, False)
                                if side // 2 == axis
                                else cover(base_ridges[line], low, high, height, True)
                            )
                            total += rim[COVERS + side]
                        count += total > MIN_TOTAL_COVER
    return count
