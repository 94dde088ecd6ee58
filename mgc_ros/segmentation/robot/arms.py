"""Drop arms that reach in from the image's edge, with no model of them, and keep what a gripper or a hand holds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import NamedTuple

import cv2
import numpy as np

from mgc_ros.records.scene import Scene, Segment
from mgc_ros.segmentation.editing import keep_segments
from mgc_ros.segmentation.limits import Limits
from mgc_ros.segmentation.masks.mask_segments import add_partial_segment
from mgc_ros.segmentation.robot.bodies import Bodies, find_bodies
from mgc_ros.segmentation.robot.cells import NEIGHBOURS, Cells, cells_of
from mgc_ros.segmentation.robot.colours import colour_bins, histogram, overlap
from mgc_ros.segmentation.robot.entering import MIN_EDGE_HEIGHT, MIN_OUTSIDE_SHARE, find_arms, table_cells
from mgc_ros.segmentation.robot.held import RecentThings

ARM_MEMORY_FRAMES = 60
MIN_PART_SHARE = 0.25  # of a segment's cells, from which it is a piece of an arm or of a held thing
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
        return np.count_nonzero(mask.take(self.measured)) / max(len(self.cells), 1)


class ArmFilter:
    """Give it the scenes of one camera in order: it knows a held thing by how that looked before it was picked up."""

    def __init__(self) -> None:
        self._things = RecentThings()
        self._frame = 0
        self._arm_frames: np.ndarray = np.empty((0, 0), np.int32)  # when each cell was last shown to be an arm's

    def apply(self, scene: Scene, limits: Limits) -> Scene:
        """The scene with no segment on an arm. What an arm holds or touches is `partial`, so is not learned."""
        if not scene.supports or min(scene.labels.shape) < 2:
            return scene
        cells = cells_of(scene)
        bodies = find_bodies(cells)
        free, kept, held = scene.segments, scene.segments, []
        if (arm := self._arm_cells(scene, cells, bodies)) is not None:
            pieces = _over_the_table(_without_scraps(_pieces(scene.segments, cells), arm, cells), arm, scene, cells)
            touched = [piece for piece in pieces if piece.share_in(arm)]
            free = tuple(piece.segment for piece in pieces if not piece.share_in(arm))
        self._things.update(free, cells)
        if scene.frame.robot is not None and scene.frame.masks is None:
            held = _gripped(cells, bodies)
        if arm is not None:
            found, touching = self._part_from(arm, touched, cells, bodies)
            held, kept = held + found, (*free, *(replace(piece.segment, partial=True) for piece in touching))
        if not held and len(free) == len(scene.segments):
            return scene
        masks = [_in_pixels(mask, cells, scene) for mask in held]
        scene = keep_segments(scene, sorted(kept, key=lambda one: one.label), reduce(or_, masks) if masks else None)
        for mask in masks:
            scene = add_partial_segment(scene, mask & (scene.labels == 0), limits)
        return scene

    def _arm_cells(self, scene: Scene, cells: Cells, bodies: Bodies) -> np.ndarray | None:
        """A mask of the cells of all arms, or None if there is no arm."""
        if self._arm_frames.shape != cells.depth.shape:
            self._arm_frames = np.full(cells.depth.shape, -ARM_MEMORY_FRAMES, np.int32)
        self._frame += 1
        proven, arms = find_arms(scene, cells, bodies, self._arm_frames >= self._frame - ARM_MEMORY_FRAMES)
        if not arms.any():
            return None
        self._arm_frames[proven.take(bodies.ids)] = self._frame
        return arms.take(bodies.ids)

    def _part_from(
        self, arm: np.ndarray, touched: list[Piece], cells: Cells, bodies: Bodies
    ) -> tuple[list[np.ndarray], list[Piece]]:
        """The cells of the known things that the arm holds, and the segments on it that are other things."""
        whole = arm.copy()
        for piece in touched:
            whole.flat[piece.measured] |= piece.share_in(arm) > MIN_PART_SHARE
        held = self._things.find_in(whole, cells, bodies)
        others = [piece for piece in touched if all(piece.share_in(mask) < MIN_PART_SHARE for mask in held)]
        inner = [
            piece for piece in others if piece.share_in(arm) > MIN_PART_SHARE and not piece.share_in(bodies.at_edge)
        ]
        beside = [piece for piece in others if piece.share_in(arm) <= MIN_PART_SHARE]
        standing = [piece for piece in inner if piece.stands]
        return held, beside + (standing if held or standing else _brought_in(inner, arm, cells, bodies))


def _pieces(segments: Sequence[Segment], cells: Cells) -> list[Piece]:
    labelled, stands = np.flatnonzero(cells.labels > 0), cells.stands.tolist()
    values, depths, pieces = cells.labels.ravel()[labelled], cells.depth.ravel(), []
    for segment in segments:
        own = labelled[values == segment.label]
        pieces.append(Piece(segment, own, own[depths[own] > 0], stands[segment.label]))
    return pieces


def _without_scraps(pieces: list[Piece], arm: np.ndarray, cells: Cells) -> list[Piece]:
    """Less what lies along the arm and is no piece of its body: black parts, shadows in depth, and loose cables."""
    depths, size = cells.depth, np.count_nonzero(arm)
    beside = cv2.dilate(np.where(arm, depths, 0), NEIGHBOURS, iterations=SCRAP_CELLS).ravel()

    def is_scrap(piece: Piece) -> bool:
        if piece.share_in(arm) > MIN_PART_SHARE or len(piece.cells) > size or not beside[piece.cells].any():
            return False
        if len(piece.measured) < len(piece.cells) / 2:
            return True
        own = depths.ravel()[piece.measured]
        near = (abs(own - beside[piece.measured]) < MAX_SCRAP_GAP).any()
        return bool(near and cells.area(own) < (MAX_STANDING_SCRAP_AREA if piece.stands else MAX_SCRAP_AREA))

    return [piece for piece in pieces if not is_scrap(piece)]


def _over_the_table(pieces: list[Piece], arm: np.ndarray, scene: Scene, cells: Cells) -> list[Piece]:
    """Less a robot's stand and cables: low pieces beyond the table's edge that are partial, or touch the arm."""
    heights = cells.heights.ravel()
    low = [
        (piece.segment.partial or piece.share_in(arm) > 0) and heights[piece.cells].max(initial=0) < MIN_EDGE_HEIGHT
        for piece in pieces
    ]
    if not any(low) or (table := table_cells(scene, cells)) is None:
        return pieces
    outside = cv2.erode(table, NEIGHBOURS) == 0
    return [
        one
        for one, is_low in zip(pieces, low, strict=True)
        if not (is_low and one.segment.support == 0 and one.share_in(outside) > MIN_OUTSIDE_SHARE)
    ]


def _brought_in(pieces: list[Piece], arm: np.ndarray, cells: Cells, bodies: Bodies) -> list[Piece]:
    """The piece that is farthest from where the arm enters, if it does not look like the rest of the arm."""
    if not pieces:
        return []
    entry = cells.points(np.flatnonzero(arm & bodies.at_edge)).mean(axis=0)
    last = max(pieces, key=lambda piece: np.linalg.norm(cells.points(piece.measured) - entry, axis=1).max())
    own = cells.labels == last.segment.label
    looks, rest = (histogram(colour_bins(cells.colour, mask)) for mask in (own & (cells.depth > 0), arm & ~own))
    return [last] if overlap(looks, rest) < MAX_COLOUR_OVERLAP else []


def _gripped(cells: Cells, bodies: Bodies) -> list[np.ndarray]:
    """The cells of small bodies that hang from the robot's known links, and that no segment has taken."""
    hanging = (bodies.at_robot > 0) & (bodies.edge_height == 0) & (bodies.standing <= bodies.free)
    masks = (
        bodies.ids == body
        for body in np.flatnonzero(hanging & (bodies.labelled == 0) & (bodies.size >= NEIGHBOURS.size))
    )
    return [
        mask
        for mask in masks
        if MIN_GRIPPED_AREA < cells.area(cells.depth[mask]) < MAX_GRIPPED_AREA
        and cv2.erode(mask.view(np.uint8), NEIGHBOURS).any()
    ]


def _in_pixels(mask: np.ndarray, cells: Cells, scene: Scene) -> np.ndarray:
    """A mask of cells as one of the frame's pixels, whose outline follows the frame's depth."""
    frame, step = scene.frame, cells.step
    x, y, width, height = cv2.boundingRect(cv2.dilate(mask.view(np.uint8), NEIGHBOURS))
    coarse, window = (
        np.s_[y : y + height, x : x + width],
        np.s_[y * step : (y + height) * step, x * step : (x + width) * step],
    )
    inside, depth = mask[coarse].astype(np.float32), frame.depth[window]
    weight, total = (
        cv2.resize(image, None, fx=step, fy=step)[: depth.shape[0], : depth.shape[1]]
        for image in (inside, inside * cells.depth[coarse])
    )
    pixels = np.zeros(frame.depth.shape, bool)
    pixels[window] = (weight > 0.25) & (abs(total - depth * weight) < 0.02 * weight)
    return pixels if frame.robot is None else pixels & ~frame.robot
