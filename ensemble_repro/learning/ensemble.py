"""The one setup that every model comes down to."""

import math
from dataclasses import dataclass

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Real
from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.learning.teachers import Teachers


@dataclass(frozen=True)
class Ensemble:
    """A true teacher A, teachers around it, students, and weighted snapshots of the students.

    The students see the same examples. The combined vector is V = Σ_k C_k·(their mean at t_k).
    """

    eta: Real
    teachers: Teachers
    brothers: Brothers
    students: Real = 1
    student_noise: Real = 0.0
    target_noise: Real = 0.0
    averaging: str = "outputs"
    inputs: str = "gaussian"
    N: Real = math.inf

    def test_noise(self, squared_weights: Real) -> Real:
        """The variance that noise adds to the error on a test input (T Eq. 18), given ΣC_k²."""
        share = squared_weights / self.students if self.averaging == "outputs" else 1.0
        return self.target_noise + share * self.student_noise

    def teacher_test_noise(self) -> Real:
        """The same for a teacher in the student's place (E Eq. 23), averaged over teachers."""
        return self.target_noise + self.teachers.mean_noise

    def is_countable(self) -> bool:
        """Whether teachers, students and brothers are all finite in number."""
        counts = self.teachers.count, self.students, self.brothers.count
        return all(np.isfinite(count).all() for count in counts)

    def check(self) -> None:
        self.teachers.check()
        self.brothers.check()
        if np.any(np.abs(self.eta) >= self.N):
            raise InputError("must be smaller than N in size; lower it, or raise N", "eta")
        if np.isfinite(self.N).any() and self.is_countable():
            most = float(np.max(self.teachers.count))
            limits.require(most, limits.TEACHERS, "teachers at a finite N", "use fewer", "K")
        if self.brothers.weighting == "optimal" and np.any((self.eta < 0) | (self.eta >= 2)):
            raise InputError(
                "optimal weights need 0 ≤ eta < 2, where learning settles; "
                "change eta, or use other weights",
                "weights",
            )
