"""The clustering node: tracks and views from one or more trackers → classes and instances, kept in the memory."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool

from mgc_ros.clustering.settings import ClusteringSettings
from mgc_ros.errors import InputError
from mgc_ros.features.settings import FeatureSettings
from mgc_ros.memory.settings import MemorySettings
from mgc_ros.messages.rows import fingerprint
from mgc_ros.nodes.base.stage_node import StageNode
from mgc_ros.nodes.base.subscription_thread import TICK_SECONDS
from mgc_ros.nodes.clustering.moveit import MoveItLink
from mgc_ros.nodes.clustering.naming import name_parameters, set_name
from mgc_ros.nodes.clustering.services import serve
from mgc_ros.nodes.clustering.source import TrackerTopics
from mgc_ros.nodes.clustering.status_publisher import StatusPublisher
from mgc_ros.nodes.ros.message_types import vision_types
from mgc_ros.nodes.ros.tf import broadcaster
from mgc_ros.nodes.settings import ClusteringNodeSettings, LearningSettings, MoveItSettings
from mgc_ros.support.file_identity import file_identity
from mgc_ros.support.private_files import holds_data, is_report, make_private


class ClusteringNode(StageNode):
    def __init__(self, defaults: Mapping[str, Any], namespace: str | None = None) -> None:
        super().__init__("clustering", namespace, allow_undeclared_parameters=True)  # for name.<id>
        adjustable: Any = {LearningSettings: self._set_learning, MoveItSettings: self._set_moveit}
        self.parameters = self.declare_settings(defaults, adjustable, self._set_name)
        self._settings = self.parameters.get(ClusteringNodeSettings)
        self._path = self._settings.path(self.get_parameter("use_sim_time").value)
        self._opened, self._report_lock = threading.Event(), threading.Lock()
        self._memory_file: dict[str, str] = {}  # by which the teaching page knows that it edits this node's memory
        self._memory_names: object = None  # `Memory.names()` as of the last tick
        self._names: dict[str, str] = {}  # the naming parameters that are set
        self.vision = vision_types()
        self.broadcast = broadcaster(self, "object_frames") if self._settings.object_frames else None
        self.sources = [TrackerTopics(self, namespace) for namespace in self._settings.namespaces()]
        self.moveit: MoveItLink | None = None
        self._set_moveit(self.parameters.get(MoveItSettings))
        self.status_publisher = StatusPublisher(self)
        self._serve("~/recluster", self._recluster)
        self._serve("~/list_classes", lambda: json.dumps(self.memory.listing(), ensure_ascii=False))
        self._serve("~/write_report", self._write_report)
        self.create_service(SetBool, "~/set_learning", self._on_set_learning)
        self.create_timer(TICK_SECONDS, self._show_state, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def prepare(self) -> None:
        from mgc_ros.memory.memory import Memory

        get = self.parameters.get
        groups = get(MemorySettings), get(ClusteringSettings), get(FeatureSettings)
        if self._path and not self._settings.memory:  # version 0.2.0 left these open to everyone
            for path in self._path.parent.glob("*"):
                make_private(path)
        is_new = bool(self._path and not self._path.exists())
        self.memory = Memory(self._path, *groups, learning=get(LearningSettings).learning, background=True)
        self.signature_type = fingerprint(self.memory.describer.identity)
        if self._path:
            self._memory_file = {"memory": str(self._path.resolve()), "memory_file": file_identity(self._path)}
        self._opened.set()
        self.memory.warm_up()
        if is_new and self._settings.memory:
            self.get_logger().warning(f"there was no memory at {self._path}, so a new, empty one has been started")
        kept = f"classes are kept in {self._path}" if self._path else "classes are kept only while this node runs"
        self.get_logger().info(f"{kept}; {len(self.memory.listing())} known")
        if not self.vision:
            self.get_logger().info("vision_msgs is not installed, so there is no `detections` topic")
        self.status_publisher.start()

    def tick(self) -> None:
        self.status_publisher.tick()

    def why_silent(self) -> Iterator[str]:
        for source in self.sources:
            yield from self.why_no_publisher(source.tracks, "tracker")
            if source.tracks and not self.is_silent(source.tracks):
                for problem in self.why_no_publisher(source.coarse, "tracker"):
                    yield f"the map gets no frames: {problem}"

    def diagnostic_values(self) -> dict[str, Any]:
        by_default = bool(self._path and not self._settings.memory)
        learning = self.memory.learning if self.ready else self.parameters.get(LearningSettings).learning
        dropped = self.memory.dropped_jobs if self.ready else 0
        return {
            "learning": learning,
            "default_memory": by_default,
            "dropped_learning_jobs": dropped,
        } | self._memory_file

    def delete_report(self) -> None:
        """After `forget`, since the report shows the forgotten pictures, and need not lie beside the memory."""
        path = self._settings.report_path(self._path)
        with self._report_lock:
            if holds_data(path) and is_report(path):
                path.resolve().unlink()

    def finish(self, timeout: float) -> bool:
        ended = super().finish(timeout) & self.status_publisher.stop(timeout)
        if self._opened.is_set():
            self.memory.close()
        return ended

    def _serve(self, name: str, job: Callable[[], str]) -> None:
        def once_open() -> str:
            self._opened.wait()
            return job()

        serve(self, name, once_open)

    def _recluster(self) -> str:
        self.memory.recluster()
        return f"{len(self.memory.listing())} classes"

    def _write_report(self) -> str:
        from mgc_ros.report.page import write_report

        path = self._settings.report_path(self._path)
        if holds_data(path) and not is_report(path):
            raise InputError(f"{path} is not an earlier report, so it is not replaced: set `report` to another file")
        with self._report_lock:
            write_report(path, self.memory.summaries())
        return str(path.resolve())

    def _on_set_learning(self, request: Any, response: Any) -> Any:
        (result,) = self.set_parameters([Parameter("learning", value=request.data)])
        response.success = result.successful
        response.message = result.reason or f"learning is {'on' if request.data else 'off'}"
        return response

    def _show_state(self) -> None:
        if not self.ready:
            return
        self.parameters.show({"learning": self.memory.learning})  # a fault of the file turns it off
        if (memory_names := self.memory.names()) is not self._memory_names:
            names = name_parameters(*memory_names)
            self.parameters.show(dict.fromkeys(self._names, "") | names)
            self._memory_names, self._names = memory_names, names

    def _set_learning(self, settings: LearningSettings) -> None:
        self._open_memory().learning = settings.learning

    def _set_moveit(self, settings: MoveItSettings) -> None:
        if self.moveit:
            self.moveit.enabled = settings.moveit
        elif settings.moveit:
            self.moveit = MoveItLink(self, self._settings.moveit_namespace)

    def _set_name(self, parameter: str, text: Any) -> None:
        set_name(self._open_memory(), parameter, text)
        self._names[parameter] = text

    def _open_memory(self) -> Any:
        if not self._opened.wait(timeout=5):
            raise InputError("the memory is still opening; try again")
        return self.memory
