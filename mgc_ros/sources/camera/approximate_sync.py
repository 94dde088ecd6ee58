"""Pair each colour image with the depth image that was taken nearest to it in time."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low
from typing import Any, NamedTuple

from mgc_ros.errors import option
from mgc_ros.support.stamps import SECOND, stamp_of

MAX_WAITING_IMAGES = 30  # in each stream, for a partner from the other
PERIOD_SAMPLES = 8  # how many recent intervals a stream's period is estimated from
DEFAULT_PERIOD_NS = SECOND // 90  # assumed until a stream's own period is known
IMMEDIATE_SKEW_PERIODS = 0.55  # within this skew no later image can be a clearly better partner, so none is waited for
MAX_SKEW_PERIODS = 0.75  # beyond this skew, the true partner must have been lost
MAX_SKEW_NS = SECOND * 15 // 100  # however slow the camera


class Arrival(NamedTuple):
    message: Any
    stamp: int
    received: int


@dataclass(frozen=True)
class Pair:
    """Two messages, not yet decoded."""

    colour: Any  # None where the work is done from depth alone
    depth: Any
    stamp: int  # the colour's, or failing that the depth's, or failing that the time of arrival


class ImageStream:
    """The colour images or the depth images: those that wait for a partner, and the times of the latest."""

    def __init__(self) -> None:
        self.waiting: deque[Arrival] = deque(maxlen=MAX_WAITING_IMAGES)
        self.recent: deque[Arrival] = deque(maxlen=PERIOD_SAMPLES + 1)  # without their messages
        self.count = 0

    def add(self, arrival: Arrival) -> None:
        if self.recent and (arrival.stamp or arrival.received) < (self.recent[-1].stamp or self.recent[-1].received):
            self.waiting.clear()  # a bag has looped, or the driver has started again
            self.recent.clear()
        self.waiting.append(arrival)
        self.recent.append(arrival._replace(message=None))
        self.count += 1

    def period(self, clock: str) -> int | None:
        times = [getattr(arrival, clock) for arrival in self.recent]
        steps = [after - before for before, after in pairwise(times) if after > before]
        return median_low(steps) if steps else None


class ApproximateSync:
    """Pairs images by stamp, using each once. If either stream has no stamps, both use their times of arrival."""

    def __init__(self, max_skew: float = 0.0) -> None:
        self._max_skew = round(max_skew * SECOND)
        self._colour, self._depth = ImageStream(), ImageStream()
        self._pairs = 0
        self._nearest_miss: int | None = None

    @property
    def unpaired(self) -> int:
        """How many images were dropped for want of a partner."""
        return sum(stream.count - len(stream.waiting) - self._pairs for stream in (self._colour, self._depth))

    def add_colour(self, message: Any, received: int) -> list[Pair]:
        self._colour.add(Arrival(message, stamp_of(message), received))
        return self._match()

    def add_depth(self, message: Any, received: int) -> list[Pair]:
        self._depth.add(Arrival(message, stamp_of(message), received))
        return self._match()

    def flush(self) -> list[Pair]:
        """The pairs that were waiting for a better partner, now that no more images will come."""
        return self._match(final=True)

    def why_unpaired(self) -> str:
        for name, stream in ("colour", self._colour), ("depth", self._depth):
            if not stream.count:
                return f"no {name} image has arrived"
        if self._nearest_miss is None:
            return "colour and depth images do not arrive together"
        skew = self._nearest_miss / SECOND
        setting = option("max_skew", f"{1.1 * skew:.2g}")
        advice = f"allow that with {setting}" if skew < 2 else "stamp both from one clock"
        return f"colour and depth stamps never pair: the nearest are {skew:.3f} s apart; {advice}"

    def _match(self, final: bool = False) -> list[Pair]:
        colour, depth = self._colour, self._depth
        pairs = []
        while colour.waiting and depth.waiting:
            clock = "stamp" if colour.waiting[-1].stamp and depth.waiting[-1].stamp else "received"
            early, late = sorted((colour, depth), key=lambda stream: getattr(stream.waiting[0], clock))
            target = getattr(late.waiting[0], clock)
            skew = target - getattr(early.waiting[0], clock)
            has_next = len(early.waiting) > 1
            if has_next and abs(getattr(early.waiting[1], clock) - target) < skew:
                early.waiting.popleft()
            elif skew > self._limit(clock):
                self._nearest_miss = min(skew, self._nearest_miss or skew)
                if not (has_next or final):
                    break  # the limit may yet grow, as the streams show their periods
                early.waiting.popleft()
            elif has_next or final or skew <= IMMEDIATE_SKEW_PERIODS * (early.period(clock) or DEFAULT_PERIOD_NS):
                first, second = colour.waiting.popleft(), depth.waiting.popleft()
                pairs.append(Pair(first.message, second.message, first.stamp or second.stamp or first.received))
                self._pairs += 1
                self._nearest_miss = None
            else:
                break
        return pairs

    def _limit(self, clock: str) -> float:
        if self._max_skew:
            return self._max_skew
        if clock == "received":
            return MAX_SKEW_NS  # arrivals come in bursts, so their intervals say little
        periods = [period for stream in (self._colour, self._depth) if (period := stream.period(clock))]
        return min(MAX_SKEW_PERIODS * min(periods, default=SECOND), MAX_SKEW_NS)
