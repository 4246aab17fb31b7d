"""The validator of a spec's keys and types, and the JSON Schema that is made from it."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag, create_model
from pydantic.json_schema import models_json_schema

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import SYMBOLS, ListOf, Number, Scalar, Section, Word, spell
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Parameter, common
from ensemble_repro.simulation.trajectory import ENGINES
from ensemble_repro.spec.appearance import (
    COLOUR,
    LABEL,
    LINE,
    MARKER,
    TITLE,
    AxisOptions,
    FigureOptions,
    Text,
)
from ensemble_repro.spec.values import DECAY, Range, one_value, several_values

RUN_COUNT = Number(1, limits.RUNS, whole=True)
SETTINGS: dict[str, Number | Word] = {
    "runs": RUN_COUNT,
    "seed": Number(0, 1e40, whole=True),
    "engine": Word(ENGINES),
    "test_inputs": Number(1, 1e9, whole=True),
}
FINITE_SIZE = Number(2, limits.DIMENSION, whole=True)
FILE = Text(4096)
# For editors, text counts as a formula if it has a letter or an operator.
FORMULA = {"type": "string", "pattern": "[A-Za-zΑ-ω*/^+<>]"}


class ColumnNames(Scalar):
    """The names of a data file's columns, as a list or as one text with commas."""

    def read(self, value: object) -> tuple[str, ...]:
        listed = re.split(r"\s*[,;]\s*|\s+", value.strip()) if isinstance(value, str) else value
        if isinstance(listed, list | tuple) and all(isinstance(each, str) for each in listed):
            names = tuple(each.strip() or "_" for each in listed)
            if set(names) - {"_"}:
                return names
        raise InputError("needs the columns' names in order, with _ to skip one, as in _,t,eps_g")

    def json_schema(self) -> dict[str, Any]:
        return {"type": ["array", "string"], "items": {"type": "string"}}


COLUMN_NAMES = ColumnNames()


@dataclass(frozen=True)
class Value(Scalar):
    """One value of a parameter."""

    model: Model
    parameter: Parameter

    def read(self, value: object) -> Any:
        return one_value(self.model, self.parameter, value)

    def json_schema(self) -> dict[str, Any]:
        parameter, number = self.parameter, self.parameter.number
        shapes = [_schema_of(kind) for kind in (number, parameter.listed) if kind]
        if parameter.all_words:
            shapes.append({"enum": list(parameter.all_words)})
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
        one, a_range = super().json_schema(), Range.model_json_schema()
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


def _one_or_list(one: Any, entry: Any) -> Any:
    """Make the pydantic type that reads a list's entries as `entry`, and all else as `one`.

    An error then speaks only of the shape that the user gave.
    """
    listed = Annotated[tuple[entry, ...], Field(min_length=1), Tag("<list>")]
    shape = Discriminator(lambda value: "<list>" if isinstance(value, list | tuple) else "<one>")
    return Annotated[Annotated[one, Tag("<one>")] | listed, shape]


@lru_cache(64)
def spec_class(model: Model, defined: tuple[str, ...] = ()) -> type[Section]:
    """Make the validator of a model's specs, which may show the `defined` observables."""

    class ModelSection(Section):
        @classmethod
        def hint(cls, unknown: str) -> str:
            if "eta" in cls.meanings():  # a section of parameters
                return model.hint(unknown, cls.meanings())
            return super().hint(unknown)

    def section(name: str, required: str = "", /, **fields: tuple[Any, str]) -> Any:
        # Keys are aliases, since a user's name such as `copy` cannot be a field of pydantic's.
        described: dict[str, Any] = {
            f"key{index}": (
                kind,
                Field(... if key == required else None, alias=key, description=text),
            )
            for index, (key, (kind, text)) in enumerate(fields.items())
        }
        return create_model(f"{model.name}-{name}", __base__=ModelSection, **described)

    parameters = model.parameters.items()
    swept = {name: (Values(model, each).type, each.meaning) for name, each in parameters}
    sweeps = section("sweeps", **swept)
    grid = section("grid", **swept, runs=(RUN_COUNT.type, "the runs for these points"))
    if model.needs_size:
        size = Value(model, model.parameters["N"])
        also_parameters = {"N": (size.type, "the dimension, as under parameters")}
    else:
        also_parameters = {
            "N": (FINITE_SIZE.type, "the dimension, unless x, y or curves sweep it (2000)"),
            "inputs": (Value(model, common.INPUTS).type, common.INPUTS.meaning),
        }
    simulation = section(
        "simulation",
        **also_parameters,
        runs=(RUN_COUNT.type, "independent runs for each point (32)"),
        seed=(SETTINGS["seed"].type, "the seed of every run's stream (0)"),
        engine=(SETTINGS["engine"].type, f"the simulator ({model.engine})"),
        test_inputs=(SETTINGS["test_inputs"].type | None, "measure eps_g on this many inputs"),
        at=(_one_or_list(grid, grid) | None, "grids of points to simulate"),
    )
    single = {name: (Value(model, each).type, each.meaning) for name, each in parameters}
    fixed = section("parameters", **single)
    curve = section(
        "curve",
        **single,
        label=(LABEL.type | None, "its words in the legend"),
        color=(COLOUR.type, "its colour: a name, or a code in quotes, such as '#0072b2'"),
        line=(LINE.type, "the style of its theory's line"),
        marker=(MARKER.type, "the shape of its simulated points"),
    )
    observables = Word(
        tuple(dict.fromkeys([*defined, *model.observables])), model.observable_meanings
    )
    shown = Shown(observables, tuple(name for name, each in parameters if each.is_real)).type
    drawn = (*observables.choices, *model.parameters)
    axes = section("axes", **{name: (AxisOptions, model.meanings.get(name, "")) for name in drawn})
    spec: type[Section] = section(
        "spec",
        "x",
        title=(TITLE.type | None, "drawn above the figure, as typed"),
        model=(Word((model.name,)).type, model.meaning),
        variables=(NewNames().type | None, "names of your own, which act as parameters"),
        parameters=(fixed | None, "the values that all curves share"),
        x=(sweeps, "the parameter along the horizontal axis"),
        y=(sweeps | None, "a second parameter, which makes the figure a map"),
        curves=(
            _one_or_list(sweeps, curve) | None,
            "a curve for each combination of values, or a list of chosen curves",
        ),
        define=(NewNames().type | None, "more observables, as formulas by name"),
        panels=(
            _one_or_list(shown, _one_or_list(shown, shown)),
            "what to show; [[a, b]] shares a panel",
        ),
        contour=(Contour(observables).type | None, "on a map, the level or observable to mark"),
        axes=(axes | None, "limits, scales and symbols, by parameter or observable"),
        figure=(FigureOptions | None, "the width, font size, legend and headings"),
        simulation=(simulation | None, "without it, only the theory is drawn"),
        data=(FILE.type | None, "a file of your own points, beside the spec"),
        data_columns=(COLUMN_NAMES.type | None, "that file's columns in order; _ skips one"),
    )
    return spec


class NewNames(Scalar):
    """Variables or defined observables. They are read before the rest, which may use them."""

    def read(self, value: object) -> object:
        return value

    def json_schema(self) -> dict[str, Any]:
        return {"type": "object", "additionalProperties": {"type": ["string", "number", "object"]}}


@dataclass(frozen=True)
class Shown(Scalar):
    """What a panel shows: an observable, or a real number, which must prove to be tuned."""

    observables: Word
    real_numbers: tuple[str, ...]

    def read(self, value: object) -> str:
        names = *self.observables.choices, *self.real_numbers
        return spell(value, names) or self.observables.read(value)

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [self.observables.json_schema(), {"enum": list(self.real_numbers)}]}


@dataclass(frozen=True)
class Contour(Scalar):
    observables: Word

    def read(self, value: object) -> Any:
        return (self.observables if str(value).strip().isidentifier() else Number()).read(value)

    def json_schema(self) -> dict[str, Any]:
        return {"anyOf": [{"type": "number"}, {"enum": list(self.observables.choices)}]}


def json_schema() -> dict[str, Any]:
    classes = {name: spec_class(model) for name, model in MODELS.items()}
    references, schema = models_json_schema([(each, "validation") for each in classes.values()])
    shared: dict[str, str] = {}  # many keys take the same shapes, which are then written once
    for definition in schema["$defs"].values():
        properties = definition["properties"]
        for described in properties.values():
            described.pop("default", None)
            if shapes := described.pop("anyOf", None):
                name = shared.setdefault(json.dumps(shapes), f"shapes-{len(shared)}")
                described["$ref"] = f"#/$defs/{name}"
        properties |= {
            sign: properties[name] for sign, name in SYMBOLS.items() if name in properties
        }
    schema["$defs"] |= {name: {"anyOf": json.loads(text)} for text, name in shared.items()}
    for each in classes.values():
        name = references[each, "validation"]["$ref"].removeprefix("#/$defs/")
        _allow_new_names(schema["$defs"][name])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "repro spec",
        "type": "object",
        "required": ["model"],
        "properties": {"model": {"enum": list(MODEL_NAME.choices)}},
        "allOf": [
            {
                "if": {"properties": {"model": {"const": name}}, "required": ["model"]},
                "then": references[each, "validation"],
            }
            for name, each in classes.items()
        ],
        **schema,
    }


def _allow_new_names(spec: dict[str, Any]) -> None:
    """Check the keys that may hold a user's names only in a spec that declares none.

    A JSON Schema cannot know which names those are.
    """
    properties = spec["properties"]
    keys_of = {
        ("define",): ("panels", "contour"),
        ("variables",): ("parameters", "x", "y", "curves", "simulation"),
        ("define", "variables"): ("axes",),
    }
    spec["allOf"] = []
    for declaring, keys in keys_of.items():
        is_declared = {"anyOf": [{"required": [each]} for each in declaring]}
        strict = {key: properties[key] for key in keys}
        spec["allOf"].append({"if": is_declared, "else": {"properties": strict}})
        properties |= {key: {"description": strict[key]["description"]} for key in keys}
