"""A formula's three Gaussian averages: by one integral if its form allows, else over the plane.

They are α = ⟨∂f/∂v⟩, ⟨f·u⟩ and γ = ⟨f²⟩, where the fields v and u have the standard deviations s_v
and s_u, and the correlation cos θ. See "A rule from its formula" in docs/theory.md. Each integral
covers one side of the origin, so if f is odd, one side counts twice. These functions are compiled.
"""

import math

from ensemble_repro.learning.rules.base import Averages
from ensemble_repro.theories.typed_rule.breaks import HalfPlane, cut_half_plane
from ensemble_repro.theories.typed_rule.integrand import Integrand
from ensemble_repro.theories.typed_rule.quadrature import Ray, along_ray, over_angles, step_at

# A formula such as exp(v - u) - 1 loses its digits to rounding where v − u is smaller than this.
LEAST_DEVIATION = 1e-10
# In the plane, θ is kept this far from 0 and π, where α is 0/0. At exactly 0 the student lies along
# its teacher, and α has no effect.
LEAST_ANGLE = 1e-12


def of_deviation(sigma: float, formula: Integrand) -> tuple[float, float]:
    """Compute α and γ of a rule of e = v − u, where e has the standard deviation σ."""
    if sigma == 0:
        return 0.0, step_at(formula, 0.0, 0.0) ** 2
    safe_sigma, alpha, gamma = max(sigma, LEAST_DEVIATION), 0.0, 0.0
    for side in formula.sides:
        ray = Ray(v=side * safe_sigma, u=0.0, sine=1.0, cosine=0.0, is_polar=False)  # so e = v
        sums = along_ray(formula, ray, formula.settled)
        alpha += sums.second / ray.v  # α = ⟨f·e⟩/σ² = ⟨f·r⟩/(±σ), since e = ±σ·r
        gamma += sums.square * (sigma / safe_sigma) ** 2  # at a tiny σ, f is taken to be linear
    return alpha * 2 / len(formula.sides), gamma * 2 / len(formula.sides)


def of_error(s_v: float, s_u: float, theta: float, formula: Integrand) -> Averages:
    """Compute the averages of a rule in which v and u appear only as v − u."""
    one_minus_cos = 2 * math.sin(theta / 2) ** 2  # which keeps its digits at a small θ
    sigma = math.sqrt((s_v - s_u) ** 2 + 2 * s_v * s_u * one_minus_cos)  # by the law of cosines
    alpha, gamma = of_deviation(sigma, formula)
    return Averages(alpha, alpha * s_u * (s_v - s_u - s_v * one_minus_cos), gamma)  # α·⟨(v − u)·u⟩


def of_margin(s_v: float, s_u: float, theta: float, formula: Integrand) -> Averages:
    """Compute the averages of a rule that is f₊(u) where v > 0, and f₋(u) where v < 0.

    α = ⟨f₊ − f₋⟩/(√(2π)·s_v), on the line v = 0. ⟨f·u⟩ and γ are sums over the four quadrants.
    """
    usual_sign = math.copysign(1.0, math.cos(theta))  # that u·v has for most examples
    jump = f_u = gamma = 0.0  # the jump is ⟨f₊ − f₋⟩
    for v_sign in formula.sides:
        for u_sign in 1.0, -1.0:
            u = u_sign * s_u
            f_on_line, rare_f_u, rare_gamma = _over_rare_examples(formula, v_sign, u, theta)
            jump += v_sign * f_on_line
            if v_sign * u_sign == usual_sign:  # all the examples with such a u, less the rare ones
                ray = Ray(v_sign, u, sine=1.0, cosine=0.0, is_polar=False)
                every = along_ray(formula, ray, formula.settled)  # `second` is ⟨f·r⟩
                f_u, gamma = f_u + u * every.second - rare_f_u, gamma + every.square - rare_gamma
            else:
                f_u, gamma = f_u + rare_f_u, gamma + rare_gamma
    copies = 2 / len(formula.sides)
    alpha = copies * jump / (math.sqrt(2 * math.pi) * s_v)
    return Averages(alpha, copies * f_u, copies * gamma)


def _over_rare_examples(formula: Integrand, v: float, u: float, theta: float) -> tuple[float, ...]:
    """Integrate f on the line v = 0, and f·u and f² over the examples where u·v has its rarer sign.

    At the field a·u, those have the chance Φ(−a·|cot θ|). That peak is narrow, but not in a/sin θ.
    """
    sine, cosine = math.sin(theta), abs(math.cos(theta))
    sums = along_ray(formula, Ray(v, u * sine, sine, cosine, is_polar=False), formula.settled)
    factor = sine / 2  # a = r·sin θ gives da = sin θ·dr, and a ray's weight has a factor 2
    return sums.first, factor * u * sine * sums.second, factor * sums.square


def over_plane(s_v: float, s_u: float, theta: float, formula: Integrand) -> Averages:
    """Compute the averages of any rule, with u = s_u·a and v = s_v·(a·cos θ + b·sin θ)."""
    if theta > 0:
        theta = min(max(theta, LEAST_ANGLE), math.pi - LEAST_ANGLE)
    f_a = f_b = gamma = 0.0  # ⟨f·a⟩, ⟨f·b⟩ and ⟨f²⟩, over the standard Gaussians a and b
    share = math.sqrt(2 / math.pi) / len(formula.sides)  # φ(r) has one 1/√(2π) of the plane's two
    for side in formula.sides:
        half = HalfPlane(s_v, s_u, theta, side)
        count = cut_half_plane(formula, half)  # which fills in `angles`
        sums = over_angles(formula, half, formula.angles[:count], formula.settled)
        f_a += share * sums.first
        f_b += share * sums.second
        gamma += share * sums.square
    # Rounding must not push the student off a saddle, where ⟨f·b⟩ is 0 by symmetry.
    if theta == 0 or abs(f_b) < 1e-10 * math.sin(theta) * math.sqrt(gamma):
        return Averages(0.0, s_u * f_a, gamma)
    # Only v depends on b, so Stein's lemma turns ⟨f·b⟩ into ⟨∂f/∂v⟩.
    return Averages(f_b / (s_v * math.sin(theta)), s_u * f_a, gamma)
