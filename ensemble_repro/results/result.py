"""A spec (an experiment's settings) and its table, with a row for each point and observable."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_repro.kinds.columns import as_cell, as_numbers, concatenated, full_text, mapped, taken
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.kinds.typed import Word
from ensemble_repro.models import Model, Points
from ensemble_repro.models.formulas import has_formula
from ensemble_repro.spec.points.row_curves import has_value, saved_curves
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.values import read_value

SOURCES = "theory", "simulation", "data"
DIVERGED = "has_diverged"  # the column that marks with 1 where the student has diverged
NOISES = "sigma_A2", "sigma_B2", "sigma_J2"


def column_names(model: Model) -> tuple[str, ...]:
    return "source", "observable", *model.parameters, "value", "stderr", "runs"


def chosen_names(model: Model) -> tuple[str, ...]:
    """List the possible columns for a parameter's optimal value, such as `chosen_eta`."""
    names = (CHOSEN_PREFIX + name for name in model.parameters)
    return tuple(name for name in names if name not in model.parameters)


def tabulate(model: Model, tables: Sequence[Points]) -> dict[str, Array]:
    """Stack sets of points into the columns of a result's table, with words and lists as text."""
    # A set's `extras` are its columns that are not parameters, such as `value` and `runs`.
    filled = [points.with_columns(**points.extras) for points in tables if points.size]
    optional = [n for n in (*chosen_names(model), DIVERGED) if any(n in each for each in filled)]
    table = {}
    for name in *column_names(model), *optional:
        parts = [points.array(name) for points in filled]
        if any(part.dtype == object for part in parts):
            to_text = full_text if name in optional else as_cell  # `as_cell` shortens a long list
            parts = [mapped(to_text, part) for part in parts]
        else:
            parts = [part.astype(float, copy=False) for part in parts]
        table[name] = concatenated(parts)
    return table


def has_diverged(points: Points, eps_g: Array) -> Array:
    """Tell where the error is over ten times that of an untrained student of length l_0."""
    length, *noises = (np.nan_to_num(points.numbers(name)) for name in ("l_0", *NOISES))
    untrained = (1 + length**2 + sum(noises)) / 2  # ε_g if it is orthogonal to the teacher
    return eps_g > 10 * untrained


def _rows_with(table: Mapping[str, Array], name: str, value: Any) -> Array:
    """Tell which rows have `name` = `value`. A formula, such as 2*t, is evaluated at each row."""
    return has_value(Points.of(table), name, {name: value}, exactly=not has_formula(value))


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`table` holds the columns of the CSV file: numbers as floats, with NaN for a blank."""

    spec: Spec
    table: Mapping[str, Array]
    versions: Mapping[str, str]

    def __post_init__(self) -> None:
        """Add a column of the curves' labels, if any has one."""
        labels = [curve.label or "" for curve in self.spec.listed]
        if any(labels) and "label" not in self.table:
            label_by_curve = np.array([*labels, ""], dtype=object)  # the last is for no curve
            # The class is frozen, so it can set its attributes only through `object`.
            object.__setattr__(self, "table", {**self.table, "label": label_by_curve[self.curves]})

    @cached_property
    def curves(self) -> Array:
        """Each row's curve, numbered from 0. Data that fit no curve get the next free number."""
        return saved_curves(self.spec, self.table)

    @property
    def chosen(self) -> list[str]:
        """The table's columns that hold a parameter's optimal value, such as `chosen_eta`."""
        return [name for name in chosen_names(self.spec.model) if name in self.table]

    @cached_property
    def diverged(self) -> Array:
        """Which rows have diverged: as marked in the table, or else judged from the rows of ε_g."""
        if DIVERGED in self.table:
            return self.table[DIVERGED] == 1
        is_error = (self.table["observable"] == "eps_g") & (self.table["source"] != "data")
        return is_error & has_diverged(Points.of(self.table), self.table["value"])

    def __repr__(self) -> str:
        rows, shown = len(self.table["value"]), ", ".join(self.spec.observables)
        return f"<Result {self.spec.name}: {rows:,} rows of {shown}>"

    def numbers(self, name: str) -> Array:
        """Return a column as floats: "{ema: 0.9}" gives 0.9, and other words and lists give NaN."""
        column = self.table[name]
        if column.dtype == object:
            column = mapped(lambda text: text.removeprefix("{ema: ").removesuffix("}"), column)
        return as_numbers(column)

    def mask(self, **wanted: Any) -> Array:
        """Tell which rows have these values, as in `mask(source="theory", K=2)`."""
        observables = self.spec.all_observables.names if self.spec.data else self.spec.observables
        words = {"source": SOURCES, "observable": observables}
        mask = np.ones(len(self.table["value"]), dtype=bool)
        for name, value in wanted.items():
            if name in words:
                word = Word(words[name], self.spec.model.meanings).read(value)  # checks spelling
                mask &= self.table[name] == word
            elif name == "label":
                mask &= self.spec.label_named(value) == self.table["label"]
            else:
                parameter = self.spec.model.parameter(name)
                value = read_value(self.spec.model, parameter, value)
                mask &= _rows_with(self.table, parameter.name, value)
        return mask

    def stand_ins(self, source: str = "simulation") -> dict[str, list[Any]]:
        """Return the parameter values that simulated points, or data, have instead of the theory's.

        Points at N = 1000 beside a theory for N = ∞ give {"N": [1000]}.
        """
        of_source = np.flatnonzero(self.mask(source=source))
        shown = of_source[np.isin(self.table["observable"][of_source], self.spec.observables)]
        # Each item is a parameter, its value in the theory, and the rows to compare with that.
        theory_values = [(name, value, shown) for name, value in self.spec.fixed.items()]
        for number, curve in enumerate(self.spec.listed):  # K, say, may be ∞ on one curve alone
            for name in sorted(self.spec.needing_stand_ins(curve)):  # those that it sets to ∞
                theory_values.append((name, math.inf, shown[self.curves[shown] == number]))
        used: dict[str, list[Any]] = {}
        for name, value, rows in theory_values:
            if not _rows_with(taken(self.table, rows), name, value).all():
                used.setdefault(name, []).extend(self.table[name][rows].tolist())
        return {name: list(dict.fromkeys(values)) for name, values in used.items()}

    def rows(self, **wanted: Any) -> dict[str, Array]:
        """Select the rows with these values, as in `rows(source="simulation", K=2)`."""
        return taken(self.table, np.flatnonzero(self.mask(**wanted)))
