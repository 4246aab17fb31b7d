"""The exact mean at finite N on inputs with a spectrum, for any brothers.

A `distance` is squared: |V − A|². A brother is δ = J − A, with the velocity p, and a scatter is a
variance over runs. A late brother is one at t = inf, in the student's steady state or `limit`.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import FLOAT_BYTES, Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import Brothers, nearest_step, total_weight
from ensemble_repro.learning.ensemble import Ensemble, StepAverage
from ensemble_repro.learning.observables import Overlaps, assemble
from ensemble_repro.theories.regression.groups import condensed, nodes_to_try, whole_spectrum
from ensemble_repro.theories.regression.student import Limit, Student
from ensemble_repro.theories.regression.theory import USUAL_TRIES, limit_work
from ensemble_repro.theories.relaxation import inf_if_diverged

TOLERANCE = 1e-8
UNDERFLOW = 1e-280  # smaller distances have lost digits, which more groups would not restore

# Computes |V − A|² at some of a batch's points, which all have this student.
Distances = Callable[[Student, Array], Array]


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the distance and the error. The other overlaps are not followed, and are NaN."""
    distances = _of_infinitely_many(ensemble) if weights is None else _of_sum(ensemble, weights)
    distance = np.empty(batches.size_of(ensemble))
    for points, _, found in _refined(ensemble, distances):
        distance[points] = found
    return assemble(ensemble, weights, distance=distance)


def _refined(ensemble: Ensemble, distances: Distances) -> Iterator[tuple[Array, Student, Array]]:
    """Try ever more groups, and yield (points, student, their |V − A|²) once two tries agree."""
    size, learning = batches.size_of(ensemble), ensemble.learning
    # Points that learn alike share a student. Those of one N come in a row, for the groups' cache.
    for points in batches.partition([learning.N, *batches.arrays_in(learning)], size):
        one = batches.take(learning, points[0])
        whole = whole_spectrum(one.spectra, int(one.N))
        tries = nodes_to_try(whole, is_rough=one.theory_tolerance > 0)
        coarser = np.full(len(points), np.nan)  # the answers of the try before
        for number, nodes in enumerate(tries):
            groups = condensed(whole, nodes)
            progress = len(points) / size / min(len(tries), USUAL_TRIES)
            if number >= USUAL_TRIES:  # neither the limit nor the progress bar has counted this try
                limit_work(batches.take(ensemble, points), len(groups))
                progress = 0.0
            student = Student(one, groups, progress)
            found = inf_if_diverged(distances(student, points))
            if nodes == tries[-1]:  # there is no finer grouping
                yield points, student, found
                break
            agrees = np.isclose(found, coarser, rtol=TOLERANCE, atol=UNDERFLOW)
            yield points[agrees], student, found[agrees]
            if agrees.all():
                break
            points, coarser = points[~agrees], found[~agrees]


def _steps_and_gaps(ensemble: Ensemble) -> tuple[Array, Array]:
    """Find the steps of finitely many brothers as [brother, point], and the gaps between them."""
    size, gaps = batches.size_of(ensemble), ensemble.brothers.step_gaps(ensemble.steps_per_time)
    return batches.per_point(ensemble.moving_steps(), size), batches.per_point(gaps, size)


def _of_sum(ensemble: Ensemble, weights: Array) -> Distances:
    """Make the function that gives |V − A|². Late brothers have forgotten the early ones."""
    steps, gaps = _steps_and_gaps(ensemble)
    early_weights = np.where(np.isinf(steps), 0.0, weights)
    late_weights = np.where(np.isinf(steps), weights, 0.0)
    # Late and weightless brothers get the step before theirs, so the steps stay finite and sorted.
    early_steps = np.maximum.accumulate(np.where(early_weights != 0, steps, 0.0), axis=0)
    surplus = total_weight(batches.per_point(weights, steps.shape)) - 1  # ΣC_k − 1

    def distances(student: Student, points: Array) -> Array:
        sums = student.start(early_steps[:, points], early_weights[:, points])
        student.learn_until(int(sums.steps.max()) + 1)
        # V − A is ΣC_k·δ_k + (ΣC_k − 1)·A.
        mean = sums.mean + surplus[points, None] * student.recursion.truth
        for row in np.flatnonzero(late_weights[:, points].any(axis=0)):  # with late brothers
            late = late_weights[:, points[row]]
            mean[row] += late.sum() * student.limit.mean
            sums.scatter[row] += _late_scatter(student.limit, late, gaps[:, points[row]])
        return np.square(mean).sum(axis=1) + sums.scatter

    return distances


def _late_scatter(limit: Limit, weights: Array, gaps: Array) -> float:
    """Compute Var ΣC_k·δ_k for late brothers. `gaps` are the steps from each to the next."""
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
    ends_late = np.isinf(batches.per_point(brothers.end, size))
    has_stopped = ends_late & np.isfinite(ensemble.last_moving_step)  # the rate has fallen to 0
    are_alike = has_stopped | (brothers.span == 0)
    is_endless, is_running = ends_late & ~are_alike, ~ends_late & ~are_alike
    of_last = _of_sum(replace(ensemble, brothers=Brothers(brothers.end)), weights=np.ones((1, 1)))
    average, (ratios, gaps) = ensemble.step_average(size), _ratios_and_gaps(ensemble, size)

    def distances(student: Student, points: Array) -> Array:
        found = np.empty(size)
        if len(alike := points[are_alike[points]]):
            found[alike] = of_last(student, alike)
        for point in points[is_endless[points]]:
            found[point] = _of_late_average(student.limit, ratios[point], gaps[point])
        if len(running := points[is_running[points]]):
            their_average = StepAverage(*(each[running] for each in average))
            found[running] = _of_running_averages(student, their_average)
        return found[points]

    return distances


def _ratios_and_gaps(ensemble: Ensemble, size: int) -> tuple[Array, Array]:
    """Of endless brothers, give each one's weight over the next one's, and the steps between."""
    if ensemble.averages_steps:
        return ensemble.step_average(size).ratio, np.ones(size)
    ratio = ensemble.brothers.ratio
    spacing = batches.per_point(ensemble.brothers.spacing * ensemble.steps_per_time, size)
    gaps = np.maximum(nearest_step(spacing), 1)
    # Rounding the spacing must not change how long the average remembers.
    return np.where(np.isinf(spacing), ratio, ratio ** (gaps / spacing)), gaps


def _of_late_average(limit: Limit, ratio: float, gap: float) -> float:
    """Compute |V − A|² = |⟨δ⟩|² + ΣC_k²·Σ_n ratio^|n|·Cov(δ_0, δ_n), for endless late brothers."""
    scatter = limit.covariances[:, 0].sum()
    if ratio < 1:  # with M = memory(gap), sum the covariances by Σ_n (ratio·M)^n = (1 − ratio·M)⁻¹
        one_minus_ratio_M = (1 - ratio) * np.eye(2) + ratio * limit.lost(gap)
        with_later = np.linalg.solve(one_minus_ratio_M, limit.covariances)
        scatter = 2 * with_later[:, 0].sum() - scatter  # later and earlier ones, but itself once
    return float(np.square(limit.mean).sum() + (1 - ratio) / (1 + ratio) * scatter)  # ΣC_k²·scatter


def _of_running_averages(student: Student, average: StepAverage) -> Array:
    """Compute |V − A|² for a brother after each step. Points that only end apart share a sum."""
    found = np.empty(len(average.last))
    first_points, rows = batches.label_rows([average.first, average.ratio], len(found))
    steps = np.array([average.first[first_points], batches.largest_by_label(average.last, rows)])
    sums = student.start(steps, weights=None, ratios=average.ratio[first_points])
    for points in batches.partition([average.last], len(found)):  # the earliest end first
        student.learn_until(int(average.last[points[0]]) + 1)
        found[points] = np.square(sums.mean[rows[points]]).sum(axis=1) + sums.scatter[rows[points]]
    return average.last_weight**2 * found


def brother_moments(ensemble: Ensemble) -> Iterator[tuple[int, Array, Array, Array]]:
    """For optimal weights, yield (point, A, its brothers' means as columns, their covariances).

    They are computed on as many groups as the brothers' plain mean needs.
    """
    steps, gaps = _steps_and_gaps(ensemble)
    count = len(steps)
    of_mean = _of_sum(ensemble, np.full((count, 1), 1 / count))
    for points, student, _ in _refined(ensemble, of_mean):
        needed = 6 * FLOAT_BYTES * count * len(student.groups)  # 6 numbers a brother and group
        limits.require(needed, limits.MEMORY_BYTES, "bytes for optimal weights", "lower K or N")
        student.progress = 0.0
        for point in points:
            means, covariances = _moments(student, steps[:, point], np.append(0, gaps[:, point]))
            yield point, student.recursion.truth, means, covariances


def _moments(student: Student, steps: Array, gaps: Array) -> tuple[Array, Array]:
    """Compute the brothers' means and covariances. Each is its gap later than the one before."""
    count, groups = len(steps), len(student.groups)
    means, covariances = np.empty((groups, count)), np.zeros((count, count))
    with_present = np.zeros((groups, 2, count))  # each brother's covariances with δ and with p
    # Two sums without weights, which last for ever, serve only to carry covariances along.
    sums = student.start(np.array([[0, 0], [2**62, 2**62]]), weights=None)
    for k, (step, gap) in enumerate(zip(steps, gaps, strict=True)):
        if np.isinf(step):  # `memory` is each group's matrix that carries (δ, p) over the gap
            memory, mean = student.limit.memory(gap), student.limit.mean
            with_present[..., k] = student.limit.covariances[..., 0]
        else:  # its columns are what becomes of (1, 0) and of (0, 1)
            sums.with_delta[:], sums.with_velocity[:] = [[1], [0]], [[0], [1]]
            student.learn_until(int(step))
            memory = np.stack([sums.with_delta.T, sums.with_velocity.T], axis=1)
            mean = student.state.mean
            with_present[..., k] = np.transpose([student.state.scatter, student.state.covariance])
        means[:, k] = student.recursion.truth + mean
        with_present[..., :k] = memory @ with_present[..., :k]
        covariances[k] = with_present[:, 0].sum(axis=0)  # with the brothers so far, over all groups
    return means, covariances + np.tril(covariances, -1).T
