"""A formula's integrals along a ray and over half of the plane. These functions are compiled.

A ray is a half-line from the origin in the plane of the fields v and u. It is cut where the step f
jumps or bends, and each piece gets tanh-sinh nodes. φ is the Gaussian density, and Φ its integral.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.theories.typed_rule.breaks import USUAL_REACH, HalfPlane, cut_ray, ray_at
from ensemble_repro.theories.typed_rule.integrand import AT_U, AT_V, SIZE, STEP, Integrand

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
    size: float  # ∫|f|·φ(r), which is the scale of the first two's errors


ZERO_SUMS = Sums(0.0, 0.0, 0.0, 0.0)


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
        return Sums(math.nan, math.nan, math.nan, math.nan)

    return integral


def _weighted_sum(weight: float, one: Sums, other_weight: float, other: Sums) -> Sums:
    return Sums(
        weight * one.first + other_weight * other.first,
        weight * one.second + other_weight * other.second,
        weight * one.square + other_weight * other.square,
        weight * one.size + other_weight * other.size,
    )


def _agree(sums: Sums, earlier: Sums, tolerance: float) -> bool:
    """Tell whether two estimates of the sums differ by less than this share of their size."""
    change = max(abs(sums.first - earlier.first), abs(sums.second - earlier.second))
    squares_agree = abs(sums.square - earlier.square) <= tolerance * sums.square + NEGLIGIBLE
    return squares_agree and change <= tolerance * sums.size + NEGLIGIBLE


def step_at(integrand: Integrand, v: float, u: float) -> float:
    """Evaluate f, and note where it is largest or not finite, for the message of a refusal."""
    f, largest = integrand.function(v, u, integrand.values.ctypes, STEP), integrand.largest
    if (abs(f) > largest[SIZE] or math.isnan(f)) and math.isfinite(largest[SIZE]):
        largest[SIZE], largest[AT_V], largest[AT_U] = abs(f), v, u
    return f


def _at_radius(integrand: Integrand, ray: _Ray, r: float, width: float) -> Sums:
    """Compute what the four `Sums` of a ray integrate, at the radius r."""
    if r > 0.95 * ray.reach:  # a third of the nodes crowd here, where the weight is negligible
        return ZERO_SUMS
    if ray.weight.is_polar and r * width < LEAST_AREA:
        return ZERO_SUMS
    f = step_at(integrand, r * ray.v, r * ray.u)
    if f == 0:
        return ZERO_SUMS
    phi = math.exp(-r * r / 2) / ROOT_2PI
    w = phi if ray.weight.cosine == 0 else _weight_at(r, ray.weight)  # the same, but quicker
    if ray.weight.is_polar:
        w *= r
    return Sums(first=f * phi, second=f * r * w, square=w * f * f, size=abs(f) * phi)


def _weight_at(r: float, weight: Weight) -> float:
    """Compute 2·Φ(−r·cosine)·φ(r·sine)."""
    phi = math.exp(-((r * weight.sine) ** 2) / 2) / ROOT_2PI
    return math.erfc(r * weight.cosine / math.sqrt(2)) * phi


_over_radii = _integral_of(_at_radius, shift=0.5)  # which suits a Gaussian best


def along_ray(integrand: Integrand, v: float, u: float, weight: Weight, tolerance: float) -> Sums:
    """Integrate over the fields r·(v, u), from r = 0 to as far as the formula counts."""
    for reach in USUAL_REACH, LONG_REACH:
        count = cut_ray(integrand, v, u, reach)  # which fills in `radii`
        sums = _over_radii(integrand, _Ray(v, u, weight, reach), integrand.radii[:count], tolerance)
        f = step_at(integrand, reach * v, reach * u)
        if f * f * _weight_at(reach, weight) < 1e-9 * sums.square + NEGLIGIBLE**2:
            break  # f² at the end of the ray is negligible
    return sums


def _at_angle(integrand: Integrand, half: HalfPlane, angle: float, width: float) -> Sums:
    """Integrate f·a, f·b and f² along one ray, where a and b are the plane's standard Gaussians."""
    v, u = ray_at(half, angle)
    tolerance = integrand.settled * max(1.0, SMALL_WIDTH / (width + 1e-30))  # looser if narrow
    sums = along_ray(integrand, v, u, POLAR, tolerance)
    a, b = half.side * math.sin(angle - half.theta), half.side * math.cos(angle - half.theta)
    return Sums(a * sums.second, b * sums.second, sums.square, sums.size)  # a and b are at r = 1


over_angles = _integral_of(_at_angle, shift=0.0)
