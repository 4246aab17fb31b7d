"""A formula's averages from a table, which all the systems of a sweep or a search share.

Without l and R in the formula, they depend on the student only through s_u and θ. The table holds
them on a fixed lattice in ln s_u and ln tan(θ/2), and a node is integrated when it is first needed.
Its value depends on nothing else, so no number depends on what was computed before.
"""

import math
from collections.abc import Hashable
from functools import lru_cache

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.rules.base import Averages
from ensemble_repro.theories.typed_rule.breaks import CompiledRule
from ensemble_repro.theories.typed_rule.quadrature import OUTCOME, RADIUS_LEVEL, SCRATCH_SIZE
from ensemble_repro.theories.typed_rule.quadrature import averages as integrated

# The lattice's spacings in x = ln s_u and in y = ln tan(θ/2), and its nodes on each side of 0.
# It is finer in x, where a rule of v − u changes within a distance of θ.
X_SPACING, Y_SPACING, X_REACH, Y_REACH = 0.06, 0.12, 120, 50
X_NODES, Y_NODES = 2 * X_REACH + 1, 2 * Y_REACH + 1
# Polynomials through so many nodes each way are used if those through two fewer agree with them
# to this share. Their own error is then several times smaller.
STENCIL, AGREEING = 8, 1e-6
# After the quadrature's own part, the scratch array has another such part for the nodes, the
# nodes' weights in both directions and for both polynomials, and then the table.
NODE_SCRATCH, NODE_WEIGHTS = SCRATCH_SIZE, 2 * SCRATCH_SIZE
TABLE = NODE_WEIGHTS + 4 * STENCIL
KEPT_TABLES = 64


def scratch_with_table(key: Hashable) -> Array:
    """Make a system's scratch array, with the nodes that the last system of this key has found."""
    latest = _latest_scratch(key)
    latest[0] = scratch = np.concatenate([np.zeros(TABLE), latest[0][TABLE:]])
    return scratch


@lru_cache(KEPT_TABLES)
def _latest_scratch(key: Hashable) -> list[Array]:
    """Return a list of one array, which the caller replaces. The cache keeps the latest keys."""
    return [np.full(TABLE + 3 * X_NODES * Y_NODES, np.nan)]


# The functions below are compiled.


def averages(rule: CompiledRule, s_v: float, s_u: float, theta: float, scratch: Array) -> Averages:
    """Interpolate the averages, or integrate them where there is no table or it is too coarse."""
    x = math.log(s_u) / X_SPACING + X_REACH
    y = math.log(math.tan(theta / 2)) / Y_SPACING + Y_REACH
    margin = STENCIL // 2
    is_inside = margin < x < X_NODES - 1 - margin and margin < y < Y_NODES - 1 - margin
    if is_inside and len(scratch) > TABLE:
        found, is_accurate = _interpolated(rule, s_v, x, y, scratch)
        if is_accurate:
            return Averages(found[0], s_u * found[1], found[2])
    return integrated(rule, s_v, s_u, theta, scratch[:SCRATCH_SIZE])


def _interpolated(
    rule: CompiledRule, s_v: float, x: float, y: float, scratch: Array
) -> tuple[tuple[float, float, float], bool]:
    """Return α, ⟨f·u⟩/s_u and γ at a place of the lattice, and whether they can be trusted."""
    left, low = int(x) + 1 - STENCIL // 2, int(y) + 1 - STENCIL // 2
    weights = scratch[NODE_WEIGHTS:TABLE]
    _fill_in_weights(x - left, weights[: 2 * STENCIL])
    _fill_in_weights(y - low, weights[2 * STENCIL :])
    alpha = f_a = gamma = alpha_error = f_a_error = gamma_error = 0.0
    for i in range(STENCIL):
        for k in range(STENCIL):
            at = TABLE + 3 * ((left + i) * Y_NODES + low + k)
            if math.isnan(scratch[at] + scratch[at + 1] + scratch[at + 2]):
                _fill_in_node(rule, s_v, left + i, low + k, scratch, at)
            if math.isinf(scratch[at]):
                return (0.0, 0.0, 0.0), False
            weight = weights[i] * weights[2 * STENCIL + k]
            difference = weight - weights[STENCIL + i] * weights[3 * STENCIL + k]
            alpha += weight * scratch[at]
            f_a += weight * scratch[at + 1]
            gamma += weight * scratch[at + 2]
            alpha_error += difference * scratch[at]
            f_a_error += difference * scratch[at + 1]
            gamma_error += difference * scratch[at + 2]
    # The first two may pass through 0, so they are also held against the step's typical size.
    sine, size = 1 / math.cosh(Y_SPACING * (y - Y_REACH)), math.sqrt(abs(gamma))
    is_accurate = (
        abs(alpha_error) <= AGREEING * (abs(alpha) + sine * size / s_v)
        and abs(f_a_error) <= AGREEING * (abs(f_a) + sine**2 * size)
        and abs(gamma_error) <= AGREEING * gamma
    )
    return (alpha, f_a, gamma), is_accurate


def _fill_in_weights(place: float, weights: Array) -> None:
    """Compute Lagrange's weights for the nodes 0, 1, …, and then those without the outer two."""
    for node in range(STENCIL):
        inner = outer = 1.0
        for other in range(STENCIL):
            if other != node:
                factor = (place - other) / (node - other)
                outer *= factor
                if 0 < other < STENCIL - 1:
                    inner *= factor
        weights[node] = outer
        weights[STENCIL + node] = inner if 0 < node < STENCIL - 1 else 0.0


def _fill_in_node(rule: CompiledRule, s_v: float, i: int, k: int, scratch: Array, at: int) -> None:
    """Integrate one node. A failure is kept as inf, since the student may never go there."""
    own = scratch[NODE_SCRATCH:NODE_WEIGHTS]
    for place in range(len(own)):
        own[place] = 0.0
    own[RADIUS_LEVEL] = 1  # which nearly every formula needs
    s_u = math.exp(X_SPACING * (i - X_REACH))
    theta = 2 * math.atan(math.exp(Y_SPACING * (k - Y_REACH)))
    alpha, f_u, gamma = integrated(rule, s_v, s_u, theta, own)
    if own[OUTCOME] or not math.isfinite(alpha + f_u + gamma):
        alpha = f_u = gamma = math.inf
    scratch[at], scratch[at + 1], scratch[at + 2] = alpha, f_u / s_u, gamma
