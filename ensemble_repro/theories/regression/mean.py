"""The exact mean at finite N on inputs with a spectrum. A `distance` is squared: |V − A|²."""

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
    """Make the function that gives |V − A|². Late brothers, at t = inf, forget the early ones."""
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
        for row in np.flatnonzero(late_weights[:, points].any(axis=0)):  # with late brothers
            late = late_weights[:, points[row]]
            mean[row] += late.sum() * student.limit.mean
            scatter[row] += _steady_scatter(student.limit, late, gaps[:, points[row]])
        return np.asarray(np.square(mean).sum(axis=1) + scatter)

    return distances


def _steady_scatter(limit: Limit, weights: Array, gaps: Array) -> float:
    """Compute the scatter of a sum of brothers in the steady state, so many steps apart."""
    memory, variance = cache(limit.memory), limit.covariances[:, 0].sum()  # of one brother's δ
    # The sum so far has this scatter, and these covariances with the present (δ, p).
    scatter, with_present = weights[0] ** 2 * variance, weights[0] * limit.covariances
    for weight, gap in zip(weights[1:], gaps, strict=True):
        with_present = memory(gap) @ with_present
        scatter += weight * (2 * with_present[:, 0].sum() + weight * variance)  # cross and diagonal
        with_present += weight * limit.covariances
    return float(scatter)


def _of_infinitely_many(ensemble: Ensemble) -> Distances:
    """Make the function that gives |V − A|² for brothers all alike, endless, or up to t_end."""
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
    has_stopped = is_endless & np.isfinite(ensemble.last_moving_step)  # the rate has fallen to 0
    are_alike = has_stopped | (brothers.span == 0)
    last_brother = replace(ensemble, brothers=Brothers(brothers.end))
    of_last_brother = of_finitely_many(last_brother, weights=np.ones((1, 1)))

    def distances(student: Student, points: Array) -> Array:
        found = np.empty(size)
        alike, others = points[are_alike[points]], points[~are_alike[points]]
        endless, running = others[is_endless[others]], others[~is_endless[others]]
        if len(alike):
            found[alike] = of_last_brother(student, alike)
        for point in endless:
            found[point] = _steady_average(student.limit, ratios[point], gaps[point])
        if len(running):  # running averages, up to a finite t_end
            their_average = StepAverage(*(each[running] for each in average))
            mean, scatter = step_averages(student, their_average)
            found[running] = np.square(mean).sum(axis=1) + scatter
        return found[points]

    return distances


def _steady_average(limit: Limit, ratio: float, gap: float) -> float:
    """Compute |V − A|² for an exponential average in the steady state."""
    scatter = limit.covariances[:, 0].sum()
    if ratio < 1:  # with M = memory(gap), sum the covariances by Σ_n (ratio·M)^n = (1 − ratio·M)⁻¹
        one_minus_ratio_M = (1 - ratio) * np.eye(2) + ratio * limit.lost(gap)
        with_later = np.linalg.solve(one_minus_ratio_M, limit.covariances)
        scatter = 2 * with_later[:, 0].sum() - scatter  # later and earlier ones, but itself once
    return float(np.square(limit.mean).sum() + (1 - ratio) / (1 + ratio) * scatter)  # ΣC_k²·scatter
