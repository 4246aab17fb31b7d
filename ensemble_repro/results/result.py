"""A spec and the tidy table that it gave."""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel

from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import Word
from ensemble_repro.models import Model
from ensemble_repro.models.point_columns import objects
from ensemble_repro.spec.parameter_formulas import read_value
from ensemble_repro.spec.spec import Curve, Spec

LONGEST_CELL = 120
SOURCES = "theory", "simulation", "data"
OPTIONAL_COLUMNS = "chosen_eta", "chosen_weights"


def cell(value: Any) -> str:
    """A value as text, at full precision. A long list is named by its hash; the spec has it all."""
    text = spelled_out(value)
    if len(text) > LONGEST_CELL:
        return f"list of {len(value)} ({hashlib.sha256(text.encode()).hexdigest()[:8]})"
    return text


def spelled_out(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(spelled_out, value))}]"
    if isinstance(value, BaseModel):
        return "{" + ", ".join(f"{key}: {spelled_out(item)}" for key, item in value) + "}"
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    return "" if value is None else str(value)


def column_names(model: Model) -> tuple[str, ...]:
    return "source", "observable", *model.parameters, "value", "stderr", "runs"


def tabulate(model: Model, blocks: Sequence[Mapping[str, Any]]) -> dict[str, Array]:
    """Join blocks of rows, in which a column is an array, one value for all rows, or absent.

    A column that has one value throughout takes no memory.
    """
    sizes = [len(block["value"]) for block in blocks]
    optional = (name for name in OPTIONAL_COLUMNS if any(name in block for block in blocks))
    table = {}
    for name in (*column_names(model), *optional):
        parts = [block.get(name, math.nan) for block in blocks]
        distinct = {id(part): part for part in parts}
        as_text = not all(map(_is_numeric, distinct.values()))
        spell = spelled_out if name in OPTIONAL_COLUMNS else cell
        columns = {
            key: _text(part, spell) if as_text else np.asarray(part, dtype=float)
            for key, part in distinct.items()
        }
        if all(c.ndim == 0 for c in columns.values()) and len({*map(str, columns.values())}) == 1:
            table[name] = np.broadcast_to(columns[id(parts[0])], sum(sizes))
        else:
            table[name] = np.concatenate(
                [
                    np.broadcast_to(columns[id(p)], size)
                    for p, size in zip(parts, sizes, strict=True)
                ]
            )
    return table


def _is_numeric(part: Any) -> bool:
    return part.dtype != object if isinstance(part, np.ndarray) else isinstance(part, int | float)


def _text(part: Any, spell: Callable[[Any], str]) -> Array:
    if not isinstance(part, np.ndarray):
        return np.array(spell(part), dtype=object)
    return objects(list(map(cache(spell), part.tolist())))


def _each_value(column: Array, convert: Callable[[Array], Array]) -> Array:
    """Converts a column that has one value throughout only once."""
    return np.broadcast_to(convert(column[:1] if column.strides == (0,) else column), len(column))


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

    def named(self, name: str) -> "Result":
        return replace(self, spec=replace(self.spec, name=name))

    def __repr__(self) -> str:
        rows, shown = len(self.table["value"]), ", ".join(self.spec.observables)
        return f"<Result {self.spec.name}: {rows:,} rows of {shown}>"

    def numbers(self, name: str) -> Array:
        """A column as floats: an EMA is its decay, and other words and lists are NaN."""
        if (column := self.table[name]).dtype != object:
            return column
        return _each_value(column, lambda texts: np.array(list(map(cache(_number), texts))))

    def mask(self, **wanted: Any) -> Array:
        """Which rows have these values."""
        observables = self.spec.known.names if self.spec.data else self.spec.observables
        words = {"source": SOURCES, "observable": observables}
        mask = np.ones(len(self.table["value"]), dtype=bool)
        for name, value in wanted.items():
            if name in words:
                mask &= self._with_word(name, Word(words[name]).read(value))
            else:
                parameter = self.spec.model.parameter(name)
                mask &= self._having(parameter.name, read_value(self.spec.model, parameter, value))
        return mask

    @cached_property
    def _word_masks(self) -> dict[tuple[str, str], Array]:
        return {}

    def _with_word(self, name: str, word: str) -> Array:
        """Kept, since comparing text is slow and drawing asks again for every curve."""
        if (name, word) not in self._word_masks:
            self._word_masks[name, word] = self._having(name, word)
        return self._word_masks[name, word]

    def _having(self, name: str, value: Any) -> Array:
        """A formula is taken at each row's own values, and None is a blank."""
        column = self.table[name]
        if isinstance(value, Formula):
            due = value.value({each: self.numbers(each) for each in value.names})
            return np.isclose(self.numbers(name), due, rtol=1e-8, atol=0)
        if column.dtype == object:
            return _each_value(column, lambda texts: texts == cell(value))
        if not isinstance(value, int | float):
            return np.isnan(column) & (value is None)
        return _each_value(column, lambda numbers: numbers == value)

    def on_curve(self, curve: Curve) -> Array:
        """Which rows belong to one of the spec's curves."""
        mask, left_open = self._matching(curve), self.spec.left_open(curve)
        for other in self.spec.listed if left_open else ():
            if self.spec.left_open(other) < left_open:
                mask &= ~self._matching(other)
        return mask

    def _matching(self, curve: Curve) -> Array:
        given, mask = self.spec.given(curve), self.mask()
        for name in self.spec.curves.keys() - self.spec.left_open(curve):
            mask &= self._having(name, given.get(name))
        return mask

    def stand_ins(self, source: str = "simulation") -> dict[str, list[Any]]:
        """The values that these rows have in place of the theory's fixed ones, such as N."""
        own = replace(self, table=self.rows(source=source))
        places = [(name, value, own.mask()) for name, value in self.spec.fixed.items()]
        for curve in self.spec.listed:
            left_open = sorted(self.spec.left_open(curve))
            places += [(name, math.inf, own.on_curve(curve)) for name in left_open]
        found: dict[str, dict[Any, None]] = {}
        for name, value, rows in places:
            if not own._having(name, value)[rows].all():
                found[name] = found.get(name, {}) | dict.fromkeys(own.table[name][rows].tolist())
        return {name: list(used) for name, used in found.items()}

    def rows(self, **wanted: Any) -> dict[str, Array]:
        """The rows with these values, as in `rows(source="simulation", observable="eps_g")`."""
        chosen = np.flatnonzero(self.mask(**wanted))
        return {
            name: column[: len(chosen)] if column.strides == (0,) else column[chosen]
            for name, column in self.table.items()
        }
