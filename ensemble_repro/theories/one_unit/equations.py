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
# The student's sum over time may follow, in the same order, and in units of a G that grows by e^L.
# It has ln G − L in place of L, and the overlap of its ξ with the present one in place of UNIQUE.
OVERLAP = UNIQUE
# Far enough out that a rule has reached its limiting form, and near enough for squares.
LARGEST_LOG_SCALE = 250.0


class Setting(NamedTuple):
    """What stays the same while one student learns."""

    student_noise: float
    weight_decay: float
    # Teachers who act alike are one kind, with a mean, a squared distance from it, and a noise.
    teacher_means: Array  # [kind, axis]
    teacher_spreads: Array
    teacher_noises: Array
    students_differ: bool  # whether students who share their examples can drift apart
    sum_decay: float  # the rate at which the sum over time forgets
    formula: Any  # the `Integrand` of a typed rule, or None


# rates(state, η, setting, out) fills in `out`, and returns it.
Rates: TypeAlias = Callable[[Array, float, Setting, Array], Array]
# Any rule's averages, from s_v, s_u, θ and the setting's formula.
AnyAverages: TypeAlias = Callable[[float, float, float, Any], Averages]
# α and γ of a rule of v − u, from the standard deviation of that and the formula.
ErrorAverages: TypeAlias = Callable[[float, Any], tuple[float, float]]


def least_squares(sigma: float, formula: None) -> tuple[float, float]:
    """Return α and γ of the gradient rule, f = v − u."""
    return 1.0, sigma**2


@cache
def centred_rates(averages: ErrorAverages) -> Rates:
    """Make the rates of a rule of v − u, with the origin at B/(1 + λ), where least squares ends.

    A tiny error then keeps its digits, and the rule needs no angle.
    """

    def rates(state: Array, eta: float, setting: Setting, out: Array) -> Array:
        scale, length, decay = _scale(state), _scale_or_zero(state), setting.weight_decay
        norm, outward_step = _squared_norm(state, setting), 0.0
        teacher, gap = setting.teacher_means[0], decay / (1 + decay)  # B − origin = gap·B
        noise = setting.student_noise + setting.teacher_spreads[0] + setting.teacher_noises[0]
        # The variance of v − u is σ² = noise + |B − J|², and excess = σ² − |J − origin|².
        sigma2, excess = noise + length**2 * max(state[SCATTER], 0.0), noise
        for axis in range(len(teacher)):
            target, mean = gap * teacher[axis], length * state[MEAN + axis]
            sigma2 += (target - mean) ** 2
            excess += target * (target - 2 * mean)
        set_student(setting.formula, 0.0, 0.0)  # such a rule has neither l nor R
        alpha, gamma = averages(math.sqrt(sigma2), setting.formula)
        # The mean step is α·(B − J) − λ·J = (α − 1)·gap·B − (α + λ)·(J − origin).
        for axis in range(len(teacher)):
            out[MEAN + axis] = (alpha - 1) * gap * teacher[axis] / scale
            outward_step += state[MEAN + axis] * out[MEAN + axis]
        # Diffusion adds η²·γ/(2·|J − origin|²) = diffusion·(1 + excess/|J − origin|²) to dL/dt.
        # It comes in two parts, since at the edge of stability the first cancels the pull exactly.
        diffusion = eta**2 * gamma / (2 * sigma2) if sigma2 > 0 else 0.0
        out[LOG_SCALE] = _net_rate(diffusion, -eta * (alpha + decay))
        out[LOG_SCALE] += (diffusion * (excess / scale**2) + eta * outward_step) / norm
        f_difference = state[UNIQUE] + setting.student_noise / scale**2  # as f − f′ = u′ − u
        _fill_in_rates(state, eta, setting, gamma / scale**2, f_difference, out)
        return out

    return rates


@cache
def named_rates(rule: Rule) -> Rates:
    """Make the rates of a rule whose averages have a closed form."""
    closed_form = rule.averages
    assert closed_form

    def averages(s_v: float, s_u: float, theta: float, _: None) -> Averages:
        return closed_form(s_v, s_u, theta)

    return general_rates(averages, rule.disagreement)


@cache
def general_rates(averages: AnyAverages, disagreement: Callable[..., float] | None = None) -> Rates:
    """Make the rates of any rule, with the origin at 0, from its mean over the kinds of teacher.

    dL/dt = η·stretch + η²·⟨f²⟩/(2·l²), where stretch = (⟨f·u⟩ + α·J·B·σ_J²/l²)/s_u² − λ is the
    mean step's part along J. A variance is in units of e^2L, and so is divided by `scale**2`.
    """

    def rates(state: Array, eta: float, setting: Setting, out: Array) -> Array:
        kinds, axes = setting.teacher_means.shape
        scale, norm = _scale(state), _squared_norm(state, setting)
        l = _scale_or_zero(state) * math.sqrt(norm)
        s_u, noise = math.sqrt(l**2 + setting.student_noise), setting.student_noise / scale**2
        stretch, f_squared, f_difference = -setting.weight_decay, 0.0, 0.0
        out[MEAN : MEAN + axes] = 0.0  # will be the mean step along the teachers, α·B
        for kind in range(kinds):
            overlap, theta = _alignment(state, setting, kind, noise)
            s_v, R = math.sqrt(1 + setting.teacher_noises[kind]), overlap / math.sqrt(norm)
            set_student(setting.formula, l, R)
            alpha, f_u, gamma = averages(s_v, s_u, theta, setting.formula)
            for axis in range(axes):
                out[MEAN + axis] += alpha * setting.teacher_means[kind, axis] / (kinds * scale)
            noise_term = alpha * overlap * scale * noise / norm  # α·J·B·σ_J²/l²
            stretch += (f_u + noise_term) / (kinds * scale**2 * (norm + noise))
            f_squared += gamma / (kinds * scale**2)
            if disagreement is not None and setting.students_differ:  # it gives ⟨(f − f′)²⟩/2
                # Two students' fields are at the angle φ, with 2·sin²(φ/2) = unshared/all variance.
                half_sine2 = (state[UNIQUE] + noise) / (2 * (norm + noise))
                phi = 2 * math.asin(math.sqrt(min(max(half_sine2, 0.0), 1.0)))
                f_difference += disagreement(s_v, s_u, theta, phi) / (kinds * scale**2)
        out[LOG_SCALE] = _net_rate(eta**2 * f_squared / (2 * norm), eta * stretch)
        _fill_in_rates(state, eta, setting, f_squared, f_difference, out)
        return out

    return rates


def _scale(state: Array) -> float:
    return math.exp(min(max(state[LOG_SCALE], -LARGEST_LOG_SCALE), LARGEST_LOG_SCALE))


def _scale_or_zero(state: Array) -> float:
    """Return e^L, or exactly 0 at the origin, where a rule's step may differ from those near it."""
    return 0.0 if state[LOG_SCALE] == -math.inf else _scale(state)


def _squared_norm(state: Array, setting: Setting) -> float:
    """Compute |m|² + |ξ|², which the solver keeps only near 1."""
    norm = max(float(state[SCATTER]), 0.0)
    for axis in range(setting.teacher_means.shape[1]):
        norm += state[MEAN + axis] ** 2
    return norm


def _net_rate(one: float, other: float) -> float:
    """Add two rates. If they cancel, what rounding leaves would add up over a long time."""
    return 0.0 if abs(one + other) < 1e-14 * abs(other) else one + other


def _alignment(state: Array, setting: Setting, kind: int, noise_u: float) -> tuple[float, float]:
    """Return the student's overlap with a teacher, and the angle θ between their noisy fields."""
    teacher, noise_v, along = setting.teacher_means[kind], setting.teacher_noises[kind], 0.0
    for axis in range(len(teacher)):
        along += teacher[axis] * state[MEAN + axis]
    across = max(state[SCATTER], 0.0) + noise_u  # u's variance from all but this teacher
    for axis in range(len(teacher)):
        across += (state[MEAN + axis] - along * teacher[axis]) ** 2
    across += along**2 * setting.teacher_spreads[kind]
    # s_v² = 1 + noise_v, s_u² = along² + across, and s_v·s_u·cos θ = along. This is s_v·s_u·sin θ.
    opposite = math.sqrt(across * (1 + noise_v) + along**2 * noise_v)
    return along, math.atan2(opposite, along)


def _fill_in_rates(
    state: Array, eta: float, setting: Setting, f_squared: float, f_difference: float, out: Array
) -> None:
    """Turn a rule's averages, without η and in units of e^L, into the rates of the state.

    `out` comes with the rate of L, and with the mean step along the teachers at the places of m.
    `f_squared` is ⟨f²⟩, and `f_difference` is ⟨(f − f′)²⟩/2 for two students.
    """
    end, norm = MEAN + setting.teacher_means.shape[1], _squared_norm(state, setting)
    diffusion, outward_step = eta**2 * f_squared, 0.0
    for i in range(MEAN, end):
        outward_step += state[i] * eta * out[i]
    # d ln|m + ξ|/dt = (m·η·step + η²·⟨f²⟩/2)/norm. To keep the length 1, all parts shrink so fast.
    shrink_rate = (outward_step + diffusion / 2) / norm
    out[LOG_MEMORY] = -shrink_rate
    shrink_rate += abs(shrink_rate) * (norm - 1)  # draws the norm back to 1
    out[SCATTER] = diffusion - 2 * shrink_rate * state[SCATTER]
    out[UNIQUE] = -2 * shrink_rate * state[UNIQUE]
    if setting.students_differ:
        out[UNIQUE] += eta**2 * f_difference
    for i in range(MEAN, end):
        out[i] = eta * out[i] - shrink_rate * state[i]
    if len(state) > end:  # the state goes on with the student's sum over time
        _fill_in_sum(state[:end], out[:end], setting.sum_decay, state[end:], out[end:])


def _fill_in_sum(student: Array, rates: Array, decay: float, total: Array, out: Array) -> None:
    """Fill `out` with the rates of the sum S over time, where dS/dt = student − decay·S."""
    # S is measured in units of G, where dG/dt = e^L − decay·G. That makes it a running mean, which
    # moves towards the student at the rate `pull` = e^L/G. Its ξ is the running mean of ξ.
    pull = math.exp(min(-total[LOG_SCALE], LARGEST_LOG_SCALE))
    out[LOG_SCALE] = pull - decay - rates[LOG_SCALE]
    out[OVERLAP] = pull * (student[SCATTER] - total[OVERLAP]) + rates[LOG_MEMORY] * total[OVERLAP]
    out[SCATTER] = 2 * pull * (total[OVERLAP] - total[SCATTER])
    for i in range(MEAN, len(total)):
        out[i] = pull * (student[i] - total[i])
