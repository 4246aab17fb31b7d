"""The differential equations of a network at N = ∞. docs/theory.md derives them.

Unit i is Σ R_im·B_m + ξ_i. These functions are compiled, so they use loops.
"""

from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.rules.committee import mean_steps, step_product

# The matrices. R and Ξ = ξ·ξ′ describe the student. Going on from a brother adds the P in
# ξ = P·ξ_then + what is new. A sum over time adds its own R, the overlaps of the present ξ with
# its ξ, and its own Ξ.
R, SCATTER, MEMORY, SUM_R, SUM_OVERLAP, SUM_SCATTER = range(6)


class Setting(NamedTuple):
    """What stays the same while one network learns."""

    noise: float
    weight_decay: float
    sum_decay: float  # the rate at which the sum over time forgets
    teacher_units: int


def rates(state: Array, eta: float, setting: Setting, labels: Array, entries: Array) -> Array:
    """Compute the rates of the state, whose variables a `Symmetry` has numbered.

    `labels[matrix, row, column]` is the variable that an entry is, and `entries[variable]` is one
    (matrix, row, column) that it stands for.
    """
    units, fading = labels.shape[1], setting.sum_decay
    C = _covariance(state, labels, setting.teacher_units)
    steps = mean_steps(C, units)  # as coefficients on the student's units, then the teacher's
    for i in range(units):
        steps[i, i] -= setting.weight_decay
    found = np.empty(len(state))
    for variable in range(len(state)):
        matrix, i, k = entries[variable, 0], entries[variable, 1], entries[variable, 2]
        moved = eta * _moved(steps, state, labels[matrix], i, k)
        if matrix == R:
            rate = moved + eta * steps[i, units + k]
        elif matrix == SCATTER:
            rate = moved + eta * _moved(steps, state, labels[matrix], k, i)
            rate += eta**2 * step_product(C, units, setting.noise, i, k)
        elif matrix == MEMORY:
            rate = moved
        elif matrix == SUM_R:
            rate = state[labels[R, i, k]] - fading * state[variable]
        elif matrix == SUM_OVERLAP:
            rate = state[labels[SCATTER, i, k]] + moved - fading * state[variable]
        else:
            rate = state[labels[SUM_OVERLAP, i, k]] + state[labels[SUM_OVERLAP, k, i]]
            rate -= 2 * fading * state[variable]
        found[variable] = rate
    return found


def _moved(steps: Array, state: Array, labels: Array, i: int, k: int) -> float:
    """Compute how the entry (i, k) of a matrix moves as unit i steps along the student's units."""
    total = 0.0
    for unit in range(len(steps)):
        total += steps[i, unit] * state[labels[unit, k]]
    return total


def _covariance(state: Array, labels: Array, teacher_units: int) -> Array:
    """Build the Gram matrix of the student's units and then the teacher's."""
    units = labels.shape[1]
    C = np.zeros((units + teacher_units, units + teacher_units))
    for m in range(teacher_units):
        C[units + m, units + m] = 1.0
        for i in range(units):
            C[i, units + m] = C[units + m, i] = state[labels[R, i, m]]
    for i in range(units):
        for k in range(units):
            C[i, k] = state[labels[SCATTER, i, k]]
            for m in range(teacher_units):
                C[i, k] += C[i, units + m] * C[k, units + m]
    return C
