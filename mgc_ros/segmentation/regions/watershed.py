"""Cut what is raised into smooth faces, whose borders follow creases and steps in depth."""

import numpy as np

from mgc_ros.segmentation.grid import STEP
from mgc_ros.segmentation.jit import helper, step
from mgc_ros.segmentation.regions.bucket_queue import LEVELS, new_queue, pop, push
from mgc_ros.segmentation.surfaces.height_map import RAISED

ARM = 2  # grid pixels to each side over which a bend is measured
MIN_CREASE, MAX_CREASE = 0.3, 0.7  # sine of the least bend that is an edge; between these, the noise decides
CREASE_NOISES = 2.0
SHARP = 32  # that bend's value in the images of bends
RIDGE = 41  # a convex bend may be sharper, since it parts no objects
MIN_SEED = 6  # grid pixels
MAX_FACES = 2500  # ten times a cluttered table's; it bounds the time spent on a frame of noise


@step
def bends(
    nearness: np.ndarray, kind: np.ndarray, focal: float, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of four directions through each pixel, the most concave bend and the sharpest; and the smooth raised pixels."""
    columns, flat, kinds = nearness.shape[1], nearness.ravel(), kind.ravel()
    most, least = np.zeros(flat.size, np.float32), np.zeros(flat.size, np.float32)
    first, zero, one = ARM * (columns + 1), np.float32(0), np.float32(1)
    centre, high, low = flat[first:], most[first:], least[first:]
    for offset in (1, columns - 1, columns, columns + 1):
        before, after = flat[first - ARM * offset :], flat[first + ARM * offset :]
        run = np.float32(ARM / focal * (1 if offset in (1, columns) else np.sqrt(2)))
        for i in range(flat.size - 2 * first):
            w = centre[i]
            a, b, side = w - before[i], after[i] - w, run * w
            turn = (b - a) * side / np.sqrt((side * side + a * a) * (side * side + b * b) + np.float32(1e-20))
            # Past a right angle the sine falls again.
            turn = turn if side * side + a * b > 0 else (one if b > a else -one)
            turn = turn if (before[i] > 0) & (after[i] > 0) else zero
            high[i], low[i] = max(high[i], turn), min(low[i], turn)
    hollow, bend, smooth = np.empty(flat.size, np.uint8), np.empty(flat.size, np.uint8), np.empty(flat.size, np.uint8)
    blur = np.float32(CREASE_NOISES * noise * focal / ARM)
    for i in range(flat.size):
        unit = np.float32(SHARP) / min(
            max(np.float32(MIN_CREASE), blur / max(flat[i], np.float32(1e-3))), np.float32(MAX_CREASE)
        )
        concave, convex = np.int32(most[i] * unit), np.int32(-least[i] * unit)
        hollow[i], bend[i] = concave, max(concave, convex)
        smooth[i] = (kinds[i] == RAISED) & (concave < SHARP) & (convex < RIDGE)
    return hollow, bend, smooth


@step
def seed_faces(smooth: np.ndarray, kind: np.ndarray, columns: int) -> tuple[np.ndarray, int, np.ndarray]:
    """Number the patches of smooth pixels from 1. Also gives one more than their number, and the raised pixels."""
    faces, raised, found = np.zeros(len(kind), np.int32), np.empty(len(kind), np.uint32), np.uint64(0)
    for pixel in range(len(kind)):
        raised[found] = pixel
        found += np.uint64(kind[pixel] == RAISED)
    raised = raised[:found]
    # Each run along a row is a patch at first, and is then joined to those above it.
    parents, sizes, runs = np.zeros(len(raised) + 1, np.int32), np.zeros(len(raised) + 1, np.int32), 0
    for p in raised:
        if smooth[p]:
            if not smooth[p - 1]:
                runs += 1
                parents[runs] = runs
            faces[p] = runs
            sizes[runs] += 1
            if smooth[p - columns] and not (smooth[p - 1] and smooth[p - columns - 1]):
                own, above = root(parents, runs), root(parents, int(faces[p - columns]))
                parents[max(own, above)] = min(own, above)
    for run in range(runs, 0, -1):
        sizes[parents[run]] += sizes[run] if parents[run] != run else 0
    numbers, count = np.zeros(runs + 1, np.int32), 1
    for run in range(1, runs + 1):
        if parents[run] != run:
            numbers[run] = numbers[parents[run]]
        elif sizes[run] >= MIN_SEED and count < MAX_FACES:
            numbers[run], count = count, count + 1
    for p in raised:
        faces[p] = numbers[faces[p]]
    return faces, count, raised


@helper
def root(parents: np.ndarray, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@step
def flood(
    faces: np.ndarray,
    total: int,
    raised: np.ndarray,
    kind: np.ndarray,
    nearness: np.ndarray,
    hollow: np.ndarray,
    columns: int,
) -> int:
    """Watershed, in place: faces take their edges, the most concave pixels last, and never across a step."""
    found = len(raised)
    ends, following = new_queue(len(faces))
    for p in raised:
        if faces[p] and not (faces[p - 1] and faces[p + 1] and faces[p - columns] and faces[p + columns]):
            push(ends, following, 0, int(p))
    level, unreached = 0, 0
    while True:
        at, level = pop(ends, following, level)
        if at < 0:  # what no face reaches starts a face of its own
            while unreached < found and faces[raised[unreached]]:
                unreached += 1
            if unreached == found or total >= MAX_FACES:
                return total
            at = raised[unreached]
            faces[at], total = total, total + 1
        for q in (at - 1, at + 1, at - columns, at + columns):
            if faces[q] == 0 and kind[q] == RAISED and abs(nearness[q] - nearness[at]) < STEP * nearness[at]:
                faces[q] = faces[at]
                push(ends, following, max(level, min(hollow[q] * 8 // SHARP, LEVELS - 1)), q)
