"""Decide when a thing that matches no instance has been seen steadily enough to get one."""

from collections import deque
from collections.abc import Iterable, Set
from typing import NamedTuple

from mgc_ros.memory.instances.entry import DRIFT_METRES
from mgc_ros.memory.instances.geometry.poses import length
from mgc_ros.memory.instances.sightings import Sighting, is_like

STEADY_FRAMES = 3  # sightings that agree must span so many; a partial one counts half
KEPT_LOOKS = 8  # of its track's; they need not come in a row, since a ragged thing is often segmented badly
WANDERING_SHARE = 0.12  # of its longest side, by which a large thing's centre may seem to move in a frame


class Candidate(NamedTuple):
    sighting: Sighting
    votes: float  # its own, and those of the earlier sightings that it agrees with


class Newcomers:
    """For one camera."""

    def __init__(self) -> None:
        self._candidates: dict[int, deque[Candidate | None]] = {}  # by track: what each of its last looks showed

    @property
    def waiting(self) -> bool:
        """Whether some track showed something that has no instance yet, at its last look."""
        return any(looks[-1] for looks in self._candidates.values())

    def admitted(self, sightings: Iterable[Sighting], passed_over: Set[int]) -> list[Sighting]:
        """Take one look's new things, and give those that have now earned an instance."""
        candidates, admitted, new = self._candidates, [], {it.track.id: it for it in sightings}
        for track in candidates.keys() - new.keys() - passed_over:
            candidates[track].append(None)
            if not any(candidates[track]):
                del candidates[track]
        for track, sighting in new.items():
            looks = candidates.setdefault(track, deque(maxlen=KEPT_LOOKS - 1))
            votes = max((it.votes for it in looks if it and _agree(it.sighting, sighting)), default=0)
            if (votes := votes + (0.5 if sighting.partial else 1) * (sighting.frames if votes else 1)) < STEADY_FRAMES:
                looks.append(Candidate(sighting, votes))
            else:
                admitted.append(sighting)
                del candidates[track]
        return admitted


def _agree(earlier: Sighting, later: Sighting) -> bool:
    step = max(DRIFT_METRES, WANDERING_SHARE * max(earlier.size.tolist()))
    return length(later.centre - earlier.centre) < step * later.frames and is_like(earlier.size, later.size)
