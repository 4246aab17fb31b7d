"""Finding where a formula jumps or bends, in the plane of the two fields. This code is compiled.

That happens at the zeros of some expressions, such as u − 1 for abs(u − 1), and the integrals are
cut there. A ray is the fields r·(v, u) for r ≥ 0, and is given by its (v, u) at r = 1.
"""

import math
from typing import NamedTuple

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.theories.typed_rule.integrand import MOST_CUTS, Integrand

# No Gaussian reaches beyond this radius, to the accuracy of a float.
USUAL_REACH = 8.0
# Where a piece is looked at, as shares of its length. The two at each end show the slope there.
SHARES = (1e-13, 1e-6, 0.02, 0.08, 0.2, 0.35, 0.5, 0.7, 0.9, 1 - 1e-6, 1 - 1e-13)
# Two cuts that are closer than this are one, which rounding has split.
SAME_CUT = 1e-10


class HalfPlane(NamedTuple):
    s_v: float
    s_u: float
    theta: float
    side: float  # 1, or −1 for the opposite half


class _Search(NamedTuple):
    """One of the expressions, as a function of the radius along a ray."""

    integrand: Integrand
    expression: int  # its number
    v: float
    u: float


def ray_at(half: HalfPlane, angle: float) -> tuple[float, float]:
    """Return a ray's fields at r = 1. The angle is measured from the line v = 0."""
    v, u = half.s_v * math.sin(angle), half.s_u * math.sin(angle - half.theta)
    return half.side * v, half.side * u


def cut_ray(integrand: Integrand, v: float, u: float, reach: float) -> int:
    """Fill the integrand's radii with 0, each cut of the ray, and `reach`. Returns how many.

    Each expression is searched between the cuts of those inside it, where it is smooth.
    """
    radii, count = integrand.radii, 2
    radii[0], radii[1] = 0.0, reach
    for expression in range(integrand.cut_count):
        for piece in range(count - 2, -1, -1):  # backwards, so that new cuts move no piece to come
            search = _Search(integrand, expression, v, u)
            count = _cut_piece(search, radii[piece], radii[piece + 1], count)
    return count


def _value(search: _Search, radius: float) -> float:
    integrand, expression, v, u = search
    return integrand.function(radius * v, radius * u, integrand.values.ctypes, expression)


def _cut_piece(search: _Search, start: float, stop: float, count: int) -> int:
    """Cut one piece of a ray at the zeros of one expression. Returns the new number of radii."""
    radii, length = search.integrand.radii, stop - start
    # `earlier`, `last` and `here` are three samples in a row. A long student breaks near r = 0.
    earlier = last = start + SHARES[0] * length if start > 0 else 1e-30
    earlier_value = last_value = _value(search, last)
    for share in SHARES[1:]:
        here = start + share * length
        value = _value(search, here)
        has_turned = abs(last_value) < min(abs(earlier_value), abs(value))
        if value * last_value < 0 or (value == 0 and last_value != 0):  # it has reached 0
            count = _insert(radii, count, _zero(search, last, here))
        elif earlier_value * last_value > 0 and has_turned:
            # It has come nearer to 0 and left again, and may have crossed it twice meanwhile.
            nearest = _nearest_to_zero(search, earlier, here)
            if _value(search, nearest) * value < 0:
                count = _insert(radii, count, _zero(search, earlier, nearest))
                count = _insert(radii, count, _zero(search, nearest, here))
        earlier, earlier_value, last, last_value = last, last_value, here, value
    return count


def _zero(search: _Search, one: float, other: float) -> float:
    """Find the zero between two radii, by the Illinois form of the method of false position."""
    one_value, other_value = _value(search, one), _value(search, other)
    negligible = 1e-15 * min(abs(one_value), abs(other_value))
    for _ in range(100):
        new = (one * other_value - other * one_value) / (other_value - one_value)  # on the chord
        if not min(one, other) < new < max(one, other):  # no float is left between them
            return other if abs(other_value) < abs(one_value) else one
        value = _value(search, new)
        if abs(value) <= negligible:
            return new
        if value * other_value < 0:
            one, one_value = other, other_value
        else:
            one_value /= 2  # so that the end which stays is soon replaced too
        other, other_value = new, value
    return other


def _nearest_to_zero(search: _Search, low: float, high: float) -> float:
    """Find the expression's turning point between two radii, by ternary search."""
    sign = math.copysign(1.0, _value(search, low))
    for _ in range(40):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        if sign * _value(search, left) < sign * _value(search, right):
            high = right
        else:
            low = left
    return low


def _insert(cuts: Array, count: int, cut: float) -> int:
    """Put a cut among the sorted ones, and return their new number.

    One for which there is no room is left out. If it mattered, the quadrature will not settle.
    """
    if count == MOST_CUTS:
        return count
    place = count
    while cuts[place - 1] > cut:
        cuts[place] = cuts[place - 1]
        place -= 1
    cuts[place] = cut
    return count + 1


def cut_half_plane(integrand: Integrand, half: HalfPlane) -> int:
    """Fill the integrand's angles with the cuts from −π/2 to π/2, and return how many there are.

    They are at v = 0, at u = 0, and wherever the rays' pattern of signs changes.
    """
    angles, count = integrand.angles, 3
    angles[0], angles[1], angles[2] = -math.pi / 2, 0.0, math.pi / 2  # v = 0 at the angle 0
    where_u_is_0 = half.theta if half.theta <= math.pi / 2 else half.theta - math.pi
    count = _insert(angles, count, where_u_is_0)
    for wedge in range(count - 2, -1, -1):  # backwards, so that new cuts move no wedge to come
        count = _cut_wedge(integrand, half, angles[wedge], angles[wedge + 1], count)
    return count


def _cut_wedge(integrand: Integrand, half: HalfPlane, start: float, stop: float, count: int) -> int:
    """Cut between two angles wherever the pattern of signs changes. Returns the new count."""
    width = stop - start
    done = start + SAME_CUT * width  # the angle up to which all the changes have been found
    for share in SHARES[1:]:
        angle = start + min(share, 1 - SAME_CUT) * width
        pattern = _pattern_at(integrand, half, angle)
        while count < MOST_CUTS and done < angle and _pattern_at(integrand, half, done) != pattern:
            cut = _end_of_pattern(integrand, half, done, angle)
            count = _insert(integrand.angles, count, cut)
            done = cut + SAME_CUT * width
        done = max(done, angle)
    return count


def _pattern_at(integrand: Integrand, half: HalfPlane, angle: float) -> int:
    """List the sign of every expression on every piece of a ray, as the digits of a number.

    Neighbouring rays break alike as long as this number stays the same.
    """
    v, u = ray_at(half, angle)
    radii, pattern = integrand.radii, 0
    for piece in range(cut_ray(integrand, v, u, USUAL_REACH) - 1):
        if radii[piece + 1] - radii[piece] > SAME_CUT:
            middle = (radii[piece] + radii[piece + 1]) / 2
            for expression in range(integrand.cut_count):
                digit = 1 if _value(_Search(integrand, expression, v, u), middle) > 0 else 2
                pattern = (3 * pattern + digit) % 2**59  # which keeps it within 64 bits
    return pattern


def _end_of_pattern(integrand: Integrand, half: HalfPlane, low: float, high: float) -> float:
    """Find by bisection the angle up to which the pattern is that at `low`."""
    pattern = _pattern_at(integrand, half, low)
    for _ in range(48):
        middle = (low + high) / 2
        if _pattern_at(integrand, half, middle) == pattern:
            low = middle
        else:
            high = middle
    return high
