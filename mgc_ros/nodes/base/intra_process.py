"""Hands a stage's results to the nodes of the same process as they are, with no message in between."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from mgc_ros.nodes.base.topics import Publisher

# Both are by the topic's full name.
_published: set[str] = set()
_receivers: dict[str, list[Callable[..., None]]] = defaultdict(list)


class RecordPublisher(Publisher):
    """A publisher that also gives the records behind each message to the `RecordSubscription`s of its topic."""

    def __init__(self, node: Node, topic: str, message_type: type, depth: int) -> None:
        super().__init__(node, topic, message_type, depth)
        self._receivers = _receivers[self.topic]
        _published.add(self.topic)

    @property
    def is_wanted(self) -> bool:
        return bool(self._receivers) or self.has_subscribers

    def listeners(self) -> set[object]:
        """Something that stands for each subscriber, in this process or another."""
        return {*self._receivers, *(bytes(subscriber.endpoint_gid) for subscriber in self.subscribers())}

    def send(self, build: Callable[[], Any], *records: Any) -> None:
        """Hand on `records`, which nobody may change afterwards. `build` makes the message, if one is needed."""
        for receive in self._receivers:
            receive(*records)
        self.publish_if_subscribed(build)

    def close(self) -> None:
        _published.discard(self.topic)


class RecordSubscription:
    """Has `receive` called, on the publisher's thread, with the records that are sent on a topic of this process."""

    def __init__(self, topic: str, receive: Callable[..., None]) -> None:
        self._topic, self._receive = topic, receive
        _receivers[topic].append(receive)

    def close(self) -> None:
        _receivers[self._topic].remove(self._receive)


def is_published_here(topic: str) -> bool:
    return topic in _published
