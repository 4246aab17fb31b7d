"""Setting up the equations of a network for each way of learning in a batch."""

import math
from collections.abc import Iterator

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.committee.equations import Setting, rates_of
from ensemble_repro.theories.committee.symmetry import Symmetry
from ensemble_repro.theories.ode.learners import Learners
from ensemble_repro.theories.ode.solver import Equations, System, compiled_rates

NETWORK_TOLERANCE = 1e-12
# A perturbed start only has to show whether the path is stable.
PERTURBED_TOLERANCE = 1e-8
# The student itself has the first so many matrices of `equations`: R and Ξ.
STUDENT_MATRICES = 2


def same_symmetry(ensemble: Ensemble, size: int) -> Iterator[tuple[Array, Ensemble]]:
    """Split a batch into the points whose starts have the same symmetry."""
    start = ensemble.start
    parts = *start.along(ensemble.units), *start.scatter(ensemble.units), start.perturbation
    for rows in batches.partition([np.asarray(each != 0) for each in parts], size):
        yield rows, batches.take(ensemble, rows)


class Networks:
    """The systems of a batch whose starts all have one symmetry."""

    def __init__(self, ensemble: Ensemble, size: int) -> None:
        self.learners = Learners(ensemble, size)
        learning = self.learners.ensemble
        self.first = batches.take(learning, 0)
        self._noise = (
            learning.teachers.mean_noise + learning.student_noise + np.zeros(self.learners.count)
        )
        self._weight_decay = learning.weight_decay + np.zeros(self.learners.count)
        self.symmetry = self.symmetry_of(STUDENT_MATRICES)
        self._start = self.symmetry.pack(*self._first_matrices())

    def symmetry_of(self, matrices: int) -> Symmetry:
        if self.first.start.perturbation:
            every = range(self.first.units), range(self.first.teachers.units)
            return Symmetry(self.first, matrices, every)
        return Symmetry(self.first, matrices)

    def system(self, index: int) -> System:
        equations = self.equations(index, self.symmetry)
        return self.learners.system(index, equations, 0.0, self._start[:, index].copy())

    def equations(self, index: int, symmetry: Symmetry, sum_decay: float = 0.0) -> Equations:
        noise, decay = self._noise[index], self._weight_decay[index]
        setting = Setting(noise, decay, float(sum_decay), self.first.teachers.units)
        arguments = setting, symmetry.labels, symmetry.entries
        rates = compiled_rates(rates_of(self.first.rule), arguments, _nrt=True)  # it makes arrays
        tolerance = PERTURBED_TOLERANCE if self.first.start.perturbation else NETWORK_TOLERANCE
        tolerance = max(tolerance, self.first.theory_tolerance)
        atol = np.full(symmetry.size, max(NETWORK_TOLERANCE, self.first.theory_tolerance) / 10)
        saturation = np.full(symmetry.size, math.inf)
        return Equations(rates, arguments, tolerance, atol, saturation, np.ones(symmetry.size))

    def _first_matrices(self) -> tuple[Array, Array]:
        """Return R and Ξ at the start, as [system, unit, unit]."""
        start, units = self.learners.ensemble.start, self.first.units
        teachers, zeros = self.first.teachers.units, np.zeros((self.learners.count, 1, 1))
        own_teacher = np.eye(teachers)[np.arange(units) % teachers]
        # Random numbers alone may miss the direction in which units specialise, or twins part.
        parting = own_teacher * (-1.0) ** (np.arange(units) // teachers)[:, None]
        offsets = 1.4 * parting + np.random.default_rng(0).standard_normal(own_teacher.shape) / 2
        offsets = np.multiply.outer(start.perturbation, offsets[self.first.coinciding_units()])
        R = start.along(units).T[..., None] * own_teacher + offsets
        return R + zeros, start.scatter(units).T[..., None] * np.eye(units) + zeros
