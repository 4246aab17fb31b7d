"""The exact mean at finite N on inputs with a spectrum. A `distance` is squared: |V − A|²."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from ensemble_repro.compiling import compiled
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import FLOAT_BYTES, Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import Brothers, nearest_step, total_weight
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps, assemble
from ensemble_repro.learning.step_averages import StepAverage, step_average
from ensemble_repro.theories.regression.recursion import State, take_steps
from ensemble_repro.theories.regression.refining import Distances, refined
from ensemble_repro.theories.regression.student import Limit, Student
from ensemble_repro.theories.regression.sums import brother_sums, step_averages


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the distance and the error. The other overlaps are not followed, and are NaN."""
    distances = _of_infinitely_many(ensemble) if weights is None else _of_sum(ensemble, weights)
    distance = np.empty(batches.size_of(ensemble))
    for points, _, found in refined(ensemble, distances):
        distance[points] = found
    return assemble(ensemble, weights, distance=distance)


def _steps_and_gaps(ensemble: Ensemble) -> tuple[Array, Array]:
    """Find the steps of finitely many brothers as [brother, point], and the gaps between them."""
    size, gaps = batches.size_of(ensemble), ensemble.brothers.step_gaps(ensemble.steps_per_time)
    return batches.per_point(ensemble.moving_steps(), size), batches.per_point(gaps, size)


def _of_sum(ensemble: Ensemble, weights: Array) -> Distances:
    """Make the function that gives |V − A|². Late brothers, at t = inf, forget the early ones."""
    steps, gaps = _steps_and_gaps(ensemble)
    early_weights = np.where(np.isinf(steps), 0.0, weights)
    late_weights = np.where(np.isinf(steps), weights, 0.0)
    # A brother of no weight may have diverged, so the pass takes the one before in its place.
    early_steps = np.maximum.accumulate(np.where(early_weights != 0, steps, 0.0), axis=0)
    surplus = total_weight(batches.per_point(weights, steps.shape)) - 1  # ΣC_k − 1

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
    """Compute Var ΣC_k·δ_k in the steady state, for δ = J − A. `gaps` are steps from k to k + 1."""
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
    if ensemble.averages_steps:  # `gaps` are the steps from one brother to the next
        ratios, gaps = average.ratio, np.ones(size)
    else:
        spacing = batches.per_point(brothers.spacing * ensemble.steps_per_time, size)
        gaps = np.maximum(nearest_step(spacing), 1)
        # Rounding the spacing must not change how long the average remembers.
        ratios = np.where(np.isinf(spacing), brothers.ratio, brothers.ratio ** (gaps / spacing))
    is_endless = np.isinf(average.last)
    has_stopped = is_endless & np.isfinite(ensemble.last_moving_step)  # the rate has fallen to 0
    are_alike = has_stopped | (brothers.span == 0)
    last_brother = replace(ensemble, brothers=Brothers(brothers.end))
    of_last_brother = _of_sum(last_brother, weights=np.ones((1, 1)))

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
    """Compute |V − A|² = |⟨δ⟩|² + ΣC_k²·Σ_n ratio^|n|·Cov(δ_0, δ_n), for a steady average."""
    scatter = limit.covariances[:, 0].sum()
    if ratio < 1:  # with M = memory(gap), sum the covariances by Σ_n (ratio·M)^n = (1 − ratio·M)⁻¹
        one_minus_ratio_M = (1 - ratio) * np.eye(2) + ratio * limit.lost(gap)
        with_later = np.linalg.solve(one_minus_ratio_M, limit.covariances)
        scatter = 2 * with_later[:, 0].sum() - scatter  # later and earlier ones, but itself once
    return float(np.square(limit.mean).sum() + (1 - ratio) / (1 + ratio) * scatter)  # ΣC_k²·scatter


def brother_moments(ensemble: Ensemble) -> Iterator[tuple[int, Array, Array, Array]]:
    """For optimal weights, yield (point, A, its brothers' means as columns, their covariances).

    They are computed on as many groups as the brothers' plain mean needs.
    """
    steps, gaps = _steps_and_gaps(ensemble)
    count = len(steps)
    of_mean = _of_sum(ensemble, np.full((count, 1), 1 / count))
    for points, student, _ in refined(ensemble, of_mean):
        needed = 6 * FLOAT_BYTES * count * len(student.groups)  # 6 numbers a brother and group
        limits.require(needed, limits.MEMORY_BYTES, "bytes for optimal weights", "lower K or N")
        for point in points:
            means, covariances = _moments(student, steps[:, point], np.append(0, gaps[:, point]))
            yield point, student.recursion.truth, means, covariances


def _moments(student: Student, steps: Array, gaps: Array) -> tuple[Array, Array]:
    """Compute the brothers' means and covariances. Each is its gap later than the one before."""
    count, groups, state = len(steps), len(student.groups), student.start()
    means, covariances = np.empty((groups, count)), np.empty((count, count))
    # Each brother's covariances with the present δ and p, as [group, δ or p, brother].
    with_present, reached = np.zeros((groups, 2, count)), 0
    for brother, (step, gap) in enumerate(zip(steps, gaps, strict=True)):
        if np.isinf(step):  # `memory` is the matrix that carries (δ, p) on from the last brother
            memory = student.limit.memory(gap)
            mean, with_itself = student.limit.mean, student.limit.covariances[..., 0]
        else:
            memory, reached = _advance(student, state, reached, int(step)), int(step)
            mean, with_itself = state.mean, np.column_stack([state.scatter, state.covariance])
        means[:, brother] = student.recursion.truth + mean
        with_present[..., :brother] = memory @ with_present[..., :brother]
        with_present[..., brother] = with_itself
        with_earlier = with_present[:, 0, : brother + 1].sum(axis=0)  # of δ, over all groups
        covariances[brother, : brother + 1] = covariances[: brother + 1, brother] = with_earlier
    return means, covariances


def _advance(student: Student, state: State, first: int, last: int) -> Array:
    """Step `state` in place, and return the 2 × 2 matrix that multiplies each group's (δ, p)."""
    memory = np.eye(2)[..., None].repeat(len(student.groups), axis=2)  # as [row, column, group]
    for _, rates in student.pieces(first, last, (*state, memory), share=0.0):
        arguments = student.recursion, state, memory, rates
        compiled(take_steps, *arguments)(*arguments)
    return memory.transpose(2, 0, 1).copy()
