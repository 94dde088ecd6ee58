"""Cut what is raised into smooth faces, whose borders follow creases and steps in depth."""

import cv2
import numpy as np

from mgc_ros.segmentation.buckets import LEVELS, new_queue, pop, push
from mgc_ros.segmentation.grid import STEP
from mgc_ros.segmentation.kernel import kernel
from mgc_ros.segmentation.relief import RAISED, Relief

ARM = 2  # grid pixels to each side over which a bend is measured
MIN_CREASE, MAX_CREASE = 0.3, 0.7  # sine of the least bend that is an edge; between these, the noise decides
CREASE_NOISES = 2.0
SHARP = 32  # that bend's value in the images of bends
RIDGE = 41  # a convex bend may be sharper, since it parts no objects
MIN_SEED = 6  # grid pixels
MAX_FACES = 2500  # ten times a cluttered table's; it bounds the time spent on a frame of noise


def find_faces(relief: Relief, focal: float, noise: float) -> tuple[np.ndarray, int, np.ndarray, np.ndarray]:
    """The face of each raised pixel, from 1; one more than their number; and each pixel's concave and sharpest bend."""
    hollow, bend, smooth = bends(relief.nearness, relief.kind, focal, noise)
    count, faces = cv2.connectedComponents(smooth, connectivity=4)
    count = flood(faces.ravel(), count, relief.kind.ravel(), relief.nearness.ravel(), hollow.ravel(), faces.shape[1])
    return faces, count, hollow, bend


@kernel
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
    return hollow.reshape(kind.shape), bend.reshape(kind.shape), smooth.reshape(kind.shape)


@kernel
def flood(
    faces: np.ndarray, count: int, kind: np.ndarray, nearness: np.ndarray, hollow: np.ndarray, columns: int
) -> int:
    """Watershed, in place: faces take their edges, the most concave pixels last, and never across a step."""
    sizes, numbers, total = np.zeros(count, np.int32), np.zeros(count, np.int32), 1
    raised, found = np.empty(len(faces), np.int32), 0
    for p in range(len(faces)):
        if kind[p] == RAISED:
            raised[found] = p
            found += 1
            sizes[faces[p]] += 1
    for face in range(1, count):
        if sizes[face] >= MIN_SEED and total < MAX_FACES:
            numbers[face] = total
            total += 1
    for p in raised[:found]:
        faces[p] = numbers[faces[p]]
    ends, following = new_queue(len(faces))
    for p in raised[:found]:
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
