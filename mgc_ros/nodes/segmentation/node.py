"""The segmentation node: turns a driver's messages into a rectified frame, and finds its supports and objects."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from mgc_ros.errors import InputError
from mgc_ros.messages import table
from mgc_ros.messages.basic import camera_info, cloud, header
from mgc_ros.messages.frames import (
    FRAME_TOPICS,
    frame_builders,
    frame_cloud,
    optical_frame,
    plain_points,
    robot_image,
    scene_builders,
    segment_points,
)
from mgc_ros.messages.markers import support_markers
from mgc_ros.messages.supports import support_rows
from mgc_ros.nodes.base.stage_node import StageNode
from mgc_ros.nodes.ros.dds import IMAGE_SEGMENT_BYTES
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.ros.tf import broadcaster
from mgc_ros.nodes.segmentation.camera import CameraInput, Decode
from mgc_ros.nodes.settings import FrameSettings, TableSettings
from mgc_ros.records.frame import Frame
from mgc_ros.records.scene import Scene
from mgc_ros.records.warm_up_scene import warm_up_frame, warm_up_scene
from mgc_ros.segmentation.input_checks import check_up
from mgc_ros.segmentation.outputs.obstacles import obstacle_points
from mgc_ros.segmentation.outputs.scale_summary import ScaleSummary
from mgc_ros.segmentation.settings import SegmentationSettings
from mgc_ros.segmentation.unit_check import LiveCheck
from mgc_ros.sources.assembly import warm_up
from mgc_ros.sources.settings import InputSettings
from mgc_ros.support.stamps import Throttle

OBSTACLES_HZ = 10
FRAME_QUEUE_DEPTH = 3  # frames that DDS keeps, at megabytes each, to send again if they were lost


class SegmentationNode(StageNode):
    segment_size = IMAGE_SEGMENT_BYTES // 2  # a dozen frames of 640×480, or four of 1024×768

    def __init__(self, defaults: Mapping[str, Any], namespace: str | None = None) -> None:
        super().__init__("segmentation", namespace)
        self.parameters = self.declare_settings(
            defaults, {SegmentationSettings: lambda new: self.run_on_worker(self._restart, new)}
        )
        self._scene_topics = {
            topic: self.advertise(topic, getattr(TYPES, name), FRAME_QUEUE_DEPTH)
            for topic, name in FRAME_TOPICS.items()
        }
        self._scenes = self.advertise_records("frame/objects", TYPES.PointCloud2)
        self._info = self.advertise("frame/camera_info", TYPES.CameraInfo)
        self._robot = self.advertise("frame/robot", TYPES.Image)
        self._segments = self.advertise("segments", TYPES.PointCloud2)
        self._obstacles = self.advertise("obstacles", TYPES.PointCloud2)
        self._plane = self.advertise("table/plane", TYPES.PoseStamped)
        self._outline = self.advertise("table/outline", TYPES.PolygonStamped)
        self._supports = self.advertise("supports", TYPES.PointCloud2)
        self._support_markers = self.advertise("supports/markers", TYPES.MarkerArray)
        self._table_frame = self.parameters.get(TableSettings).table_frame
        self._broadcast = broadcaster(self, "table_frame") if self._table_frame else None
        self._camera = CameraInput(
            self,
            self.parameters.get(InputSettings),
            self.parameters.get(FrameSettings).max_pixels,
            partial(self.enqueue_frame, self._segment),
        )
        self._stamp = self._objects = 0
        self._obstacles_throttle = Throttle(OBSTACLES_HZ)
        self._up_check = LiveCheck(check_up)
        self._reported: set[bool] = set()  # whether the scenes that were reported had objects

    def prepare(self) -> None:
        warm_up()
        self._camera.prepare()
        self._restart(self.parameters.get(SegmentationSettings))

    def tick(self) -> None:
        self._camera.tick()

    def why_silent(self) -> Iterator[str]:
        return self._camera.why_silent()

    def diagnostic_values(self) -> dict[str, Any]:
        return {"unpaired": self._camera.unpaired, "objects": self._objects}

    def _restart(self, settings: SegmentationSettings) -> None:
        from mgc_ros.segmentation.segmenter import Segmenter

        throwaway = Segmenter(settings)
        for _ in range(2):  # a second frame reuses results of the first, and so runs other code
            throwaway.segment(warm_up_scene().frame)
        throwaway.segment(warm_up_frame())
        self._segmenter = Segmenter(settings)

    def _segment(self, decode: Decode) -> int:
        frame, from_sensor = decode()
        if frame.stamp < self._stamp:
            self._segmenter.reset()
        self._stamp = frame.stamp
        if cause := self._segmenter.unit_check.cause(frame):  # objects of the wrong size must not be learned
            raise InputError(cause)
        images_frame = optical_frame(from_sensor)
        self._publish_each(frame_builders(TYPES, frame, images_frame))  # other processes receive them meanwhile
        scene = self._segmenter.segment(frame)
        self._objects = len(scene.segments)
        if problem := self._up_check.cause(frame) or scene.problem:
            self.diagnostics.warn_throttled(f"no objects: {problem}")
        elif not self._reported & {True, bool(scene.segments)}:  # the first table, and then the first objects
            self._reported.add(bool(scene.segments))
            self.get_logger().info(str(ScaleSummary().add(scene)))
        self._publish(scene, from_sensor, images_frame)
        return frame.stamp

    def _publish_each(self, builders: Mapping[str, Callable[[], Any]]) -> None:
        for topic, build in builders.items():
            self._scene_topics[topic].publish_if_subscribed(build)

    def _publish(self, scene: Scene, from_sensor: Frame, images_frame: str) -> None:
        if self._broadcast and scene.plane is not None:  # first, since RViz's markers do not wait for TF
            self._broadcast([table.transform(TYPES, scene, self._table_frame)])
        builders = scene_builders(TYPES, scene, images_frame)
        self._scenes.send(builders.pop("frame/objects"), scene, images_frame)
        self._publish_each(builders)
        frame, optical = scene.frame, partial(header, TYPES, scene.frame.stamp, images_frame)
        self._info.publish_if_subscribed(lambda: camera_info(TYPES, optical(), frame.camera, scene.labels.shape))
        self._robot.publish_if_subscribed(lambda: robot_image(TYPES, optical(), frame))
        self._segments.publish_if_subscribed(lambda: frame_cloud(TYPES, frame, segment_points(scene)))
        supports = partial(support_rows, scene.supports, frame.pose)
        self._supports.publish_if_subscribed(lambda: frame_cloud(TYPES, frame, supports()))
        self._support_markers.publish_if_subscribed(lambda: support_markers(frame.stamp, frame.frame_id, supports()))
        self._outline.publish_if_subscribed(table.outline, TYPES, scene)
        if scene.plane is not None:
            self._plane.publish_if_subscribed(table.plane, TYPES, scene)
        if self._obstacles_throttle.lets_pass(scene.frame.stamp):
            self._obstacles.publish_if_subscribed(_obstacle_cloud, scene, from_sensor)


def _obstacle_cloud(scene: Scene, from_sensor: Frame) -> Any:
    """Never in the fixed frame: an octomap casts its rays from the origin of the cloud's frame."""
    points = obstacle_points(scene) @ from_sensor.pose[:3, :3].T + from_sensor.pose[:3, 3]
    return cloud(TYPES, header(TYPES, from_sensor.stamp, from_sensor.frame_id), plain_points(points))
