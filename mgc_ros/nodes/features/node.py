"""The features node: computes a signature for each object of a frame."""

from collections.abc import Iterator, Mapping
from typing import Any

from mgc_ros.features.settings import FeatureSettings
from mgc_ros.messages.basic import cloud
from mgc_ros.messages.frames import SCENE_TOPICS, scene_of
from mgc_ros.messages.rows import fingerprint, signature_rows, tagged
from mgc_ros.nodes.base.stage_node import StageNode
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.records.warm_up_scene import warm_up_scene


class FeaturesNode(StageNode):
    def __init__(self, defaults: Mapping[str, Any], namespace: str | None = None) -> None:
        super().__init__("features", namespace)
        self._settings = self.declare_settings(defaults).get(FeatureSettings)
        self._signatures = self.advertise("signatures", TYPES.PointCloud2)
        self._synchronised = self.subscribe_synchronised(SCENE_TOPICS, self._describe)

    def prepare(self) -> None:
        from mgc_ros.features.describer import Describer

        self._describer = Describer(self._settings)
        self._describer.observe(warm_up_scene())

    def why_silent(self) -> Iterator[str]:
        return self.why_no_publisher(self._synchronised.get("frame/image"), "segmentation")

    def _describe(self, messages: dict[str, Any]) -> int:
        scene = scene_of(messages)
        rows = signature_rows(self._describer.observe(scene), scene.frame.pose)
        rows = tagged(rows, signature_type=fingerprint(self._describer.identity))
        self._signatures.publish(cloud(TYPES, messages["frame/objects"].header, rows))
        return scene.frame.stamp
