"""One instance in the live map: how a sighting changes its place, its shape and its class."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from mgc_ros.memory.instances.geometry.fusion import COMPARED_POINTS, Fit, boxed, fit_of, fused, pose_within
from mgc_ros.memory.instances.geometry.poses import beyond_box, carried, inverted, length
from mgc_ros.memory.instances.geometry.visibility import THROUGH, DepthView
from mgc_ros.memory.instances.sightings import FLAT_METRES, Sighting, is_larger, is_like
from mgc_ros.memory.storage.map.map_entries import IN_DOUBT, MapEntry, Shape
from mgc_ros.records import UNKNOWN
from mgc_ros.records.instances import VISIBLE
from mgc_ros.records.tracks import Label

DRIFT_METRES = 0.04  # by which a thing may seem to lie beside its place
GOOD_OVERLAP = 0.6  # with less, the alignment means nothing
MAX_RECOLOURED, MAX_SEEN_THROUGH = 0.6, 0.25  # shares beyond which this is not the shape as it was
STILL_METRES = 0.003  # a smaller shift is the alignment's own error
MOVED_METRES = 0.015  # a larger one, beyond the camera's slack, is followed at once
FOLLOWING = 0.5  # the share of a shift between the two that is followed in one look; less from a moving camera
NEAR_METRES = 0.025  # boxes whose centres are farther apart are also aligned from centre to centre
# Evidence against the fused shape, which starts anew at 1. A segment of another size is usually a bad one.
CHANGED, OTHER_SIZE, AGREES = 0.5, 0.08, -0.15
UNCONFIRMED_SCORE = 0.65  # of a class that only the shape vouches for
SAME_SHAPE = 0.85  # the share of a view that must agree with a former shape, for that to be taken back
RESTING_LOOKS = 4
MAX_SIGNATURES = 4
# A settled shape that a sighting overlaps so well, from the same viewpoint, is refined only in one of so many looks.
SETTLED_SHAPE_LOOKS, NOTHING_NEW, REFINING_LOOKS = 20, 0.95, 6
NEW_VIEWPOINT = 0.035  # the camera's step, as a share of its distance: 2°


@dataclass(eq=False)
class Entry(MapEntry):
    """What it adds to a `MapEntry` is not stored."""

    whole: bool = True  # it has been seen whole since its shape began
    looks: int = RESTING_LOOKS  # sightings fused into the shape
    arrived_at: float = -np.inf  # when it came to `settled_place`, or its shape began there, on the map's clock
    settled_place: np.ndarray | None = None
    newest_class: float = 0  # the memory's latest class when this one's was last confirmed
    former: tuple[Shape, np.ndarray] | None = None  # its shape and sides before it was moved or turned
    fused_from: np.ndarray | None = None  # the camera's place in the box's frame, at the last fusion
    misfit: float = 0.0
    emptiness: float = 0.0  # evidence that its place is empty
    displaced: bool = False  # something that may cover it has come to its place
    watched: bool = False  # it has been in view ever since its class was last confirmed

    def __post_init__(self) -> None:
        self.settled_place = self.centre

    @property
    def centre(self) -> np.ndarray:
        return self.pose[:3, 3]

    @property
    def is_flat(self) -> bool:
        return bool(self.size[2] < FLAT_METRES)

    def fit(self, sighting: Sighting) -> Fit:
        """How the sighting lies on the shape. The shift is in the submap's coordinates."""
        to_box = inverted(self.pose) @ sighting.pose
        points, colours = carried(sighting.points[:COMPARED_POINTS], to_box), sighting.colours
        if self.is_flat:  # it would slide anywhere
            return fit_of(self.shape, points, colours, None)
        best, offset = fit_of(self.shape, points, colours, np.zeros(3)), to_box[:3, 3]
        if best.overlap < 0.8 and length(offset) > NEAR_METRES and is_like(sighting.size, self.size):
            moved = fit_of(self.shape, points, colours, offset)
            best = moved if moved.overlap > best.overlap + 0.2 else best
        return Fit(self.pose[:3, :3] @ best.shift, *best[1:])

    def inherit(self, other: "Entry") -> None:
        """Keep a shape, to have all its sides back once the thing has come to rest."""
        self.former = other.former or (
            (other.shape, other.size) if other.whole and other.looks >= RESTING_LOOKS else None
        )

    def seen_through(self, fit: Fit, view: DepthView) -> np.ndarray:
        """Which of the shape's points lie in empty space, once it has been aligned."""
        pose = self.pose.copy()
        pose[:3, 3] += fit.shift * (fit.overlap >= GOOD_OVERLAP)
        return view.verdicts(pose, self.shape.points, self.shape.colours) == THROUGH

    def restart(self, sighting: Sighting) -> None:
        """Begin the shape anew from one sighting."""
        self.pose, self.whole, self.looks, self.misfit = sighting.pose, not sighting.partial, 1, 0.0
        self.settled_place = None
        self.shape = fused(None, sighting.points, sighting.colours)
        self._fit_box(-sighting.size[2] / 2)
        self.signatures = sighting.track.signature[None].astype(np.float32)

    def absorb(self, sighting: Sighting, fit: Fit, view: DepthView) -> bool:
        """Follow the sighting and fuse it, or count it against the shape. False if it is no good view of the thing."""
        shift = fit.shift if fit.overlap >= GOOD_OVERLAP else np.zeros(3)
        distance, aligned = length(shift), self.pose.copy()
        if distance > STILL_METRES:
            aligned[:3, 3] += shift
        through = self.seen_through(fit, view)
        apart = beyond_box(sighting.centre, aligned, self.size) > max(sighting.size.tolist()) / 2
        changed = np.count_nonzero(through) > MAX_SEEN_THROUGH * len(through) or is_recoloured(fit) or apart
        other_size = is_larger(sighting.size, self.size) or (
            not sighting.partial and is_larger(self.size, sighting.size)
        )
        if self.is_flat and not sighting.partial:
            other_size |= length(sighting.centre - self.centre) > MOVED_METRES + 2 * view.slack
        against = CHANGED if changed else OTHER_SIZE * (not sighting.partial) if other_size else AGREES
        self.misfit = max(self.misfit + against, 0.0)
        bearable = min(1, self.looks * 2 * OTHER_SIZE)
        if self.misfit >= bearable or not (self.whole or (sighting.partial and other_size)):
            if is_recoloured(fit) or not is_like(sighting.size, self.size):
                self.class_score = min(self.class_score, IN_DOUBT)
                self.newest_class = np.inf  # the new shape cannot vouch for the old class
            if changed:
                self.watched = False
                self.inherit(self)
            self.restart(sighting)
            self.presence = IN_DOUBT  # until another sighting bears the new place out
            return True
        self.presence = 1.0 if self.whole and not changed and 2 * self.misfit < bearable else IN_DOUBT
        if changed or other_size:
            return False
        if distance > STILL_METRES:
            following = FOLLOWING * STILL_METRES / (STILL_METRES + view.slack / 4)
            if distance > MOVED_METRES + view.slack:
                following = following if sighting.partial else 1  # a part may fit in the wrong place
                self.presence = IN_DOUBT if sighting.partial else self.presence
            self.pose = self.pose.copy()
            self.pose[:3, 3] += shift * following
        if not sighting.partial:
            self.looks += 1
            eye = inverted(view.to_camera @ self.pose)[:3, 3]
            if distance <= STILL_METRES and not self._needs_refining(eye, fit):
                return True
            self.fused_from = eye
            to_box = inverted(aligned) @ sighting.pose
            self.shape = fused(self.shape, carried(sighting.points, to_box), sighting.colours, through)
            bottom = to_box[2, 3] - sighting.size[2] / 2
            self._fit_box(-self.size[2] / 2 + (bottom + self.size[2] / 2) / min(self.looks, SETTLED_SHAPE_LOOKS))
            self._note_signature(sighting.track.signature)
            if self.former and self.looks >= RESTING_LOOKS:
                self._take_back(*self.former)
        return True

    def mark_seen(self, label: Label, stamp: int, now: float) -> None:
        self.state, self.located, self.emptiness, self.displaced = VISIBLE, True, 0.0, False
        if label.ignored or label.class_id != UNKNOWN:
            self.ignored = label.ignored and self.class_id == UNKNOWN
        self.last_seen, self.seen_at, self.seen_position = stamp, now, self.submap.origin[:3] @ self.pose[:, 3]
        if self.settled_place is None or (self.whole and length(self.centre - self.settled_place) > DRIFT_METRES):
            self.arrived_at, self.settled_place = now, self.centre

    def take_label(self, sighting: Sighting, fit: Fit, same_class: bool, new_side: bool) -> bool:
        """Weigh what the memory calls the sighting against what this instance was. True if it takes that class."""
        label, agrees = sighting.label, fit.overlap >= GOOD_OVERLAP and not is_recoloured(fit)
        if same_class:
            self.class_score, self.watched = float(label.score), True
            return False
        if self.class_id == UNKNOWN and label.class_id == UNKNOWN:
            return False
        if not self.watched:
            vouched = agrees and label.class_id == UNKNOWN
            self.class_score = min(self.class_score, UNCONFIRMED_SCORE if vouched else IN_DOUBT)
        if label.class_id == UNKNOWN or (sighting.partial and self.class_id != UNKNOWN):
            return False
        if new_side and not label.name and self.looks > 1 and agrees:
            self.class_score = min(self.class_score, UNCONFIRMED_SCORE)
            return False
        self.class_score, self.watched = float(label.score), True
        return True

    def _needs_refining(self, eye: np.ndarray, fit: Fit) -> bool:
        """Whether to fuse a sighting from the camera's place `eye`. Settled shapes with nothing new take turns."""
        if self.fused_from is None or self.looks <= SETTLED_SHAPE_LOOKS or fit.overlap < NOTHING_NEW:
            return True
        return (
            length(eye - self.fused_from) > NEW_VIEWPOINT * length(eye) or (self.looks + self.id) % REFINING_LOOKS == 0
        )

    def _take_back(self, shape: Shape, size: np.ndarray) -> None:
        self.former = None
        if abs(size[2] - self.size[2]) >= MOVED_METRES:
            return
        pose, agreement = pose_within(shape, self.shape)
        if agreement >= SAME_SHAPE:
            points, colours = self.shape.cloud
            self.shape, self.size = fused(shape, carried(points, pose), colours), size
            self.pose = self.pose @ inverted(pose)
            self._fit_box(-size[2] / 2)

    def _fit_box(self, bottom: float) -> None:
        self.shape, box, self.size = boxed(self.shape, bottom, self.size if self.looks > 1 else None)
        self.pose = self.pose @ box

    def _note_signature(self, signature: np.ndarray) -> None:
        """Keep the few that lie farthest apart."""
        kept = np.concatenate([self.signatures.reshape(-1, len(signature)), signature[None]], dtype=np.float32)
        if len(kept) > MAX_SIGNATURES:
            products = (kept @ kept.T).tolist()
            pairs = combinations(range(len(kept)), 2)
            _, later = min(
                pairs, key=lambda it: products[it[0]][it[0]] + products[it[1]][it[1]] - 2 * products[it[0]][it[1]]
            )
            kept = np.concatenate([kept[:later], kept[later + 1 :]])
        self.signatures = kept


def is_recoloured(fit: Fit) -> bool:
    return fit.overlap >= GOOD_OVERLAP / 2 and fit.recoloured > MAX_RECOLOURED
