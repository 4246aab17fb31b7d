"""How far a simulated mean may lie from its expectation. In standard errors, that is a residual."""

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real

# The chance of a false alarm that each family (the points, the claims) would have on Gaussian
# runs. It is well under the 1% that the command promises, since real runs are skewed.
FALSE_ALARMS = 0.001
FEWEST_RUNS = 16
WORST_PRECISION = 0.1  # a square whose mean is known worse has too heavy a tail for its runs
LARGEST_GAP = 0.2  # without an exact mean, a point further off than this share cannot be judged
# Rounding error alone can move a mean by this share of its value, and by the absolute tolerance.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-9, 1e-10
DISTANCE_TOLERANCE = 1e-250  # a linear student's distance keeps its relative precision to underflow
EQUAL_SHARE = 1e-4  # runs are equal if their standard error is below this share of the tolerances


def threshold(runs: Real, comparisons: int) -> Array:
    """Compute the largest residual that passes, from Student's t with Bonferroni's correction."""
    from scipy.special import stdtrit

    chance = FALSE_ALARMS / max(comparisons, 1)  # valid however the points are correlated
    runs = np.nan_to_num(runs, nan=FEWEST_RUNS)  # a file need not say how many
    degrees_of_freedom = np.maximum(runs - 1, 1)
    return -stdtrit(degrees_of_freedom, chance / 2)  # the quantile of the lower tail


def overlap_tolerance(name: str) -> float:
    """Return the rounding error allowed in an overlap. |J − B|² and 2ε_g stay precise near 0."""
    return DISTANCE_TOLERANCE if name in ("distance", "error") else ABSOLUTE_TOLERANCE


@np.errstate(all="ignore")
def residual(mean: Real, stderr: Real, expected: Real, tolerance: Real) -> Array:
    """Compute a mean's distance from its expectation, in standard errors."""
    error_bar = stderr * _skew_factor(mean, stderr, expected)
    # The tolerances widen the error bar, so that equal runs do not miss by rounding alone.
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
