"""The keys of a spec, the kind of value that each holds, and the JSON Schema of all that."""

import json
import re
from dataclasses import dataclass
from typing import Any

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.sections import Keys, OneOrList
from ensemble_repro.kinds.tuned import ObservableName
from ensemble_repro.kinds.typed import Kind, ListOf, Number, Word, find_name
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Parameter
from ensemble_repro.simulation.trajectory import ENGINES
from ensemble_repro.spec.appearance import AXIS, COLOUR, FIGURE, LABEL, LINE, MARKER, TITLE, Text
from ensemble_repro.spec.values import DECAY, RANGE, one_value, several_values

RUN_COUNT = Number(1, limits.RUNS, whole=True)
SETTINGS: dict[str, Number | Word] = {
    "runs": RUN_COUNT,
    "seed": Number(0, 1e40, whole=True),
    "engine": Word(ENGINES),
    "test_inputs": Number(1, 1e9, whole=True),
}
FINITE_SIZE = Number(2, limits.DIMENSION, whole=True)
FILE = Text(4096)
# What each key means, for editors and for the hint at an unknown key.
SECTIONS = {
    "title": "drawn above the figure, as typed",
    "model": "what learns, and from whom",
    "variables": "names of your own, which act as parameters",
    "parameters": "the values that all curves share",
    "x": "the parameter along the horizontal axis",
    "y": "a second parameter, which makes the figure a map",
    "curves": "a curve for each combination of values, or a list of chosen curves",
    "define": "more observables, as formulas by name",
    "panels": "what to show; [[a, b]] shares a panel",
    "contour": "on a map, the level or observable to mark",
    "axes": "limits, scales and symbols, by parameter or observable",
    "figure": "the width, font size, legend and headings",
    "simulation": "without it, only the theory is drawn",
    "data": "a file of your own points, beside the spec",
    "data_columns": "that file's columns in order; _ skips one",
}
MEANINGS = {
    "runs": "independent runs for each point (32)",
    "seed": "the seed of every run's stream (0)",
    "engine": "the simulator",
    "test_inputs": "measure eps_g on this many inputs",
    "at": "grids of points to simulate",
    "label": "the curve's words in the legend",
    "color": "its colour: a name, or a code in quotes, such as '#0072b2'",
    "line": "the style of its theory's line",
    "marker": "the shape of its simulated points",
}
# For editors, text counts as a formula if it has a letter or an operator.
FORMULA = {"type": "string", "pattern": "[A-Za-zΑ-ω*/^+<>]"}


class ColumnNames(Kind):
    """The names of a data file's columns, as a list or as one text with commas."""

    def read(self, value: object) -> tuple[str, ...]:
        listed = re.split(r"\s*[,;]\s*|\s+", value.strip()) if isinstance(value, str) else value
        if isinstance(listed, list | tuple) and all(isinstance(each, str) for each in listed):
            names = tuple(each.strip() or "_" for each in listed)
            if any(name != "_" for name in names):
                return names
        raise InputError("needs the columns' names in order, with _ to skip one, as in _,t,eps_g")

    def json_schema(self) -> dict[str, Any]:
        return {"type": ["array", "string"], "items": {"type": "string"}}


COLUMN_NAMES = ColumnNames()


@dataclass(frozen=True)
class Value(Kind):
    """One value of a parameter."""

    model: Model
    parameter: Parameter

    def read(self, value: object) -> Any:
        return one_value(self.model, self.parameter, value)

    def json_schema(self) -> dict[str, Any]:
        """List the forms that the value may take, such as a number, a word or a formula."""
        parameter, number = self.parameter, self.parameter.number
        shapes = [_schema_of(kind) for kind in (number, parameter.listed) if kind]
        if parameter.words:
            shapes.append({"enum": list(parameter.words)})
        if number and parameter.is_real:
            ends = _schema_of(ListOf(number)) | {"minItems": 2, "maxItems": 2}
            shapes.append(_mapping("optimal", ends))
        if parameter.takes_ema:
            shapes.append(_mapping("ema", _schema_of(DECAY)))
        if parameter.formula_arguments:
            arguments = "|".join(parameter.formula_arguments)
            shapes.append({"type": "string", "pattern": rf"\b(?:{arguments})\b|[*/^+<>(]"})
        return {"anyOf": shapes}


class Values(Value):
    """A sweep of a parameter: one value, a list of them, or a range."""

    def read(self, value: object) -> Any:
        return several_values(self.model, self.parameter, value)

    def json_schema(self) -> dict[str, Any]:
        one, a_range = super().json_schema(), RANGE.json_schema()
        shapes = [one, {"type": "array", "items": one, "minItems": 1}]
        if self.parameter.number:
            shapes.append(a_range)
        if self.parameter.takes_ema:
            shapes.append(_mapping("ema", {"anyOf": [_schema_of(ListOf(DECAY)), a_range]}))
        return {"anyOf": shapes}


def _schema_of(kind: Number | ListOf) -> dict[str, Any]:
    """Describe a number or a list, with a formula in place of any number."""
    if isinstance(kind, ListOf):
        return {"type": "array", "items": _schema_of(kind.entry), "minItems": 1}
    return {"anyOf": [kind.json_schema(), FORMULA]}


def _mapping(key: str, value: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": {key: value}, "required": [key], "maxProperties": 1}


def spec_keys(model: Model, defined: tuple[str, ...] = ()) -> Keys:
    """Build the reader of a model's specs: each key, with the kind of value that it holds."""
    meanings = MEANINGS | model.meanings
    values = {name: Value(model, each) for name, each in model.parameters.items()}
    swept = {name: Values(model, each) for name, each in model.parameters.items()}
    looks = {"label": LABEL, "color": COLOUR, "line": LINE, "marker": MARKER}
    sweeps = Keys(swept, meanings, hint=model.hint)
    curve = Keys(values | looks, meanings, may_be_empty=("label",), hint=model.hint)
    grid = Keys(swept | {"runs": RUN_COUNT}, meanings, hint=model.hint)

    simulation: dict[str, Kind] = {"N": values["N"], **SETTINGS, "at": OneOrList(grid, grid)}
    if not model.requires_N:
        simulation |= {"N": FINITE_SIZE, "inputs": values["inputs"]}

    names = tuple(dict.fromkeys([*defined, *model.observables]))
    tunable = tuple(name for name in values if model.parameters[name].is_real)
    observables = ObservableName(names, model.observable_meanings, tunable)
    shown = Shown(observables, tunable)
    kinds: dict[str, Kind] = {
        "title": TITLE,
        "model": MODEL_NAME,
        "variables": NewNames(),
        "parameters": Keys(values, meanings, hint=model.hint),
        "x": sweeps,
        "y": sweeps,
        "curves": OneOrList(sweeps, curve),
        "define": NewNames(),
        "panels": OneOrList(shown, OneOrList(shown, shown)),  # a, [a, b] or [[a, b], c]
        "contour": Contour(observables),
        "axes": Keys(dict.fromkeys([*names, *values], AXIS), meanings),
        "figure": FIGURE,
        "simulation": Keys(simulation, meanings, may_be_empty=("test_inputs", "at")),
        "data": FILE,
        "data_columns": COLUMN_NAMES,
    }
    return Keys(kinds, SECTIONS, required=("x",), may_be_empty=kinds.keys() - {"x", "panels"})


class NewNames(Kind):
    """Variables or defined observables. They are read before the rest, which may use them."""

    def read(self, value: object) -> object:
        return value

    def json_schema(self) -> dict[str, Any]:
        return {"type": "object", "additionalProperties": {"type": ["string", "number", "object"]}}


@dataclass(frozen=True)
class Shown(Kind):
    """What a panel shows: an observable, or a real number, which must prove to be tuned."""

    observables: Word
    real_numbers: tuple[str, ...]

    def read(self, value: object) -> str:
        names = *self.observables.choices, *self.real_numbers
        return find_name(value, names) or self.observables.read(value)

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [self.observables.json_schema(), {"enum": list(self.real_numbers)}]}


@dataclass(frozen=True)
class Contour(Kind):
    observables: Word

    def read(self, value: object) -> Any:
        return (self.observables if str(value).strip().isidentifier() else Number()).read(value)

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [{"type": "number"}, {"enum": list(self.observables.choices)}]}


def json_schema() -> dict[str, Any]:
    """Describe all specs for editors. Which keys a spec may have depends on its model."""
    shared: dict[str, str] = {}
    by_model = [
        {
            "if": {"properties": {"model": {"const": name}}, "required": ["model"]},
            "then": _with_references(_model_schema(model), shared),
        }
        for name, model in MODELS.items()
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "repro spec",
        "type": "object",
        "required": ["model"],
        "properties": {"model": MODEL_NAME.json_schema()},
        "allOf": by_model,
        "$defs": {name: json.loads(text) for text, name in shared.items()},
    }


def _model_schema(model: Model) -> dict[str, Any]:
    """Make one model's JSON Schema, which leaves unchecked any section with a user's own names."""
    schema = spec_keys(model).json_schema()
    properties, conditions = schema["properties"], []
    keys_of = {  # if a spec has any of these sections: the sections that may use its new names
        ("define",): ("contour",),
        ("variables",): ("parameters", "x", "y", "curves", "simulation"),
        ("define", "variables"): ("panels", "axes"),
    }
    for declaring, keys in keys_of.items():
        is_declared = {"anyOf": [{"required": [each]} for each in declaring]}
        strict = {key: properties[key] for key in keys}
        conditions.append({"if": is_declared, "else": {"properties": strict}})
        properties |= {key: {"description": SECTIONS[key]} for key in keys}  # no other check
    return schema | {"allOf": conditions}


def _with_references(part: Any, shared: dict[str, str]) -> Any:
    """Shorten a schema: replace each {"anyOf": …} by a reference, so that it is written once.

    Each replaced part is added to `shared`, as its JSON text with the name that refers to it.
    """
    if isinstance(part, list):
        return [_with_references(each, shared) for each in part]
    if not isinstance(part, dict):
        return part
    part = {key: _with_references(each, shared) for key, each in part.items()}
    if "anyOf" not in part:
        return part
    name = shared.setdefault(json.dumps(part), f"shapes-{len(shared)}")
    return {"$ref": f"#/$defs/{name}"}
