"""Decide when a thing that matches no instance has been seen steadily enough to get one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mgc_ros.memory.instances.association import DRIFT_METRES
from mgc_ros.memory.instances.sightings import Sighting, is_like

STEADY_LOOKS = 3  # so many sightings must agree; a partial one counts half
KEPT_LOOKS = 8  # they need not come in a row, since a ragged thing is segmented badly in many frames
WANDERING_SHARE = 0.12  # of its longest side, by which a large thing's centre may seem to move


class Candidate(NamedTuple):
    sighting: Sighting
    votes: float  # its own, and those of the earlier sightings that it agrees with
    look: int


class Newcomers:
    """For one camera."""

    def __init__(self) -> None:
        self._candidates: list[Candidate] = []
        self._look = 0

    @property
    def waiting(self) -> bool:
        """Whether the last look showed something that has no instance yet."""
        return any(candidate.look == self._look for candidate in self._candidates)

    def admitted(self, sightings: Iterable[Sighting]) -> list[Sighting]:
        """Take one look's new things, and give those that have now earned an instance."""
        self._look += 1
        earlier, admitted = [it for it in self._candidates if it.look > self._look - KEPT_LOOKS], []
        self._candidates = list(earlier)
        for sighting in sightings:
            votes = max((it.votes for it in earlier if _agree(it.sighting, sighting)), default=0)
            if (votes := votes + (0.5 if sighting.partial else 1)) < STEADY_LOOKS:
                self._candidates.append(Candidate(sighting, votes, self._look))
            else:
                admitted.append(sighting)
        done = {sighting.track.id for sighting in admitted}
        self._candidates = [it for it in self._candidates if it.sighting.track.id not in done]
        return admitted


def _agree(one: Sighting, other: Sighting) -> bool:
    if one.track.id != other.track.id or not is_like(one.size, other.size):
        return False
    return bool(np.linalg.norm(one.centre - other.centre) < max(DRIFT_METRES, WANDERING_SHARE * one.size.max()))
