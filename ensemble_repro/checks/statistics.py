"""How far a simulated mean may lie from its expectation."""

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real

# The chance of a false alarm that each family (the points, the claims) would have on Gaussian
# runs. It is well under the 1% that the command promises, since real runs are skewed.
FALSE_ALARMS = 0.001
FEWEST_RUNS = 16
# A square whose mean is known worse than this has too heavy a tail for its runs to show.
WORST_PRECISION = 0.1
# Without an exact mean, a point that is further off than this share is too far to be judged.
LARGEST_GAP = 0.2
# Rounding error alone can move a mean by this share of its value, and by the absolute tolerance.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-9, 1e-10
# A linear student's distance keeps its relative precision down to underflow.
DISTANCE_TOLERANCE = 1e-250
# Runs count as equal if their standard error is below this share of those tolerances.
EQUAL_SHARE = 1e-4


def threshold(runs: Real, comparisons: int) -> Array:
    """Compute the largest residual that passes, from Student's t with Bonferroni's correction.

    That correction holds however the points are correlated.
    """
    from scipy.special import stdtrit

    chance = FALSE_ALARMS / max(comparisons, 1)
    runs = np.nan_to_num(runs, nan=FEWEST_RUNS)  # a file need not say how many
    degrees_of_freedom = np.maximum(runs - 1, 1)
    return np.asarray(-stdtrit(degrees_of_freedom, chance / 2))  # the quantile of the lower tail


def overlap_tolerance(name: str) -> float:
    """Return the absolute tolerance of an overlap that has an exact mean."""
    return DISTANCE_TOLERANCE if name in ("distance", "error") else ABSOLUTE_TOLERANCE


@np.errstate(all="ignore")
def residual(mean: Real, stderr: Real, expected: Real, tolerance: Real) -> Array:
    """Compute a mean's distance from its expectation, in standard errors.

    Errors that shrink by random factors are skewed: a sample that misses the large values has a
    low mean and a lower standard error, about as mean^1.5 if it is log-normal. That is undone here.
    """
    is_clear_of_zero = np.abs(mean) > 4 * stderr  # else the ratio below is mere noise
    too_low_by = np.where(is_clear_of_zero, np.clip(np.divide(expected, mean), 1, 2), 1)  # a factor
    scale = stderr * too_low_by**1.5 + RELATIVE_TOLERANCE * np.abs(expected) + tolerance
    return np.asarray((mean - expected) / scale)


@np.errstate(all="ignore")
def are_runs_equal(mean: Real, stderr: Real, tolerance: Real) -> Array:
    """Tell where the runs differ by no more than rounding error."""
    return np.asarray(stderr <= EQUAL_SHARE * (RELATIVE_TOLERANCE * np.abs(mean) + tolerance))
