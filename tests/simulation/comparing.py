"""Samples of many short runs, and whether two of them have one distribution."""

import numpy as np
from scipy.special import kolmogorov

from ensemble_repro import Resources, simulate

T, E, SPACE, COMMITTEE = "time-domain", "ensemble-teachers", "space-domain", "committee"
ENGINES = "overlap", "direct"
FRESH = Resources(jobs=1, cache=False)
# Over the thousand or so comparisons of each kind here, a false alarm has a chance of 0.1%.
LEAST_P, MOST_Z = 1e-6, 4.9


def sample(model, given, engine, runs=10_000):
    seed = ENGINES.index(engine)
    return simulate(model, runs=runs, seed=seed, engine=engine, resources=FRESH, **given).overlaps


def least_p(ours, theirs):
    """The least p of Kolmogorov and Smirnov's test, over samples along the last axis.

    They are rounded, so that overlaps that are constant do not differ in their last bits.
    """
    ours, theirs = (
        np.sort(np.reshape(each, (-1, np.shape(each)[-1])).round(10)) for each in (ours, theirs)
    )
    largest_gap = 0
    for a, b in zip(ours, theirs, strict=True):
        places = np.concatenate([a, b])[::10]
        below_a, below_b = (each.searchsorted(places, "right") / len(each) for each in (a, b))
        largest_gap = max(largest_gap, abs(below_a - below_b).max())
    return kolmogorov(largest_gap / np.sqrt(1 / len(a) + 1 / len(b)))
