"""The probability that a vote differs from the true teacher's noisy sign. A tie counts half.

See "Votes" in docs/theory.md, "Any rule".
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real

# From a number of dimensions to standard Gaussian points, as [point, dimension].
Points: TypeAlias = Callable[[int], Array]

# A margin this small beside the whole weight is rounding error.
TIE = 1e-12
# Members that coincide get this much noise of their own, so that their covariance has an inverse.
LEAST_REST = 1e-10
SOBOL_POINTS = 2**13


def outcome(margin: Array, whole: Real) -> Array:
    """Return 1 where a vote is won, −1 where it is lost, and 0 for a tie."""
    wins, losses = margin > TIE * whole, margin < -TIE * whole
    # Subtracting the masks is ten times as fast as np.where, on the many margins of a vote.
    return np.asarray(wins, dtype=np.int8) - losses


@lru_cache(maxsize=2)
def sobol_points(dimensions: int) -> Array:
    """Make evenly spread standard Gaussian points, as [point, dimension].

    Sobol's first coordinates are the most even. A cosine transform turns them to the directions
    that vary slowly from brother to brother, which matter most.
    """
    from scipy.fft import idct
    from scipy.special import ndtri
    from scipy.stats.qmc import Sobol

    count = SOBOL_POINTS * (1 if dimensions <= 10 else 4)
    cube = Sobol(dimensions, bits=52, rng=np.random.default_rng(0)).random(count)
    return np.asarray(idct(ndtri(cube), norm="ortho"))


def few_sobol_points(dimensions: int) -> Array:
    """Return the first sixteenth of the points, which is evenly spread too, for a rough value."""
    points = sobol_points(dimensions)
    return points[: len(points) // 16]


@np.errstate(all="ignore")
def error_of_members(
    along: Array, across: Array, weights: Array, truth_noise: Array, noise: Array, points: Points
) -> Array:
    """Compute the error of a vote, from its members' parts along the truth and across it.

    `along` is [..., member], and `across` is [..., member, axis].

    Let z be the best linear guess that the members' fields give of the truth's noisy field. Each
    of them is a multiple of z, plus a rest that is independent of z and of the truth. The rests are
    sampled. Given them, each member changes sign at one z, its crossing, and Owen's T function
    integrates over z and the truth exactly. That keeps the relative accuracy of a small error.
    """
    from scipy.special import owens_t

    # A member's field is its slope times the truth's noisy field, plus a rest. Make it of length 1.
    count = along.shape[-1]
    slopes = along / np.sqrt(1 + truth_noise)
    own_noise = np.sqrt(np.broadcast_to(noise, along.shape))[..., None] * np.eye(count)
    rests = np.concatenate([across, (slopes * np.sqrt(truth_noise))[..., None], own_noise], axis=-1)
    lengths = np.hypot(slopes, np.linalg.norm(rests, axis=-1))
    rests, slopes = np.nan_to_num(rests / lengths[..., None]), np.nan_to_num(slopes / lengths)
    slopes = np.where(slopes == 0, 1e-100, slopes)  # they are divided by
    # The rests' covariance has the root axes·deviations·axesᵀ, which is the same on any processor.
    axes, deviations, _ = np.linalg.svd(rests, full_matrices=False)
    deviations = np.hypot(deviations, LEAST_REST)[..., None, :]
    guess = (slopes[..., None, :] @ axes / deviations) @ axes.mT  # slopes·root⁻¹
    sharpness = np.linalg.norm(guess, axis=-1, keepdims=True)  # the guess over its own error
    to_crossings = (axes * deviations) @ axes.mT - guess.mT * slopes[..., None, :] / sharpness**2
    to_crossings /= slopes[..., None, :] * np.sqrt(1 + sharpness**-2)
    signed_weights = np.where(lengths > 0, weights * np.sign(slopes), 0.0)  # a field of 0 abstains
    errors = np.empty(along.shape[:-1])
    for at in np.ndindex(errors.shape):
        # As z grows past a member's crossing, the margin changes by twice its signed weight.
        crossings, signed = points(count) @ to_crossings[at], signed_weights[at]
        order, whole = crossings.argsort(axis=1), abs(signed).sum()
        outcomes = outcome((2 * signed)[order].cumsum(axis=1) - signed.sum(), whole)
        jumps = np.diff(outcomes, axis=1, prepend=-outcomes[:, -1:])  # z = −∞ is opposite to z = ∞
        point, place = np.nonzero(jumps)
        right = owens_t(crossings[point, order[point, place]], sharpness[at].item())
        errors[at] = 0.5 - (jumps[point, place] * right).sum() / len(crossings)
    return errors


@np.errstate(all="ignore")
def error_of_students(common_error: Array, own_over_common: Array, students: Real) -> Array:
    """Compute the error of a vote of equal students, whose fields have a common and an own part.

    The vote is the sign of the common part plus the median of the others, and an even number vote
    as one fewer do. `common_error` is the common part's own, and the ratio is of deviations.
    """
    from scipy.special import erf, owens_t

    # The median m of 2·pairs + 1 Gaussians has a density ∝ (1 − erf(m/√2)²)^pairs·e^(−m²/2).
    pairs = np.floor((np.asarray(students, dtype=float)[..., None] - 1) / 2)
    nodes, node_weights = np.polynomial.legendre.leggauss(96)
    root = (nodes + 1) / 2  # squared below, to crowd the nodes where the integrand bends
    median = 9 * root**2 / np.sqrt(1 + pairs)  # as [..., node], out to where the density is nil
    density = np.exp(pairs * np.log1p(-(erf(median * math.sqrt(0.5)) ** 2)) - median**2 / 2)
    density = np.nan_to_num(density, nan=1.0) * root * node_weights
    shift = np.nan_to_num(median * own_over_common[..., None])
    cotangent = 1 / np.tan(math.pi * common_error[..., None])
    added = 2 * (owens_t(0, cotangent) - owens_t(shift, cotangent))  # to the error, by a shift ±m
    return np.asarray(common_error + (added * density).sum(axis=-1) / density.sum(axis=-1))
