"""Which entries of a network's matrices the start makes equal.

The equations keep such entries equal. Each set of them is integrated as one variable, so no
rounding can break the symmetry.
"""

from collections.abc import Collection, Hashable
from itertools import product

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
        one: Ensemble,
        last_matrix: int,
        free_units: Collection[int] = (),
        free_teachers: Collection[int] = (),
    ) -> None:
        units, teachers = range(one.units), range(one.teachers.units)
        along, scatter = one.start.along(one.units)[:, 0], one.start.scatter(one.units)[:, 0]
        same = one.coinciding_units().tolist()
        own_teacher = [i % len(teachers) if along[i] else None for i in units]
        name = [first if first in free_units else None for first in same]
        starts = _numbered(list(zip(along, scatter, name, strict=True)))

        def kind_of_teacher(m: int) -> Hashable:
            starts_along_it = sorted(starts[i] for i in units if own_teacher[i] == m)
            return *starts_along_it, m if m in free_teachers else None

        def kind_of_unit(i: int) -> Hashable:
            m = own_teacher[i]
            return starts[i], None if m is None else teacher[m]

        def kind_of_entry(matrix: int, i: int, k: int) -> Hashable:
            if matrix in (R, SUM_R):
                return matrix, unit[i], teacher[k], own_teacher[i] == k
            relation = same[i] == same[k], own_teacher[i] == own_teacher[k]
            if matrix in (MEMORY, SUM_OVERLAP):
                return matrix, unit[i], unit[k], relation, i == k
            return matrix, frozenset((unit[i], unit[k])), relation  # a symmetric matrix

        self.teacher_kinds = teacher = _numbered([kind_of_teacher(m) for m in teachers])
        self.unit_kinds = unit = _numbered([kind_of_unit(i) for i in units])
        self._columns = [teachers if m in (R, SUM_R) else units for m in range(last_matrix + 1)]
        entries = np.array(
            [(m, *place) for m, each in enumerate(self._columns) for place in product(units, each)]
        )
        variables = _numbered([kind_of_entry(*entry) for entry in entries.tolist()])
        self.labels = np.zeros(entries.max(axis=0) + 1, dtype=np.int64)
        self.labels[tuple(entries.T)] = variables
        self.entries = entries[np.unique(variables, return_index=True)[1]]
        self.size = len(self.entries)

    def pack(self, *matrices: Array) -> Array:
        """Turn the first matrices, as [..., row, column], into [variable, ...]. Others are 0."""
        state = np.zeros((self.size, *matrices[0].shape[:-2]))
        for variable, (matrix, i, k) in enumerate(self.entries.tolist()):
            if matrix < len(matrices):
                state[variable] = matrices[matrix][..., i, k]
        return state

    def unpack(self, state: Array) -> list[Array]:
        """Turn [variable, ...] into the matrices, with the other axes reversed before theirs."""
        return [state.T[..., self.labels[m][:, each]] for m, each in enumerate(self._columns)]


def _numbered(kinds: list[Hashable]) -> list[int]:
    """Number the different kinds in the order in which they first appear."""
    numbers = {kind: number for number, kind in enumerate(dict.fromkeys(kinds))}
    return [numbers[kind] for kind in kinds]
