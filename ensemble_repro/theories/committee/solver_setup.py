"""Setting up the equations of a network for each way of learning in a batch.

A system is one such set of equations, and `index` is its number. R holds the units' overlaps with
the teacher, and the scatter Ξ = Q − R·Rᵀ. Adding `zeros` repeats a number for every system.
"""

from collections.abc import Iterator

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.committee.equations import SCATTER, Setting, rates
from ensemble_repro.theories.committee.symmetry import Symmetry
from ensemble_repro.theories.ode.learners import Learners, states_after
from ensemble_repro.theories.ode.solver import Equations, System, compiled_rates

NETWORK_TOLERANCE = 1e-12
# A perturbed start only has to show whether the path is stable.
PERTURBED_TOLERANCE = 1e-8


def same_symmetry(ensemble: Ensemble, size: int) -> Iterator[tuple[Array, Ensemble]]:
    """Split a batch into the points whose starts have the same symmetry."""
    start = ensemble.start  # its symmetry depends only on which of its parts are 0
    parts = *start.along(ensemble.units), *start.scatter(ensemble.units), start.perturbation
    for rows in batches.partition([np.asarray(each != 0) for each in parts], size):
        yield rows, batches.take(ensemble, rows)


class Networks:
    """The systems of a batch whose starts all have one symmetry."""

    def __init__(self, ensemble: Ensemble, size: int) -> None:
        self.learners = Learners(ensemble, size)
        learning, zeros = self.learners.ensemble, np.zeros(self.learners.count)
        self.first = batches.take(learning, 0)  # stands for all, in what they have in common
        self._noise = learning.teachers.mean_noise + learning.student_noise + zeros
        self._weight_decay = learning.weight_decay + zeros
        self.symmetry = self._symmetry(SCATTER)
        self._start = self.symmetry.pack(*self._first_matrices())

    def system(self, index: int) -> System:
        equations = self.equations(index, self.symmetry)
        return self.learners.system(index, equations, 0.0, self._start[:, index].copy())

    def matrices_at(self, times: Array) -> list[Array]:
        """Compute R and Ξ at [brother, point], as [point, brother, row, column]."""
        return self.symmetry.unpack(states_after(times, self.learners.of_point, self.system)[0])

    def matrices_after(
        self, last_matrix: int, R: Array, scatter: Array, times: Array, waits: Array, decay: Real
    ) -> list[Array]:
        """Go on from R and Ξ at `times` for `waits`, and give the matrices up to `last_matrix`."""
        symmetry, full_memory = self._symmetry(last_matrix), np.eye(self.first.units)
        starts = symmetry.pack(R, scatter, np.broadcast_to(full_memory, scatter.shape))
        # Arrays are [brother, point]. Places that agree in these three share one integration.
        keys = np.broadcast_arrays(self.learners.of_point, times, decay)
        first, systems = batches.label_rows([each.ravel() for each in keys], times.size)

        def system(number: int) -> System:
            brother, point = np.unravel_index(first[number], times.shape)
            index, time, sum_decay = (each[brother, point].item() for each in keys)
            equations = self.equations(index, symmetry, sum_decay)
            return self.learners.system(index, equations, time, starts[:, point, brother].copy())

        states, _ = states_after(waits, systems.reshape(times.shape), system)
        return symmetry.unpack(states)

    def equations(self, index: int, symmetry: Symmetry, sum_decay: float = 0.0) -> Equations:
        """Give one system's equations their constants and their tolerances."""
        noise, decay = self._noise[index], self._weight_decay[index]
        setting = Setting(noise, decay, sum_decay, self.first.teachers.units)
        arguments, sizes = (setting, symmetry.place_of, symmetry.entries), np.ones(symmetry.size)
        compiled = compiled_rates(rates, arguments, _nrt=True)  # lets numba allocate arrays
        usual = max(NETWORK_TOLERANCE, self.first.theory_tolerance)
        tolerance = max(usual, PERTURBED_TOLERANCE) if self.first.start.perturbation else usual
        return Equations(compiled, arguments, tolerance, atol=sizes * usual / 10, least_size=sizes)

    def _symmetry(self, last_matrix: int) -> Symmetry:
        point = self.first
        if point.start.perturbation:  # which makes every unit, and teacher unit, unlike the others
            return Symmetry(point, last_matrix, range(point.units), range(point.teachers.units))
        return Symmetry(point, last_matrix)

    def _first_matrices(self) -> tuple[Array, Array]:
        """Return R and Ξ at the start, as [system, unit, unit]."""
        start, units = self.learners.ensemble.start, self.first.units
        teachers, zeros = self.first.teachers.units, np.zeros((self.learners.count, 1, 1))
        laps, targets = np.divmod(np.arange(units), teachers)  # units take the teacher's in turn
        own_teacher = np.eye(teachers)[targets]  # row i is 1 at unit i's target
        # Random offsets alone may miss an instability, so units with one target are pushed apart.
        pushes = own_teacher * (-1.0) ** laps[:, None]
        offsets = 1.4 * pushes + np.random.default_rng(0).standard_normal(own_teacher.shape) / 2
        offsets = np.multiply.outer(start.perturbation, offsets[self.first.coinciding_units()])
        R = start.along(units).T[..., None] * own_teacher + offsets
        return R + zeros, start.scatter(units).T[..., None] * np.eye(units) + zeros
