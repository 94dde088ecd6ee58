"""The features node: computes a signature for each object of a frame."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from mgc_ros.features.settings import FeatureSettings
from mgc_ros.messages.frames import SCENE_TOPICS, frame_cloud, scene_of
from mgc_ros.messages.rows import fingerprint, signature_rows, tagged
from mgc_ros.nodes.base.stage_node import StageNode
from mgc_ros.nodes.ros.dds import ROW_SEGMENT_BYTES
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.records.scene import Scene
from mgc_ros.records.warm_up_scene import warm_up_scene


class FeaturesNode(StageNode):
    segment_size = ROW_SEGMENT_BYTES // 4  # it sends only a kilobyte for each object

    def __init__(self, defaults: Mapping[str, Any], namespace: str | None = None) -> None:
        super().__init__("features", namespace)
        self._settings = self.declare_settings(defaults).get(FeatureSettings)
        self._signatures = self.advertise_records("signatures", TYPES.PointCloud2)
        self._frame_inputs = self.subscribe_records(SCENE_TOPICS, _decode, partial(self.enqueue_frame, self._describe))

    def prepare(self) -> None:
        from mgc_ros.features.describer import Describer

        self._describer = Describer(self._settings)
        self._describer.observe(warm_up_scene())
        self._signature_type = fingerprint(self._describer.identity)

    def why_silent(self) -> Iterator[str]:
        return self.why_no_publisher(self._frame_inputs.get("frame/image"), "segmentation")

    def _describe(self, scene: Scene, images_frame: str) -> int:
        observations = self._describer.observe(scene)

        def message() -> Any:
            rows = tagged(signature_rows(observations, scene.frame.pose), signature_type=self._signature_type)
            return frame_cloud(TYPES, scene.frame, rows)

        self._signatures.send(message, scene, images_frame, observations, self._signature_type)
        return scene.frame.stamp


def _decode(colour: Any, *others: Any) -> tuple[Scene, str]:
    return scene_of(colour, *others), colour.header.frame_id
