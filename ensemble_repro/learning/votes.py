"""The probability that a vote differs from the true teacher's noisy sign. A tie counts half.

A member (a voter) has the field J·x plus noise, and y is the true teacher's, scaled to ⟨y²⟩ = 1.
A standard Gaussian z with the correlation cos θ to y has the sharpness (signal over noise) cot θ.
Then sign(z − h) differs from sign(y) with the chance 1/2 − 2·T(h, sharpness), where T is `owens_t`.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real

# From a number of dimensions to standard Gaussian points, as [point, dimension].
Points: TypeAlias = Callable[[int], Array]

TIE = 1e-12  # a margin this small beside the whole weight is rounding error
# Members that coincide get this much noise of their own, so that their covariance has an inverse.
LEAST_REST = 1e-10
SOBOL_POINTS = 2**13


def outcome(margin: Array, whole: Real) -> Array:
    """Return the sign of a vote's margin, or 0 for a tie. `whole` is the sum of the weights."""
    return np.where(abs(margin) > TIE * whole, np.sign(margin), 0.0)


@lru_cache(maxsize=4)
def sobol_points(dimensions: int, is_rough: bool) -> Array:
    """Make evenly spread standard Gaussian points, as [point, dimension]. Rough ones are fewer.

    A dimension is a brother. Sobol's first coordinates are the most even, so a cosine transform
    (`idct`) turns them to the directions that matter most: those that vary slowly between brothers.
    """
    from scipy.fft import idct
    from scipy.special import ndtri
    from scipy.stats.qmc import Sobol

    count = SOBOL_POINTS * (1 if dimensions <= 10 else 4)
    sobol = Sobol(dimensions, bits=52, rng=np.random.default_rng(0))
    cube = sobol.random(count // 16 if is_rough else count)
    return idct(ndtri(cube), norm="ortho")  # ndtri turns uniform numbers into Gaussian ones


@np.errstate(all="ignore")
def error_of_members(
    along: Array, across: Array, weights: Array, truth_noise: Array, noise: Array, points: Points
) -> Array:
    """Compute the error of a vote, from its members' parts along the truth and across it.

    `along` is [..., member], and `across` is [..., member, axis]. Let z be the best linear guess
    of y from the members' fields, with ⟨z²⟩ = 1. As z grows, each member changes sign at one z, its
    crossing. The crossings are sampled at the Gaussian `points`; z and y are integrated exactly.
    """
    slopes, rests, has_field = _split_fields(along, across, truth_noise, noise)  # slope·y + rest
    matrices, sharpness = _crossing_matrices(slopes[..., None, :], rests)
    signed_weights = np.where(has_field, weights * np.sign(slopes), 0.0)  # the others abstain
    errors = np.empty(along.shape[:-1])
    for vote in np.ndindex(errors.shape):  # each entry of the leading axes is a separate vote
        crossings = points(along.shape[-1]) @ matrices[vote]  # as [sample, member]
        errors[vote] = _mean_error(crossings, signed_weights[vote], sharpness[vote].item())
    return errors


def _split_fields(along: Array, across: Array, truth_noise: Array, noise: Array) -> list[Array]:
    """Scale each field to variance 1, and write it as slope·y + rest. Also tell which are not 0.

    `along` [member] and `across` [member, axis] are J's parts along A and across it. A rest is a
    row of coefficients on independent Gaussians: those axes, y's noise, and each member's noise.
    """
    # y is A·x plus a noise of the variance σ². So A·x = (y + σ·g)/√(1 + σ²), with g unrelated to y.
    slopes = along / np.sqrt(1 + truth_noise)
    from_truth_noise = (slopes * np.sqrt(truth_noise))[..., None]
    own_noise = np.sqrt(np.broadcast_to(noise, slopes.shape))[..., None] * np.eye(slopes.shape[-1])
    rests = np.concatenate([across, from_truth_noise, own_noise], axis=-1)
    lengths = np.hypot(slopes, np.linalg.norm(rests, axis=-1))
    rests, slopes = np.nan_to_num(rests / lengths[..., None]), np.nan_to_num(slopes / lengths)
    return [np.where(slopes == 0, 1e-100, slopes), rests, lengths > 0]  # never divide by 0


def _crossing_matrices(slopes: Array, rests: Array) -> tuple[Array, Array]:
    """Find M, where g·M for a standard Gaussian row g samples the z at which each field is 0.

    z is the best linear guess of y from the fields, slope·y + rest. Its sharpness is returned too.
    """
    # The fields are the row y·slopes + g·root, where root² is the covariance of the rests.
    axes, deviations, _ = np.linalg.svd(rests, full_matrices=False)
    deviations = np.hypot(deviations, LEAST_REST)[..., None, :]
    root = (axes * deviations) @ axes.mT  # as [member, member]; symmetric, so the same on any CPU
    # Multiplied by root⁻¹, the fields are y·signal + g. Only their part along `signal` tells of y.
    signal = (slopes @ axes / deviations) @ axes.mT  # slopes·root⁻¹, as [1, member]
    sharpness = np.linalg.norm(signal, axis=-1, keepdims=True)
    # That part is z·√(sharpness² + 1). With the other parts, fields = z·slopes_in_z + g·others.
    slopes_in_z = slopes * np.sqrt(1 + sharpness**-2)
    others = root - signal.mT * slopes / sharpness**2  # root, less its projection on `signal`
    # A field is 0 at z = −g·others/slopes_in_z, and −g is as likely as g.
    return others / slopes_in_z, sharpness


def _mean_error(crossings: Array, signed_weights: Array, sharpness: float) -> float:
    """Average the vote's error over the samples. `crossings` is [sample, member].

    A member changes sign where z passes its crossing, so the outcome is a step function of z. A
    constant one has the error 1/2, and a jump by j at z = h takes j·T(h, sharpness) off that.
    """
    from scipy.special import owens_t

    # Let z rise past the crossings in turn. Three members of weight 1 give the margins −1, 1 and 3.
    order = crossings.argsort(axis=1)
    margins = (2 * signed_weights)[order].cumsum(axis=1) - signed_weights.sum()
    outcomes = outcome(margins, whole=abs(signed_weights).sum())  # −1, 1 and 1
    before_all = -outcomes[:, -1:]  # z = −∞ is opposite to z = ∞
    jumps = np.diff(outcomes, axis=1, prepend=before_all)  # 0, 2 and 0
    samples, ranks = np.nonzero(jumps)  # a rank is a crossing's place in the sorted order
    z_of_jumps = crossings[samples, order[samples, ranks]]
    gains = jumps[samples, ranks] * owens_t(z_of_jumps, sharpness)
    return float(0.5 - gains.sum() / len(crossings))


def error_of_students(common_error: Array, own_over_common: Array, students: Real) -> Array:
    """Compute the error of a vote of equal students, whose fields have a common and an own part.

    The majority follows the median field. So the vote is sign(z + shift), where z is the common
    part, scaled to variance 1, and the shift is the median own part. `common_error` is the error
    θ/π of sign(z), and `own_over_common` is the ratio of the two parts' standard deviations.
    """
    from scipy.special import owens_t

    medians, chances = _medians_and_chances(students)
    shifts = np.nan_to_num(medians * own_over_common[..., None])  # as [..., value of the median]
    sharpness = 1 / np.tan(math.pi * common_error[..., None])
    # The error is 1/2 − 2·T(shift, sharpness). Subtract that at shift 0, the `common_error`.
    added = 2 * (owens_t(0, sharpness) - owens_t(shifts, sharpness))
    return common_error + (added * chances).sum(axis=-1)


def _medians_and_chances(count: Real) -> tuple[Array, Array]:
    """List 96 values of |m| and their probabilities, for the median m of `count` unit Gaussians."""
    from scipy.special import erf

    # So many lie on each side of the median. An even count has the same error as one fewer.
    pairs = np.floor((np.asarray(count)[..., None] - 1) / 2)
    nodes, weights = np.polynomial.legendre.leggauss(96)
    x = (nodes + 1) / 2  # from 0 to 1; m ∝ x² crowds the values near 0, and dm ∝ x·dx
    medians = 9 * x**2 / np.sqrt(1 + pairs)  # out to where the density is nil
    # The density is ∝ (1 − erf(m/√2)²)^pairs·e^(−m²/2). For infinitely many, m = 0 makes that NaN.
    density = np.exp(pairs * np.log1p(-(erf(medians * math.sqrt(0.5)) ** 2)) - medians**2 / 2)
    chances = np.nan_to_num(density, nan=1.0) * x * weights
    return medians, chances / chances.sum(axis=-1, keepdims=True)
