"""The exact earth mover's distance (thesis, equations 3.2 to 3.6), by the network simplex from the greedy flow.

The nodes are the bins as sinks, the bins as sources, and a spare source that fills the room left over at no cost. The
flow is a spanning tree, in which each node holds the edge to its parent. Mass may leave a bin that has room for it,
since the ground distance breaks the triangle inequality.

Masses are whole grains, and each source has a speck more. No edge of the tree is then ever empty, so it cannot cycle.
"""

import numpy as np

from mgc_ros.support.jit import helper, kernel

GRAINS = 2**48  # in all the sinks together
SPECKS = 2**14  # in a grain: more than twice the most sources
WORTHWHILE = 1e-12  # a saving for each unit moved that rounding cannot explain
PRICED = 3  # sources whose edges compete for each pivot
PARENT, CHILD, NEXT, PREVIOUS, DEPTH = range(5)  # the columns of a tree; -1 is no node
PLACE = np.uint64(SPECKS - 1)


@kernel()
def exact_cost(one: np.ndarray, other: np.ndarray, ground: np.ndarray, ends: np.ndarray) -> float:
    """The least mean cost of moving all of the lighter histogram into the other. `ends` are the presorted edges."""
    light, heavy = (one, other) if one.sum() <= other.sum() else (other, one)
    if light.sum() == 0:
        return 0.0
    bins = len(ground)
    flow, moved = _masses(light, heavy)
    tree, price = np.full((len(flow), 5), -1, np.int32), np.full(len(flow), -np.inf)
    _plant(tree, flow, price, ground, ends)
    free, source, idle = np.zeros(bins), 0, 0
    while idle <= bins:
        best, into, change = -1, -1, -WORTHWHILE
        for _ in range(PRICED):
            source = (source + 1) % (bins + 1)
            if price[bins + source] > -np.inf:
                costs = ground[source] if source < bins else free
                sink = _best_sink(costs, price, price[bins + source])
                if costs[sink] - price[sink] - price[bins + source] < change:
                    best, into, change = bins + source, sink, costs[sink] - price[sink] - price[bins + source]
        idle = idle + PRICED if best < 0 else 0
        if best >= 0:
            _pivot(tree, flow, price, best, into, change)
    work = 0.0
    for node in range(len(tree)):
        if tree[node, PARENT] >= 0:
            work += (flow[node] + SPECKS // 2) // SPECKS * _cost(ground, node, tree[node, PARENT])
    return work / moved


@helper()
def _masses(light: np.ndarray, heavy: np.ndarray) -> tuple[np.ndarray, int]:
    """Each node's mass in specks, and the grains that must move."""
    bins, total, room = len(light), light.sum(), 0.0
    for i in range(bins):
        room += min(heavy[i], total)  # a sink can use no more, and a far heavier one would leave the sources no grains
    mass, moved, spare, widest = np.zeros(2 * bins + 1, np.int64), 0, 0, 0
    for i in range(bins):
        demand, supply = int(min(heavy[i], total) / room * GRAINS), int(light[i] / room * GRAINS)
        mass[i], mass[bins + i] = demand * SPECKS, supply * SPECKS + (supply > 0)
        moved, spare = moved + supply, spare + mass[i] - mass[bins + i]
        widest = i if mass[i] > mass[widest] else widest
    mass[-1] = max((spare + SPECKS - 1) // SPECKS, 0) * SPECKS + 1
    mass[widest] += mass[-1] - spare
    return mass, moved


@helper()
def _plant(tree: np.ndarray, mass: np.ndarray, price: np.ndarray, ground: np.ndarray, ends: np.ndarray) -> None:
    """Fill the edges, cheapest first. Each uses up one of its ends, which hangs from the other and keeps its mass.

    Prices are set so that those of a source and a sink add up to the cost of an edge of the tree between them.
    """
    bins, left = len(ground), mass > 0
    order, count = np.empty(len(mass), np.int64), 0
    for i in range(bins):
        if left[i] and left[bins + i]:
            order[count], count = _fill(tree, mass, left, bins + i, i), count + 1
    for edge in range(len(ends)):
        for side in range(2):
            source, sink = bins + ends[edge, side], int(ends[edge, 1 - side])
            if left[source] & left[sink]:
                order[count], count = _fill(tree, mass, left, source, sink), count + 1
    for sink in range(bins):
        if left[sink]:
            order[count], count = _fill(tree, mass, left, 2 * bins, sink), count + 1
    price[-1] = 0.0  # the spare source is left for last, and is the root
    for place in range(count - 1, -1, -1):
        node, parent = order[place], tree[order[place], PARENT]
        price[node], tree[node, DEPTH] = _cost(ground, node, parent) - price[parent], tree[parent, DEPTH] + 1


@helper()
def _fill(tree: np.ndarray, mass: np.ndarray, left: np.ndarray, source: int, sink: int) -> int:
    node, parent = (source, sink) if mass[source] < mass[sink] else (sink, source)
    mass[parent] -= mass[node]
    left[node] = False
    _hang(tree, node, parent)
    return node


@helper()
def _cost(ground: np.ndarray, node: int, other: int) -> float:
    source = max(node, other) - len(ground)
    return ground[source, min(node, other)] if source < len(ground) else 0.0


@helper()
def _best_sink(costs: np.ndarray, price: np.ndarray, own: float) -> int:
    """The sink that saves most. As bits, a more negative float is a larger integer, whose maximum vectorises."""
    best = np.uint64(0)
    for sink in range(len(costs)):
        bits = np.float64(costs[sink] - price[sink] - own).view(np.uint64)
        best = max(best, bits & ~PLACE | np.uint64(sink))
    return np.int64(best & PLACE)  # type: ignore[return-value]


@helper()
def _pivot(tree: np.ndarray, flow: np.ndarray, price: np.ndarray, source: int, sink: int, change: float) -> None:
    """Send all that can go round the cycle which this edge closes. It takes the place of the edge that empties."""
    bins = len(tree) // 2
    one, other, amount, emptied = source, sink, np.iinfo(np.int64).max, source
    while one != other:  # the flow falls at the sources above the source, and at the sinks above the sink
        if tree[one, DEPTH] > tree[other, DEPTH]:
            node, one, falls = one, tree[one, PARENT], one >= bins
        else:
            node, other, falls = other, tree[other, PARENT], other < bins
        if falls and flow[node] < amount:
            amount, emptied = flow[node], node
    for start in (source, sink):
        node = start
        while node != one:
            flow[node] += -amount if (node < bins) == (start < bins) else amount
            node = tree[node, PARENT]
    top, parent = (sink, source) if emptied < bins else (source, sink)
    node = top
    while parent != emptied:  # the path from the new edge to the emptied one is turned over
        above = tree[node, PARENT]
        _unhang(tree, node)
        _hang(tree, node, parent)
        flow[node], amount = amount, flow[node]
        node, parent = above, node
    node = top
    while True:  # through all that now hangs from the new edge
        price[node] += change if (node < bins) == (top < bins) else -change
        tree[node, DEPTH] = tree[tree[node, PARENT], DEPTH] + 1
        if tree[node, CHILD] >= 0:
            node = tree[node, CHILD]
            continue
        while node != top and tree[node, NEXT] < 0:
            node = tree[node, PARENT]
        if node == top:
            return
        node = tree[node, NEXT]


@helper()
def _hang(tree: np.ndarray, node: int, parent: int) -> None:
    sibling = tree[parent, CHILD]
    tree[node, PARENT], tree[node, NEXT], tree[node, PREVIOUS], tree[parent, CHILD] = parent, sibling, -1, node
    if sibling >= 0:
        tree[sibling, PREVIOUS] = node


@helper()
def _unhang(tree: np.ndarray, node: int) -> None:
    before, after = tree[node, PREVIOUS], tree[node, NEXT]
    if before >= 0:
        tree[before, NEXT] = after
    else:
        tree[tree[node, PARENT], CHILD] = after
    if after >= 0:
        tree[after, PREVIOUS] = before
