"""Drop arms that reach in from the image's edge, with no model of them, and keep what a gripper or a hand holds."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.records.scene import Scene, Segment
from mgc_ros.segmentation.editing import keep_segments
from mgc_ros.segmentation.masks.mask_segments import Wanted, add_partial_segment
from mgc_ros.segmentation.robot.bodies import LEVEL, MIN_HEIGHT, NEIGHBOURS, Bodies, find_bodies, reaches_edge
from mgc_ros.segmentation.robot.colours import colour_bins, histogram, overlap
from mgc_ros.segmentation.robot.entering import MIN_EDGE_HEIGHT, MIN_OUTSIDE_SHARE, find_arms, table_cells
from mgc_ros.segmentation.robot.held import MAX_AGE, RecentThings, Thing

ARM_MEMORY_FRAMES = 60
MIN_PART_SHARE = 0.25  # of a segment's cells, from which it is a piece of an arm or of a held thing
MIN_FOOT_SHARE = 0.05  # of its raised cells that are low, from which it stands on its support
MAX_COLOUR_OVERLAP = 0.4  # with the rest of the arm, for its last piece to be taken for a held thing
SCRAP_CELLS, MAX_SCRAP_GAP, MAX_SCRAP_AREA = 4, 0.1, 0.003  # from the arm in cells, and in metres of depth; m²
MAX_STANDING_SCRAP_AREA = 0.0008  # m²: less than a thing of 2.5 cm shows
MIN_GRIPPED_AREA, MAX_GRIPPED_AREA = 0.0004, 0.05  # m²


class Piece(NamedTuple):
    """A segment on the grid of cells."""

    segment: Segment
    cells: np.ndarray  # flat indices
    measured: np.ndarray  # those of them that have depth
    stands: bool

    def share_in(self, mask: np.ndarray) -> float:
        return np.count_nonzero(mask.ravel()[self.measured]) / max(len(self.cells), 1)


class ArmFilter:
    """Give it the scenes of one camera in order: it knows a held thing by how that looked before it was picked up."""

    def __init__(self) -> None:
        self._things = RecentThings()
        # Frames with no arm, whose things are looked at only once one comes. Older frames would be forgotten anyway.
        self._waiting: deque[Scene] = deque(maxlen=MAX_AGE + 1)
        self._arm_ages: np.ndarray = np.empty((0, 0), int)  # frames since each cell was shown to be an arm's

    def apply(self, scene: Scene, wanted: Wanted) -> Scene:
        """The scene with no segment on an arm. What an arm holds or touches is `partial`, so is not learned."""
        if not scene.supports or min(scene.labels.shape) < 2:
            return scene
        calm = scene.frame.robot is None and not any(_is_lifted(one, scene) for one in scene.segments)
        if calm and not reaches_edge(scene, MIN_EDGE_HEIGHT):
            self._arm_ages += 1
            self._waiting.append(scene)
            return scene
        bodies, labels, colour = _on_cells(scene)
        arm = self._arm_cells(scene, bodies, labels)
        any_arm = arm.any()
        if calm and not any_arm:
            self._waiting.append(scene)
            return scene
        while self._waiting:
            earlier, earlier_labels, earlier_colour = _on_cells(waited := self._waiting.popleft())
            self._remember(_pieces(waited.segments, earlier, earlier_labels), earlier, earlier_colour)
        pieces = _pieces(scene.segments, bodies, labels)
        if any_arm:
            pieces = _over_the_table(_without_scraps(pieces, arm, bodies), arm, scene, bodies, labels)
        touched = [piece for piece in pieces if piece.share_in(arm)] if any_arm else []
        free = [piece for piece in pieces if all(piece is not other for other in touched)]
        self._remember(free, bodies, colour)
        held = _gripped(bodies, labels) if scene.frame.robot is not None and scene.frame.masks is None else []
        kept = [piece.segment for piece in free]
        if any_arm:
            found, touching = self._part_from(arm, touched, bodies, colour)
            held, kept = held + found, kept + [replace(piece.segment, partial=True) for piece in touching]
        if not (held or touched or len(kept) < len(scene.segments)):
            return scene
        masks = [_in_pixels(mask, bodies, scene) for mask in held]
        scene = keep_segments(scene, sorted(kept, key=lambda one: one.label), np.any(masks, axis=0) if masks else None)
        for mask in masks:
            scene = add_partial_segment(scene, mask & (scene.labels == 0), wanted)
        return scene

    def _arm_cells(self, scene: Scene, bodies: Bodies, labels: np.ndarray) -> np.ndarray:
        if self._arm_ages.shape != labels.shape:
            self._arm_ages = np.full(labels.shape, ARM_MEMORY_FRAMES)
        proven, arms = find_arms(scene, bodies, labels, self._arm_ages < ARM_MEMORY_FRAMES)
        self._arm_ages += 1
        if not arms.any():
            return np.zeros(labels.shape, bool)
        self._arm_ages[proven[bodies.ids]] = 0
        return arms[bodies.ids]

    def _remember(self, free: list[Piece], bodies: Bodies, colour: np.ndarray) -> None:
        standing: list[Thing] = []
        floating: list[Thing] = []
        for piece in free:
            if np.count_nonzero(bodies.heights.ravel()[piece.measured] > LEVEL) > len(piece.cells) / 2:
                area, size = bodies.area(bodies.points.reshape(-1, 3)[piece.measured, 2]), piece.segment.size
                thing = Thing(
                    colour.reshape(-1, 3)[piece.measured], area, (size @ size) ** 0.5 / 2, piece.segment.centre.tolist()
                )
                (standing if piece.stands else floating).append(thing)
        self._things.update(standing, floating)

    def _part_from(
        self, arm: np.ndarray, touched: list[Piece], bodies: Bodies, colour: np.ndarray
    ) -> tuple[list[np.ndarray], list[Piece]]:
        """The cells of the known things that the arm holds, and the segments on it that are other things."""
        whole = arm.copy()
        for piece in touched:
            whole.flat[piece.measured] |= piece.share_in(arm) > MIN_PART_SHARE
        held = self._things.find_in(whole, bodies, colour)
        others = [piece for piece in touched if all(piece.share_in(mask) < MIN_PART_SHARE for mask in held)]
        inner = [
            piece for piece in others if piece.share_in(arm) > MIN_PART_SHARE and not piece.share_in(bodies.at_edge)
        ]
        beside = [piece for piece in others if piece.share_in(arm) <= MIN_PART_SHARE]
        standing = [piece for piece in inner if piece.stands]
        return held, beside + (standing if held or standing else _brought_in(inner, arm, bodies, colour))


def _on_cells(scene: Scene) -> tuple[Bodies, np.ndarray, np.ndarray]:
    """A scene's bodies, and its labels and colours at their cells."""
    bodies = find_bodies(scene)
    labels, colour = (np.ascontiguousarray(bodies.sample(image)) for image in (scene.labels, scene.frame.colour))
    return bodies, labels, colour


def _is_lifted(segment: Segment, scene: Scene) -> bool:
    plane = scene.supports[segment.support].plane
    return bool(segment.centre @ plane[:3] + plane[3] - segment.size[2] / 2 > LEVEL)


def _pieces(segments: Sequence[Segment], bodies: Bodies, labels: np.ndarray) -> list[Piece]:
    labelled = np.flatnonzero(labels)
    values, depths, heights = labels.ravel()[labelled], bodies.points[..., 2].ravel(), bodies.heights.ravel()
    pieces = []
    for segment in segments:
        cells = labelled[values == segment.label]
        measured = cells[depths[cells] > 0]
        raised = heights[measured][heights[measured] > LEVEL]  # not the table, where it shows between fingers
        stands = np.count_nonzero(raised < MIN_HEIGHT) >= MIN_FOOT_SHARE * len(raised)
        pieces.append(Piece(segment, cells, measured, bool(stands)))
    return pieces


def _without_scraps(pieces: list[Piece], arm: np.ndarray, bodies: Bodies) -> list[Piece]:
    """Less what lies along the arm and is no piece of its body: black parts, shadows in depth, and loose cables."""
    depths, size = bodies.points[..., 2], np.count_nonzero(arm)
    beside = cv2.dilate(np.where(arm, depths, 0), NEIGHBOURS, iterations=SCRAP_CELLS).ravel()

    def is_scrap(piece: Piece) -> bool:
        if piece.share_in(arm) > MIN_PART_SHARE or len(piece.cells) > size or not beside[piece.cells].any():
            return False
        if len(piece.measured) < len(piece.cells) / 2:
            return True
        own = depths.ravel()[piece.measured]
        near = (abs(own - beside[piece.measured]) < MAX_SCRAP_GAP).any()
        return bool(near and bodies.area(own) < (MAX_STANDING_SCRAP_AREA if piece.stands else MAX_SCRAP_AREA))

    return [piece for piece in pieces if not is_scrap(piece)]


def _over_the_table(
    pieces: list[Piece], arm: np.ndarray, scene: Scene, bodies: Bodies, labels: np.ndarray
) -> list[Piece]:
    """Less a robot's stand and cables: low pieces beyond the table's edge that are partial, or touch the arm."""
    heights = bodies.heights.ravel()
    low = [
        (piece.segment.partial or piece.share_in(arm) > 0) and heights[piece.cells].max(initial=0) < MIN_EDGE_HEIGHT
        for piece in pieces
    ]
    if not any(low) or (table := table_cells(scene, bodies, labels)) is None:
        return pieces
    outside = cv2.erode(table, NEIGHBOURS) == 0
    return [
        one
        for one, is_low in zip(pieces, low, strict=True)
        if not (is_low and one.segment.support == 0 and one.share_in(outside) > MIN_OUTSIDE_SHARE)
    ]


def _brought_in(pieces: list[Piece], arm: np.ndarray, bodies: Bodies, colour: np.ndarray) -> list[Piece]:
    """The piece that is farthest from where the arm enters, if it does not look like the rest of the arm."""
    if not pieces:
        return []
    points, entry = bodies.points.reshape(-1, 3), bodies.points[arm & bodies.at_edge].mean(axis=0)
    last = max(pieces, key=lambda piece: np.linalg.norm(points[piece.measured] - entry, axis=1).max())
    rest = np.setdiff1d(np.flatnonzero(arm), last.cells, assume_unique=True)
    own, other = (histogram(colour_bins(colour.reshape(-1, 3)[cells])) for cells in (last.measured, rest))
    return [last] if overlap(own, other) < MAX_COLOUR_OVERLAP else []


def _gripped(bodies: Bodies, labels: np.ndarray) -> list[np.ndarray]:
    """The cells of small bodies that hang from the robot's known links, and that no segment has taken."""
    measures, found = bodies.measures, []
    hanging = (measures["at_robot"] > 0) & (measures["edge_height"] == 0) & (measures["standing"] <= measures["free"])
    for body in np.flatnonzero(hanging):
        mask = bodies.ids == body
        fits = MIN_GRIPPED_AREA < bodies.area(bodies.points[mask, 2]) < MAX_GRIPPED_AREA
        if fits and cv2.erode(mask.view(np.uint8), NEIGHBOURS).any() and not labels[mask].any():
            found.append(mask)
    return found


def _in_pixels(mask: np.ndarray, bodies: Bodies, scene: Scene) -> np.ndarray:
    """A mask of cells as one of the frame's pixels, whose outline follows the frame's depth."""
    frame, step = scene.frame, bodies.step
    x, y, width, height = cv2.boundingRect(cv2.dilate(mask.view(np.uint8), NEIGHBOURS))
    cells, window = (
        np.s_[y : y + height, x : x + width],
        np.s_[y * step : (y + height) * step, x * step : (x + width) * step],
    )
    inside, depth = mask[cells].astype(np.float32), frame.depth[window]
    weight, total = (
        cv2.resize(image, None, fx=step, fy=step)[: depth.shape[0], : depth.shape[1]]
        for image in (inside, inside * bodies.points[cells][..., 2])
    )
    pixels = np.zeros(frame.depth.shape, bool)
    pixels[window] = (weight > 0.25) & (abs(total - depth * weight) < 0.02 * weight)
    return pixels if frame.robot is None else pixels & ~frame.robot
