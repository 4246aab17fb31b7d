"""A table of points: each row is one setting of the parameters, and each column a parameter."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ensemble_repro.errors import InputError, PointError
from ensemble_repro.kinds.columns import as_cell, as_numbers, column, distinct, nearest
from ensemble_repro.kinds.formula import names_in
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.kinds.tuned import is_tuned
from ensemble_repro.learning import batches

# Parameter values by name. A NumPy array among them holds one value for each of many points.
Point: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Points(Point):
    """Points of one curve. As a mapping, it gives each parameter's column.

    A column is an array with a value for each row, or else the one value that all rows share.
    """

    columns: Point
    size: int
    formulas: Point = field(default_factory=dict)  # what was typed, where formulas filled a column
    # Columns that are no parameters, such as each row's `runs`, or its `value` in a file.
    extras: Point = field(default_factory=dict)
    curve: int = 0  # its place among the spec's curves
    swept: tuple[str, ...] = ()  # the names by which a message tells one point from the others
    # What each model has made of these points, which many steps of a run ask for again.
    built: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    tuned_copies: dict[object, "Points"] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    def of(columns: Point, **fields: Any) -> "Points":
        """Make a table as long as its arrays, or of one row if it has none."""
        lengths = (len(each) for each in columns.values() if isinstance(each, np.ndarray))
        return Points(columns, next(lengths, 1), **fields)

    def __getitem__(self, name: str) -> Any:
        return self.columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    @property
    def typed(self) -> dict[str, Any]:
        """The columns, with formulas in place of the values that they came to."""
        return {**self.columns, **self.formulas}

    @property
    def varying(self) -> dict[str, Array]:
        """The columns that have a value for each row."""
        return {name: each for name, each in self.items() if isinstance(each, np.ndarray)}

    @property
    def is_finite_size(self) -> Array:
        """Where N is finite. One value serves all the rows if they share their N."""
        return np.isfinite(self["N"])

    def is_tuned(self, name: str) -> Array:
        """Tell at which rows this parameter is `optimal`, so that a search must find its number."""
        values = self.columns.get(name)
        if isinstance(values, np.ndarray) and values.dtype == object:
            return np.array([is_tuned(name, each) for each in values], dtype=bool)
        return np.full(self.size, is_tuned(name, values))

    @cached_property
    def tuned_names(self) -> tuple[str, ...]:
        """The parameters that any of the points leaves to a search, sorted, with eta last."""
        not_numbers = (name for name, each in self.items() if not isinstance(each, int | float))
        names = (name for name in not_numbers if self.is_tuned(name).any())
        return tuple(sorted(names, key=lambda name: (name == "eta", name)))

    def array(self, name: str) -> Array:
        """Return a column as an array, even if it is constant. An absent one is blank."""
        value = self.columns.get(name, math.nan)
        if isinstance(value, np.ndarray):
            return value
        return np.broadcast_to(column([value]), self.size)

    def rows(self) -> list[dict[str, Any]]:
        """Return each point by itself, with plain values."""
        lists = {name: each.tolist() for name, each in self.varying.items()}
        return [
            {**self.columns, **{name: values[row] for name, values in lists.items()}}
            for row in range(self.size)
        ]

    def place(self, row: int, also: Iterable[str] = ()) -> str:
        """Name a row by its swept parameters and those in `also`, as in "t=2, eta=0.5"."""
        names = (name for name in dict.fromkeys([*also, *self.swept]) if name in self)
        return ", ".join(f"{name}={_briefly(self.array(name)[row])}" for name in names)

    def at_place(self, row: int, text: str) -> str:
        """Prefix a message with its row, as in "at t=2: …", if any parameter is swept."""
        place = self.place(row)
        return f"at {place}: {text}" if place else text

    @contextmanager
    def naming_refusals(self, rows: Array) -> Iterator[None]:
        """Prefix an error with its point, as in "at t=2: …". Its row number indexes `rows`."""
        try:
            yield
        except PointError as error:
            raise InputError(self.at_place(rows[error.row], error.reason), error.key) from None

    def with_columns(self, **columns: Any) -> "Points":
        return replace(self, columns={**self.columns, **columns})

    def with_extras(self, **extras: Any) -> "Points":
        return replace(self, extras={**self.extras, **extras})

    def at_size(self, N: Real) -> "Points":
        """Move the points to another N. A formula of N keeps the value that it has here."""
        others = {name: typed for name, typed in self.formulas.items() if name != "N"}
        formulas = {name: typed for name, typed in others.items() if "N" not in names_in(typed)}
        return replace(self, columns={**self.columns, "N": N}, formulas=formulas)

    def take(self, rows: Array | Sequence[int]) -> "Points":
        """Keep the rows with these numbers, or those where a mask is true."""
        numbers = np.asarray(rows)
        if numbers.dtype == bool:
            if numbers.all():
                return self
            numbers = np.flatnonzero(numbers)
        return replace(
            self,
            columns=_taken(self.columns, numbers),
            size=len(numbers),
            formulas=_taken(self.formulas, numbers),
            extras=_taken(self.extras, numbers),
        )

    def combinations(self, keys: Iterable[str | Array]) -> tuple[Array, Array]:
        """Group the rows that agree in all the keys. Return first rows, and each row's group.

        A key is a column's name or an array. The key [5, 5, 7, 5] gives [0, 2] and [0, 0, 1, 0].
        """
        return batches.label_rows(self._as_integers(keys), self.size)

    def count_distinct(self, names: Iterable[str]) -> int:
        """Count the different combinations of values that the rows have in these columns."""
        return len(self.combinations(names)[0])

    def groupby(self, keys: Iterable[str | Array]) -> Iterator[tuple[Array, "Points"]]:
        """Yield the rows that agree in all the keys, as row numbers and as points."""
        for rows in batches.partition(self._as_integers(keys), self.size):
            yield rows, self.take(rows)

    def _as_integers(self, keys: Iterable[str | Array]) -> list[Real]:
        """Number each key's values, as in [5, 7, 5] → [0, 1, 0]. Constant keys are left out."""
        arrays = (self.array(key) if isinstance(key, str) else key for key in keys)
        return [indices for values, indices in map(distinct, arrays) if len(values) > 1]

    def repeats(self, keys: Iterable[str | Array]) -> Array:
        """Count the earlier rows with the same keys as each row: [5, 7, 5, 5] → [0, 0, 1, 2]."""
        first_rows, groups = self.combinations(keys)
        counts, seen = np.zeros(self.size, dtype=int), Counter[int]()
        for row in np.delete(np.arange(self.size), first_rows):  # all the other rows
            seen[groups[row]] += 1
            counts[row] = seen[groups[row]]
        return counts

    def locate(self, found: "Points", names: Iterable[str]) -> Array:
        """Find our row with the same values as each row that was found in a file, or else −1.

        The values may have been rounded. Rows that are alike pair off in order: for our column
        [5, 7, 5], the file's [5, 5, 5, 7] gives [0, 2, −1, 1].
        """
        ours, theirs = {}, {}  # with each value replaced by its index among our distinct ones
        for name in names:
            values, indices = distinct(self.array(name))
            matches = nearest(values, found.array(name))
            if len(values) > 1 or (matches == -1).any():  # else all the rows agree in this column
                ours[name], theirs[name] = indices, matches
        return _pair_off(Points(ours, self.size), Points(theirs, found.size))

    def numbers(self, name: str) -> Array:
        """Return a column as floats, with NaN for a blank, a word or a list."""
        return as_numbers(self.array(name))


def _pair_off(ours: Points, theirs: Points) -> Array:
    """Find an equal row of ours for each row of theirs, or else −1. No row is used twice."""
    # Number the copies of each row in a new column, so their second copy equals only our second.
    both = joined([each.with_columns(_repeats=each.repeats(keys=each)) for each in (ours, theirs)])
    first_rows, groups = both.combinations(both.keys())  # of rows that agree in every column
    partners = first_rows[groups[ours.size :]]  # a group begins with our row, if it has one
    return np.where(partners < ours.size, partners, -1)


def joined(parts: Sequence[Points]) -> Points:
    """Put tables one below the other, without their formulas and extras."""
    columns = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        values = [part.get(name) for part in parts]
        is_shared = all(not isinstance(each, np.ndarray) and each == values[0] for each in values)
        if is_shared or len(parts) == 1:
            columns[name] = values[0]  # which need not be copied
        else:
            columns[name] = np.concatenate([part.array(name) for part in parts])
    swept = tuple(dict.fromkeys(name for part in parts for name in part.swept))
    return Points(columns, sum(part.size for part in parts), swept=swept)


def split_like(values: Array, parts: Sequence[Points]) -> list[Array]:
    """Cut a column of the joined tables into a piece for each table."""
    ends = np.cumsum([part.size for part in parts], dtype=int)
    return np.split(values, ends)[:-1]


def crossed(values: Mapping[str, Array]) -> dict[str, Array]:
    """Make columns with a row for each combination of the values. The last name varies fastest."""
    indices = np.meshgrid(*(np.arange(len(each)) for each in values.values()), indexing="ij")
    return {name: values[name][grid.ravel()] for name, grid in zip(values, indices, strict=True)}


def _taken(columns: Point, rows: Array) -> dict[str, Any]:
    """Select these rows of each array. An array of objects becomes floats, if only numbers stay."""
    taken = dict(columns)
    for name, values in columns.items():
        if isinstance(values, np.ndarray):
            taken[name] = column(values[rows].tolist()) if values.dtype == object else values[rows]
    return taken


def _briefly(value: Any) -> str:
    if not as_cell(value):  # its text in a CSV file would be empty
        return "blank"
    return f"{value:.10g}" if isinstance(value, int | float) else as_cell(value)[:60]
