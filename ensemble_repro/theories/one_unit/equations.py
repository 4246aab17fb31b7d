"""The differential equations of one student at N = ∞. docs/theory.md derives them, in "Any rule".

The student is origin + e^L·(m + ξ), with m among the teachers, ξ orthogonal to them, and
|m|² + |ξ|² = 1. No length can then overflow, and a small angle is |ξ| and not an arccosine.
A rule's step f enters through α = ⟨∂f/∂v⟩, ⟨f·u⟩ and γ = ⟨f²⟩. λ is the weight decay.

These functions are compiled, so the state is an array with named places, and they use loops.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.rules.base import Averages, Rule
from ensemble_repro.theories.typed_rule.integrand import set_student

# The places in the state: L, the logarithm of the share of the first ξ that is left, ξ·ξ, the part
# of ξ·ξ that is unique to one of several students, and from MEAN on the components of m.
LOG_SCALE, LOG_MEMORY, SCATTER, UNIQUE, MEAN = range(5)
# The student's sum over time may follow, in the same order but for these two: ln(G/e^L), where G is
# the sum's own scale, and the overlap of its ξ with the present one.
LOG_G_OVER_SCALE, OVERLAP = LOG_SCALE, UNIQUE
# Far enough out that a rule has reached its limiting form, and near enough for squares.
LARGEST_LOG_SCALE = 250.0


class Setting(NamedTuple):
    """What stays the same while one student learns."""

    student_noise: float
    weight_decay: float
    # Teachers who act alike are one kind, with a mean, a squared distance from it, and a noise.
    teacher_means: Array  # [kind, axis], measured from the origin
    teacher_spreads: Array
    teacher_noises: Array
    students_differ: bool  # whether students who share their examples can drift apart
    integrand: Any  # of a typed rule, or None
    sum_decay: float = 0.0  # the rate at which the sum over time forgets


# rates(state, η, setting, out) fills in `out`, and returns it.
Rates: TypeAlias = Callable[[Array, float, Setting, Array], Array]


def least_squares(sigma: float, _: None) -> tuple[float, float]:
    """Return α and γ of the gradient rule, f = v − u."""
    return 1.0, sigma**2


@cache
def centred_rates(averages: Callable[[float, Any], tuple[float, float]]) -> Rates:
    """Make the rates of a rule of v − u, with the origin at B/(1 + λ), where least squares ends.

    A tiny error then keeps its digits. `averages` gives α and γ from σ, the deviation of v − u.
    """

    def rates(state: Array, eta: float, setting: Setting, out: Array) -> Array:
        scale, teacher = _scale(state), setting.teacher_means[0]
        m, norm = _m_and_norm(state, setting)
        sigma2, excess = _error_variance(state, setting)
        set_student(setting.integrand, 0.0, 0.0)  # such a rule has neither l nor R
        alpha, gamma = averages(math.sqrt(sigma2), setting.integrand)
        # The mean step is α·(B − J) − λ·J = (α − 1)·(B − origin) − (α + λ)·(J − origin).
        # Its first term moves m, and its second only changes the scale.
        for axis in range(len(teacher)):
            out[MEAN + axis] = eta * (alpha - 1) * teacher[axis] / scale
        pull = eta * (alpha + setting.weight_decay)
        out[SCATTER] = eta**2 * gamma / scale**2
        out[UNIQUE] = eta**2 * (state[UNIQUE] + setting.student_noise / scale**2)  # f − f′ = u′ − u
        # dL/dt = −pull + (m·dm/dt + η²·γ/(2·e^2L))/norm. Write the last term as diffusion·σ²/e^2L,
        # and σ²/e^2L as norm + excess/e^2L. At the edge of stability, diffusion cancels the pull.
        diffusion = eta**2 * gamma / (2 * sigma2) if sigma2 > 0 else 0.0
        remainder = _dot(m, out[MEAN:]) + diffusion * (excess / scale**2)
        out[LOG_SCALE] = _net_rate(diffusion, -pull) + remainder / norm
        _keep_norm_at_1(state, setting, out)
        return out

    return rates


def _error_variance(state: Array, setting: Setting) -> tuple[float, float]:
    """Compute σ² = noise + |B − J|², the variance of v − u, and its excess over |J − origin|²."""
    scale, teacher = _scale_or_zero(state), setting.teacher_means[0]
    noise = setting.student_noise + setting.teacher_spreads[0] + setting.teacher_noises[0]
    sigma2, excess = noise + scale**2 * max(state[SCATTER], 0.0), noise
    for axis in range(len(teacher)):
        B, J = teacher[axis], scale * state[MEAN + axis]  # both from the origin
        sigma2 += (B - J) ** 2
        excess += B * (B - 2 * J)  # (B − J)² − J², without the rounding of a difference
    return sigma2, excess


@cache
def named_rates(rule: Rule) -> Rates:
    """Make the rates of a rule whose averages have a closed form."""
    closed_form = rule.averages
    assert closed_form
    return general_rates(lambda s_v, s_u, theta, _: closed_form(s_v, s_u, theta), rule.disagreement)


@cache
def general_rates(averages: Callable[..., Averages], disagreement: Any = None) -> Rates:
    """Make the rates of any rule, with the origin at 0, from its mean over the kinds of teacher.

    The mean step is α·B + (β − λ)·J, with β = (⟨f·u⟩ − α·J·B)/s_u². It stretches J at the rate
    α·J·B/l² + β − λ = (⟨f·u⟩ + α·J·B·σ_J²/l²)/s_u² − λ. Then dL/dt = η·stretch + η²·γ/(2·l²).
    """

    def rates(state: Array, eta: float, setting: Setting, out: Array) -> Array:
        kinds, axes = setting.teacher_means.shape
        scale, (m, norm) = _scale(state), _m_and_norm(state, setting)
        l = _scale_or_zero(state) * math.sqrt(norm)
        s_u = math.sqrt(l**2 + setting.student_noise)
        scaled_noise = setting.student_noise / scale**2  # in the state's units, as is `norm`
        stretch, mean_gamma, mean_disagreement = -setting.weight_decay, 0.0, 0.0
        out[MEAN : MEAN + axes] = 0.0
        for kind in range(kinds):
            overlap, theta = _alignment(m, max(state[SCATTER], 0.0) + scaled_noise, setting, kind)
            s_v = math.sqrt(1 + setting.teacher_noises[kind])
            set_student(setting.integrand, l, overlap / math.sqrt(norm))
            alpha, f_u, gamma = averages(s_v, s_u, theta, setting.integrand)
            for axis in range(axes):
                out[MEAN + axis] += eta * alpha * setting.teacher_means[kind, axis] / kinds / scale
            J_B, s_u2 = scale * overlap, scale**2 * (norm + scaled_noise)  # which is never 0
            stretch += (f_u + alpha * J_B * (scaled_noise / norm)) / s_u2 / kinds
            mean_gamma += gamma / kinds
            if disagreement is not None and setting.students_differ:  # it gives ⟨(f − f′)²⟩/2
                phi = _angle_between_students(state[UNIQUE] + scaled_noise, norm + scaled_noise)
                mean_disagreement += disagreement(s_v, s_u, theta, phi) / kinds
        out[SCATTER] = eta**2 * (mean_gamma / scale**2)
        out[UNIQUE] = eta**2 * (mean_disagreement / scale**2)
        out[LOG_SCALE] = _net_rate(out[SCATTER] / (2 * norm), eta * stretch)
        _keep_norm_at_1(state, setting, out)
        return out

    return rates


def _angle_between_students(unshared_variance: float, variance: float) -> float:
    """Compute the angle φ between two students' fields, from 2·sin²(φ/2) = the unshared share."""
    return 2 * math.asin(math.sqrt(min(max(unshared_variance / (2 * variance), 0.0), 1.0)))


def _m_and_norm(state: Array, setting: Setting) -> tuple[Array, float]:
    """Return m, and the norm |m|² + |ξ|², which the solver keeps only near 1."""
    m = state[MEAN : MEAN + setting.teacher_means.shape[1]]
    return m, _dot(m, m) + max(state[SCATTER], 0.0)


def _scale(state: Array) -> float:
    return math.exp(min(max(state[LOG_SCALE], -LARGEST_LOG_SCALE), LARGEST_LOG_SCALE))


def _scale_or_zero(state: Array) -> float:
    """Return e^L, or exactly 0 at the origin, where a rule's step may differ from those near it."""
    return 0.0 if state[LOG_SCALE] == -math.inf else _scale(state)


def _dot(one: Array, other: Array) -> float:
    """Compute the inner product over the length of the first vector."""
    total = 0.0
    for axis in range(len(one)):
        total += one[axis] * other[axis]
    return total


def _net_rate(one: float, other: float) -> float:
    """Add two rates. If they cancel, what rounding leaves would add up over a long time."""
    return 0.0 if abs(one + other) < 1e-14 * abs(other) else one + other


def _alignment(m: Array, unrelated: float, setting: Setting, kind: int) -> tuple[float, float]:
    """Return m's overlap with a teacher, and the angle θ between the noisy fields.

    `unrelated` is the variance that u has from ξ and from its noise.
    """
    teacher, noise_v = setting.teacher_means[kind], setting.teacher_noises[kind]
    along, across = _dot(m, teacher), unrelated  # `across` is u's variance from all else
    for axis in range(len(teacher)):
        across += (m[axis] - along * teacher[axis]) ** 2
    across += along**2 * setting.teacher_spreads[kind]
    # s_v² = 1 + noise_v, s_u² = along² + across, and s_v·s_u·cos θ = along. This is s_v·s_u·sin θ.
    opposite = math.sqrt(across * (1 + noise_v) + along**2 * noise_v)
    return along, math.atan2(opposite, along)


def _keep_norm_at_1(state: Array, setting: Setting, out: Array) -> None:
    """Turn the rates in `out`, at which steps add to m, ξ·ξ and UNIQUE, into those of the state.

    Steps lengthen m + ξ. L takes up that growth, so all that is in m + ξ shrinks at the same rate.
    """
    m, norm = _m_and_norm(state, setting)
    end = MEAN + len(m)
    growth = (_dot(m, out[MEAN:]) + out[SCATTER] / 2) / norm  # d ln|m + ξ|/dt
    out[LOG_MEMORY] = -growth
    shrinking = growth + abs(growth) * (norm - 1)  # the last term corrects the solver's error
    for i in range(MEAN, end):
        out[i] -= shrinking * state[i]
    out[SCATTER] -= 2 * shrinking * state[SCATTER]
    out[UNIQUE] = out[UNIQUE] - 2 * shrinking * state[UNIQUE] if setting.students_differ else 0.0
    if len(state) > end:  # the state goes on with the student's sum over time
        _fill_in_sum(state[:end], out[:end], setting.sum_decay, state[end:], out[end:])


def _fill_in_sum(student: Array, rates: Array, decay: float, mean: Array, out: Array) -> None:
    """Fill `out` with the rates of the sum S over time, where dS/dt = J − origin − decay·S.

    S is G·`mean`, where dG/dt = e^L − decay·G. So `mean` is a running mean of m + ξ, which moves
    towards the `student` at the rate e^L/G. `rates` are the student's own.
    """
    pull = math.exp(min(-mean[LOG_G_OVER_SCALE], LARGEST_LOG_SCALE))  # e^L/G
    out[LOG_G_OVER_SCALE] = pull - decay - rates[LOG_SCALE]
    out[OVERLAP] = pull * (student[SCATTER] - mean[OVERLAP]) + rates[LOG_MEMORY] * mean[OVERLAP]
    out[SCATTER] = 2 * pull * (mean[OVERLAP] - mean[SCATTER])
    for i in range(MEAN, len(mean)):
        out[i] = pull * (student[i] - mean[i])
