"""Decide in which frames the map takes a look, and which tracks it examines then.

Each thing is examined about five times a second, whatever the camera's rate. Many things take turns, so that no frame
pays for them all.
"""

import math
from collections.abc import Container, Sequence

LOOK_SECONDS = 0.15  # after so long, a look takes in every track
ROUND_SECONDS = 0.2  # in which each of many tracks has its turn
FEWEST_OWED, BATCH = 6, 8  # a look comes early once so many turns are owed, and it takes at least so many tracks
SPARE_LOOKS, SPARE_LOOKS_A_SECOND = 4, 1.0  # news is looked at at once, but a stream of news must not cost more


class Turns:
    """For one camera. Times are on the map's clock."""

    def __init__(self, looked_at: float) -> None:
        self.looked_at = self._frame_at = looked_at
        self._frame = 0
        self._examined_in: dict[int, int] = {}  # the frame of its last turn, for each track of the last look
        self._spare = float(SPARE_LOOKS)

    def take(self, now: float, tracks: Sequence[int], placed: Container[int], news: bool) -> dict[int, int] | None:
        """The tracks to examine in this frame, each with the frames since its last turn; or None to skip the frame.

        `placed` are the tracks that have an instance. `news` is any reason to hurry but that tracks have come or gone.
        """
        self._spare = min(self._spare + (now - self._frame_at) * SPARE_LOOKS_A_SECOND, SPARE_LOOKS)
        self._frame, self._frame_at, elapsed = self._frame + 1, now, now - self.looked_at
        owed = len(tracks) * (1 if elapsed >= LOOK_SECONDS else elapsed / ROUND_SECONDS)
        if early := elapsed < LOOK_SECONDS and owed < FEWEST_OWED:
            if self._spare < 1 or not (news or self._examined_in.keys() != set(tracks)):
                return None
            self._spare -= 1
        last = {track: self._examined_in.get(track, 0) for track in tracks}
        chosen = sorted(tracks, key=lambda track: (early and track in placed, last[track]))[
            : max(math.ceil(owed), BATCH)
        ]
        self.looked_at, self._examined_in = now, last | dict.fromkeys(chosen, self._frame)
        return {track: self._frame - last[track] if last[track] else 1 for track in chosen}
