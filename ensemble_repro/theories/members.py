"""From what a theory knows of each brother to the overlaps and the error of their ensemble.

Members are the brothers or students that are combined into V. Vectors are written on orthonormal
axes, of which the true teacher A is the first. See docs/theory.md, "Closed forms" and "Any rule".
`multiply(a, b)` is a·b with 0·∞ = 0, and `weights` are the C_k, or None for infinitely many.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.kinds.rounding import SAME_NUMBER
from ensemble_repro.learning import votes
from ensemble_repro.learning.batches import per_point
from ensemble_repro.learning.brothers import endless_squared_weights, total_weight
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.machines import Vectors, disagreement, sign_error
from ensemble_repro.learning.observables import LARGEST_LOG_LENGTH, Overlaps, assemble
from ensemble_repro.status import advance
from ensemble_repro.theories.relaxation import combined_scatter, inf_if_diverged, multiply


class Members(NamedTuple):
    """A brother is origin + e^log_scale·(mean + ξ). Arrays end in [brother, point].

    Its random part ξ is orthogonal to the teachers, and is `memory` times the previous brother's
    plus a new part. `scatter` is ξ·ξ, and `growth` is the rise in log_scale between brothers.
    """

    mean_teacher: Array  # [axis, point], as is the origin
    origin: Array
    mean: Array  # [axis, brother, point]
    scatter: Array  # ξ·ξ
    own: Array  # the part of that which a student does not share with the others
    memory: Array  # ξ·ξ′/ξ·ξ, from each brother to the next
    log_scale: Array = np.zeros((1, 1))
    growth: Array = np.zeros((0, 1))  # known even where the scale itself is infinite

    def relative_log_scales(self) -> Array:
        """Compute each brother's log scale, measured from the first one's."""
        growth = np.clip(np.nan_to_num(self.growth), -1e4, 1e4)  # e^10000 acts as infinity does
        return np.insert(growth, 0, 0.0, axis=0).cumsum(axis=0)

    def at(self, point: int) -> "Members":
        """Select one point. An array whose last axis has length 1 is shared by all the points."""
        return Members(*(each[..., point % each.shape[-1]] for each in self))

    def scatter_vectors(self) -> Array:
        """Write, at one point, each brother's ξ as a column: ξ_k = memory·ξ_(k−1) + a new part."""
        new_squares = self.scatter.copy()  # brother k's new part lies along axis k
        new_squares[1:] -= multiply(self.memory**2, self.scatter[:-1])
        columns = np.diag(np.sqrt(np.maximum(new_squares, 0)))
        for k, memory in enumerate(self.memory, start=1):
            columns[:k, k] = memory * columns[:k, k - 1]
        return columns


class Combined(NamedTuple):
    """The combined vector: ΣC_k·origin + e^log_scale·(mean + ξ)."""

    log_scale: Real
    mean: Array  # [axis, point]
    scatter: Array


def bounded_scale(log_scale: Real) -> Array:
    """Compute e^log_scale, clipped so that it neither overflows nor underflows."""
    return np.exp(np.clip(log_scale, -LARGEST_LOG_LENGTH, LARGEST_LOG_LENGTH))


def combined(ensemble: Ensemble, members: Members, weights: Array) -> Combined:
    """Sum the members with their weights (T Eq. 34)."""
    log_scale, weights = _without_scales(members, weights)
    # Averaging the students keeps the scatter that they share, and 1/students of each one's own.
    common = 0.0 if ensemble.own_examples else members.scatter - members.own
    scatter = np.maximum(common + multiply(members.own, 1 / ensemble.students), 0)
    mean = multiply(weights, members.mean).sum(axis=1)
    return Combined(log_scale, mean, scatter=combined_scatter(weights, scatter, members.memory))


def _without_scales(members: Members, weights: Array) -> tuple[Real, Array]:
    """Write each C_k·e^(log_scale_k) as e^L·c_k, so that no c_k overflows. Return L and the c_k."""
    if not members.log_scale.any():
        return 0.0, weights
    log_weights = per_point(np.log(weights), members.log_scale.shape)
    # The scales themselves may be infinite, so the terms are compared by their relative scales.
    logs = log_weights + members.relative_log_scales()  # as [brother, point]
    largest, points = logs.argmax(axis=0), np.arange(logs.shape[1])  # L is that of the largest term
    L = (log_weights + members.log_scale)[largest, points]
    return L, np.nan_to_num(np.exp(logs - logs[largest, points]))  # NaN if all weights are 0


def _from_origin(origin: Array, offset: Array) -> Array:
    """Compute origin + offset, with an exact 0 wherever the two cancel but for rounding."""
    total = origin + offset
    return np.where(abs(total) < SAME_NUMBER * abs(origin), 0.0, total)


def overlaps(ensemble: Ensemble, members: Members, V: Combined, weights: Array | None) -> Overlaps:
    """Compute the overlaps and the error of V = ΣC_k·origin + e^log_scale·(V.mean + random ξ)."""
    # If the output is a sign, only V's direction matters, so V is rescaled to fit in floats.
    scale = np.exp(V.log_scale) if ensemble.machine.is_linear else bounded_scale(V.log_scale)
    origin = members.origin if weights is None else total_weight(weights) * members.origin
    offset, xi_xi = multiply(V.mean, scale), multiply(V.scatter, scale**2)
    mean, A = _from_origin(origin, offset), np.eye(len(offset), 1)  # V = mean + ξ
    r, r_B = mean[0], multiply(members.mean_teacher, mean).sum(axis=0)
    l2 = inf_if_diverged(np.square(mean).sum(axis=0) + xi_xi)
    distance = inf_if_diverged(np.square(origin - A + offset).sum(axis=0) + xi_xi)
    known = _overlaps_of_first_and_last(ensemble, members)  # only a vote needs the other members
    if not ensemble.machine.is_linear:  # a linear machine's errors follow from the distance
        across = np.square(mean[1:]).sum(axis=0) + xi_xi  # V's squared length orthogonal to A
        known["error"] = _sign_error(ensemble, members, weights, r, across)
        known["error_B"] = _error_of_sign_teachers(ensemble)
        # The log of the factor by which V was shortened above. Rounding makes it 0 if it was not.
        known["log_scale"] = np.where(l2 == 0, 0.0, np.round(V.log_scale - np.log(scale), 12))
    return assemble(ensemble, weights, r=r, r_B=r_B, l2=l2, distance=distance, **known)


def _overlaps_of_first_and_last(ensemble: Ensemble, members: Members) -> dict[str, Array]:
    """Compute J·J′, J·J and J′·J′, for the first member J and the last one J′."""
    first_scale, last_scale = bounded_scale(members.log_scale[[0, -1]])
    first = _from_origin(members.origin, first_scale * members.mean[:, 0])
    last = _from_origin(members.origin, last_scale * members.mean[:, -1])
    # Two students have only part of their scatter in common, but a student's brothers inherit all.
    unshared = np.where(ensemble.students == 1, 0.0, members.own[0])
    xi_first_xi_last = multiply(members.scatter[0] - unshared, members.memory.prod(axis=0))
    return {
        "Q": (first * last).sum(axis=0) + first_scale * last_scale * xi_first_xi_last,
        "l2_first": np.square(first).sum(axis=0) + first_scale**2 * members.scatter[0],
        "l2_last": np.square(last).sum(axis=0) + last_scale**2 * members.scatter[-1],
    }


def _sign_error(
    ensemble: Ensemble, members: Members, weights: Array | None, along: Array, across: Array
) -> Array:
    """Compute twice the error of V's sign or the vote, for along = V·A, across = V·V − along²."""
    truth_noise, noise = ensemble.target_noise, ensemble.student_noise
    if not ensemble.keeps_members:  # there is no vote, only the sign of V
        return 2 * disagreement(along, across, truth_noise, noise)
    if weights is None:  # infinitely many voters average out their differences and their noise
        return 2 * disagreement(along, across, truth_noise, noise=0.0)
    if np.all(ensemble.students == 1):
        return _vote_of_brothers(ensemble, members, weights, len(along))
    return _vote_of_students(ensemble, members)


def _vote_of_students(ensemble: Ensemble, members: Members) -> Array:
    """Compute twice the error of a vote of students. One or two do just as well as one alone."""
    scale, mean = bounded_scale(members.log_scale[0]), members.mean[:, 0]
    # mean[0] lies along A. The rest of J·x has a variance that all share, and one of J's own.
    common = np.square(mean[1:]).sum(axis=0) + np.maximum(members.scatter[0] - members.own[0], 0)
    own = members.own[0] + ensemble.student_noise / scale**2
    error_of_one = disagreement(mean[0], common, ensemble.target_noise, noise=own)
    error_of_common = disagreement(mean[0], common, ensemble.target_noise, noise=0.0)
    own_over_common = np.sqrt(own / (mean[0] ** 2 + common))
    error_of_vote = votes.error_of_students(error_of_common, own_over_common, ensemble.students)
    return 2 * np.where(ensemble.students <= 2, error_of_one, error_of_vote)


def _vote_of_brothers(ensemble: Ensemble, members: Members, weights: Array, size: int) -> Array:
    """Write each point's brothers as vectors, and compute their vote's error as for a run."""
    errors, weights = np.empty(size), per_point(weights, size)
    truth_noise = per_point(ensemble.target_noise, size)
    noise = per_point(ensemble.student_noise, size)
    samples = partial(votes.sobol_points, is_rough=ensemble.theory_tolerance > 0)
    for point in range(size):
        one = members.at(point)
        columns = np.vstack([one.mean, one.scatter_vectors()]) * bounded_scale(one.log_scale)
        A, brothers = np.eye(1, len(columns)), columns.T[:, None]  # as [brother, 1 unit, axis]
        vote = Vectors(A, brothers, weights[:, point], truth_noise[point], noise[point])
        errors[point] = sign_error(vote, samples)
        advance(0.0)  # stop here if cancelled; the progress bar has already counted this point
    return errors


def _error_of_sign_teachers(ensemble: Ensemble) -> Array:
    """Compute twice the chance that a teacher's sign is wrong, averaged over the teachers."""
    R, noise = (  # as [teacher, point]; a tuple is over the teachers, and an array over the points
        np.array(each)[:, None] if isinstance(each, tuple) else np.atleast_2d(each)
        for each in (ensemble.teachers.R, ensemble.teachers.noise)
    )
    return 2 * disagreement(R, 1 - R**2, ensemble.target_noise, noise).mean(axis=0)


def kept_share(ratio: Real, memory: Real) -> Array:
    """Compute |ΣC_k·ξ_k|²/|ξ|² for infinitely many brothers, whose random parts ξ are equally long.

    Brothers n apart have ξ·ξ′ = memoryⁿ·|ξ|², and the earlier weighs ratioⁿ times the later.
    """
    x = ratio * memory  # summed over all pairs, the share is ΣC_k²·(1 + 2x + 2x² + …)
    share = endless_squared_weights(ratio) * (1 + x) / (1 - x)
    return np.where(memory == 1, 1.0, share)  # if all have the same ξ, so has their mean
