"""The tracker node: follows objects from frame to frame, and publishes a view of each whose appearance changes."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.messages.basic import cloud, header, rows_of
from mgc_ros.messages.coarse import COARSE_TOPIC, coarse_message
from mgc_ros.messages.frames import FRAME_TOPICS, scene_of
from mgc_ros.messages.rows import observations_of, tagged, track_rows
from mgc_ros.messages.views import view_row
from mgc_ros.nodes.base.stage_node import StageNode
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.tracker.annotator import Annotator
from mgc_ros.nodes.tracker.user_target import UserTargetTopics
from mgc_ros.records.scene import Scene
from mgc_ros.records.tracks import Observation, View
from mgc_ros.segmentation.outputs import coarse_scene
from mgc_ros.support.stamps import Throttle

TOPICS = FRAME_TOPICS | {"signatures": "PointCloud2"}
VIEWS_QUEUE_DEPTH = 64  # a frame can bring a view of every object, and none may be lost
IDS_PER_SECOND = 100
MAP_HZ = 10


def first_track_id() -> int:
    """An id above all those of earlier runs, taken from the clock, which counts faster than tracks begin.

    It wraps every 124 days.
    """
    return 1 + int(time.time() * IDS_PER_SECOND) % 2**30


class TrackerNode(StageNode):
    def __init__(self, defaults: Mapping[str, Any], namespace: str | None = None) -> None:
        super().__init__("tracker", namespace)
        self.parameters = self.declare_settings(
            defaults, {TrackerSettings: lambda new: self.run_on_worker(self._restart, new)}
        )
        self._tracks = self.advertise_records("tracks", TYPES.PointCloud2)
        self._views = self.advertise_records("views", TYPES.PointCloud2, VIEWS_QUEUE_DEPTH)
        self._coarse, self._coarse_throttle = self.advertise_records(COARSE_TOPIC, TYPES.PointCloud2), Throttle(MAP_HZ)
        self._frame_inputs = self.subscribe_records(TOPICS, _decode, partial(self.enqueue_frame, self._track))
        self._user_target = UserTargetTopics(self, lambda: self._tracker)
        self._annotator = Annotator(self)
        self._view_subscribers: set[object] = set()
        self._new_subscriber = False

    def prepare(self) -> None:
        coarse_scene.warm_up()
        self._restart(self.parameters.get(TrackerSettings))

    def tick(self) -> None:
        self._user_target.tick()
        self._annotator.tick()
        # A clustering node that has just started has no views of objects that stand still, so they are sent again.
        # That waits for one tick after it is discovered, by which time it is also connected.
        if self._new_subscriber:
            self.run_on_worker(self._tracker.resend_views)
        subscribers = self._views.listeners()
        self._new_subscriber, self._view_subscribers = bool(subscribers - self._view_subscribers), subscribers

    def why_silent(self) -> Iterator[str]:
        yield from self.why_no_publisher(self._frame_inputs.get("frame/image"), "segmentation")
        yield from self.why_no_publisher(self._frame_inputs.get("signatures"), "features")

    def _restart(self, settings: TrackerSettings) -> None:
        from mgc_ros.ferns.tracking.tracker import Tracker, warm_up

        warm_up(settings)
        self._tracker = Tracker(settings, first_track_id())
        self._run_id = secrets.randbits(32)  # tells this run's ids from another's even if the clock was set back

    def _track(self, scene: Scene, images_frame: str, observations: Sequence[Observation], signature_type: int) -> int:
        frame, tracking = scene.frame, self._tracker.update(scene, observations)
        head, tags = header(TYPES, frame.stamp, frame.frame_id), {"run": self._run_id, "signature_type": signature_type}

        def view_message(view: View) -> Any:
            return cloud(TYPES, head, tagged(view_row(view, frame.pose), **tags))

        self._annotator.keep(images_frame, scene, self._tracker.target)
        for view in tracking.views:
            self._views.send(partial(view_message, view), self._run_id, view)
        rows = tagged(track_rows(tracking.tracks, frame.pose), **tags)
        self._tracks.send(partial(cloud, TYPES, head, rows), frame.stamp, head, rows, tracking.tracks)
        self._user_target.publish(frame)
        if self._coarse_throttle.lets_pass(frame.stamp) and self._coarse.is_wanted:  # last, as no label waits for it
            coarse = coarse_scene.coarse_scene(scene)
            self._coarse.send(partial(coarse_message, TYPES, coarse), coarse)
        return frame.stamp


def _decode(colour: Any, *others: Any) -> tuple[Scene, str, Sequence[Observation], int]:
    scene, rows = scene_of(colour, *others), rows_of(others[-1])
    signature_type = int(rows["signature_type"].max(initial=0))
    return scene, colour.header.frame_id, observations_of(rows, scene.segments), signature_type
