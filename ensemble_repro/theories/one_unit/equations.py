"""The differential equations of one student at N = ∞, for any rule. docs/theory.md derives them.

The student is origin + e^L·(m + ξ), with m among the teachers, ξ orthogonal to them, and
|m|² + |ξ|² = 1. No length can then overflow, and a small angle is |ξ| and not an arccosine.

These functions are compiled, so they take arrays with named places, and use loops.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.rules.base import Averages, Rule

# The state: L, the logarithm of what is kept of ξ, ξ·ξ, a student's own part of that, and then m.
LOG_SCALE, LOG_MEMORY, SCATTER, OWN, MEAN = range(5)
# The student's sum over time may follow that, in units of a G that grows by e^L. It has ln G − L,
# the overlap of the sum's ξ with the present one, its own ξ·ξ, and then its m.
SUM_LOG_SCALE, SUM_OVERLAP, SUM_SCATTER, SUM_MEAN = range(4)
# The numbers, of which the last are the constants of a rule's formula.
STUDENT_NOISE, WEIGHT_DECAY, STUDENTS_DIFFER, SUM_DECAY, RULE_CONSTANTS = range(5)
# A row of `teachers` is a kind of teacher, as in `TeacherBasis`: two variances, and then its mean.
TEACHER_SPREAD, TEACHER_NOISE, TEACHER_MEAN = range(3)
# Far enough out that a rule has reached its limiting form, and near enough for squares.
LARGEST_LOG_SCALE = 250.0

# rates(state, η, numbers, teachers, scratch, out) fills in `out`, and returns it.
Rates: TypeAlias = Callable[[Array, float, Array, Array, Array, Array], Array]
# The averages from s_v, s_u, θ, l, R, the constants and the scratch.
FullAverages: TypeAlias = Callable[[float, float, float, float, float, Array, Array], Averages]


def least_squares_rates(
    state: Array, eta: float, numbers: Array, teachers: Array, scratch: Array, out: Array
) -> Array:
    """Compute the rates under f = v − u, with the origin where the mean student ends up.

    A tiny error then keeps its digits, and the rule needs no angle.
    """
    shrinking, decay = 1 / _scale(state), numbers[WEIGHT_DECAY]
    student_noise = numbers[STUDENT_NOISE] * shrinking**2
    variance = state[SCATTER] + student_noise
    variance += (teachers[0, TEACHER_SPREAD] + teachers[0, TEACHER_NOISE]) * shrinking**2
    axes = teachers.shape[1] - TEACHER_MEAN
    for axis in range(axes):
        teacher = teachers[0, TEACHER_MEAN + axis] * decay / (1 + decay) * shrinking
        variance += (teacher - state[MEAN + axis]) ** 2
        out[MEAN + axis] = 0.0
    _fill_in_rates(state, eta, numbers, axes, -1 - decay, variance, state[OWN] + student_noise, out)
    return out


@cache
def rates_of(rule: Rule, averages: FullAverages) -> Rates:
    """Make the function that computes the rates under any rule, with the origin at 0."""
    disagreement = rule.disagreement or _no_disagreement

    def rates(
        state: Array, eta: float, numbers: Array, teachers: Array, scratch: Array, out: Array
    ) -> Array:
        kinds, axes = len(teachers), teachers.shape[1] - TEACHER_MEAN
        scale, scatter = _scale(state), max(state[SCATTER], 0.0)
        student_noise, squared_length = numbers[STUDENT_NOISE] / scale**2, scatter
        for axis in range(axes):
            squared_length += state[MEAN + axis] ** 2
            out[MEAN + axis] = 0.0
        l = scale * math.sqrt(squared_length)
        s_u = scale * math.sqrt(squared_length + student_noise)
        stretch, variance, parting = -numbers[WEIGHT_DECAY], 0.0, 0.0
        for kind in range(kinds):
            along, theta = _angle(state, teachers[kind], scatter + student_noise)
            s_v, R = math.sqrt(1 + teachers[kind, TEACHER_NOISE]), along / math.sqrt(squared_length)
            alpha, f_u, gamma = averages(s_v, s_u, theta, l, R, numbers[RULE_CONSTANTS:], scratch)
            for axis in range(axes):
                out[MEAN + axis] += alpha * teachers[kind, TEACHER_MEAN + axis] / (kinds * scale)
            # The step's overlap with the student is ⟨f·u⟩, less what u owes to its own noise.
            from_noise = alpha * along * scale * student_noise / squared_length
            stretch += (f_u + from_noise) / (kinds * s_u**2)
            variance += gamma / (kinds * scale**2)
            if numbers[STUDENTS_DIFFER]:
                apart = (state[OWN] + student_noise) / (2 * (squared_length + student_noise))
                phi = 2 * math.asin(math.sqrt(min(max(apart, 0.0), 1.0)))
                parting += disagreement(s_v, s_u, theta, phi) / (kinds * scale**2)
        _fill_in_rates(state, eta, numbers, axes, stretch, variance, parting, out)
        return out

    return rates


def _no_disagreement(s_v: float, s_u: float, theta: float, phi: float) -> float:
    return 0.0


def _scale(state: Array) -> float:
    return math.exp(min(max(state[LOG_SCALE], -LARGEST_LOG_SCALE), LARGEST_LOG_SCALE))


def _angle(state: Array, teacher: Array, across: float) -> tuple[float, float]:
    """Return the student's overlap with a teacher, and the angle θ between their noisy fields.

    `across` is the variance that the student's field has from outside the teachers' span.
    """
    axes, along = len(teacher) - TEACHER_MEAN, 0.0
    for axis in range(axes):
        along += teacher[TEACHER_MEAN + axis] * state[MEAN + axis]
    for axis in range(axes):
        across += (state[MEAN + axis] - along * teacher[TEACHER_MEAN + axis]) ** 2
    across += along**2 * teacher[TEACHER_SPREAD]
    sine = math.sqrt(across * (1 + teacher[TEACHER_NOISE]) + along**2 * teacher[TEACHER_NOISE])
    return along, math.atan2(sine, along)


def _fill_in_rates(
    state: Array,
    eta: float,
    numbers: Array,
    axes: int,
    stretch: float,
    variance: float,
    parting: float,
    out: Array,
) -> None:
    """Turn a rule's averages, without η and in units of e^L, into the rates of the state.

    `out` comes with the mean step along the teachers at the places of m. `stretch` is the whole
    mean step's share along the student, `variance` is ⟨f²⟩, and `parting` is ⟨(f − f′)²⟩/2
    for two students.
    """
    source, norm, along = eta**2 * variance, state[SCATTER], 0.0
    for i in range(MEAN, MEAN + axes):
        norm += state[i] ** 2
        along += state[i] * eta * out[i]
    # How fast new directions lengthen the student, and so dilute all that it had.
    dilution = (along + source / 2) / norm
    growth = eta * stretch + source / (2 * norm)
    # What is left of two terms that cancel exactly would add up over a long time.
    out[LOG_SCALE] = growth if abs(growth) > 1e-14 * abs(eta * stretch) else 0.0
    out[LOG_MEMORY] = -dilution
    dilution += abs(dilution) * (norm - 1)  # draws the norm back to 1
    out[SCATTER] = source - 2 * dilution * state[SCATTER]
    out[OWN] = -2 * dilution * state[OWN]
    if numbers[STUDENTS_DIFFER]:
        out[OWN] += eta**2 * parting
    for i in range(MEAN, MEAN + axes):
        out[i] = eta * out[i] - dilution * state[i]
    if len(state) > MEAN + axes:
        _fill_in_sum(state, numbers[SUM_DECAY], MEAN + axes, out)


def _fill_in_sum(state: Array, decay: float, first: int, out: Array) -> None:
    """Compute the rates of the student's sum over time, whose variables start at `first`."""
    share = math.exp(min(-state[first + SUM_LOG_SCALE], LARGEST_LOG_SCALE))  # e^L/G
    overlap, scatter = state[first + SUM_OVERLAP], state[first + SUM_SCATTER]
    out[first + SUM_LOG_SCALE] = share - decay - out[LOG_SCALE]
    out[first + SUM_OVERLAP] = share * (state[SCATTER] - overlap) + out[LOG_MEMORY] * overlap
    out[first + SUM_SCATTER] = 2 * share * (overlap - scatter)
    for axis in range(first - MEAN):
        i = first + SUM_MEAN + axis
        out[i] = share * (state[MEAN + axis] - state[i])
