"""A formula's three Gaussian averages: by one integral if its form allows, else over the plane.

They are α = ⟨∂f/∂v⟩, ⟨f·u⟩ and γ = ⟨f²⟩, where the fields v and u have the standard deviations s_v
and s_u, and the correlation cos θ. See "A rule from its formula" in docs/theory.md.

The integrals run along rays, which are half-lines from the origin in the plane of v and u. A ray is
cut where f jumps or bends, and each piece gets tanh-sinh nodes. If f is odd, one side of the origin
counts twice. φ is the Gaussian density, and Φ its integral. These functions are compiled.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.rules.base import Averages
from ensemble_repro.theories.typed_rule import breaks
from ensemble_repro.theories.typed_rule.breaks import HalfPlane, cut_half_plane, cut_ray, ray_at
from ensemble_repro.theories.typed_rule.integrand import AT_U, AT_V, SIZE, STEP, Integrand

# A formula such as exp(v - u) - 1 loses its digits to rounding where v − u is smaller than this.
LEAST_DEVIATION = 1e-10
# In the plane, θ is kept this far from 0 and π, where α is 0/0. At exactly 0 the student lies along
# its teacher, and α has no effect.
LEAST_ANGLE = 1e-12
# Rounding in a formula, or in a far tail, can move a sum by this much however many nodes it has.
NEGLIGIBLE = 1e-11
# A sum first takes every 128th of the nodes, and then twice as many, until it has them all.
NODE_COUNT, STRIDES = 1537, (128, 64, 32, 16, 8, 4, 2)
# With these, the nodes come within 10⁻¹⁴ of the ends, and a smooth integrand needs the fewest.
LAST_PLACE, STEEPNESS = 3.75, 1.5
# A formula that grows like exp(u) may still count at USUAL_REACH, and is then followed to here.
LONG_REACH = 20.0
# A ray that stands for a smaller angle than this may be that much less accurate.
SMALL_WIDTH = 2e-4
# In the plane, a node that stands for a smaller r·dr than this is left out.
LEAST_AREA = 1e-13
ROOT_2PI = math.sqrt(2 * math.pi)


def _tanh_sinh(shift: float) -> tuple[Array, Array]:
    """Make the nodes on [0, 1], which crowd towards both ends, and the widths that they stand for.

    A node is (1 + tanh(x/2))/2 = e^x/(1 + e^x), where x = STEEPNESS·sinh(place) − shift, and the
    places are evenly spaced. A positive shift moves the nodes in the middle towards 0.
    """
    places, spacing = np.linspace(-LAST_PLACE, LAST_PLACE, NODE_COUNT, retstep=True)
    exp_x = np.exp(STEEPNESS * np.sinh(places) - shift)
    slopes = STEEPNESS * np.cosh(places) * exp_x / (1 + exp_x) ** 2  # d(node)/d(place)
    return exp_x / (1 + exp_x), slopes * spacing


class Weight(NamedTuple):
    """The weight w(r) = 2·Φ(−r·cosine)·φ(r·sine) along a ray, times r in polar coordinates."""

    sine: float
    cosine: float
    is_polar: bool


GAUSSIAN, POLAR = Weight(1.0, 0.0, False), Weight(1.0, 0.0, True)  # φ(r), and r·φ(r)


class _Ray(NamedTuple):
    """The fields r·(v, u), for r from 0 to `reach`."""

    v: float
    u: float
    weight: Weight
    reach: float


class Sums(NamedTuple):
    """Integrals of f. In the plane, a and b are two standard Gaussians."""

    first: float  # ∫f·φ(r) along a ray, whatever its weight w; ⟨f·a⟩ in the plane
    second: float  # ∫f·r·w(r) along a ray; ⟨f·b⟩ in the plane
    square: float  # ∫f²·w(r); ⟨f²⟩


ZERO_SUMS = Sums(0.0, 0.0, 0.0)


def _integral_of(term: Callable[..., Sums], shift: float) -> Callable[..., Sums]:
    """Make a function that integrates `term(integrand, domain, place, width)` between cuts."""
    nodes, widths = _tanh_sinh(shift)

    def estimate(integrand: Integrand, domain: Any, cuts: Array, first: int, stride: int) -> Sums:
        """Estimate the integrals from some of each piece's nodes: first, first + stride, …"""
        sums = ZERO_SUMS
        for piece in range(len(cuts) - 1):
            low, length = cuts[piece], cuts[piece + 1] - cuts[piece]
            for node in range(first, NODE_COUNT, stride):
                width = length * stride * widths[node]
                terms = term(integrand, domain, low + length * nodes[node], width)
                sums = _weighted_sum(1.0, sums, width, terms)
        return sums

    def integral(integrand: Integrand, domain: Any, cuts: Array, tolerance: float) -> Sums:
        """Add the nodes midway between those so far until the sums settle, or else give NaN."""
        sums = estimate(integrand, domain, cuts, 0, STRIDES[0])
        for stride in STRIDES:
            earlier, midway = sums, estimate(integrand, domain, cuts, stride // 2, stride)
            sums = _weighted_sum(0.5, earlier, 0.5, midway)
            if not math.isfinite(sums.square):
                break
            if _agree(sums, earlier, tolerance):
                return sums
        return Sums(math.nan, math.nan, math.nan)

    return integral


def _weighted_sum(weight: float, one: Sums, other_weight: float, other: Sums) -> Sums:
    return Sums(
        weight * one.first + other_weight * other.first,
        weight * one.second + other_weight * other.second,
        weight * one.square + other_weight * other.square,
    )


def _agree(sums: Sums, earlier: Sums, tolerance: float) -> bool:
    """Tell whether two estimates of the sums differ by less than this share of f's size."""
    change = max(abs(sums.first - earlier.first), abs(sums.second - earlier.second))
    squares_agree = abs(sums.square - earlier.square) <= tolerance * sums.square + NEGLIGIBLE
    return squares_agree and change <= tolerance * math.sqrt(sums.square) + NEGLIGIBLE


def _step_at(integrand: Integrand, v: float, u: float) -> float:
    """Evaluate f, and note where it is largest or not finite, for the message of a refusal."""
    f, largest = integrand.function(v, u, integrand.values.ctypes, STEP), integrand.largest
    has_failed_before = not math.isfinite(largest[SIZE])
    if (abs(f) > largest[SIZE] or math.isnan(f)) and not has_failed_before:
        largest[SIZE], largest[AT_V], largest[AT_U] = abs(f), v, u
    return f


def _at_radius(integrand: Integrand, ray: _Ray, r: float, width: float) -> Sums:
    """Compute what the three `Sums` of a ray integrate, at the radius r."""
    if r > 0.95 * ray.reach:  # a third of the nodes crowd here, where the weight is negligible
        return ZERO_SUMS
    if ray.weight.is_polar and r * width < LEAST_AREA:
        return ZERO_SUMS
    f = _step_at(integrand, r * ray.v, r * ray.u)
    if f == 0:
        return ZERO_SUMS
    phi = math.exp(-r * r / 2) / ROOT_2PI
    w = phi if ray.weight.cosine == 0 else _weight_at(r, ray.weight)  # the same, but quicker
    if ray.weight.is_polar:
        w *= r
    return Sums(first=f * phi, second=f * r * w, square=w * f * f)


def _weight_at(r: float, weight: Weight) -> float:
    """Compute 2·Φ(−r·cosine)·φ(r·sine)."""
    phi = math.exp(-((r * weight.sine) ** 2) / 2) / ROOT_2PI
    return math.erfc(r * weight.cosine / math.sqrt(2)) * phi


_over_radii = _integral_of(_at_radius, shift=0.5)  # which suits a Gaussian best


def _along_ray(integrand: Integrand, v: float, u: float, weight: Weight, tolerance: float) -> Sums:
    """Integrate over the fields r·(v, u), from r = 0 to as far as the formula counts."""
    for reach in breaks.USUAL_REACH, LONG_REACH:
        count = cut_ray(integrand, v, u, reach)  # which fills in `radii`
        sums = _over_radii(integrand, _Ray(v, u, weight, reach), integrand.radii[:count], tolerance)
        f = _step_at(integrand, reach * v, reach * u)
        if f * f * _weight_at(reach, weight) < 1e-9 * sums.square + NEGLIGIBLE**2:
            break  # f² at the end of the ray is negligible
    return sums


def _at_angle(integrand: Integrand, half: HalfPlane, angle: float, width: float) -> Sums:
    """Integrate f·a, f·b and f² along one ray, where a and b are the plane's standard Gaussians."""
    v, u = ray_at(half, angle)
    tolerance = integrand.settled * max(1.0, SMALL_WIDTH / (width + 1e-30))  # looser if narrow
    sums = _along_ray(integrand, v, u, POLAR, tolerance)
    a, b = half.side * math.sin(angle - half.theta), half.side * math.cos(angle - half.theta)
    return Sums(a * sums.second, b * sums.second, sums.square)  # a and b are at r = 1


_over_angles = _integral_of(_at_angle, shift=0.0)


def of_deviation(sigma: float, integrand: Integrand) -> tuple[float, float]:
    """Compute α and γ of a rule of e = v − u, where e has the standard deviation σ."""
    if sigma == 0:
        return 0.0, _step_at(integrand, 0.0, 0.0) ** 2
    safe_sigma, alpha, gamma = max(sigma, LEAST_DEVIATION), 0.0, 0.0
    for side in integrand.sides:
        e = side * safe_sigma  # at r = 1. The ray has v = e·r and u = 0
        sums = _along_ray(integrand, e, 0.0, GAUSSIAN, integrand.settled)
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

    Write the student's field as r·u·sin θ. The teacher's then has its rarer sign with the chance
    Φ(−r·|cos θ|), which is smooth in r even at a tiny θ. So those examples have the weight
    w(r)·sin θ/2 in ⟨f·u⟩ and γ. The same ray gives α = ∫f·φ(r)/(√(2π)·v), from f's jump at v = 0.
    """
    sine, cosine = math.sin(theta), math.cos(theta)
    rare = _along_ray(integrand, v, u * sine, Weight(sine, abs(cosine), False), integrand.settled)
    alpha = rare.first / (ROOT_2PI * v)
    rare_f_u = rare.second * u * sine**2 / 2
    rare_gamma = rare.square * sine / 2
    if v * math.copysign(1.0, u) * cosine < 0:  # this quadrant has the rarer sign of v
        return Averages(alpha, rare_f_u, rare_gamma)
    # It has the usual sign, whose chance is 1 − Φ(−r·|cos θ|). This ray integrates the 1.
    whole = _along_ray(integrand, v, u, GAUSSIAN, integrand.settled)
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
        sums = _over_angles(integrand, half, integrand.angles[:count], integrand.settled)
        f_a += share * sums.first
        f_b += share * sums.second
        gamma += share * sums.square
    # Rounding must not push the student off a saddle, where ⟨f·b⟩ is 0 by symmetry.
    if theta == 0 or abs(f_b) < 1e-10 * math.sin(theta) * math.sqrt(gamma):
        return Averages(0.0, s_u * f_a, gamma)
    # Only v depends on b, so Stein's lemma turns ⟨f·b⟩ into ⟨∂f/∂v⟩.
    return Averages(f_b / (s_v * math.sin(theta)), s_u * f_a, gamma)
