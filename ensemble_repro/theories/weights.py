"""The brothers' weights of least ε_g at N = ∞, as a non-negative least-squares problem."""

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.members import Members, held

MOST_PIVOTS = 30


@np.errstate(all="ignore")
def optimal_weights(ensemble: Ensemble, members: Members) -> Array:
    """As [brother, point]. A sign's error does not depend on their sum, which is then 1."""
    size = batches.size_of(ensemble)
    noises = np.sqrt(ensemble.student_noise) + np.zeros(size)
    optimal = []
    for point, noise in enumerate(noises):
        own = members.at(point)
        if ensemble.rule.linear:
            scales = np.exp(own.log_scale)
            means = own.origin[:, None] + own.mean * scales
            apart = noise * (ensemble.averaging == "outputs")
            optimal.append(_nearest(means, own.innovations().T * scales, apart))
        else:
            means = np.vstack([own.mean, noise / held(own.log_scale)])
            logs = np.log(_nearest(means, own.innovations().T, 0.0)) - own.levels()
            weights = np.exp(logs - logs.max()) if logs.max() > -np.inf else np.ones(len(logs))
            optimal.append(weights / weights.sum())
    return np.array(optimal).T


def _nearest(means: Array, scatters: Array, noise: float) -> Array:
    """The C ≥ 0 that bring the columns' sum nearest to the first axis, each with its own noise."""
    from scipy.optimize import nnls

    design = np.vstack([means, scatters])
    if not np.isfinite(design).all():
        raise InputError(
            "optimal weights need a student that has not diverged; lower eta", "weights"
        )
    count = design.shape[1]
    if count > 32 and (found := _pivoted(design, noise)) is not None:
        return found
    design = np.vstack([design, noise * np.eye(count)])
    return np.asarray(nnls(design, np.eye(1, len(design))[0], maxiter=100 * count)[0])


def _pivoted(design: Array, noise: float) -> Array | None:
    """Many brothers at a time join or leave, where `nnls` moves one. None if that does not end."""
    from scipy.linalg import LinAlgError, cho_factor, cho_solve

    gram, wanted = design.T @ design + noise**2 * np.eye(design.shape[1]), design[0]
    free = np.ones(len(gram), dtype=bool)
    for _ in range(MOST_PIVOTS):
        weights = np.zeros(len(gram))
        try:
            factor = cho_factor(gram[np.ix_(free, free)], check_finite=False)
        except LinAlgError:
            return None
        if factor[0].diagonal().min(initial=1) < 1e-5:  # squaring has cost too many digits
            return None
        weights[free] = cho_solve(factor, wanted[free], check_finite=False)
        wrong = np.where(free, weights < 0, gram @ weights - wanted < -1e-14)
        if not wrong.any():
            return weights
        free ^= wrong
    return None
