"""Which entries of a network's matrices the start makes equal.

The equations keep such entries equal. Each set of them is integrated as one variable, so no
rounding can break the symmetry.
"""

from collections.abc import Hashable, Sequence
from itertools import product

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.committee.equations import MEMORY, SUM_OVERLAP, SUM_R, R


class Symmetry:
    """Numbers the distinct entries of some `matrices`. Those are the variables of a state.

    Units that can be swapped are of one kind. A unit's target is the teacher unit that it starts
    along, if any, and twins are units that are the same vector. To break the symmetry, the first
    `singled` units of each kind become kinds of their own.
    """

    def __init__(self, point: Ensemble, matrices: range, singled: int = 0) -> None:
        units, teachers = point.units, point.teachers.units
        along, scatter = point.start.along(units)[:, 0], point.start.scatter(units)[:, 0]
        self._twin = point.coinciding_units().tolist()  # the first unit that is the same vector
        self._target = [i % teachers if along[i] != 0 else None for i in range(units)]
        by_start = _numbered(list(zip(along, scatter, strict=True)))  # equal starts, equal labels
        self._find_kinds(unit_labels=by_start, teacher_labels=[0] * teachers)
        if point.start.perturbation:  # which makes every unit, and teacher unit, unlike the others
            singled = units + teachers
        if singled:
            labels = _singled_out(self._unit_kinds, singled)
            of_twins = [labels[twin] for twin in self._twin]  # since twins cannot part
            self._find_kinds(of_twins, _singled_out(self._teacher_kinds, singled))
        self._columns = [teachers if matrix in (R, SUM_R) else units for matrix in matrices]
        self.place_of, self.entries = self._number_entries()
        self.size = len(self.entries)

    def _find_kinds(self, unit_labels: list[int], teacher_labels: list[int]) -> None:
        """Sort the teacher's units and the student's into kinds. Unequal labels never share one."""
        # A teacher unit's kind is set by its label and those of the units whose target it is.
        described = [[label] for label in teacher_labels]
        for i in np.argsort(unit_labels):
            if (target := self._target[i]) is not None:
                described[target].append(unit_labels[i])
        self._teacher_kinds = _numbered([tuple(each) for each in described])
        # A student unit's kind is set by its label and the kind of its target.
        target_kinds = [None if m is None else self._teacher_kinds[m] for m in self._target]
        self._unit_kinds = _numbered(list(zip(unit_labels, target_kinds, strict=True)))

    def _number_entries(self) -> tuple[Array, Array]:
        """Return each [matrix, row, column]'s index in the state, and one entry for each index."""
        units = len(self._unit_kinds)
        place_of = np.zeros((len(self._columns), units, max(self._columns)), dtype=np.int64)
        places: dict[Hashable, int] = {}  # entries with the same description share a place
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
        kinds = self._unit_kinds
        if matrix in (R, SUM_R):  # k is a teacher unit
            return matrix, kinds[i], self._teacher_kinds[k], self._target[i] == k
        same_vector = self._twin[i] == self._twin[k]
        same_target = self._target[i] == self._target[k]
        if matrix in (MEMORY, SUM_OVERLAP):
            # These are not symmetric. MEMORY starts as the identity, which tells even twins apart.
            return matrix, kinds[i], kinds[k], same_vector, same_target, i == k
        return matrix, frozenset((kinds[i], kinds[k])), same_vector, same_target

    def pack(self, *matrices: Array) -> Array:
        """Turn matrices [..., row, column] into states [..., variable]. Omitted ones are 0."""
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


def _numbered(values: Sequence[Hashable]) -> list[int]:
    """Give equal values the same number, that of their first place: x, x, y gives 0, 0, 2."""
    return [values.index(value) for value in values]


def _singled_out(kinds: list[int], count: int) -> list[int]:
    """Give the first `count` of each kind labels of their own. The others share one."""
    return _numbered([(kind, min(kinds[:i].count(kind), count)) for i, kind in enumerate(kinds)])
