"""A formula's integrals along a ray and over half of the plane. These functions are compiled.

Each piece between two breaks gets tanh-sinh nodes. See "A rule from its formula" in docs/theory.md.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.theories.typed_rule.breaks import (
    FARTHEST,
    HalfPlane,
    cut_half_plane,
    cut_ray,
    ray_at,
)
from ensemble_repro.theories.typed_rule.integrand import STEP, Integrand

# Rounding in a formula, or in a far tail, can move a sum by this much however many nodes it has.
NEGLIGIBLE = 1e-11

# A sum first takes the ends of so many intervals, and may halve them until there are the most.
FEWEST_INTERVALS, MOST_INTERVALS = 12, 1536
# A formula that grows as fast as exp(u) may still count at FARTHEST, and is then followed to here.
FARTHER = 20.0
# A ray that has less than this share of the plane may be that much less accurate.
SMALL_SHARE = 1e-4
ROOT_2PI = math.sqrt(2 * math.pi)


def _tanh_sinh(shift: float) -> tuple[Array, Array]:
    """Make the nodes on [0, 1], which crowd towards both ends, and their widths.

    A positive shift moves those in the middle towards 0.
    """
    places, spacing = np.linspace(-3.75, 3.75, MOST_INTERVALS + 1, retstep=True)
    odds = np.exp(1.5 * np.sinh(places) - shift)
    return odds / (1 + odds), 1.5 * np.cosh(places) * odds / (1 + odds) ** 2 * spacing


RADII, RADIUS_WIDTHS = _tanh_sinh(shift=0.5)  # which suits a Gaussian best
ANGLES, ANGLE_WIDTHS = _tanh_sinh(shift=0.0)


class Ray(NamedTuple):
    """The fields r·(v, u) for r ≥ 0, with the weight 2·Φ(−r·cosine)·φ(r·sine)."""

    v: float
    u: float
    sine: float
    cosine: float
    is_polar: bool  # if so, it is one of the plane's, and its weight has the further factor r


class Sums(NamedTuple):
    """Weighted sums of f. What multiplies it in the first two depends on the integral."""

    first: float
    second: float
    square: float  # of f²
    size: float  # of |f|, which is the scale of the first two's errors


def _settling(sum_over: Callable[..., Sums]) -> Callable[..., Sums]:
    """Make a function that doubles the nodes until the sums settle, and gives NaN if they never do.

    `sum_over(integrand, domain, start, stride)` takes every `stride`th node from `start` on.
    """

    def integral(integrand: Integrand, domain: Any, tolerance: float) -> Sums:
        stride = np.int64(MOST_INTERVALS // FEWEST_INTERVALS)  # a literal would be compiled apart
        sums = sum_over(integrand, domain, np.int64(0), stride)
        while stride > 1 and math.isfinite(sums.square):
            between = sum_over(integrand, domain, stride // 2, stride)
            earlier, sums, stride = sums, _mean(sums, between), stride // 2
            if _agree(sums, earlier, tolerance):
                return sums
        return Sums(math.nan, math.nan, math.nan, math.nan)

    return integral


def _mean(one: Sums, other: Sums) -> Sums:
    return Sums(
        (one.first + other.first) / 2,
        (one.second + other.second) / 2,
        (one.square + other.square) / 2,
        (one.size + other.size) / 2,
    )


def _agree(sums: Sums, earlier: Sums, tolerance: float) -> bool:
    change = max(abs(sums.first - earlier.first), abs(sums.second - earlier.second))
    return (
        change <= tolerance * sums.size + NEGLIGIBLE
        and abs(sums.square - earlier.square) <= tolerance * sums.square + NEGLIGIBLE
    )


def step_at(integrand: Integrand, v: float, u: float) -> float:
    """Evaluate f, and note where it is largest or not finite, for the message of a refusal."""
    f, largest = integrand.function(v, u, integrand.values.ctypes, STEP), integrand.largest
    if not abs(f) <= largest[0] and math.isfinite(largest[0]):
        largest[0], largest[1], largest[2] = abs(f), v, u
    return f


def _sum_over_radii(integrand: Integrand, domain: tuple[Ray, int], start: int, stride: int) -> Sums:
    """Sum f with the weight φ(r), and f·r with the ray's own, over some nodes on each piece."""
    (ray, count), radii = domain, integrand.radii
    first = second = square = size = 0.0
    for piece in range(count - 1):
        low, length = radii[piece], radii[piece + 1] - radii[piece]
        for node in range(start, len(RADII), stride):
            r, width = low + length * RADII[node], length * stride * RADIUS_WIDTHS[node]
            if r > 0.95 * radii[count - 1]:  # a third of the nodes crowd here, and none counts
                break
            f = step_at(integrand, r * ray.v, r * ray.u)
            if f == 0:
                continue
            density = math.exp(-r * r / 2) / ROOT_2PI
            weight = _weight(r, ray.sine, ray.cosine) if ray.cosine else density
            weight *= r if ray.is_polar else 1.0
            first += width * density * f
            second += width * weight * f * r
            square += width * weight * f * f
            size += width * density * abs(f)
    return Sums(first, second, square, size)


def _weight(r: float, sine: float, cosine: float) -> float:
    return math.exp(-((r * sine) ** 2) / 2) / ROOT_2PI * math.erfc(r * cosine / math.sqrt(2))


_over_radii = _settling(_sum_over_radii)


def along_ray(integrand: Integrand, ray: Ray, tolerance: float) -> Sums:
    """Integrate as far along a ray as the formula counts."""
    for reach in FARTHEST, FARTHER:
        sums = _over_radii(integrand, (ray, cut_ray(integrand, ray.v, ray.u, reach)), tolerance)
        f = step_at(integrand, reach * ray.v, reach * ray.u)
        if f * f * _weight(reach, ray.sine, ray.cosine) < 1e-9 * sums.square + NEGLIGIBLE**2:
            break
    return sums


def _sum_over_angles(
    integrand: Integrand, domain: tuple[HalfPlane, int], start: int, stride: int
) -> Sums:
    """Sum f·a and f·b over some of the rays of a half of the plane of (a, b)."""
    (half, count), angles = domain, integrand.angles
    f_a = f_b = square = size = 0.0
    for piece in range(count - 1):
        low, length = angles[piece], angles[piece + 1] - angles[piece]
        for node in range(start, len(ANGLES), stride):
            angle = low + length * ANGLES[node]
            share = length * stride * ANGLE_WIDTHS[node] / math.pi
            v, u = ray_at(half, angle)
            tolerance = integrand.settled * max(1.0, SMALL_SHARE / (share + 1e-30))
            sums = along_ray(integrand, Ray(v, u, 1.0, 0.0, True), tolerance)
            weight = share * ROOT_2PI
            f_a += weight * sums.second * half.side * math.sin(angle - half.theta)
            f_b += weight * sums.second * half.side * math.cos(angle - half.theta)
            square += weight * sums.square
            size += weight * sums.size
    return Sums(f_a, f_b, square, size)


_over_angles = _settling(_sum_over_angles)


def over_half_plane(integrand: Integrand, half: HalfPlane) -> Sums:
    return _over_angles(integrand, (half, cut_half_plane(integrand, half)), integrand.settled)
