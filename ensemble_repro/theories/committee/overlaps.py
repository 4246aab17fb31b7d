"""The theory at N = ∞ of a student whose units are coupled, and of its brothers.

R holds the units' overlaps with the teacher. Their parts ξ orthogonal to the teacher have the
overlaps Ξ, the scatter, so Q = R·Rᵀ + Ξ. A later ξ is P·ξ plus a new part, and P is the memory.
In `einsum`, b and c are brothers, p is the point, i and k are units, and m is a teacher unit.
"""

import numpy as np

from ensemble_repro.errors import InputError, renumbering
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import Brothers, endless_squared_weights
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.machines import network_error
from ensemble_repro.learning.observables import Overlaps, assemble, of_network
from ensemble_repro.theories.committee.equations import SUM_R, SUM_SCATTER, WITH_MEMORY, WITH_SUMS
from ensemble_repro.theories.committee.solver_setup import Networks, alike_points
from ensemble_repro.theories.relaxation import build_up

RESOLUTION = 1e-11  # an error is a difference of terms near 1, so a smaller one is not told from 0


def check(ensemble: Ensemble) -> None:
    """Refuse the weights and the numbers of brothers that this theory cannot compute."""
    brothers = ensemble.brothers
    if brothers.is_optimal:
        raise InputError("optimal weights are not known for a committee; give others", "weights")
    if brothers.count < np.inf:
        what = "units of all the brothers"
        limits.require(brothers.count * ensemble.units, limits.ALL_UNITS, what, "use fewer")
        return
    has_fading_weights = (brothers.ratio < 1) & (brothers.spacing > 0)
    is_known = brothers.is_continuous | has_fading_weights | (brothers.span == 0)
    if ensemble.keeps_members or not np.all(is_known):
        reason = "infinitely many committees are known only as a mean of their weights"
        fix = "give a finite number, or those with averaging: weights"
        raise InputError(f"{reason}, up to a finite t_end or with an ema_time; {fix}", "brothers")


def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    R, Q, error = matrices(ensemble, weights)
    return assemble(ensemble, **of_network(R, Q), error=error)


@np.errstate(all="ignore")
def matrices(ensemble: Ensemble, weights: Array | None) -> tuple[Array, Array, Array]:
    """Compute R and Q of the brothers' weighted mean, and the ensemble's error, for each point."""
    size, units = batches.size_of(ensemble), ensemble.units
    R, Q = np.empty((size, units, ensemble.teachers.units)), np.empty((size, units, units))
    error = np.empty(size)
    if weights is None:  # the mean of infinitely many brothers is treated as a single brother
        weights = np.ones((1, 1))
    for rows, alike in alike_points(ensemble, size):
        if alike.brothers.count < np.inf:
            compute = _each_brother
        else:
            compute = _mean_over_time if alike.brothers.is_continuous.all() else _mean_of_spaced
        with renumbering(rows):  # so that an error names its row in the whole batch
            brother_R, scatter = compute(Networks(alike, len(rows)), alike.brothers, len(rows))
        its_weights = batches.per_point(weights, size)[:, rows]
        R[rows], Q[rows], error[rows] = _combined(alike, brother_R, scatter, its_weights)
    return R, Q, error


def _combined(ensemble: Ensemble, R: Array, scatter: Array, weights: Array) -> tuple[Array, ...]:
    """Combine R as [b, p, i, m] and Ξ as [b, c, p, i, k] into the ensemble's R, Q and error."""
    count, size, units, _ = R.shape
    mean_R = np.einsum("bp,bpim->pim", weights, R)
    mean_scatter = np.einsum("bp,cp,bcpik->pik", weights, weights, scatter)
    all_R, all_scatter, output_weights = mean_R, mean_scatter, np.ones((1, size))  # one network
    if ensemble.keeps_members:  # outputs are averaged, so all the brothers' units count
        all_R = np.einsum("bpim->pbim", R).reshape(size, count * units, -1)
        all_scatter = np.einsum("bcpik->pbick", scatter).reshape(size, count * units, -1)
        output_weights = weights
    teacher = np.tile(np.eye(R.shape[-1]), (size, 1, 1))  # its units' overlaps with each other
    gram = np.block([[all_R @ all_R.mT + all_scatter, all_R], [all_R.mT, teacher]])
    excess = network_error(gram, units, output_weights.T, noise=0.0)
    noise = ensemble.target_noise + np.square(output_weights).sum(axis=0) * ensemble.student_noise
    Q = mean_R @ mean_R.mT + mean_scatter
    return mean_R, Q, np.where(excess < RESOLUTION, 0.0, excess) + noise


def _each_brother(networks: Networks, brothers: Brothers, size: int) -> tuple[Array, Array]:
    """Compute R as [brother, point, i, m], and Ξ as [brother, brother, point, i, k]."""
    times = batches.per_point(brothers.times(), size)
    R, own_scatter = networks.matrices_at(times)  # each brother's Ξ with itself
    scatter = np.zeros((len(times), *own_scatter.shape))
    scatter[0, 0] = own_scatter[0]
    if len(times) == 1:
        return R, scatter
    gaps = batches.per_point(brothers.gaps(), size)
    # Brother b + 1 has P[b] times the ξ of brother b, plus a new part that overlaps no earlier one.
    *_, P = networks.matrices_after(WITH_MEMORY, R[:-1], own_scatter[:-1], times[:-1], gaps)
    for later in range(1, len(times)):
        scatter[later, :later] = P[later - 1] @ scatter[later - 1, :later]
        scatter[:later, later] = scatter[later, :later].mT
        scatter[later, later] = own_scatter[later]
    return R, scatter


def _mean_over_time(networks: Networks, brothers: Brothers, size: int) -> tuple[Array, Array]:
    """Compute R and Ξ of the student's mean over time, in which it weighs e^(−decay·age)."""
    start, length = (batches.per_point(each, (1, size)) for each in brothers.averaged_stretch())
    R, scatter = networks.matrices_at(start)
    decay = 1 / brothers.ema_time
    sums = networks.matrices_after(WITH_SUMS, R, scatter, start, length, decay)
    total_weight = build_up(decay, length)[..., None, None]  # one for each point's matrix
    # The mean counts as a single brother, and Ξ needs a second axis for brothers.
    return sums[SUM_R] / total_weight, sums[SUM_SCATTER][None] / total_weight**2


def _mean_of_spaced(networks: Networks, brothers: Brothers, size: int) -> tuple[Array, Array]:
    """Compute R and Ξ of the mean of infinitely many evenly spaced brothers in the steady state."""
    # All have one R, and each weight C_k is `ratio` times the next. Two that are n apart overlap by
    # Pⁿ·Ξ, so all the pairs sum to ΣC_k²·(Ξ + S + Sᵀ), where S = Σ_(n≥1) (ratio·P)ⁿ·Ξ.
    end, gap = (batches.per_point(each, (1, size)) for each in (brothers.end, brothers.spacing))
    R, scatter = networks.matrices_at(end)
    *_, P = networks.matrices_after(WITH_MEMORY, R, scatter, end, gap)
    # Without a gap all are the same network, so the last alone will do, which is the ratio 0.
    ratio = np.where(gap > 0, brothers.ratio, 0.0)[..., None, None]  # as [brother, point, i, k]
    X, identity = ratio * P, np.eye(scatter.shape[-1])
    S = np.linalg.solve(identity - X, X @ scatter)  # X + X² + … = (1 − X)⁻¹·X
    return R, endless_squared_weights(ratio) * (scatter + S + S.mT)[None]
