"""The exact earth mover's distance (thesis, equations 3.2 to 3.6), by successive shortest paths."""

import numpy as np

from mgc_ros.compiled import helper, kernel

DUST = 1e-14  # of the total mass: what rounding leaves behind


@kernel()
def exact_cost(one: np.ndarray, other: np.ndarray, ground: np.ndarray) -> float:
    """The least mean cost of moving all of the lighter histogram into the other.

    Mass starts in its own bin, but may be moved on, since the ground distance breaks the triangle inequality.
    """
    supply, demand = (one.copy(), other.copy()) if one.sum() <= other.sum() else (other.copy(), one.copy())
    bins, total = len(supply), supply.sum()
    into = np.zeros((bins, bins))  # [sink, source]
    feeders = np.zeros((bins, bins + 1), np.int16)  # for each sink, a count and then the sources that send to it
    for i in range(bins):
        _add_flow(into, feeders, i, i, min(supply[i], demand[i]))
        supply[i] -= into[i, i]
        demand[i] -= into[i, i]
    price = np.zeros(bins)  # of each sink: cost plus price is least on the edges that carry a source's flow
    came_from, came_through = np.empty(bins, np.int64), np.empty(bins, np.int64)
    for source in range(bins):
        while supply[source] > DUST * total:
            last = _shortest_path(source, demand, into, feeders, ground, price, came_from, came_through)
            if last < 0:
                break
            flow, sink = min(supply[source], demand[last]), last
            while came_from[sink] != source:
                step = came_from[sink]
                sink = came_through[step]
                flow = min(flow, into[sink, step])
            sink = last
            while came_from[sink] != source:
                step = came_from[sink]
                _add_flow(into, feeders, sink, step, flow)
                sink = came_through[step]
                into[sink, step] -= flow
            _add_flow(into, feeders, sink, source, flow)
            supply[source] -= flow
            demand[last] -= flow
    return (into * ground).sum() / total if total else 0.0


@helper()
def _shortest_path(
    source: int,
    demand: np.ndarray,
    into: np.ndarray,
    feeders: np.ndarray,
    ground: np.ndarray,
    price: np.ndarray,
    came_from: np.ndarray,
    came_through: np.ndarray,
) -> int:
    """Dijkstra's search for a sink with room, or -1. It fills in the path, and raises the prices of full sinks."""
    bins = len(demand)
    distance, settled = ground[source] + price, np.zeros(bins)  # `settled` is infinite for a settled sink
    waiting = distance.copy()
    keys = waiting.view(np.int64)  # non-negative floats sort as their bits do, and an integer minimum vectorises
    came_from[:], came_through[:] = source, -1
    came_through[source] = source
    while True:
        key = keys[0]
        for j in range(bins):
            key = min(key, keys[j])
        sink = 0
        while keys[sink] != key:
            sink += 1
        least = waiting[sink]
        if least == np.inf:
            return -1
        if demand[sink] > 0:
            break
        distance[sink], waiting[sink], settled[sink] = least, np.inf, np.inf
        for place in range(1, feeders[sink, 0] + 1):
            i = feeders[sink, place]
            if into[sink, i] > 0 and came_through[i] < 0:
                came_through[i] = sink
                base = least - ground[i, sink] - price[sink]
                for j in range(bins):
                    through = abs(base + ground[i, j] + price[j]) + settled[j]
                    came_from[j] = i if through < waiting[j] else came_from[j]
                    waiting[j] = through if through < waiting[j] else waiting[j]
    for j in range(bins):
        if settled[j]:
            price[j] += max(least - distance[j], 0.0)
    return sink


@helper()
def _add_flow(into: np.ndarray, feeders: np.ndarray, sink: int, source: int, flow: float) -> None:
    into[sink, source] += flow
    count = 0
    for place in range(1, feeders[sink, 0] + 1):
        if feeders[sink, place] != source and into[sink, feeders[sink, place]] > 0:
            count += 1
            feeders[sink, count] = feeders[sink, place]
    feeders[sink, 0], feeders[sink, count + 1] = count + 1, source
