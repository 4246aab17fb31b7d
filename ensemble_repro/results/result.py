"""A spec and the tidy table that it gave."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import Word
from ensemble_repro.models import Model
from ensemble_repro.spec.points import Curve
from ensemble_repro.spec.spec import Spec

LONGEST_CELL = 120


def cell(value: Any) -> str:
    """A value as text, at full precision. A long list is named by its hash; the spec has it all."""
    text = _spelled_out(value)
    if len(text) > LONGEST_CELL:
        return f"list of {len(value)} ({hashlib.sha256(text.encode()).hexdigest()[:8]})"
    return text


def _spelled_out(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spelled_out, value))}]"
    if isinstance(value, BaseModel):
        return "{" + ", ".join(f"{key}: {_spelled_out(item)}" for key, item in value) + "}"
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value)).removesuffix(".0")
    return str(value)


def column_names(model: Model) -> tuple[str, ...]:
    return "source", "observable", *model.parameters, "value", "stderr", "runs"


def tabulate(model: Model, blocks: Sequence[Mapping[str, Any]]) -> dict[str, Array]:
    """Join blocks of rows, in which a column is an array, one value for all rows, or absent."""
    table = {}
    for name in column_names(model):
        parts = [block.get(name, math.nan) for block in blocks]
        as_text = not all(map(_is_numeric, parts))
        texts = {id(part): _text(part) for part in _distinct(parts)} if as_text else {}
        table[name] = np.concatenate(
            [
                np.broadcast_to(texts.get(id(part), part), len(block["value"]))
                for part, block in zip(parts, blocks, strict=True)
            ],
            dtype=object if as_text else float,
        )
    return table


def _distinct(parts: Sequence[Any]) -> list[Any]:
    return list({id(part): part for part in parts}.values())


def _is_numeric(part: Any) -> bool:
    return part.dtype != object if isinstance(part, np.ndarray) else isinstance(part, int | float)


def _text(part: Any) -> Array:
    values = part.tolist() if isinstance(part, np.ndarray) else [part]
    return np.array([cell(value) for value in values], dtype=object)


@dataclass(frozen=True, eq=False)
class Result:
    """`table` holds the columns of the CSV file: numbers as floats, with NaN for a blank."""

    spec: Spec
    table: Mapping[str, Array]
    versions: Mapping[str, str]

    def named(self, name: str) -> "Result":
        return replace(self, spec=replace(self.spec, name=name))

    def mask(self, **wanted: Any) -> Array:
        """Which rows have these values."""
        words = {"source": ("theory", "simulation"), "observable": self.spec.observables}
        mask = np.ones(len(self.table["value"]), dtype=bool)
        for name, value in wanted.items():
            if name in words:
                column, value = self.table[name], Word(words[name]).read(value)
            else:
                parameter = self.spec.model.parameter(name)
                column, value = self.table[parameter.name], parameter.read(value)
            mask &= column == (cell(value) if column.dtype == object else value)
        return mask

    def on_curve(self, curve: Curve) -> Array:
        """Which rows belong to one of the spec's curves."""
        return self.mask(**curve.settings)

    def stand_ins(self) -> dict[str, list[Any]]:
        """The values that the simulation has in place of the theory's fixed ones, such as N."""
        rows, found = self.rows(source="simulation"), {}
        for name, value in self.spec.fixed.items():
            used = list(dict.fromkeys(rows[name].tolist()))
            if any(cell(each) != cell(value) for each in used):
                found[name] = used
        return found

    def rows(self, **wanted: Any) -> dict[str, Array]:
        """The rows with these values, as in `rows(source="simulation", observable="eps_g")`."""
        mask = self.mask(**wanted)
        return {name: column[mask] for name, column in self.table.items()}
