"""Both engines behind one function, which sets up their arrays and calls their compiled code."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError

import numpy as np
from numpy.random import SFC64, Generator, SeedSequence

from ensemble_repro.compiling import compiled
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, aligned, aligned_zeros
from ensemble_repro.learning.observables import LARGEST_LOG_LENGTH, Overlaps
from ensemble_repro.learning.rules.base import Rule
from ensemble_repro.simulation import drawn_teachers
from ensemble_repro.simulation.chi_square import chi_square
from ensemble_repro.simulation.direct_steps import direct_steps
from ensemble_repro.simulation.drawn_teachers import DrawnTeachers
from ensemble_repro.simulation.overlap_steps import joint_steps, lone_steps
from ensemble_repro.simulation.rule_code import ANY_WIDTH, for_rule
from ensemble_repro.simulation.run_errors import RecordedRuns, RunErrors
from ensemble_repro.simulation.runs import Records, Starts, run_stream
from ensemble_repro.simulation.schedule_window import ScheduleWindow
from ensemble_repro.simulation.spectrum_steps import spectrum_steps
from ensemble_repro.simulation.step_arguments import Chunk, StepSettings, Workspace
from ensemble_repro.simulation.trajectory import Lane, Trajectory, power_of_two_below
from ensemble_repro.status import SHOULD_STOP

# The loops are unrolled for a lone student, and for the three vectors that stand for many.
UNROLLED_WIDTHS = 1, 3
LONGEST_CHUNK = 1024


def simulate(trajectory: Trajectory, lanes: Sequence[Lane], runs: range, status: Array) -> Array:
    """Simulate these runs, the first of which must begin a random stream.

    Returns `Overlaps`, and then a network's matrices, as [field, lane, point, run]. Runs that were
    stopped, for whatever reason, raise an exception and return nothing.
    """
    window = ScheduleWindow(trajectory.learning.schedule, float(trajectory.learning.steps_per_time))
    settings = _step_settings(trajectory, lanes, window, status)
    work, starts = _workspace(trajectory, len(lanes)), _starts(trajectory)
    vectors = aligned_zeros(len(lanes), trajectory.vector_count, trajectory.axes)
    records, errors = _empty_records(trajectory, lanes), RunErrors(trajectory, lanes, status)
    example_chunk = Chunk(vectors[0], vectors, 0, 0, settings.factors)  # it shows numba the types
    tables = []
    for first in runs[:: trajectory.runs_per_stream]:
        rng = Generator(SFC64(SeedSequence(trajectory.sampling.seed, spawn_key=(first,))))
        count = min(trajectory.runs_per_stream, runs.stop - first)
        drawn = _draw_teachers(rng, trajectory, count, status)
        records = records._replace(
            overlaps=np.zeros((count, *records.overlaps.shape[1:]), records.overlaps.dtype),
            vectors=np.zeros((count, *records.vectors.shape[1:])),
        )
        steps = compiled(_steps(trajectory, len(lanes)), (rng, settings, work, example_chunk))
        given = steps, rng, settings, work, drawn, starts, trajectory.snapshots, records, vectors
        compiled(run_stream, *given)(*given)
        if not status[SHOULD_STOP]:
            tables.append(errors.table(RecordedRuns(rng, drawn, records.overlaps, records.vectors)))
        if status[SHOULD_STOP]:
            raise _why_stopped(trajectory.learning.rule, window, work)
    return np.ascontiguousarray(np.moveaxis(np.concatenate(tables, axis=1), 1, -1))


def _why_stopped(rule: Rule, window: ScheduleWindow, work: Workspace) -> BaseException:
    if window.failures:
        return window.failures[0]
    if np.isnan(work.failed_at).all():
        return CancelledError("the simulation was stopped before its end")
    v, u, length, R = work.failed_at
    place = f"v = {v:.6g}, u = {u:.6g}"
    if rule.needs_length:
        place += f", l = {length:.6g}"
    if rule.needs_cosine:
        place += f", R = {R:.6g}"
    return InputError(
        f"is not finite at {place}, which a simulated student reached; "
        "change the formula so that it has a value there",
        "rule",
    )


def _steps(trajectory: Trajectory, lanes: int) -> Callable[..., int]:
    """Choose the engine's steps."""
    learning, coupled = trajectory.learning, trajectory.coupled
    machine, rule = learning.machine, learning.rule
    if learning.spectra:
        return for_rule(spectrum_steps, machine, rule)
    if not trajectory.follows_overlaps:
        return for_rule(direct_steps, machine, rule)
    if coupled > 1 or learning.is_network or trajectory.averages_steps:
        width = coupled if coupled in UNROLLED_WIDTHS else ANY_WIDTH
        return for_rule(joint_steps, machine, rule, width, trajectory.averages_steps)
    return for_rule(lone_steps, machine, rule, 1 if lanes == 1 else ANY_WIDTH)


def _draw_teachers(
    rng: Generator, trajectory: Trajectory, runs: int, status: Array
) -> DrawnTeachers:
    """Draw teachers for a whole stream, so that a run does not depend on how many follow it."""
    teachers, N, most = trajectory.learning.teachers, trajectory.N, trajectory.runs_per_stream
    if spectra := trajectory.learning.spectra:
        rows = drawn_teachers.fixed_rows(spectra, N, runs)
    elif trajectory.follows_overlaps:
        rows = drawn_teachers.triangular_rows(rng, teachers, N, most, status)
    else:
        rows = drawn_teachers.full_rows(rng, teachers, N, most)
    return drawn_teachers.from_rows(rows[:runs], teachers.units, trajectory.from_teacher)


def _step_settings(
    trajectory: Trajectory, lanes: Sequence[Lane], window: ScheduleWindow, status: Array
) -> StepSettings:
    learning, N = trajectory.learning, trajectory.N
    copies = np.array(trajectory.copies, dtype=float)
    teacher_noise = learning.teachers.each(learning.teachers.noise)[:: learning.teachers.units]
    student_noise = learning.student_noise / copies
    # Where only v − u matters, a lone student's noise and its teacher's are one draw.
    if learning.is_network or (learning.is_least_squares and trajectory.coupled == 1):
        teacher_noise, student_noise = teacher_noise + learning.student_noise, np.zeros_like(copies)
    return StepSettings(
        N=N,
        rates=np.array([lane.eta for lane in lanes]) / N,
        ratios=np.array([lane.ratio for lane in lanes]),
        rule_constants=np.array(learning.rule_constants, dtype=float),
        weight_decay=float(learning.weight_decay),
        is_scheduled=not learning.schedule.is_constant,
        factors=window.factors,
        window=window.number,
        load_window=window.callback,
        chunk_steps=_chunk_steps(trajectory, lanes),
        status=status,
        teacher_noise=np.sqrt(teacher_noise),
        teacher_units=learning.teachers.units,
        at_random=learning.teachers.order == "random",
        from_teacher=trajectory.from_teacher,
        student_noise=np.sqrt(student_noise),
        copies=copies,
        coupled=trajectory.coupled,
        sums=trajectory.sums,
        is_network=learning.is_network,
        follows_overlaps=trajectory.follows_overlaps,
        binary=learning.inputs == "binary",
        variances=aligned(learning.spectra.variances(N) if learning.spectra else np.empty(0)),
        batch_size=int(learning.batch_size),
        momentum=float(learning.momentum),
        largest_log_length=LARGEST_LOG_LENGTH if trajectory.rescales else math.inf,
        unseen=chi_square(N - trajectory.leg_axes),
    )


def _chunk_steps(trajectory: Trajectory, lanes: Sequence[Lane]) -> int:
    """Choose a power of two: few enough steps for Ctrl-C, and for no length to overflow in them."""
    learning, N = trajectory.learning, trajectory.N
    steps = LONGEST_CHUNK if trajectory.follows_overlaps else 2**21 / N / int(learning.batch_size)
    if trajectory.rescales and trajectory.follows_overlaps:
        pull = abs(lanes[0].eta) * learning.schedule.largest * (1 + float(learning.weight_decay))
        growth = math.log1p(1e-9 + 8 * pull * (1 + pull) / N)  # of ln l in a step, generously
        steps = min(steps, LARGEST_LOG_LENGTH / growth)
    elif trajectory.rescales:
        steps = min(steps, 32)
    return power_of_two_below(min(max(steps, 4), LONGEST_CHUNK))


def _starts(trajectory: Trajectory) -> Starts:
    learning, copies = trajectory.learning, np.array(trajectory.copies)
    units = np.unique(learning.coinciding_units()) if learning.is_network else np.zeros_like(copies)
    along = learning.start.along(learning.units)[units, 0]
    scatter = learning.start.scatter(learning.units)[units, 0]
    return Starts(units % learning.teachers.units, along, np.sqrt(scatter / copies / trajectory.N))


def _empty_records(trajectory: Trajectory, lanes: Sequence[Lane]) -> Records:
    """Make the records, with arrays that have every size but the number of runs."""
    learning, copies = trajectory.learning, np.array(trajectory.copies)
    shape = 0, len(lanes), len(trajectory.steps)
    place, moving = trajectory.snapshots.place, len(copies) + trajectory.sums
    return Records(
        weights=np.array([np.concatenate(lane.weights)[place] for lane in lanes]),
        totals=np.array([lane.totals for lane in lanes]),
        shares=np.ones(len(copies)) if learning.is_network else copies / learning.students,
        first_rows=np.arange(moving, trajectory.vector_count, trajectory.accumulator_rows),
        keeps_members=trajectory.readout.keeps_members,
        overlaps=np.empty(shape, dtype=[(name, float) for name in Overlaps._fields]),
        vectors=np.empty((*shape, *trajectory.kept_shape)),
        on_all_axes=trajectory.tests_literally,
    )


def _workspace(trajectory: Trajectory, lanes: int) -> Workspace:
    coupled, room, vectors = trajectory.coupled, trajectory.axes, trajectory.vector_count
    sums, components = trajectory.sums, trajectory.N if trajectory.learning.spectra else 0
    columns = lanes * (coupled + sums)
    basis_rows = 0 if trajectory.tests_literally else trajectory.kept_shape[0]
    if trajectory.follows_overlaps:
        input_axes = state_axes = trajectory.leg_axes
        leg_rows, basis_rows = 2 * coupled + sums, max(basis_rows, vectors)
    else:
        input_axes, state_axes, leg_rows = trajectory.N, 0, 0
    state = aligned_zeros(state_axes, columns)
    return Workspace(
        x=aligned_zeros(input_axes),
        fields=aligned_zeros(columns),
        noises=np.empty(coupled),
        lengths=np.zeros(coupled),
        cosines=np.zeros(coupled),
        f=aligned_zeros(columns),
        spare=aligned_zeros(columns),
        batch_sums=aligned_zeros(lanes, components),
        velocities=aligned_zeros(lanes, components),
        sum_weights=np.zeros((lanes, trajectory.accumulators)),
        failed_at=np.full(4, np.nan),
        log_scales=np.empty((lanes, vectors)),
        gaussians=np.empty((len(trajectory.copies) + sums, room)),
        state=state,
        flat_state=state.reshape(-1),
        leg_bases=np.empty((lanes, leg_rows, room)),
        basis=np.empty((basis_rows, room)),
        coordinates=np.empty(max(vectors, leg_rows)),
    )
