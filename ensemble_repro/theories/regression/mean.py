"""The exact mean at finite N on inputs with a spectrum, for any brothers.

A `distance` is |V − A|², from the ensemble V = ΣC_k·J_k to the teacher. δ is J − A, p is the
velocity under momentum, and a scatter is a variance over runs. A late brother is one at t = inf.
The spectrum's components are merged into groups, and `student.start` makes empty sums of the δ_k.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import FLOAT_BYTES, Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import nearest_step, total_weight
from ensemble_repro.learning.ensemble import Ensemble, StepAverage
from ensemble_repro.learning.observables import Overlaps, assemble
from ensemble_repro.theories.regression.groups import condensed, nodes_to_try, whole_spectrum
from ensemble_repro.theories.regression.student import Student
from ensemble_repro.theories.regression.theory import USUAL_TRIES, limit_work
from ensemble_repro.theories.relaxation import inf_if_diverged

TOLERANCE = 1e-8
UNDERFLOW = 1e-280  # smaller distances have lost digits, which more groups would not restore
NUMBERS_AT_ONCE = 2**22  # points times groups in one pass of the student, which bounds the memory

# Computes |V − A|² at some of a batch's points, which all have this student.
Distances = Callable[[Student, Array], Array]
# Some points, their student on as many groups as they need, and their |V − A|².
Answer = tuple[Array, Student, Array]


def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the distance and the error. The other overlaps are not followed, and are NaN."""
    distances = _for_average(ensemble) if weights is None else _for_weighted_sum(ensemble, weights)
    distance = np.empty(batches.size_of(ensemble))
    for points, _, found in _converged_distances(ensemble, distances):
        distance[points] = found
    return assemble(ensemble, weights, distance=distance)


def _converged_distances(ensemble: Ensemble, distances: Distances) -> Iterator[Answer]:
    """Yield (points, their student, their distances) until the whole batch is covered."""
    size, learning = batches.size_of(ensemble), ensemble.learning
    # Points that learn alike share a student. Sorting by N first lets the cached groups be reused.
    for points in batches.partition([learning.N, *batches.arrays_in(learning)], size):
        one = batches.take(learning, points[0])
        yield from _refine_groups(ensemble, one, points, distances, progress=len(points) / size)


def _refine_groups(
    ensemble: Ensemble, one: Ensemble, points: Array, distances: Distances, progress: float
) -> Iterator[Answer]:
    """Compute the distances on ever more groups, and yield each point once two tries agree."""
    assert one.spectra
    whole = whole_spectrum(one.spectra, int(one.N))
    tries = nodes_to_try(whole, is_rough=one.theory_tolerance > 0)
    progress /= min(len(tries), USUAL_TRIES)
    coarser = np.full(len(points), np.nan)  # what the try before has found
    for number, nodes in enumerate(tries):
        groups = condensed(whole, nodes)
        if number >= USUAL_TRIES:  # the work limit and the progress bar did not expect this try
            limit_work(batches.take(ensemble, points), len(groups))
            progress = 0.0
        parts = np.array_split(points, math.ceil(len(points) * len(groups) / NUMBERS_AT_ONCE))
        student = Student(one, groups, progress / len(parts))
        found = inf_if_diverged(np.concatenate([distances(student, part) for part in parts]))
        is_done = (nodes == tries[-1]) | np.isclose(found, coarser, rtol=TOLERANCE, atol=UNDERFLOW)
        yield points[is_done], student, found[is_done]
        points, coarser = points[~is_done], found[~is_done]
        if not len(points):
            return


def _steps_and_gaps(ensemble: Ensemble) -> tuple[Array, Array]:
    """Find the steps of finitely many brothers as [brother, point], and the gaps between them."""
    size, gaps = batches.size_of(ensemble), ensemble.brothers.step_gaps(ensemble.steps_per_time)
    return batches.per_point(ensemble.moving_steps(), size), batches.per_point(gaps, size)


def _for_weighted_sum(ensemble: Ensemble, weights: Array) -> Distances:
    """Make the function that computes |V − A|² for finitely many brothers with these weights."""
    steps, gaps = _steps_and_gaps(ensemble)
    early_weights = np.where(np.isinf(steps), 0.0, weights)
    late_weights = np.where(np.isinf(steps), weights, 0.0)
    # Late and weightless brothers get the step before theirs, so the steps stay finite and sorted.
    early_steps = np.maximum.accumulate(np.where(early_weights != 0, steps, 0.0), axis=0)
    surplus = total_weight(batches.per_point(weights, steps.shape)) - 1  # ΣC_k − 1

    def distances(student: Student, points: Array) -> Array:
        sums = student.start(early_steps[:, points], early_weights[:, points])
        student.learn_until(int(sums.steps.max()) + 1)  # which adds each brother to `sums`
        # V − A is ΣC_k·δ_k + (ΣC_k − 1)·A.
        mean = sums.mean + surplus[points, None] * student.recursion.truth
        for row in np.flatnonzero(late_weights[:, points].any(axis=0)):  # with late brothers
            late = late_weights[:, points[row]]  # they are independent of the early ones
            mean[row] += late.sum() * student.steady.mean
            sums.scatter[row] += student.steady.scatter_of_sum(late, gaps[:, points[row]])
        return np.square(mean).sum(axis=1) + sums.scatter

    return distances


def _for_average(ensemble: Ensemble) -> Distances:
    """Make the function that computes |V − A|² for an average of infinitely many brothers."""
    average, gaps = _average_and_gaps(ensemble)

    def distances(student: Student, points: Array) -> Array:
        found, is_late = np.empty(len(points)), np.isinf(average.last[points])
        for row in np.flatnonzero(is_late):
            point = points[row]
            found[row] = student.steady.distance_of_average(average.ratio[point], gaps[point])
        if not is_late.all():
            ending_early = StepAverage(*(each[points[~is_late]] for each in average))
            found[~is_late] = _running_average_distances(student, ending_early)
        return found

    return distances


def _average_and_gaps(ensemble: Ensemble) -> tuple[StepAverage, Array]:
    """Return an average's first and last step and its weights, and the steps between brothers."""
    brothers, size = ensemble.brothers, batches.size_of(ensemble)
    average, gaps = ensemble.step_average(size), np.ones(size)
    if not ensemble.averages_steps:  # they are dt apart, which is rounded to whole steps
        dt = batches.per_point(brothers.spacing * ensemble.steps_per_time, size)
        gaps = np.maximum(nearest_step(dt), 1)
        # Rescale the ratio of neighbouring weights, so that they fade as fast in time as before.
        stretch = np.where(np.isinf(dt), 1.0, gaps / dt)
        average = average._replace(ratio=brothers.ratio**stretch)
    # Brothers at one time, or endless ones after the rate has fallen to 0, are as good as one.
    has_stopped = np.isinf(average.last) & np.isfinite(ensemble.last_moving_step)
    are_one = has_stopped | (brothers.span == 0)
    step = np.minimum(average.last, ensemble.last_moving_step)
    single = step, step, 0.0, 1.0, 1.0  # its first, last, ratio, last_weight and squared_weights
    return StepAverage(*np.where(are_one, np.broadcast_arrays(*single), average)), gaps


def _running_average_distances(student: Student, average: StepAverage) -> Array:
    """Compute |V − A|², where V averages the student over every step from a first to a last."""
    found = np.empty(len(average.last))
    # Points with equal first steps and ratios share a row of `sums`, which runs to their last end.
    first_points, rows = batches.label_rows([average.first, average.ratio], len(found))
    steps = np.array([average.first[first_points], batches.largest_by_label(average.last, rows)])
    sums = student.start(steps, weights=None, ratios=average.ratio[first_points])
    for points in batches.partition([average.last], len(found)):  # the earliest end first
        student.learn_until(int(average.last[points[0]]) + 1)
        found[points] = np.square(sums.mean[rows[points]]).sum(axis=1) + sums.scatter[rows[points]]
    return average.last_weight**2 * found


def brother_moments(ensemble: Ensemble) -> Iterator[tuple[int, Array, Array, Array]]:
    """For optimal weights, yield (point, A, its brothers' means as columns, their covariances)."""
    steps, gaps = _steps_and_gaps(ensemble)
    count = len(steps)
    # The brothers' plain mean only serves to find a student with enough groups.
    of_mean = _for_weighted_sum(ensemble, np.full((count, 1), 1 / count))
    for points, student, _ in _converged_distances(ensemble, of_mean):
        needed = 6 * FLOAT_BYTES * count * len(student.groups)  # 6 numbers a brother and group
        limits.require(needed, limits.MEMORY_BYTES, "bytes for optimal weights", "lower K or N")
        student.progress = 0.0
        for point in points:
            means, covariances = _moments(student, steps[:, point], np.append(0, gaps[:, point]))
            yield point, student.recursion.truth, means, covariances


def _moments(student: Student, steps: Array, gaps: Array) -> tuple[Array, Array]:
    """Compute the brothers' means, as [group, brother], and their matrix of covariances."""
    count, groups = len(steps), len(student.groups)
    means, covariances = np.empty((groups, count)), np.zeros((count, count))
    # Each brother's covariances with the present student, as [group, δ or p, brother].
    with_present = np.zeros((groups, 2, count))
    for k, (mean, with_itself, memory) in enumerate(_each_brother(student, steps, gaps)):
        means[:, k], with_present[..., k] = student.recursion.truth + mean, with_itself
        with_present[..., :k] = memory @ with_present[..., :k]  # carry the earlier ones up to now
        covariances[k] = with_present[:, 0].sum(axis=0)  # with the brothers so far, over all groups
    return means, covariances + np.tril(covariances, -1).T


def _each_brother(student: Student, steps: Array, gaps: Array) -> Iterator[tuple[Array, ...]]:
    """Yield each brother's ⟨δ⟩, its Cov(δ, δ) and Cov(δ, p), and its memory, for every group."""
    # The memory is the 2 × 2 matrix by which the steps since the previous brother multiply (δ, p).
    # It also multiplies a sum's covariances with (δ, p). So two empty sums run from step 0 for
    # ever, and their covariances, once set to (1, 0) and (0, 1), turn into its columns.
    sums = student.start(steps=np.array([[0, 0], [2**62, 2**62]]), weights=None)
    for step, gap in zip(steps, gaps, strict=True):
        if np.isinf(step):
            steady = student.steady
            yield steady.mean, steady.covariances[..., 0], steady.memory(gap)
        else:
            sums.with_delta[:], sums.with_velocity[:] = [[1], [0]], [[0], [1]]
            student.learn_until(int(step))
            state, memory = student.state, np.stack([sums.with_delta.T, sums.with_velocity.T], 1)
            yield state.mean, np.column_stack([state.scatter, state.covariance]), memory
