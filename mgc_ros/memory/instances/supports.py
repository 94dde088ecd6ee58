"""Keep the supports in the map, each with a lasting id and all of its outline that has been seen."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from mgc_ros.memory.instances.geometry.poses import carried, length, local, upright
from mgc_ros.memory.instances.geometry.visibility import PRESENT, RECOLOURED, THROUGH, DepthView
from mgc_ros.memory.storage.map.map_entries import Submap, SupportEntry
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import CoarseScene
from mgc_ros.records.scene import Support
from mgc_ros.support.geometry import rigid

SAME_LEVEL_METRES, MIN_NORMAL_COSINE = 0.03, 0.97
MIN_SHARED_AREA = 0.3  # of the smaller outline
OUTLINE_METRES = 0.01  # an outline is simplified by this much, and left as it is if it would grow by less
CONFIRMED, MAX_EVIDENCE = 3, 8  # looks for it, less looks against it
BORDER_CELLS = 3
MAX_SUPPORTS = 500


@dataclass(eq=False)
class Surface(SupportEntry):
    """Its id is -1 until it is confirmed."""

    evidence: int = MAX_EVIDENCE
    movable: bool = False  # it stands on another support, as a tray does


class Supports:
    def __init__(self, take_id: Callable[[], int]) -> None:
        self._surfaces: list[Surface] = []
        self._take_id = take_id
        self.unsaved = False

    def take(self, stored: Iterable[SupportEntry], replaced: Callable[[SupportEntry], bool]) -> None:
        """Add those of the file. They take the place of all that are to be `replaced`, and else only add to them."""
        self._surfaces = [it for it in self._surfaces if not replaced(it)]
        known = {it.id for it in self._surfaces}
        self._surfaces[:0] = [Surface(**vars(it), movable=it.rim > 0) for it in stored if it.id not in known]

    def confirmed(self) -> list[SupportEntry]:
        return [surface for surface in self._surfaces if surface.id != UNKNOWN]

    def clear(self, submap: Submap) -> None:
        self._surfaces, self.unsaved = [it for it in self._surfaces if it.submap is not submap], True

    def update(self, submap: Submap, scene: CoarseScene, camera_pose: np.ndarray, view: DepthView) -> list[int]:
        """Gives an id for each of the scene's supports. The top of an object has that of the support below it."""
        reach = scene.depth.max(initial=0) / 1000
        nearby = [
            it
            for it in self._surfaces
            if it.submap is submap and length(it.pose[:3, 3] - camera_pose[:3, 3]) < reach + max(it.size.tolist())
        ]
        found: dict[int, Surface] = {}
        for index, support in enumerate(scene.supports):
            if not support.label and len(support.outline) >= 3:
                found[index] = self._absorb(submap, support, scene, camera_pose, view, nearby)
        for surface in nearby:
            if surface not in found.values():
                surface.evidence -= surface.id == UNKNOWN or _is_absent(surface, view)
        if any(surface.evidence <= 0 for surface in nearby) or len(self._surfaces) > MAX_SUPPORTS:
            self._surfaces, self.unsaved = [it for it in self._surfaces if it.evidence > 0][-MAX_SUPPORTS:], True
        ids = [found[index].id if index in found else UNKNOWN for index in range(len(scene.supports))]
        for index, support in enumerate(scene.supports):
            if support.label and support.parent >= 0:
                ids[index] = ids[support.parent]
        return ids

    def _absorb(
        self,
        submap: Submap,
        support: Support,
        scene: CoarseScene,
        camera_pose: np.ndarray,
        view: DepthView,
        nearby: list[Surface],
    ) -> Surface:
        corners = carried(support.outline, camera_pose)
        normal, movable = camera_pose[:3, :3] @ support.plane[:3], support.parent >= 0
        middle = _mean(corners)
        same = [it for it in nearby if it.evidence > 0 and _is_part(it, corners, middle, normal, movable, support.rim)]
        if not same:
            x = _cross(np.eye(3)[int(abs(normal[1]) < 0.9)], normal)
            x /= length(x)
            pose = rigid(np.array([x, _cross(normal, x), normal]).T, middle)
            surface = Surface(UNKNOWN, submap, pose, np.zeros(2), np.empty((0, 2), np.float32), support.rim, 1, movable)
            self._surfaces.append(surface)
            self._set_outline(surface, corners)
            return surface
        surface, *others = same  # the oldest keeps its id
        surface.evidence = min(surface.evidence + 1, MAX_EVIDENCE)
        if surface.id == UNKNOWN and surface.evidence >= CONFIRMED:
            surface.id, self.unsaved = self._take_id(), True
        for other in others:
            other.evidence = 0
        self._level(surface, corners, normal, view.slack)
        flat, tolerance = local(corners, surface.pose)[:, :2].astype(np.float32), 2 * OUTLINE_METRES + view.slack
        grown = _beyond(flat, surface.outline) > tolerance
        differs = grown or _beyond(surface.outline, flat) > tolerance
        if differs and ((movable and _is_in_view(support, scene)) or _shares(surface, view)[0] > 0.25):
            self._set_outline(surface, corners)
        elif others or grown:
            known = [it.outline @ it.pose[:3, :2].T + it.pose[:3, 3] for it in same]
            self._set_outline(surface, np.concatenate([corners, *known]))
        if abs(support.rim - surface.rim) > OUTLINE_METRES and support.rim:
            surface.rim, self.unsaved = (surface.rim + float(support.rim)) / 2, True
        return surface

    def _level(self, surface: Surface, corners: np.ndarray, normal: np.ndarray, slack: float) -> None:
        """Move its plane part of the way to the one that is seen."""
        heights = local(corners, surface.pose)[:, 2].tolist()
        if max(map(abs, heights)) > OUTLINE_METRES / 2 + slack:
            pose, middle = surface.pose.copy(), _mean(corners)
            turn = cv2.Rodrigues(0.2 * _cross(pose[:3, 2], normal))[0]
            pose[:3, 3] = middle + turn @ (pose[:3, 3] - middle) + 0.2 * sum(heights) / len(heights) * normal
            pose[:3, :3] = turn @ pose[:3, :3]
            surface.pose, self.unsaved = pose, True

    def _set_outline(self, surface: Surface, corners: np.ndarray) -> None:
        hull = cv2.convexHull(local(corners, surface.pose)[:, :2].astype(np.float32))
        simpler = cv2.approxPolyDP(hull, OUTLINE_METRES / 2, True)
        hull = simpler if len(simpler) >= 3 else hull
        (x, y), sides, degrees = cv2.minAreaRect(hull)
        box = upright(math.radians(degrees), 0, 0, 0)
        box[:2, 3] = x, y
        surface.outline = ((hull[:, 0] - (x, y)) @ box[:2, :2]).astype(np.float32)
        surface.pose, surface.size, self.unsaved = surface.pose @ box, np.array(sides), True


def _is_part(
    surface: Surface, corners: np.ndarray, middle: np.ndarray, normal: np.ndarray, movable: bool, rim: float
) -> bool:
    """Whether an outline shows this surface. A tray lies level with its table, but is not part of it."""
    up = surface.pose[:3, 2]
    if abs(up @ (middle - surface.pose[:3, 3])) > SAME_LEVEL_METRES or up @ normal < MIN_NORMAL_COSINE:
        return False
    flat = cv2.convexHull(local(corners, surface.pose)[:, :2].astype(np.float32))
    areas = cv2.contourArea(flat), cv2.contourArea(surface.outline)
    alike = (movable or rim > 0) == (surface.movable or surface.rim > 0)
    return cv2.intersectConvexConvex(flat, surface.outline)[0] > MIN_SHARED_AREA * (min if alike else sum)(areas)


def _beyond(corners: np.ndarray, outline: np.ndarray) -> float:
    """Metres by which the farthest corner lies outside an outline."""
    return -min(cv2.pointPolygonTest(outline, corner, True) for corner in corners.tolist())


def _is_in_view(support: Support, scene: CoarseScene) -> bool:
    pixels = scene.camera.project(support.outline)
    return bool(((pixels > BORDER_CELLS) & (pixels < np.array(scene.depth.shape[::-1]) - BORDER_CELLS)).all())


def _is_absent(surface: Surface, view: DepthView) -> bool:
    """For one that has not been found. A tray leaves the table behind at its own level."""
    through, level = _shares(surface, view)
    return through > 0.5 or (surface.movable and through + level > 0.8)


def _shares(surface: Surface, view: DepthView) -> tuple[float, float]:
    """Of points between its middle and its corners: the shares that are seen through, and that are seen."""
    outline, middle = surface.outline, _mean(surface.outline)
    points = np.zeros((2 * len(outline), 3), np.float32)
    points[::2, :2], points[1::2, :2] = 0.4 * outline + 0.6 * middle, 0.8 * outline + 0.2 * middle
    lenient = view._replace(slack=view.slack + SAME_LEVEL_METRES)
    seen = lenient.verdicts(surface.pose, points, np.zeros(points.shape, np.uint8)).tolist()
    return seen.count(THROUGH) / len(seen), (seen.count(PRESENT) + seen.count(RECOLOURED)) / len(seen)


def _mean(points: np.ndarray) -> np.ndarray:
    return points.sum(axis=0) / len(points)


def _cross(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Ten times as quick as np.cross."""
    (a, b, c), (d, e, f) = one.tolist(), other.tolist()
    return np.array([b * f - c * e, c * d - a * f, a * e - b * d])
