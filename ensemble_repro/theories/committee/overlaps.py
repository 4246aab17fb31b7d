"""The theory at N = ∞ of a student whose units are coupled, and of its brothers.

R holds the units' overlaps with the teacher. Their parts ξ orthogonal to the teacher have the
overlaps Ξ, the scatter, so Q = R·Rᵀ + Ξ. A later ξ is P·ξ plus a new part, and P is the memory.
In `einsum`, b and c are brothers, p is the point, i and k are units, and m is a teacher unit.
"""

import math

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
    # Of infinitely many brothers only the mean is computed. It acts as one brother of weight 1.
    all_weights = batches.per_point(np.ones((1, 1)) if weights is None else weights, size)
    for rows, part in alike_points(ensemble, size):
        networks = Networks(part, len(rows))
        with renumbering(rows):
            if weights is not None:
                its_R, its_scatter = _each_brother(networks, part.brothers, len(rows))
            elif part.brothers.is_continuous.all():
                its_R, its_scatter = _mean_over_time(networks, part.brothers, len(rows))
            else:
                its_R, its_scatter = _mean_of_spaced(networks, part.brothers, len(rows))
        R[rows], Q[rows], error[rows] = _combined(part, its_R, its_scatter, all_weights[:, rows])
    return R, Q, error


def _combined(ensemble: Ensemble, R: Array, scatter: Array, weights: Array) -> tuple[Array, ...]:
    """Combine R as [b, p, i, m] and Ξ as [b, c, p, i, k] into the ensemble's R, Q and error."""
    count, size, units, _ = R.shape
    mean_R = np.einsum("bp,bpim->pim", weights, R)
    mean_scatter = np.einsum("bp,cp,bcpik->pik", weights, weights, scatter)
    if ensemble.readout.keeps_members:  # outputs are averaged, so all the brothers' units count
        every_R = np.einsum("bpim->pbim", R).reshape(size, count * units, -1)
        every_scatter = np.einsum("bcpik->pbick", scatter).reshape(size, count * units, -1)
        gram, output_weights = _with_teacher(every_R, every_scatter), weights
    else:  # the mean weights make one network
        gram, output_weights = _with_teacher(mean_R, mean_scatter), np.ones((1, size))
    excess = network_error(gram, units, output_weights.T, 0.0)  # without any noise
    noise = ensemble.target_noise + np.square(output_weights).sum(axis=0) * ensemble.student_noise
    Q = mean_R @ mean_R.mT + mean_scatter
    return mean_R, Q, np.where(excess < RESOLUTION, 0.0, excess) + noise


def _with_teacher(R: Array, scatter: Array) -> Array:
    """Build the Gram matrix of some units and then the teacher's."""
    teacher = np.tile(np.eye(R.shape[-1]), (len(R), 1, 1))
    return np.block([[R @ R.mT + scatter, R], [R.mT, teacher]])


def _each_brother(networks: Networks, brothers: Brothers, size: int) -> tuple[Array, Array]:
    """Compute R as [brother, point, i, m], and Ξ as [brother, brother, point, i, k]."""
    times = batches.per_point(brothers.times(), size)
    R, own_scatter = networks.matrices_at(times)  # each brother's Ξ with itself
    scatter = np.zeros((len(times), *own_scatter.shape))
    scatter[0, 0] = own_scatter[0]
    if len(times) == 1:
        return R, scatter
    gaps = batches.per_point(brothers.gaps(), size)
    # The memory P leads from each brother but the last to the next one.
    *_, P = networks.matrices_after(WITH_MEMORY, R[:-1], own_scatter[:-1], times[:-1], gaps, 0.0)
    for later in range(1, len(times)):
        earlier = slice(later)
        scatter[later, earlier] = P[later - 1] @ scatter[later - 1, earlier]
        scatter[earlier, later] = scatter[later, earlier].mT
        scatter[later, later] = own_scatter[later]
    return R, scatter


def _mean_over_time(networks: Networks, brothers: Brothers, size: int) -> tuple[Array, Array]:
    """Compute R and Ξ, as of one brother, of ∫ e^(−decay·age)·J over ∫ e^(−decay·age)."""
    start, length = (batches.per_point(each, (1, size)) for each in brothers.averaged_stretch())
    R, scatter = networks.matrices_at(start)
    decay = 1 / brothers.ema_time
    sums = networks.matrices_after(WITH_SUMS, R, scatter, start, length, decay)
    total_weight = build_up(decay, length)[..., None, None]  # one for each point's matrix
    return sums[SUM_R] / total_weight, sums[SUM_SCATTER][None] / total_weight**2


def _mean_of_spaced(networks: Networks, brothers: Brothers, size: int) -> tuple[Array, Array]:
    """Compute R and Ξ of the mean of steady brothers, each of whom weighs `ratio` times the next.

    All have one R. Two that are n apart overlap by Pⁿ·Ξ, so their mean has ΣC_k²·(Ξ + S + Sᵀ), for
    S = Σ_(n≥1) (ratio·P)ⁿ·Ξ. Without a spacing they are one network, as they are at the ratio 0.
    """
    end, gap = (batches.per_point(each, (1, size)) for each in (brothers.end, brothers.spacing))
    R, scatter = networks.matrices_at(end)
    *_, P = networks.matrices_after(WITH_MEMORY, R, scatter, end, gap, 0.0)
    ratio = np.where(gap > 0, brothers.ratio, 0.0)[..., None, None]  # one for each point's matrix
    X, identity = ratio * P, np.eye(scatter.shape[-1])
    S = np.linalg.solve(identity - X, X @ scatter)  # X + X² + … = (1 − X)⁻¹·X
    return R, endless_squared_weights(ratio) * (scatter + S + S.mT)[None]
