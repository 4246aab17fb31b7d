"""Exponential relaxation that stays right at zero rates and infinite times."""

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real


def multiply(factor: Real, amount: Real) -> Array:
    """Return factor·amount, but with 0·∞ = 0: a rate of 0 does nothing, even in infinite time."""
    product = np.asarray(factor * amount)
    if np.isnan(product).any():  # NumPy makes 0·∞ a NaN
        return np.where((factor == 0) | (amount == 0), 0.0, product)
    return product


def decay(rate: Real, time: Real) -> Array:
    """Compute e^(−rate·time)."""
    return np.exp(multiply(-rate, time))


def build_up(rate: Real, time: Real) -> Array:
    """Integrate `decay` from 0 to `time`, which gives (1 − e^(−rate·time))/rate."""
    return np.where(rate == 0, time, np.expm1(-rate * time) / -rate)


def convolved(first_rate: Real, second_rate: Real, time: Real) -> Array:
    """Integrate e^(−first_rate·(time − s))·e^(−second_rate·s) over s from 0 to `time`."""
    slower, apart = np.minimum(first_rate, second_rate), np.abs(first_rate - second_rate)
    return multiply(decay(slower, time), build_up(apart, time))


def fading_sums(terms: Array, factors: Array) -> Array:
    """Solve s_k = factors_(k−1)·s_(k−1) + terms_k along the first axis.

    A loop over a million brothers would be slow, so each pass doubles how far back the sums reach.
    """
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
    diagonal = multiply(weights, spreads)  # C_k·|δ_k|²
    diagonal_and_cross = fading_sums(diagonal, memory)  # Σ_(j≤k) C_j·δ_j·δ_k
    total = (weights * (2 * diagonal_and_cross - diagonal)).sum(axis=0)
    if np.isnan(total).any():  # an overflow, which means divergence if there is anything to grow
        return np.where(np.isnan(total), np.where(diagonal.any(axis=0), np.inf, 0.0), total)
    return np.asarray(total)


def solve_linear(slopes: dict[tuple[int, int], Real], first: dict[int, Real]) -> Array:
    """Solve dx_a/ds = Σ_b slopes[a, b]·x_b for x(1), from x(0) = `first`. What is missing is 0."""
    points, unknowns = max(map(np.size, slopes.values())), 1 + max(row for row, _ in slopes)
    matrices = np.zeros((points, unknowns, unknowns))  # triangular, since b ≤ a is required
    for (row, column), slope in slopes.items():
        matrices[:, row, column] = slope
    propagator = _triangular_exp(matrices).T  # as [from, to, point]
    return np.asarray(sum(multiply(propagator[k], value) for k, value in first.items()))


def _triangular_exp(matrices: Array) -> Array:
    """Compute e^M = (e^(M/2^n))^(2^n) by squaring n times. Arrays are [point, row, column]."""
    # SciPy's expm divides by differences of the diagonal's rates, and loses digits where they meet.
    identity, diagonal = np.eye(matrices.shape[-1]), np.arange(matrices.shape[-1])
    rates = matrices[:, diagonal, diagonal]
    _, log2_of_fastest = np.frexp(abs(rates).max(axis=1))  # rounded up
    halvings = np.maximum(log2_of_fastest + 4, 0)  # each point's n, which brings it below 1/16
    small, power = matrices * 0.5 ** halvings[:, None, None], identity
    for order in range(12, 0, -1):  # e^x = 1 + x·(1 + x/2·(1 + x/3·…)), and 12 terms are enough
        power = identity + small @ power / order
    for halvings_left in reversed(range(halvings.max())):
        points = halvings > halvings_left
        squared = power[points] @ power[points]
        # The diagonal is known exactly. Squared, it would lose a slow rate beside a fast one.
        squared[:, diagonal, diagonal] = np.exp(rates[points] * 0.5**halvings_left)
        power[points] = squared
    return power
