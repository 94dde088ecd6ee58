"""Find the turn about z and the shift that carry a group of things, seen now, onto the places where they were known."""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations, islice

import numpy as np

from mgc_ros.memory.instances.entry import DRIFT_METRES, Entry
from mgc_ros.memory.instances.geometry.fusion import COMPARED_POINTS, fit_of
from mgc_ros.memory.instances.geometry.poses import carried, inverted, length, lengths, upright
from mgc_ros.memory.instances.matching.association import lies_on
from mgc_ros.memory.instances.sightings import Sighting, is_like

MIN_WITNESSES = 3  # fewer things that seem to have moved alike have probably been moved, unless their shapes agree too
MAX_TWINS, MAX_HYPOTHESES = 4, 200
MIN_BASELINE_METRES = 0.1
SMALL_TURN = math.radians(30)


class Constellation:
    """Pairs of a witness, which is a thing seen now, and an instance that it may be. Motions carry the first."""

    def __init__(self, pairs: Sequence[tuple[Sighting | Entry, Entry]]) -> None:
        self.pairs = pairs
        self.witnesses = len({witness for witness, _ in pairs})
        self._seen, self._known = (np.array([pair[side].centre for pair in pairs]) for side in (0, 1))

    def agreeing(self, motion: np.ndarray) -> list[int]:
        """The pairs that the motion brings together, with no thing in two of them."""
        close, taken = [], set[Sighting | Entry]()
        for index in np.flatnonzero(lengths(carried(self._seen, motion) - self._known) < DRIFT_METRES).tolist():
            if taken.isdisjoint(self.pairs[index]):
                close.append(index)
                taken.update(self.pairs[index])
        return close

    def best_motion(self, fewest: int = MIN_WITNESSES) -> tuple[np.ndarray, int]:
        """The motion on which most witnesses agree, and their number; 0 if they are fewer than `fewest`.

        Two things may lie as far apart as before by chance, or because they were swapped. So they count only for a
        small turn, if they are most of the witnesses, and if each faces as it did.
        """
        seen, known, best, most = self._seen.tolist(), self._known.tolist(), np.eye(4), fewest - 1
        pair_may_do = 2 * fewest > self.witnesses
        for one, other in islice(combinations(range(len(seen)), 2), MAX_HYPOTHESES * (self.witnesses >= fewest)):
            span = math.dist(seen[one], seen[other])
            if span > MIN_BASELINE_METRES and abs(span - math.dist(known[one], known[other])) < DRIFT_METRES:
                close = self.agreeing(level_motion(self._seen[[one, other]], self._known[[one, other]]))
                if len(close) > most:
                    motion = level_motion(self._seen[close], self._known[close])
                    agree = (self.shapes_agree(index, motion) for index in close)
                    if len(close) >= MIN_WITNESSES or (
                        pair_may_do and motion[0, 0] > math.cos(SMALL_TURN) and all(agree)
                    ):
                        best, most = motion, len(close)
        return best, most * (most >= fewest)

    def shapes_agree(self, index: int, motion: np.ndarray) -> bool:
        witness, known = self.pairs[index]
        points, colours = (witness.points, witness.colours) if isinstance(witness, Sighting) else witness.shape.cloud
        step = max(len(points) // COMPARED_POINTS, 1)
        points = carried(np.ascontiguousarray(points[::step]), inverted(known.pose) @ motion @ witness.pose)
        return lies_on(fit_of(known.shape, points, colours[::step], None if known.is_flat else np.zeros(3)))


def likeliest(witness: Sighting | Entry, namesakes: Iterable[Entry]) -> list[Entry]:
    """The nearest few of those that are as large as the witness."""
    alike = [entry for entry in namesakes if is_like(entry.size, witness.size)]
    return sorted(alike, key=lambda entry: length(entry.centre - witness.centre))[:MAX_TWINS]


def level_motion(seen: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The turn about z and the shift that best carry one set of points onto the other."""
    start, end = seen.sum(axis=0) / len(seen), known.sum(axis=0) / len(known)
    (xx, xy), (yx, yy) = ((seen - start).T @ (known - end))[:2, :2].tolist()
    motion = upright(math.atan2(xy - yx, xx + yy), 0, 0, 0)
    motion[:3, 3] = end - motion[:3, :3] @ start
    return motion
