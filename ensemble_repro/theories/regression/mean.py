"""The exact mean at a finite N on inputs with a spectrum, for any brothers and at any times."""

from dataclasses import replace
from functools import cache

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import Brothers, nearest_step, total_weight
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps, assemble
from ensemble_repro.learning.step_averages import StepAverage, step_average
from ensemble_repro.theories.regression.refining import Distances, refined
from ensemble_repro.theories.regression.student import Limit, Student
from ensemble_repro.theories.regression.sums import brother_sums, step_averages


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the distance and the error. The other overlaps are not followed, and are NaN."""
    if weights is None:
        distances = _of_infinitely_many(ensemble)
    else:
        distances = of_finitely_many(ensemble, weights)
    distance = np.empty(batches.size_of(ensemble))
    for points, _, found in refined(ensemble, distances):
        distance[points] = found
    return assemble(ensemble, weights, distance=distance)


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


def _of_infinitely_many(ensemble: Ensemble) -> Distances:
    """Prepare to average brothers who fill a budget, go on for ever, or are all alike."""
    brothers, size = ensemble.brothers, batches.size_of(ensemble)
    average = step_average(ensemble, size)
    if ensemble.averages_steps:
        ratios, gaps = average.ratio, np.ones(size)
    else:
        spacing = brothers.spacing * ensemble.steps_per_time + np.zeros(size)
        gaps = np.maximum(nearest_step(spacing), 1)
        # Rounding the spacing must not change how long the average remembers.
        ratios = np.where(np.isinf(spacing), brothers.ratio, brothers.ratio ** (gaps / spacing))
    is_endless = np.isinf(average.last)
    has_stopped = is_endless & np.isfinite(ensemble.last_moving_step)
    are_alike = has_stopped | (brothers.span == 0)
    last_brother = replace(ensemble, brothers=Brothers(brothers.end))
    of_last_brother = of_finitely_many(last_brother, np.ones((1, 1)))

    def distances(student: Student, points: Array) -> Array:
        found = np.empty(size)
        alike, others = points[are_alike[points]], points[~are_alike[points]]
        endless, running = others[is_endless[others]], others[~is_endless[others]]
        if len(alike):
            found[alike] = of_last_brother(student, alike)
        for point in endless:
            found[point] = _steady_average(student.limit, ratios[point], gaps[point])
        if len(running):
            own = StepAverage(*(each[running] for each in average))
            mean, scatter = step_averages(student, own)
            found[running] = np.square(mean).sum(axis=1) + scatter
        return found[points]

    return distances


def _steady_average(limit: Limit, ratio: float, gap: float) -> float:
    """Compute |V − A|² for an exponential average in the steady state."""
    scatter = limit.covariances[:, 0].sum()
    if ratio < 1:  # a brother's weighted covariances with all later ones are a geometric series
        lost = (1 - ratio) * np.eye(2) + ratio * limit.lost(gap)
        with_later = np.linalg.solve(lost, limit.covariances)
        scatter = 2 * with_later[:, 0].sum() - scatter
    return float(np.square(limit.mean).sum() + (1 - ratio) / (1 + ratio) * scatter)
