"""The exact mean at a finite N on inputs with a spectrum, for any brothers and at any times."""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import (
    Brothers,
    endless_squared_weights,
    nearest_step,
    total_weight,
)
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps, assemble
from ensemble_repro.learning.step_averages import StepAverage, step_average
from ensemble_repro.theories.regression.refining import Distances, refined
from ensemble_repro.theories.regression.student import Limit, Student
from ensemble_repro.theories.regression.sums import brother_sums, step_averages


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the distance and the error. The other overlaps are not followed, and are NaN."""
    size = batches.size_of(ensemble)
    if weights is not None:
        distance = _where(np.full(size, True), ensemble, of_finitely_many(ensemble, weights))
        squared_weights = np.square(weights).sum(axis=0)
    elif ensemble.averages_steps:
        average = step_average(ensemble, size)
        is_endless = np.isinf(average.last)
        distance = _where(~is_endless, ensemble, partial(_of_every_step, average))
        distance += _of_endless(ensemble, is_endless, average.ratio, np.ones(size))
        squared_weights = average.squared_weights
    else:  # infinitely many brothers with no last one, who are `dt` apart or all at one time
        brothers, zeros = ensemble.brothers, np.zeros(size)
        spacing = brothers.spacing * ensemble.steps_per_time + zeros
        gaps = np.maximum(nearest_step(spacing), 1)
        # Rounding the spacing must not change how long the average remembers.
        ratio = np.where(np.isinf(spacing), brothers.ratio, brothers.ratio ** (gaps / spacing))
        distance = _of_endless(ensemble, spacing > 0, ratio, gaps)
        distance += _of_one_brother(ensemble, spacing == 0, brothers.start + zeros)
        squared_weights = endless_squared_weights(brothers.ratio)
    return assemble(ensemble, squared_weights, distance=distance)


def _where(is_wanted: Array, ensemble: Ensemble, distances: Distances) -> Array:
    """Compute |V − A|² at the wanted points. The others get 0."""
    found = np.zeros(len(is_wanted))
    if is_wanted.any():
        for points, _, own in refined(ensemble, is_wanted, distances):
            found[points] = own
    return found


def steps_and_gaps(ensemble: Ensemble) -> tuple[Array, Array]:
    """Find the steps of finitely many brothers as [brother, point], and the gaps between them."""
    zeros = np.zeros(batches.size_of(ensemble))
    gaps = ensemble.brothers.step_gaps(ensemble.steps_per_time)
    return ensemble.moving_steps() + zeros, gaps + zeros


def of_finitely_many(ensemble: Ensemble, weights: Array) -> Distances:
    """Prepare to sum finitely many brothers. The late ones, at t = inf, forget all the others."""
    steps, gaps = steps_and_gaps(ensemble)
    early_weights = np.where(np.isinf(steps), 0.0, weights)
    late_weights = np.where(np.isinf(steps), weights, 0.0)
    # A brother of no weight may have diverged, so the pass takes the one before in its place.
    early_steps = np.maximum.accumulate(np.where(early_weights != 0, steps, 0.0), axis=0)
    surplus = total_weight(weights + np.zeros(steps.shape)) - 1

    def distances(student: Student, points: Array) -> Array:
        mean, scatter = brother_sums(student, early_steps[:, points], early_weights[:, points])
        # V − A is ΣC_k·δ_k + (ΣC_k − 1)·A.
        mean += surplus[points, None] * student.recursion.truth
        for row in np.flatnonzero(late_weights[:, points].any(axis=0)):
            late = late_weights[:, points[row]]
            mean[row] += late.sum() * student.limit.mean
            scatter[row] += _steady_scatter(student.limit, late, gaps[:, points[row]])
        return np.asarray(np.square(mean).sum(axis=1) + scatter)

    return distances


def _steady_scatter(limit: Limit, weights: Array, gaps: Array) -> float:
    """Compute the scatter of a sum of brothers in the steady state, so many steps apart."""
    memory, own_scatter = cache(limit.memory), limit.covariances[:, 0].sum()
    scatter, with_present = weights[0] ** 2 * own_scatter, weights[0] * limit.covariances
    for weight, gap in zip(weights[1:], gaps, strict=True):
        with_present = memory(gap) @ with_present
        scatter += weight * (2 * with_present[:, 0].sum() + weight * own_scatter)
        with_present += weight * limit.covariances
    return float(scatter)


def _of_every_step(average: StepAverage, student: Student, points: Array) -> Array:
    own = StepAverage(*(each[points] for each in average))
    mean, scatter = step_averages(student, own)
    return np.asarray(np.square(mean).sum(axis=1) + scatter)


def _of_endless(ensemble: Ensemble, is_wanted: Array, ratios: Array, gaps: Array) -> Array:
    """Compute |V − A|² for brothers who go on for ever, each weighing `ratio` times the next."""

    def distances(student: Student, points: Array) -> Array:
        return np.array([_steady_average(student.limit, ratios[at], gaps[at]) for at in points])

    stops = is_wanted & np.isfinite(ensemble.last_moving_step)
    of_stopped = _of_one_brother(ensemble, stops, np.full(len(stops), math.inf))
    return np.asarray(of_stopped + _where(is_wanted & ~stops, ensemble, distances))


def _steady_average(limit: Limit, ratio: float, gap: float) -> float:
    """Compute |V − A|² for an exponential average in the steady state."""
    scatter = limit.covariances[:, 0].sum()
    if ratio < 1:  # a brother's weighted covariances with all later ones are a geometric series
        lost = (1 - ratio) * np.eye(2) + ratio * limit.lost(gap)
        with_later = np.linalg.solve(lost, limit.covariances)
        scatter = 2 * with_later[:, 0].sum() - scatter
    return float(np.square(limit.mean).sum() + endless_squared_weights(ratio) * scatter)


def _of_one_brother(ensemble: Ensemble, is_wanted: Array, times: Array) -> Array:
    if not is_wanted.any():
        return np.zeros(len(is_wanted))
    lone = replace(ensemble, brothers=Brothers(times))
    return _where(is_wanted, lone, of_finitely_many(lone, np.ones((1, 1))))
