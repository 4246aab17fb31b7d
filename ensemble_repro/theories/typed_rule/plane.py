"""The averages of any formula, as integrals over the plane. These functions are compiled.

With a and b standard Gaussians, u = s_u·a and v = s_v·(a·cos θ + b·sin θ). The integrals are taken
in polar coordinates of (a, b). See "A rule from its formula" in docs/theory.md.
"""

import math

import numpy as np

from ensemble_repro.learning.rules.base import Averages
from ensemble_repro.theories.typed_rule.breaks import (
    FARTHEST,
    HalfPlane,
    cut_half_plane,
    cut_ray,
    ray_at,
)
from ensemble_repro.theories.typed_rule.integrand import Integrand
from ensemble_repro.theories.typed_rule.quadrature import (
    NODE_WIDTHS,
    NODES,
    NODES_PER_UNIT,
    SETTLED,
    Sums,
    begin,
    settling,
    step_at,
)

# θ is kept this far from 0 and π, where α is 0/0. At exactly 0 the student lies along its teacher,
# and α has no effect.
LEAST_ANGLE = 1e-12
# A ray that has less than this share of the angles may be that much less accurate.
SMALL_SHARE = 1e-4
UNCUT_RADII = np.sqrt(-2 * np.log1p(-NODES))


def _sum_over_radii(
    integrand: Integrand, ray: tuple[float, float, int], start: int, stride: int
) -> Sums:
    """Sum f·r over some nodes of a ray, whose variable is the chance exp(−r²/2) of lying beyond."""
    v, u, count = ray
    f_r = square = size = 0.0
    for piece in range(count - 1):
        low, high = integrand.radii[piece], integrand.radii[piece + 1]
        share = -math.expm1((low * low - high * high) / 2)  # of the chance beyond `low`
        chance = math.exp(-low * low / 2) * share
        for node in range(start, len(NODES), stride):
            if count == 2:
                r = UNCUT_RADII[node]
            else:
                r = math.sqrt(low * low - 2 * math.log1p(-share * NODES[node]))
            f = step_at(integrand, r * v, r * u)
            weighted = chance * stride * NODE_WIDTHS[node] * f
            f_r += weighted * r
            square += weighted * f
            size += abs(weighted) * r
    return Sums(f_r, 0.0, square, size)


_along_ray = settling(_sum_over_radii, NODES_PER_UNIT // 4)


def _sum_over_angles(
    integrand: Integrand, domain: tuple[HalfPlane, int], start: int, stride: int
) -> Sums:
    """Sum f·a and f·b over some of the rays of a half of the plane."""
    half, count = domain
    f_a = f_b = square = size = 0.0
    for piece in range(count - 1):
        low, length = integrand.angles[piece], integrand.angles[piece + 1] - integrand.angles[piece]
        for node in range(start, len(NODES), stride):
            angle, share = low + length * NODES[node], length * stride * NODE_WIDTHS[node] / math.pi
            v, u = ray_at(half, angle)
            ray = v, u, cut_ray(integrand, v, u, FARTHEST)
            sums = _along_ray(integrand, ray, SETTLED * max(1.0, SMALL_SHARE / (share + 1e-30)))
            f_a += share * sums.first * half.side * math.sin(angle - half.theta)
            f_b += share * sums.first * half.side * math.cos(angle - half.theta)
            square += share * sums.square
            size += share * sums.size
    return Sums(f_a, f_b, square, size)


_over_half_plane = settling(_sum_over_angles, NODES_PER_UNIT // 4)


def averages(
    s_v: float, s_u: float, theta: float, l: float, R: float, integrand: Integrand
) -> Averages:
    begin(integrand, l, R)
    if theta > 0:
        theta = min(max(theta, LEAST_ANGLE), math.pi - LEAST_ANGLE)
    f_a = f_b = gamma = 0.0
    for side in range(integrand.sides):
        half = HalfPlane(s_v, s_u, theta, 1.0 if side == 0 else -1.0)
        sums = _over_half_plane(integrand, (half, cut_half_plane(integrand, half)), SETTLED)
        f_a += sums.first / integrand.sides
        f_b += sums.second / integrand.sides
        gamma += sums.square / integrand.sides
    # Rounding must not push the student off a saddle, where ⟨f·b⟩ is 0 by symmetry.
    if theta == 0 or abs(f_b) < 1e-10 * math.sin(theta) * math.sqrt(gamma):
        return Averages(0.0, s_u * f_a, gamma)
    # Only v depends on b, so Stein's lemma turns ⟨f·b⟩ into ⟨∂f/∂v⟩.
    return Averages(f_b / (s_v * math.sin(theta)), s_u * f_a, gamma)
