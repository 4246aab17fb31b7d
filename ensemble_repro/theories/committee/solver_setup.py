"""Setting up the equations of a network for each way of learning in a batch.

A system is one such set of equations, and `index` is its number. R holds the units' overlaps with
the teacher, and the scatter Ξ = Q − R·Rᵀ. Matrices are [brother, point, row, column].
"""

from collections.abc import Iterator

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.committee.equations import OF_STUDENT, Setting, rates
from ensemble_repro.theories.committee.symmetry import Symmetry
from ensemble_repro.theories.ode.learners import Learners, states_after
from ensemble_repro.theories.ode.solver import Equations, System, compiled_rates

NETWORK_TOLERANCE = 1e-12
PERTURBED_TOLERANCE = 1e-8  # a perturbed start only has to show whether the path is stable
# The sizes of a perturbation's regular part and of its random part, where chance would give 1.
REGULAR_OFFSET, RANDOM_OFFSET = 1.4, 0.5


def alike_points(ensemble: Ensemble, size: int) -> Iterator[tuple[Array, Ensemble]]:
    """Group the points by their start's symmetry, and by whether they average continuously."""
    start = ensemble.start  # its symmetry depends only on which of its parts are 0
    parts = *start.along(ensemble.units), *start.scatter(ensemble.units), start.perturbation
    are_zero = [each == 0 for each in parts]
    for rows in batches.partition([*are_zero, ensemble.brothers.is_continuous], size):
        yield rows, batches.take(ensemble, rows)


class Networks:
    """The systems of a batch whose starts all have one symmetry."""

    def __init__(self, ensemble: Ensemble, size: int) -> None:
        self.learners = Learners(ensemble, size)  # points that learn alike share one system
        learning, count = self.learners.ensemble, self.learners.count
        self.first = batches.take(learning, 0)  # for what all systems share, such as their units
        noise = learning.teachers.mean_noise + learning.student_noise
        self._noise = batches.per_point(noise, count)
        self._weight_decay = batches.per_point(learning.weight_decay, count)
        self.symmetry = Symmetry(self.first, OF_STUDENT)
        self._starts = self.symmetry.pack(*_first_matrices(learning, count))

    def system_at(self, brother: int, point: int) -> System:
        """Set up a point's system at t = 0. It is the same for every brother."""
        index = self.learners.of_point[point]
        equations = self.equations(index, self.symmetry)
        return self.learners.system(index, equations, time=0.0, state=self._starts[index])

    def matrices_at(self, times: Array) -> list[Array]:
        """Compute R and Ξ at `times`, which are [brother, point]."""
        keys = [self.learners.of_point]  # points with the same system share one integration
        states, _ = states_after(times, keys, self.system_at, self.symmetry.size)
        return self.symmetry.unpack(states)

    def matrices_after(
        self, wanted: range, R: Array, scatter: Array, times: Array, waits: Array, decay: Real = 0.0
    ) -> list[Array]:
        """Integrate on from R and Ξ at `times`, and return the `wanted` matrices `waits` later.

        After R and Ξ comes the memory P, which says how much of the earlier scatter is left and
        starts as the identity. Then come sums over time, which start at 0 and fade at `decay`.
        """
        symmetry, indices = Symmetry(self.first, wanted), self.learners.of_point
        first_memory = np.broadcast_to(np.eye(self.first.units), scatter.shape)
        starts = symmetry.pack(R, scatter, first_memory)
        decays = batches.per_point(decay, len(indices))

        def system_at(brother: int, point: int) -> System:
            equations = self.equations(indices[point], symmetry, decays[point])
            time, state = times[brother, point], starts[brother, point]
            return self.learners.system(indices[point], equations, time, state)

        states, _ = states_after(waits, [indices, times, decays], system_at, symmetry.size)
        return symmetry.unpack(states)

    def equations(self, index: int, symmetry: Symmetry, sum_decay: float = 0.0) -> Equations:
        """Compile one system's equations, with the constants that they need and tolerances."""
        noise, decay = self._noise[index], self._weight_decay[index]
        setting = Setting(noise, decay, sum_decay, self.first.teachers.units)
        arguments, sizes = (setting, symmetry.place_of, symmetry.entries), np.ones(symmetry.size)
        compiled = compiled_rates(rates, arguments, _nrt=True)  # lets numba allocate arrays
        usual = max(NETWORK_TOLERANCE, self.first.theory_tolerance)
        tolerance = max(usual, PERTURBED_TOLERANCE) if self.first.start.perturbation else usual
        return Equations(compiled, arguments, tolerance, atol=sizes * usual / 10, least_size=sizes)


def _first_matrices(learning: Ensemble, count: int) -> tuple[Array, Array]:
    """Return R and Ξ at the start of `count` systems, as [system, row, column]."""
    start, units, teachers = learning.start, learning.units, learning.teachers.units
    along, squared_scatter = start.along(units), start.scatter(units)  # as [unit, system]
    R, scatter = np.zeros((count, units, teachers)), np.zeros((count, units, units))
    offsets = _offsets(units, teachers)
    for unit, twin in enumerate(learning.coinciding_units()):  # the first unit that equals it
        R[:, unit] = np.outer(start.perturbation, offsets[twin])  # so equal units stay equal
        R[:, unit, unit % teachers] += along[unit]  # the teacher unit that it starts along
        scatter[:, unit, unit] = squared_scatter[unit]
    return R, scatter


def _offsets(units: int, teachers: int) -> Array:
    """Make the fixed pattern by which a perturbed start shifts R, as [unit, teacher unit]."""
    offsets = RANDOM_OFFSET * np.random.default_rng(0).standard_normal((units, teachers))
    # Random ones alone may miss an instability. So the units that share a teacher unit are also
    # pushed apart: the first towards it, the second away from it, and so on.
    for unit in range(units):
        rank, target = divmod(unit, teachers)
        offsets[unit, target] += REGULAR_OFFSET if rank % 2 == 0 else -REGULAR_OFFSET
    return offsets
