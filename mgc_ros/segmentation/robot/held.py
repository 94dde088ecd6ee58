"""Find the thing at the end of an arm, by how it looked and where it was before it was picked up."""

from dataclasses import dataclass
from functools import cached_property
from math import dist

import cv2
import numpy as np

from mgc_ros.segmentation.robot.bodies import NEIGHBOURS, Bodies
from mgc_ros.segmentation.robot.colours import colour_bins, histogram, overlap

MAX_AGE = 10  # frames for which a thing that is not seen is looked for
MAX_MOVE = 0.12  # metres between two frames
MIN_HELD_SHARE = 0.2  # of the area that a thing had when it stood free
MIN_COLOUR_SHARE = 0.05  # of its commonest colour: rarer ones, as of a shadow on it, do not speak for a thing
MIN_SAME_OVERLAP = 0.5  # of two histograms of one thing


@dataclass
class Thing:
    """An object as it looked when it last stood free, and where it was last seen."""

    colours: np.ndarray  # (cells, 3) uint8
    area: float  # m²
    radius: float  # metres
    centre: list[float]
    age: int = 0  # frames since it was seen

    @cached_property
    def histogram(self) -> np.ndarray:
        return histogram(colour_bins(self.colours))


class RecentThings:
    def __init__(self) -> None:
        self._standing: list[Thing] = []
        self._missed: list[Thing] = []

    def update(self, standing: list[Thing], floating: list[Thing]) -> None:
        """Take in a frame's objects that touch no arm. Only those that stand are trusted to be no part of one."""
        places, missed = [thing.centre for thing in standing], []
        for thing in self._standing + self._missed:
            thing.age += 1
            if thing.age <= MAX_AGE and all(dist(thing.centre, place) > thing.radius for place in places):
                missed.append(thing)
        for other in floating:  # it may be carried by an arm that gives no depth
            near = [thing for thing in missed if dist(thing.centre, other.centre) < thing.radius + MAX_MOVE]
            nearest = min(near, key=lambda thing: dist(thing.centre, other.centre), default=None)
            if nearest and overlap(nearest.histogram, other.histogram) > MIN_SAME_OVERLAP:
                nearest.centre, nearest.age = other.centre, 0
        self._standing, self._missed = standing, missed

    def find_in(self, arm: np.ndarray, bodies: Bodies, colour: np.ndarray) -> list[np.ndarray]:
        """The cells of each missed thing that is now part of `arm`: near where it was, and of its colours."""
        if not self._missed:
            return []
        points, bins, held = bodies.points[arm], colour_bins(colour[arm]), []
        unclaimed = np.ones(len(points), bool)
        for thing in sorted(self._missed, key=lambda thing: thing.age):
            distances = np.linalg.norm(points - thing.centre, axis=1)
            near = unclaimed & (distances < thing.radius + MAX_MOVE)
            if not near.any():
                continue
            own, other = thing.histogram, histogram(bins[distances > thing.radius])
            votes = np.zeros(arm.shape, np.float32)
            votes[arm] = np.where(near & (own[bins] > np.maximum(other[bins], MIN_COLOUR_SHARE * own.max())), 1, -1)
            mask = arm & (cv2.blur(votes, (3, 3)) > 0)
            # A finger or a dark label may cut it in two.
            _, parts = cv2.connectedComponents(cv2.dilate(mask.view(np.uint8), NEIGHBOURS, iterations=3))
            mask &= parts == np.bincount(parts[mask], minlength=1).argmax()
            if bodies.area(bodies.points[mask, 2]) > MIN_HELD_SHARE * thing.area and not bodies.at_edge[mask].any():
                mask = arm & (cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, NEIGHBOURS, iterations=3) > 0)
                mask[arm] &= unclaimed
                thing.centre, thing.age = bodies.points[mask].mean(axis=0).tolist(), 0
                unclaimed &= ~mask[arm]
                held.append(mask)
        return held
