"""The differential equations of one student at N = ∞. docs/theory.md derives them, in "Any rule".

The student J is origin + e^L·(m + ξ), with m in the teachers' span, ξ orthogonal to it, and
|m|² + |ξ|² = 1. No length can then overflow, and a small angle is |ξ| and not an arccosine.
The teacher's and student's noisy fields v and u have deviations s_v and s_u, and correlation cos θ.
A rule's step f enters through α = ⟨∂f/∂v⟩, ⟨f·u⟩ and γ = ⟨f²⟩. λ is the weight decay.

This code is compiled, so it writes rates into an array, `out`. A state holds L at LOG_SCALE,
ln(share of the first ξ that is left) at LOG_MEMORY, ξ·ξ at SCATTER, the part of that which other
students do not share at UNIQUE, and m from MEAN on. A typed formula's `integrand` averages its f.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.rules.base import Averages, Rule
from ensemble_repro.theories.typed_rule.integrand import set_student

LOG_SCALE, LOG_MEMORY, SCATTER, UNIQUE, MEAN = range(5)
# The student's sum over time may follow. G is its scale, and it uses two of the places differently.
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
        scale, teacher = _scale(state), setting.teacher_means[0]  # e^L, and B − origin
        m, norm = _m_and_norm(state, setting)  # norm = |m|² + |ξ|², which is close to 1
        sigma2, excess = _error_variance(state, setting)  # σ², and σ² − |J − origin|²
        set_student(setting.integrand, 0.0, 0.0)  # l and R are given as 0, since f uses neither
        alpha, gamma = averages(math.sqrt(sigma2), setting.integrand)
        # The mean step is α·(B − J) − λ·J = (α − 1)·(B − origin) − (α + λ)·(J − origin).
        # Its first term moves m, and its second only changes the scale.
        for axis in range(len(teacher)):
            out[MEAN + axis] = eta * (alpha - 1) * teacher[axis] / scale
        pull = eta * (alpha + setting.weight_decay)
        out[SCATTER] = eta**2 * gamma / scale**2
        # Only the gradient rule needs UNIQUE here. Two students' steps then differ as their u do.
        out[UNIQUE] = eta**2 * (state[UNIQUE] + setting.student_noise / scale**2)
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
    scale, teacher = _scale_or_zero(state), setting.teacher_means[0]  # B is the teachers' mean
    # Their spread, which is their squared distance from B, acts as one more noise.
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
    """Make the function that computes d(state)/dt under any rule, with the origin at 0.

    A teacher B gives the mean step α·B + (β − λ)·J, where β = ⟨∂f/∂u⟩ = (⟨f·u⟩ − α·J·B)/s_u².
    That lengthens J at the rate stretch = α·J·B/l² + β − λ = (⟨f·u⟩ + α·J·B·σ_J²/l²)/s_u² − λ.
    The steps' randomness lengthens it too, so dL/dt = η·stretch + η²·γ/(2·l²).
    """

    def rates(state: Array, eta: float, setting: Setting, out: Array) -> Array:
        kinds, axes = setting.teacher_means.shape  # teachers who act alike are one kind
        scale, (m, norm) = _scale(state), _m_and_norm(state, setting)  # e^L, m and |m|² + |ξ|²
        l = _scale_or_zero(state) * math.sqrt(norm)  # the student's length
        s_u = math.sqrt(l**2 + setting.student_noise)
        scaled_noise = setting.student_noise / scale**2  # σ_J², in the units of ξ·ξ
        stretch, mean_gamma, mean_disagreement = -setting.weight_decay, 0.0, 0.0
        out[MEAN : MEAN + axes] = 0.0
        for kind in range(kinds):  # each rate is a mean over the kinds
            m_B, theta = _alignment(m, max(state[SCATTER], 0.0) + scaled_noise, setting, kind)
            s_v = math.sqrt(1 + setting.teacher_noises[kind])
            set_student(setting.integrand, l, m_B / math.sqrt(norm))  # a formula may use l and R
            alpha, f_u, gamma = averages(s_v, s_u, theta, setting.integrand)
            for axis in range(axes):  # the term α·B moves m
                out[MEAN + axis] += eta * alpha * setting.teacher_means[kind, axis] / kinds / scale
            J_B, s_u2 = scale * m_B, scale**2 * (norm + scaled_noise)  # this s_u² is never 0
            stretch += (f_u + alpha * J_B * (scaled_noise / norm)) / s_u2 / kinds
            mean_gamma += gamma / kinds
            # `disagreement` gives ⟨(f − f′)²⟩/2, for two students' steps f and f′ on one example.
            if disagreement is not None and setting.students_differ:
                phi = _angle_between_students(state[UNIQUE] + scaled_noise, norm + scaled_noise)
                mean_disagreement += disagreement(s_v, s_u, theta, phi) / kinds
        out[SCATTER] = eta**2 * (mean_gamma / scale**2)
        out[UNIQUE] = eta**2 * (mean_disagreement / scale**2)
        out[LOG_SCALE] = _net_rate(out[SCATTER] / (2 * norm), eta * stretch)  # their sum is dL/dt
        _keep_norm_at_1(state, setting, out)
        return out

    return rates


def _angle_between_students(unshared_variance: float, variance: float) -> float:
    """Compute the angle φ between two students' fields, from 1 − cos φ = unshared/variance."""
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
    """Add two rates, and give exactly 0 if they cancel, so that rounding errors do not build up."""
    return 0.0 if abs(one + other) < 1e-14 * abs(other) else one + other


def _alignment(m: Array, unrelated: float, setting: Setting, kind: int) -> tuple[float, float]:
    """Return m·B for a teacher B of this kind, and the angle θ between the noisy fields v and u."""
    teacher, noise_v = setting.teacher_means[kind], setting.teacher_noises[kind]  # B's mean, σ_B²
    # `across` is the variance of u that is not along B. `unrelated` is that from ξ and the noise.
    along, across = _dot(m, teacher), unrelated
    for axis in range(len(teacher)):
        across += (m[axis] - along * teacher[axis]) ** 2
    across += along**2 * setting.teacher_spreads[kind]  # the spread is |B − its mean|²
    # s_v² = 1 + noise_v, s_u² = along² + across, and s_v·s_u·cos θ = along. This is s_v·s_u·sin θ.
    opposite = math.sqrt(across * (1 + noise_v) + along**2 * noise_v)
    return along, math.atan2(opposite, along)


def _keep_norm_at_1(state: Array, setting: Setting, out: Array) -> None:
    """Correct the rates in `out`, so that m + ξ shrinks as fast as the steps lengthen it."""
    m, norm = _m_and_norm(state, setting)
    end = MEAN + len(m)
    growth = (_dot(m, out[MEAN:]) + out[SCATTER] / 2) / norm  # d ln|m + ξ|/dt, which L takes up
    out[LOG_MEMORY] = -growth  # what is left of the first ξ shrinks with the rest
    shrinking = growth + abs(growth) * (norm - 1)  # the last term corrects the solver's error
    for i in range(MEAN, end):
        out[i] -= shrinking * state[i]
    out[SCATTER] -= 2 * shrinking * state[SCATTER]
    out[UNIQUE] = out[UNIQUE] - 2 * shrinking * state[UNIQUE] if setting.students_differ else 0.0
    if len(state) > end:  # the state goes on with the student's sum over time
        _fill_in_sum(state[:end], out[:end], setting.sum_decay, state[end:], out[end:])


def _fill_in_sum(student: Array, rates: Array, decay: float, mean: Array, out: Array) -> None:
    """Fill `out` with the rates of J's sum S over time, where dS/dt = J − origin − decay·S.

    Write S = G·`mean`, where dG/dt = e^L − decay·G. Then `mean` moves towards m + ξ at the rate
    e^L/G. It is laid out as the state `student` is, whose own rates are `rates`.
    """
    pull = math.exp(min(-mean[LOG_G_OVER_SCALE], LARGEST_LOG_SCALE))  # e^L/G
    out[LOG_G_OVER_SCALE] = pull - decay - rates[LOG_SCALE]
    # OVERLAP is the inner product of the mean's ξ with the student's present ξ.
    out[OVERLAP] = pull * (student[SCATTER] - mean[OVERLAP]) + rates[LOG_MEMORY] * mean[OVERLAP]
    out[SCATTER] = 2 * pull * (mean[OVERLAP] - mean[SCATTER])
    for i in range(MEAN, len(mean)):
        out[i] = pull * (student[i] - mean[i])
