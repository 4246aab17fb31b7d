"""Exponential relaxation that stays right at zero rates and infinite times."""

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real


def inf_if_diverged(square: Array) -> Array:
    """Replace NaN in a squared length by inf. Overflows leave it there, as inf − inf."""
    return np.where(np.isnan(square), np.inf, square)


def without_tiny(values: Array) -> Array:
    """Set to 0 what has nearly underflowed, since arithmetic on such numbers is slow."""
    return np.where(abs(values) < 1e-300, 0.0, values)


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
    """List s_0 = terms_0 and s_k = factors_(k−1)·s_(k−1) + terms_k along the first axis."""
    # A loop over a million terms would be slow, so each pass doubles how far back the sums reach.
    points = np.broadcast_shapes(terms.shape[1:], factors.shape[1:])
    sums = np.broadcast_to(terms, (len(terms), *points)).copy()
    reach = 1  # each sum has its last `reach` terms, and each factor bridges that many steps
    while reach < len(sums):
        sums[reach:] += factors * sums[:-reach]
        factors = factors[reach:] * factors[:-reach]
        reach *= 2
    return sums


def combined_scatter(weights: Array, scatters: Array, memory: Array) -> Array:
    """Compute |Σ C_k·ξ_k|², where |ξ_k|² = scatters_k and ξ_(k+1) = memory_k·ξ_k + a new part."""
    with_itself = multiply(weights, scatters)  # C_k·ξ_k·ξ_k
    with_all_so_far = fading_sums(with_itself, memory)  # Σ_(j≤k) C_j·ξ_j·ξ_k
    # As in T Eq. 34, the square is twice the sum over the pairs j ≤ k, less the pairs j = k once.
    total = (weights * (2 * with_all_so_far - with_itself)).sum(axis=0)
    return np.where(with_itself.any(axis=0), inf_if_diverged(total), 0.0)


def triangular_exp(matrices: Array) -> Array:
    """Compute e^M of triangular M, as [point, row, column], by squaring e^(M/2^n) n times."""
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
