"""The averages of a loss of the error or of the margin, which need only one integral.

docs/theory.md gives them, under "A rule from its formula". These functions are compiled.
"""

import math
from typing import NamedTuple

from ensemble_repro.learning.rules.base import Averages
from ensemble_repro.theories.typed_rule.breaks import FARTHEST, cut_ray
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

ROOT_2PI = math.sqrt(2 * math.pi)
# A formula such as exp(v - u) - 1 loses its digits to rounding where v − u is smaller than this.
LEAST_DEVIATION = 1e-10
# A formula that grows as fast as exp(u) may still count at FARTHEST, and is then followed to here.
FARTHER = 20.0


class _Ray(NamedTuple):
    """The fields r·(v, u) for r ≥ 0, with the weight 2·Φ(−r·cosine)·φ(r·sine)."""

    v: float
    u: float
    sine: float
    cosine: float
    pieces: int


def _sum_over(integrand: Integrand, ray: _Ray, start: int, stride: int) -> Sums:
    """Sum f and f·r over some of the nodes on each piece of a ray."""
    first = second = square = size = 0.0
    for piece in range(ray.pieces):
        low, length = integrand.radii[piece], integrand.radii[piece + 1] - integrand.radii[piece]
        for node in range(start, len(NODES), stride):
            r = low + length * NODES[node]
            f = step_at(integrand, r * ray.v, r * ray.u)
            if f != 0:
                weighted = (
                    f * length * stride * NODE_WIDTHS[node] * _weight(r, ray.sine, ray.cosine)
                )
                first += weighted
                second += weighted * r
                square += weighted * f
                size += abs(weighted)
    return Sums(first, second, square, size)


def _weight(r: float, sine: float, cosine: float) -> float:
    density = math.exp(-((r * sine) ** 2) / 2) / ROOT_2PI
    return density * math.erfc(r * cosine / math.sqrt(2)) if cosine else density


_integral = settling(_sum_over, NODES_PER_UNIT // 8)


def _along_ray(integrand: Integrand, v: float, u: float, sine: float, cosine: float) -> Sums:
    for reach in FARTHEST, FARTHER:
        ray = _Ray(v, u, sine, cosine, cut_ray(integrand, v, u, reach) - 1)
        sums = _integral(integrand, ray, SETTLED)
        at_end = step_at(integrand, reach * v, reach * u) ** 2 * _weight(reach, sine, cosine)
        if not at_end > 1e-9 * sums.square:
            break
    return sums


def of_deviation(sigma: float, l: float, R: float, integrand: Integrand) -> tuple[float, float]:
    """Compute α and γ of a rule of e = v − u, where e has the standard deviation σ."""
    begin(integrand, l, R)
    if sigma == 0:
        return 0.0, step_at(integrand, 0.0, 0.0) ** 2
    # Below the least deviation, the rule is taken to be linear.
    resolved, alpha, gamma = max(sigma, LEAST_DEVIATION), 0.0, 0.0
    for side in range(integrand.sides):
        e = resolved if side == 0 else -resolved
        sums = _along_ray(integrand, e, 0.0, 1.0, 0.0)
        alpha += sums.second / e
        gamma += sums.square * (sigma / resolved) ** 2
    return alpha * 2 / integrand.sides, gamma * 2 / integrand.sides


def of_error(
    s_v: float, s_u: float, theta: float, l: float, R: float, integrand: Integrand
) -> Averages:
    """Compute the averages of a rule in which v and u appear only as v − u."""
    apart = 2 * math.sin(theta / 2) ** 2  # 1 − cos θ
    sigma = math.sqrt((s_v - s_u) ** 2 + 2 * s_v * s_u * apart)
    alpha, gamma = of_deviation(sigma, l, R, integrand)
    return Averages(alpha, alpha * s_u * (s_v - s_u - s_v * apart), gamma)


def of_margin(
    s_v: float, s_u: float, theta: float, l: float, R: float, integrand: Integrand
) -> Averages:
    """Compute the averages of a rule in which v appears only through its sign.

    At u = s_u·a, v has its rarer sign with the chance Φ(−|a·cot θ|). That is a narrow peak at a
    small angle, so it is integrated in r = a/sin θ.
    """
    begin(integrand, l, R)
    sine, cosine = math.sin(theta), math.cos(theta)
    slope = f_a = gamma = 0.0
    for side in range(integrand.sides):
        v = 1.0 if side == 0 else -1.0
        for u_sign in 1.0, -1.0:
            u = u_sign * s_u
            slope += v * _along_ray(integrand, v, u * sine, 1.0, 0.0).first
            rare, share = _along_ray(integrand, v, u * sine, sine, abs(cosine)), sine / 2
            if (v == u_sign) == (cosine >= 0):  # the usual sign, which has all the other examples
                whole, share = _along_ray(integrand, v, u, 1.0, 0.0), -share
                f_a += u_sign * whole.second
                gamma += whole.square
            f_a += u_sign * share * sine * rare.second
            gamma += share * rare.square
    copies = 2 / integrand.sides
    return Averages(copies * slope / (ROOT_2PI * s_v), copies * s_u * f_a, copies * gamma)
