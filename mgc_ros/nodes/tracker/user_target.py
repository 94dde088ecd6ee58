"""The tracker node's topics for a target that the user picks, by a box in the image or a click in RViz."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.messages.frames import frame_cloud
from mgc_ros.messages.markers import target_markers
from mgc_ros.messages.rows import target_rows
from mgc_ros.nodes.base.stage_node import StageNode
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.ros.tf import LATEST, Transforms
from mgc_ros.records.frame import Frame

TF_TIMEOUT_SECONDS = 3.0  # long, since tf2 starts listening only at the first click that needs it


class UserTargetTopics:
    """`tracker` returns the node's present tracker, which is replaced when its settings change."""

    def __init__(self, node: StageNode, tracker: Callable[[], Any]) -> None:
        self._node, self._tracker = node, tracker
        self._rows = node.advertise("target", TYPES.PointCloud2)
        self._markers = node.advertise("target/markers", TYPES.MarkerArray)
        node.subscribe(
            "track_region", [TYPES.RegionOfInterest], lambda region: node.run_on_worker(self._follow_region, region)
        )
        node.subscribe("/clicked_point", [TYPES.PointStamped], self._on_click)
        self._frame_id: str | None = None
        self._transforms: Transforms | None = None
        self._click: tuple[Any, float] | None = None  # a click that waits for its transform, and its deadline

    def publish(self, frame: Frame) -> None:
        self._frame_id = frame.frame_id
        if self._rows.has_subscribers or self._markers.has_subscribers:
            rows = target_rows(self._tracker().target, frame.pose)
            self._rows.publish(frame_cloud(TYPES, frame, rows))
            self._markers.publish(target_markers(frame.stamp, frame.frame_id, rows))

    def tick(self) -> None:
        """Pass a waiting click to the tracker, once it can be transformed into the objects' frame."""
        if self._click is None:
            return
        (click, deadline), self._click = self._click, None
        point = np.array([click.point.x, click.point.y, click.point.z, 1.0])
        if self._frame_id is not None and click.header.frame_id not in ("", self._frame_id):
            self._transforms = self._transforms or Transforms(self._node, "a click in another frame than the objects'")
            try:
                point = self._transforms.lookup(self._frame_id, click.header.frame_id, LATEST) @ point
            except InputError:
                if time.monotonic() > deadline:
                    raise
                self._click = click, deadline
                return
        self._node.run_on_worker(self._follow_point, point[:3])

    def _on_click(self, click: Any) -> None:
        self._click = click, time.monotonic() + TF_TIMEOUT_SECONDS
        self._node.run_guarded(self.tick, report=self._node.diagnostics.warn_throttled)

    def _follow_point(self, point: np.ndarray) -> None:
        self._tracker().follow_point(point)
        self._node.get_logger().info("following what was clicked")

    def _follow_region(self, region: Any) -> None:
        box = (region.x_offset, region.y_offset, region.width, region.height)
        self._tracker().follow(box if any(box) else None)
        self._node.get_logger().info(f"following the region {box}" if any(box) else "following no target")
