"""The brothers' weights of least ε_g. See docs/theory.md, "The best rate and weights".

Brother k is J_k = origin + e^log_scale·(mean + ξ), where ξ is its random part and `scatter` is ξ·ξ.
Vectors are the columns of arrays, [axis, brother], and the true teacher A is the first axis.
"""

import math
from collections.abc import Iterator

import numpy as np

from ensemble_repro.errors import renumbering
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.teachers import vectors_with
from ensemble_repro.status import advance
from ensemble_repro.theories.chunks import chunks
from ensemble_repro.theories.members import Members, bounded_scale
from ensemble_repro.theories.selection import at_theory_size, known_theory

DIVERGED_SQUARE = 1e100  # a brother with a greater squared length has diverged, and gets no weight
FIRST_AXIS = np.ones(1)  # where A lies among the axes of `Members`


def optimal_count(ensemble: Ensemble) -> int:
    """Count the weights that a point leaves to be found. Infinitely many are the theory's job."""
    brothers = ensemble.brothers
    return int(brothers.count) if brothers.is_optimal and brothers.count < math.inf else 0


@np.errstate(all="ignore")
def optimal_weights(ensemble: Ensemble, size: int) -> Array | None:
    """Find the best C_k of `size` points as [brother, point], or None if none are to be found."""
    if not optimal_count(ensemble):
        return None
    ensemble, weights = at_theory_size(ensemble), np.empty((optimal_count(ensemble), size))
    for rows, part in chunks(known_theory(ensemble), ensemble, size):  # `rows` is a slice of points
        with renumbering(range(size)[rows]):  # so that a refusal names the row in the whole batch
            by_point = dict(_weights_by_point(part))
        weights[:, rows] = np.transpose([by_point[point] for point in sorted(by_point)])
    return weights


def _weights_by_point(ensemble: Ensemble) -> Iterator[tuple[int, Array]]:
    """Yield each point's number with its best weights."""
    size, theory = batches.size_of(ensemble), known_theory(ensemble)
    noises = batches.per_point(ensemble.student_noise, size)
    # Only if outputs are averaged has each brother its own noise, which adds σ_J²·ΣC_k² to 2·ε_g.
    own_noises = noises if ensemble.averaging == "outputs" else np.zeros(size)
    if ensemble.spectra:  # regression, whose theory gives the brothers' means and covariances
        from ensemble_repro.theories.regression.mean import brother_moments  # slow to import

        for point, truth, means, covariances in brother_moments(ensemble):
            yield point, _least_squares(truth, means, covariances, own_noises[point])
        return
    assert theory.members
    members = theory.members(ensemble)
    for point in range(size):
        if ensemble.machine.is_linear:
            yield point, _of_least_distance(members.at(point), own_noises[point])
        else:
            yield point, _of_least_angle(members.at(point), noises[point])
        advance(1 / size)


def _of_least_distance(brothers: Members, noise: float) -> Array:
    """Find the weights that bring the sum of linear brothers nearest to A, at one point."""
    scales = np.exp(brothers.log_scale)
    means = brothers.origin[:, None] + brothers.mean * scales
    xi = brothers.scatter_vectors() * scales
    return _least_squares(FIRST_AXIS, means, covariances=xi.T @ xi, noise=noise)


def _least_squares(truth: Array, means: Array, covariances: Array, noise: float) -> Array:
    """Find the C ≥ 0 with the least mean |ΣC_k·J_k − A|² + noise·ΣC_k². `means` is [axis, k]."""
    from scipy.optimize import nnls  # non-negative least squares

    squares = np.square(means).sum(axis=0) + covariances.diagonal()
    usable = np.flatnonzero((squares > 0) & (squares < DIVERGED_SQUARE))
    weights = np.zeros(len(squares))
    if len(usable):
        with_noise = covariances[np.ix_(usable, usable)] + noise * np.eye(len(usable))
        # Append axes whose inner products are these covariances. The cost is then |vectors·C − A|².
        vectors = np.vstack([means[:, usable], vectors_with(with_noise)])
        truth = np.pad(truth, (0, len(vectors) - len(truth)))
        lengths = np.linalg.norm(vectors, axis=0)  # nnls is most accurate on unit vectors
        weights[usable] = nnls(vectors / lengths, truth, maxiter=100 * len(usable))[0] / lengths
    return weights


def _of_least_angle(brothers: Members, noise: float) -> Array:
    """Find the weights with sum 1 whose noisy field has the largest cosine to the truth's.

    Of all positive sums of the brothers, the nearest to A is also at the least angle to it. So make
    them unit vectors, find that sum, and turn its weights into ones for the real lengths.
    """
    # Since the weights sum to 1, the noise acts as one more axis, on which all brothers are alike.
    means = np.vstack([brothers.mean, math.sqrt(noise) / bounded_scale(brothers.log_scale)])
    lengths = np.sqrt(np.square(means).sum(axis=0) + brothers.scatter)
    inverse_lengths = np.where(lengths > 0, 1 / lengths, 0.0)
    means, xi = means * inverse_lengths, brothers.scatter_vectors() * inverse_lengths
    unit_weights = _least_squares(FIRST_AXIS, means, covariances=xi.T @ xi, noise=0.0)
    if not unit_weights.any():  # all point away from A, so take the one with the best cosine
        return np.eye(len(lengths))[means[0].argmax()]
    # Divide by the whole length, e^log_scale·length. That may overflow, so use logarithms.
    log_weights = np.log(unit_weights * inverse_lengths) - brothers.relative_log_scales()
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()
