"""The compiled loops of both engines, in one file since numba's cache misses edits across files.

Vectors are divided by √N, so that a teacher has length 1 and an input has standard components.
They are measured from the first teacher, so that a student close to it keeps its precision.
Each lane is one learning rate. Lanes share every draw, and no lane reads another.
docs/overlap-engine.md derives the reduced step.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.meter import SHOULD_STOP, STEPS_TAKEN

Function = TypeVar("Function", bound=Callable[..., Any])

# A direction this small beside its vector is rounding error, and must not steer a basis.
DEPENDENT = 1e-11
# Coordinates below this are set to zero before their squares turn denormal, and slow.
VANISHED = 1e-150
TICK = 1024
# For a Python literal, numba would compile a second copy of the function that it is passed to.
ZERO, ONE, GAUSSIAN = cast(int, np.int64(0)), cast(int, np.int64(1)), cast(bool, np.False_)


def compiled(**options: Any) -> Callable[[Function], Function]:
    settings = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": False,
        "forceinline": False,
        **options,
    }

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, **settings)(function))
        except RuntimeError:  # numba found no folder that it may write to
            return cast(Function, numba.njit(**settings)(function))

    return decorate


def helper(**options: Any) -> Callable[[Function], Function]:
    """For functions that only compiled code calls: leaving out the wrappers shortens compiling."""
    return compiled(no_cpython_wrapper=True, no_cfunc_wrapper=True, **options)


class Course(NamedTuple):
    """How the students learn."""

    N: int
    eta: Array  # [student × lane]
    teacher_noise: Array  # standard deviations, one a teacher
    student_noise: Array  # likewise one a student; for a lone student it is in teacher_noise
    shares: Array  # each student's part in their mean
    start_scale: Array  # the root-mean-square length of each student at the start
    at_random: bool
    binary: bool
    meter: Array  # [steps taken, whether to stop], which another thread reads and sets


class Readout(NamedTuple):
    """When to take snapshots, and where they go."""

    entries: Array  # rows of (step, point, slot, is its first, is its last), in order of step
    weights: Array  # [lane, entry]
    totals: Array  # ΣC_k as [lane, point]
    overlaps: Array  # [run, lane, point, 9], filled in
    residuals: Array  # V − A as [run, lane, point, axis], filled in unless it has no axes


class Workspace(NamedTuple):
    """The overlap engine's scratch arrays, which NumPy allocates to keep compiling short."""

    state: Array  # see `reduced_steps`
    scratch: Array  # a row for the input, and one for f
    gram: Array  # [student, student]
    bases: Array  # the leg's moving axes, as [lane, 2 × student, axis]
    gaussians: Array  # [student, axis]
    spare_basis: Array  # [vector, axis]
    coordinates: Array  # [vector]


# ---- Shared by both engines


@helper(forceinline=True)
def update(eta: float, teacher_output: float, student_output: float) -> float:
    """f of T Eq. 14 and E Eq. 18, for the gradient rule."""
    return eta * (teacher_output - student_output)


@helper(fastmath={"reassoc"})
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@helper()
def add_scaled(target: Array, factor: float, source: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@helper()
def assign_scaled(target: Array, factor: float, source: Array) -> None:
    for i in range(len(target)):
        target[i] = factor * source[i]


@helper()
def drop_vanished(vectors: Array) -> None:
    for row in range(vectors.shape[0]):
        for i in range(vectors.shape[1]):
            if abs(vectors[row, i]) < VANISHED:
                vectors[row, i] = 0.0


@helper(forceinline=True)
def next_teacher(rng: Generator, previous: int, count: int, at_random: bool) -> int:
    if at_random:
        return int(rng.random() * count)
    return previous + 1 if previous + 1 < count else 0


@helper()
def record(
    readout: Readout, run: int, entry: int, shares: Array, anchors: Array, vectors: Array, axes: int
) -> None:
    """Add the students to a point's combined vector and, after its last brother, take overlaps.

    `anchors` are B_1, A − B_1 and B̄ − B_1. `vectors` are, for each lane, the students and then
    two rows a slot: the sum so far and the first member.
    """
    point, students = readout.entries[entry, 1], len(shares)
    row = students + 2 * readout.entries[entry, 2]
    for lane in range(len(vectors)):
        combined, first = vectors[lane, row, :axes], vectors[lane, row + 1, :axes]
        if readout.entries[entry, 3]:
            combined[:] = 0.0
            assign_scaled(first, 1.0, vectors[lane, 0])
        if readout.weights[lane, entry] != 0:
            for s in range(students):
                add_scaled(combined, readout.weights[lane, entry] * shares[s], vectors[lane, s])
        if not readout.entries[entry, 4]:
            continue
        total, found = readout.totals[lane, point], readout.overlaps[run, lane, point]
        for i in range(axes):
            origin = truth = mean_teacher = 0.0
            if i < anchors.shape[1]:
                origin, truth, mean_teacher = anchors[0, i], anchors[1, i], anchors[2, i]
            A, V = origin + truth, total * origin + combined[i]
            residual = (total - 1) * origin + combined[i] - truth
            early, late = origin + first[i], origin + vectors[lane, students - 1, i]
            found[0] += A * A
            found[1] += A * V
            found[2] += (origin + mean_teacher) * V
            found[3] += V * V
            found[4] += residual * residual
            found[5] += early * late
            found[6] += early * early
            found[7] += late * late
            found[8] += 2 * A * (truth - mean_teacher)  # |A − B_k|², since |B_k| = |A|
            if readout.residuals.shape[3]:
                readout.residuals[run, lane, point, i] = residual


@compiled()
def cholesky(matrix: Array) -> None:
    """Factor a positive semidefinite matrix in place. A dependent row adds a column of zeros."""
    for i in range(len(matrix)):
        for j in range(i):
            rest = matrix[i, j] - dot(matrix[i, :j], matrix[j, :j])
            matrix[i, j] = 0.0 if matrix[j, j] == 0 else rest / matrix[j, j]
            matrix[j, i] = 0.0
        rest = matrix[i, i] - dot(matrix[i, :i], matrix[i, :i])
        matrix[i, i] = 0.0 if rest < DEPENDENT * matrix[i, i] or rest < 0 else math.sqrt(rest)


# ---- The direct engine


@helper()
def draw_input(rng: Generator, x: Array, binary: bool) -> None:
    if binary:
        for i in range(len(x)):
            x[i] = math.copysign(1.0, rng.random() - 0.5)
    else:
        for i in range(len(x)):
            x[i] = rng.standard_normal()


@compiled()
def direct_runs(
    rng: Generator, course: Course, readout: Readout, frames: Array, vectors: Array, x: Array
) -> None:
    """The papers' algorithm. A frame's rows are the B_k − B_1 and then the anchors."""
    N, lanes, teachers = course.N, len(vectors), len(course.teacher_noise)
    students = len(course.shares)
    for run in range(len(frames)):
        frame = frames[run]
        for s in range(students):
            draw_input(rng, x, GAUSSIAN)
            for lane in range(lanes):
                assign_scaled(vectors[lane, s], course.start_scale[s] / math.sqrt(N), x)
                add_scaled(vectors[lane, s], -1.0, frame[teachers])
        step, k = 0, teachers - 1
        for entry in range(len(readout.entries)):
            while step < readout.entries[entry, 0] and not course.meter[SHOULD_STOP]:
                k = next_teacher(rng, k, teachers, course.at_random)
                draw_input(rng, x, course.binary)
                taught = dot(frame[k], x) + course.teacher_noise[k] * rng.standard_normal()
                for s in range(students):
                    noise = course.student_noise[s] * rng.standard_normal() if students > 1 else 0.0
                    for lane in range(lanes):
                        J = vectors[lane, s]
                        add_scaled(J, update(course.eta[lane], taught, dot(J, x) + noise) / N, x)
                step += 1
                course.meter[STEPS_TAKEN] += 1
                if step % TICK == 0:
                    for lane in range(lanes):
                        drop_vanished(vectors[lane, :students])
            if course.meter[SHOULD_STOP]:
                return
            record(readout, run, entry, course.shares, frame[teachers:], vectors, N)


@compiled()
def test_errors(
    rng: Generator, course: Course, residuals: Array, noise: Array, count: int, x: Array, out: Array
) -> None:
    """Each row's mean squared error on `count` fresh inputs, with noise of these deviations."""
    for _ in range(count):
        if course.meter[SHOULD_STOP]:
            return
        draw_input(rng, x, course.binary)
        jitter = rng.standard_normal()
        for row in range(len(residuals)):
            out[row] += (dot(residuals[row], x) + noise[row] * jitter) ** 2 / count
        course.meter[STEPS_TAKEN] += 1


# ---- The overlap engine


@helper(forceinline=True)
def reduced_steps(
    rng: Generator,
    course: Course,
    frame: Array,
    state: Array,
    scratch: Array,
    gram: Array,
    start: int,
    stop: int,
    columns: int,
) -> None:
    """Learn on the few axes that matter, as `state[axis, student × lane]`.

    The axes are the teachers' differences, then one a student for where they began the leg, then
    one a student for where they have strayed. All N − axes others enter through one χ² draw.
    """
    eta, teacher_noise, student_noise = course.eta, course.teacher_noise, course.student_noise
    students = 1 if columns == 1 else len(course.shares)
    axes, lanes, teachers = len(state), columns // students, len(teacher_noise)
    strayed, taught_axes, unseen = axes - students, axes - 2 * students, course.N - axes
    x, f, per_component = scratch[0], scratch[1], 1 / course.N
    k = (start - 1) % teachers
    for _ in range(stop - start):
        k = next_teacher(rng, k, teachers, course.at_random)
        unseen_square = rng.chisquare(unseen) if unseen else 0.0
        taught = teacher_noise[k] * rng.standard_normal() if teacher_noise[k] else 0.0
        for column in range(columns):
            f[column] = 0.0
        for axis in range(axes):
            x[axis] = component = rng.standard_normal()
            if axis < taught_axes:
                taught += frame[k, axis] * component
            for column in range(columns):
                f[column] += state[axis, column] * component
        if students > 1:
            for s in range(students):
                noise = student_noise[s] * rng.standard_normal()
                for lane in range(lanes):
                    f[s * lanes + lane] += noise
        for column in range(columns):
            f[column] = update(eta[column], taught, f[column]) * per_component
        for axis in range(axes):
            component = x[axis]
            for column in range(columns):
                state[axis, column] += f[column] * component
        if students > 1:
            fold_unseen(state[strayed:], f, unseen_square, gram)
            continue
        for column in range(columns):
            square = state[strayed, column] ** 2 + f[column] ** 2 * unseen_square
            state[strayed, column] = math.sqrt(square)


@helper()
def fold_unseen(strayed: Array, f: Array, unseen_square: float, gram: Array) -> None:
    """Several students also moved along one unseen axis: turn the axes so that it is not needed."""
    students = len(gram)
    lanes = strayed.shape[1] // students
    for lane in range(lanes):
        for i in range(students):
            for j in range(i + 1):
                one, other = i * lanes + lane, j * lanes + lane
                overlap = f[one] * f[other] * unseen_square
                for axis in range(students):
                    overlap += strayed[axis, one] * strayed[axis, other]
                gram[i, j] = overlap
        cholesky(gram)
        for i in range(students):
            for axis in range(students):
                strayed[axis, i * lanes + lane] = gram[i, axis]


@helper()
def orthonormalise(rows: Array, row: int, start: int, stop: int, coordinates: Array) -> None:
    """Gram–Schmidt on rows[row, start:stop], whose coordinates on the rows so far are returned.

    A dependent row becomes an arbitrary but fixed direction, so the basis is always whole.
    """
    vector = rows[row, start:stop]
    coordinates[:] = 0.0
    for kept in 1.0, 0.0:
        before = math.sqrt(dot(vector, vector))
        for _ in range(2):  # the second pass removes what rounding left
            for earlier in range(row):
                along = dot(vector, rows[earlier, start:stop])
                add_scaled(vector, -along, rows[earlier, start:stop])
                coordinates[earlier] += kept * along
        length = math.sqrt(dot(vector, vector))
        if not length <= DEPENDENT * before or math.isinf(before):
            coordinates[row] = kept * length
            assign_scaled(vector, 1 / length, vector)
            return
        for i in range(len(vector)):
            vector[i] = math.sin(1.0 + (row + 1.0) * i * i)


@helper(forceinline=True)
def draw_gaussians(rng: Generator, rows: Array, axes: int, N: int) -> int:
    """Standard Gaussian N-vectors. Each needs at most one new axis; returns how many there are."""
    for row in range(len(rows)):
        rows[row, axes : axes + len(rows)] = 0.0
        for i in range(axes):
            rows[row, i] = rng.standard_normal()
        if axes < N:
            rows[row, axes] = math.sqrt(rng.chisquare(N - axes))
            axes += 1
    return axes


@helper()
def compact(vectors: Array, basis: Array, fixed: int, axes: int, coordinates: Array) -> None:
    """Put the vectors that are still needed on as few axes as there are vectors."""
    for row in range(len(vectors)):
        assign_scaled(basis[row, fixed:axes], 1.0, vectors[row, fixed:axes])
        orthonormalise(basis, row, fixed, axes, coordinates)
        vectors[row, fixed:axes] = 0.0
        assign_scaled(vectors[row, fixed : fixed + row + 1], 1.0, coordinates)


@helper()
def begin_leg(vectors: Array, bases: Array, state: Array, axes: int, coordinates: Array) -> None:
    """Find each lane's axes for this leg, and its students' places on them."""
    lanes = len(vectors)
    students = state.shape[1] // lanes
    taught_axes = len(state) - 2 * students
    for lane in range(lanes):
        for s in range(students):
            assign_scaled(bases[lane, s, :axes], 1.0, vectors[lane, s])
            orthonormalise(bases[lane], s, taught_axes, axes, coordinates)
            for axis in range(taught_axes):
                state[axis, s * lanes + lane] = vectors[lane, s, axis]
            for axis in range(2 * students):
                state[taught_axes + axis, s * lanes + lane] = coordinates[axis]


@helper()
def end_leg(
    vectors: Array,
    bases: Array,
    state: Array,
    gaussians: Array,
    known: int,
    axes: int,
    spare: Array,
) -> None:
    """The students strayed in directions that are uniform, apart from being new to this leg."""
    students = len(gaussians)
    taught_axes, lanes = len(state) - 2 * students, len(vectors)
    for lane in range(lanes):
        basis = bases[lane]
        for s in range(students):
            basis[s, known:axes] = 0.0
            assign_scaled(basis[students + s, :axes], 1.0, gaussians[s])
        for s in range(students):
            orthonormalise(basis, students + s, taught_axes, axes, spare)
        for s in range(students):
            J = vectors[lane, s, taught_axes:axes]
            J[:] = 0.0
            for axis in range(taught_axes):
                vectors[lane, s, axis] = state[axis, s * lanes + lane]
            for axis in range(2 * students):
                place = state[taught_axes + axis, s * lanes + lane]
                add_scaled(J, place, basis[axis, taught_axes:axes])


@compiled()
def overlap_runs(
    rng: Generator, course: Course, readout: Readout, frames: Array, vectors: Array, work: Workspace
) -> None:
    """The same distribution as `direct_runs`, with frames and vectors on few orthonormal axes."""
    state, scratch, gram, bases, gaussians, spare_basis, coordinates = work
    N, lanes, teachers = course.N, len(vectors), len(course.teacher_noise)
    students, fixed, room = len(course.shares), frames.shape[2], vectors.shape[2]
    for run in range(len(frames)):
        frame = frames[run]
        vectors[:] = 0.0
        axes = draw_gaussians(rng, gaussians, fixed, N)
        for lane in range(lanes):
            for s in range(students):
                scale = course.start_scale[s] / math.sqrt(N)
                assign_scaled(vectors[lane, s, :axes], scale, gaussians[s])
                add_scaled(vectors[lane, s, :fixed], -1.0, frame[teachers])
        step = ZERO
        for entry in range(len(readout.entries)):
            goal = readout.entries[entry, 0]
            if step < goal:
                if axes + students > room and room < N:
                    for lane in range(lanes):
                        compact(vectors[lane], spare_basis, fixed, axes, coordinates)
                    axes = fixed + vectors.shape[1]
                begin_leg(vectors, bases, state, axes, coordinates)
                while step < goal and not course.meter[SHOULD_STOP]:
                    stop, columns = min(step + TICK, goal), state.shape[1]
                    # With a constant 1, the compiler drops the loops over columns.
                    if columns == 1:
                        reduced_steps(rng, course, frame, state, scratch, gram, step, stop, ONE)
                    else:
                        reduced_steps(rng, course, frame, state, scratch, gram, step, stop, columns)
                    drop_vanished(state)
                    course.meter[STEPS_TAKEN] += stop - step
                    step = stop
                known, axes = axes, draw_gaussians(rng, gaussians, axes, N)
                end_leg(vectors, bases, state, gaussians, known, axes, coordinates)
            if course.meter[SHOULD_STOP]:
                return
            record(readout, run, entry, course.shares, frame[teachers:], vectors, axes)
