"""The exact earth mover's distance (thesis, equations 3.2 to 3.6), solved by the POT library."""

import numpy as np

MAX_PIVOTS = 10**9  # POT's default of 100,000 can stop short of the optimum at thousands of bins


def exact_cost(one: np.ndarray, other: np.ndarray, ground: np.ndarray) -> float:
    """The least mean cost of moving all of the lighter histogram into the heavier one.

    Mass that both have in one bin is not cancelled first, since the ground distance breaks the triangle inequality.
    """
    import ot  # slow to load, and nothing else needs it

    light, heavy = sorted((one, other), key=np.sum)
    if not light.any() or np.array_equal(one, other):  # exactly 0, where the solver would leave a rounding error
        return 0.0
    sources, sinks = np.flatnonzero(light), np.flatnonzero(heavy)
    # No sink can take more than the whole supply. Without this cap, a far heavier histogram would round it away.
    supply, demand = light[sources], heavy[sinks].clip(max=light.sum())
    supply, demand = supply / demand.sum(), demand / demand.sum()
    # POT needs equal totals, so an extra source meets the remaining demand at no cost.
    costs = np.vstack([ground[np.ix_(sources, sinks)], np.zeros(len(sinks))])
    work = ot.emd2(np.append(supply, max(1 - supply.sum(), 0)), demand, costs, numItermax=MAX_PIVOTS)
    return float(work / supply.sum())
