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
    return -stdtrit(degrees_of_freedom, chance / 2)  # the quantile of the lower tail


def overlap_tolerance(name: str) -> float:
    """Return the absolute tolerance of an overlap that has an exact mean."""
    return DISTANCE_TOLERANCE if name in ("distance", "error") else ABSOLUTE_TOLERANCE


@np.errstate(all="ignore")
def residual(mean: Real, stderr: Real, expected: Real, tolerance: Real) -> Array:
    """Compute a mean's distance from its expectation, in standard errors.

    The tolerances widen the error bar, so that equal runs do not miss by rounding alone.
    """
    error_bar = stderr * _skew_factor(mean, stderr, expected)
    return (mean - expected) / (error_bar + RELATIVE_TOLERANCE * np.abs(expected) + tolerance)


def _skew_factor(mean: Real, stderr: Real, expected: Real) -> Array:
    """Give the factor by which the standard error of a mean that came out low is too small.

    Runs that miss the rare large values have both a low mean and a low standard error. For
    log-normal runs, a mean that is too low by a factor f has an error that is too low by f^1.5.
    """
    f = np.clip(np.divide(expected, mean), 1, 2)  # without a cap, even the lowest mean would pass
    is_clear_of_zero = np.abs(mean) > 4 * stderr  # else f is mere noise
    return np.where(is_clear_of_zero, f**1.5, 1)


def are_runs_equal(mean: Real, stderr: Real, tolerance: Real) -> Array:
    """Tell where the runs differ by no more than rounding error."""
    return stderr <= EQUAL_SHARE * (RELATIVE_TOLERANCE * np.abs(mean) + tolerance)
