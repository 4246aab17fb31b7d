"""From what a theory knows of each brother to the overlaps and the error of their ensemble.

Members are the brothers or students that are combined into V. Vectors are written on orthonormal
axes, of which the true teacher A is the first. See docs/theory.md, "Closed forms" and "Any rule".
`multiply(a, b)` is a·b with 0·∞ = 0, and `weights` are the C_k, or None for infinitely many.
"""

from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.kinds.rounding import SAME_NUMBER
from ensemble_repro.learning import readouts, votes
from ensemble_repro.learning.batches import per_point
from ensemble_repro.learning.brothers import endless_squared_weights, total_weight
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import LARGEST_LOG_LENGTH, Overlaps, assemble
from ensemble_repro.learning.readouts import Vectors
from ensemble_repro.status import advance
from ensemble_repro.theories.relaxation import combined_spread, multiply


class Members(NamedTuple):
    """A brother is origin + e^log_scale·(mean + ξ). Arrays end in [brother, point].

    The scatter ξ is orthogonal to the teachers, and each brother keeps a share of the last one's.
    """

    mean_teacher: Array  # [axis, point], as is the origin
    origin: Array
    mean: Array  # [axis, brother, point]
    scatter: Array  # ξ·ξ
    own: Array  # the part of that which a student does not share with the others
    memory: Array  # ξ·ξ′/ξ·ξ, from each brother to the next
    log_scale: Array = np.zeros((1, 1))
    # Of the log scale, from each brother to the next, even where that scale is infinite.
    growth: Array = np.zeros((0, 1))

    def relative_log_scales(self) -> Array:
        """Compute each brother's log scale, measured from the first one's."""
        growth = np.clip(np.nan_to_num(self.growth), -1e4, 1e4)  # e^10000 acts as infinity does
        return np.asarray(np.insert(growth, 0, 0.0, axis=0).cumsum(axis=0))

    def at(self, point: int) -> "Members":
        """Select one point. An array that has only one serves them all."""
        return Members(*(each[..., point % each.shape[-1]] for each in self))

    def scatter_vectors(self) -> Array:
        """Write, at one point, each brother's ξ as a column: ξ_k = memory·ξ_(k−1) + a new part."""
        new_squares = self.scatter.copy()  # brother k's new part lies along axis k
        new_squares[1:] -= multiply(self.memory**2, self.scatter[:-1])
        is_later = ~np.tri(len(new_squares), dtype=bool)  # as [axis, brother]: brother > axis
        # A later brother keeps the product of the memories since then. An earlier one has none.
        kept = np.where(is_later, np.append(1.0, self.memory), 1.0).cumprod(axis=1)
        return np.asarray(np.triu(kept * np.sqrt(np.maximum(new_squares, 0))[:, None]))


class Combined(NamedTuple):
    """The combined vector: ΣC_k·origin + e^log_scale·(mean + ξ)."""

    log_scale: Real
    mean: Array  # [axis, point]
    scatter: Array


def bounded_scale(log_scale: Real) -> Array:
    """Turn a log scale into a scale that floats can hold, and that acts as the true one does."""
    return np.asarray(np.exp(np.clip(log_scale, -LARGEST_LOG_LENGTH, LARGEST_LOG_LENGTH)))


def combined(ensemble: Ensemble, members: Members, weights: Array) -> Combined:
    """Sum the members with their weights (T Eq. 34), in units of the largest term."""
    log_weights = per_point(np.log(weights), members.log_scale.shape)
    log_terms = log_weights + members.relative_log_scales()  # in logs, as scales may overflow
    shares = np.exp(np.nan_to_num(log_terms - log_terms.max(axis=0), nan=-np.inf))
    largest = log_terms.argmax(axis=0)[None]  # at each point, the brother whose share is 1
    log_scale = np.take_along_axis(log_weights + members.log_scale, largest, axis=0)
    # The students' mean keeps the ξ·ξ that they have in common, and 1/students of each one's own.
    common = 0.0 if ensemble.own_examples else members.scatter - members.own
    scatter = np.maximum(common + multiply(members.own, 1 / ensemble.students), 0)
    mean = multiply(shares, members.mean).sum(axis=1)
    return Combined(log_scale[0], mean, combined_spread(shares, scatter, members.memory))


def _from_origin(origin: Array, moved: Array) -> Array:
    """Add two vectors. Where they cancel, rounding must not leave a direction behind."""
    total = origin + moved
    return np.where(abs(total) < SAME_NUMBER * abs(origin), 0.0, total)


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, members: Members, V: Combined, weights: Array | None) -> Overlaps:
    """Compute the overlaps of V = ΣC_k·J_k and its error. Only a vote needs all the members."""
    is_linear = ensemble.machine.is_linear  # if not, it is a sign, for which V may be rescaled
    scale = np.exp(V.log_scale) if is_linear else bounded_scale(V.log_scale)
    centre = members.origin if weights is None else total_weight(weights) * members.origin
    moved = multiply(V.mean, scale)
    mean, scatter = _from_origin(centre, moved), multiply(V.scatter, scale**2)  # V = mean + ξ
    A = np.eye(len(mean), 1)
    r, r_B = mean[0], multiply(members.mean_teacher, mean).sum(axis=0)
    l2, distance = _squared_length(mean, scatter), _squared_length(centre - A + moved, scatter)
    of_members = _overlaps_of_first_and_last(ensemble, members)
    found = assemble(ensemble, weights, r=r, r_B=r_B, l2=l2, distance=distance, **of_members)
    if is_linear:
        return found
    across = np.square(mean[1:]).sum(axis=0) + scatter  # V's squared length orthogonal to A
    return found._replace(
        error=_sign_error(ensemble, members, weights, mean[0], across),
        error_B=_error_of_sign_teachers(ensemble),
        log_scale=np.where(l2 == 0, 0.0, V.log_scale - np.log(scale)).round(12),
    )


def _squared_length(mean: Array, scatter: Array) -> Array:
    """Compute |mean + ξ|², which is infinite where a diverging student has left a NaN."""
    square = np.square(mean).sum(axis=0) + scatter
    return np.where(np.isnan(square), np.inf, square)


def _overlaps_of_first_and_last(ensemble: Ensemble, members: Members) -> dict[str, Array]:
    """Compute J·J′, J·J and J′·J′, for the first member J and the last one J′."""
    first_scale, last_scale = bounded_scale(members.log_scale[[0, -1]])
    first = _from_origin(members.origin, first_scale * members.mean[:, 0])
    last = _from_origin(members.origin, last_scale * members.mean[:, -1])
    unshared = np.where(ensemble.students == 1, 0.0, members.own[0])  # brothers share all of ξ
    xi_first_xi_last = multiply(members.scatter[0] - unshared, members.memory.prod(axis=0))
    return {
        "Q": (first * last).sum(axis=0) + first_scale * last_scale * xi_first_xi_last,
        "l2_first": np.square(first).sum(axis=0) + first_scale**2 * members.scatter[0],
        "l2_last": np.square(last).sum(axis=0) + last_scale**2 * members.scatter[-1],
    }


def _sign_error(
    ensemble: Ensemble, members: Members, weights: Array | None, along: Array, across: Array
) -> Array:
    """Compute twice the chance that the sign of V, or the members' vote, is wrong."""
    truth_noise, noise = ensemble.target_noise, ensemble.student_noise
    if not ensemble.readout.keeps_members:  # there is no vote, only the sign of V
        return 2 * readouts.disagreement(along, across, truth_noise, noise)
    if weights is None:  # what each brother has of its own, noise included, is voted away
        return 2 * readouts.disagreement(along, across, truth_noise, 0.0)
    if np.all(ensemble.students == 1):
        return _vote_of_brothers(ensemble, members, weights, len(along))
    return _vote_of_students(ensemble, members)


def _vote_of_students(ensemble: Ensemble, members: Members) -> Array:
    """Compute twice the error of a vote of students. One or two do just as well as one alone."""
    scale, mean = bounded_scale(members.log_scale[0]), members.mean[:, 0]
    # Across A, a student's field has a variance that is common to all, and one of its own.
    common = np.square(mean[1:]).sum(axis=0) + np.maximum(members.scatter[0] - members.own[0], 0)
    own = members.own[0] + ensemble.student_noise / scale**2
    error_of_one = readouts.disagreement(mean[0], common, ensemble.target_noise, noise=own)
    error_of_common = readouts.disagreement(mean[0], common, ensemble.target_noise, noise=0.0)
    own_over_common = np.sqrt(own / (mean[0] ** 2 + common))
    error_of_vote = votes.error_of_students(error_of_common, own_over_common, ensemble.students)
    return 2 * np.where(ensemble.students <= 2, error_of_one, error_of_vote)


def _vote_of_brothers(ensemble: Ensemble, members: Members, weights: Array, size: int) -> Array:
    """Write each point's brothers as vectors, and compute their vote's error as for a run."""
    errors, weights = np.empty(size), per_point(weights, size)
    truth_noise = per_point(ensemble.target_noise, size)
    noise = per_point(ensemble.student_noise, size)
    samples = votes.few_sobol_points if ensemble.theory_tolerance else votes.sobol_points
    for point in range(size):
        one = members.at(point)
        columns = np.vstack([one.mean, one.scatter_vectors()]) * bounded_scale(one.log_scale)
        truth, brothers = np.eye(1, len(columns)), columns.T[:, None]  # as [brother, 1 unit, axis]
        vote = Vectors(truth, brothers, weights[:, point], truth_noise[point], noise[point])
        errors[point] = ensemble.readout.error(vote, samples)
        advance(0.0)  # the integration has counted this point
    return errors


def _error_of_sign_teachers(ensemble: Ensemble) -> Array:
    """Compute twice the chance that a teacher's sign is wrong, from arrays as [teacher, point]."""
    teachers = ensemble.teachers
    R, noise = (  # a tuple is over the teachers, and an array over the points
        np.array(each)[:, None] if isinstance(each, tuple) else np.atleast_2d(each)
        for each in (teachers.R, teachers.noise)
    )
    errors = readouts.disagreement(R, 1 - R**2, ensemble.target_noise, noise)
    return np.asarray(2 * errors.mean(axis=0))


def kept_share(ratio: Real, memory: Real) -> Array:
    """Compute |ΣC_k·ξ_k|²/|ξ|²: the share of a steady ξ·ξ that endless brothers' mean keeps.

    Brothers n apart have ξ·ξ′ = memoryⁿ·|ξ|², and the earlier weighs ratioⁿ times the later.
    """
    x = ratio * memory  # summed over all pairs, the share is ΣC_k²·(1 + 2x + 2x² + …)
    share = endless_squared_weights(ratio) * (1 + x) / (1 - x)
    return np.where(memory == 1, 1.0, share)  # if all have the same ξ, so has their mean
