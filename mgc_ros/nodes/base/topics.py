"""Subscriptions that match their publishers' QoS and type, and publishers that know whether they have subscribers."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible

from mgc_ros.nodes.ros.dds import PROFILE

try:
    from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import PublisherEventCallbacks, SubscriptionEventCallbacks  # type: ignore[no-redef]

QUEUE_DEPTH = 5  # messages


def type_name(message_type: type) -> str:
    return f"{message_type.__module__.split('.')[0]}/msg/{message_type.__name__}"


class Subscription:
    """A subscription that adopts its publishers' reliability, and whichever of `message_types` they send.

    No fixed QoS would do: a best-effort subscription loses nearly all large messages from a reliable publisher, and a
    reliable one gets nothing from a best-effort publisher. `fallback_topics` are tried while `topic` has no publisher.
    With `latched`, it also gets the message that a transient-local publisher keeps for late subscribers.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        message_types: Sequence[type],
        callback: Callable[[Any], None],
        depth: int = QUEUE_DEPTH,
        fallback_topics: Sequence[str] = (),
        latched: bool = False,
        group: CallbackGroup | None = None,
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self.last_message_time = -float("inf")  # seconds, on the steady clock
        self._node, self._callback, self._depth, self._latched = node, callback, depth, latched
        self._group = group
        self._message_types = {type_name(message_type): message_type for message_type in message_types}
        self._names = [self.topic, *fallback_topics]
        self._publishers: list[Any] = []
        self._choice = (self.topic, message_types[0], True, False)  # the arguments of `_subscribe`
        self._subscription = self._subscribe(*self._choice)

    @property
    def publisher_names(self) -> set[str]:
        return {one.node_name for one in self._publishers}

    def match_publishers(self) -> None:
        """Look up the publishers, and subscribe again if their topic, type or QoS has changed."""
        for name in self._names:
            self._publishers = self._node.get_publishers_info_by_topic(name)
            if self._publishers:
                break
        usable = [one for one in self._publishers if one.topic_type in self._message_types]
        if not usable:
            return
        reliable = all(one.qos_profile.reliability == ReliabilityPolicy.RELIABLE for one in usable)
        transient_local = all(one.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for one in usable)
        choice = (name, self._message_types[usable[-1].topic_type], reliable, transient_local and self._latched)
        if choice != self._choice:
            self._node.destroy_subscription(self._subscription)
            self._choice, self._subscription = choice, self._subscribe(*choice)
            self._node.get_logger().info(f"matched {name}, whose QoS is {'reliable' if reliable else 'best effort'}")

    def why_silent(self) -> str:
        """The likely reason why no messages arrive, as a line for the log."""
        if not self._publishers:
            return f"{self.topic} has no publisher"
        sent = {one.topic_type for one in self._publishers}
        if not sent & self._message_types.keys():
            return f"{self.topic} carries {', '.join(sorted(sent))}, not {' or '.join(self._message_types)}"
        if self._choice[2]:
            return f"{self.topic} has a publisher, but no messages arrive"
        return (
            f"{self.topic} has a publisher, but no messages arrive. Its QoS is best effort, which loses large messages "
            f"on Fast DDS: make it reliable, or start it with the profile {PROFILE}"
        )

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _subscribe(self, name: str, message_type: type, reliable: bool, latched: bool) -> Any:
        # Here and in `Publisher`: rclpy's default event handlers would slow the executor on every message.
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        qos = _qos(self._depth, reliable, latched)
        return self._node.create_subscription(
            message_type, name, self._receive, qos, callback_group=self._group, event_callbacks=events
        )

    def _receive(self, message: Any) -> None:
        self.last_message_time = time.monotonic()
        self._callback(message)


class Publisher:
    """A reliable publisher, which suits both RViz and best-effort subscribers. `latched` makes it transient local."""

    def __init__(
        self, node: Node, topic: str, message_type: type, depth: int = QUEUE_DEPTH, latched: bool = False
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self._node, qos = node, _qos(depth, True, latched)
        events = PublisherEventCallbacks(use_default_callbacks=False)
        self._publisher: Any = node.create_publisher(message_type, topic, qos, event_callbacks=events)
        self.publish = self._publisher.publish

    @property
    def has_subscribers(self) -> bool:
        return self._publisher.get_subscription_count() > 0

    def publish_if_subscribed(self, build: Callable[..., Any], *arguments: Any) -> None:
        """Publish `build(*arguments)`. With no subscriber, the message is not even built."""
        if self.has_subscribers:
            self.publish(build(*arguments))

    def subscribers(self) -> list[Any]:
        return self._node.get_subscriptions_info_by_topic(self.topic)

    def qos_mismatches(self) -> Iterator[str]:
        """A line for the log about each subscriber whose QoS keeps it from receiving this topic."""
        subscribers = self.subscribers()
        # Take our own QoS from the ROS graph too, since the graph encodes "no deadline" differently from a QoSProfile.
        own = self._node.get_publishers_info_by_topic(self.topic)[:1] if subscribers else []
        for publisher, subscriber in product(own, subscribers):
            compatibility, reason = qos_check_compatible(publisher.qos_profile, subscriber.qos_profile)
            if compatibility == QoSCompatibility.ERROR:
                yield (
                    f"QoS mismatch: {subscriber.node_name} cannot hear {self.topic} ({reason.strip(';')}). "
                    "Have it subscribe with the default QoS"
                )


def _qos(depth: int, reliable: bool, latched: bool) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )
