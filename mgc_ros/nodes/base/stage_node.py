"""What the four nodes share: parameters, their threads, a watchdog and diagnostics."""

import gc
import re
import time
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from mgc_ros.errors import InputError
from mgc_ros.messages.basic import header
from mgc_ros.nodes.base.diagnostics import Health
from mgc_ros.nodes.base.exact_time_sync import Joiner
from mgc_ros.nodes.base.parameters import Parameters
from mgc_ros.nodes.base.subscription_thread import TICK, Intake
from mgc_ros.nodes.base.topics import DEPTH, Inlet, Outlet
from mgc_ros.nodes.base.worker import Worker
from mgc_ros.nodes.ros.dds import FOR_ROWS
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.settings import PARAMETERS
from mgc_ros.support.settings import Settings
from mgc_ros.support.stamps import SECOND

OPTION = re.compile(r"(?<!\S)--([a-z][a-z-]*)(?![^`]*`(?:[^`]*`[^`]*`)*[^`]*$)")  # unless in a `quoted command`
PATIENCE = 2.5  # seconds of silence before the log says why


def in_ros_terms(message: str) -> str:
    """The stages name their cures as command-line options."""
    return OPTION.sub(lambda option: f"the parameter {option[1].replace('-', '_')}", message)


class StageNode(Node):
    """The intake takes messages and hands them on, the worker runs the stage, and the executor answers services."""

    segment_size = FOR_ROWS
    # The topics of `share` in this process, each with the callbacks that take its messages directly.
    _shared: ClassVar[dict[str, list[Callable[[Any], None]]]] = {}

    def __init__(self, name: str, namespace: str | None, **options: Any) -> None:
        super().__init__(name, namespace=namespace, **options)
        self.health = Health(self.get_logger())
        self.worker = Worker(name, self.drop)
        self.ready = False
        self.failure: Exception | None = None  # what kept the stage from starting; it ends the process
        self._inlets: list[Inlet] = []
        self._outlets: list[Outlet] = []
        self._name, self._born, self._ticks = name, time.monotonic(), 0
        self._diagnostics = Outlet(self, "/diagnostics", DiagnosticArray)
        self._intake = Intake(self, self._tick, self.attempt)

    def prepare(self) -> None:
        """Make the stage and compile its kernels. It runs on the worker, before any frame is taken."""

    def tick(self) -> None:
        """Called by the intake twice a second once the stage is ready, whatever the ROS clock does."""

    def why_silent(self) -> Iterator[str]:
        """Reasons why no frames come in. Only the first node that is starved should name one."""
        yield from ()

    def extras(self) -> dict[str, Any]:
        """More values for the diagnostics."""
        return {}

    def start(self) -> None:
        self.worker.do(self._prepare)
        self.worker.start()
        self._intake.start()

    def finish(self, patience: float) -> bool:
        """Stop the work. Returns whether that ended within `patience` seconds."""
        self._intake.stop()
        return self.worker.stop(patience if self.ready else 0)

    def declare(
        self,
        defaults: Mapping[str, Any],
        adjustable: Mapping[type[Settings], Callable[[Any], None]] | None = None,
        others: Callable[[str, Any], None] | None = None,
    ) -> Parameters:
        return Parameters(self, PARAMETERS[self._name], defaults, adjustable or {}, others)

    def take(self, topic: str, kinds: Sequence[type], callback: Callable[[Any], None], **options: Any) -> Inlet:
        self._inlets.append(Inlet(self, topic, kinds, callback, group=self._intake, **options))
        return self._inlets[-1]

    def leave(self, inlets: Sequence[Inlet]) -> None:
        """The inverse of `take`."""
        for inlet in inlets:
            self._inlets.remove(inlet)
            inlet.close()

    def join(self, topics: Mapping[str, str], process: Callable[[dict[str, Any]], int]) -> dict[str, Inlet]:
        """Take `topics`, given with their types' names, and process each set that has one stamp.

        Returns the inlets of those that come from another process.
        """
        joiner = Joiner(topics, lambda parts: self.offer(partial(process, parts)), self.drop)
        inlets = {}
        for topic, kind in topics.items():
            if (takers := self._shared.get(self.resolve_topic_name(topic))) is not None:
                takers.append(partial(joiner.add, topic))
            else:
                inlets[topic] = self.take(topic, [getattr(TYPES, kind)], partial(joiner.add, topic))
        return inlets

    def share(self, topic: str, kind: type) -> Callable[[Any], None]:
        """A function that publishes. Nodes that this process makes later get the message itself, with no copy."""
        outlet = self.give(topic, kind)
        takers = self._shared[outlet.topic] = []

        def publish(message: Any) -> None:
            for take in takers:
                take(message)
            if outlet.wanted:
                outlet.publish(message)

        return publish

    def give(self, topic: str, kind: type, depth: int = DEPTH, latched: bool = False) -> Outlet:
        self._outlets.append(Outlet(self, topic, kind, depth, latched))
        return self._outlets[-1]

    def offer(self, process: Callable[[], int], lane: Hashable = None) -> None:
        """Queue the work on one frame. `process` publishes its results, and returns the frame's stamp."""
        self.health.arrived()
        self.worker.offer(partial(self.attempt, self._process, process), lane)

    def later(self, chore: Callable[..., Any], *arguments: Any) -> None:
        """Run something on the worker, between two frames."""
        self.worker.do(partial(self.attempt, chore, *arguments, report=self.health.complain))

    def drop(self) -> None:
        if self.ready:
            self.health.dropped()

    def attempt(self, job: Callable[..., Any], *arguments: Any, report: Callable[[str], None] | None = None) -> None:
        """Whatever goes wrong with one frame must not end the node."""
        report = report or self.health.refused
        try:
            job(*arguments)
        except (InputError, OSError) as error:
            report(in_ros_terms(str(error)))
        except Exception as error:
            report(f"{error!r}\n{traceback.format_exc()}")

    def silent(self, inlet: Inlet) -> bool:
        return time.monotonic() - max(inlet.heard, self._born) > PATIENCE

    def missing(self, inlet: Inlet | None, maker: str) -> Iterator[str]:
        if inlet and self.silent(inlet) and not inlet.senders:
            yield f"{inlet.why_silent()}: start the {maker} node in that namespace, on the same ROS_DOMAIN_ID"

    def now(self) -> int:
        return self.get_clock().now().nanoseconds

    def _prepare(self) -> None:
        try:
            self.prepare()
        except Exception as error:
            self.failure = error
            return
        gc.freeze()  # a full collection of what Numba and the imports leave would hold up several frames
        gc.enable()
        self.ready = True
        self.get_logger().info("ready")
        self._report()

    def _process(self, process: Callable[[], int]) -> None:
        if not self.ready:
            return
        start = time.monotonic()
        stamp = process()
        self.health.published(time.monotonic() - start, (self.now() - stamp) / SECOND)

    def _tick(self) -> None:
        self._ticks += 1
        for inlet in self._inlets:
            inlet.review()
        for problem in self.why_silent():
            self.health.complain(in_ros_terms(problem))
        if self.ready:
            self.attempt(self.tick, report=self.health.complain)
        elif self._ticks == round(PATIENCE / TICK) + 2:
            self.get_logger().info("still starting; on the first run it compiles, for a minute or so")
        if self._ticks % 2 == 0:
            self._report()

    def _report(self) -> None:
        for outlet in self._outlets:
            for problem in outlet.mismatches():
                self.health.complain(problem)
        waiting = "waiting for frames" if self.ready else "starting"
        status = self.health.status(self.get_fully_qualified_name(), waiting, {"ready": self.ready} | self.extras())
        self._diagnostics.publish(DiagnosticArray(header=header(TYPES, self.now(), ""), status=[status]))
