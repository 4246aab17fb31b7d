"""Why a point cannot be judged. A reason is a text for each point, which is "" if there is none."""

import math
from dataclasses import replace

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import statistics
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.learning.ensemble import Ensemble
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
NEAR_EDGE = "near the edge of stability, rare runs make the mean and most fall short; lower eta"
REFUSED = "it takes a further simulation, and that is refused ({})"
NO_BARS = "there is no error bar, so only the gap can be given; add a column stderr"
RUN_BY_RUN = "release 1.1 saved the mean of each run's formula, unlike the curve; run it again"
FAR_OFF = (
    "the gap to the curve is {}, too large to judge without an exact mean; raise N, the runs, or "
    "any value that stands in for inf"
)
UNSETTLED = "the finite size has not settled"
LARGE_BIAS = f"{UNSETTLED}: a larger N moves the mean by over a run's scatter, or a fifth; raise N"
SLOW_BIAS = f"{UNSETTLED}: the gap shrinks with N, but not yet as 1/N; raise N"
FEW_MISTAKES = f"{UNSETTLED}: so near the teacher, a run makes few mistakes; raise N, or lower R_0"
UNSTABLE = f"{UNSETTLED}: chance picks the way off a plateau or saddle; raise N or R_0, or lower t"


def where(condition: Array | bool, reason: str) -> Array:
    """Give the reason at the points that meet the condition."""
    return np.where(condition, reason, "").astype(object)


def first_of(*alternatives: Array | str) -> Array:
    """Take each point's first reason: ["a", "", ""] and ["b", "b", ""] give ["a", "b", ""]."""
    found = np.array("", dtype=object)
    for each in alternatives:
        found = np.where(found == "", each, found)
    return found


def poor_runs(estimate: Estimate, runs: Real, is_skewed: bool) -> Array:
    """Give the reason at the points whose runs have overflowed, or are too few."""
    mean, stderr = estimate
    # A skewed quantity must also be known precisely, or the runs may have missed its tail.
    largest_stderr = statistics.WORST_PRECISION * mean + statistics.DISTANCE_TOLERANCE
    is_imprecise = is_skewed & (mean > 0) & (stderr > largest_stderr)
    are_too_few = is_imprecise | (runs < statistics.FEWEST_RUNS)
    return first_of(where(~np.isfinite(mean), DIVERGED), where(are_too_few, TOO_FEW))


def is_near_edge(model: Model, points: Points, is_asked: Array) -> Array:
    """Tell which points, of those in the mask `is_asked`, have an η close to making ε_g diverge.

    There a few rare runs dominate the mean. As a rule of thumb, η is close if the mean would
    diverge at (1 + 2s)·η, where s is the largest share of the inputs' variance in one component.
    With one component the factor is 3, since the mean diverges at η = 2/3 and the skewness already
    at 0.25. With many components, those two rates coincide.
    """

    def steady_at_higher_rate(point: Point) -> Ensemble:
        ensemble = model.build(point)
        first = batches.take(ensemble, 0)  # one point will do, as all share N and the variances
        largest_variance = first.spectra.variances(int(first.N)).max() if first.spectra else 1.0
        s = largest_variance / first.N  # the N variances add up to N
        eta = (1 + 2 * s) * ensemble.eta * ensemble.schedule.largest  # at the schedule's peak
        return replace(ensemble, eta=eta, schedule=CONSTANT, brothers=Brothers(start=math.inf))

    faster_model = replace(model, build=steady_at_higher_rate)  # `build` sets up a point's learning
    is_near = np.zeros(points.size, dtype=bool)
    asked = np.flatnonzero(is_asked & points.is_finite_size)  # the numbers of those points
    if len(asked):
        for rows, group in predictions.tuned(model, points).take(asked).groupby(["N", "spectrum"]):
            steady_error = predictions.expected_overlaps(faster_model, group).error
            is_near[asked[rows]] = np.isinf(steady_error)
    return is_near
