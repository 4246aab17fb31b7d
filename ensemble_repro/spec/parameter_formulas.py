"""Reading the value of a parameter, in which a formula may stand for a number."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Any, get_args, get_origin

from pydantic import AfterValidator, TypeAdapter, ValidationError, create_model
from pydantic_core import CoreSchema, core_schema

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.formula import read_formula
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
from ensemble_repro.models import Model, Parameter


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
