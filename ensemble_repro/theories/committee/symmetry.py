"""Which entries of a network's matrices the start makes equal.

The equations keep such entries equal. Each set of them is integrated as one variable, so no
rounding can break the symmetry.
"""

from collections.abc import Collection, Hashable

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.committee.equations import MEMORY, SUM_OVERLAP, SUM_R, R


class Symmetry:
    """Numbers the variables of the matrices of `equations`, up to `last_matrix`.

    Teacher units are alike if the units that start along them start alike. The student's units are
    alike if they start alike, along like teacher units. The `free` ones are like no other.
    """

    def __init__(
        self,
        point: Ensemble,
        last_matrix: int,
        free_units: Collection[int] = (),
        free_teachers: Collection[int] = (),
    ) -> None:
        self._twin = point.coinciding_units().tolist()  # the first unit that is the same vector
        units, teachers = range(point.units), range(point.teachers.units)
        along, scatter = point.start.along(len(units))[:, 0], point.start.scatter(len(units))[:, 0]
        # The teacher unit that each unit starts along, if any.
        self._target = [i % len(teachers) if along[i] != 0 else None for i in units]
        # Equal descriptions make one kind. A free unit's has its number, and so equals no other.
        tags = [twin if twin in free_units else None for twin in self._twin]
        starts = _numbered([(along[i], scatter[i], tags[i]) for i in units])
        descriptions: list[Hashable] = []
        for m in teachers:
            starts_along_it = sorted(starts[i] for i in units if self._target[i] == m)
            descriptions.append((*starts_along_it, m if m in free_teachers else None))
        self.teacher_kinds = _numbered(descriptions)
        target_kinds = [None if m is None else self.teacher_kinds[m] for m in self._target]
        self.unit_kinds = _numbered([(starts[i], target_kinds[i]) for i in units])
        self._number_entries(last_matrix)

    def _number_entries(self, last_matrix: int) -> None:
        """Set `place_of[matrix, row, column]` in the state, and for each place one of `entries`."""
        units, teachers = range(len(self.unit_kinds)), range(len(self.teacher_kinds))
        self._columns = [teachers if m in (R, SUM_R) else units for m in range(last_matrix + 1)]
        entries = [(m, i, k) for m, ks in enumerate(self._columns) for i in units for k in ks]
        places = _numbered([self._describe(*entry) for entry in entries])
        self.place_of = np.zeros(np.max(entries, axis=0) + 1, dtype=np.int64)
        self.place_of[tuple(np.transpose(entries))] = places
        _, first_of_each = np.unique(places, return_index=True)
        self.entries, self.size = np.array(entries)[first_of_each], len(first_of_each)

    def _describe(self, matrix: int, i: int, k: int) -> Hashable:
        """Describe the entry (i, k) of a matrix. Entries with the same description stay equal."""
        kinds = self.unit_kinds
        if matrix in (R, SUM_R):  # k is a teacher unit
            return matrix, kinds[i], self.teacher_kinds[k], self._target[i] == k
        relation = self._twin[i] == self._twin[k], self._target[i] == self._target[k]
        if matrix in (MEMORY, SUM_OVERLAP):
            return matrix, kinds[i], kinds[k], relation, i == k
        return matrix, frozenset((kinds[i], kinds[k])), relation  # a symmetric matrix

    def pack(self, *matrices: Array) -> Array:
        """Turn the first matrices, as [..., row, column], into [variable, ...]. Others are 0."""
        state = np.zeros((self.size, *matrices[0].shape[:-2]))
        for variable, (matrix, i, k) in enumerate(self.entries.tolist()):
            if matrix < len(matrices):
                state[variable] = matrices[matrix][..., i, k]
        return state

    def unpack(self, state: Array) -> list[Array]:
        """Turn a state as [variable, a, b] into its matrices, each as [b, a, row, column]."""
        return [state.T[..., self.place_of[m][:, each]] for m, each in enumerate(self._columns)]


def _numbered(kinds: list[Hashable]) -> list[int]:
    """Number the different values in the order in which they appear: x, y, x gives 0, 1, 0."""
    numbers = {kind: number for number, kind in enumerate(dict.fromkeys(kinds))}
    return [numbers[kind] for kind in kinds]
