"""A formula's three Gaussian averages: by one integral if its form allows, else over the plane.

They are α = ⟨∂f/∂v⟩, ⟨f·u⟩ and γ = ⟨f²⟩, where the fields v and u have the standard deviations s_v
and s_u, and the correlation cos θ. See "A rule from its formula" in docs/theory.md.

`along_ray` integrates over the fields r·(v, u) for r ≥ 0, with a weight w(r). Its `first`, `second`
and `square` are ∫f·φ, ∫f·r·w and ∫f²·w, where φ is the Gaussian density and Φ its integral.
`integrand.sides` is (1, −1), or just (1,) if f is odd, and that counts twice. This is all compiled.
"""

import math

from ensemble_repro.learning.rules.base import Averages
from ensemble_repro.theories.typed_rule.breaks import HalfPlane, cut_half_plane
from ensemble_repro.theories.typed_rule.integrand import Integrand, step_at
from ensemble_repro.theories.typed_rule.quadrature import GAUSSIAN, Weight, along_ray, over_angles

# A formula such as exp(v - u) - 1 loses its digits to rounding where v − u is smaller than this.
LEAST_DEVIATION = 1e-10
# In the plane, θ is kept this far from 0 and π, where α is 0/0. At exactly 0 the student lies along
# its teacher, and α has no effect.
LEAST_ANGLE = 1e-12


def of_deviation(sigma: float, integrand: Integrand) -> tuple[float, float]:
    """Compute α = ⟨f·e⟩/σ² and γ of a rule of e = v − u, where e has the standard deviation σ."""
    if sigma == 0:
        return 0.0, step_at(integrand, 0.0, 0.0) ** 2
    safe_sigma, copies = max(sigma, LEAST_DEVIATION), 2 / len(integrand.sides)
    f_e = gamma = 0.0
    for side in integrand.sides:  # only v − u matters, so take u = 0 and e = r·v
        v = side * safe_sigma
        _, f_r, f_squared = along_ray(integrand, v, 0.0, GAUSSIAN, integrand.settled)
        f_e += copies * v * f_r
        gamma += copies * f_squared
    return f_e / safe_sigma**2, gamma * (sigma / safe_sigma) ** 2  # at a tiny σ, f counts as linear


def of_error(s_v: float, s_u: float, theta: float, integrand: Integrand) -> Averages:
    """Compute the averages of a rule in which v and u appear only as v − u."""
    one_minus_cos = 2 * math.sin(theta / 2) ** 2  # which keeps its digits at a small θ
    sigma = math.sqrt((s_v - s_u) ** 2 + 2 * s_v * s_u * one_minus_cos)  # by the law of cosines
    alpha, gamma = of_deviation(sigma, integrand)
    return Averages(alpha, alpha * s_u * (s_v - s_u - s_v * one_minus_cos), gamma)  # α·⟨(v − u)·u⟩


def of_margin(s_v: float, s_u: float, theta: float, integrand: Integrand) -> Averages:
    """Compute the averages of a rule that sees only the sign of v, as a loss of u·sign(v) does."""
    alpha = f_u = gamma = 0.0
    copies = 2 / len(integrand.sides)
    for v_sign in integrand.sides:  # sum over the four quadrants of the plane of v and u
        for u_sign in 1.0, -1.0:
            part = _over_quadrant(integrand, v_sign * s_v, u_sign * s_u, theta)
            alpha += copies * part.alpha
            f_u += copies * part.f_u
            gamma += copies * part.gamma
    return Averages(alpha, f_u, gamma)


def _over_quadrant(integrand: Integrand, v: float, u: float, theta: float) -> Averages:
    """Compute one quadrant's part of the averages, for a rule that sees only the sign of v.

    The arguments v = ±s_v and u = ±s_u choose the quadrant. Where the student's field is r·u·sin θ,
    the teacher's has its less likely, or rare, sign with the chance Φ(−r·|cos θ|).
    """
    sine, cosine = math.sin(theta), math.cos(theta)
    weight = Weight(sine, abs(cosine), is_polar=False)  # twice that chance, times φ(r·sin θ)
    sums = along_ray(integrand, v, u * sine, weight, integrand.settled)
    share = sine / 2  # turns the weight into the density of r
    rare_f_u, rare_gamma = share * sums.second * u * sine, share * sums.square
    # Where v = 0, r is a standard Gaussian, so `first` is this quadrant's part of f's jump there.
    alpha = sums.first / (math.sqrt(2 * math.pi) * v)  # the jump, times v's density
    if v * math.copysign(1.0, u) * cosine < 0:  # this quadrant has the rarer sign of v
        return Averages(alpha, rare_f_u, rare_gamma)
    # It has the usual sign, so take all the examples with such a u, less the rare ones.
    every = along_ray(integrand, v, u, GAUSSIAN, integrand.settled)
    return Averages(alpha, every.second * u - rare_f_u, every.square - rare_gamma)


def over_plane(s_v: float, s_u: float, theta: float, integrand: Integrand) -> Averages:
    """Compute the averages of any rule, with u = s_u·a and v = s_v·(a·cos θ + b·sin θ)."""
    if theta > 0:
        theta = min(max(theta, LEAST_ANGLE), math.pi - LEAST_ANGLE)
    f_a = f_b = gamma = 0.0  # ⟨f·a⟩, ⟨f·b⟩ and ⟨f²⟩, over the standard Gaussians a and b
    share = math.sqrt(2 / math.pi) / len(integrand.sides)  # the plane's density is φ(r)/√(2π)
    for side in integrand.sides:
        half = HalfPlane(side * s_v, side * s_u, theta)
        count = cut_half_plane(integrand, half)  # fills `angles` with where f jumps or bends
        sums = over_angles(integrand, half, integrand.angles[:count], integrand.settled_in_plane)
        f_a += share * side * sums.first  # over angles, the sums are of f·a, f·b and f²
        f_b += share * side * sums.second
        gamma += share * sums.square
    # Rounding must not push the student off a saddle, where ⟨f·b⟩ is 0 by symmetry.
    if theta == 0 or abs(f_b) < 1e-10 * math.sin(theta) * math.sqrt(gamma):
        return Averages(0.0, s_u * f_a, gamma)
    # Only v depends on b, so Stein's lemma turns ⟨f·b⟩ into ⟨∂f/∂v⟩.
    return Averages(f_b / (s_v * math.sin(theta)), s_u * f_a, gamma)
