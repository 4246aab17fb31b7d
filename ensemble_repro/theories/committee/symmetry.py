"""Which entries of a network's matrices the start makes equal.

The equations keep such entries equal. Each set of them is integrated as one variable, so no
rounding can break the symmetry.
"""

from collections.abc import Collection, Hashable
from itertools import product
from typing import Any

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.committee.equations import MEMORY, SUM_OVERLAP, SUM_R, R


class Symmetry:
    """Numbers the different entries of some `matrices`. Those are the variables of a state.

    Teacher units are of one kind if the units that start along them start alike. The student's
    are if they start alike, along teacher units of one kind. Each `singled` one is its own kind.
    """

    def __init__(
        self,
        point: Ensemble,
        matrices: range,
        singled_units: Collection[int] = (),
        singled_teachers: Collection[int] = (),
    ) -> None:
        units, teachers = point.units, point.teachers.units
        along, scatter = point.start.along(units)[:, 0], point.start.scatter(units)[:, 0]
        self._twin = point.coinciding_units().tolist()  # the first unit that is the same vector
        # The teacher unit that each unit starts along, if any.
        self._target = [i % teachers if along[i] != 0 else None for i in range(units)]
        starts = []  # of each unit. A singled one's also has its number, and so equals no other
        for i, twin in enumerate(self._twin):
            starts.append((along[i], scatter[i], twin if twin in singled_units else -1))
        self.teacher_kinds = self._teacher_kinds(starts, teachers, singled_teachers)
        target_kinds = [None if m is None else self.teacher_kinds[m] for m in self._target]
        self.unit_kinds = _numbered(list(zip(starts, target_kinds, strict=True)))
        self._columns = [teachers if matrix in (R, SUM_R) else units for matrix in matrices]
        self.place_of, self.entries = self._number_entries()
        self.size = len(self.entries)

    def _teacher_kinds(self, starts: list[Any], count: int, singled: Collection[int]) -> list[int]:
        """Give equal numbers to the teacher units along which the same starts lie."""
        starts_along: list[list[Any]] = [[] for _ in range(count)]
        for start, target in zip(starts, self._target, strict=True):
            if target is not None:
                starts_along[target].append(start)
        return _numbered([m if m in singled else (*sorted(starts_along[m]),) for m in range(count)])

    def _number_entries(self) -> tuple[Array, Array]:
        """Return the place in the state of each [matrix, row, column], and each place's entry."""
        units = len(self.unit_kinds)
        place_of = np.zeros((len(self._columns), units, max(self._columns)), dtype=np.int64)
        places: dict[Hashable, int] = {}  # by description
        entries: list[tuple[int, int, int]] = []
        for matrix, columns in enumerate(self._columns):
            for i, k in product(range(units), range(columns)):
                description = self._describe(matrix, i, k)
                if description not in places:
                    places[description] = len(entries)
                    entries.append((matrix, i, k))
                place_of[matrix, i, k] = places[description]
        return place_of, np.array(entries)

    def _describe(self, matrix: int, i: int, k: int) -> Hashable:
        """Describe the entry (i, k) of a matrix. Entries with the same description stay equal."""
        kinds = self.unit_kinds
        if matrix in (R, SUM_R):  # k is a teacher unit
            return matrix, kinds[i], self.teacher_kinds[k], self._target[i] == k
        same_vector = self._twin[i] == self._twin[k]
        same_target = self._target[i] == self._target[k]
        if matrix in (MEMORY, SUM_OVERLAP):
            # These are not symmetric. And P starts as the identity, which tells even twins apart.
            return matrix, kinds[i], kinds[k], same_vector, same_target, i == k
        return matrix, frozenset((kinds[i], kinds[k])), same_vector, same_target

    def pack(self, *matrices: Array) -> Array:
        """Turn the first matrices, as [..., row, column], into [..., variable]. Others are 0."""
        state = np.zeros((*matrices[0].shape[:-2], self.size))
        for variable, (matrix, i, k) in enumerate(self.entries.tolist()):
            if matrix < len(matrices):
                state[..., variable] = matrices[matrix][..., i, k]
        return state

    def unpack(self, states: Array) -> list[Array]:
        """Turn states as [variable, ...], as the solver gives them, into [..., row, column]."""
        by_variable = np.moveaxis(states, 0, -1)
        places = [self.place_of[matrix, :, :width] for matrix, width in enumerate(self._columns)]
        return [by_variable[..., each] for each in places]


def _numbered(kinds: list[Hashable]) -> list[int]:
    """Number the different values in the order in which they appear: x, y, x gives 0, 1, 0."""
    numbers = {kind: number for number, kind in enumerate(dict.fromkeys(kinds))}
    return [numbers[kind] for kind in kinds]
