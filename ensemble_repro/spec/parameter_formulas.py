"""Parameters that are formulas of others, and the plain values that they come to."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Annotated, Any

import numpy as np
from pydantic_core import CoreSchema, core_schema

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.formula import Formula, in_order, read_formula
from ensemble_repro.kinds.numeric import Array, tidied
from ensemble_repro.kinds.typed import INFINITY, NUMERAL, Number, describe, fold
from ensemble_repro.models import Model, Parameter, Point
from ensemble_repro.models.point_columns import column, select, size_of


@dataclass(frozen=True)
class _OrFormula:
    """Annotates a pydantic field, whose own validator gets whatever is not meant as a formula."""

    model: Model

    def read(self, value: object, otherwise: Callable[[Any], Any]) -> Any:
        if isinstance(value, str) and self._is_meant(value.strip().replace("−", "-")):
            return read_formula(value, self.model.parameters)
        return otherwise(value)

    def _is_meant(self, text: str) -> bool:
        if re.fullmatch(f"{NUMERAL}|{INFINITY}", text):
            return False
        names = [*map(fold, self.model.parameters), "pi", "π"]
        return bool(
            re.search(r"[-–+*/^()×·²]", text) or get_close_matches(fold(text[:80]), names, 1, 0.7)
        )

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_wrap_validator_function(self.read, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return {"anyOf": [handler(schema), {"type": "string", "pattern": "[A-Za-zΑ-ω*/^+]"}]}


def or_formula(model: Model, parameter: Parameter, kind: Any) -> Any:
    """The pydantic type `kind` or, for a parameter that takes a number, a formula."""
    return Annotated[kind, _OrFormula(model)] if parameter.number else kind


def read_value(model: Model, parameter: Parameter, value: object) -> Any:
    if not parameter.number:
        return parameter.read(value)
    try:
        return _OrFormula(model).read(value, parameter.read)
    except InputError as error:
        raise InputError(error.reason, parameter.name) from None


def formulas_in(value: Any) -> list[Formula]:
    """Those in one value, or in a column of values."""
    is_column = isinstance(value, np.ndarray) and value.dtype == object
    return [each for each in (value if is_column else [value]) if isinstance(each, Formula)]


def resolved(model: Model, asked: Point) -> Point:
    """The points with a checked number in place of each formula."""
    formulas = {name: value for name, value in asked.items() if formulas_in(value)}
    if any(isinstance(value, np.ndarray) for value in formulas.values()):
        return _resolved_in_groups(model, asked, list(formulas))
    points = dict(asked)
    for name in in_order(formulas):
        points[name] = value_at(model.parameters[name], formulas[name], points)
    return points


def _resolved_in_groups(model: Model, asked: Point, names: list[str]) -> Point:
    """Where a sweep lists formulas, the points that share theirs are resolved together."""
    swept = [name for name in names if isinstance(asked[name], np.ndarray)]
    groups: dict[tuple[Formula | None, ...], list[int]] = {}
    for row, values in enumerate(zip(*(asked[name] for name in swept), strict=True)):
        key = tuple(each if isinstance(each, Formula) else None for each in values)
        groups.setdefault(key, []).append(row)
    found = {name: np.empty(size_of(asked), dtype=object) for name in names}
    for formulas, rows in groups.items():
        group = select(asked, np.array(rows))
        for name, formula in zip(swept, formulas, strict=True):
            group[name] = formula or column(group[name].tolist())
        points = resolved(model, group)
        for name in names:
            found[name][rows] = points[name]
    return {**asked, **{name: column(values.tolist()) for name, values in found.items()}}


def numbers_of(name: str, points: Point, key: str) -> Array:
    """A parameter's values, for the formula under `key`."""
    if name not in points:
        raise InputError(f"its formula needs {name}, which has no value; give it one", key)
    value = points[name]
    if not isinstance(value, np.ndarray) or value.dtype == object:
        for each in value if isinstance(value, np.ndarray) else [value]:
            if not isinstance(each, int | float):
                raise InputError(
                    f"its formula needs {name} to be one number, not {describe(each)}", key
                )
    return np.asarray(value, dtype=float)


@np.errstate(invalid="ignore")
def value_at(parameter: Parameter, formula: Formula, points: Point) -> Any:
    """The formula's number or numbers, which the parameter must be able to take."""
    known = {name: numbers_of(name, points, parameter.name) for name in formula.names}
    try:
        value = formula.value(known, overflow="raise")
    except FloatingPointError:
        raise InputError(f"{formula} overflows; give smaller numbers", parameter.name) from None
    kind = parameter.number or Number()
    # Rounding must not make 0.7**2 miss 0.49, or 0.3/0.1 miss being whole.
    values = np.atleast_1d(tidied(value, abs(value), 1e-12 if kind.whole else 1e-15))
    allowed = (kind.least <= values) & (values <= kind.most)
    allowed &= not kind.whole or values == np.rint(values)
    allowed |= kind.infinite & (values == math.inf)
    if not allowed.all():
        row = int(allowed.argmin())
        varied = [name for name, each in points.items() if isinstance(each, np.ndarray)]
        place = ", ".join(
            f"{name}={shown(points[name][row] if name in varied else points[name])}"
            for name in dict.fromkeys([*formula.names, *varied])
        )
        raise InputError(
            f"{formula} is {values[row]:.10g}{place and f' at {place}'}, but must be {kind}; "
            + ("use round(), or " * kind.whole + "change the formula"),
            parameter.name,
        )
    for name in known.keys() - {"N"}:
        if np.any((values == 0) & np.isinf(known[name])):
            raise InputError(
                f"{formula} is 0 at {name}=inf, which need not give the limit of large {name}; "
                "use a finite value or, to spread brothers over a fixed time, t_end in place of dt",
                parameter.name,
            )
    return values if value.ndim else parameter.read(values[0])


def shown(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, int | float) else str(value)[:40]


def without_defaults(model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    """Less the values that the model would fill in anyway, which a change may then displace."""
    usual = [
        name
        for name, value in given.items()
        if isinstance(value, int | float | str) and value == model.parameters[name].default
    ]
    implied = {}
    with suppress(InputError):  # what is missing is reported when the points are made
        implied = model.defaults(given.keys() - usual)
    return {name: value for name, value in given.items() if name not in implied}


def at_infinite_size(asked: Point, points: Point) -> Point:
    """Where the theory is. A formula of N keeps the value that it has at the points' own N."""
    of_size = [name for name in asked if any("N" in f.names for f in formulas_in(asked[name]))]
    infinite = np.full(size_of(points), math.inf)
    return {**asked, **{name: points[name] for name in of_size}, "N": infinite}


def changed(model: Model, asked: Point, changes: Point) -> dict[str, Any]:
    given = {**without_defaults(model, asked), **changes}
    return given | model.defaults(given)
