"""The differential equations of one student at N = ∞, for any rule. docs/theory.md derives them.

The student is origin + e^L·(m + ξ), with m among the teachers, ξ orthogonal to them, and
|m|² + |ξ|² = 1. No length can then overflow, and a small angle is |ξ| and not an arccosine.

These functions are compiled, so the state is an array with named places, and they use loops.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.rules.base import Averages, Rule

# The state: L, the logarithm of what is kept of ξ, ξ·ξ, a student's own part of that, and then m.
LOG_SCALE, LOG_MEMORY, SCATTER, OWN, MEAN = range(5)
# The student's sum over time may follow, in the same order, and in units of a G that grows by e^L.
# It has ln G − L in place of L, and the overlap of its ξ with the present one in place of OWN.
OVERLAP = OWN
# Far enough out that a rule has reached its limiting form, and near enough for squares.
LARGEST_LOG_SCALE = 250.0


class Setting(NamedTuple):
    """What stays the same while one student learns."""

    student_noise: float
    weight_decay: float
    # For each kind of teacher, as in `TeacherBasis`.
    teacher_means: Array  # [kind, axis]
    teacher_spreads: Array
    teacher_noises: Array
    students_differ: bool  # whether students who share their examples can part
    sum_decay: float  # the rate at which the sum over time forgets
    formula: Any  # the `Integrand` of a typed rule, or None


# rates(state, η, setting, out) fills in `out`, and returns it.
Rates: TypeAlias = Callable[[Array, float, Setting, Array], Array]
# A rule's averages, from s_v, s_u, θ, l, R and the setting's formula.
FullAverages: TypeAlias = Callable[[float, float, float, float, float, Any], Averages]
# α and γ of a rule of v − u, from the standard deviation of that, l, R and the formula.
ErrorAverages: TypeAlias = Callable[[float, float, float, Any], tuple[float, float]]


def least_squares(sigma: float, l: float, R: float, formula: None) -> tuple[float, float]:
    """Return α and γ of the gradient rule, f = v − u."""
    return 1.0, sigma**2


@cache
def centred_rates(averages: ErrorAverages) -> Rates:
    """Make the rates of a rule of v − u, with the origin where least squares ends up on average.

    A tiny error then keeps its digits, and the rule needs no angle.
    """

    def rates(state: Array, eta: float, setting: Setting, out: Array) -> Array:
        scale, length, decay = _scale(state), _true_scale(state), setting.weight_decay
        norm, along = _squared_norm(state, setting), 0.0
        teacher, teacher_share = setting.teacher_means[0], decay / (1 + decay)
        noise = setting.student_noise + setting.teacher_spreads[0] + setting.teacher_noises[0]
        # The variance of v − u, and the part of it that is not the distance from the origin.
        variance, further = noise + length**2 * max(state[SCATTER], 0.0), noise
        for axis in range(len(teacher)):
            target, mean = teacher_share * teacher[axis], length * state[MEAN + axis]
            variance += (target - mean) ** 2
            further += target * (target - 2 * mean)
        alpha, gamma = averages(math.sqrt(variance), 0.0, 0.0, setting.formula)
        for axis in range(len(teacher)):
            out[MEAN + axis] = (alpha - 1) * teacher_share * teacher[axis] / scale
            along += state[MEAN + axis] * out[MEAN + axis]
        # The first line is 0 at the edge of stability, where the noise in the second still counts.
        spreading = eta**2 * gamma / (2 * variance) if variance > 0 else 0.0
        out[LOG_SCALE] = _net(spreading, -eta * (alpha + decay))
        out[LOG_SCALE] += (spreading * (further / scale**2) + eta * along) / norm
        parting = state[OWN] + setting.student_noise / scale**2
        _fill_in_rates(state, eta, setting, gamma / scale**2, parting, out)
        return out

    return rates


@cache
def named_rates(rule: Rule) -> Rates:
    """Make the rates of a rule whose averages have a closed form."""
    closed = rule.averages
    assert closed

    def averages(s_v: float, s_u: float, theta: float, l: float, R: float, _: None) -> Averages:
        return closed(s_v, s_u, theta)

    return general_rates(averages, rule.disagreement)


@cache
def general_rates(
    averages: FullAverages, disagreement: Callable[..., float] | None = None
) -> Rates:
    """Make the rates of any rule, with the origin at 0."""

    def rates(state: Array, eta: float, setting: Setting, out: Array) -> Array:
        (kinds, axes), scale = setting.teacher_means.shape, _scale(state)
        student_noise, norm = setting.student_noise / scale**2, _squared_norm(state, setting)
        l = _true_scale(state) * math.sqrt(norm)
        s_u, field_variance = math.sqrt(l**2 + setting.student_noise), norm + student_noise
        # Means over the teachers, in units of e^L: the step's part along the student, ⟨f²⟩, and
        # ⟨(f − f′)²⟩/2 for two students.
        stretch, variance, parting = -setting.weight_decay, 0.0, 0.0
        for axis in range(axes):
            out[MEAN + axis] = 0.0
        for kind in range(kinds):
            along, theta = _angle(state, setting, kind, max(state[SCATTER], 0.0) + student_noise)
            s_v, R = math.sqrt(1 + setting.teacher_noises[kind]), along / math.sqrt(norm)
            alpha, f_u, gamma = averages(s_v, s_u, theta, l, R, setting.formula)
            for axis in range(axes):
                out[MEAN + axis] += alpha * setting.teacher_means[kind, axis] / (kinds * scale)
            # The step's overlap with the student is ⟨f·u⟩, less what u owes to its own noise.
            from_noise = alpha * along * scale * student_noise / norm
            stretch += (f_u + from_noise) / (kinds * scale**2 * field_variance)
            variance += gamma / (kinds * scale**2)
            if disagreement is not None and setting.students_differ:
                apart = (state[OWN] + student_noise) / (2 * field_variance)
                phi = 2 * math.asin(math.sqrt(min(max(apart, 0.0), 1.0)))
                parting += disagreement(s_v, s_u, theta, phi) / (kinds * scale**2)
        out[LOG_SCALE] = _net(eta**2 * variance / (2 * norm), eta * stretch)
        _fill_in_rates(state, eta, setting, variance, parting, out)
        return out

    return rates


def _scale(state: Array) -> float:
    return math.exp(min(max(state[LOG_SCALE], -LARGEST_LOG_SCALE), LARGEST_LOG_SCALE))


def _true_scale(state: Array) -> float:
    """Return the scale that a rule sees. A step at exactly 0 may differ from those near it."""
    return 0.0 if state[LOG_SCALE] == -math.inf else _scale(state)


def _squared_norm(state: Array, setting: Setting) -> float:
    """Compute |m|² + |ξ|², which the solver keeps only near 1."""
    norm = max(float(state[SCATTER]), 0.0)
    for axis in range(setting.teacher_means.shape[1]):
        norm += state[MEAN + axis] ** 2
    return norm


def _net(one: float, other: float) -> float:
    """Add two rates. If they cancel, what rounding leaves would add up over a long time."""
    return 0.0 if abs(one + other) < 1e-14 * abs(other) else one + other


def _angle(state: Array, setting: Setting, kind: int, across: float) -> tuple[float, float]:
    """Return the student's overlap with a teacher, and the angle θ between their noisy fields.

    `across` is the variance that the student's field has from outside the teachers' span.
    """
    teacher, noise, along = setting.teacher_means[kind], setting.teacher_noises[kind], 0.0
    for axis in range(len(teacher)):
        along += teacher[axis] * state[MEAN + axis]
    for axis in range(len(teacher)):
        across += (state[MEAN + axis] - along * teacher[axis]) ** 2
    across += along**2 * setting.teacher_spreads[kind]
    return along, math.atan2(math.sqrt(across * (1 + noise) + along**2 * noise), along)


def _fill_in_rates(
    state: Array, eta: float, setting: Setting, variance: float, parting: float, out: Array
) -> None:
    """Turn a rule's averages, without η and in units of e^L, into the rates of the state.

    `out` comes with the rate of L, and with the mean step along the teachers at the places of m.
    `variance` is ⟨f²⟩, and `parting` is ⟨(f − f′)²⟩/2 for two students.
    """
    end, norm = MEAN + setting.teacher_means.shape[1], _squared_norm(state, setting)
    source, along = eta**2 * variance, 0.0
    for i in range(MEAN, end):
        along += state[i] * eta * out[i]
    # How fast new directions lengthen the student, and so dilute all that it had.
    dilution = (along + source / 2) / norm
    out[LOG_MEMORY] = -dilution
    dilution += abs(dilution) * (norm - 1)  # draws the norm back to 1
    out[SCATTER] = source - 2 * dilution * state[SCATTER]
    out[OWN] = -2 * dilution * state[OWN]
    if setting.students_differ:
        out[OWN] += eta**2 * parting
    for i in range(MEAN, end):
        out[i] = eta * out[i] - dilution * state[i]
    if len(state) > end:
        _fill_in_sum(state[:end], out[:end], setting.sum_decay, state[end:], out[end:])


def _fill_in_sum(student: Array, rates: Array, decay: float, total: Array, out: Array) -> None:
    """Compute the rates of the student's sum over time, from the student and its own rates."""
    share = math.exp(min(-total[LOG_SCALE], LARGEST_LOG_SCALE))  # e^L/G
    out[LOG_SCALE] = share - decay - rates[LOG_SCALE]
    out[OVERLAP] = share * (student[SCATTER] - total[OVERLAP]) + rates[LOG_MEMORY] * total[OVERLAP]
    out[SCATTER] = 2 * share * (total[OVERLAP] - total[SCATTER])
    for i in range(MEAN, len(total)):
        out[i] = share * (student[i] - total[i])
