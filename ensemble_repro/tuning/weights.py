"""The brothers' weights of least ε_g. See docs/theory.md, "The best rate and weights"."""

import math

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.status import advance
from ensemble_repro.theories.members import BrotherMoments, Members, bounded_scale
from ensemble_repro.theories.selection import where_chosen
from ensemble_repro.theories.teacher_basis import vectors_with

# A brother whose squared length is past this has diverged, and gets no weight.
DIVERGED_SQUARE = 1e100


@np.errstate(all="ignore")
def weights_of(ensemble: Ensemble) -> Array | None:
    """Compute the C_k as [brother, point], or None for infinitely many brothers."""
    if ensemble.brothers.count == math.inf:
        return None
    if not ensemble.brothers.is_optimal:
        return ensemble.brothers.given_weights()
    ensemble, theory = where_chosen(ensemble)
    size = batches.size_of(ensemble)
    weights = np.empty((int(ensemble.brothers.count), size))
    noises = ensemble.student_noise + np.zeros(size)
    own_noises = noises if ensemble.averaging == "outputs" else np.zeros(size)
    if ensemble.spectra:
        from ensemble_repro.theories.regression.weights import brother_moments  # slow to import

        for point, moments in brother_moments(ensemble):
            weights[:, point] = least_squares(moments, own_noises[point])
        return weights
    assert theory.members
    members = theory.members(ensemble)
    for point in range(size):
        own = members.at(point)
        if ensemble.machine.is_linear:
            scales = np.exp(own.log_scale)
            moments = own.moments(own.origin[:, None] + own.mean * scales, scales)
            weights[:, point] = least_squares(moments, own_noises[point])
        else:
            weights[:, point] = _of_least_angle(own, noises[point])
        advance(1 / size)
    return weights


def least_squares(brothers: BrotherMoments, noise: float) -> Array:
    """Find the C ≥ 0 with the least mean |ΣC_k·J_k − A|² + noise·ΣC_k²."""
    from scipy.optimize import nnls

    weights = np.zeros(len(brothers.squares))
    usable = np.flatnonzero((brothers.squares > 0) & (brothers.squares < DIVERGED_SQUARE))
    if len(usable):
        covariances = brothers.covariances[np.ix_(usable, usable)] + noise * np.eye(len(usable))
        vectors = np.vstack([brothers.means[:, usable], vectors_with(covariances)])
        truth = np.pad(brothers.truth, (0, len(vectors) - len(brothers.truth)))
        lengths = np.linalg.norm(vectors, axis=0)
        weights[usable] = nnls(vectors / lengths, truth, maxiter=100 * len(usable))[0] / lengths
    return weights


def _of_least_angle(own: Members, noise: float) -> Array:
    """Find the weights with sum 1 whose noisy field has the largest cosine to the truth's.

    For a sign, a larger sum changes nothing or, if the student has noise, always helps.
    """
    # With that sum, the noise acts as one more axis, on which all the brothers are alike.
    means = np.vstack([own.mean, math.sqrt(noise) / bounded_scale(own.log_scale)])
    lengths = np.sqrt(np.square(means).sum(axis=0) + own.scatter)
    scales = np.where(lengths > 0, 1 / lengths, 0.0)
    cosines = means[0] * scales
    if cosines.max() > 0:
        # The nearest point of a cone is also the one at the least angle.
        unit_weights = least_squares(own.moments(means * scales, scales), 0.0)
        if unit_weights.any():
            logs = np.log(unit_weights * scales) - own.relative_log_scales()
            weights = np.exp(logs - logs.max())
            return np.asarray(weights / weights.sum())
    # Where all point away from the truth, mixing them only makes that surer.
    return np.where(np.arange(len(cosines)) == cosines.argmax(), 1.0, 0.0)
