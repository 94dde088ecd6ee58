"""Lay the map out as seen from above, in the units of an SVG drawing."""

from dataclasses import dataclass
from itertools import count

import numpy as np

from mgc_ros.records.instances import Instance, MappedSupport

WIDTH, HEIGHT = 1000, 700  # of the drawing
MARGIN = 70  # room for the captions
MIN_SPAN_METRES = 0.5
MIN_SIDE = 10  # of a footprint, so that a mug can be seen in the plan of a whole flat
MAX_GRID_LINES = 20
CAPTION_ROOM = (130, 34)  # a caption is left out where it would cover another
CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


@dataclass(frozen=True)
class Footprint:
    instance: Instance
    points: str
    caption_at: tuple[int, int] | None


@dataclass(frozen=True)
class FloorPlan:
    """One TF frame, with x to the right and y up."""

    frame_id: str
    grid: str  # a path
    step: float  # of the grid, in metres
    supports: list[str]  # each one's points, the lowest first
    footprints: list[Footprint]
    size: tuple[int, int] = (WIDTH, HEIGHT)


def floor_plans(instances: list[Instance], supports: list[MappedSupport]) -> list[FloorPlan]:
    """A plan for each frame in which some of the instances have a place. The earlier ones get their captions first."""
    located = [one for one in instances if one.located]
    return [
        _plan(frame, [one for one in located if one.frame_id == frame], [s for s in supports if s.frame_id == frame])
        for frame in dict.fromkeys(one.frame_id for one in located)
    ]


def _plan(frame_id: str, instances: list[Instance], supports: list[MappedSupport]) -> FloorPlan:
    corners = np.concatenate([_corners(one, 0) for one in instances])
    low, high = corners.min(axis=0), corners.max(axis=0)
    scale = float(((np.array([WIDTH, HEIGHT]) - 2 * MARGIN) / np.maximum(high - low, MIN_SPAN_METRES)).min())

    def drawn(metres: np.ndarray) -> np.ndarray:
        return (metres - (low + high) / 2) * (scale, -scale) + (WIDTH / 2, HEIGHT / 2)

    steps = (digit * 10.0**power for power in count(-1) for digit in (1, 2, 5))
    step = next(step for step in steps if step * scale * MAX_GRID_LINES >= WIDTH)
    left, top = drawn(np.zeros(2)) % (step * scale)
    grid = "".join(f"M{x:.1f} 0V{HEIGHT}" for x in np.arange(left, WIDTH, step * scale))
    grid += "".join(f"M0 {y:.1f}H{WIDTH}" for y in np.arange(top, HEIGHT, step * scale))
    footprints, captions = [], np.empty((0, 2))
    for one in instances:
        outline = drawn(_corners(one, MIN_SIDE / scale))
        place = round(outline[:, 0].mean()), round(outline[:, 1].min()) - 8
        if is_free := not (np.abs(captions - place) < CAPTION_ROOM).all(axis=1).any():
            captions = np.r_[captions, [place]]
        footprints.append(Footprint(one, _points(outline), place if is_free else None))
    surfaces = [_points(drawn(one.outline[:, :2])) for one in sorted(supports, key=lambda one: one.pose[2, 3])]
    return FloorPlan(frame_id, grid, step, surfaces, sorted(footprints, key=lambda one: one.instance.position[2]))


def _corners(instance: Instance, min_side: float) -> np.ndarray:
    return (CORNERS * np.maximum(instance.size[:2], min_side)) @ instance.pose[:2, :2].T + instance.position[:2]


def _points(corners: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
