"""Take masks from image messages, and match them to frames by stamp."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mgc_ros.errors import InputError
from mgc_ros.records.frame import Frame
from mgc_ros.sources.decoding.image_messages import decode_samples
from mgc_ros.sources.masks.files import decode_labels
from mgc_ros.sources.masks.labels import with_masks
from mgc_ros.support.stamps import SECOND, stamp_of

MAX_SKEW_NS = SECOND // 200  # masks carry their image's stamp, which may have been rounded on the way
# Encoding → type of a sample, and channels. Which channel is red does not matter to a label.
ENCODINGS = {
    **dict.fromkeys(("mono8", "8UC1"), ("u1", 1)),
    **dict.fromkeys(("mono16", "16UC1"), ("u2", 1)),
    **dict.fromkeys(("rgb8", "bgr8", "8UC3"), ("u1", 3)),
    **dict.fromkeys(("rgba8", "bgra8", "8UC4"), ("u1", 4)),
    **{"8SC1": ("i1", 1), "16SC1": ("i2", 1), "32SC1": ("i4", 1), "32FC1": ("f4", 1), "64FC1": ("f8", 1)},
}


def add_masks(frame: Frame, message: Any) -> Frame:
    """The frame with the label image in an `Image` or a `CompressedImage`."""
    return with_masks(frame, _pixels(message))


def add_robot_mask(frame: Frame, message: Any) -> Frame:
    """The frame with every pixel that is not 0 in the message marked as the robot."""
    return frame.with_metadata(robot=np.asarray(with_masks(frame, _pixels(message)).masks) > 0)


def _pixels(message: Any) -> np.ndarray:
    if hasattr(message, "format"):
        return decode_labels(bytes(message.data))
    if message.encoding not in ENCODINGS:
        raise InputError(f"masks must be encoded as one of {', '.join(ENCODINGS)}, not {message.encoding!r}")
    return decode_samples(message, *ENCODINGS[message.encoding])


@dataclass
class RecordedMasks:
    """The mask messages of a recording, read only as far as its frames have got."""

    topic: str
    messages: Iterator[Any]
    _next: Any = None

    def at(self, stamp: int) -> Any:
        while self._next is None or stamp_of(self._next) < stamp - MAX_SKEW_NS:
            self._next = next(self.messages, None)
            if self._next is None:
                break
        if self._next is None or stamp_of(self._next) > stamp + MAX_SKEW_NS:
            raise InputError(f"no masks on {self.topic} have the stamp of its colour image")
        return self._next
