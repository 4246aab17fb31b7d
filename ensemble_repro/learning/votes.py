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

    `along` is [..., member], and `across` is [..., member, axis]. Let z be the best linear guess
    of y, the truth's noisy field, from the members' fields. As z grows, each member changes sign at
    one z, its crossing. The crossings are sampled, and z and y are integrated exactly.
    """
    slopes = along / np.sqrt(1 + truth_noise)  # a field is slope·y + a rest, where ⟨y²⟩ = 1
    rests = _rests(slopes, across, truth_noise, noise)
    lengths = np.hypot(slopes, np.linalg.norm(rests, axis=-1))  # a sign ignores them, so divide
    rests, slopes = np.nan_to_num(rests / lengths[..., None]), np.nan_to_num(slopes / lengths)
    slopes = np.where(slopes == 0, 1e-100, slopes)  # they are divided by
    matrices, sharpness = _crossing_matrices(slopes[..., None, :], rests)
    signed_weights = np.where(lengths > 0, weights * np.sign(slopes), 0.0)  # a field of 0 abstains
    errors = np.empty(along.shape[:-1])
    for vote in np.ndindex(errors.shape):
        crossings = points(along.shape[-1]) @ matrices[vote]
        errors[vote] = _mean_error(crossings, signed_weights[vote], sharpness[vote].item())
    return errors


def _rests(slopes: Array, across: Array, truth_noise: Array, noise: Array) -> Array:
    """Write each field's rest as a vector: `across`, an axis for y's noise, and one for its own."""
    from_truth_noise = (slopes * np.sqrt(truth_noise))[..., None]
    own_noise = np.sqrt(np.broadcast_to(noise, slopes.shape))[..., None] * np.eye(slopes.shape[-1])
    return np.concatenate([across, from_truth_noise, own_noise], axis=-1)


def _crossing_matrices(slopes: Array, rests: Array) -> tuple[Array, Array]:
    """Find the M with crossings = g·M for a standard Gaussian row g, and z's signal over noise.

    The fields are the row y·slopes + g·root, where root² is the rests' covariance. The best guess
    of y is y + g·guess/|guess|², with guess = slopes·root⁻¹, and z is that over its deviation.
    """
    axes, deviations, _ = np.linalg.svd(rests, full_matrices=False)
    deviations = np.hypot(deviations, LEAST_REST)[..., None, :]
    root = (axes * deviations) @ axes.mT  # the symmetric root is the same on any processor
    guess = (slopes @ axes / deviations) @ axes.mT
    sharpness = np.linalg.norm(guess, axis=-1, keepdims=True)
    apart_from_z = root - guess.mT * slopes / sharpness**2  # fields = z·slopes_in_z + g·this
    slopes_in_z = slopes * np.sqrt(1 + sharpness**-2)
    return apart_from_z / slopes_in_z, sharpness  # no minus sign, since −g is as likely as g


def _mean_error(crossings: Array, signed_weights: Array, sharpness: float) -> float:
    """Average 1/2 − Σ jump·T(z, sharpness) over the samples. `crossings` is [sample, member].

    The sum is over the z at which the vote's outcome jumps, and T is Owen's function.
    """
    from scipy.special import owens_t

    order = crossings.argsort(axis=1)  # passing a crossing turns a member's −weight into +weight
    margins = (2 * signed_weights)[order].cumsum(axis=1) - signed_weights.sum()
    outcomes = outcome(margins, whole=abs(signed_weights).sum())
    jumps = np.diff(outcomes, axis=1, prepend=-outcomes[:, -1:])  # z = −∞ is opposite to z = ∞
    sample, place = np.nonzero(jumps)
    z = crossings[sample, order[sample, place]]
    return float(0.5 - (jumps[sample, place] * owens_t(z, sharpness)).sum() / len(crossings))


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
