"""The base class of the four nodes: their threads, topics, parameters, watchdog and diagnostics."""

import gc
import time
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from mgc_ros.errors import InputError, ros_wording
from mgc_ros.messages.basic import header
from mgc_ros.nodes.base.diagnostics import Diagnostics
from mgc_ros.nodes.base.exact_time_sync import ExactTimeSynchroniser
from mgc_ros.nodes.base.intra_process import RecordPublisher, RecordSubscription, is_published_here
from mgc_ros.nodes.base.parameters import Parameters
from mgc_ros.nodes.base.subscription_thread import TICK_SECONDS, SubscriptionThread
from mgc_ros.nodes.base.topics import QUEUE_DEPTH, Publisher, Subscription
from mgc_ros.nodes.ros.dds import ROW_SEGMENT_BYTES
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.nodes.settings import PARAMETERS
from mgc_ros.support.job_queue import ThreadedQueue
from mgc_ros.support.settings import Settings
from mgc_ros.support.stamps import SECOND

SILENCE_SECONDS = 2.5  # after this long with no input, the log says why


class StageNode(Node):
    """A node that runs one stage of the pipeline, on three threads.

    The subscription thread receives messages and queues the work on them, so that receiving never waits for a frame.
    The worker runs the stage and publishes. rclpy's executor answers services and parameter changes.
    """

    segment_size = ROW_SEGMENT_BYTES  # of DDS's shared memory

    def __init__(self, name: str, namespace: str | None, **options: Any) -> None:
        super().__init__(name, namespace=namespace, **options)
        self.diagnostics = Diagnostics(self.get_logger())
        self.worker = ThreadedQueue(name, on_drop=self.count_dropped)
        self.ready = False
        self.failure: Exception | None = None  # what keeps the node from working; it ends the process
        self._inputs: list[Subscription] = []
        self._outputs: list[Publisher] = []
        self._in_process: list[RecordPublisher | RecordSubscription] = []
        self.stage_name = name  # the node itself may be renamed
        self._start_time, self._ticks = time.monotonic(), 0
        self._diagnostics_publisher = Publisher(self, "/diagnostics", DiagnosticArray)
        self._subscription_thread = SubscriptionThread(self, self._tick, self.run_guarded, self._fail)

    def prepare(self) -> None:
        """Create the stage and compile its kernels. It runs on the worker, before any frame is processed."""

    def tick(self) -> None:
        """Called on the subscription thread twice a second once the stage is ready, whatever the ROS clock does."""

    def why_silent(self) -> Iterator[str]:
        """Reasons why no frames come in. Only the first node in the pipeline that has no input should give one."""
        yield from ()

    def diagnostic_values(self) -> dict[str, Any]:
        """More values for the diagnostics."""
        return {}

    def start(self) -> None:
        self.worker.put(self._prepare)
        self.worker.start()
        self._subscription_thread.start()

    def finish(self, timeout: float) -> bool:
        """Stop the threads. Returns whether the worker ended within `timeout` seconds."""
        self._subscription_thread.stop()
        while self._in_process:
            self._in_process.pop().close()
        return self.worker.stop(timeout if self.ready else 0)

    def declare_settings(
        self,
        defaults: Mapping[str, Any],
        adjustable: Mapping[type[Settings], Callable[[Any], None]] | None = None,
        on_undeclared: Callable[[str, Any], None] | None = None,
    ) -> Parameters:
        """Declare this node's settings as ROS parameters. See `Parameters` for the arguments."""
        return Parameters(self, PARAMETERS[self.stage_name], defaults, adjustable or {}, on_undeclared)

    def subscribe(
        self, topic: str, message_types: Sequence[type], callback: Callable[[Any], None], **options: Any
    ) -> Subscription:
        """Have the subscription thread call `callback` with each message. `options` go to `Subscription`."""
        self._inputs.append(
            Subscription(self, topic, message_types, callback, group=self._subscription_thread, **options)
        )
        return self._inputs[-1]

    def unsubscribe(self, subscriptions: Sequence[Subscription]) -> None:
        """Undo `subscribe`."""
        for subscription in subscriptions:
            self._inputs.remove(subscription)
            subscription.close()

    def subscribe_records(
        self,
        topics: Mapping[str, str],
        decode: Callable[..., tuple[Any, ...]],
        receive: Callable[..., None],
        depth: int = QUEUE_DEPTH,
    ) -> dict[str, Subscription]:
        """Call `receive` with the records that another node has sent on `topics`, {topic: type name}, under one stamp.

        `decode` makes them from the messages, which it gets in the order of `topics`. If an earlier node of this
        process publishes the last topic, they come straight from that node. Returns the ROS subscriptions, by topic.
        """
        if is_published_here(last := self.resolve_topic_name(list(topics)[-1])):
            self._in_process.append(RecordSubscription(last, partial(self.run_guarded, receive)))
            return {}
        synchroniser = ExactTimeSynchroniser(
            topics, lambda messages: receive(*decode(*map(messages.get, topics))), self.count_dropped
        )
        return {
            topic: self.subscribe(topic, [getattr(TYPES, name)], partial(synchroniser.add, topic), depth=depth)
            for topic, name in topics.items()
        }

    def advertise_records(self, topic: str, message_type: type, depth: int = QUEUE_DEPTH) -> RecordPublisher:
        """For a topic that other nodes take with `subscribe_records`."""
        publisher = RecordPublisher(self, topic, message_type, depth)
        self._outputs.append(publisher)
        self._in_process.append(publisher)
        return publisher

    def advertise(self, topic: str, message_type: type, depth: int = QUEUE_DEPTH, latched: bool = False) -> Publisher:
        self._outputs.append(Publisher(self, topic, message_type, depth, latched))
        return self._outputs[-1]

    def enqueue_frame(self, process: Callable[..., int], *arguments: Any, source: Hashable = None) -> None:
        """Queue the work on one frame. `process` publishes its results, and returns the frame's stamp."""
        self.diagnostics.arrived()
        self.worker.put_frame(partial(self.run_guarded, self._process, partial(process, *arguments)), source)

    def run_on_worker(self, job: Callable[..., Any], *arguments: Any) -> None:
        """Run a job on the worker, between two frames. If it fails, that is logged."""
        self.worker.put(partial(self.run_guarded, job, *arguments, report=self.diagnostics.warn_throttled))

    def count_dropped(self) -> None:
        if self.ready:
            self.diagnostics.dropped()

    def run_guarded(
        self, job: Callable[..., Any], *arguments: Any, report: Callable[[str], None] | None = None
    ) -> None:
        """Run a job and pass any error to `report`, so that it cannot end the node. By default it counts as a bad
        frame.
        """
        report = report or self.diagnostics.refused
        try:
            with ros_wording():
                job(*arguments)
        except (InputError, OSError) as error:
            report(str(error))
        except Exception as error:
            report(f"{error!r}\n{traceback.format_exc()}")

    def is_silent(self, subscription: Subscription) -> bool:
        return time.monotonic() - max(subscription.last_message_time, self._start_time) > SILENCE_SECONDS

    def why_no_publisher(self, subscription: Subscription | None, node_name: str) -> Iterator[str]:
        """Advice to start `node_name`, if the subscription is silent because its topic has no publisher."""
        if subscription and self.is_silent(subscription) and not subscription.publisher_names:
            advice = f"start the {node_name} node in that namespace, on the same ROS_DOMAIN_ID"
            yield f"{subscription.why_silent()}: {advice}"

    def now(self) -> int:
        """The ROS time, in nanoseconds."""
        return self.get_clock().now().nanoseconds

    def _fail(self, error: Exception) -> None:
        self.failure = error

    def _prepare(self) -> None:
        try:
            with ros_wording():
                self.prepare()
        except Exception as error:
            self._fail(error)
            return
        gc.collect()
        gc.freeze()  # collecting the many objects left by Numba and the imports would delay several frames
        gc.enable()
        self.ready = True
        self.get_logger().info("ready")
        self._publish_diagnostics()

    def _process(self, process: Callable[[], int]) -> None:
        if not self.ready:
            return
        start = time.monotonic()
        stamp = process()
        self.diagnostics.published(time.monotonic() - start, (self.now() - stamp) / SECOND)

    def _tick(self) -> None:
        self._ticks += 1
        for subscription in self._inputs:
            subscription.match_publishers()
        for problem in self.why_silent():
            self.diagnostics.warn_throttled(problem)
        if self.ready:
            self.run_guarded(self.tick, report=self.diagnostics.warn_throttled)
        elif self._ticks == round(SILENCE_SECONDS / TICK_SECONDS) + 2:
            self.get_logger().info("still starting; on the first run it compiles, which takes up to a minute")
        if self._ticks % 2 == 0:
            self._publish_diagnostics()

    def _publish_diagnostics(self) -> None:
        for publisher in self._outputs:
            for problem in publisher.qos_mismatches():
                self.diagnostics.warn_throttled(problem)
        waiting = "waiting for frames" if self.ready else "starting"
        status = self.diagnostics.status(
            self.get_fully_qualified_name(), waiting, {"ready": self.ready} | self.diagnostic_values()
        )
        self._diagnostics_publisher.publish(DiagnosticArray(header=header(TYPES, self.now(), ""), status=[status]))
