"""Which entries of a network's matrices the start makes equal.

The equations keep such entries equal. Each set of them is integrated as one variable, so no
rounding can break the symmetry.
"""

from collections import Counter
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble


class Symmetry:
    """Numbers the variables of the first `count` matrices of `equations`.

    Teacher units are alike if the units that start along them start alike. The student's units are
    alike if they start alike, along like teacher units. Those that are `singled_out`, in the
    student and in the teacher, are like no other.
    """

    def __init__(
        self,
        one: Ensemble,
        count: int,
        singled_out: tuple[Collection[int], Collection[int]] = ((), ()),
    ) -> None:
        units, teachers = range(one.units), range(one.teachers.units)
        along, scatter = one.start.along(one.units)[:, 0], one.start.scatter(one.units)[:, 0]
        singled_units, singled_teachers = singled_out
        same = one.coinciding_units().tolist()
        own_teacher = [i % len(teachers) if along[i] else None for i in units]
        starts = [
            (along[i], scatter[i], same[i] if same[i] in singled_units else None) for i in units
        ]

        def kind_of_teacher(m: int) -> Hashable:
            starts_along_it = sorted(str(starts[i]) for i in units if own_teacher[i] == m)
            return *starts_along_it, m if m in singled_teachers else None

        def kind_of_unit(i: int) -> Hashable:
            m = own_teacher[i]
            return starts[i], None if m is None else teacher[m]

        self._teacher_kinds = teacher = _numbered([kind_of_teacher(m) for m in teachers])
        self._unit_kinds = unit = _numbered([kind_of_unit(i) for i in units])

        def pair(i: int, k: int) -> Hashable:
            return same[i] == same[k], own_teacher[i] == own_teacher[k]

        to_teacher = [[(unit[i], teacher[m], own_teacher[i] == m) for m in teachers] for i in units]
        symmetric = [[(frozenset((unit[i], unit[k])), pair(i, k)) for k in units] for i in units]
        general = [[(unit[i], unit[k], pair(i, k), i == k) for k in units] for i in units]
        # In the order R, SCATTER, MEMORY, SUM_R, SUM_OVERLAP, SUM_SCATTER.
        every: list[Any] = [to_teacher, symmetric, general, to_teacher, general, symmetric]
        kinds = every[:count]
        self._columns = [len(rows[0]) for rows in kinds]
        self.labels = np.zeros((count, len(units), max(self._columns)), dtype=np.int64)
        variables: dict[Hashable, int] = {}
        entries: list[tuple[int, int, int]] = []
        for matrix, rows in enumerate(kinds):
            for i, row in enumerate(rows):
                for k, kind in enumerate(row):
                    if (matrix, kind) not in variables:
                        variables[matrix, kind] = len(entries)
                        entries.append((matrix, i, k))
                    self.labels[matrix, i, k] = variables[matrix, kind]
        self.entries = np.array(entries, dtype=np.int64)
        self.size = len(entries)

    def two_of_each_kind(self) -> tuple[list[int], list[int]]:
        """Choose units of the student and of the teacher that show every way to break it."""
        return _first_two(self._unit_kinds), _first_two(self._teacher_kinds)

    def pack(self, *matrices: Array) -> Array:
        """Turn the first matrices, as [..., row, column], into [variable, ...]. Others are 0."""
        state = np.zeros((self.size, *matrices[0].shape[:-2]))
        for variable, (matrix, i, k) in enumerate(self.entries.tolist()):
            if matrix < len(matrices):
                state[variable] = matrices[matrix][..., i, k]
        return state

    def unpack(self, state: Array) -> list[Array]:
        """Turn [variable, ...] into the matrices, with the other axes reversed before theirs."""
        return [
            state.T[..., labels[:, :columns]]
            for labels, columns in zip(self.labels, self._columns, strict=True)
        ]


def _numbered(kinds: list[Hashable]) -> list[int]:
    return [kinds.index(kind) for kind in kinds]


def _first_two(kinds: list[int]) -> list[int]:
    seen: Counter[int] = Counter()
    chosen = []
    for index, kind in enumerate(kinds):
        seen[kind] += 1
        if seen[kind] <= 2:
            chosen.append(index)
    return chosen
