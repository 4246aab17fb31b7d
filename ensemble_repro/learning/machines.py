"""The kinds of machine, and how several members give one output: as their mean, or by a vote.

A machine finds its error from the vectors of the members and the truth (the true teacher). An error
here is twice ε_g: the mean squared difference of two outputs, or twice the rate of wrong signs.
A field is a vector's product with the input, plus any noise.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import votes


class Vectors(NamedTuple):
    """Vectors on common orthonormal axes. Any leading axes of the arrays are a batch."""

    truth: Array  # [unit, axis]
    members: Array  # [member, unit, axis]
    weights: Array  # [member]
    truth_noise: Array  # variances
    member_noise: Array


def disagreement(along: Real, across: Real, truth_noise: Real, noise: Real) -> Array:
    """Compute how often a member's noisy sign differs from the truth's, whose length is 1.

    `along` is the member's part along the truth, and `across` the squared length of the rest.
    """
    # It is θ/π for noisy fields at the angle θ, with the variances a = 1 + truth_noise and
    # b = along² + across + noise. In tan θ = √(a·b − along²)/along, along² is cancelled by hand.
    opposite = np.sqrt((across + noise) * (1 + truth_noise) + along**2 * truth_noise)
    has_no_field = (opposite == 0) & (along == 0)  # so it guesses
    return np.where(has_no_field, 0.5, np.arctan2(opposite, along) / math.pi)


def network_error(gram: Array, units: int, weights: Array, noise: Real) -> Array:
    """Compute the error from the Gram matrix of each member's units and then the truth's.

    For Gaussian fields, ⟨erf(a/√2)·erf(b/√2)⟩ is an arcsine (docs/theory.md, Committees).
    """
    # The error is ⟨(Σ shares·outputs)²⟩, where a member's unit has −C_k, and the truth's has 1.
    members = np.repeat(-weights, units, axis=-1)
    truth = np.ones((*members.shape[:-1], gram.shape[-1] - members.shape[-1]))
    shares = np.concatenate([members, truth], axis=-1)
    narrowing = 1 / np.sqrt(1 + np.diagonal(gram, axis1=-2, axis2=-1))
    sines = gram * narrowing[..., :, None] * narrowing[..., None, :]  # C_ab/√((1 + C_aa)(1 + C_bb))
    products = np.arcsin(np.clip(sines, -1, 1)) * (2 / math.pi)
    square = (shares[..., None, :] @ products @ shares[..., None])[..., 0, 0]  # row·matrix·column
    return np.maximum(square, 0) + noise


def _error_of_networks(of: Vectors, points: votes.Points) -> Array:
    """Compute the mean squared error of a weighted sum of networks."""
    *batch, _, units, axes = of.members.shape
    rows = np.concatenate([of.members.reshape(*batch, -1, axes), of.truth], axis=-2)
    noise = of.truth_noise + np.square(of.weights).sum(axis=-1) * of.member_noise
    return network_error(rows @ rows.swapaxes(-1, -2), units, of.weights, noise)


def sign_error(of: Vectors, points: votes.Points) -> Array:
    """Compute twice the chance that one sign, or the vote of several, is wrong."""
    members = of.members[..., 0, :]  # as [member, axis], since a sign has only one unit
    length = np.linalg.norm(of.truth, axis=-1)
    direction = of.truth / length[..., None]
    along = (members * direction).sum(axis=-1)  # as [member]
    across = members - along[..., None] * direction  # as [member, axis]
    # The noises serve all members. The truth's is scaled as for a truth of length 1.
    truth_noise, noise = of.truth_noise[..., None] / length**2, of.member_noise[..., None]
    if of.weights.shape[-1] > 2:
        return 2 * votes.error_of_members(along, across, of.weights, truth_noise, noise, points)
    return 2 * _error_of_one_or_two(along, across, of.weights, truth_noise, noise)


def _error_of_one_or_two(
    along: Array, across: Array, weights: Array, truth_noise: Array, noise: Array
) -> Array:
    """Of one or two members the heavier decides. Equal ones have the mean of their errors."""
    errors = disagreement(along, np.square(across).sum(axis=-1), truth_noise, noise)
    has_field = (along != 0) | across.any(axis=-1) | (noise > 0)
    weights = np.where(has_field, weights, 0.0)  # the others abstain
    is_heaviest = weights >= weights.max(axis=-1, keepdims=True) * (1 - votes.TIE)
    return errors.mean(axis=-1, where=is_heaviest)


def _squared_loss(truth: Array, members: Array, weights: Array) -> Array:
    return (truth - (members * weights).sum(axis=-1)) ** 2


def _sign_loss(truth: Array, members: Array, weights: Array) -> Array:
    margin = (np.sign(members) * weights).sum(axis=-1)
    return 1 - np.sign(truth) * votes.outcome(margin, weights.sum(axis=-1))


def activations(fields: Array) -> Array:
    """Apply `activation` to an array."""
    from scipy.special import erf

    return erf(fields * math.sqrt(0.5))


def activation(x: float) -> float:
    """Compute the output of a network's unit. This and its `slope` are compiled."""
    return math.erf(x * math.sqrt(0.5))


def slope(x: float) -> float:
    return math.sqrt(2 / math.pi) * math.exp(-0.5 * x * x)


@dataclass(frozen=True)
class Machine:
    """A kind of machine, which the teachers and the students both are."""

    name: str
    # The error on Gaussian inputs. A vote asks for standard Gaussian points in so many dimensions.
    # A linear machine has none, since its overlaps give the error.
    error: Callable[[Vectors, votes.Points], Array] | None = field(repr=False)
    # The error on one input, from the truth's noisy output, the members' and their weights.
    loss: Callable[[Array, Array, Array], Array] = field(repr=False)
    # Its error is a squared distance, and the mean of several outputs is that of the mean vector.
    is_linear: bool = False
    # It has several units: v and u are sums of activations, and a unit's f is the rule's step
    # times that unit's slope.
    is_network: bool = False


LINEAR = Machine("linear", None, _squared_loss, is_linear=True)
SIGN = Machine("sign", sign_error, _sign_loss)
ERF_NETWORK = Machine("erf", _error_of_networks, _squared_loss, is_network=True)
