"""Publishes `annotated`. That falls to the tracker node, since it is the last node that has whole frames."""

from collections import deque
from functools import partial
from typing import Any

from mgc_ros.messages.annotation import annotate
from mgc_ros.messages.basic import header, image, rows_of
from mgc_ros.nodes.base.stage_node import StageNode
from mgc_ros.nodes.base.topics import Subscription
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.records.scene import Scene
from mgc_ros.support.stamps import stamp_of

MAX_WAITING_FRAMES = 15  # held until their labels come back from the clustering node


class Annotator:
    """Draws the clustering node's labels on each frame. It does nothing while `annotated` has no subscriber."""

    def __init__(self, node: StageNode) -> None:
        self._node = node
        self._annotated = node.advertise("annotated", TYPES.Image)
        self._inputs: list[Subscription] = []
        self._frames: deque[dict[str, Any]] = deque(maxlen=MAX_WAITING_FRAMES)

    def tick(self) -> None:
        if self._annotated.has_subscribers == bool(self._inputs):
            return
        if self._inputs:
            self._node.unsubscribe(self._inputs)
            self._inputs = []
            self._frames.clear()
        else:
            self._inputs = [
                self._node.subscribe("objects", [TYPES.PointCloud2], self._on_objects),
                self._node.subscribe("markers", [TYPES.MarkerArray], self._on_markers),
            ]

    def keep(self, images_frame: str, scene: Scene, target: Any) -> None:
        if self._inputs:
            head = header(TYPES, scene.frame.stamp, images_frame)
            self._frames.append({"head": head, "scene": scene, "target": target and target.box})

    def _on_objects(self, message: Any) -> None:
        self._add(stamp_of(message), rows=rows_of(message))

    def _on_markers(self, message: Any) -> None:
        captions = [marker.text for marker in message.markers if marker.ns == "labels"]
        self._add(stamp_of(message.markers[0]), captions=captions)

    def _add(self, stamp: int, **part: Any) -> None:
        for parts in reversed(list(self._frames)):
            if parts["scene"].frame.stamp == stamp:
                parts.update(part)
                if parts.keys() >= {"rows", "captions"}:
                    draw = partial(
                        self._node.run_guarded,
                        partial(self._draw, **parts),
                        report=self._node.diagnostics.warn_throttled,
                    )
                    self._node.worker.put_frame(draw, source=self)
                return

    def _draw(self, head: Any, **parts: Any) -> None:
        self._annotated.publish(image(TYPES, head, annotate(**parts), "bgr8"))
