"""Decide which surfaces hold things, and measure the height map over all of them."""

import math

import cv2
import numpy as np

from mgc_ros.records.scene import Support
from mgc_ros.segmentation.grid import Grid
from mgc_ros.segmentation.surfaces.container_search.containers import (
    MAX_FOOT,
    choose_rims,
    container_floor,
    corners_of,
    height_of,
)
from mgc_ros.segmentation.surfaces.container_search.rims import find_rims
from mgc_ros.segmentation.surfaces.height_map import HOLE, ROOM_WALL, WALL, HeightMap
from mgc_ros.segmentation.surfaces.heights import add_support, cut_to_table, measure_heights
from mgc_ros.segmentation.surfaces.level_search.hidden_table import HiddenTable
from mgc_ros.segmentation.surfaces.level_search.ledges import find_ledges
from mgc_ros.segmentation.surfaces.level_search.level_surfaces import level_surfaces
from mgc_ros.segmentation.surfaces.level_search.levels import find_levels, survey
from mgc_ros.segmentation.surfaces.surface import Surface, contains, edges_of, lies_within, middle_of, outline_in_space
from mgc_ros.segmentation.surfaces.table_search.table import Table
from mgc_ros.segmentation.surfaces.table_search.table_choice import TABLE_HEIGHT
from mgc_ros.segmentation.surfaces.walls import mark_legs, mark_room_walls, spread_walls

MAX_SUPPORTS = ROOM_WALL - WALL
BOARD_AREA, PLATFORM_AREA = 0.064, 0.14  # m² from which a thin or a thick thing that holds others is no object
MIN_BOARD_FILL = 0.76  # the share of its bounding rectangle that a board fills; a disc does, loose papers do not
BOARD_HEIGHT = 0.05  # metres
MIN_STANDING_CELLS = 6
MIN_LEDGE_LENGTH = 0.55  # metres: longer than a chair's back or most boxes
NEAR = 0.03  # metres: surfaces that differ by less in height may be one, which the sensor has warped
HEADROOM = 0.08  # metres: a rim this near to a board above is the edge of a shelf's compartment
LEG_HEIGHT = 0.55  # metres: what stands under a support that is this high is taken for its legs
NEAR_PLANE = np.array([-np.inf, -np.inf, 0.02])  # a corner behind the camera is drawn as if at this depth


def find_supports(
    grid: Grid, table: Table, log_colour: np.ndarray, max_size: float, hidden: HiddenTable | None
) -> tuple[HeightMap, list[Support]]:
    """The height map, and the supports that its indices stand for. The first is the table.

    `hidden` is given where the table itself is not seen.
    """
    search = SupportSearch(grid, table, max_size, hidden)
    # A tray's floor would pass for a board, and a flat thing in a tote for a small table. So containers come first.
    search.add_furniture(large_only=True)
    search.add_ledges()
    search.add_containers()
    search.add_furniture(large_only=False)
    search.add_containers()
    first_board = len(search.surfaces)
    search.add_boards()
    height_map, surfaces = search.height_map, search.surfaces
    parents = [search.base_of(surface) for surface in surfaces]
    floor = min(range(len(surfaces)), key=lambda index: surfaces[index].level)
    for index, (surface, parent) in enumerate(zip(surfaces, parents, strict=True)):
        if parent in (-1, floor) and surface.level - surfaces[floor].level > LEG_HEIGHT:
            mark_legs(height_map, surface.edges, surface.level, floor, index)
    spread_walls(height_map, log_colour, first_board)
    supports = [
        Support(surface.plane, outline_in_space(surface, table.axes), parent, surface.rim)
        for surface, parent in zip(surfaces, parents, strict=True)
    ]
    for index in sorted(range(len(surfaces)), key=lambda one: surfaces[one].level):
        # On the floor beside a table, what shows only in colour is far more often a tile or a stain than a thing.
        if surfaces[index].level > -LEG_HEIGHT or surfaces[index].rim:
            cover_holes(height_map, grid, supports[index], index, len(supports) == 1)
    return height_map, supports


class SupportSearch:
    """The supports of one frame that are known so far, and the height map over them. It starts with the table."""

    def __init__(self, grid: Grid, table: Table, max_size: float, hidden: HiddenTable | None) -> None:
        self.grid, self.table, self.max_size = grid, table, max_size
        self.height_map = measure_heights(grid, table)
        self.levels = find_levels(self.height_map, table, grid.focal)
        corners, self.candidates = level_surfaces(self.levels, table)
        corners = hidden.corners if hidden else corners
        self.surfaces = [Surface(table.plane, table.surface, table.noise, corners, edges_of(corners), 0.0, 0.0)]
        self.searched = 0  # how many of the surfaces have been searched for containers
        mark_room_walls(self.height_map, grid, table.walls, False)
        if hidden:
            mark_room_walls(self.height_map, grid, hidden.dividers, True)
        cut_to_table(self.height_map, self.surfaces[0].edges, 2 * max_size)

    def add(self, surface: Surface) -> None:
        if len(self.surfaces) < MAX_SUPPORTS:
            add_support(self.height_map, self.grid, surface, len(self.surfaces), self.max_size)
            self.surfaces.append(surface)

    def base_of(self, surface: Surface) -> int:
        """The index of the highest support that lies under the middle of a surface, or -1."""
        under = [
            (other.level, index)
            for index, other in enumerate(self.surfaces)
            if other is not surface
            and other.level < surface.level + NEAR * (surface.rim > 0 == other.rim)
            and contains(other.corners, surface.corners)
        ]
        return max(under, default=(0, -1))[1]

    def is_contained(self, surface: Surface) -> bool:
        return any(
            one.rim
            and -NEAR < surface.level - one.level < one.rim + TABLE_HEIGHT
            and contains(one.corners, surface.corners)
            for one in self.surfaces
        )

    def add_furniture(self, large_only: bool) -> None:
        """Add the levels that are larger than any object; or else those that stand clear of the known supports."""
        rest = []
        for index, surface in self.candidates:
            middle = np.array([*middle_of(surface.corners), 1], np.float32)
            rises = [surface.level - one.level for one in self.surfaces if min((one.edges @ middle).tolist()) > -NEAR]
            distinct = self.levels.crisp[index] or lies_within(self.surfaces[0].corners, surface.corners)
            if self.is_contained(surface) or (any(abs(rise) < NEAR for rise in rises) and not distinct):
                continue
            sides = cv2.minAreaRect(surface.corners)[1]
            large = max(sides) > self.max_size and is_broad(surface)
            if large or not (large_only or any(0 < rise < TABLE_HEIGHT for rise in rises)):
                self.add(surface)
            else:
                rest.append((index, surface))
        self.candidates = rest

    def add_ledges(self) -> None:
        for ledge, standing, through in find_ledges(self.height_map, self.levels, self.table, MIN_LEDGE_LENGTH):
            known = any(
                abs(one.level - ledge.level) < 2 * NEAR and cv2.intersectConvexConvex(one.corners, ledge.corners)[0] > 0
                for one in [*self.surfaces, *(surface for _, surface in self.candidates if is_broad(surface))]
            )
            if through < standing / 2 and not known:
                self.add(ledge)

    def add_containers(self) -> None:
        for index, base in list(enumerate(self.surfaces))[self.searched :]:
            if len(rims := find_rims(self.height_map, index)):
                taken = [one.corners for one in self.surfaces if one.rim]
                for rim in choose_rims(rims, taken, self.height_map, self.grid, self.table, base.level):
                    self._add_container(rim, base)
        self.searched = len(self.surfaces)

    def _add_container(self, rim: np.ndarray, base: Surface) -> None:
        top, corners = base.level + height_of(rim), corners_of(rim)
        lids = (one for one in self.surfaces if one.level > base.level + NEAR and abs(one.level - top) < HEADROOM)
        if len(self.surfaces) == MAX_SUPPORTS or any(contains(one.corners, corners) for one in lids):
            return
        small = cv2.contourArea(corners) < PLATFORM_AREA / 2 or height_of(rim) < BOARD_HEIGHT
        if small and self._is_lidded(corners, base.level, top):
            return
        if base is self.surfaces[0] and lies_within(base.corners, corners):  # the table was its floor, or a thing in it
            self.surfaces[0] = container_floor(self.height_map, rim, base, 0)
            add_support(self.height_map, self.grid, self.surfaces[0], 0, self.max_size)
        else:
            self.add(container_floor(self.height_map, rim, base, len(self.surfaces)))

    def _is_lidded(self, corners: np.ndarray, bottom: float, top: float) -> bool:
        """Is hardly anything seen in the lower half of what has this outline?"""
        cells, edges = self.levels.cells, edges_of(corners)
        inside = (cells[:, 3] > 0) & ((cells[:, :2] @ edges[:, :2].T + edges[:, 2]).min(axis=1) > NEAR)
        return bool(np.count_nonzero(cells[inside, 2] < (bottom + top) / 2) < 0.1 * np.count_nonzero(inside))

    def add_boards(self) -> None:
        """Add the tops of broad things that hold others."""
        for index, surface in self.candidates:
            thin = surface.level - self.surfaces[max(self.base_of(surface), 0)].level < BOARD_HEIGHT
            area, bounds = cv2.contourArea(surface.corners), math.prod(cv2.minAreaRect(surface.corners)[1])
            broad = is_broad(surface) or (thin and area > max(BOARD_AREA, MIN_BOARD_FILL * bounds))
            if broad and self.levels.crisp[index] and not self.is_contained(surface):
                _, standing, _ = survey(
                    self.levels.cells, self.table.plane[3], self.levels.planes[index], surface.edges
                )
                if standing >= MIN_STANDING_CELLS:
                    self.add(surface)


def is_broad(surface: Surface) -> bool:
    return cv2.contourArea(surface.corners) > PLATFORM_AREA


def cover_holes(height_map: HeightMap, grid: Grid, support: Support, index: int, alone: bool) -> None:
    """Note where the rays meet a support within its outline, and give it the holes there.

    A container's walls hide what it stands on, so a hole in them is no thing that lies there.
    """

    def filled(points: np.ndarray, image: np.ndarray | None = None) -> np.ndarray:
        pixels = np.rint(grid.camera.project(np.maximum(points, NEAR_PLANE))).astype(np.int32)
        return cv2.fillConvexPoly(
            np.zeros_like(height_map.support) if image is None else image, cv2.convexHull(pixels), (1,)
        )

    if alone and not support.rim:
        filled(support.outline, height_map.over_table)
        return
    within = filled(support.outline)
    if support.rim:
        outwards = support.outline - support.outline.mean(axis=0)
        opening = support.outline + support.rim * support.plane[:3]
        lip = MAX_FOOT * outwards / np.linalg.norm(outwards, axis=1, keepdims=True)
        height_map.over_table[...] &= ~filled(np.r_[support.outline, opening + lip])
        within &= filled(opening)
    height_map.over_table[...] |= within
    cv2.copyTo(np.full_like(within, index), within & (height_map.pixel_type == HOLE), height_map.support)
