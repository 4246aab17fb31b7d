"""How the students learn, in the form that compiled code takes, and what both engines do with it.

Vectors are divided by √N, so that a teacher has length 1 and an input has standard components.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.chi_square import ChiSquare
from ensemble_repro.simulation.compiling import RuleParts, inline, spliced
from ensemble_repro.simulation.status import STEPS_TAKEN
from ensemble_repro.simulation.vectors import dot

# Coordinates below this are set to zero before their squares turn denormal, and slow.
VANISHED = 1e-150


class Course(NamedTuple):
    """The followed vectors are students, or groups of them, or the units of a network."""

    N: int
    rates: Array  # η/N for each lane
    weight_decay: float
    is_scheduled: bool
    factors: Array  # the schedule's, for one window of steps
    window: Array  # which one that is, as its only entry
    load_window: Callable[[int], None]
    tick: int  # how many steps pass between looks at the status; it divides a window
    status: Array
    teacher_noise: Array  # standard deviations, one a teacher
    teacher_units: int
    at_random: bool
    student_noise: Array  # likewise, for each followed vector
    sizes: Array  # how many students or units each followed vector stands for
    together: int  # how many of them share their examples
    is_network: bool
    is_reduced: bool
    binary: bool
    largest_log_length: float  # past which a length is held apart, or else infinite
    unseen: ChiSquare  # an input's square on the axes that the overlap engine does not follow


class Workspace(NamedTuple):
    """Scratch arrays, which NumPy allocates to keep compiling short."""

    x: Array  # an input
    fields: Array  # for each lane, or each followed vector
    noises: Array
    f: Array
    log_scales: Array  # [lane, vector]: the true vector is e^log_scale times the one that is held
    gaussians: Array  # [followed vector, axis]
    state: Array  # the overlap engine's, as [axis, lane or followed vector]
    flat_state: Array  # the same numbers
    leg_bases: Array  # its moving axes, as [lane, 2 × followed vector, axis]
    basis: Array  # [vector, axis]
    coordinates: Array


class Tick(NamedTuple):
    """The steps between two looks at the status."""

    teachers: Array  # [teacher, axis]
    vectors: Array  # [lane, vector, axis]
    first: int  # of those that share these examples
    teacher: int  # who gave the last example
    factors: Array  # the schedule's, one a step


@spliced
def begin_tick(course: Course, step: int, goal: int) -> slice:
    """Which of the schedule's factors are for the steps to be taken before the next look."""
    size = len(course.factors)
    if course.is_scheduled and course.window[0] != step // size:
        course.load_window(step // size)
    count = min(goal - step, course.tick - step % course.tick)
    course.status[STEPS_TAKEN] += count
    return slice(step % size, step % size + count)


@spliced
def tidy(rows: Array, log_scale: float, largest_log_length: float) -> float:
    """Keep the coordinates within the range of floats. Returns their new log scale."""
    largest = 0.0
    for row in range(rows.shape[0]):
        for i in range(rows.shape[1]):
            largest = max(largest, abs(rows[row, i]))
            if abs(rows[row, i]) < VANISHED:
                rows[row, i] = 0.0
    if math.isinf(largest_log_length) or largest == 0:
        return log_scale
    true = log_scale + math.log(largest)
    beyond = true - min(max(true, -largest_log_length), largest_log_length)
    if beyond != log_scale:
        factor = math.exp(log_scale - beyond)
        for row in range(rows.shape[0]):
            for i in range(rows.shape[1]):
                rows[row, i] *= factor
    return beyond


@inline
def next_teacher(rng: Generator, previous: int, count: int, at_random: bool) -> int:
    if at_random:
        return int(rng.random() * count)
    return previous + 1 if previous + 1 < count else 0


@inline
def noise(rng: Generator, deviation: float) -> float:
    return deviation * rng.standard_normal() if deviation else 0.0


@inline
def teacher_output(rule: RuleParts, course: Course, teachers: Array, k: int, x: Array) -> float:
    """Without its noise."""
    _, activation, _ = rule
    total = 0.0
    for unit in range(course.teacher_units):
        total += activation(dot(x, teachers[k + unit]))
    return total


@inline
def respond(rule: RuleParts, course: Course, v: float, rate: float, work: Workspace) -> bool:
    """From the followed vectors' fields and noises to each one's f/N. Says whether any moves."""
    step, activation, slope = rule
    moves = False
    if course.is_network:
        u = work.noises[0]
        for unit in range(course.together):
            u += course.sizes[unit] * activation(work.fields[unit])
        shared = rate * step(v, u)
        for unit in range(course.together):
            work.f[unit] = shared * slope(work.fields[unit])
        return True
    for student in range(course.together):
        work.f[student] = rate * step(v, work.fields[student] + work.noises[student])
        moves |= work.f[student] != 0
    return moves
