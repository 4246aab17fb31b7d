"""How far a simulated mean may lie from its expectation."""

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real

# The chance of a false alarm that each family (the points, the claims) would have on Gaussian
# runs. It is well under the 1% that the command promises, since real runs are skewed.
FALSE_ALARMS = 0.001
FEWEST_RUNS = 16
# A square whose mean is known worse than this has too heavy a tail for its runs to show.
WORST_PRECISION = 0.1
ROUNDING = 1e-9


def threshold(runs: Real, comparisons: int) -> Array:
    """Student's t, with Bonferroni's correction, which holds however the points are correlated."""
    from scipy.special import stdtrit

    return np.asarray(-stdtrit(np.maximum(runs - 1, 1), FALSE_ALARMS / (2 * max(comparisons, 1))))


@np.errstate(all="ignore")
def residual(mean: Real, stderr: Real, expected: Real, floor: Real) -> Array:
    """In standard errors. `floor` is what rounding alone can do where the runs do not scatter.

    Errors that shrink by random factors are skewed: a sample that misses the large values has a
    low mean and a lower standard error. That is scaled back up as for a log-normal variable.
    """
    shortfall = np.where(np.abs(mean) > 4 * stderr, np.clip(np.divide(expected, mean), 1, 2), 1)
    scale = stderr * shortfall**1.5 + ROUNDING * np.abs(expected) + floor
    return np.asarray((mean - expected) / scale)
