"""Choosing and calling an engine's compiled steps. A lane is one learning rate, of several."""

import math
from collections.abc import Sequence
from concurrent.futures import CancelledError
from functools import cache
from typing import Any

import numpy as np
from numpy.random import SFC64, Generator, SeedSequence

from ensemble_repro.compiling import compiled, inline
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, aligned
from ensemble_repro.learning.machines import Machine
from ensemble_repro.learning.observables import LARGEST_LOG_LENGTH
from ensemble_repro.learning.rules.base import Rule
from ensemble_repro.simulation.chi_square import chi_square
from ensemble_repro.simulation.direct_steps import direct_steps, spectrum_steps
from ensemble_repro.simulation.drawn_teachers import draw_teachers
from ensemble_repro.simulation.overlap_steps import joint_steps, lone_steps
from ensemble_repro.simulation.run_errors import RunErrors
from ensemble_repro.simulation.runs import new_records, run_stream, starts_of
from ensemble_repro.simulation.schedule_window import ScheduleWindow
from ensemble_repro.simulation.step_arguments import (
    ANY_WIDTH,
    Chunk,
    RuleCode,
    Steps,
    StepSettings,
    new_workspace,
)
from ensemble_repro.simulation.trajectory import Lane, Trajectory, power_of_two_below
from ensemble_repro.status import SHOULD_STOP

# The loops are unrolled for a lone student, and for the three vectors that stand for many.
UNROLLED_WIDTHS = 1, 3
LONGEST_CHUNK = 1024


def simulate(trajectory: Trajectory, lanes: Sequence[Lane], runs: range, status: Array) -> Array:
    """Simulate these runs, `runs_per_stream` at a time from each stream of random numbers.

    The first run must begin a stream. Returns `Overlaps`, and then a network's matrices, as
    [field, lane, point, run]. Runs that are stopped, for whatever reason, raise an exception.
    """
    window = ScheduleWindow(trajectory.learning.schedule, float(trajectory.learning.steps_per_time))
    settings = _step_settings(trajectory, lanes, window, status)
    work, starts = new_workspace(trajectory, len(lanes)), starts_of(trajectory)
    example_chunk = Chunk(work.vectors[0], 0, 0, settings.factors)  # only its types matter
    tables = []
    for first_run in runs[:: trajectory.runs_per_stream]:
        rng = Generator(SFC64(SeedSequence(trajectory.sampling.seed, spawn_key=(first_run,))))
        run_count = min(trajectory.runs_per_stream, runs.stop - first_run)
        teachers = draw_teachers(rng, trajectory, run_count, status)
        records = new_records(trajectory, lanes, run_count)
        steps = compiled(_steps(trajectory, len(lanes)), (rng, settings, work, example_chunk))
        arguments = steps, rng, settings, work, teachers, starts, trajectory.snapshots, records
        compiled(run_stream, *arguments)(*arguments)  # fills in the records
        if not status[SHOULD_STOP]:
            tables.append(RunErrors(trajectory, lanes, records, status).table(rng, teachers))
        if status[SHOULD_STOP]:  # before the errors were computed, or meanwhile
            raise _why_stopped(trajectory.learning.rule, window, work.failed_at)
    return np.ascontiguousarray(np.moveaxis(np.concatenate(tables, axis=1), 1, -1))


def _why_stopped(rule: Rule, window: ScheduleWindow, failed_at: Array) -> BaseException:
    """Make the exception for stopped runs: the schedule failed, or the rule, or the user quit."""
    if window.failures:
        return window.failures[0]
    if np.isnan(failed_at).all():  # the rule noted no failure
        return CancelledError("the simulation was stopped before its end")
    v, u, length, R = failed_at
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


def _steps(trajectory: Trajectory, lane_count: int) -> Steps:
    """Choose the function that takes the learning steps, specialised to this rule."""
    learning, coupled = trajectory.learning, trajectory.coupled
    machine, rule = learning.machine, learning.rule
    if learning.spectra:
        return _for_rule(spectrum_steps, machine, rule)
    if not trajectory.follows_overlaps:
        return _for_rule(direct_steps, machine, rule)
    if coupled > 1 or learning.is_network or trajectory.averages_steps:
        width = coupled if coupled in UNROLLED_WIDTHS else ANY_WIDTH
        return _for_rule(joint_steps, machine, rule, width, trajectory.averages_steps)
    return _for_rule(lone_steps, machine, rule, 1 if lane_count == 1 else ANY_WIDTH)


@cache
def _for_rule(
    steps: Steps, machine: Machine, rule: Rule, width: int = ANY_WIDTH, has_sums: bool = False
) -> Steps:
    """Wrap an engine's steps in a function for which the rule, a `RuleCode`, is a constant."""
    step = inline(rule.full_step)
    activation, slope = inline(machine.activation), inline(machine.slope)
    is_least_squares = machine.is_linear and rule.is_gradient
    needs_length = rule.needs_length or rule.needs_cosine
    flags = is_least_squares, needs_length, rule.needs_cosine, width, has_sums  # as in RuleCode

    # numba freezes a closure's variables, so it drops every branch that this rule does not take.
    def with_rule(arguments: tuple[Any, ...]) -> int:
        return steps(RuleCode(step, activation, slope, *flags), *arguments)

    return with_rule


def _step_settings(
    trajectory: Trajectory, lanes: Sequence[Lane], window: ScheduleWindow, status: Array
) -> StepSettings:
    """Gather what the compiled steps need to know. Noises go from variances to deviations."""
    learning, teachers, N = trajectory.learning, trajectory.learning.teachers, trajectory.N
    copies = np.array(trajectory.copies, dtype=float)
    teacher_noise = teachers.each(teachers.noise)[:: teachers.units]  # once for a whole network
    student_noise = learning.student_noise / copies  # the variance of a mean of so many students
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
        loaded_block=window.number,
        load_block=window.callback,
        chunk_steps=_chunk_steps(trajectory, lanes),
        status=status,
        teacher_noise=np.sqrt(teacher_noise),
        teacher_units=teachers.units,
        at_random=teachers.order == "random",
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
    """Choose how many steps to take at once: few enough to heed Ctrl-C, and not to overflow l."""
    learning, N = trajectory.learning, trajectory.N
    steps_of_direct_engine = 2**21 / N / int(learning.batch_size)  # two million input components
    steps = LONGEST_CHUNK if trajectory.follows_overlaps else steps_of_direct_engine
    if trajectory.rescales and trajectory.follows_overlaps:
        eta = abs(lanes[0].eta) * learning.schedule.largest * (1 + float(learning.weight_decay))
        # A step changes l² by a share of about (η + η²)/N. The 8 is a margin; 1e-9 avoids a 0.
        growth = math.log1p(1e-9 + 8 * eta * (1 + eta) / N)
        steps = min(steps, LARGEST_LOG_LENGTH / growth)
    elif trajectory.rescales:
        steps = min(steps, 32)
    return power_of_two_below(min(max(steps, 4), LONGEST_CHUNK))
