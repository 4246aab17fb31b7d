"""What both engines' steps J ← J + f·x are given, and the parts of a step that they share.

v and u are the teacher's and the student's outputs. Vectors are divided by √N, so that a teacher
has length 1 and an input has standard components. A field is J·x. A lane is one learning rate.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from numpy.random import Generator

from ensemble_repro.compiling import helper, inline, spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import machines
from ensemble_repro.learning.rules.base import FullStep
from ensemble_repro.simulation.chi_square import ChiSquare
from ensemble_repro.simulation.vectors import dot
from ensemble_repro.status import SHOULD_STOP

ANY_WIDTH = 0
# Past this field the student has diverged, and a step that overflows is not the rule's fault.
DIVERGED_FIELD = 1e30

activation, slope = inline(machines.activation), inline(machines.slope)


class RuleCode(NamedTuple):
    """What is fixed when the steps are compiled, so that they have no branch on it."""

    step: FullStep
    is_network: bool
    is_least_squares: bool
    needs_length: bool
    needs_cosine: bool
    width: int  # how many lanes or followed vectors the inner loops are unrolled for
    has_sums: bool  # whether the overlap engine's state has columns for running sums


class ScheduleWindow(NamedTuple):
    """A schedule's factors on η, which Python computes for one window of steps at a time."""

    factors: Array  # one for each step of the window
    number: Array  # of that window, as its only entry
    load: Callable[[int], None]  # given a number, it overwrites both, unless it fails
    is_constant: bool  # if so, the factors are 1, and need no loading


class StepSettings(NamedTuple):
    """How the students learn, as numbers and arrays that compiled code can take."""

    N: int
    rates: Array  # η/N for each lane
    ratios: Array  # for each lane: a step sets a running sum to ratio·sum + J
    rule_constants: Array
    weight_decay: float
    window: ScheduleWindow
    chunk_steps: int  # how many steps pass between looks at the status; it divides a window
    status: Array
    teacher_noise: Array  # standard deviations, one a teacher
    teacher_axes: int
    at_random: bool
    from_teacher: bool  # whether vectors are measured from the first teacher
    student_noise: Array  # standard deviations, one a followed vector
    copies: Array  # how many students or units each followed vector stands for
    group_size: int
    sums: int  # how many running sums there are: one a followed vector, or none
    follows_overlaps: bool
    binary: bool
    variances: Array  # λ_k; empty unless the inputs have a spectrum, which the next two need
    batch_size: int
    momentum: float
    rescales: bool  # whether a very long or short vector's length is kept as a logarithm
    unseen: ChiSquare  # an input's square on the axes that the overlap engine does not follow


class Workspace(NamedTuple):
    """The arrays that change. NumPy allocates them, in the shapes of `Trajectory.work_shapes`."""

    vectors: Array  # [lane, row, axis]: the followed ones, their sums, and the accumulators
    log_scales: Array  # [lane, row]: the true vector is e^log_scale times the stored one
    velocities: Array  # [lane, axis]: the p of momentum
    state: Array  # the overlap engine's, as [axis, column]: lanes, or followed vectors and sums
    x: Array  # an input
    fields: Array  # for each column, as are the next three
    noises: Array
    f: Array
    extra: Array  # coordinates on the extra axis, which a step adds and removes again
    failed_at: Array  # v, u, l and R where the rule's step was not finite; else NaN
    gaussians: Array  # [followed vector, axis]
    leg_bases: Array  # the axes of the current leg, as [lane, leg's axis, axis]
    basis: Array  # [row, axis], and the next too, as scratch for Gram–Schmidt
    coordinates: Array


class Chunk(NamedTuple):
    """The examples that one group learns from between two looks at the status."""

    rng: Generator
    teachers: Array  # [teacher, axis]
    first_row: int  # of the group, in `work.vectors`
    last_teacher: int  # who gave the example before these, if the teachers take turns
    factors: Array  # the schedule's factor on η, for each step


@inline
def next_teacher(rng: Generator, previous: int, count: int, at_random: bool) -> int:
    if at_random:
        return int(rng.random() * count)
    return previous + 1 if previous + 1 < count else 0


@inline
def noise(rng: Generator, deviation: float) -> float:
    return deviation * rng.standard_normal() if deviation else 0.0


@spliced
def teacher_output(rule: RuleCode, settings: StepSettings, B: Array, k: int, x: Array) -> float:
    """Compute teacher B[k]'s output without noise. For a network, the rows of B are its units."""
    if settings.from_teacher and k == 0:  # vectors are measured from B_1, which is then 0
        return 0.0
    if not rule.is_network:
        return dot(x, B[k])
    total = 0.0
    for unit in range(len(B)):
        total += activation(dot(x, B[unit]))
    return total


@helper()
def _cosine(J: Array, length: float, B: Array) -> float:
    """Compute R = cos(J, B), given J's length. If B has fewer components, the others are 0."""
    both_lengths = length * math.sqrt(dot(B, B))
    R = dot(B, J) / both_lengths if both_lengths else 0.0
    return min(max(R, -1.0), 1.0)  # rounding must not take it past ±1


@spliced
def rule_step(
    rule: RuleCode, settings: StepSettings, work: Workspace, v: float, u: float, J: Array, B: Array
) -> float:
    """Compute f/η for the student J and teacher B. If it is not finite, note where, and stop."""
    length = math.sqrt(dot(J, J)) if rule.needs_length else 0.0
    R = _cosine(J, length, B) if rule.needs_cosine else 0.0
    f_over_eta = rule.step(v, u, length, R, settings.rule_constants)
    # Least squares has f/η = v − u, which cannot fail, so it is spared the time of this test.
    if not rule.is_least_squares and not math.isfinite(f_over_eta) and abs(u) < DIVERGED_FIELD:
        failed_at = work.failed_at
        failed_at[0], failed_at[1], failed_at[2], failed_at[3] = v, u, length, R
        settings.status[SHOULD_STOP] = 1
    return f_over_eta


@spliced
def fill_in_f(
    rule: RuleCode,
    settings: StepSettings,
    work: Workspace,
    v: float,
    rate: float,
    J: Array,
    B: Array,
) -> bool:
    """Set `work.f[s]`, the f of each student or unit J[s]. Return False if none will move."""
    fields, noises, f = work.fields, work.noises, work.f
    if rule.is_network:  # u = Σ g(field), so by the chain rule a unit's f has a factor g′(field)
        u = noises[0]
        for unit in range(len(J)):  # one row of J stands for `copies` identical units
            u += settings.copies[unit] * activation(fields[unit])
        shared = rate * rule.step(v, u, 0.0, 0.0, settings.rule_constants)  # it needs no l or R
        for unit in range(len(J)):
            f[unit] = shared * slope(fields[unit])
        return True
    moves = False
    for s in range(len(J)):
        f[s] = rate * rule_step(rule, settings, work, v, fields[s] + noises[s], J[s], B)
        if f[s] != 0:
            moves = True
    return moves
