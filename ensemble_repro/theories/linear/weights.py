"""The brothers' weights, which take the theory when they are `optimal`."""

import math

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.linear.decay import decay, scaled
from ensemble_repro.theories.linear.thermodynamic import spread


def weights_of(ensemble: Ensemble) -> Array | None:
    """C_k as [brother, point], or None for infinitely many brothers."""
    if ensemble.brothers.count == math.inf:
        return None
    if ensemble.brothers.weighting == "optimal":
        return _optimal(ensemble)
    return ensemble.brothers.given_weights()


@np.errstate(all="ignore")
def _optimal(ensemble: Ensemble) -> Array:
    """The C_k ≥ 0 of least ε_g at N = ∞, as a non-negative least-squares problem.

    J_k is (1 − e^(−ηt_k))·B̄ plus a scatter that is orthogonal to every teacher. The scatter is
    a Markov chain, so its innovations factor its covariance even where that is singular.
    """
    from scipy.optimize import nnls

    eta, teachers, times = ensemble.eta, ensemble.teachers, ensemble.brothers.times()
    unlearnt = decay(eta, times)
    scatter = spread(ensemble, times, ensemble.students) - teachers.mean_q * unlearnt**2
    length = np.sqrt(np.maximum(teachers.mean_q, 0))
    memory = np.ones_like(scatter * teachers.mean_R)
    memory[1:] = decay(eta, ensemble.brothers.gaps())
    innovation = scatter * np.ones_like(memory)
    innovation[1:] -= memory[1:] ** 2 * scatter[:-1]
    columns = np.broadcast_arrays(
        length * (1 - unlearnt),
        np.sqrt(np.maximum(innovation, 0)),
        memory,
        np.sqrt(ensemble.test_noise(1.0) - ensemble.test_noise(0.0)),
        scaled(teachers.mean_R, 1 / length),
    )
    count = len(times)
    later = np.triu(np.ones((count, count), dtype=bool), 1)
    optimal = []
    for signal, fresh, kept, noise, target in zip(*(column.T for column in columns), strict=True):
        carried = np.triu(np.where(later, kept, 1.0).cumprod(axis=1))
        design = np.vstack([signal, fresh[:, None] * carried, np.diag(noise)])
        wanted = np.zeros(len(design))
        wanted[0] = target[0] if np.isfinite(target[0]) else 0.0
        optimal.append(nnls(design, wanted, maxiter=100 * count)[0])
    return np.array(optimal).T
