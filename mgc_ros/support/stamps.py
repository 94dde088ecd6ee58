"""Time stamps in nanoseconds, and reading them and frame ids from message headers."""

from typing import Any

SECOND = 1_000_000_000  # nanoseconds
FRAME_PERIOD = SECOND // 30  # frames with no stamps are taken at 30 Hz


def stamp_of(message: Any) -> int:
    """Nanoseconds."""
    return int(message.header.stamp.sec) * SECOND + int(message.header.stamp.nanosec)


def frame_id_of(message: Any) -> str:
    """Without the leading slash of ROS 1, which tf2 refuses."""
    return str(message.header.frame_id).lstrip("/")


class Throttle:
    """Thins frames to about `hertz` by their stamps, which may jump back."""

    def __init__(self, hertz: float) -> None:
        self._period, self._last = 0.9 * SECOND / hertz, -SECOND  # a little short, as stamps jitter

    def lets_pass(self, stamp: int) -> bool:
        if due := not 0 <= stamp - self._last < self._period:
            self._last = stamp
        return due
