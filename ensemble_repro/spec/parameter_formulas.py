"""Parameters that are formulas of others, and the plain values that they come to."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Any, get_args, get_origin

import numpy as np
from pydantic import AfterValidator, TypeAdapter, ValidationError, create_model
from pydantic_core import CoreSchema, core_schema

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import column, objects
from ensemble_repro.kinds.formula import Formula, formulas_in, in_order, numbers_of, read_formula
from ensemble_repro.kinds.numeric import Array, tidied
from ensemble_repro.kinds.rounding import SAME_NUMBER
from ensemble_repro.kinds.typed import (
    INFINITY,
    NUMERAL,
    Number,
    Section,
    either,
    fold,
    list_of,
    problems,
    spell,
)
from ensemble_repro.models import Model, Parameter, Point, Points


@dataclass(frozen=True)
class _NumberOrFormula:
    """Annotates a pydantic field, so that a formula may stand where a number of this kind does."""

    model: Model
    kind: Number

    def read(self, value: object, read_plain: Callable[[Any], Any]) -> Any:
        try:
            return read_plain(value)
        except ValidationError:
            if not (isinstance(value, str) and self._is_formula(value.strip().replace("−", "-"))):
                raise
        formula = read_formula(value, self.model.parameters, meanings=self.model.meanings)
        formula.kind = self.kind
        return formula

    def _is_formula(self, text: str) -> bool:
        """Tell a formula, even a mistyped one, from a wrong number or word."""
        if re.fullmatch(f"{NUMERAL}|{INFINITY}", text):
            return False
        names = [*map(fold, self.model.parameters), "pi", "π"]
        has_operator = re.search(r"[-–+*/^()×·²<>≤≥]", text)
        is_like_a_name = get_close_matches(fold(text[:80]), names, n=1, cutoff=0.7)
        return bool(has_operator or is_like_a_name)

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_wrap_validator_function(self.read, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return {"anyOf": [handler(schema), {"type": "string", "pattern": "[A-Za-zΑ-ω*/^+<>]"}]}


@dataclass(frozen=True)
class _WordOrFormula:
    """Annotates the field of a parameter that takes a word, or a formula that stays one."""

    model: Model
    parameter: Parameter

    def read(self, value: object, read_plain: Callable[[Any], Any]) -> Any:
        names = *self.parameter.formula_arguments, *self.model.parameters
        try:
            return read_plain(value)
        except ValidationError:
            if not isinstance(value, str) or self._is_word(value.strip(), names):
                raise
        return read_formula(value, names)

    def _is_word(self, text: str, names: tuple[str, ...]) -> bool:
        """Tell a mistyped word, such as percepton or ada-tron, from a formula such as v-u."""
        has_name = any(spell(part, names) for part in re.split("[ -]", text))
        return bool(re.fullmatch(r"[\w -]*", text)) and not has_name

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_wrap_validator_function(self.read, handler(source))

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        return {"anyOf": [handler(schema), {"type": "string", "pattern": r"\b[vu]\b"}]}


def parameter_or_formula(model: Model, parameter: Parameter, kind: Any) -> Any:
    """Make the pydantic type that takes `kind`, or any formula that this parameter may be."""
    if parameter.formula_arguments:
        return Annotated[kind, _WordOrFormula(model, parameter)]
    return or_formula(model, parameter.number, kind)


def or_formula(model: Model, number: Number | None, kind: Any) -> Any:
    """Make the pydantic type that takes `kind` or, if that has a `number`, a formula for it."""
    return Annotated[kind, _NumberOrFormula(model, number)] if number else kind


def with_formulas(model: Model, kind: Any) -> Any:
    """Let a formula stand for each number in the pydantic type of a list or a mapping."""
    if isinstance(kind, type) and issubclass(kind, Section):
        fields: dict[str, Any] = {
            name: (with_formulas(model, each.rebuild_annotation()), ...)
            for name, each in kind.model_fields.items()
        }
        lenient = create_model(f"{model.name}-{kind.__name__}", __base__=Section, **fields)
        return Annotated[lenient, AfterValidator(lambda read: kind.model_construct(**dict(read)))]
    inner, annotation, *_ = get_args(kind)
    if get_origin(inner) is tuple:
        return list_of(with_formulas(model, get_args(inner)[0]))
    return or_formula(model, annotation, kind) if isinstance(annotation, Number) else kind


@lru_cache(1024)
def value_type(model: Model, parameter: Parameter) -> Any:
    """Make the pydantic type of one value of a parameter, with a formula for any number in it."""
    shapes = {
        shape: with_formulas(model, kind) for shape, kind in (parameter.other_shapes or {}).items()
    }
    first = parameter.scalar.type if parameter.scalar else shapes.pop("sequence")
    return parameter_or_formula(model, parameter, either(first, **shapes))


@lru_cache(1024)
def _reader(model: Model, parameter: Parameter) -> TypeAdapter[Any]:
    return TypeAdapter(value_type(model, parameter))


def read_value(model: Model, parameter: Parameter, value: object) -> Any:
    """Read one value of a parameter, which may be or hold formulas."""
    try:
        return _reader(model, parameter).validate_python(value)
    except ValidationError as error:
        raise InputError(problems(error)[0][1], parameter.name) from None


def needs_resolving(value: Any) -> bool:
    """Tell whether a value or a column has a formula that stands for a number."""
    return any(formula.kind for formula in formulas_in(value))


def resolved(model: Model, typed: Points) -> Points:
    """Work out the formulas in the columns, and keep what was typed beside the values."""
    formulas = {name: value for name, value in typed.items() if needs_resolving(value)}
    listed = [name for name, value in formulas.items() if isinstance(value, np.ndarray)]
    if listed:
        values = _resolved_in_groups(model, typed, list(formulas), listed)
        return replace(typed.with_columns(**values), formulas=formulas)
    points = replace(typed, formulas=formulas)
    for name in in_order(formulas):
        points = points.with_columns(**{name: value_at(name, formulas[name], points)})
    return points


def _resolved_in_groups(
    model: Model, typed: Points, names: list[str], listed: list[str]
) -> dict[str, Array]:
    """Resolve together the points that share their formulas, where a sweep lists several."""
    keys = [objects([each if needs_resolving(each) else None for each in typed[n]]) for n in listed]
    found = {name: np.empty(typed.size, dtype=object) for name in names}
    for rows, group in typed.groupby(keys):
        shared = {name: group[name][0] for name in listed if needs_resolving(group[name][0])}
        points = resolved(model, group.with_columns(**shared))
        for name in names:
            found[name][rows] = points.array(name)
    return {name: column(values.tolist()) for name, values in found.items()}


def value_at(name: str, typed: Any, points: Points) -> Any:
    """Work out the formulas in one value of a parameter, and refuse numbers that it cannot take."""
    return filled_in(typed, lambda formula: _checked_number(name, formula, points), points.size)


def filled_in(typed: Any, evaluate: Callable[[Formula], Any], size: int) -> Any:
    """Put a number in place of each formula in a value. Arrays of numbers make it a column."""
    if not needs_resolving(typed):
        return typed
    if isinstance(typed, Formula):
        return evaluate(typed)
    # What is left is a list, or a mapping such as {ema: …}. Each entry becomes a column of a table.
    entries = dict(enumerate(typed) if isinstance(typed, tuple) else typed)
    parts = Points({str(key): filled_in(entries[key], evaluate, size) for key in entries}, size)

    def assembled(row: Point) -> Any:
        return tuple(row.values()) if isinstance(typed, tuple) else typed.model_construct(**row)

    if not any(isinstance(part, np.ndarray) for part in parts.values()):
        return assembled(parts)
    firsts, which = parts.combinations(parts.keys())
    return objects([assembled(row) for row in parts.take(firsts).rows()])[which]


@np.errstate(invalid="ignore")
def tidy_value(formula: Formula, numbers: Mapping[str, Array]) -> Array:
    """Evaluate a parameter's formula, so that 0.7**2 is 0.49 and 0.3/0.1 is whole."""
    value = formula.value(numbers)
    is_whole = formula.kind is not None and formula.kind.whole
    # A count must come out whole, so it may move further than the last digit.
    tolerance = SAME_NUMBER if is_whole else 1e-15
    return tidied(value, abs(value), tolerance)


def _checked_number(key: str, formula: Formula, points: Points) -> Any:
    kind = formula.kind or Number()
    numbers = {name: numbers_of(name, points, key) for name in formula.names}
    try:
        formula.value(numbers, overflow="raise")
    except FloatingPointError:
        raise InputError(f"{formula} overflows; give smaller numbers", key) from None
    values = tidy_value(formula, numbers)
    is_allowed = np.atleast_1d(kind.allows(values))
    if not is_allowed.all():
        row = int(is_allowed.argmin())
        varied = [name for name, each in points.items() if isinstance(each, np.ndarray)]
        place = replace(points, swept=()).place(row, also=[*formula.names, *varied])
        where = f" at {place}" if place else ""
        mend = "use round(), or change the formula" if kind.whole else "change the formula"
        raise InputError(
            f"{formula} is {values.flat[row]:.10g}{where}, but must be {kind}; {mend}", key
        )
    for name in numbers.keys() - {"N"}:
        if np.any((values == 0) & np.isinf(numbers[name])):
            raise InputError(
                f"{formula} is 0 at {name}=inf, which need not give the limit of large {name}; "
                "use a finite value or, to spread brothers over a fixed time, t_end in place of dt",
                key,
            )
    return values if values.ndim else kind.read(values.item())


def without_defaults(model: Model, given: Point) -> dict[str, Any]:
    """Drop the values that the model would fill in anyway, so that a change may displace them."""
    usual = [
        name
        for name, value in given.items()
        if isinstance(value, int | float | str) and value == model.parameters[name].default
    ]
    implied = {}
    with suppress(InputError):  # what is missing is reported when the points are made
        implied = model.defaults(given.keys() - usual)
    return {name: value for name, value in given.items() if name not in implied}


def changed(model: Model, typed: Point, changes: Point) -> dict[str, Any]:
    """Apply changes to typed values, and fill in the defaults that apply afterwards."""
    given = {**without_defaults(model, typed), **changes}
    return given | model.defaults(given)
