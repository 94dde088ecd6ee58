"""Find the thing at the end of an arm, by how it looked and where it was before it was picked up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import dist, hypot
from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.records.scene import Segment
from mgc_ros.segmentation.robot.bodies import Bodies
from mgc_ros.segmentation.robot.cells import CELLS, NEIGHBOURS, RAISED, SQUARED_DEPTH, Cells
from mgc_ros.segmentation.robot.colours import colour_bins, histogram, overlap

MAX_AGE = 10  # frames for which a thing that is not seen is looked for
MAX_MOVE = 0.12  # metres between two frames
MIN_RADIUS = 0.015  # metres: a thing that has moved less is not missed
MIN_HELD_SHARE = 0.2  # of the area that a thing had when it stood free
MIN_COLOUR_SHARE = 0.05  # of its commonest colour: rarer ones, as of a shadow on it, do not speak for a thing
MIN_SAME_OVERLAP = 0.5  # of two histograms of one thing


@dataclass
class Thing:
    """An object as it looked when it last stood free, and where it was last seen."""

    cells: Cells  # of the frame in which it last stood free
    label: int  # its label there
    radius: float  # metres
    centre: list[float]
    age: int = 0  # frames since it was seen

    @classmethod
    def of(cls, segment: Segment, cells: Cells) -> "Thing":
        return cls(cells, segment.label, hypot(*segment.size.tolist()) / 2, segment.centre.tolist())

    @property
    def area(self) -> float:
        return float(self.cells.counts[SQUARED_DEPTH, self.label]) * self.cells.cell_area

    @cached_property
    def histogram(self) -> np.ndarray:
        return histogram(colour_bins(self.cells.colour, (self.cells.labels == self.label) & (self.cells.depth > 0)))


class Standing(NamedTuple):
    """The objects that stood free in one frame."""

    segments: list[Segment]
    places: np.ndarray  # (n, 3): their centres
    cells: Cells


class RecentThings:
    def __init__(self) -> None:
        self._last: Standing | None = None
        self._missed: list[Thing] = []

    def update(self, segments: Sequence[Segment], cells: Cells) -> None:
        """Take in a frame's objects that touch no arm. Only those that stand are trusted to be no part of one."""
        raised, stands = (cells.counts[RAISED] > cells.counts[CELLS] / 2).tolist(), cells.stands.tolist()
        standing = [one for one in segments if raised[one.label] and stands[one.label]]
        places = np.array([one.centre for one in standing]).reshape(-1, 3)
        if self._last:  # most are where they were, which is quick to see
            moved = np.flatnonzero(_distances(self._last.places, places) > MIN_RADIUS).tolist()
            self._missed += [Thing.of(self._last.segments[index], self._last.cells) for index in moved]
        self._last = Standing(standing, places, cells)
        if not self._missed:
            return
        gaps = _distances(np.array([thing.centre for thing in self._missed]), places).tolist()
        for thing in self._missed:
            thing.age += 1
        self._missed = [
            one for one, gap in zip(self._missed, gaps, strict=True) if one.age <= MAX_AGE and gap > one.radius
        ]
        # One in the air may be carried by an arm that gives no depth.
        for other in (Thing.of(one, cells) for one in segments if raised[one.label] and not stands[one.label]):
            near = [thing for thing in self._missed if dist(thing.centre, other.centre) < thing.radius + MAX_MOVE]
            carried = min(near, key=lambda thing: dist(thing.centre, other.centre), default=None)
            if carried and overlap(carried.histogram, other.histogram) > MIN_SAME_OVERLAP:
                carried.centre, carried.age = other.centre, 0

    def find_in(self, arm: np.ndarray, cells: Cells, bodies: Bodies) -> list[np.ndarray]:
        """The cells of each missed thing that is now part of `arm`: near where it was, and of its colours."""
        if not self._missed:
            return []
        points, bins, held = cells.points(np.flatnonzero(arm)), colour_bins(cells.colour, arm), []
        unclaimed = np.ones(len(points), bool)
        for thing in sorted(self._missed, key=lambda thing: thing.age):
            distances = np.sqrt(((points - thing.centre) ** 2).sum(axis=1))
            near = unclaimed & (distances < thing.radius + MAX_MOVE)
            if not near.any():
                continue
            own, other = thing.histogram, histogram(bins[distances > thing.radius])
            votes = np.zeros(arm.shape, np.float32)
            votes[arm] = np.where(near & (own > np.maximum(other, MIN_COLOUR_SHARE * own.max())).take(bins), 1, -1)
            mask = arm & (cv2.blur(votes, (3, 3)) > 0)
            # A finger or a dark label may cut it in two.
            _, parts = cv2.connectedComponents(cv2.dilate(mask.view(np.uint8), NEIGHBOURS, iterations=3))
            mask &= parts == np.bincount(parts[mask], minlength=1).argmax()
            if cells.area(cells.depth[mask]) > MIN_HELD_SHARE * thing.area and not bodies.at_edge[mask].any():
                mask = arm & (cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, NEIGHBOURS, iterations=3) > 0)
                mask[arm] &= unclaimed
                thing.centre, thing.age = points[mask[arm]].mean(axis=0).tolist(), 0
                unclaimed &= ~mask[arm]
                held.append(mask)
        return held


def _distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each point to the nearest of the others; infinite if there are none."""
    return np.sqrt(((points[:, None] - others) ** 2 @ np.ones(3)).min(axis=1, initial=np.inf))
