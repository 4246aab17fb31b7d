"""Gradient descent for a soft committee machine, whose output is Σ g(field), g(u) = erf(u/√2).

C is the covariance of the student's `units` fields and then the teacher's. Unit i steps by f_i·x,
where f_i = g′_i·(the teacher's output − the student's). See docs/theory.md, "Committees".
"""

import math

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.machines import ERF_NETWORK
from ensemble_repro.learning.rules import gradient
from ensemble_repro.learning.rules.base import Rule


def mean_steps(C: Array, units: int) -> Array:
    """Compute each unit's mean step, as coefficients on the student's units and the teacher's."""
    steps = np.zeros((units, len(C)))
    for i in range(units):
        for a in range(len(C)):
            determinant = (1 + C[i, i]) * (1 + C[a, a]) - C[i, a] ** 2
            slopes = _sign(a, units) * (2 / math.pi) / math.sqrt(determinant)  # ±⟨g′_i·g′_a⟩
            steps[i, a] += slopes  # by Stein's lemma, ⟨g′_i·g_a·x⟩ has this along unit a
            steps[i, i] -= slopes * C[i, a] / (1 + C[i, i])  # and ⟨g″_i·g_a⟩ along unit i
    return steps


def step_product(C: Array, units: int, noise: float, i: int, k: int) -> float:
    """Compute ⟨f_i·f_k⟩, the mean of g′_i·g′_k times the squared error.

    g′_i is ∝ exp(−field_i²/2), so fields weighted by it are still Gaussian, with a narrower
    covariance. The result is ⟨g′_i·g′_k⟩ times the mean squared error at C narrowed for i and k.
    """
    once = _narrowed(C, i)
    twice = _narrowed(once, k)
    slopes = (2 / math.pi) / math.sqrt((1 + C[i, i]) * (1 + once[k, k]))  # ⟨g′_i·g′_k⟩
    error = noise
    for a in range(len(C)):
        error += _mean_g_g(twice, a, a)
        for b in range(a):  # which stands for both (a, b) and (b, a)
            error += 2 * _sign(a, units) * _sign(b, units) * _mean_g_g(twice, a, b)
    return slopes * error


def _mean_g_g(C: Array, a: int, b: int) -> float:
    """Compute ⟨g_a·g_b⟩."""
    return (2 / math.pi) * math.asin(C[a, b] / math.sqrt((1 + C[a, a]) * (1 + C[b, b])))


def _sign(field: int, units: int) -> float:
    """Return a field's sign in the teacher's output minus the student's."""
    return -1.0 if field < units else 1.0


def _narrowed(C: Array, i: int) -> Array:
    """Compute the covariance under the further weight exp(−field_i²/2)."""
    narrowed = np.empty(C.shape)
    for a in range(len(C)):
        for b in range(len(C)):
            narrowed[a, b] = C[a, b] - C[a, i] * C[b, i] / (1 + C[i, i])
    return narrowed


RULE = Rule("committee", gradient.step, machine=ERF_NETWORK)
