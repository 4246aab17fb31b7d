"""The theory at N = ∞ of a student whose units are coupled, and of its brothers.

R holds the units' overlaps with the teacher. Their parts ξ orthogonal to the teacher have the
overlaps Ξ, the scatter, so Q = R·Rᵀ + Ξ. A later ξ is P·ξ plus a new part, and P is the memory.
"""

import math

import numpy as np

from ensemble_repro.errors import InputError, renumbering
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import endless_squared_weights
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.machines import network_error
from ensemble_repro.learning.observables import Overlaps, assemble, of_network
from ensemble_repro.theories.committee.equations import MEMORY, SUM_R, SUM_SCATTER
from ensemble_repro.theories.committee.solver_setup import Networks, same_symmetry
from ensemble_repro.theories.relaxation import build_up

# An error is a difference of terms near 1, so a smaller one than this is not told from 0.
RESOLUTION = 1e-11


def check(ensemble: Ensemble) -> None:
    """Refuse the weights and the numbers of brothers that this theory cannot compute."""
    brothers = ensemble.brothers
    if brothers.is_optimal:
        raise InputError("optimal weights are not known for a committee; give others", "weights")
    if brothers.count < math.inf:
        what = "units of all the brothers"
        limits.require(brothers.count * ensemble.units, limits.ALL_UNITS, what, "use fewer")
        return
    has_fading_weights = (brothers.ratio < 1) & (brothers.spacing > 0)
    is_known = brothers.is_continuous | has_fading_weights | (brothers.span == 0)
    if ensemble.readout.keeps_members or not np.all(is_known):
        reason = "infinitely many committees are known only as a mean of their weights"
        fix = "give a finite number, or those with averaging: weights"
        raise InputError(f"{reason}, up to a finite t_end or with an ema_time; {fix}", "brothers")


def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    R, Q, error = matrices(ensemble, weights)
    return assemble(ensemble, **of_network(R, Q), error=error)


@np.errstate(all="ignore")
def matrices(ensemble: Ensemble, weights: Array | None) -> tuple[Array, Array, Array]:
    """Compute R and Q of the brothers' mean weights, and the ensemble's error, by point."""
    size, units = batches.size_of(ensemble), ensemble.units
    R, Q = np.empty((size, units, ensemble.teachers.units)), np.empty((size, units, units))
    error = np.empty(size)
    for rows, part in same_symmetry(ensemble, size):
        with renumbering(rows):
            if weights is None:  # infinitely many brothers, whose mean acts as one of weight 1
                brothers, C = _mean_of_endless_brothers(part, len(rows)), np.ones((1, len(rows)))
            else:
                brothers, C = _brothers(part, len(rows)), (weights + np.zeros(size))[:, rows]
        R[rows], Q[rows], error[rows] = _combined(part, *brothers, weights=C)
    return R, Q, error


def _combined(ensemble: Ensemble, R: Array, scatter: Array, weights: Array) -> tuple[Array, ...]:
    """Combine the brothers that `_brothers` gives into R, Q and the error."""
    # The axes: p is the point, b and c are brothers, i and k units, and m is a teacher unit.
    units, are_many = ensemble.units, len(weights) > 8
    mean_R = np.einsum("bp,pbim->pim", weights, R)
    mean_scatter = np.einsum("bp,cp,pbick->pik", weights, weights, scatter, optimize=are_many)
    gram = _with_teacher(mean_R, mean_scatter)
    Q = gram[:, :units, :units]
    if ensemble.readout.keeps_members:  # outputs are averaged, so all the brothers' units count
        every = len(weights) * units
        gram = _with_teacher(R.reshape(len(R), every, -1), scatter.reshape(len(R), every, -1))
    else:  # the mean weights make one network
        weights = np.ones((1, len(R)))
    excess = network_error(gram, units, weights.T, 0.0)  # without any noise
    noise = ensemble.target_noise + np.square(weights).sum(axis=0) * ensemble.student_noise
    return mean_R, Q, np.where(excess < RESOLUTION, 0.0, excess) + noise


def _with_teacher(R: Array, scatter: Array) -> Array:
    """Build the Gram matrix of some units and then the teacher's."""
    teacher = np.tile(np.eye(R.shape[-1]), (len(R), 1, 1))
    return np.block([[R @ R.mT + scatter, R], [R.mT, teacher]])


def _brothers(ensemble: Ensemble, size: int) -> tuple[Array, Array]:
    """Compute R as [point, brother, unit, teacher unit], and Ξ with (brother, unit) twice."""
    networks, units = Networks(ensemble, size), ensemble.units
    times = ensemble.brothers.times() + np.zeros(size)
    R, self_scatter = networks.matrices_at(times)
    scatter = np.zeros((size, len(times), units, len(times), units))
    scatter[:, 0, :, 0] = self_scatter[:, 0]
    if len(times) == 1:
        return R, scatter
    gaps = ensemble.brothers.gaps() + np.zeros(size)
    memory = networks.matrices_after(MEMORY, R, self_scatter, times[:-1], gaps, decay=0.0)[MEMORY]
    for later in range(1, len(times)):  # Ξ(later, earlier) = P·Ξ(later − 1, earlier)
        with_earlier = memory[:, later - 1] @ scatter[:, later - 1].reshape(size, units, -1)
        scatter[:, later] = with_earlier.reshape(size, units, -1, units)
        scatter[:, :, :, later] = scatter[:, later].transpose(0, 2, 3, 1)  # Ξ is symmetric
        scatter[:, later, :, later] = self_scatter[:, later]
    return R, scatter


def _mean_of_endless_brothers(ensemble: Ensemble, size: int) -> tuple[Array, Array]:
    """Compute R and Ξ of the mean of infinitely many brothers, as if it were one of `_brothers`."""
    networks, brothers, zeros = Networks(ensemble, size), ensemble.brothers, np.zeros((1, size))
    is_continuous = np.broadcast_to(brothers.is_continuous, size)  # they fill a stretch of time
    is_spaced = ~is_continuous & (brothers.spacing > 0)  # they are evenly spaced in a steady state
    start, length = brothers.averaged_stretch()
    times = np.where(is_continuous, start, brothers.end) + zeros
    R, scatter = networks.matrices_at(times)  # as [point, 1, row, column]
    if is_continuous.any():  # the mean is ∫ e^(−decay·age)·J, divided by ∫ e^(−decay·age)
        decay, length = 1 / brothers.ema_time, length + zeros
        sums = networks.matrices_after(SUM_SCATTER, R, scatter, times, length, decay)
        total_weight = build_up(decay, length).reshape(size, 1, 1, 1)
        R[is_continuous] = (sums[SUM_R] / total_weight)[is_continuous]
        scatter[is_continuous] = (sums[SUM_SCATTER] / total_weight**2)[is_continuous]
    if is_spaced.any():  # they all have one R. At other points, a ratio of 0 changes nothing
        gaps = np.where(is_spaced, brothers.spacing, 0.0) + zeros
        memory = networks.matrices_after(MEMORY, R, scatter, times, gaps, decay=0.0)[MEMORY]
        scatter = _scatter_of_spaced_mean(scatter, memory, np.where(is_spaced, brothers.ratio, 0.0))
    return R, scatter[:, :, :, None]  # with the axis of the second brother


def _scatter_of_spaced_mean(scatter: Array, memory: Array, ratio: Array) -> Array:
    """Compute Ξ of the mean of endless brothers, each of whom weighs `ratio` times the next.

    Two that are n apart overlap by Pⁿ·Ξ, so it is ΣC_k²·(Ξ + S + Sᵀ) for S = Σ_(n≥1) (ratio·P)ⁿ·Ξ.
    """
    ratio = ratio[:, None, None, None]  # one for each point's matrix
    X, identity = ratio * memory, np.eye(scatter.shape[-1])
    S = np.linalg.solve(identity - X, X @ scatter)  # X + X² + … = (1 − X)⁻¹·X
    return np.asarray(endless_squared_weights(ratio) * (scatter + S + S.mT))
