"""Both engines behind one function."""

import ctypes
import math
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
from numpy.random import SFC64, Generator, SeedSequence

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import LARGEST_LOG_LENGTH, Overlaps
from ensemble_repro.learning.schedules import Schedule
from ensemble_repro.simulation import compiling, direct, frames, reduced_steps
from ensemble_repro.simulation.chi_square import chi_square
from ensemble_repro.simulation.course import Course, Tick, Workspace
from ensemble_repro.simulation.measuring import Block, Measurer
from ensemble_repro.simulation.runs import Records, Starts, run_block
from ensemble_repro.simulation.status import SHOULD_STOP
from ensemble_repro.simulation.trajectory import Lane, Trajectory

# The schedule is worked out for this many steps at a time, few enough to stay in the cache.
WINDOW = 2**14
WINDOW_LOADER = ctypes.CFUNCTYPE(None, ctypes.c_int64)


def simulate(trajectory: Trajectory, lanes: Sequence[Lane], runs: range, status: Array) -> Array:
    """As [field, lane, point, run]: `Overlaps`, then any matrices. `runs` must start a block."""
    course, work = _course(trajectory, lanes, status), _workspace(trajectory, len(lanes))
    starts, snapshots = _starts(trajectory), trajectory.snapshots
    vectors = np.zeros((len(lanes), trajectory.vector_count, trajectory.axes))
    records, measurer = _records(trajectory, lanes), Measurer(trajectory, lanes, status)
    tick, tables = Tick(vectors[0], vectors, 0, 0, course.factors), []
    for first in runs[:: trajectory.block]:
        rng = Generator(SFC64(SeedSequence(trajectory.sampling.seed, spawn_key=(first,))))
        # Teachers are drawn for a whole block, so that a run does not depend on how many follow.
        count = min(trajectory.block, runs.stop - first)
        drawn = frames.Frames(*(each[:count] for each in _frames(rng, trajectory, status)))
        overlaps = np.zeros((count, *records.overlaps.shape[1:]))
        machines = np.zeros((count, *records.machines.shape[1:]))
        records = records._replace(overlaps=overlaps, machines=machines)
        steps = compiling.compiled(_steps(trajectory, len(lanes)), (rng, course, work, tick))
        given = steps, rng, course, work, drawn, starts, snapshots, records, vectors
        compiling.compiled(run_block, *given)(*given)
        tables.append(measurer.table(Block(rng, drawn, overlaps, machines)))
        if status[SHOULD_STOP]:
            break
    return np.ascontiguousarray(np.moveaxis(np.concatenate(tables, axis=1), 1, -1))


def _steps(trajectory: Trajectory, lanes: int) -> Callable[..., int]:
    """One lane gets unrolled code of its own, as do three students: all that linear ones need."""
    machine, rule = trajectory.learning.machine, trajectory.learning.rule
    together = trajectory.together
    if not trajectory.is_reduced:
        return compiling.for_rule(direct.direct_steps, machine, rule, 0)
    if together > 1 or trajectory.learning.is_network:
        return compiling.for_rule(
            reduced_steps.joint_steps, machine, rule, together * (together == 3)
        )
    return compiling.for_rule(reduced_steps.lone_steps, machine, rule, int(lanes == 1))


def _frames(rng: Generator, trajectory: Trajectory, status: Array) -> frames.Frames:
    teachers = trajectory.learning.teachers
    given = rng, teachers, trajectory.N, trajectory.block
    rows = (
        frames.reduced_rows(*given, status) if trajectory.is_reduced else frames.full_rows(*given)
    )
    return frames.frames_of(rows, teachers.units, trajectory.from_teacher)


def _course(trajectory: Trajectory, lanes: Sequence[Lane], status: Array) -> Course:
    learning, N, sizes = trajectory.learning, trajectory.N, np.array(trajectory.sizes, dtype=float)
    teacher_noise = learning.teachers.each(learning.teachers.noise)[:: learning.teachers.units]
    student_noise = learning.student_noise / sizes
    # Where only v − u matters, a lone student's noise and its teacher's are one draw.
    if learning.is_network or (learning.is_least_squares and trajectory.together == 1):
        teacher_noise, student_noise = teacher_noise + learning.student_noise, 0 * student_noise
    factors, window = np.ones(WINDOW), np.zeros(1, dtype=np.int64) - 1

    def load_window(number: int) -> None:
        factors[:], window[0] = _factors(learning.schedule, N, number), number

    return Course(
        N=N,
        rates=np.array([lane.eta for lane in lanes]) / N,
        weight_decay=float(learning.weight_decay),
        is_scheduled=not learning.schedule.is_constant,
        factors=factors,
        window=window,
        load_window=WINDOW_LOADER(load_window),
        tick=_tick(trajectory, lanes),
        status=status,
        teacher_noise=np.sqrt(teacher_noise),
        teacher_units=learning.teachers.units,
        at_random=learning.teachers.order == "random",
        student_noise=np.sqrt(student_noise),
        sizes=sizes,
        together=trajectory.together,
        is_network=learning.is_network,
        is_reduced=trajectory.is_reduced,
        binary=learning.inputs == "binary",
        largest_log_length=LARGEST_LOG_LENGTH if learning.rule.scale_free else math.inf,
        unseen=chi_square(N - trajectory.leg_axes),
    )


def _tick(trajectory: Trajectory, lanes: Sequence[Lane]) -> int:
    """A power of two: few enough steps for Ctrl-C, and that no length can overflow among them."""
    learning, N = trajectory.learning, trajectory.N
    steps = 1024.0 if trajectory.is_reduced else 2**21 / N
    if learning.rule.scale_free and not trajectory.is_reduced:
        steps = min(steps, 32)
    elif learning.rule.scale_free:
        pull = abs(lanes[0].eta) * learning.schedule.largest * (1 + float(learning.weight_decay))
        steps = min(steps, LARGEST_LOG_LENGTH / math.log1p(1e-9 + 8 * pull * (1 + pull) / N))
    return 1 << max(2, min(10, int(steps).bit_length() - 1))


@lru_cache(maxsize=128)
def _factors(schedule: Schedule, N: int, window: int) -> Array:
    return schedule.factor(np.arange(window * WINDOW, (window + 1) * WINDOW) / N)


def _starts(trajectory: Trajectory) -> Starts:
    learning, sizes = trajectory.learning, np.array(trajectory.sizes)
    units = np.unique(learning.coinciding_units()) if learning.is_network else 0 * sizes
    along = learning.start.along(learning.units)[units, 0]
    scatter = learning.start.scatter(learning.units)[units, 0]
    return Starts(units % learning.teachers.units, along, np.sqrt(scatter / sizes / trajectory.N))


def _records(trajectory: Trajectory, lanes: Sequence[Lane]) -> Records:
    """With room for no run yet."""
    learning, sizes = trajectory.learning, np.array(trajectory.sizes)
    shape = 0, len(lanes), len(trajectory.steps)
    place = trajectory.snapshots.place
    return Records(
        weights=np.array([np.concatenate(lane.weights)[place] for lane in lanes]),
        totals=np.array([lane.totals for lane in lanes]),
        shares=np.ones(len(sizes)) if learning.is_network else sizes / learning.students,
        slot_rows=trajectory.slot_rows,
        keeps_members=trajectory.readout.keeps_members,
        overlaps=np.empty((*shape, len(Overlaps._fields))),
        machines=np.empty((*shape, *trajectory.machines_shape)),
        on_own_axes=trajectory.tests_literally,
    )


def _workspace(trajectory: Trajectory, lanes: int) -> Workspace:
    together, room, reduced = trajectory.together, trajectory.axes, trajectory.is_reduced
    columns, vectors = lanes * together, trajectory.vector_count
    basis = max(vectors * reduced, trajectory.machines_shape[0] * (not trajectory.tests_literally))
    state = np.empty((trajectory.leg_axes * reduced, columns))
    return Workspace(
        x=np.empty(trajectory.leg_axes if reduced else trajectory.N),
        fields=np.empty(columns),
        noises=np.empty(together),
        f=np.empty(columns),
        log_scales=np.empty((lanes, vectors)),
        gaussians=np.empty((len(trajectory.sizes), room)),
        state=state,
        flat_state=state.reshape(-1),
        leg_bases=np.empty((lanes, 2 * together * reduced, room)),
        basis=np.empty((basis, room)),
        coordinates=np.empty(max(vectors, 2 * together)),
    )
