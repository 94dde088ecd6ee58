"""The tracker stage: give each segment a track id, and send a view of each track whose appearance has changed."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.ferns.patch import patches_of, sketches_of
from mgc_ros.ferns.tracking.association.associator import Associator
from mgc_ros.ferns.tracking.boxes import checked_box
from mgc_ros.ferns.tracking.keyframes import KeyframeSelector, detached
from mgc_ros.ferns.tracking.published import PublishedAssociator
from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.ferns.tracking.target import TargetTracker
from mgc_ros.ferns.tracking.user_target import Target, box_at, target_in
from mgc_ros.identity import model as same_object
from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene
from mgc_ros.records.tracks import Observation, Track, Tracking, View
from mgc_ros.records.warm_up_scene import warm_up_scene

VIEW_MARGIN = 0.25  # of the box, on each side
DEFAULT_PERIOD_SECONDS = 1 / 30  # assumed between two frames with the same stamp


class Tracker:
    """Follows every object, and also one target that a user points out."""

    def __init__(self, settings: TrackerSettings | None = None, first_id: int = 1) -> None:
        self.settings = settings or TrackerSettings()
        self.target: Target | None = None  # the user's target in the latest frame
        self._ids = itertools.count(first_id)
        self._target_tracker: TargetTracker | None = None
        self._pending_box: Sequence[float] | None = None  # a box given before any frame
        self.reset()

    def reset(self) -> None:
        """End all tracks. Ids go on counting, and a user's target is still looked for."""
        self._associator = (PublishedAssociator if self.settings.method == "published" else Associator)(
            self.settings, self._ids
        )
        self._keyframe_selectors: dict[int, KeyframeSelector] = {}
        self._scene: Scene | None = None
        self._seconds = 0.0

    def update(self, scene: Scene, observations: Sequence[Observation]) -> Tracking:
        """One track for each observation, in their order. A stamp earlier than the last ends all tracks first."""
        self._advance(scene)
        patches = patches_of(scene, [observation.segment for observation in observations])
        assignments = self._associator.assign(scene, observations, patches, self._seconds)
        tracks = tuple(
            Track(
                assignment.id,
                replace(o.segment, partial=True) if assignment.merged else o.segment,
                o.signature,
                patch,
                assignment.confidence,
            )
            for assignment, o, patch in zip(assignments, observations, patches, strict=True)
        )
        self._keyframe_selectors = {
            id: self._keyframe_selectors.get(id) or KeyframeSelector(self.settings.view_change)
            for id in self._associator.alive
        }
        views = tuple(
            View(track, detached(scene.crop(track.segment, VIEW_MARGIN)))
            for track, sketch in zip(tracks, sketches_of(patches).astype(np.float32), strict=True)
            if not track.segment.partial and self._keyframe_selectors[track.id].passes(sketch, self._seconds)
        )
        self._update_target(scene.frame, tracks)
        return Tracking(scene.frame.stamp, tracks, views)

    def resend_views(self) -> None:
        """Have every track send a view again, as for a listener that has just started."""
        self._keyframe_selectors.clear()

    def follow(self, box: Sequence[float] | None) -> None:
        """Follow x, y, width, height from the latest frame on, in place of any earlier target. None stops.

        An unusable box raises `InputError` and changes nothing.
        """
        if box is None:
            self._target_tracker = self._pending_box = self.target = None
        elif self._scene is None:
            self._target_tracker, self._pending_box = None, checked_box(box, None)
        else:
            self._target_tracker = TargetTracker(self._scene.frame.colour, box, self.settings)

    def follow_point(self, point: Sequence[float] | np.ndarray) -> None:
        """Follow what is at a point, given in metres in the latest frame's `frame_id`."""
        if self._scene is None:
            raise InputError("no frame has arrived yet, so there is nothing at that point to follow")
        self.follow(box_at(self._scene, np.asarray(point, float)))

    def _advance(self, scene: Scene) -> None:
        if self._scene is not None:
            elapsed = (scene.frame.stamp - self._scene.frame.stamp) / 1e9
            if elapsed < 0:
                self.reset()
            else:
                self._seconds += elapsed or DEFAULT_PERIOD_SECONDS
        self._scene = scene

    def _update_target(self, frame: Frame, tracks: tuple[Track, ...]) -> None:
        if self._pending_box is not None:
            box, self._pending_box = self._pending_box, None
            try:
                self.follow(box)
            except InputError:  # it lies outside the image, which was not known when it was given
                self.target = Target(None, 0.0)
        elif self._target_tracker is not None:
            self._target_tracker.update(frame.colour)
        if self._target_tracker is not None:
            self.target = target_in(frame, self._target_tracker.sighting, tracks)


def warm_up(settings: TrackerSettings) -> None:
    """Compile or load the kernels, so that neither the first frame nor the first target waits for them."""
    same_object.warm_up()
    scene = warm_up_scene()
    (segment,) = scene.segments
    tracker = Tracker(settings)
    tracker.follow(segment.box)
    for _ in range(2):
        tracker.update(scene, [Observation(segment, np.zeros(1))])
