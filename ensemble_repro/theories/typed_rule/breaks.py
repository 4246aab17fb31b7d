"""Finding where a formula breaks, in the plane of the two fields. These functions are compiled.

A ray is the fields r·(v, u) for r ≥ 0, and is given by its (v, u) at r = 1.
"""

import math
from collections.abc import Callable
from typing import Final, TypeAlias

from ensemble_repro.kinds.numeric import Array

# A plain tuple, since numba cannot put functions in a named one: the step; the function that gives
# each expression at whose zeros to cut; how many those are; l, R and the constants; and how
# many halves of the plane differ.
CompiledRule: TypeAlias = tuple[
    Callable[..., float], Callable[..., float], int, float, float, Array, int
]
CUT_COUNT: Final = 2  # these are places in the tuple
HALVES: Final = 6
# How a half of the plane is turned into rays: s_v and s_u, with that half's sign, and θ.
HalfPlane: TypeAlias = tuple[float, float, float]

# No Gaussian reaches beyond this radius, to the accuracy of a float.
FARTHEST = 8.0
# Where a piece is looked at, as shares of its length. The two at each end show the slope there.
SHARES = (1e-13, 1e-6, 0.02, 0.08, 0.2, 0.35, 0.5, 0.7, 0.9, 1 - 1e-6, 1 - 1e-13)
# Two cuts that are closer than this are one, which rounding has split.
SAME_CUT = 1e-10


def ray_at(half: HalfPlane, angle: float) -> tuple[float, float]:
    """Return a ray's fields at r = 1. The angle is measured from the line v = 0."""
    s_v, s_u, theta = half
    return s_v * math.sin(angle), s_u * math.sin(angle - theta)


def cut_ray(rule: CompiledRule, v: float, u: float, radii: Array) -> int:
    """Fill `radii` with 0, each radius at which the ray is cut, and FARTHEST. Returns how many.

    Each expression is searched between the cuts of those inside it, where it is smooth.
    """
    radii[0], radii[1], count = 0.0, FARTHEST, 2
    for index in range(rule[CUT_COUNT]):
        for piece in range(count - 2, -1, -1):  # backwards, so that new cuts move no piece to come
            count = _cut_piece(rule, index, v, u, radii, piece, count)
    return count


def _expression(rule: CompiledRule, index: int, v: float, u: float, radius: float) -> float:
    _, cut_function, _, l, R, constants, _ = rule
    return cut_function(radius * v, radius * u, l, R, constants, index)


def _cut_piece(
    rule: CompiledRule, index: int, v: float, u: float, radii: Array, piece: int, count: int
) -> int:
    """Cut one piece of a ray at the zeros of one expression. Returns the new number of radii."""
    start, length = radii[piece], radii[piece + 1] - radii[piece]
    earlier = last = start + SHARES[0] * length
    earlier_value = last_value = _expression(rule, index, v, u, last)
    for share in SHARES[1:]:
        here = start + share * length
        value = _expression(rule, index, v, u, here)
        has_turned = abs(last_value) < min(abs(earlier_value), abs(value))
        if value * last_value < 0 or (value == 0 and last_value != 0):
            count = _insert(radii, count, _zero(rule, index, v, u, last, here))
        elif earlier_value * last_value > 0 and has_turned:
            # It has come nearer to 0 and left again, and may have crossed it twice meanwhile.
            nearest = _nearest_to_zero(rule, index, v, u, earlier, here)
            if _expression(rule, index, v, u, nearest) * value < 0:
                count = _insert(radii, count, _zero(rule, index, v, u, earlier, nearest))
                count = _insert(radii, count, _zero(rule, index, v, u, nearest, here))
        earlier, earlier_value, last, last_value = last, last_value, here, value
    return count


def _zero(rule: CompiledRule, index: int, v: float, u: float, one: float, other: float) -> float:
    """Find the zero between two radii, by the Illinois form of the method of false position."""
    one_value = _expression(rule, index, v, u, one)
    other_value = _expression(rule, index, v, u, other)
    negligible = 1e-15 * min(abs(one_value), abs(other_value))
    for _ in range(100):
        new = other - other_value * (other - one) / (other_value - one_value)
        if not min(one, other) < new < max(one, other):
            return other if abs(other_value) < abs(one_value) else one
        value = _expression(rule, index, v, u, new)
        if abs(value) <= negligible:
            return new
        if value * other_value < 0:
            one, one_value = other, other_value
        else:
            one_value /= 2
        other, other_value = new, value
    return other


def _nearest_to_zero(
    rule: CompiledRule, index: int, v: float, u: float, low: float, high: float
) -> float:
    """Find the expression's turning point between two radii, by ternary search."""
    sign = math.copysign(1.0, _expression(rule, index, v, u, low))
    for _ in range(40):
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        left_value = _expression(rule, index, v, u, left)
        right_value = _expression(rule, index, v, u, right)
        if sign * left_value < sign * right_value:
            high = right
        else:
            low = left
    return low


def _insert(cuts: Array, count: int, cut: float) -> int:
    """Put a cut among the sorted ones, and return their new number.

    One for which there is no room is left out. If it mattered, the quadrature will not settle.
    """
    if count == len(cuts):
        return count
    place = count
    while cuts[place - 1] > cut:
        cuts[place] = cuts[place - 1]
        place -= 1
    cuts[place] = cut
    return count + 1


def cut_half_plane(rule: CompiledRule, half: HalfPlane, angles: Array, radii: Array) -> int:
    """Fill `angles` with the cuts from −π/2 to π/2, and return how many there are.

    They are at v = 0, at u = 0, and wherever the rays' pattern of breaks changes.
    """
    theta = half[2]
    angles[0], angles[1] = -math.pi / 2, math.pi / 2
    count = _insert(angles, 2, 0.0)
    count = _insert(angles, count, theta if theta <= math.pi / 2 else theta - math.pi)
    if rule[CUT_COUNT] == 0:
        return count
    for piece in range(count - 2, -1, -1):
        start, length = angles[piece], angles[piece + 1] - angles[piece]
        last = start + SAME_CUT * length
        pattern = _pattern(rule, half, last, radii)
        for share in SHARES[1:-1]:
            here = start + share * length
            while (
                last < here and count < len(angles) and _pattern(rule, half, here, radii) != pattern
            ):
                last = _end_of_pattern(rule, half, last, here, radii)
                count = _insert(angles, count, last)
                last += SAME_CUT * length
                pattern = _pattern(rule, half, last, radii)
            last = max(last, here)
    return count


def _pattern(rule: CompiledRule, half: HalfPlane, angle: float, radii: Array) -> int:
    """Hash the signs that all the expressions have on each piece of a ray."""
    v, u = ray_at(half, angle)
    pattern = 0
    for piece in range(cut_ray(rule, v, u, radii) - 1):
        if radii[piece + 1] - radii[piece] > SAME_CUT:
            for index in range(rule[CUT_COUNT]):
                value = _expression(rule, index, v, u, (radii[piece] + radii[piece + 1]) / 2)
                pattern = (3 * pattern + (1 if value > 0 else 2)) % 2**59
    return pattern


def _end_of_pattern(
    rule: CompiledRule, half: HalfPlane, low: float, high: float, radii: Array
) -> float:
    """Find by bisection the angle up to which the pattern is that at `low`."""
    pattern = _pattern(rule, half, low, radii)
    for _ in range(48):
        middle = (low + high) / 2
        if _pattern(rule, half, middle, radii) == pattern:
            low = middle
        else:
            high = middle
    return high
