"""Cut what is raised into smooth faces, whose borders follow creases and steps in depth."""

import cv2
import numpy as np

from mgc_ros.segmentation.kernel import kernel
from mgc_ros.segmentation.relief import RAISED, Relief

ARM = 2  # grid pixels to each side over which a bend is measured
CREASE = 0.3  # sine of the least bend that is an edge
CREASE_NOISES = 2.0
SHARP = 32  # a crease's value in the bend images
STEP = 0.02  # share of depth between neighbours that parts two surfaces
MIN_SEED = 6  # grid pixels
RIDGE = 1.3
LEVELS = 32


def find_faces(relief: Relief, focal: float, noise: float) -> tuple[np.ndarray, int, np.ndarray, np.ndarray]:
    """The face of each raised pixel, from 1; one more than their number; and how concave and convex each pixel is."""
    hollow, ridge, smooth = bends(relief.nearness, relief.kind, focal, noise)
    count, faces = cv2.connectedComponents(smooth, connectivity=4)
    count = flood(faces.ravel(), count, relief.kind.ravel(), relief.nearness.ravel(), hollow.ravel(), faces.shape[1])
    return faces, count, hollow, ridge


@kernel
def bends(
    nearness: np.ndarray, kind: np.ndarray, focal: float, noise: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sharpest concave and convex bend through each pixel in four directions, and the raised pixels with neither."""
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
    hollow, ridge, smooth = np.empty(flat.size, np.uint8), np.empty(flat.size, np.uint8), np.empty(flat.size, np.uint8)
    blur = np.float32(CREASE_NOISES * noise * focal / ARM)
    for i in range(flat.size):
        unit = np.float32(SHARP) / min(max(np.float32(CREASE), blur / max(flat[i], np.float32(1e-3))), np.float32(0.7))
        concave, convex = np.int32(most[i] * unit), np.int32(-least[i] * unit)
        hollow[i], ridge[i] = concave, max(concave, convex)
        smooth[i] = (kinds[i] == RAISED) & (concave < SHARP) & (convex < int(RIDGE * SHARP))
    return hollow.reshape(kind.shape), ridge.reshape(kind.shape), smooth.reshape(kind.shape)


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
        if sizes[face] >= MIN_SEED:
            numbers[face] = total
            total += 1
    for p in raised[:found]:
        faces[p] = numbers[faces[p]]
    # One first-in, first-out list for each level, linked through `following`.
    heads, tails = np.full(LEVELS, -1, np.int32), np.full(LEVELS, -1, np.int32)
    following = np.empty(len(faces), np.int32)
    for p in raised[:found]:
        if faces[p] and not (faces[p - 1] and faces[p + 1] and faces[p - columns] and faces[p + columns]):
            following[p], heads[0] = heads[0], p
            tails[0] = p if tails[0] < 0 else tails[0]
    level, unreached = 0, 0
    while True:
        while level < LEVELS and heads[level] < 0:
            level += 1
        if level < LEVELS:
            p = heads[level]
            heads[level] = following[p]
        else:
            # What no face reaches starts a face of its own.
            while unreached < found and faces[raised[unreached]]:
                unreached += 1
            if unreached == found:
                return total
            p, level = raised[unreached], 0
            faces[p] = total
            total += 1
        for q in (p - 1, p + 1, p - columns, p + columns):
            if faces[q] == 0 and kind[q] == RAISED and abs(nearness[q] - nearness[p]) < STEP * nearness[p]:
                faces[q], following[q] = faces[p], -1
                at = max(level, min(hollow[q] // 4, LEVELS - 1))
                if heads[at] < 0:
                    heads[at] = q
                else:
                    following[tails[at]] = q
                tails[at] = q
