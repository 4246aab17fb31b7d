"""The differential equations of a network at N = ∞. docs/theory.md derives them.

Unit i is Σ R_im·B_m + ξ_i, where ξ_i is orthogonal to the teacher's units B_m. The state holds the
matrices R and Ξ_ik = ξ_i·ξ_k (SCATTER). It may add the P in ξ = P·ξ_earlier + a new part (MEMORY),
and a fading sum of the student over time, with its own R (SUM_R), its own Ξ (SUM_SCATTER), and the
present ξ times its ξ (SUM_OVERLAP). These functions are compiled, so they use loops.
"""

from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.rules.committee import mean_steps, step_product

R, SCATTER, MEMORY, SUM_R, SUM_OVERLAP, SUM_SCATTER = range(6)
OF_STUDENT, WITH_MEMORY, WITH_SUMS = range(2), range(3), range(6)  # those that a state may hold


class Setting(NamedTuple):
    """What stays the same while one network learns."""

    noise: float
    weight_decay: float
    sum_decay: float  # the rate at which the sum over time forgets
    teacher_units: int


def rates(state: Array, eta: float, setting: Setting, place_of: Array, entries: Array) -> Array:
    """Compute d(state)/dt, where the state lists the distinct entries of the matrices.

    Equal entries share a variable, at `state[place_of[matrix, row, column]]`, and
    `entries[variable]` is one such (matrix, row, column).
    """
    units, fading = place_of.shape[1], setting.sum_decay
    C = _covariance(state, place_of, setting.teacher_units)
    steps = mean_steps(C, units)  # as coefficients on the student's units, then the teacher's
    for i in range(units):
        steps[i, i] -= setting.weight_decay
    found = np.empty(len(state))
    for variable in range(len(state)):
        matrix, i, k = entries[variable, 0], entries[variable, 1], entries[variable, 2]
        moved = eta * _steps_times(steps, state, place_of[matrix], i, k)  # η·(steps·matrix)[i, k]
        if matrix == R:  # unit i also steps along the teacher's unit k
            rate = moved + eta * steps[i, units + k]
        elif matrix == SCATTER:  # both units move, and their steps' product adds to ξ_i·ξ_k
            rate = moved + eta * _steps_times(steps, state, place_of[matrix], k, i)
            rate += eta**2 * step_product(C, units, setting.noise, i, k)
        elif matrix == MEMORY:
            rate = moved
        elif matrix == SUM_R:  # a sum gains the present value, and fades
            rate = state[place_of[R, i, k]] - fading * state[variable]
        elif matrix == SUM_OVERLAP:
            rate = state[place_of[SCATTER, i, k]] + moved - fading * state[variable]
        else:  # SUM_SCATTER
            rate = state[place_of[SUM_OVERLAP, i, k]] + state[place_of[SUM_OVERLAP, k, i]]
            rate -= 2 * fading * state[variable]
        found[variable] = rate
    return found


def _steps_times(steps: Array, state: Array, place_of: Array, i: int, k: int) -> float:
    """Compute Σ_j steps[i, j]·M[j, k] over the student's units, for M = state[place_of]."""
    total = 0.0
    for unit in range(len(steps)):
        total += steps[i, unit] * state[place_of[unit, k]]
    return total


def _covariance(state: Array, place_of: Array, teacher_units: int) -> Array:
    """Build the overlaps of all units, the student's first: [[R·Rᵀ + Ξ, R], [Rᵀ, identity]]."""
    units = place_of.shape[1]
    C = np.zeros((units + teacher_units, units + teacher_units))
    for m in range(teacher_units):
        C[units + m, units + m] = 1.0
        for i in range(units):
            C[i, units + m] = C[units + m, i] = state[place_of[R, i, m]]
    for i in range(units):
        for k in range(units):
            C[i, k] = state[place_of[SCATTER, i, k]]
            for m in range(teacher_units):
                C[i, k] += C[i, units + m] * C[k, units + m]
    return C
