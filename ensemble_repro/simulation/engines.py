"""Both engines behind one function."""

from collections.abc import Sequence

import numpy as np
from numpy.random import SFC64, Generator, SeedSequence

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.simulation import frames, kernels
from ensemble_repro.simulation.meter import SHOULD_STOP
from ensemble_repro.simulation.trajectory import Lane, Trajectory


def simulate(trajectory: Trajectory, lanes: Sequence[Lane], runs: range, meter: Array) -> Array:
    """The fields of `Overlaps` as [field, lane, point, run]. `runs` must start a block."""
    course = _course(trajectory, lanes, meter)
    order = trajectory.entries[:, 5]
    weights = np.array([np.concatenate(lane.weights)[order] for lane in lanes])
    totals = np.array([lane.totals for lane in lanes])
    test_noise = np.array([lane.test_noise for lane in lanes])
    teacher_test_noise = np.array([lane.teacher_test_noise for lane in lanes])
    shape = trajectory.block, len(lanes), len(trajectory.steps)
    residuals = np.empty((*shape, trajectory.N if trajectory.real_test_inputs else 0))
    vectors = np.zeros((len(lanes), trajectory.vector_count, trajectory.axes))
    run_block = _overlap_block if trajectory.is_reduced else _direct_block
    blocks = []
    for first in runs[:: trajectory.block]:
        rng = Generator(SFC64(SeedSequence(trajectory.sampling.seed, spawn_key=(first,))))
        found = np.zeros((*shape, 9))
        readout = kernels.Readout(trajectory.entries, weights, totals, found, residuals)
        run_block(rng, trajectory, course, readout, vectors)
        *overlaps, teacher_distance = np.moveaxis(found, -1, 0)
        error = _test_error(rng, trajectory, course, overlaps[4], residuals, test_noise)
        blocks.append(np.array([*overlaps, error, teacher_distance + teacher_test_noise]))
        if meter[SHOULD_STOP]:
            break
    table = np.ascontiguousarray(np.moveaxis(np.concatenate(blocks, axis=1)[:, : len(runs)], 1, -1))
    _mark_diverged(Overlaps(*table))
    return table


def _course(trajectory: Trajectory, lanes: Sequence[Lane], meter: Array) -> kernels.Course:
    teachers, sizes = trajectory.teachers, np.array(trajectory.group_sizes, dtype=float)
    # A lone student's noise cannot be told from its teacher's, so one draw does for both.
    folded = trajectory.student_noise if len(sizes) == 1 else 0.0
    return kernels.Course(
        N=trajectory.N,
        eta=np.tile([lane.eta for lane in lanes], len(sizes)),
        teacher_noise=np.sqrt(teachers.each(teachers.noise) + folded),
        student_noise=np.sqrt(trajectory.student_noise / sizes),
        shares=sizes / trajectory.students,
        start_scale=np.sqrt(1 / sizes),
        at_random=teachers.order == "random",
        binary=trajectory.inputs == "binary",
        meter=meter,
    )


def _direct_block(
    rng: Generator,
    trajectory: Trajectory,
    course: kernels.Course,
    readout: kernels.Readout,
    vectors: Array,
) -> None:
    drawn = frames.full_frames(rng, trajectory.teachers, trajectory.N, trajectory.block)
    kernels.direct_runs(rng, course, readout, drawn, vectors, np.empty(trajectory.N))


def _overlap_block(
    rng: Generator,
    trajectory: Trajectory,
    course: kernels.Course,
    readout: kernels.Readout,
    vectors: Array,
) -> None:
    teachers, block = trajectory.teachers, trajectory.block
    drawn = frames.reduced_frames(rng, teachers, trajectory.N, block, course.meter)
    lanes, count, room = vectors.shape
    students = len(course.shares)
    axes, columns = teachers.size - 1 + 2 * students, students * lanes
    work = kernels.Workspace(
        state=np.empty((axes, columns)),
        scratch=np.empty((2, max(axes, columns))),
        gram=np.empty((students, students)),
        bases=np.empty((lanes, 2 * students, room)),
        gaussians=np.empty((students, room)),
        spare_basis=np.empty((count, room)),
        coordinates=np.empty(max(count, 2 * students)),
    )
    kernels.overlap_runs(rng, course, readout, drawn, vectors, work)


def _test_error(
    rng: Generator,
    trajectory: Trajectory,
    course: kernels.Course,
    distance: Array,
    residuals: Array,
    noise: Array,
) -> Array:
    """The mean squared error of the output: exact, or measured on each run's test inputs."""
    count = trajectory.sampling.test_inputs
    if trajectory.real_test_inputs:
        errors, x = np.zeros(distance.shape), np.empty(trajectory.N)
        for rows, error in zip(residuals, errors, strict=True):
            flat, deviations = rows.reshape(-1, trajectory.N), np.sqrt(noise).ravel()
            kernels.test_errors(
                rng, course, flat, deviations, trajectory.real_test_inputs, x, error.ravel()
            )
        return errors
    if count is None:
        return np.asarray(distance + noise)
    # Each test error is Gaussian, so the mean of their squares is one χ² draw.
    luck = rng.chisquare(count, (len(distance), 1, distance.shape[2])) / count
    with np.errstate(over="ignore"):
        return np.asarray((distance + noise) * luck)


def _mark_diverged(overlaps: Overlaps) -> None:
    """Overflow leaves NaN where a square is in truth too large to hold."""
    for square in overlaps.l2, overlaps.distance, overlaps.error, overlaps.l2_last:
        square[np.isnan(square)] = np.inf
    overlaps.Q[np.isinf(overlaps.l2_last)] = np.nan
