"""Subscriptions that fit themselves to their publishers, and publishers that know whether anyone listens."""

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


def type_name(kind: type) -> str:
    return f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"


class Subscription:
    """A subscription that takes on its publishers' reliability, and whichever of `kinds` they send.

    Best effort loses nearly all large messages from a reliable publisher, and reliable hears nothing from one that is
    not. `others` are topics to try while this one has no publisher. `latched` also takes the message that a
    publisher has kept for late listeners.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        kinds: Sequence[type],
        callback: Callable[[Any], None],
        depth: int = QUEUE_DEPTH,
        others: Sequence[str] = (),
        latched: bool = False,
        group: CallbackGroup | None = None,
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self.last_message_time = -float("inf")  # when the last message came, on the steady clock
        self._node, self._callback, self._depth, self._latched = node, callback, depth, latched
        self._group = group
        self._kinds = {type_name(kind): kind for kind in kinds}
        self._names = [self.topic, *others]
        self._publishers: list[Any] = []
        self._form = (self.topic, kinds[0], True, False)
        self._subscription = self._subscribe(*self._form)

    @property
    def publisher_names(self) -> set[str]:
        return {one.node_name for one in self._publishers}

    def match_publishers(self) -> None:
        """Look at the publishers, and subscribe anew if they have changed."""
        for name in self._names:
            self._publishers = self._node.get_publishers_info_by_topic(name)
            if self._publishers:
                break
        usable = [one for one in self._publishers if one.topic_type in self._kinds]
        if not usable:
            return
        reliable = all(one.qos_profile.reliability == ReliabilityPolicy.RELIABLE for one in usable)
        kept = all(one.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for one in usable)
        form = (name, self._kinds[usable[-1].topic_type], reliable, kept and self._latched)
        if form != self._form:
            self._node.destroy_subscription(self._subscription)
            self._form, self._subscription = form, self._subscribe(*form)
            self._node.get_logger().info(f"matched {name}, whose QoS is {'reliable' if reliable else 'best effort'}")

    def why_silent(self) -> str:
        if not self._publishers:
            return f"{self.topic} has no publisher"
        sent = {one.topic_type for one in self._publishers}
        if not sent & self._kinds.keys():
            return f"{self.topic} carries {', '.join(sorted(sent))}, not {' or '.join(self._kinds)}"
        if self._form[2]:
            return f"{self.topic} has a publisher, but no messages arrive"
        return (
            f"{self.topic} has a publisher, but no messages arrive. Its QoS is best effort, which loses large messages "
            f"on Fast DDS: make it reliable, or start it with the profile {PROFILE}"
        )

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _subscribe(self, name: str, kind: type, reliable: bool, latched: bool) -> Any:
        # Here and in `Publisher`: rclpy's default event handlers would slow every wake of the executor.
        events = SubscriptionEventCallbacks(use_default_callbacks=False)
        qos = _qos(self._depth, reliable, latched)
        return self._node.create_subscription(
            kind, name, self._receive, qos, callback_group=self._group, event_callbacks=events
        )

    def _receive(self, message: Any) -> None:
        self.last_message_time = time.monotonic()
        self._callback(message)


class Publisher:
    """A reliable publisher, which both RViz and best-effort subscribers hear."""

    def __init__(self, node: Node, topic: str, kind: type, depth: int = QUEUE_DEPTH, latched: bool = False) -> None:
        self.topic = node.resolve_topic_name(topic)
        self._node, qos = node, _qos(depth, True, latched)
        events = PublisherEventCallbacks(use_default_callbacks=False)
        self._publisher: Any = node.create_publisher(kind, topic, qos, event_callbacks=events)
        self.publish = self._publisher.publish

    @property
    def has_subscribers(self) -> bool:
        return self._publisher.get_subscription_count() > 0

    def publish_if_subscribed(self, build: Callable[..., Any], *arguments: Any) -> None:
        """Build and publish a message only if someone listens."""
        if self.has_subscribers:
            self.publish(build(*arguments))

    def subscribers(self) -> list[Any]:
        return self._node.get_subscriptions_info_by_topic(self.topic)

    def qos_mismatches(self) -> Iterator[str]:
        listeners = self.subscribers()
        # Our QoS as the graph reports it, since that spells "no deadline" differently from a QoSProfile.
        offers = self._node.get_publishers_info_by_topic(self.topic)[:1] if listeners else []
        for offer, listener in product(offers, listeners):
            verdict, reason = qos_check_compatible(offer.qos_profile, listener.qos_profile)
            if verdict == QoSCompatibility.ERROR:
                yield (
                    f"QoS mismatch: {listener.node_name} cannot hear {self.topic} ({reason.strip(';')}). "
                    "Have it subscribe with the default QoS"
                )


def _qos(depth: int, reliable: bool, latched: bool) -> QoSProfile:
    return QoSProfile(
        depth=depth,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )
