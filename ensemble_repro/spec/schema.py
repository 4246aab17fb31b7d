"""The validator of a spec's keys and types, and the JSON Schema that is made from it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field, create_model
from pydantic.json_schema import models_json_schema

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import SYMBOLS, Number, Scalar, Section, Word, either, list_of
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Parameter, common, timing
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
from ensemble_repro.spec.parameter_formulas import parameter_or_formula, value_type, with_formulas

RUN_COUNT = Number(1, limits.RUNS, whole=True)
SETTINGS: dict[str, Number | Word] = {
    "runs": RUN_COUNT,
    "seed": Number(0, 1e40, whole=True),
    "engine": Word(ENGINES),
    "test_inputs": Number(1, 1e9, whole=True),
}
FINITE_SIZE = Number(2, limits.DIMENSION, whole=True)
DECAY = Number(0, 1)
FILE = Text(4096)


class ColumnNames(Scalar):
    """The names of a data file's columns, as a list or as one text with commas."""

    def read(self, value: object) -> tuple[str, ...]:
        listed = re.split(r"\s*[,;]\s*|\s+", value.strip()) if isinstance(value, str) else value
        if isinstance(listed, list | tuple) and all(isinstance(each, str) for each in listed):
            names = tuple(each.strip() or "_" for each in listed)
            if set(names) - {"_"}:
                return names
        raise InputError("needs the columns' names in order, with _ to skip one, as in _,t,eps_g")

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> dict[str, Any]:
        return {"type": ["array", "string"], "items": {"type": "string"}}


COLUMN_NAMES = ColumnNames()


class Range(Section):
    """Evenly spaced values, or evenly spaced logarithms."""

    start: Annotated[float, Number()] = Field(alias="from")
    to: Annotated[float, Number()]
    points: Annotated[int, Number(2, limits.THEORY_ROWS, whole=True)] | None = None
    log: bool = False


class Decays(Range):
    """A range of an EMA's decays, which is typed as {ema: {from: 0, to: 0.99}}."""

    def given(self) -> dict[str, Any]:
        return {"ema": super().given()}


def several(value: Any) -> tuple[Any, ...]:
    """Make a tuple of one value, and leave a tuple as it is."""
    return value if isinstance(value, tuple) else (value,)


@lru_cache(1024)
def sweep_type(model: Model, parameter: Parameter) -> Any:
    """Make the pydantic type of a sweep: one value, a list, or a range of numbers or decays."""
    listed = list_of(value_type(model, parameter))
    shapes = {**(parameter.other_shapes or {}), "sequence": listed}
    if parameter.number:
        shapes["mapping"] = Range
    elif shapes.get("mapping") is timing.Ema:
        shapes["mapping"] = _ema_sweep_type(model)
    one = parameter.scalar.type if parameter.scalar else listed
    return parameter_or_formula(model, parameter, either(one, **shapes))


def _ema_sweep_type(model: Model) -> Any:
    """Make the type of {ema: …} with one decay, a list of decays or a range of them."""

    def as_sweep(read: Any) -> Any:
        if isinstance(read.ema, Decays):
            return read.ema
        return tuple(timing.Ema.model_construct(ema=each) for each in several(read.ema))

    decay = with_formulas(model, DECAY.type)
    decays = either(decay, sequence=list_of(decay), mapping=Decays)
    section = create_model(f"{model.name}-decays", __base__=Section, ema=(decays, ...))
    return Annotated[section, AfterValidator(as_sweep)]


@lru_cache(64)
def spec_class(model: Model, defined: tuple[str, ...] = ()) -> type[Section]:
    """Make the validator of a model's specs, which may show the `defined` observables."""

    def section(name: str, required: str = "", /, **fields: tuple[Any, str]) -> Any:
        # Keys are aliases, since a user's name such as `copy` cannot be a field of pydantic's.
        described: dict[str, Any] = {
            f"key{index}": (
                kind,
                Field(... if key == required else None, alias=key, description=text),
            )
            for index, (key, (kind, text)) in enumerate(fields.items())
        }
        return create_model(f"{model.name}-{name}", __base__=Section, **described)

    parameters = model.parameters.items()
    swept = {name: (sweep_type(model, each), each.meaning) for name, each in parameters}
    sweeps = section("sweeps", **swept)
    grid = section("grid", **swept, runs=(RUN_COUNT.type, "the runs for these points"))
    if model.needs_size:
        also_parameters = {"N": (model.parameters["N"].type, "the dimension, as under parameters")}
    else:
        also_parameters = {
            "N": (FINITE_SIZE.type, "the dimension, unless x, y or curves sweep it (2000)"),
            "inputs": (common.INPUTS.type, common.INPUTS.meaning),
        }
    simulation = section(
        "simulation",
        **also_parameters,
        runs=(RUN_COUNT.type, "independent runs for each point (32)"),
        seed=(SETTINGS["seed"].type, "the seed of every run's stream (0)"),
        engine=(SETTINGS["engine"].type, f"the simulator ({model.engine})"),
        test_inputs=(SETTINGS["test_inputs"].type | None, "measure eps_g on this many inputs"),
        at=(either(grid, sequence=list_of(grid)) | None, "grids of points to simulate"),
    )
    single = {name: (value_type(model, each), each.meaning) for name, each in parameters}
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
    panel = either(observables.type, sequence=list_of(observables.type))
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
            either(sweeps, sequence=list_of(curve)) | None,
            "a curve for each combination of values, or a list of chosen curves",
        ),
        define=(NewNames().type | None, "more observables, as formulas by name"),
        panels=(
            either(observables.type, sequence=list_of(panel)),
            "observables; a nested list shares",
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

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> dict[str, Any]:
        return {"type": "object", "additionalProperties": {"type": ["string", "number"]}}


@dataclass(frozen=True)
class Contour(Scalar):
    observables: Word

    def read(self, value: object) -> Any:
        return (self.observables if str(value).strip().isidentifier() else Number()).read(value)

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> dict[str, Any]:
        return {"anyOf": [{"type": "number"}, {"enum": list(self.observables.choices)}]}


def json_schema() -> dict[str, Any]:
    classes = {name: spec_class(model) for name, model in MODELS.items()}
    references, schema = models_json_schema([(each, "validation") for each in classes.values()])
    for definition in schema["$defs"].values():
        properties = definition["properties"]
        for described in properties.values():
            described.pop("default", None)
        properties |= {
            sign: properties[name] for sign, name in SYMBOLS.items() if name in properties
        }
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
