"""Cut the raised pixels into smooth regions by a watershed, so that boundaries follow creases and steps in depth."""

import numpy as np

from mgc_ros.segmentation.grid import DEPTH_STEP_RATIO
from mgc_ros.segmentation.jit import allocating_helper, fastmath_helper
from mgc_ros.segmentation.pixel_lists import set_pixels
from mgc_ros.segmentation.regions.bucket_queue import PRIORITIES, new_queue, pop, push
from mgc_ros.segmentation.surfaces.height_map import RAISED

BEND_RADIUS = 2  # grid pixels to each side over which a bend is measured
# The limits on the sine of the smallest bend that is a crease. Between them, the sensor's noise decides.
MIN_CREASE, MAX_CREASE = 0.3, 0.7
CREASE_SIGMAS = 2.0
CREASE_VALUE = 32  # the images of bends are scaled so that the smallest crease has this value
RIDGE_VALUE = 41  # the limit for convex bends, which is higher because they do not separate objects
MIN_SEED_PIXELS = 6  # on the grid
MAX_REGIONS = 2500  # ten times a cluttered table's; it bounds the time spent on a frame of noise


@allocating_helper
def measure_bends(
    inverse_depth: np.ndarray, pixel_type: np.ndarray, focal: float, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Three flattened images: each pixel's concavity, its sharpest bend either way, and if it is smooth and raised.

    Bends are measured in four directions through the pixel, and the greatest counts.
    """
    columns, flat, flat_types = inverse_depth.shape[1], inverse_depth.ravel(), pixel_type.ravel()
    most, least = np.zeros(flat.size, np.float32), np.zeros(flat.size, np.float32)
    first, zero, one = BEND_RADIUS * (columns + 1), np.float32(0), np.float32(1)
    centre, high, low = flat[first:], most[first:], least[first:]
    for offset in (1, columns - 1, columns, columns + 1):
        before, after = flat[first - BEND_RADIUS * offset :], flat[first + BEND_RADIUS * offset :]
        run = np.float32(BEND_RADIUS / focal * (1 if offset in (1, columns) else np.sqrt(2)))
        for i in range(flat.size - 2 * first):
            w = centre[i]
            a, b, side = w - before[i], after[i] - w, run * w
            turn = (b - a) * side / np.sqrt((side * side + a * a) * (side * side + b * b) + np.float32(1e-20))
            # Past a right angle the sine falls again.
            turn = turn if side * side + a * b > 0 else (one if b > a else -one)
            turn = turn if (before[i] > 0) & (after[i] > 0) else zero
            high[i], low[i] = max(high[i], turn), min(low[i], turn)
    concavity, bend, smooth = (
        np.empty(flat.size, np.uint8),
        np.empty(flat.size, np.uint8),
        np.empty(flat.size, np.uint8),
    )
    blur = np.float32(CREASE_SIGMAS * noise * focal / BEND_RADIUS)
    for i in range(flat.size):
        unit = np.float32(CREASE_VALUE) / min(
            max(np.float32(MIN_CREASE), blur / max(flat[i], np.float32(1e-3))), np.float32(MAX_CREASE)
        )
        concave, convex = np.int32(most[i] * unit), np.int32(-least[i] * unit)
        concavity[i], bend[i] = concave, max(concave, convex)
        smooth[i] = (flat_types[i] == RAISED) & (concave < CREASE_VALUE) & (convex < RIDGE_VALUE)
    return concavity, bend, smooth


@allocating_helper
def seed_regions(smooth: np.ndarray, pixel_type: np.ndarray, columns: int) -> tuple[np.ndarray, int, np.ndarray]:
    """Number the patches of smooth pixels from 1. Also gives one more than their number, and the raised pixels."""
    regions, is_raised = np.zeros(len(pixel_type), np.int32), np.empty(len(pixel_type), np.uint8)
    for pixel in range(len(pixel_type)):
        is_raised[pixel] = pixel_type[pixel] == RAISED
    raised = set_pixels(is_raised)
    # Each run along a row is a patch at first, and is then joined to those above it.
    parents, sizes, runs = np.zeros(len(raised) + 1, np.int32), np.zeros(len(raised) + 1, np.int32), 0
    for p in raised:
        if smooth[p]:
            if not smooth[p - 1]:
                runs += 1
                parents[runs] = runs
            regions[p] = runs
            sizes[runs] += 1
            if smooth[p - columns] and not (smooth[p - 1] and smooth[p - columns - 1]):
                own, above = root(parents, runs), root(parents, int(np.int64(regions[p - columns])))
                parents[max(own, above)] = min(own, above)
    for run in range(runs, 0, -1):
        sizes[parents[run]] += sizes[run] if parents[run] != run else 0
    numbers, count = np.zeros(runs + 1, np.int32), 1
    for run in range(1, runs + 1):
        if parents[run] != run:
            numbers[run] = numbers[parents[run]]
        elif sizes[run] >= MIN_SEED_PIXELS and count < MAX_REGIONS:
            numbers[run], count = count, count + 1
    for p in raised:
        regions[p] = numbers[regions[p]]
    return regions, count, raised


@fastmath_helper
def root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@allocating_helper
def flood(
    regions: np.ndarray,
    total: int,
    raised: np.ndarray,
    pixel_type: np.ndarray,
    inverse_depth: np.ndarray,
    concavity: np.ndarray,
    columns: int,
) -> int:
    """Grow the seed regions in place over the raised pixels: the most concave last, and never across a depth step."""
    found = len(raised)
    ends, following = new_queue(len(regions))
    for p in raised:
        beside = min(regions[np.uint64(p - 1)], regions[np.uint64(p + 1)])
        if regions[p] and min(beside, min(regions[np.uint64(p - columns)], regions[np.uint64(p + columns)])) == 0:
            push(ends, following, 0, int(np.int64(p)))
    priority, unreached = 0, 0
    while True:
        at, priority = pop(ends, following, priority)
        if at < 0:  # what no region reaches starts a region of its own
            while unreached < found and regions[raised[unreached]]:
                unreached += 1
            if unreached == found or total >= MAX_REGIONS:
                return total
            at = raised[unreached]
            regions[at], total = total, total + 1
        own, w = regions[at], inverse_depth[at]
        for offset in (-1, 1, -columns, columns):
            q = np.uint64(at + offset)
            if (regions[q] == 0) & (pixel_type[q] == RAISED) & (abs(inverse_depth[q] - w) < DEPTH_STEP_RATIO * w):
                regions[q] = own
                push(ends, following, max(priority, min(concavity[q] * 8 // CREASE_VALUE, PRIORITIES - 1)), at + offset)
