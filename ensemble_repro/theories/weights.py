"""The brothers' weights of least ε_g at N = ∞, as a non-negative least-squares problem."""

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.members import Members, held

# Pivoting pays from so many brothers on, and is given up after so many steps.
FEWEST_PIVOTED, MOST_PIVOTS = 32, 40


@np.errstate(all="ignore")
def optimal_weights(ensemble: Ensemble, members: Members) -> Array:
    """As [brother, point]. A sign's error does not depend on their sum, which is then 1."""
    noises = np.sqrt(ensemble.student_noise) + np.zeros(batches.size_of(ensemble))
    optimal, found = [], np.ones(len(members.scatter))
    for point, noise in enumerate(noises):
        own = members.at(point)
        if ensemble.machine.is_linear:
            scales = np.exp(own.log_scale)
            means = own.origin[:, None] + own.mean * scales
            found = _nearest(own, scales, means, noise * (ensemble.averaging == "outputs"), found)
            optimal.append(found)
        else:
            means = np.vstack([own.mean, noise / held(own.log_scale)])
            found = _nearest(own, np.ones(len(found)), means, 0.0, found)
            logs = np.log(found) - own.levels()
            weights = np.exp(logs - logs.max()) if found.any() else np.ones(len(logs))
            optimal.append(weights / weights.sum())
    return np.array(optimal).T


def _nearest(own: Members, scales: Array, means: Array, noise: float, guess: Array) -> Array:
    """The C ≥ 0 that bring the brothers' sum nearest to A, if each adds a noise of its own."""
    from scipy.optimize import nnls

    if not (np.isfinite(means).all() and np.isfinite(scales**2 * own.scatter).all()):
        raise InputError(
            "optimal weights need a student that has not diverged; lower eta", "weights"
        )
    if len(guess) >= FEWEST_PIVOTED:
        gram = own.carried()
        gram *= np.outer(scales, scales * own.scatter)
        gram += means.T @ means
        gram.flat[:: len(gram) + 1] += noise**2
        if (found := _pivoted(gram, means[0], guess > 0)) is not None:
            return found
    design = np.vstack([means, own.innovations().T * scales, noise * np.eye(len(guess))])
    return np.asarray(nnls(design, np.eye(1, len(design))[0], maxiter=100 * len(guess))[0])


def _pivoted(lower: Array, wanted: Array, free: Array) -> Array | None:
    """From the Gram matrix's lower half. Many brothers at a time join or leave, where `nnls` moves
    one. None if that does not end, or if squaring has cost too many digits."""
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
