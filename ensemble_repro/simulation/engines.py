"""Choosing and calling an engine's compiled steps. A lane is one learning rate, of several."""

import math
from collections.abc import Sequence
from concurrent.futures import CancelledError
from functools import cache

import numpy as np
from numpy.random import SFC64, Generator, SeedSequence

from ensemble_repro.compiling import call_compiled, compiled, inline
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, aligned_zeros
from ensemble_repro.learning.machines import Machine
from ensemble_repro.learning.observables import LARGEST_LOG_LENGTH
from ensemble_repro.learning.rules.base import Rule
from ensemble_repro.simulation.chi_square import chi_square
from ensemble_repro.simulation.direct_steps import direct_steps, spectrum_steps
from ensemble_repro.simulation.drawn_teachers import draw_teachers
from ensemble_repro.simulation.legs import Steps, new_window
from ensemble_repro.simulation.overlap_steps import joint_steps, lone_steps
from ensemble_repro.simulation.run_errors import RunErrors
from ensemble_repro.simulation.runs import new_records, run_stream, starts_of
from ensemble_repro.simulation.step_parts import ANY_WIDTH, Chunk, RuleCode, StepSettings, Workspace
from ensemble_repro.simulation.trajectory import Lane, Trajectory, power_of_two_below
from ensemble_repro.status import SHOULD_STOP

# The loops are unrolled for a lone student, and for the three vectors that stand for many.
UNROLLED_WIDTHS = 1, 3
SHORTEST_CHUNK, LONGEST_CHUNK = 4, 1024
# These are the options of an `inline` helper, so numba need not compile what both call twice.
STEPS_OPTIONS = {"no_cpython_wrapper": True, "forceinline": True}


def simulate(trajectory: Trajectory, lanes: Sequence[Lane], runs: range, status: Array) -> Array:
    """Simulate these runs, and return their overlaps as [overlap, lane, point, run].

    A network's R and Q follow the overlaps. Each `runs_per_stream` runs share a stream of random
    numbers, and the first run must begin one. Runs that are stopped raise an exception.
    """
    # Compiled steps cannot raise. They set `status`, and leave the cause here or in `failed_at`.
    failures: list[BaseException] = []  # any exception that the rate's schedule raised
    settings, starts = _step_settings(trajectory, lanes, status, failures), starts_of(trajectory)
    shapes = trajectory.work_shapes(len(lanes))
    work = Workspace(**{name: aligned_zeros(*shape) for name, shape in shapes.items()})
    work.failed_at[:] = np.nan
    example = Chunk(Generator(SFC64(0)), np.zeros((2, 2)), 0, 0, np.zeros(2))  # only types matter
    steps = compiled(_steps(trajectory, len(lanes)), settings, work, example, **STEPS_OPTIONS)
    tables = []
    for first_run in runs[:: trajectory.runs_per_stream]:
        rng = Generator(SFC64(SeedSequence(trajectory.sampling.seed, spawn_key=(first_run,))))
        run_count = min(trajectory.runs_per_stream, runs.stop - first_run)
        drawn = draw_teachers(rng, trajectory, run_count, status)
        records, snapshots = new_records(trajectory, lanes, run_count), trajectory.snapshots
        call_compiled(run_stream, steps, rng, settings, work, drawn, starts, snapshots, records)
        if not status[SHOULD_STOP]:
            tables.append(RunErrors(trajectory, lanes, records, status).table(rng, drawn))
        if status[SHOULD_STOP]:  # before the errors were computed, or meanwhile
            rule = trajectory.learning.rule
            raise failures[0] if failures else _why_stopped(rule, work.failed_at)
    return np.ascontiguousarray(np.moveaxis(np.concatenate(tables, axis=1), 1, -1))  # runs go last


def _why_stopped(rule: Rule, failed_at: Array) -> BaseException:
    """Make the exception for runs that were stopped, by the user or by a rule that failed."""
    if np.isnan(failed_at).all():  # the rule noted no failure
        return CancelledError("the simulation was stopped before its end")
    v, u, length, R = failed_at
    place = f"v = {v:.6g}, u = {u:.6g}"
    if rule.needs_length:
        place += f", l = {length:.6g}"
    if rule.needs_cosine:
        place += f", R = {R:.6g}"
    reason = f"is not finite at {place}, which a simulated student reached"
    return InputError(f"{reason}; change the formula so that it has a value there", "rule")


def _steps(trajectory: Trajectory, lane_count: int) -> Steps:
    """Choose the function that takes the learning steps, specialised to this rule."""
    learning, group_size = trajectory.learning, trajectory.group_size
    has_sums = trajectory.follows_overlaps and trajectory.averages_steps  # running sums of J
    width = ANY_WIDTH  # the inner loops' length: they are quicker if it is fixed when compiling
    if not trajectory.follows_overlaps:
        kind = "spectrum" if learning.spectra else "direct"
    elif group_size > 1 or learning.machine.is_network or has_sums:  # loop over the vectors
        kind, width = "joint", (group_size if group_size in UNROLLED_WIDTHS else ANY_WIDTH)
    else:  # there is a single student, so loop over the lanes
        kind, width = "lone", (1 if lane_count == 1 else ANY_WIDTH)
    return _for_rule(kind, learning.machine, learning.rule, width, has_sums)


@cache
def _for_rule(kind: str, machine: Machine, rule: Rule, width: int, has_sums: bool) -> Steps:
    """Make a function that takes this kind of steps, with the rule built in as a constant."""
    step = inline(rule.full_step)
    is_least_squares = machine.is_linear and rule.is_gradient
    needs_length = rule.needs_length or rule.needs_cosine
    flags = machine.is_network, is_least_squares, needs_length, rule.needs_cosine, width, has_sums

    # numba freezes a closure's variables, so it drops every branch that is not taken.
    # They must be plain values and functions, or every process would have to compile this anew.
    def with_rule(settings: StepSettings, work: Workspace, chunk: Chunk) -> None:
        code = RuleCode(step, *flags)  # which are its other fields, in order
        if kind == "lone":
            lone_steps(code, settings, work, chunk)
        elif kind == "joint":
            joint_steps(code, settings, work, chunk)
        elif kind == "direct":
            direct_steps(code, settings, work, chunk)
        else:
            spectrum_steps(code, settings, work, chunk)

    return with_rule


def _step_settings(
    trajectory: Trajectory, lanes: Sequence[Lane], status: Array, failures: list[BaseException]
) -> StepSettings:
    """Gather what the compiled steps need to know. Noises become standard deviations."""
    learning, teachers, N = trajectory.learning, trajectory.learning.teachers, trajectory.N
    copies = np.array(trajectory.copies, dtype=float)  # how many students each vector stands for
    teacher_noise = teachers.each(teachers.noise)[:: teachers.units]  # once for a whole network
    student_noise = learning.student_noise / copies  # the variance of a mean of so many students
    # Where only v − u matters, a lone student's noise and its teacher's are one draw.
    if learning.machine.is_network or (learning.is_least_squares and trajectory.group_size == 1):
        teacher_noise, student_noise = teacher_noise + learning.student_noise, np.zeros_like(copies)
    return StepSettings(
        N=N,
        rates=np.array([lane.eta for lane in lanes]) / N,
        ratios=np.array([lane.ratio for lane in lanes]),
        rule_constants=np.array(learning.rule_constants, dtype=float),
        weight_decay=float(learning.weight_decay),
        window=new_window(learning.schedule, float(learning.steps_per_time), failures),
        chunk_steps=_chunk_steps(trajectory, lanes),
        status=status,
        teacher_noise=np.sqrt(teacher_noise),
        teacher_axes=trajectory.teacher_axes,
        at_random=teachers.order == "random",
        from_teacher=trajectory.from_teacher,
        student_noise=np.sqrt(student_noise),
        copies=copies,
        group_size=trajectory.group_size,
        sums=trajectory.sums,
        follows_overlaps=trajectory.follows_overlaps,
        binary=learning.inputs == "binary",
        variances=learning.spectra.variances(N) if learning.spectra else np.empty(0),
        batch_size=int(learning.batch_size),
        momentum=float(learning.momentum),
        rescales=trajectory.rescales,
        unseen=chi_square(N - trajectory.leg_axes),  # for the axes on which x is not drawn
    )


def _chunk_steps(trajectory: Trajectory, lanes: Sequence[Lane]) -> int:
    """Choose how many steps pass between checks for Ctrl-C and for a length l about to overflow."""
    learning, N = trajectory.learning, trajectory.N
    if not trajectory.follows_overlaps:
        steps = 2**21 / N / int(learning.batch_size)  # two million components of inputs
        if trajectory.rescales:  # J is rescaled between chunks; 32 steps suit any rate, cheaply
            steps = min(steps, 32)
    elif trajectory.rescales:  # l² may grow by a factor of e^LARGEST_LOG_LENGTH in one chunk
        [lane] = lanes  # a rule that rescales never has several
        eta = abs(lane.eta) * learning.schedule.largest
        eta *= 1 + float(learning.weight_decay)  # decay changes l too, at a rate η·weight_decay
        growth = 8 * eta * (1 + eta) / N  # a step adds about (η + η²)/N of l²; the 8 is a margin
        steps = LARGEST_LOG_LENGTH / math.log1p(1e-9 + growth)  # 1e-9 avoids a division by 0
    else:
        steps = LONGEST_CHUNK
    return power_of_two_below(min(max(steps, SHORTEST_CHUNK), LONGEST_CHUNK))
