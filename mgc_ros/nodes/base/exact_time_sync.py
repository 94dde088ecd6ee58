"""Gathers the messages that make up one frame."""

import threading
from collections.abc import Callable, Collection
from typing import Any

from mgc_ros.support.stamps import stamp_of

# How long a frame waits for its last part: the signatures of a slow features node come many frames late.
MAX_HELD_FRAMES, MAX_HELD_BYTES = 90, 192 * 2**20


class ExactTimeSynchroniser:
    """Calls `on_whole` with a message of each topic, by topic, when all have come with the same stamp.

    Frames are kept in the order of arrival, not of stamps, so time going backwards leaves nothing stuck.
    """

    def __init__(
        self, topics: Collection[str], on_whole: Callable[[dict[str, Any]], None], on_drop: Callable[[], None]
    ) -> None:
        self._count, self._on_whole, self._on_drop = len(topics), on_whole, on_drop
        self._frames: dict[int, dict[str, Any]] = {}
        self._lock = threading.Lock()

    def add(self, topic: str, message: Any) -> None:
        with self._lock:
            self._add(topic, message, stamp_of(message))

    def _add(self, topic: str, message: Any, stamp: int) -> None:
        parts = self._frames.setdefault(stamp, {})
        parts[topic] = message
        if len(parts) == self._count:
            while self._frames.pop(next(iter(self._frames))) is not parts:
                self._on_drop()
            self._on_whole(parts)
            return
        while len(self._frames) > MAX_HELD_FRAMES or (len(self._frames) > 2 and self._size() > MAX_HELD_BYTES):
            del self._frames[next(iter(self._frames))]
            self._on_drop()

    def _size(self) -> int:
        return sum(len(part.data) for parts in self._frames.values() for part in parts.values())
