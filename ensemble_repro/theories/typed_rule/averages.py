"""A formula's three Gaussian averages: by one integral if its form allows, else over the plane.

They are α = ⟨∂f/∂v⟩, ⟨f·u⟩ and γ = ⟨f²⟩, where the fields v and u have the standard deviations s_v
and s_u, and the correlation cos θ. See "A rule from its formula" in docs/theory.md. Each integral
covers one side of the origin, so if f is odd, one side counts twice. These functions are compiled.
"""

import math

from ensemble_repro.learning.rules.base import Averages
from ensemble_repro.theories.typed_rule.breaks import HalfPlane, cut_half_plane
from ensemble_repro.theories.typed_rule.integrand import Integrand
from ensemble_repro.theories.typed_rule.quadrature import (
    GAUSSIAN,
    ROOT_2PI,
    Weight,
    along_ray,
    over_angles,
    step_at,
)

# A formula such as exp(v - u) - 1 loses its digits to rounding where v − u is smaller than this.
LEAST_DEVIATION = 1e-10
# In the plane, θ is kept this far from 0 and π, where α is 0/0. At exactly 0 the student lies along
# its teacher, and α has no effect.
LEAST_ANGLE = 1e-12


def of_deviation(sigma: float, integrand: Integrand) -> tuple[float, float]:
    """Compute α and γ of a rule of e = v − u, where e has the standard deviation σ."""
    if sigma == 0:
        return 0.0, step_at(integrand, 0.0, 0.0) ** 2
    safe_sigma, alpha, gamma = max(sigma, LEAST_DEVIATION), 0.0, 0.0
    for side in integrand.sides:
        e = side * safe_sigma  # at r = 1. The ray has v = e·r and u = 0
        sums = along_ray(integrand, e, 0.0, GAUSSIAN, integrand.settled)
        alpha += sums.second / e  # α = ⟨f·e·r⟩/σ²
        gamma += sums.square * (sigma / safe_sigma) ** 2  # at a tiny σ, f is taken to be linear
    return alpha * 2 / len(integrand.sides), gamma * 2 / len(integrand.sides)


def of_error(s_v: float, s_u: float, theta: float, integrand: Integrand) -> Averages:
    """Compute the averages of a rule in which v and u appear only as v − u."""
    one_minus_cos = 2 * math.sin(theta / 2) ** 2  # which keeps its digits at a small θ
    sigma = math.sqrt((s_v - s_u) ** 2 + 2 * s_v * s_u * one_minus_cos)  # by the law of cosines
    alpha, gamma = of_deviation(sigma, integrand)
    return Averages(alpha, alpha * s_u * (s_v - s_u - s_v * one_minus_cos), gamma)  # α·⟨(v − u)·u⟩


def of_margin(s_v: float, s_u: float, theta: float, integrand: Integrand) -> Averages:
    """Compute the averages of a rule that sees only the sign of v, as a loss of u·sign(v) does.

    They are sums over the four quadrants of the plane of v and u.
    """
    alpha = f_u = gamma = 0.0
    copies = 2 / len(integrand.sides)
    for v_sign in integrand.sides:
        for u_sign in 1.0, -1.0:
            part = _over_quadrant(integrand, v_sign * s_v, u_sign * s_u, theta)
            alpha += copies * part.alpha
            f_u += copies * part.f_u
            gamma += copies * part.gamma
    return Averages(alpha, f_u, gamma)


def _over_quadrant(integrand: Integrand, v: float, u: float, theta: float) -> Averages:
    """Compute one quadrant's part in `of_margin`, from its v = ±s_v and u = ±s_u.

    The jump of f at v = 0 gives α = ∫f·φ(r)·dr/(√(2π)·v), where the student's field is r·u·sin θ.
    There, the rarer sign of v has the chance Φ(−r·|cos θ|), and so has ⟨f·u⟩ and γ of
    ∫(f·r·u·sin θ and f²)·Φ(−r·|cos θ|)·φ(r·sin θ)·sin θ·dr. One ray serves all three.
    """
    sine, cosine = math.sin(theta), math.cos(theta)
    rare = along_ray(integrand, v, u * sine, Weight(sine, abs(cosine), False), integrand.settled)
    alpha = rare.first / (ROOT_2PI * v)
    rare_f_u = rare.second * u * sine**2 / 2  # halved, since a `Weight` has 2·Φ
    rare_gamma = rare.square * sine / 2
    if v * math.copysign(1.0, u) * cosine < 0:  # this quadrant has the rarer sign of v
        return Averages(alpha, rare_f_u, rare_gamma)
    # It has the usual sign, whose chance is 1 − Φ(−r·|cos θ|). This ray integrates the 1.
    whole = along_ray(integrand, v, u, GAUSSIAN, integrand.settled)
    return Averages(alpha, whole.second * u - rare_f_u, whole.square - rare_gamma)


def over_plane(s_v: float, s_u: float, theta: float, integrand: Integrand) -> Averages:
    """Compute the averages of any rule, with u = s_u·a and v = s_v·(a·cos θ + b·sin θ)."""
    if theta > 0:
        theta = min(max(theta, LEAST_ANGLE), math.pi - LEAST_ANGLE)
    f_a = f_b = gamma = 0.0  # ⟨f·a⟩, ⟨f·b⟩ and ⟨f²⟩, over the standard Gaussians a and b
    share = math.sqrt(2 / math.pi) / len(integrand.sides)  # φ(r) has one 1/√(2π) of the plane's two
    for side in integrand.sides:
        half = HalfPlane(s_v, s_u, theta, side)
        count = cut_half_plane(integrand, half)  # which fills in `angles`
        sums = over_angles(integrand, half, integrand.angles[:count], integrand.settled)
        f_a += share * sums.first
        f_b += share * sums.second
        gamma += share * sums.square
    # Rounding must not push the student off a saddle, where ⟨f·b⟩ is 0 by symmetry.
    if theta == 0 or abs(f_b) < 1e-10 * math.sin(theta) * math.sqrt(gamma):
        return Averages(0.0, s_u * f_a, gamma)
    # Only v depends on b, so Stein's lemma turns ⟨f·b⟩ into ⟨∂f/∂v⟩.
    return Averages(f_b / (s_v * math.sin(theta)), s_u * f_a, gamma)
