"""The exponential of triangular matrices, whose diagonal rates may be nearly equal or far apart.

SciPy's `expm` divides by the differences of neighbouring rates, and loses digits where they meet.
"""

import numpy as np

from ensemble_repro.kinds.numeric import Array

TAYLOR_TERMS = 12  # enough for rates below 1/16


def triangular_exp(matrices: Array) -> Array:
    """Compute e^M = (e^(M/2^n))^(2^n) by squaring n times. Arrays are [point, row, column]."""
    identity, diagonal = np.eye(matrices.shape[-1]), np.arange(matrices.shape[-1])
    rates = matrices[:, diagonal, diagonal]
    _, log2_of_fastest = np.frexp(abs(rates).max(axis=1))  # rounded up
    halvings = np.maximum(log2_of_fastest + 4, 0)  # each point's n, which brings it below 1/16
    small, power = matrices * 0.5 ** halvings[:, None, None], identity
    for order in range(TAYLOR_TERMS, 0, -1):  # e^x = 1 + x·(1 + x/2·(1 + x/3·…))
        power = identity + small @ power / order
    for halvings_left in reversed(range(halvings.max())):
        points = halvings > halvings_left
        squared = power[points] @ power[points]
        # The diagonal is known exactly. Squared, it would lose a slow rate beside a fast one.
        squared[:, diagonal, diagonal] = np.exp(rates[points] * 0.5**halvings_left)
        power[points] = squared
    return power
