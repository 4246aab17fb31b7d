"""Why a point cannot be judged. An array of reasons has an empty text where it can."""

import math
from dataclasses import replace

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import statistics
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Observable
from ensemble_repro.learning.schedules import CONSTANT
from ensemble_repro.models import Model, Point, Points
from ensemble_repro.runner.moments import Estimate

TOO_FEW = (
    f"too few runs: it takes at least {statistics.FEWEST_RUNS}, and enough to know the error to "
    f"{statistics.WORST_PRECISION:.0%}; use more runs"
)
DIVERGED = "the student has diverged past what a number can hold; lower t or eta"
ALL_EQUAL = "every run gave the same value, so rarer ones must make the mean; use more, or raise N"
RARE_RUNS = "a few rare runs make the mean, so its error is not known; use more runs, or raise N"
NEAR_EDGE = (
    "the rate comes so near the edge of stability that rare runs make the mean, and most samples "
    "fall short of it; lower eta"
)
REFUSED = "it takes a further simulation, and that is refused ({})"
NO_BARS = "there is no error bar, so only the gap can be given; add a column stderr"
LARGE_BIAS = (
    "the finite size has not settled: as N grows, the mean moves by more than a run's scatter, or "
    "by a fifth; raise N"
)
SLOW_BIAS = "the finite size has not settled: the gap shrinks with N, but not yet as 1/N; raise N"
FEW_MISTAKES = (
    "the finite size has not settled: the student starts so near the teacher that a run makes only "
    "a few mistakes; raise N, or lower R_0"
)
UNSTABLE = (
    "the finite size has not settled: chance overlaps of order 1/√N grow until they choose the "
    "path, as on a plateau or a saddle; raise N or R_0, or lower t"
)
RUN_BY_RUN = (
    "release 1.1 saved the mean of each run's formula, and the curve is the formula of the means; "
    "run the spec again"
)


def where(condition: Array | bool, reason: str) -> Array:
    """Give the reason at the points that meet the condition."""
    return np.where(condition, reason, "").astype(object)


def first(*alternatives: Array | str) -> Array:
    """Take at each point the first reason that is not empty."""
    found = np.array("", dtype=object)
    for each in alternatives:
        found = np.where(found == "", each, found)
    return found


def of_runs(mean: Array, runs: Real) -> Array:
    """Find where the runs have overflowed, or are too few for any test."""
    return first(where(~np.isfinite(mean), DIVERGED), where(runs < statistics.FEWEST_RUNS, TOO_FEW))


def of_heavy_tail(mean: Array, stderr: Array) -> Array:
    """Find where a skewed quantity is known so poorly that its runs may have missed its tail."""
    largest = statistics.WORST_PRECISION * mean + statistics.DISTANCE_TOLERANCE
    return where((mean > 0) & (stderr > largest), TOO_FEW)


def of_estimate(observable: Observable | None, estimate: Estimate, runs: Real) -> Array:
    """Find where the runs have overflowed, or are too few for this observable."""
    found = of_runs(estimate.mean, runs)
    return first(found, of_heavy_tail(*estimate)) if observable and observable.skewed else found


def of_rate(model: Model, points: Points, is_short: Array) -> Array:
    """Find which of the points that fall short are near the edge of stability.

    Each step multiplies a linear student's error by a random factor. Near the edge, the product
    has a power-law tail, which no affordable number of runs need show. For one component, the
    error's mean diverges at the rate 2/3, its variance at 0.38, and its skewness at 0.25. The more
    components share the inputs' variance, the closer together these edges lie. So a point is near
    if its exact mean would diverge at 1 + 2s times its highest rate, with s the largest share.
    """

    def at_higher_rate(point: Point) -> Ensemble:
        ensemble = model.build(point)
        first = batches.take(ensemble, 0)  # the points of a group share their N and spectrum
        largest = first.spectra.variances(int(first.N)).max() if first.spectra else 1.0
        eta = (1 + 2 * largest / first.N) * ensemble.eta * ensemble.schedule.largest
        return replace(ensemble, eta=eta, schedule=CONSTANT, brothers=Brothers(math.inf))

    is_near = np.zeros(points.size, dtype=bool)
    for rows, alike in predictions.tuned(model, points).groupby(["N", "spectrum", is_short]):
        if is_short[rows[0]] and alike.is_finite_size.all():
            steady = predictions.expected_overlaps(replace(model, build=at_higher_rate), alike)
            is_near[rows] = np.isinf(steady.error)
    return where(is_near, NEAR_EDGE)
