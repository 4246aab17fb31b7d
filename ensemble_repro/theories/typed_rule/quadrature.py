"""A rule's three Gaussian averages by quadrature. docs/theory.md describes the method.

With a and b standard Gaussians, u = s_u·a and v = s_v·(a·cos θ + b·sin θ). The integrals are taken
in polar coordinates of (a, b), with tanh-sinh nodes on each piece between the formula's breaks.
These functions are compiled.
"""

import math

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.rules.base import Averages
from ensemble_repro.theories.typed_rule.breaks import (
    HALVES,
    CompiledRule,
    HalfPlane,
    cut_half_plane,
    cut_ray,
    ray_at,
)

# The scratch array: how often each coordinate's spacing has been halved so far, which is kept from
# call to call; the outcome; the largest |f| and its (v, u, l, R); and room for cuts.
ANGLE_LEVEL, RADIUS_LEVEL, OUTCOME, LARGEST_F, LARGEST_F_AT = range(5)
ANGLES, RADII, SCRATCH_SIZE = 9, 41, 65
NOT_FINITE, NOT_SETTLED = 1, 2
MOST_HALVINGS = 5
# A sum has settled if leaving out every other node moves it by less than this share. Halving the
# spacing squares the error, so it is then good to about ten digits.
SETTLED = 3e-6
# θ is kept this far from 0 and π, where α is 0/0. At exactly 0 the student lies along its teacher,
# and α has no effect.
LEAST_ANGLE = 1e-12

# The nodes on [0, 1] at the finest spacing, each with its distance from the nearer end.
NODES_PER_UNIT = 256
_PLACES = np.arange(-3 * NODES_PER_UNIT, 3 * NODES_PER_UNIT + 1) / NODES_PER_UNIT
FROM_END = 1 / (1 + np.exp(math.pi * np.sinh(abs(_PLACES))))
NODES = np.where(_PLACES < 0, FROM_END, 1 - FROM_END)
UNCUT_RADII = np.sqrt(-2 * np.log1p(-NODES))
NODE_WIDTHS = math.pi * np.cosh(_PLACES) * FROM_END * (1 - FROM_END) / NODES_PER_UNIT
# So many of those nodes lie between two that are used at first.
ANGLE_STRIDE, RADIUS_STRIDE = NODES_PER_UNIT // 8, NODES_PER_UNIT // 4

# The sums are of f·a, f·b, f² and |f|·r. The last is the scale of the first two's rounding errors.
Integrals = tuple[float, float, float, float]


def averages(rule: CompiledRule, s_v: float, s_u: float, theta: float, scratch: Array) -> Averages:
    """Compute the averages with ever more nodes, until they settle. `scratch` gets any failure."""
    if theta > 0:
        theta = min(max(theta, LEAST_ANGLE), math.pi - LEAST_ANGLE)
    while True:
        scratch[LARGEST_F] = 0.0
        sums, fewer_angles, fewer_radii = _sums(rule, s_v, s_u, theta, scratch)
        if not math.isfinite(sums[2]):
            scratch[OUTCOME] = NOT_FINITE
            break
        rounding = 1e-15 * (s_v + s_u)  # of a formula such as v − u
        if not _agree(sums, fewer_radii, math.sin(theta), rounding):
            level = RADIUS_LEVEL
        elif not _agree(sums, fewer_angles, math.sin(theta), rounding):
            level = ANGLE_LEVEL
        else:
            break
        if scratch[level] == MOST_HALVINGS:
            scratch[OUTCOME] = NOT_SETTLED
            break
        scratch[level] += 1
    # Only v depends on b, so Stein's lemma turns ⟨f·b⟩ into ⟨∂f/∂v⟩.
    alpha = sums[1] / (s_v * math.sin(theta)) if theta > 0 else 0.0
    return Averages(alpha, s_u * sums[0], sums[2])


def _agree(sums: Integrals, others: Integrals, sine: float, rounding: float) -> bool:
    """Compare two estimates. At a small angle, the first moments matter down to its order."""
    allowed = (SETTLED * sine + 1e-14) * sums[3] + rounding
    return (
        abs(sums[0] - others[0]) <= SETTLED * abs(sums[0]) + allowed
        and abs(sums[1] - others[1]) <= SETTLED * abs(sums[1]) + allowed
        and abs(sums[2] - others[2]) <= SETTLED * sums[2] + rounding * sums[3]
    )


def _sums(
    rule: CompiledRule, s_v: float, s_u: float, theta: float, scratch: Array
) -> tuple[Integrals, Integrals, Integrals]:
    """Sum over all the nodes, over every other angle, and over every other radius."""
    stride, angles = ANGLE_STRIDE >> int(scratch[ANGLE_LEVEL]), scratch[ANGLES:RADII]
    sums = fewer_angles = fewer_radii = (0.0, 0.0, 0.0, 0.0)
    for turn in range(rule[HALVES]):
        side = 1.0 if turn == 0 else -1.0
        half: HalfPlane = (side * s_v, side * s_u, theta)
        for piece in range(cut_half_plane(rule, half, angles, scratch[RADII:]) - 1):
            low, high = angles[piece], angles[piece + 1]
            for node in range(0, len(NODE_WIDTHS), stride):
                inset = (high - low) * FROM_END[node]
                angle = low + inset if node < len(NODE_WIDTHS) // 2 else high - inset
                weight = (high - low) * stride * NODE_WIDTHS[node] / (rule[HALVES] * math.pi)
                a, b = side * math.sin(angle - theta), side * math.cos(angle - theta)
                v, u = ray_at(half, angle)
                along_ray, along_fewer = _along_ray(rule, v, u, scratch)
                sums = _with_ray(sums, weight, a, b, along_ray)
                fewer_radii = _with_ray(fewer_radii, weight, a, b, along_fewer)
                if node % (2 * stride) == 0:
                    fewer_angles = _with_ray(fewer_angles, 2 * weight, a, b, along_ray)
    return sums, fewer_angles, fewer_radii


def _with_ray(
    sums: Integrals, weight: float, a: float, b: float, ray: tuple[float, float]
) -> Integrals:
    """Add a ray whose direction is (a, b), given its sums of f·r and of f²."""
    first, second = weight * ray[0], weight * ray[1]
    return sums[0] + a * first, sums[1] + b * first, sums[2] + second, sums[3] + abs(first)


def _along_ray(
    rule: CompiledRule, v: float, u: float, scratch: Array
) -> tuple[tuple[float, float], tuple[float, float]]:
    """Integrate f·r and f² along a ray, over all the nodes and over every other one.

    The variable is the chance exp(−r²/2) of lying further out, which needs no further weight.
    """
    step, _, _, l, R, constants, _ = rule
    stride, radii = RADIUS_STRIDE >> int(scratch[RADIUS_LEVEL]), scratch[RADII:]
    first = second = fewer_first = fewer_second = 0.0
    pieces = cut_ray(rule, v, u, radii) - 1
    for piece in range(pieces):
        low, high = radii[piece], radii[piece + 1]
        share = -math.expm1((low * low - high * high) / 2)  # of the chance beyond `low`
        chance = math.exp(-low * low / 2) * share
        for node in range(0, len(NODE_WIDTHS), stride):
            if pieces == 1:
                radius = UNCUT_RADII[node]
            else:
                radius = math.sqrt(low * low - 2 * math.log1p(-share * NODES[node]))
            f = step(radius * v, radius * u, l, R, constants)
            if not abs(f) <= scratch[LARGEST_F] and math.isfinite(scratch[LARGEST_F]):
                scratch[LARGEST_F] = abs(f)
                scratch[LARGEST_F_AT], scratch[LARGEST_F_AT + 1] = radius * v, radius * u
                scratch[LARGEST_F_AT + 2], scratch[LARGEST_F_AT + 3] = l, R
            weighted = chance * stride * NODE_WIDTHS[node] * f
            first += weighted * radius
            second += weighted * f
            if node % (2 * stride) == 0:
                fewer_first += 2 * weighted * radius
                fewer_second += 2 * weighted * f
    return (first, second), (fewer_first, fewer_second)
