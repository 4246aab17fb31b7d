"""A spec and the tidy table that it gave."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import InitVar, dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds.columns import cell, is_repeated, objects, spelled_out
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.kinds.typed import Word
from ensemble_repro.models import Model, Points
from ensemble_repro.models.formulas import needs_resolving
from ensemble_repro.results.divergence import DIVERGED, has_diverged
from ensemble_repro.spec.row_curves import has_value, saved_curves
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.values import read_value

SOURCES = "theory", "simulation", "data"


def column_names(model: Model) -> tuple[str, ...]:
    return "source", "observable", *model.parameters, "value", "stderr", "runs"


def chosen_names(model: Model) -> tuple[str, ...]:
    """List the columns that may say what a search has chosen, such as `chosen_eta`."""
    names = (CHOSEN_PREFIX + name for name in model.parameters)
    return tuple(name for name in names if name not in model.parameters)


def optional_names(model: Model) -> tuple[str, ...]:
    """List the columns of numbers that a result has only if some row needs them."""
    return *chosen_names(model), DIVERGED


def tabulate(model: Model, tables: Sequence[Points]) -> dict[str, Array]:
    """Join points and their extras into a result's columns, with words and lists as text.

    A column that has one value throughout takes no memory.
    """
    sizes = [points.size for points in tables]
    pieces = [{**points, **points.extras} for points in tables]
    optional = [name for name in optional_names(model) if any(name in each for each in pieces)]
    return {
        name: _joined_column(
            [piece.get(name, math.nan) for piece in pieces],
            sizes,
            spelled_out if name in optional else cell,
        )
        for name in (*column_names(model), *optional)
    }


def _joined_column(
    parts: Sequence[Any], sizes: Sequence[int], spell: Callable[[Any], str]
) -> Array:
    # Many parts are one and the same array, which is then converted only once.
    by_identity = {id(part): part for part in parts}
    as_text = not all(map(_is_numeric, by_identity.values()))
    converted = {
        key: _text(part, spell) if as_text else np.asarray(part, dtype=float)
        for key, part in by_identity.items()
    }
    arrays = [converted[id(part)] for part in parts]
    if all(each.ndim == 0 for each in arrays) and len({*map(str, converted.values())}) == 1:
        return np.broadcast_to(arrays[0], sum(sizes))
    return np.concatenate([np.broadcast_to(*pair) for pair in zip(arrays, sizes, strict=True)])


def _is_numeric(part: Any) -> bool:
    return part.dtype != object if isinstance(part, np.ndarray) else isinstance(part, int | float)


def _text(part: Any, spell: Callable[[Any], str]) -> Array:
    if not isinstance(part, np.ndarray):
        return np.array(spell(part), dtype=object)
    return objects(list(map(cache(spell), part.tolist())))


def _each_value(column: Array, convert: Callable[[Array], Array]) -> Array:
    """Convert a column that has one value throughout only once."""
    return np.broadcast_to(convert(column[:1] if is_repeated(column) else column), len(column))


def _number(text: str) -> float:
    try:
        return float(text.removeprefix("{ema: ").removesuffix("}"))
    except ValueError:
        return math.nan


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`table` holds the columns of the CSV file: numbers as floats, with NaN for a blank."""

    spec: Spec
    table: Mapping[str, Array]
    versions: Mapping[str, str]
    # The runner knows each row's curve. It is no field, so that it never outlasts its table.
    made_on: InitVar[Array | None] = None

    def __post_init__(self, made_on: Array | None) -> None:
        if made_on is not None:
            object.__setattr__(self, "curves", made_on)
        labels = [curve.label or "" for curve in self.spec.listed]
        if any(labels) and "label" not in self.table:
            column = objects([*labels, ""])[self.curves]
            object.__setattr__(self, "table", {**self.table, "label": column})

    @cached_property
    def curves(self) -> Array:
        """The number of each row's curve. Data that are on none come one after the last."""
        return saved_curves(self.spec, self.table)

    @property
    def chosen(self) -> list[str]:
        """The names of the table's columns that say what a search has chosen."""
        return [name for name in chosen_names(self.spec.model) if name in self.table]

    @cached_property
    def diverged(self) -> Array:
        """Which rows have diverged. Without the runner's marks, only those of ε_g can tell."""
        if DIVERGED in self.table:
            return np.asarray(self.table[DIVERGED] == 1)
        is_high = has_diverged(Points.of(self.table), self.table["value"])
        if not is_high.any():  # comparing the text of many rows is slow
            return is_high
        return is_high & self._having("observable", "eps_g") & ~self._having("source", "data")

    def named(self, name: str) -> "Result":
        return replace(self, spec=replace(self.spec, name=name))

    def __repr__(self) -> str:
        rows, shown = len(self.table["value"]), ", ".join(self.spec.observables)
        return f"<Result {self.spec.name}: {rows:,} rows of {shown}>"

    def numbers(self, name: str) -> Array:
        """Return a column as floats: an EMA is its decay, and other words and lists are NaN."""
        if (column := self.table[name]).dtype != object:
            return column
        return _each_value(column, lambda texts: np.array(list(map(cache(_number), texts))))

    def mask(self, **wanted: Any) -> Array:
        """Tell which rows have these values."""
        observables = self.spec.all_observables.names if self.spec.data else self.spec.observables
        words = {"source": SOURCES, "observable": observables}
        mask = np.ones(len(self.table["value"]), dtype=bool)
        for name, value in wanted.items():
            if name in words:
                mask &= self._having(name, Word(words[name], self.spec.model.meanings).read(value))
            elif name == "label":
                mask &= self._having(name, self._label(value))
            else:
                parameter = self.spec.model.parameter(name)
                mask &= self._having(parameter.name, read_value(self.spec.model, parameter, value))
        return mask

    def _label(self, typed: object) -> str:
        """Return the label that was typed, which one of the curves must have."""
        labels = [curve.label for curve in self.spec.listed if curve.label]
        if (label := " ".join(str(typed).split())) in labels:
            return label
        hint = suggestion(label, labels) if labels else "give one to an entry under curves"
        raise InputError(f"no curve has the label {label!r}; {hint}", "label")

    def _having(self, name: str, value: Any) -> Array:
        """Tell which rows have a value. A formula is taken at each row's own values."""
        column = self.table[name]
        if needs_resolving(value):
            return has_value(Points.of(self.table), name, {name: value})
        if column.dtype == object:
            return _each_value(column, lambda texts: texts == cell(value))
        if not isinstance(value, int | float):
            return np.zeros(len(column), dtype=bool)
        return _each_value(column, lambda numbers: numbers == value)

    def stand_ins(self, source: str = "simulation") -> dict[str, list[Any]]:
        """Collect the values that these rows have in place of the theory's own, such as N."""
        own = replace(self, table=self.rows(source=source))
        # Each parameter, with the theory's value and the rows that are held against it.
        all_rows = np.ones(len(own.table["value"]), dtype=bool)
        expected = [(name, value, all_rows) for name, value in self.spec.fixed.items()]
        for number, curve in enumerate(self.spec.listed):
            for name in sorted(self.spec.needing_stand_ins(curve)):
                expected.append((name, math.inf, self.curves[self.mask(source=source)] == number))
        found: dict[str, dict[Any, None]] = {}
        for name, value, rows in expected:
            if not own._having(name, value)[rows].all():
                found[name] = found.get(name, {}) | dict.fromkeys(own.table[name][rows].tolist())
        return {name: list(used) for name, used in found.items()}

    def rows(self, **wanted: Any) -> dict[str, Array]:
        """Select the rows with these values, as in `rows(source="simulation", K=2)`."""
        chosen = np.flatnonzero(self.mask(**wanted))
        return {
            name: column[: len(chosen)] if is_repeated(column) else column[chosen]
            for name, column in self.table.items()
        }
