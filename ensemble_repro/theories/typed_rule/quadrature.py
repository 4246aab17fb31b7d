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
NODE_COUNT, STRIDES = 1537, (128, 64, 32, 16, 8, 4, 2, 1)
# A formula that grows like exp(u) may still count at USUAL_REACH, and is then followed to here.
LONG_REACH = 20.0
# A ray that stands for a smaller angle than this may be that much less accurate.
SMALL_WIDTH = 2e-4
ROOT_2PI = math.sqrt(2 * math.pi)


def _tanh_sinh(shift: float) -> tuple[Array, Array]:
    """Make the nodes on [0, 1], which crowd towards both ends, and their widths.

    A positive shift moves those in the middle towards 0.
    """
    places, spacing = np.linspace(-3.75, 3.75, NODE_COUNT, retstep=True)
    odds = np.exp(1.5 * np.sinh(places) - shift)
    slopes = 1.5 * np.cosh(places) * odds / (1 + odds) ** 2  # d(node)/d(place)
    return odds / (1 + odds), slopes * spacing


class Ray(NamedTuple):
    """The fields r·(v, u) for r ≥ 0, with the weight 2·Φ(−r·cosine)·φ(r·sine)."""

    v: float
    u: float
    sine: float
    cosine: float  # with sine = 1 and cosine = 0, the weight is φ(r)
    is_polar: bool  # in polar coordinates, the weight has the further factor r


class Sums(NamedTuple):
    """Weighted sums of f."""

    first: float  # of f along a ray, and of f·a over the plane
    second: float  # of f·r along a ray, and of f·b over the plane
    square: float  # of f²
    size: float  # of |f|, which is the scale of the first two's errors


ZERO_SUMS = Sums(0.0, 0.0, 0.0, 0.0)


def _integral_of(term: Callable[..., Sums], shift: float) -> Callable[..., Sums]:
    """Make a function that integrates `term(integrand, domain, place, width)` between cuts.

    It doubles the nodes until the sums settle, and gives NaN if they never do.
    """
    nodes, widths = _tanh_sinh(shift)

    def integral(integrand: Integrand, domain: Any, cuts: Array, tolerance: float) -> Sums:
        sums = ZERO_SUMS
        for stride in STRIDES:
            # The nodes so far are kept at half their width, and those between them are added.
            earlier, sums = sums, _plus_multiple(ZERO_SUMS, 0.5, sums)
            is_first = stride == STRIDES[0]
            start, step = (0, stride) if is_first else (stride, 2 * stride)
            for piece in range(len(cuts) - 1):
                low, length = cuts[piece], cuts[piece + 1] - cuts[piece]
                for node in range(start, NODE_COUNT, step):
                    place, width = low + length * nodes[node], length * stride * widths[node]
                    sums = _plus_multiple(sums, width, term(integrand, domain, place, width))
            if not math.isfinite(sums.square):
                break
            if not is_first and _agree(sums, earlier, tolerance):
                return sums
        return Sums(math.nan, math.nan, math.nan, math.nan)

    return integral


def _plus_multiple(sums: Sums, factor: float, terms: Sums) -> Sums:
    return Sums(
        sums.first + factor * terms.first,
        sums.second + factor * terms.second,
        sums.square + factor * terms.square,
        sums.size + factor * terms.size,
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


def _at_radius(integrand: Integrand, domain: tuple[Ray, float], r: float, width: float) -> Sums:
    """Compute the terms at one radius: f·φ(r), and f·r and f² times the ray's weight."""
    ray, reach = domain
    if r > 0.95 * reach:  # a third of the nodes crowd here, and none counts
        return ZERO_SUMS
    f = step_at(integrand, r * ray.v, r * ray.u)
    if f == 0:
        return ZERO_SUMS
    density = math.exp(-r * r / 2) / ROOT_2PI
    weight = _weight(r, ray.sine, ray.cosine) if ray.cosine != 0 else density
    weight *= r if ray.is_polar else 1.0
    return Sums(density * f, weight * f * r, weight * f * f, density * abs(f))


def _weight(r: float, sine: float, cosine: float) -> float:
    return math.exp(-((r * sine) ** 2) / 2) / ROOT_2PI * math.erfc(r * cosine / math.sqrt(2))


_over_radii = _integral_of(_at_radius, shift=0.5)  # which suits a Gaussian best


def along_ray(integrand: Integrand, ray: Ray, tolerance: float) -> Sums:
    """Integrate as far along a ray as the formula counts."""
    for reach in USUAL_REACH, LONG_REACH:
        count = cut_ray(integrand, ray.v, ray.u, reach)  # which fills in `radii`
        sums = _over_radii(integrand, (ray, reach), integrand.radii[:count], tolerance)
        f = step_at(integrand, reach * ray.v, reach * ray.u)
        if f * f * _weight(reach, ray.sine, ray.cosine) < 1e-9 * sums.square + NEGLIGIBLE**2:
            break  # f² at the end of the ray is negligible
    return sums


def _at_angle(integrand: Integrand, half: HalfPlane, angle: float, width: float) -> Sums:
    """Integrate f·a, f·b and f² along one ray, where a and b are the plane's standard Gaussians."""
    v, u = ray_at(half, angle)
    tolerance = integrand.settled * max(1.0, SMALL_WIDTH / (width + 1e-30))  # looser if narrow
    sums = along_ray(integrand, Ray(v, u, sine=1.0, cosine=0.0, is_polar=True), tolerance)
    a, b = half.side * math.sin(angle - half.theta), half.side * math.cos(angle - half.theta)
    return Sums(a * sums.second, b * sums.second, sums.square, sums.size)


over_angles = _integral_of(_at_angle, shift=0.0)
