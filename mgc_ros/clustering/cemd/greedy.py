"""The greedy earth mover's distance (thesis, Algorithm 3): fill the edges between bins in order of cost.

This gives the thesis's flow in far fewer steps. Mass that can stay in its bin stays, which leaves each bin a source, a
sink or closed. One scan of the edges then serves 64 pairs of histograms, with one bit (a lane) for each pair in the
bins' masks. With fewer pairs the scan stops early, when most bins are closed, and the nearest-neighbour stack
algorithm matches the rest: it steps from a bin to its nearest open one until two bins are each other's nearest.
"""

from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from mgc_ros.support.jit import helper, kernel

LANES = 64
SCANNED_EDGES_PER_BIN = 14  # for each pair; beyond this, matching nearest bins is cheaper than scanning
LINEAR_SEARCH_STEPS = 32  # nearest bins that are tried one by one, before the whole row is searched at once
CLOSED = np.uint16(0xFFFF)


@dataclass(frozen=True, eq=False)
class SortedEdges:
    """The ground distance, presorted. Ties go to the lower bins."""

    ground: np.ndarray  # (bins, bins)
    ends: np.ndarray  # (edges, 2) uint16: every two bins, cheapest first
    lengths: np.ndarray  # (edges,): their ground distances
    nearest: np.ndarray  # (bins, bins) uint16: for each bin, the others, cheapest first
    rank: np.ndarray  # (bins, bins) uint16: each bin's place in that row

    @classmethod
    def of(cls, ground: np.ndarray) -> "SortedEdges":
        first, second = np.triu_indices(len(ground), 1)
        order = np.argsort(ground[first, second], kind="stable")
        ends = np.column_stack([first, second]).astype(np.uint16)[order]
        return cls(ground, ends, ground[first, second][order], *_rows_of(ends, len(ground)))

    def greedy_costs(self, first: np.ndarray, second: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The mean cost of moving `first[i]` onto `second[j]`, for each (i, j) of `pairs`."""
        return _costs(first, second, pairs, self.ground, self.ends, self.lengths, self.nearest, self.rank)


@kernel()
def _rows_of(ends: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    nearest, rank = np.zeros((bins, bins), np.uint16), np.full((bins, bins), CLOSED)
    listed = np.zeros(bins, np.int64)
    for edge in range(len(ends)):
        for side in range(2):
            i, j = ends[edge, side], ends[edge, 1 - side]
            nearest[i, listed[i]], rank[i, j] = j, listed[i]
            listed[i] += 1
    return nearest, rank


@kernel(fastmath={"reassoc"})
def _costs(
    first: np.ndarray,
    second: np.ndarray,
    pairs: np.ndarray,
    ground: np.ndarray,
    ends: np.ndarray,
    lengths: np.ndarray,
    nearest: np.ndarray,
    rank: np.ndarray,
) -> np.ndarray:
    bins, costs = first.shape[1], np.zeros(len(pairs))
    for start in range(0, len(pairs), LANES):
        lanes = min(LANES, len(pairs) - start)
        excess, moved = np.empty((lanes, bins)), np.empty(lanes)
        sources, sinks = np.zeros(bins, np.uint64), np.zeros(bins, np.uint64)
        for lane in range(lanes):
            one, other = first[pairs[start + lane, 0]], second[pairs[start + lane, 1]]
            supply = demand = 0.0
            for i in range(bins):
                supply, demand = supply + one[i], demand + other[i]
                excess[lane, i] = one[i] - other[i]
                sources[i] |= np.uint64(one[i] > other[i]) << np.uint64(lane)
                sinks[i] |= np.uint64(one[i] < other[i]) << np.uint64(lane)
            moved[lane] = min(supply, demand)
        _scan(excess, sources, sinks, ends[: SCANNED_EDGES_PER_BIN * bins * lanes], lengths, costs[start:])
        for lane in range(lanes):
            cost = costs[start + lane] + _match_mutual_nearest(excess, lane, ground, nearest, rank)
            costs[start + lane] = cost / moved[lane] if moved[lane] else 0.0
    return costs


@helper(inline="always")
def _move(excess: np.ndarray, lane: int, i: int, j: int) -> float:
    """Fill the edge between a source and a sink, in either order. At least one of them is left at exactly 0."""
    flow = min(abs(excess[lane, i]), abs(excess[lane, j]))
    signed = np.copysign(flow, excess[lane, i])
    excess[lane, i] -= signed
    excess[lane, j] += signed
    return flow


@helper()
def _scan(
    excess: np.ndarray, sources: np.ndarray, sinks: np.ndarray, ends: np.ndarray, lengths: np.ndarray, costs: np.ndarray
) -> None:
    for edge in range(len(ends)):
        i, j = ends[edge, 0], ends[edge, 1]
        lanes = (sources[i] & sinks[j]) | (sinks[i] & sources[j])
        while lanes:
            lane: int = trailing_zeros(lanes)  # type: ignore[call-arg]
            lanes &= lanes - np.uint64(1)
            costs[lane] += _move(excess, lane, i, j) * lengths[edge]
            for end in (i, j):
                kept = ~(np.uint64(excess[lane, end] == 0) << lane)
                sources[end] &= kept
                sinks[end] &= kept


@helper()
def _match_mutual_nearest(
    excesses: np.ndarray, lane: int, ground: np.ndarray, nearest: np.ndarray, rank: np.ndarray
) -> float:
    """The cost of the remaining flow. Mutually nearest open bins can be filled at once, as the scan would do."""
    excess, bins = excesses[lane], excesses.shape[1]
    excluded = np.empty((2, bins), np.uint16)  # row 0 excludes all but the sources, row 1 all but the sinks
    for i in range(bins):
        excluded[0, i], excluded[1, i] = CLOSED * (excess[i] <= 0), CLOSED * (excess[i] >= 0)
    stack, reached, cost = np.empty(bins, np.int64), np.zeros(bins, np.int64), 0.0
    for start in range(bins):
        stack[0], depth = start, 1
        while excess[start] != 0:
            i = stack[depth - 1]
            side, place = int(excess[i] > 0), reached[i]
            stop = min(place + LINEAR_SEARCH_STEPS, bins - 1)
            while place < stop and excluded[side, nearest[i, np.uint64(place)]]:
                place += 1
            if place == stop:
                best = CLOSED
                for other in range(bins):
                    best = min(best, np.uint16(rank[i, other] | excluded[side, other]))
                if best == CLOSED:
                    return cost
                place = np.int64(best)
            j, reached[i] = int(nearest[i, place]), place
            if depth < 2 or stack[depth - 2] != j:
                stack[depth] = j
                depth += 1
                continue
            cost += _move(excesses, lane, i, j) * ground[i, j]
            for end in (i, stack[depth - 2]):
                if excess[end] == 0:
                    excluded[0, end] = excluded[1, end] = CLOSED
            depth -= 1 if excess[j] else 2
    return cost
