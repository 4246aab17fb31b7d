"""Both engines' parts of a step J ← J + f·x. v and u are the teacher's and student's outputs."""

import math

from numpy.random import Generator

from ensemble_repro.compiling import inline, spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.step_arguments import RuleCode, StepSettings, Workspace
from ensemble_repro.simulation.vectors import dot
from ensemble_repro.status import SHOULD_STOP

# Past this field the student has diverged, and a step that overflows is not the rule's fault.
DIVERGED_FIELD = 1e30


@inline
def next_teacher(rng: Generator, previous: int, count: int, at_random: bool) -> int:
    if at_random:
        return int(rng.random() * count)
    return previous + 1 if previous + 1 < count else 0


@inline
def noise(rng: Generator, deviation: float) -> float:
    return deviation * rng.standard_normal() if deviation else 0.0


@spliced
def teacher_output(
    rule: RuleCode, settings: StepSettings, teachers: Array, k: int, x: Array
) -> float:
    """Compute teacher k's output without its noise: a sum over its units, if it is a network."""
    if settings.from_teacher and k == 0:  # vectors are measured from B_1, which is then 0
        return 0.0
    total = 0.0
    for unit in range(settings.teacher_units):
        total += rule.activation(dot(x, teachers[k + unit]))
    return total


@spliced
def scale_to_sum(settings: StepSettings, work: Workspace, lane: int) -> float:
    """Compute the factor that puts a stored student on the scale of its stored running sum."""
    return math.exp(work.log_scales[lane, 0] - work.log_scales[lane, settings.coupled])


@spliced
def set_length_and_cosine(rule: RuleCode, work: Workspace, s: int, J: Array, B: Array) -> None:
    """Store l = |J| and R = cos(J, B) of student s, if the rule reads them."""
    if rule.needs_length:
        work.lengths[s] = math.sqrt(dot(J, J))
    if rule.needs_cosine:
        both_lengths = work.lengths[s] * math.sqrt(dot(B, B))
        # B may have fewer components than J. It is 0 on the other axes, which `dot` leaves out.
        R = dot(B, J) / both_lengths if both_lengths else 0.0
        work.cosines[s] = min(max(R, -1.0), 1.0)  # rounding must not take it past ±1


@spliced
def rule_step(
    rule: RuleCode, settings: StepSettings, work: Workspace, v: float, u: float, s: int
) -> float:
    """Compute f/η for student s. If it is not finite, store v, u, l and R, and stop the run."""
    length, R = work.lengths[s], work.cosines[s]
    f_over_eta = rule.step(v, u, length, R, settings.rule_constants)
    # Least squares has f/η = v − u, which cannot fail, so it is spared the time of this test.
    if not rule.is_least_squares and not math.isfinite(f_over_eta) and abs(u) < DIVERGED_FIELD:
        failed_at = work.failed_at
        failed_at[0], failed_at[1], failed_at[2], failed_at[3] = v, u, length, R
        settings.status[SHOULD_STOP] = 1
    return f_over_eta


@spliced
def fill_in_f(
    rule: RuleCode, settings: StepSettings, v: float, rate: float, work: Workspace
) -> bool:
    """Set `work.f[s]`, the multiple of x that student or unit s gains; tell if any may move."""
    if settings.is_network:  # u sums the units, and the chain rule shares out one step
        u = work.noises[0]
        for unit in range(settings.coupled):
            u += settings.copies[unit] * rule.activation(work.fields[unit])
        shared = rate * rule_step(rule, settings, work, v, u, 0)
        for unit in range(settings.coupled):
            work.f[unit] = shared * rule.slope(work.fields[unit])
        return True
    moves = False
    for s in range(settings.coupled):
        work.f[s] = rate * rule_step(rule, settings, work, v, work.fields[s] + work.noises[s], s)
        if work.f[s] != 0:
            moves = True
    return moves
