"""The tracker node: signatures and their frames → tracks, and views of those whose look has changed."""

import secrets
import time
from collections.abc import Iterator, Mapping
from typing import Any

from mgc_ros.ferns.tracking.settings import TrackerSettings
from mgc_ros.messages.basic import cloud, rows_of
from mgc_ros.messages.frames import SCENE_TOPICS, scene_of
from mgc_ros.messages.rows import observations_of, tagged, track_rows
from mgc_ros.messages.views import view_row
from mgc_ros.nodes.base.stage_node import StageNode
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.tracker.annotator import Annotator
from mgc_ros.nodes.tracker.pointer import Pointer

TOPICS = {topic: kind for topic, kind in SCENE_TOPICS.items() if topic != "frame/objects"}
VIEWS_DEPTH = 64  # a frame can bring a view of every object, and none may be lost
IDS_A_SECOND = 100


def first_track_id() -> int:
    """Above every id of an earlier run, since the clock counts faster than tracks begin. It wraps every 124 days."""
    return 1 + int(time.time() * IDS_A_SECOND) % 2**30


class TrackerNode(StageNode):
    def __init__(self, defaults: Mapping[str, Any], namespace: str | None = None) -> None:
        super().__init__("tracker", namespace)
        self.parameters = self.declare_settings(
            defaults, {TrackerSettings: lambda new: self.run_on_worker(self._restart, new)}
        )
        self._tracks = self.advertise("tracks", TYPES.PointCloud2)
        self._views = self.advertise("views", TYPES.PointCloud2, VIEWS_DEPTH)
        self._joined = self.subscribe_synchronised(TOPICS | {"signatures": "PointCloud2"}, self._track)
        self._pointer = Pointer(self, lambda: self._tracker)
        self._annotator = Annotator(self)
        self._listeners: set[bytes] = set()
        self._newcomer = False

    def prepare(self) -> None:
        self._restart(self.parameters.get(TrackerSettings))

    def tick(self) -> None:
        self._pointer.tick()
        self._annotator.tick()
        # A clustering node that has just started has no view of what stands still. It gets one a tick after it is
        # seen, by when it is also connected.
        if self._newcomer:
            self.run_on_worker(self._tracker.resend_views)
        listeners = {bytes(listener.endpoint_gid) for listener in self._views.subscribers()}
        self._newcomer, self._listeners = bool(listeners - self._listeners), listeners

    def why_silent(self) -> Iterator[str]:
        yield from self.why_no_publisher(self._joined.get("frame/image"), "segmentation")
        yield from self.why_no_publisher(self._joined.get("signatures"), "features")

    def _restart(self, settings: TrackerSettings) -> None:
        from mgc_ros.ferns.tracking.tracker import Tracker, warm_up

        warm_up(settings)
        self._tracker = Tracker(settings, first_track_id())
        self._run = secrets.randbits(32)  # tells this run's ids from another's even if the clock was set back

    def _track(self, parts: dict[str, Any]) -> int:
        head, rows = parts["signatures"].header, rows_of(parts["signatures"])
        scene = scene_of(parts, "signatures")
        tracking, pose = self._tracker.update(scene, observations_of(rows)), scene.frame.pose
        tags = {"run": self._run, "signature_type": int(rows["signature_type"].max(initial=0))}
        self._annotator.keep(parts["frame/image"].header, scene, self._tracker.target)
        for view in tracking.views:
            self._views.publish(cloud(TYPES, head, tagged(view_row(view, pose), **tags)))
        self._tracks.publish(cloud(TYPES, head, tagged(track_rows(tracking.tracks, pose), **tags)))
        self._pointer.publish(head, scene.frame)
        return scene.frame.stamp
