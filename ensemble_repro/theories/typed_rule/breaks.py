"""Finding where a formula jumps or bends, in the plane of the two fields. This code is compiled.

That happens at the zeros of some expressions, such as u − 1 for abs(u − 1), and the integrals are
cut there. A ray is the fields r·(v, u) for r ≥ 0, and is given by its (v, u) at r = 1. Its pattern
is the sign of each expression on each of its pieces. Rays with the same pattern break alike.
"""

import math
from typing import NamedTuple

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.theories.typed_rule.integrand import MOST_CUTS, Integrand

USUAL_REACH = 8.0  # no Gaussian reaches beyond this radius, to the accuracy of a float
# Where a piece is looked at, as shares of its length. The two at each end show the slope there.
SHARES = (1e-13, 1e-6, 0.02, 0.08, 0.2, 0.35, 0.5, 0.7, 0.9, 1 - 1e-6, 1 - 1e-13)
SAME_CUT = 1e-10  # two cuts that are closer than this are one, which rounding has split
# The search starts this near to r = 0, since a very long student's u passes 1 at a tiny radius.
LEAST_RADIUS = 1e-30


class HalfPlane(NamedTuple):
    s_v: float  # with a minus sign on both standard deviations, it is the opposite half
    s_u: float
    theta: float


class _Search(NamedTuple):
    """One of the expressions, as a function of the radius along a ray."""

    integrand: Integrand
    expression: int  # its number
    v: float
    u: float


class _Sample(NamedTuple):
    radius: float
    value: float  # of the expression


def ray_at(half: HalfPlane, angle: float) -> tuple[float, float]:
    """Return v and u at r = 1 on the ray at this angle. v is 0 at the angle 0, and u at θ."""
    return half.s_v * math.sin(angle), half.s_u * math.sin(angle - half.theta)


def cut_ray(integrand: Integrand, v: float, u: float, reach: float) -> int:
    """Fill the integrand's radii with 0, each cut of the ray, and `reach`. Return their count."""
    radii, count = integrand.radii, 2
    radii[0], radii[1] = 0.0, reach
    # Inner expressions come first, so each expression is smooth between the cuts found so far.
    for expression in range(integrand.cut_count):
        for piece in range(count - 2, -1, -1):  # backwards, since a new cut shifts the later ones
            search = _Search(integrand, expression, v, u)
            count = _cut_piece(search, radii[piece], radii[piece + 1], count)
    return count


def _sample(search: _Search, radius: float) -> _Sample:
    """Evaluate the search's expression at this radius along its ray."""
    integrand, expression, v, u = search
    value = integrand.function(radius * v, radius * u, integrand.values.ctypes, expression)
    return _Sample(radius, value)


def _cut_piece(search: _Search, start: float, stop: float, count: int) -> int:
    """Cut one piece of a ray at the zeros of one expression. Return the new count of radii."""
    radii, length = search.integrand.radii, stop - start
    first_radius = start + SHARES[0] * length if start > 0 else LEAST_RADIUS  # SHARES span 0 to 1
    left = middle = _sample(search, first_radius)
    for share in SHARES[1:]:  # look at three samples in a row: left, middle and right
        right = _sample(search, start + share * length)
        has_turned = abs(middle.value) < min(abs(left.value), abs(right.value))
        if middle.value * right.value < 0 or (right.value == 0 and middle.value != 0):
            count = _insert(radii, count, _zero(search, middle, right))
        elif has_turned and left.value * middle.value > 0:
            # It has come nearer to 0 and left again, and may have crossed it twice meanwhile.
            turn = _turning_point(search, left, right)
            if turn.value * right.value < 0:
                count = _insert(radii, count, _zero(search, left, turn))
                count = _insert(radii, count, _zero(search, turn, right))
        left, middle = middle, right
    return count


def _zero(search: _Search, old: _Sample, new: _Sample) -> float:
    """Find the radius of the zero between two samples, by cutting their chord (regula falsi)."""
    negligible = 1e-15 * min(abs(old.value), abs(new.value))
    for _ in range(100):
        radius = (old.radius * new.value - new.radius * old.value) / (new.value - old.value)
        if not min(old.radius, new.radius) < radius < max(old.radius, new.radius):  # no float left
            return new.radius if abs(new.value) < abs(old.value) else old.radius
        newest = _sample(search, radius)
        if abs(newest.value) <= negligible:
            return radius
        # An end that stays has its value halved, so that it is soon replaced too (Illinois method).
        old = new if newest.value * new.value < 0 else _Sample(old.radius, old.value / 2)
        new = newest
    return new.radius


def _turning_point(search: _Search, low: _Sample, high: _Sample) -> _Sample:
    """Find where the expression turns back between two samples of one sign, by ternary search."""
    sign = math.copysign(1.0, low.value)
    for _ in range(40):
        left = _sample(search, (2 * low.radius + high.radius) / 3)
        right = _sample(search, (low.radius + 2 * high.radius) / 3)
        if sign * left.value < sign * right.value:
            high = right
        else:
            low = left
    return low


def _insert(cuts: Array, count: int, cut: float) -> int:
    """Insert a cut among the first `count` of `cuts`, which are sorted. Return the new count."""
    if count == MOST_CUTS:  # leave it out; if it mattered, the quadrature will not settle
        return count
    place = count
    while cuts[place - 1] > cut:
        cuts[place] = cuts[place - 1]
        place -= 1
    cuts[place] = cut
    return count + 1


def cut_half_plane(integrand: Integrand, half: HalfPlane) -> int:
    """Fill `angles` with where v = 0, u = 0 or the rays' pattern changes. Return their count."""
    angles, count = integrand.angles, 3
    angles[0], angles[1], angles[2] = -math.pi / 2, 0.0, math.pi / 2  # v = 0 at the angle 0
    where_u_is_0 = half.theta if half.theta <= math.pi / 2 else half.theta - math.pi
    count = _insert(angles, count, where_u_is_0)
    for wedge in range(count - 2, -1, -1):  # backwards, since a new cut shifts the later ones
        start, width = angles[wedge], angles[wedge + 1] - angles[wedge]
        low = start + SAME_CUT * width  # just inside the wedge
        for share in SHARES[1:]:  # step across the wedge, by shares of its width
            high = start + min(share, 1 - SAME_CUT) * width
            count = _cut_between(integrand, half, low, high, SAME_CUT * width, count)
            low = high
    return count


def _cut_between(
    integrand: Integrand, half: HalfPlane, low: float, high: float, least_gap: float, count: int
) -> int:
    """Add a cut at each angle from `low` to `high` where the pattern changes. Return the count."""
    last_pattern = _pattern_at(integrand, half, high)
    while low < high and count < MOST_CUTS and _pattern_at(integrand, half, low) != last_pattern:
        cut = _end_of_pattern(integrand, half, low, high)
        count = _insert(integrand.angles, count, cut)
        low = cut + least_gap
    return count


def _pattern_at(integrand: Integrand, half: HalfPlane, angle: float) -> int:
    """List the sign of every expression on every piece of a ray, as the digits of a number."""
    v, u = ray_at(half, angle)
    radii, pattern = integrand.radii, 0
    for piece in range(cut_ray(integrand, v, u, USUAL_REACH) - 1):
        if radii[piece + 1] - radii[piece] > SAME_CUT:  # a shorter piece comes only from rounding
            middle = (radii[piece] + radii[piece + 1]) / 2
            for expression in range(integrand.cut_count):
                digit = 1 if _sample(_Search(integrand, expression, v, u), middle).value > 0 else 2
                pattern = (3 * pattern + digit) % 2**59  # which keeps it within 64 bits
    return pattern


def _end_of_pattern(integrand: Integrand, half: HalfPlane, low: float, high: float) -> float:
    """Find by bisection the angle at which the rays stop having the pattern of `low`."""
    pattern = _pattern_at(integrand, half, low)
    for _ in range(48):
        middle = (low + high) / 2
        if _pattern_at(integrand, half, middle) == pattern:
            low = middle
        else:
            high = middle
    return high
