"""The object map's contents as they are stored, and how they are reported, whether from RAM or from the file."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mgc_ros.memory.storage.registry import Registry
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import GONE, HIDDEN, VISIBLE, Instance, MappedSupport
from mgc_ros.records.naming import UnknownName, class_number, meant

# The score's factors are choices about risk, not fitted: whatever leaves a place in doubt takes it below one half.
JUST_HIDDEN, LONG_HIDDEN, HIDDEN_SECONDS = 0.9, 0.3, 4 * 3600.0  # it falls from one to the other at this pace
TRUSTED_SHIFT, DOUBTED_SHIFT = 0.03, 0.08  # metres by which the whole map has been moved since a thing was seen
IN_DOUBT = 0.45
STALE_SECONDS = 1.5  # with no frame for so long, nothing is visible
RESTARTING_FRAME = re.compile(r"odom|camera_init", re.IGNORECASE)


@dataclass(eq=False)
class Submap:
    """The part of the map that lies in one frame. Its places are kept in coordinates of its own, which never jump."""

    frame_id: str
    anchored: bool  # if false, `frame_id` moves with a camera
    origin: np.ndarray = field(default_factory=lambda: np.eye(4))  # its own coordinates → `frame_id`

    @property
    def lasts(self) -> bool:
        """Whether `frame_id` can be taken to mean the same after a restart."""
        return self.anchored and not RESTARTING_FRAME.search(self.frame_id)


@dataclass(frozen=True, eq=False)
class Shape:
    """A fused cloud in the frame of its box, with at most one point for each voxel."""

    points: np.ndarray  # (n, 3) float32 metres
    colours: np.ndarray  # (n, 3) uint8, BGR
    weights: np.ndarray  # (n,) uint8: how many measured points each stands for
    voxel: float  # metres
    strays: int = 0  # the last so many points lie outside the box. They wait for others that bear them out

    @cached_property
    def cloud(self) -> tuple[np.ndarray, np.ndarray]:
        """The points and colours without the strays."""
        return self.points[: len(self.points) - self.strays], self.colours[: len(self.points) - self.strays]


@dataclass(eq=False)
class MapEntry:
    """An instance."""

    id: int
    submap: Submap
    pose: np.ndarray  # its box's frame → the submap's coordinates
    size: np.ndarray
    shape: Shape
    signatures: np.ndarray  # (a few, size) float32
    first_seen: int = 0
    last_seen: int = 0
    born_at: float = 0.0  # seconds on the map's own clock, which never runs backwards as stamps may
    seen_at: float = 0.0
    seen_position: np.ndarray = field(default_factory=lambda: np.zeros(3))  # as it was reported then
    state: str = VISIBLE
    located: bool = True
    presence: float = 1.0  # the probability that it is at its place, by what has been seen since
    class_id: int = UNKNOWN
    class_score: float = 0.0
    anchors: tuple[int, ...] = ()  # the stored views most like it. It goes where they go, when a class is split
    support: int = UNKNOWN
    ignored: bool = False  # it is of some ignored class, whose id labels do not give. Such an entry is not stored


@dataclass(eq=False)
class SupportEntry:
    """A support."""

    id: int
    submap: Submap
    pose: np.ndarray  # its surface's frame → the submap's coordinates
    size: np.ndarray  # (2,)
    outline: np.ndarray  # (corners, 2) float32, in the surface's frame
    rim: float


def classes_named(name: str | int, registry: Registry) -> list[int]:
    """The living classes that a class's name, a kind's name or a class's id stands for."""
    classes, kinds = registry.classes, registry.kinds
    known = {*classes.names.values(), *kinds.names.values()}
    if isinstance(name, str) and (names := meant(name, known)):
        of_kind = {item for item, text in kinds.names.items() if text in names}
        shown = [
            item
            for item, text in classes.display_names.items()
            if text in names or classes.entries[item].kind in of_kind
        ]
        return [member for item in shown for member in classes.members[item]]
    if (number := class_number(name)) is None or classes.resolve(number) == UNKNOWN:
        raise UnknownName(str(name), known)
    return classes.namesakes(number)


def reported(entries: Iterable[MapEntry], registry: Registry, clock: float, ignored: bool = False) -> list[Instance]:
    """The entries as users get them, at the time `clock`. Those of ignored classes are left out, or have no class."""
    classes, found = registry.classes, []
    for entry in entries:
        shown, kind = classes.display_id(entry.class_id), registry.kind_of(entry.class_id)
        if entry.ignored if shown == UNKNOWN else classes.entries[shown].ignored:
            if not ignored:
                continue
            shown = kind = UNKNOWN
        pose, age = entry.submap.origin @ entry.pose, max(clock - entry.seen_at, 0.0)
        state = HIDDEN if entry.state == VISIBLE and (age > STALE_SECONDS or not entry.located) else entry.state
        score = entry.presence * (entry.class_score if shown != UNKNOWN else 1) * (entry.located and state != GONE)
        if state == HIDDEN:
            shift = math.dist(pose[:3, 3].tolist(), entry.seen_position.tolist())
            doubt = min(max((shift - TRUSTED_SHIFT) / (DOUBTED_SHIFT - TRUSTED_SHIFT), 0), 1)
            score *= LONG_HIDDEN + (JUST_HIDDEN - LONG_HIDDEN) * math.exp(-age / HIDDEN_SECONDS)
            score *= 1 - doubt * (1 - IN_DOUBT)
        place = entry.submap.frame_id, pose, entry.size, entry.first_seen, entry.last_seen
        label = shown, classes.name(shown), kind, registry.kinds.name(kind)
        cloud = entry.shape.cloud
        found.append(Instance(entry.id, state, *place, age, score, *label, entry.support, entry.located, *cloud))
    return found


def reported_support(entry: SupportEntry) -> MappedSupport:
    pose = entry.submap.origin @ entry.pose
    outline = entry.outline @ pose[:3, :2].T + pose[:3, 3]
    return MappedSupport(entry.id, entry.submap.frame_id, pose, entry.size, outline, entry.rim)
