"""Exponential relaxation that stays right at zero rates and infinite times."""

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real


def scaled(factor: Real, amount: Real) -> Array:
    """Multiply, with 0·∞ = 0: no rate, no source or no weight means no effect."""
    product = np.asarray(factor * amount)
    if np.isnan(product).any():
        return np.where((factor == 0) | (amount == 0), 0.0, product)
    return product


def decay(rate: Real, time: Real) -> Array:
    """Compute e^(−rate·time)."""
    return np.exp(scaled(-rate, time))


def build_up(rate: Real, time: Real) -> Array:
    """Integrate `decay` from 0 to `time`."""
    return np.where(rate == 0, time, np.expm1(-rate * time) / -rate)


def convolved(first_rate: Real, second_rate: Real, time: Real) -> Array:
    """Integrate e^(−first_rate·(time − s))·e^(−second_rate·s) over s from 0 to `time`."""
    slower, apart = np.minimum(first_rate, second_rate), np.abs(first_rate - second_rate)
    return scaled(decay(slower, time), build_up(apart, time))


def fading_sums(terms: Array, factors: Array) -> Array:
    """Solve s_k = factors_(k−1)·s_(k−1) + terms_k along the first axis, in log₂ K passes."""
    points = np.broadcast_shapes(terms.shape[1:], factors.shape[1:])
    sums = np.broadcast_to(terms, (len(terms), *points)).copy()
    reach = 1  # each sum has its last `reach` terms, and each factor bridges that many steps
    while reach < len(sums):
        sums[reach:] += factors * sums[:-reach]
        factors = factors[reach:] * factors[:-reach]
        reach *= 2
    return sums


def combined_spread(weights: Array, spreads: Array, memory: Array) -> Array:
    """Compute |Σ C_k δ_k|², where |δ_k|² = spreads_k and δ_(k+1) keeps memory_k of δ_k.

    T Eq. 34 has the diagonal terms C_k²·|δ_k|², and the cross terms 2·C_k·C_j·δ_j·δ_k for j < k.
    Together they are Σ_k C_k·(2·Σ_(j≤k) C_j·δ_j·δ_k − C_k·|δ_k|²), which needs no K × K array.
    """
    diagonal = scaled(weights, spreads)  # C_k·|δ_k|²
    diagonal_and_cross = fading_sums(diagonal, memory)  # Σ_(j≤k) C_j·δ_j·δ_k
    total = (weights * (2 * diagonal_and_cross - diagonal)).sum(axis=0)
    if np.isnan(total).any():  # an overflow, which means divergence if there is anything to grow
        return np.where(np.isnan(total), np.where(diagonal.any(axis=0), np.inf, 0.0), total)
    return np.asarray(total)
