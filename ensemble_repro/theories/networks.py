"""The theory of a student whose units are coupled, at N = ∞. docs/theory.md derives it.

Unit i is Σ R_im·B_m + ξ_i. Entries of R and of Ξ = ξ·ξ′ that the start makes equal are one
variable, so no rounding can break a symmetry that the equations keep.
"""

import math
from collections.abc import Hashable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps, of_network
from ensemble_repro.learning.readouts import network_error
from ensemble_repro.theories.integration import Systems, trace

# An error is a difference of terms near 1, so a smaller one than this is not told from 0.
RESOLUTION = 1e-11


class Pattern(NamedTuple):
    """Which entries of a matrix are equal."""

    labels: Array  # each entry's variable
    rows: Array  # one entry for each variable
    columns: Array

    @classmethod
    def of(cls, keys: list[list[Hashable]]) -> "Pattern":
        codes: dict[Hashable, int] = {}
        labels = np.array([[codes.setdefault(key, len(codes)) for key in row] for row in keys])
        first = np.unique(labels, return_index=True)[1]
        return cls(labels, *np.divmod(first, labels.shape[1]))

    def pack(self, matrices: Array) -> Array:
        return matrices[..., self.rows, self.columns].T

    def unpack(self, variables: Array) -> Array:
        return variables.T[..., self.labels]


class Symmetry(NamedTuple):
    R: Pattern
    scatter: Pattern
    mixing: Pattern  # of a matrix between units that need not be symmetric


def _symmetry(one: Ensemble) -> Symmetry:
    """Units are alike if they start alike, along teacher units that have like followers."""
    units, teachers = range(one.units), range(one.teachers.units)
    along, scatter = (each(one.units)[:, 0] for each in (one.start.along, one.start.scatter))
    same = one.coinciding_units()
    leader = [i % len(teachers) if along[i] else None for i in units]
    starts = [(along[i], scatter[i], same[i] if one.start.jolt else None) for i in units]
    followers = [sorted(str(starts[i]) for i in units if leader[i] == m) for m in teachers]
    teacher = [(*followers[m], m if one.start.jolt else None) for m in teachers]
    unit = [(starts[i], None if (m := leader[i]) is None else teacher[m]) for i in units]

    def pair(i: int, k: int) -> Hashable:
        return same[i] == same[k], leader[i] == leader[k]

    return Symmetry(
        Pattern.of([[(unit[i], teacher[m], leader[i] == m) for m in teachers] for i in units]),
        Pattern.of([[(frozenset((unit[i], unit[k])), pair(i, k)) for k in units] for i in units]),
        Pattern.of([[(unit[i], unit[k], pair(i, k), i == k) for k in units] for i in units]),
    )


class Network:
    """The variables come in up to six `parts`.

    The first two are R and Ξ. Going on from a brother adds the matrix P in ξ = P·ξ_then + news.
    A mean over time adds the sums of R and of ξ·ξ_earlier, and the sum's own Ξ.
    """

    patience, logarithms = 30.0, 0

    def __init__(self, symmetry: Symmetry, parts: int, ensemble: Ensemble) -> None:
        R, scatter, mixing = symmetry
        self.ensemble, self.patterns = ensemble, (R, scatter, mixing, R, mixing, scatter)[:parts]
        self.ends = np.cumsum([len(pattern.rows) for pattern in self.patterns])
        self.floors = np.full(self.ends[-1], 1e-13)
        self.tolerance = 1e-8 if np.any(ensemble.start.jolt) else 1e-12
        self.together = 1 + 2**17 // (len(scatter.rows) * sum(R.labels.shape) ** 2)
        self.noise = np.atleast_1d(ensemble.teachers.mean_noise + ensemble.student_noise)

    def unpack(self, state: Array) -> list[Array]:
        parts = np.split(state, self.ends[:-1])
        return [pattern.unpack(part) for pattern, part in zip(self.patterns, parts, strict=True)]

    def pack(self, *matrices: Array) -> Array:
        return np.vstack([p.pack(m) for p, m in zip(self.patterns, matrices, strict=False)])

    def rates(self, state: Array, eta: Array) -> Array:
        (R, scatter, *onward), ensemble, pairs = self.unpack(state), self.ensemble, self.patterns[1]
        assert ensemble.rule.unit_averages
        drift, products = ensemble.rule.unit_averages(
            _with_teacher(R, scatter), ensemble.units, self.noise, pairs.rows, pairs.columns
        )
        decay = np.multiply.outer(ensemble.weight_decay, np.eye(ensemble.units))
        rate = eta[:, None, None]
        mixing, taught = rate * (drift[..., : ensemble.units] - decay), drift[..., ensemble.units :]
        mixed = mixing @ scatter
        rates = [
            rate * taught + mixing @ R,
            mixed + mixed.mT + rate**2 * pairs.unpack(products.T),
            *(mixing @ kept for kept in onward[:1]),
        ]
        if len(onward) > 1:
            earlier = onward[2]
            rates += [R, scatter + mixing @ earlier, earlier + earlier.mT]
        return self.pack(*rates)


def _with_teacher(R: Array, scatter: Array) -> Array:
    """The Gram matrix of some units and then the teacher's."""
    units, teachers = R.shape[-2:]
    gram = np.empty((len(R), units + teachers, units + teachers))
    gram[:, :units, :units], gram[:, units:, units:] = R @ R.mT + scatter, np.eye(teachers)
    gram[:, :units, units:], gram[:, units:, :units] = R, R.mT
    return gram


def check(ensemble: Ensemble) -> None:
    brothers = ensemble.brothers
    if brothers.is_optimal:
        raise InputError("optimal weights are not known for a committee; give others", "weights")
    if brothers.count < math.inf:
        what = "units of all the brothers"
        limits.require(brothers.count * ensemble.units, limits.ALL_UNITS, what, "use fewer")
    elif (
        brothers.window is None
        or ensemble.readout.keeps_members
        or np.any(brothers.ratio != 1)
        or np.isinf(brothers.end).any()
    ):
        raise InputError(
            "infinitely many committees are known only as the uniform mean of their weights up to "
            "a finite t_end; give a finite number, or t_end with averaging: weights",
            "brothers",
        )


def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    R, Q, error = matrices(ensemble, weights)
    return Overlaps(**of_network(R, Q), error=error, eta=np.asarray(ensemble.eta))


@np.errstate(all="ignore")
def matrices(ensemble: Ensemble, weights: Array | None) -> tuple[Array, Array, Array]:
    """R and Q of the brothers' mean weights, and the ensemble's error, by point."""
    size, units = batches.size_of(ensemble), ensemble.units
    found = np.empty((size, units, ensemble.teachers.units)), np.empty((size, units, units))
    error = np.empty(size)
    for points in _alike(ensemble, size):
        part = batches.take(ensemble, points)
        own = (
            np.ones((1, len(points))) if weights is None else (weights + np.zeros(size))[:, points]
        )
        R, scatter = _brothers(part, len(points))
        mean_R = np.einsum("bp,pbim->pim", own, R)
        mean_scatter = np.einsum("bp,cp,pbick->pik", own, own, scatter, optimize=len(own) > 8)
        gram = _with_teacher(mean_R, mean_scatter)
        found[0][points], found[1][points] = mean_R, gram[:, :units, :units]
        if part.readout.keeps_members:
            every = len(own) * units
            gram = _with_teacher(R.reshape(len(R), every, -1), scatter.reshape(len(R), every, -1))
        else:
            own = np.ones((1, len(points)))
        missed = network_error(gram, units, own.T, 0.0)
        noise = part.target_noise + np.square(own).sum(axis=0) * part.student_noise
        error[points] = np.where(missed < RESOLUTION, 0.0, missed) + noise
    return *found, error


def _alike(ensemble: Ensemble, size: int) -> Iterator[Array]:
    """The points whose starts have the same symmetry."""
    start = ensemble.start
    signs = [each != 0 for each in (*start.along(ensemble.units), *start.scatter(ensemble.units))]
    yield from batches.partition([*signs, np.asarray(start.jolt != 0)], size)


def _brothers(ensemble: Ensemble, size: int) -> tuple[Array, Array]:
    """R as [point, brother, unit, teacher unit], and Ξ as [point, brother, unit, brother, unit]."""
    brothers, units, symmetry = (
        ensemble.brothers,
        ensemble.units,
        _symmetry(batches.take(ensemble, 0)),
    )
    is_endless = brothers.count == math.inf
    times = (np.atleast_2d(brothers.start) if is_endless else brothers.times()) + np.zeros(size)
    first, owner = batches.distinct(list(batches.arrays_in(ensemble.learning)), size)
    learning, equations = batches.take(ensemble.learning, first), partial(Network, symmetry, 2)
    start = equations(learning).pack(*_start(learning, len(first)))
    states = trace(Systems(equations, learning, start, np.zeros(len(first))), times, owner)[0]
    R, own = equations(learning).unpack(states)

    def go_on(parts: int, waits: Array) -> list[Array]:
        """From each of the first brothers, as [point, brother, unit, unit]."""
        owners, since = np.tile(owner, len(waits)), times[: len(waits)].ravel()
        kept, which = batches.distinct([owners, since], len(owners))
        onward = partial(Network, symmetry, parts)
        state = np.zeros((len(onward(learning).floors), len(kept)))
        state[: len(states)] = states.reshape(len(states), -1)[:, kept]
        identity = symmetry.mixing.pack(np.eye(units)[None])
        state[len(states) : len(states) + len(identity)] = identity
        systems = Systems(onward, batches.take(learning, owners[kept]), state, since[kept])
        reached = trace(systems, waits.reshape(1, -1), which)[0]
        return onward(learning).unpack(reached.reshape(-1, *waits.shape))

    if is_endless:
        window = np.asarray(brothers.window) + np.zeros((1, size))
        _, _, _, summed_R, _, summed = go_on(6, window)
        length = window.T[..., None, None]
        R = np.where(length > 0, summed_R / length, R)
        return R, np.where(length > 0, summed / length**2, own)[:, :, :, None]
    scatter = np.zeros((size, len(times), units, len(times), units))
    kept = go_on(3, brothers.gaps() + np.zeros(size))[2] if len(times) > 1 else own
    for later in range(len(times)):
        if later:
            row = kept[:, later - 1] @ scatter[:, later - 1].reshape(size, units, -1)
            scatter[:, later] = row.reshape(size, units, -1, units)
            scatter[:, :, :, later] = scatter[:, later].transpose(0, 2, 3, 1)
        scatter[:, later, :, later] = own[:, later]
    return R, scatter


def _start(ensemble: Ensemble, count: int) -> tuple[Array, Array]:
    start, units, teachers = ensemble.start, ensemble.units, ensemble.teachers.units
    leaders = np.eye(teachers)[np.arange(units) % teachers]
    same = batches.take(ensemble, 0).coinciding_units()
    # Random numbers alone may miss the direction in which units specialise, or twins part.
    parting = leaders * (-1.0) ** (np.arange(units) // teachers)[:, None]
    jolts = (1.4 * parting + np.random.default_rng(0).standard_normal(leaders.shape) / 2)[same]
    R = start.along(units).T[..., None] * leaders + np.multiply.outer(start.jolt, jolts)
    scatter = start.scatter(units).T[..., None] * np.eye(units)
    return R + np.zeros((count, 1, 1)), scatter + np.zeros((count, 1, 1))
