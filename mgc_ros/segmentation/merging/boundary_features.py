"""Measure how each two faces meet."""

from typing import Any

import numpy as np

from mgc_ros.segmentation.grid import STEP
from mgc_ros.segmentation.jit import helper, step
from mgc_ros.segmentation.regions.table_colour import contrast
from mgc_ros.segmentation.regions.watershed import SHARP
from mgc_ros.segmentation.surfaces.height_map import HOLE, LEVEL, RAISED, Relief

# Each counts pairs of neighbouring pixels, one of the first face and one of the second.
BORDER = np.dtype(
    [
        (name, np.float32)
        for name in (
            "first_nearer",  # a step in depth
            "second_nearer",
            "length",
            "flush",  # one smooth or convex surface
            "groove",  # the same but for a fine furrow
            "unclear",  # concave, between faces too narrow to measure further
            "bridged",  # at like depths, with a hole between
            "unseen",  # with a hole between
            "low",  # one is flat, the other barely raised
            "hug",  # one is flat, the other tall
            "near",  # close enough in space to be attached
            "seam",  # with an edge in colour
            "aligned",  # not neighbours, but in line on the two sides of something nearer
            "askew",  # the same, out of line
        )
    ]
)
Border = Any  # one record of that type
BORDERS_PER_FACE = 12  # a map has under 3; holes and occlusions add some
MAX_BRIDGE = 22  # grid pixels
BLIND_MARGIN = 0.1  # share of the image's width, at its left and right, in which a Kinect gives no depth
BRIDGE_DEPTH = 0.03  # metres
ATTACHED = 0.04  # metres
LOW = 0.025  # metres
FOOT = 0.015  # metres
SEAM = 20  # tones
ROUNDED = 2  # grid pixels on each side of an edge that the sensor rounds off
LIP_ARM, LINE_ARM = 7, 10  # grid pixels over which a slope is measured
STRAIGHT = 0.2  # radians
IN_LINE = 0.14  # radians at a depth of 1 m
MAX_HIDDEN = 0.3  # metres


@step
def measure_borders(
    faces: np.ndarray,
    parts: np.ndarray,
    relief: Relief,
    hollow: np.ndarray,
    tones: np.ndarray,
    source: np.ndarray,
    focal: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of faces that meet, and a `BORDER` for each. Also fills in what `parts` says of outlines."""
    kind, nearness, height = relief.kind.ravel(), relief.nearness.ravel(), relief.height.ravel()
    columns, borders = relief.kind.shape[1], np.zeros(BORDERS_PER_FACE * len(parts), BORDER)
    links, latest = np.zeros((len(borders), 3), np.int32), np.zeros(len(parts), np.int32)
    margin = max(int(BLIND_MARGIN * columns), MAX_BRIDGE)
    for p in range(columns, len(faces) - columns):
        a = faces[p]
        if a == 0 or (faces[p - 1] == a and faces[p + 1] == a and faces[p - columns] == a and faces[p + columns] == a):
            continue
        for side in range(4):
            offset = (columns if side & 2 else 1) * (1 if side & 1 else -1)
            q, gap = p + offset, 0
            while faces[q] == 0 and kind[q] == HOLE and gap < (MAX_BRIDGE if side & 2 else margin):
                q, gap = q + offset, gap + 1
            b, part = faces[q] if gap <= MAX_BRIDGE else 0, parts[a]
            if b == a:
                continue
            part.edge += 1
            if b == 0 and kind[q] != LEVEL:
                at_border = q < columns or q >= len(faces) - columns or (q + 1) % columns < 2
                part.cut += at_border
                part.rooted += not at_border and abs(nearness[q] - nearness[p]) < STEP * nearness[p]
                continue
            sharpness = contrast(tones, p - offset, q + offset)
            if b == 0:
                part.shore += 1
                part.contrast += sharpness
                part.foot += gap == 0 and kind[p] == RAISED and height[p] < FOOT
                continue
            if offset > 0:
                other, in_line = look_behind(faces, kind, nearness, p, offset, focal)
                if other and other != a and other != b:
                    border = borders[find(links, latest, min(a, other), max(a, other))]
                    border.aligned += in_line
                    border.askew += not in_line
            if b < a:
                continue
            border = borders[find(links, latest, a, b)]
            border.length += 1
            border.seam += sharpness > SEAM
            unseen = gap > 0 or kind[p] == HOLE or kind[q] == HOLE
            border.unseen += unseen
            if part.measured == 0 or parts[b].measured == 0:
                continue
            s, t = source[p] if kind[p] == HOLE else p, source[q] if kind[q] == HOLE else q
            apart = 1 / nearness[t] - 1 / nearness[s]
            pixels_apart = abs(s // columns - t // columns) + abs(s % columns - t % columns) if unseen else 0
            border.near += abs(apart) < ATTACHED
            if kind[s] == LEVEL or kind[t] == LEVEL:
                border.low += max(height[s], height[t]) < LOW
                border.hug += max(height[s], height[t]) >= LOW
            elif abs(apart) > min((STEP + pixels_apart / focal) / nearness[s], BRIDGE_DEPTH if unseen else 1):
                border.first_nearer += apart > 0
                border.second_nearer += apart < 0
            elif unseen:
                border.bridged += 1
            elif max(hollow[p], hollow[q]) < SHARP:
                border.flush += 1
            else:
                # The lip of a lid is concave up close, but from further off it is a convex edge.
                sharpest, total = bend_between(faces, kind, nearness, p, q, offset, LIP_ARM, focal)
                border.flush += sharpest < STRAIGHT and total < -2 * STRAIGHT
                border.unclear += sharpest == np.pi
                border.groove += sharpest < STRAIGHT and total >= -2 * STRAIGHT
    return links[: latest[0] + 1], borders[: latest[0] + 1]


@helper
def find(links: np.ndarray, latest: np.ndarray, a: int, b: int) -> int:
    """The row of the border from face a to face b, added if new.

    Each face's rows are chained from `latest`, whose first cell counts them all. Row 0 takes any that do not fit.
    """
    row = latest[a]
    while row and links[row, 1] != b:
        row = links[row, 2]
    if row == 0 and latest[0] + 1 < len(links):
        row = latest[0] = latest[0] + 1
        links[row, 0], links[row, 1], links[row, 2], latest[a] = a, b, latest[a], row
    return row


@helper
def slope(faces: np.ndarray, kind: np.ndarray, nearness: np.ndarray, p: int, offset: int, most: int) -> float:
    """How nearness changes with each step from p into its face; 1 where the face is too narrow to tell."""
    steps = 0
    while steps < most and faces[p + offset * (steps + 1)] == faces[p] and kind[p + offset * (steps + 1)] == RAISED:
        steps += 1
    if steps < ROUNDED + 2:
        return 1.0
    return (nearness[p + offset * steps] - nearness[p + offset * ROUNDED]) / (steps - ROUNDED)


@helper
def bend_between(
    faces: np.ndarray, kind: np.ndarray, nearness: np.ndarray, p: int, q: int, offset: int, most: int, focal: float
) -> tuple[float, float]:
    """Going from p's face straight across to q's takes two turns: the greater and their sum, concave being positive."""
    before, after = -slope(faces, kind, nearness, p, -offset, most), slope(faces, kind, nearness, q, offset, most)
    if before == -1 or after == 1:
        return np.pi, np.pi
    start, end = p - ROUNDED * offset, q + ROUNDED * offset
    run = nearness[start] / focal
    chord = np.arctan((nearness[end] - nearness[start]) * offset / (end - start) / run)
    first, second = chord - np.arctan(before / run), np.arctan(after / run) - chord
    return max(first, second), first + second


@helper
def look_behind(
    faces: np.ndarray, kind: np.ndarray, nearness: np.ndarray, p: int, offset: int, focal: float
) -> tuple[int, bool]:
    """Follow p's surface behind whatever covers it. Gives the face that comes out, and whether it is in line."""
    while kind[p] == HOLE and faces[p - offset] == faces[p]:
        p -= offset
    rise = -slope(faces, kind, nearness, p, -offset, LINE_ARM)
    if rise == -1 or kind[p] != RAISED:
        return 0, False
    q, expected, steps, hidden = p + offset, nearness[p - ROUNDED * offset] + (ROUNDED + 1) * rise, 1, 0
    while kind[q] == HOLE or (kind[q] == RAISED and (steps <= 3 or nearness[q] > expected * (1 + 0.75 * STEP))):
        hidden += kind[q] == RAISED
        q, expected, steps = q + offset, expected + rise, steps + 1
        if steps > MAX_HIDDEN * focal * nearness[p]:
            return 0, False
    if kind[q] != RAISED or hidden <= 3:
        return 0, False
    sharpest, total = bend_between(faces, kind, nearness, p, q, offset, LINE_ARM, focal)
    if sharpest == np.pi:
        return 0, False
    return faces[q], max(sharpest, sharpest - total) < IN_LINE * max(1 / nearness[p], 0.9)
