"""Holds each frame back until its masks have come, while something publishes them."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from mgc_ros.nodes.base.stage_node import SILENCE_SECONDS, StageNode
from mgc_ros.nodes.ros.message_types import TYPES
from mgc_ros.records.frame import Frame
from mgc_ros.sources.masks.messages import MAX_SKEW_NS
from mgc_ros.support.stamps import stamp_of

OnFrame = Callable[[int, Callable[[], Frame]], None]  # takes a frame's stamp, and the function that decodes it
MAX_WAITING_FRAMES = 90  # three seconds of a camera, since a large model on a CPU takes seconds for an image
MAX_WAITING_MASKS = 8


class MaskInput:
    """Passes frames on to `on_frame`, with `add` applied to each and its message. Frames with none are dropped.

    Unless `required`, frames pass unchanged while `topic` has no publisher.
    """

    def __init__(
        self, node: StageNode, topic: str, required: bool, add: Callable[[Frame, Any], Frame], on_frame: OnFrame
    ) -> None:
        self._node, self._required, self._add, self._on_frame = node, required, add, on_frame
        self._frames: deque[tuple[int, Callable[[], Frame]]] = deque(maxlen=MAX_WAITING_FRAMES)
        self._masks: deque[Any] = deque(maxlen=MAX_WAITING_MASKS)
        self._waiting_since = 0.0  # seconds on the steady clock
        self._subscription = node.subscribe(topic, [TYPES.Image, TYPES.CompressedImage], self._on_masks)

    def add_frame(self, stamp: int, decode: Callable[[], Frame]) -> None:
        if not (self._required or self._node.count_publishers(self._subscription.topic)):
            self._frames.clear()
            self._on_frame(stamp, decode)
            return
        if not self._frames:
            self._waiting_since = time.monotonic()
        self._frames.append((stamp, decode))
        self._match()

    def why_silent(self) -> Iterator[str]:
        if len(self._frames) > 1 and time.monotonic() - self._waiting_since > SILENCE_SECONDS:
            if self._node.is_silent(self._subscription):
                yield f"frames wait for their masks: {self._subscription.why_silent()}"
            else:
                yield (
                    f"the masks on {self._subscription.topic} match no frame: each must carry the stamp of its colour "
                    f"image, and come within {MAX_WAITING_FRAMES} frames of it"
                )

    def _on_masks(self, message: Any) -> None:
        self._masks.append(message)
        self._match()

    def _match(self) -> None:
        for message in list(self._masks):
            wanted = stamp_of(message)
            found = next((frame for frame in self._frames if abs(frame[0] - wanted) <= MAX_SKEW_NS), None)
            if found:
                while self._masks.popleft() is not message:
                    pass
                while self._frames.popleft() is not found:
                    pass
                self._waiting_since = time.monotonic()
                self._on_frame(found[0], partial(self._decode, found[1], message))

    def _decode(self, decode: Callable[[], Frame], message: Any) -> Frame:
        return self._add(decode(), message)
