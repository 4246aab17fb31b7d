"""The brothers' weights of least ε_g. See docs/theory.md, "The best rate and weights"."""

import math

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.status import advance
from ensemble_repro.theories.members import Members, bounded_scale
from ensemble_repro.theories.selection import where_chosen
from ensemble_repro.theories.teacher_basis import vectors_with

# A brother whose squared length is past this has diverged, and gets no weight.
DIVERGED_SQUARE = 1e100
FIRST_AXIS = np.ones(1)  # where A lies among the axes of `Members`


@np.errstate(all="ignore")
def weights_of(ensemble: Ensemble) -> Array | None:
    """Return the given or optimal C_k as [brother, point], or None for infinitely many brothers."""
    if ensemble.brothers.count == math.inf:
        return None
    if not ensemble.brothers.is_optimal:
        return ensemble.brothers.given_weights()
    ensemble, theory = where_chosen(ensemble)
    size = batches.size_of(ensemble)
    weights = np.empty((int(ensemble.brothers.count), size))
    noises = batches.per_point(ensemble.student_noise, size)
    # Only if outputs are averaged has each brother its own noise, which adds σ_J²·ΣC_k² to 2·ε_g.
    own_noises = noises if ensemble.averaging == "outputs" else np.zeros(size)
    if ensemble.spectra:  # its theory gives the brothers' means and covariances directly
        from ensemble_repro.theories.regression.mean import brother_moments  # slow to import

        for point, truth, means, covariances in brother_moments(ensemble):
            weights[:, point] = _least_squares(truth, means, covariances, own_noises[point])
        return weights
    assert theory.members
    members = theory.members(ensemble)
    for point in range(size):
        brothers = members.at(point)
        if ensemble.machine.is_linear:  # write each J_k = mean_k + ξ_k as a column
            scales = np.exp(brothers.log_scale)
            means = brothers.origin[:, None] + brothers.mean * scales
            xi = brothers.scatter_vectors() * scales
            weights[:, point] = _least_squares(FIRST_AXIS, means, xi.T @ xi, own_noises[point])
        else:
            weights[:, point] = _of_least_angle(brothers, noises[point])
        advance(1 / size)
    return weights


def _least_squares(truth: Array, means: Array, covariances: Array, noise: float) -> Array:
    """Find the C ≥ 0 with the least mean |ΣC_k·J_k − A|² + noise·ΣC_k². `means` is [axis, k]."""
    from scipy.optimize import nnls

    squares = np.square(means).sum(axis=0) + covariances.diagonal()
    usable = np.flatnonzero((squares > 0) & (squares < DIVERGED_SQUARE))
    weights = np.zeros(len(squares))
    if len(usable):
        with_noise = covariances[np.ix_(usable, usable)] + noise * np.eye(len(usable))
        # With further axes that give these covariances, the sum is a plain |vectors·C − A|².
        vectors = np.vstack([means[:, usable], vectors_with(with_noise)])
        truth = np.pad(truth, (0, len(vectors) - len(truth)))
        lengths = np.linalg.norm(vectors, axis=0)  # nnls is most accurate on unit vectors
        weights[usable] = nnls(vectors / lengths, truth, maxiter=100 * len(usable))[0] / lengths
    return weights


def _of_least_angle(brothers: Members, noise: float) -> Array:
    """Find the weights with sum 1 whose noisy field has the largest cosine to the truth's.

    For a sign, a larger sum changes nothing or, if the student has noise, always helps.
    """
    # With that sum, the noise acts as one more axis, on which all the brothers are alike.
    means = np.vstack([brothers.mean, math.sqrt(noise) / bounded_scale(brothers.log_scale)])
    lengths = np.sqrt(np.square(means).sum(axis=0) + brothers.scatter)
    scales = np.where(lengths > 0, 1 / lengths, 0.0)
    cosines, xi = means[0] * scales, brothers.scatter_vectors() * scales
    # The nearest point of a cone is also the one at the least angle.
    unit_weights = _least_squares(FIRST_AXIS, means * scales, xi.T @ xi, noise=0.0)
    if unit_weights.any():  # undo the scaling to unit vectors, in logs since it may overflow
        logs = np.log(unit_weights * scales) - brothers.relative_log_scales()
        weights = np.exp(logs - logs.max())
        return np.asarray(weights / weights.sum())
    # Where all point away from the truth, mixing them only makes that surer: take the best one.
    return np.where(np.arange(len(cosines)) == cosines.argmax(), 1.0, 0.0)
