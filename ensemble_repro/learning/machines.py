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
    """Compute the error of a weighted sum of networks, each a sum of `units` outputs erf(field/√2).

    `gram` has the overlaps G_ab of all the units: each member's in turn, and then the truth's.
    """
    # The error is ⟨(Σ share·output)²⟩ over units. Member k's have the share −C_k; the truth's, 1.
    members = np.repeat(-weights, units, axis=-1)
    truth = np.ones((*members.shape[:-1], gram.shape[-1] - members.shape[-1]))
    shares = np.concatenate([members, truth], axis=-1)
    scales = 1 / np.sqrt(1 + np.diagonal(gram, axis1=-2, axis2=-1))
    sines = gram * scales[..., :, None] * scales[..., None, :]  # G_ab/√((1 + G_aa)(1 + G_bb))
    products = np.arcsin(np.clip(sines, -1, 1)) * (2 / math.pi)  # ⟨output_a·output_b⟩
    square = (shares[..., None, :] @ products @ shares[..., None])[..., 0, 0]  # row·matrix·column
    return np.maximum(square, 0) + noise


def _error_of_networks(of: Vectors, points: votes.Points) -> Array:
    """Compute the mean squared error of a weighted sum of networks. Only a vote needs `points`."""
    *batch, _, units, axes = of.members.shape
    rows = np.concatenate([of.members.reshape(*batch, -1, axes), of.truth], axis=-2)  # one per unit
    noise = of.truth_noise + np.square(of.weights).sum(axis=-1) * of.member_noise
    return network_error(rows @ rows.swapaxes(-1, -2), units, of.weights, noise)


def sign_error(of: Vectors, points: votes.Points) -> Array:
    """Compute twice the chance that one sign, or the vote of several, is wrong."""
    members = of.members[..., 0, :]  # as [member, axis], since a sign has only one unit
    length = np.linalg.norm(of.truth, axis=-1)
    direction = of.truth / length[..., None]
    along = (members * direction).sum(axis=-1)  # as [member]
    across = members - along[..., None] * direction  # as [member, axis]
    # Give both noise variances an axis for the members, and rescale the truth's to a length of 1.
    truth_noise, noise = of.truth_noise[..., None] / length**2, of.member_noise[..., None]
    if of.weights.shape[-1] > 2:
        return 2 * votes.error_of_members(along, across, of.weights, truth_noise, noise, points)
    return 2 * _error_of_one_or_two(along, across, of.weights, truth_noise, noise)


def _error_of_one_or_two(
    along: Array, across: Array, weights: Array, truth_noise: Array, noise: Array
) -> Array:
    """Compute the error of a vote of one or two: the heavier one's, or the mean if they tie."""
    errors = disagreement(along, np.square(across).sum(axis=-1), truth_noise, noise)
    has_field = (along != 0) | across.any(axis=-1) | (noise > 0)
    weights = np.where(has_field, weights, 0.0)  # the others abstain
    is_heaviest = weights >= weights.max(axis=-1, keepdims=True) * (1 - votes.TIE)
    return errors.mean(axis=-1, where=is_heaviest)


def _squared_loss(truth: Array, members: Array, weights: Array) -> Array:
    return (truth - (members * weights).sum(axis=-1)) ** 2


def _sign_loss(truth: Array, members: Array, weights: Array) -> Array:
    """Score the members' vote on one input: 0 if it has the truth's sign, 2 if not, 1 if tied."""
    margin = (np.sign(members) * weights).sum(axis=-1)
    return 1 - np.sign(truth) * votes.outcome(margin, weights.sum(axis=-1))


def activations(fields: Array) -> Array:
    """Compute the outputs erf(field/√2) of a network's units."""
    from scipy.special import erf

    return erf(fields * math.sqrt(0.5))


def activation(x: float) -> float:
    """Compute the output of a network's unit. This and its `slope` are compiled."""
    return math.erf(x * math.sqrt(0.5))


def slope(x: float) -> float:
    return math.sqrt(2 / math.pi) * math.exp(-0.5 * x * x)  # the derivative of erf(x/√2)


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
