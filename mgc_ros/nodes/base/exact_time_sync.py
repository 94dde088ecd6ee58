"""Collects the messages of several topics that have the same stamp, as message_filters' TimeSynchronizer does."""

import threading
from collections.abc import Callable, Collection
from typing import Any

from mgc_ros.support.stamps import stamp_of

# Limits on the incomplete frames that are held. They are high, since a slow features node is many frames behind.
MAX_HELD_FRAMES, MAX_HELD_BYTES = 90, 192 * 2**20


class ExactTimeSynchroniser:
    """Calls `on_complete` with {topic: message} once every topic has a message with the same stamp.

    `on_drop` is called for each incomplete frame that is given up. Frames are held in the order of arrival, not of
    stamps, so that none is stuck when time jumps back.
    """

    def __init__(
        self, topics: Collection[str], on_complete: Callable[[dict[str, Any]], None], on_drop: Callable[[], None]
    ) -> None:
        self._count, self._on_complete, self._on_drop = len(topics), on_complete, on_drop
        self._frames: dict[int, dict[str, Any]] = {}
        self._lock = threading.Lock()

    def add(self, topic: str, message: Any) -> None:
        with self._lock:
            self._add(topic, message, stamp_of(message))

    def _add(self, topic: str, message: Any, stamp: int) -> None:
        messages = self._frames.setdefault(stamp, {})
        messages[topic] = message
        if len(messages) == self._count:
            while self._frames.pop(next(iter(self._frames))) is not messages:
                self._on_drop()
            self._on_complete(messages)
            return
        while len(self._frames) > MAX_HELD_FRAMES or (len(self._frames) > 2 and self._size() > MAX_HELD_BYTES):
            del self._frames[next(iter(self._frames))]
            self._on_drop()

    def _size(self) -> int:
        return sum(len(message.data) for messages in self._frames.values() for message in messages.values())
