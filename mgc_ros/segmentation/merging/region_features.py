"""Measure each face. A part is a face or a group of them; its measures are sums and maxima, so joining two is cheap."""

from typing import Any

import numpy as np

from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.jit import step
from mgc_ros.segmentation.regions.watershed import SHARP
from mgc_ros.segmentation.surfaces.height_map import HOLE, LEVEL, RAISED, Relief

SUMS = [
    "pixels",
    "measured",  # pixels with depth
    "flat",  # of those, as low as the table
    "strange",  # of those, not of the table's colour
    "samples",  # the measured pixels that the following are taken from
    "area",  # m², square on to the camera
    "height",  # metres
    "inside",  # well within the table's outline
    "hidden",  # over a spot of the table's plane that something else hides
    "smooth",  # with a normal n at the point p, of which these are the sums:
    *("px", "py", "pz", "nx", "ny", "nz", "np", "pp"),
    "edge",  # length of the outline in pixel sides
    "shore",  # of that, against the table
    "foot",  # of that, rising from it
    "contrast",  # tones, summed along the shore
    "rooted",  # length that runs on without a step into a wall, or below the table
    "cut",  # length against the image's border
]
# In metres: the bounds over the table, the least ones negated; how far inside its outline; and how far from the camera.
MAXIMA = ["top", "minus_bottom", "right", "minus_left", "back", "minus_front", "inmost", "depth"]
HISTOGRAM = 64  # four levels each of brightness, redness and blueness
PART = np.dtype([(name, np.float32) for name in MAXIMA + SUMS] + [("colours", np.float32, HISTOGRAM)])
Part = Any  # one record of that type
FIRST_SUM = len(MAXIMA)
HUE_BIN = 20  # tones
SAMPLING = 3
WELL_INSIDE = 0.015  # metres


@step
def measure_parts(
    faces: np.ndarray,
    count: int,
    grid: Grid,
    relief: Relief,
    bend: np.ndarray,
    tones: np.ndarray,
    strange: np.ndarray,
    axes: np.ndarray,
) -> np.ndarray:
    kind, nearness, height, fences = relief.kind, relief.nearness, relief.height, relief.fences
    across, down, parts = grid.across, grid.down, np.zeros(count, PART)
    numbers = parts.view(np.float32).reshape(count, -1)
    for face in range(count):
        for column in range(FIRST_SUM):
            numbers[face, column] = -1e3
    pitch = across[1] - across[0]
    for v in range(1, faces.shape[0] - 1):
        for u in range(1, faces.shape[1] - 1):
            if faces[v, u] == 0:
                continue
            part, what = parts[faces[v, u]], kind[v, u]
            part.pixels += 1
            part.measured += what != HOLE
            part.flat += what == LEVEL
            part.strange += strange[v, u] & (what != HOLE)
            if (u + v) % SAMPLING and part.samples:
                continue
            green = np.int32(tones[v, u, 1])
            red = min(max(int(np.int32(tones[v, u, 2]) - green + 2 * HUE_BIN) // HUE_BIN, 0), 3)
            blue = min(max(int(np.int32(tones[v, u, 0]) - green + 2 * HUE_BIN) // HUE_BIN, 0), 3)
            part.colours[green // 64 * 16 + red * 4 + blue] += 1
            if what == HOLE:
                continue
            z = 1 / nearness[v, u]
            x, y = across[u] * z, down[v] * z
            part.samples += 1
            part.height, part.depth = part.height + height[v, u], max(part.depth, z)
            part.area += SAMPLING * (z * pitch) ** 2
            if bend[v, u] < 1.5 * SHARP and kind[v, u - 1] and kind[v, u + 1] and kind[v - 1, u] and kind[v + 1, u]:
                a = (nearness[v, u - 1] - nearness[v, u + 1]) / (2 * pitch)
                b = (nearness[v - 1, u] - nearness[v + 1, u]) / (2 * pitch)
                c = -nearness[v, u] - a * across[u] - b * down[v]
                scale = 1 / np.sqrt(a * a + b * b + c * c)
                part.smooth += 1
                part.px, part.py, part.pz = part.px + x, part.py + y, part.pz + z
                part.nx, part.ny, part.nz = part.nx + a * scale, part.ny + b * scale, part.nz + c * scale
                part.np, part.pp = part.np - scale, part.pp + x * x + y * y + z * z
            inside = 1e3
            for i in range(len(fences)):
                inside = min(inside, fences[i, 0] * x + fences[i, 1] * y + fences[i, 2] * z + fences[i, 3])
            part.inside += inside > WELL_INSIDE
            part.inmost = max(part.inmost, inside)
            if inside <= WELL_INSIDE:
                foot_z = max(z - height[v, u] * axes[2, 2], 1e-3)
                foot_u = round(((x - height[v, u] * axes[2, 0]) / foot_z - across[0]) / pitch)
                foot_v = round(((y - height[v, u] * axes[2, 1]) / foot_z - down[0]) / (down[1] - down[0]))
                if 0 <= foot_u < len(across) and 0 <= foot_v < len(down):
                    part.hidden += (
                        kind[foot_v, foot_u] == RAISED and 1 / nearness[foot_v, foot_u] < foot_z - WELL_INSIDE
                    )
            side, ahead = (
                axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z,
                axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z,
            )
            part.top, part.minus_bottom = max(part.top, height[v, u]), max(part.minus_bottom, -height[v, u])
            part.right, part.minus_left = max(part.right, side), max(part.minus_left, -side)
            part.back, part.minus_front = max(part.back, ahead), max(part.minus_front, -ahead)
    return parts
