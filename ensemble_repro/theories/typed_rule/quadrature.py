"""Integrating a formula along a ray, and over the rays of half a plane. This code is compiled.

A ray is a half-line from the origin in the plane of the fields v and u. It is cut where the step f
jumps or bends, and each piece gets tanh-sinh nodes. φ is the Gaussian density, and Φ its integral.
On a ray with the weight w(r), the sums `first`, `second` and `square` are ∫f·φ, ∫f·r·w and ∫f²·w.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.theories.typed_rule.breaks import USUAL_REACH, HalfPlane, cut_ray, ray_at
from ensemble_repro.theories.typed_rule.integrand import Integrand, step_at

# Rounding in a formula, or in a far tail, can move a sum by this much however many nodes it has.
NEGLIGIBLE = 1e-11
# A sum first takes every 128th of the nodes, and then twice as many, until it has them all.
NODE_COUNT, STRIDES = 1537, (128, 64, 32, 16, 8, 4, 2)
# With these, the nodes come within 10⁻¹⁴ of the ends, and a smooth integrand needs the fewest.
LAST_PLACE, STEEPNESS = 3.75, 1.5
LONG_REACH = 20.0  # for a formula that grows like exp(u), and so still counts at USUAL_REACH
SMALL_WIDTH = 2e-4  # a ray that stands for a smaller angle than this may be that much less accurate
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
    """Tell whether two estimates agree, to within a `tolerance` that is relative to f's size."""
    change = max(abs(sums.first - earlier.first), abs(sums.second - earlier.second))  # linear in f
    squares_agree = abs(sums.square - earlier.square) <= tolerance * sums.square + NEGLIGIBLE
    return squares_agree and change <= tolerance * math.sqrt(sums.square) + NEGLIGIBLE


def _at_radius(integrand: Integrand, ray: tuple[Any, ...], r: float, _width: float) -> Sums:
    """Compute f·φ(r), f·r·w(r) and f²·w(r) at the radius r."""
    v, u, weight, reach = ray  # the fields at r = 1, the function w, and the last radius
    if r > 0.95 * reach:  # a third of the nodes crowd here, where the weight is negligible
        return ZERO_SUMS
    f = step_at(integrand, r * v, r * u)
    if f == 0:
        return ZERO_SUMS
    phi = math.exp(-r * r / 2) / ROOT_2PI
    w = phi if weight.cosine == 0 else _weight_at(r, weight)  # the same, but quicker
    if weight.is_polar:
        w *= r
    return Sums(first=f * phi, second=f * r * w, square=w * f * f)


def _weight_at(r: float, weight: Weight) -> float:
    """Compute 2·Φ(−r·cosine)·φ(r·sine)."""
    phi = math.exp(-((r * weight.sine) ** 2) / 2) / ROOT_2PI
    return math.erfc(r * weight.cosine / math.sqrt(2)) * phi


_over_radii = _integral_of(_at_radius, shift=0.5)  # which suits a Gaussian best


def along_ray(integrand: Integrand, v: float, u: float, weight: Weight, tolerance: float) -> Sums:
    """Integrate over the fields r·(v, u), from r = 0 until the weighted f² is negligible."""
    for reach in USUAL_REACH, LONG_REACH:  # the last radius
        count = cut_ray(integrand, v, u, reach)  # which fills in `radii`
        sums = _over_radii(integrand, (v, u, weight, reach), integrand.radii[:count], tolerance)
        f = step_at(integrand, reach * v, reach * u)
        if f * f * _weight_at(reach, weight) < 1e-9 * sums.square + NEGLIGIBLE**2:
            break  # f² at the end of the ray is negligible
    return sums


def _at_angle(integrand: Integrand, half: HalfPlane, angle: float, width: float) -> Sums:
    """Integrate f·a, f·b and f² along one ray. a = u/s_u and b are the plane's Gaussian axes."""
    v, u = ray_at(half, angle)
    # The ray stands for a wedge of this `width`. A narrow one counts for less, so may be rougher.
    slack = max(1.0, SMALL_WIDTH / max(width, 1e-30))
    _, f_r, f_squared = along_ray(integrand, v, u, POLAR, slack * integrand.settled_in_plane)
    from_b_axis = angle - half.theta  # on that axis, a = 0 and so u = 0
    return Sums(f_r * math.sin(from_b_axis), f_r * math.cos(from_b_axis), f_squared)


over_angles = _integral_of(_at_angle, shift=0.0)
