"""The brothers' weights of least ε_g at N = ∞, as a non-negative least-squares problem."""

import math

import numpy as np

from ensemble_repro.errors import PointError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.status import advance
from ensemble_repro.theories.members import Members, bounded_scale
from ensemble_repro.theories.selection import where_chosen

# Pivoting pays from so many brothers on, and is given up after so many steps.
FEWEST_PIVOTED, MOST_PIVOTS = 32, 40


def weights_of(ensemble: Ensemble) -> Array | None:
    """Compute the C_k as [brother, point], or None for infinitely many brothers."""
    if ensemble.brothers.count == math.inf:
        return None
    if not ensemble.brothers.is_optimal:
        return ensemble.brothers.given_weights()
    if ensemble.spectra:
        from ensemble_repro.theories.regression import weights  # it loads the compiler

        return weights.optimal_weights(ensemble)
    large, theory = where_chosen(ensemble)
    assert theory.members
    return optimal_weights(large, theory.members(large))


@np.errstate(all="ignore")
def optimal_weights(ensemble: Ensemble, members: Members) -> Array:
    """Compute the weights as [brother, point].

    Those of linear machines may have any sum. Those of signs are the best that sum to 1: a larger
    sum changes nothing or, if the student has noise, always helps.
    """
    noises = np.sqrt(ensemble.student_noise) + np.zeros(batches.size_of(ensemble))
    optimal, guess = [], np.ones(len(members.scatter))
    for point, noise in enumerate(noises):
        own = members.at(point)
        if ensemble.machine.is_linear:
            scales = np.exp(own.log_scale)
            means = own.origin[:, None] + own.mean * scales
            if not (np.isfinite(means).all() and np.isfinite(scales**2 * own.scatter).all()):
                reason = "optimal weights need a student that has not diverged; lower eta"
                raise PointError(reason, "weights", point)
            own_noise = noise if ensemble.averaging == "outputs" else 0.0
            guess = _nearest(own, scales, means, own_noise, guess)
        else:
            guess = _of_least_angle(own, noise, guess)
        optimal.append(guess)
        advance(1 / len(noises))
    return np.array(optimal).T


def _of_least_angle(own: Members, noise: float, guess: Array) -> Array:
    """Find the weights with sum 1 whose noisy field has the largest cosine to the truth's."""
    # With that sum, the noise acts as one more axis, on which all the brothers are alike.
    means = np.vstack([own.mean, noise / bounded_scale(own.log_scale)])
    lengths = np.sqrt(np.square(means).sum(axis=0) + own.scatter)
    scales = np.where(lengths > 0, 1 / lengths, 0.0)
    cosines = means[0] * scales
    if cosines.max() > 0:
        # The nearest point of a cone is also the one at the least angle.
        unit_weights = _nearest(own, scales, means * scales, 0.0, guess)
        if unit_weights.any():
            logs = np.log(unit_weights * scales) - own.relative_log_scales()
            weights = np.exp(logs - logs.max())
            return np.asarray(weights / weights.sum())
    # Where all point away from the truth, mixing them only makes that surer.
    return np.where(np.arange(len(cosines)) == cosines.argmax(), 1.0, 0.0)


def _nearest(own: Members, scales: Array, means: Array, noise: float, guess: Array) -> Array:
    """Find the C ≥ 0 that bring the brothers' sum nearest to A, if each adds a noise of its own."""
    from scipy.optimize import nnls

    if len(guess) >= FEWEST_PIVOTED:
        gram = own.memory_matrix()
        gram *= np.outer(scales, scales * own.scatter)
        gram += means.T @ means
        gram[np.diag_indices(len(gram))] += noise**2
        if (found := _pivoted(gram, means[0], guess > 0)) is not None:
            return found
    design = np.vstack([means, own.scatter_vectors().T * scales, noise * np.eye(len(guess))])
    return np.asarray(nnls(design, np.eye(1, len(design))[0], maxiter=100 * len(guess))[0])


def _pivoted(lower: Array, wanted: Array, free: Array) -> Array | None:
    """Solve the problem of `_nearest` from the lower half of the Gram matrix, by block pivoting.

    Many brothers at a time join or leave the `free` ones, where `nnls` moves one. Returns None if
    that does not end, or if squaring has cost too many digits.
    """
    from scipy.linalg import blas, lapack

    for _ in range(MOST_PIVOTS):
        weights = np.zeros(len(lower))
        if free.any():
            factor, weights[free], failed = lapack.dposv(lower[free][:, free].T, wanted[free])
            if failed or factor.diagonal().min() < 1e-5:
                return None
        wrong = np.where(free, weights < 0, blas.dsymv(1.0, lower.T, weights) - wanted < -1e-14)
        if not wrong.any():
            return weights
        free = free ^ wrong
    return None
