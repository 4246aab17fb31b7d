"""The validator of a spec's keys and types, and the JSON Schema that is made from it."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from pydantic import Field, create_model
from pydantic.json_schema import models_json_schema

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import SYMBOLS, Number, Scalar, Section, Word, either, list_of
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Parameter, common
from ensemble_repro.spec.appearance import TITLE, AxisOptions, FigureOptions

RUNS = Number(1, limits.RUNS, whole=True)
SETTINGS: dict[str, Number | Word] = {
    "runs": RUNS,
    "seed": Number(0, 1e40, whole=True),
    "engine": Word(("overlap", "direct")),
    "test_inputs": Number(1, 1e9, whole=True),
}
DIMENSION = Number(2, limits.DIMENSION, whole=True)


class Range(Section):
    """Evenly spaced values, or evenly spaced logarithms."""

    start: Annotated[float, Number()] = Field(alias="from")
    to: Annotated[float, Number()]
    points: Annotated[int, Number(2, limits.THEORY_ROWS, whole=True)] | None = None
    log: bool = False


@cache
def sweep_type(parameter: Parameter) -> Any:
    """One value, a list of values or, for a number, a range."""
    several = list_of(parameter.type)
    shapes = {**(parameter.other_shapes or {}), "sequence": several}
    if parameter.number:
        shapes["mapping"] = Range
    return either(parameter.scalar.type if parameter.scalar else several, **shapes)


@cache
def spec_class(model: Model) -> type[Section]:
    def section(name: str, **fields: tuple[Any, str]) -> Any:
        described: dict[str, Any] = {
            key: (kind, Field(... if key == "x" else None, description=text))
            for key, (kind, text) in fields.items()
        }
        return create_model(f"{model.name}-{name}", __base__=Section, **described)

    parameters = model.parameters.items()
    swept = {name: (sweep_type(each), each.meaning) for name, each in parameters}
    sweeps = section("sweeps", **swept)
    grid = section("grid", **swept, runs=(RUNS.type, "the runs for these points"))
    simulation = section(
        "simulation",
        N=(DIMENSION.type, "the dimension, unless x, y or curves sweep it (2000)"),
        runs=(RUNS.type, "independent runs for each point (32)"),
        seed=(SETTINGS["seed"].type, "the seed of every run's stream (0)"),
        engine=(SETTINGS["engine"].type, "the simulator (overlap)"),
        test_inputs=(SETTINGS["test_inputs"].type | None, "measure eps_g on this many inputs"),
        inputs=(common.INPUTS.type, common.INPUTS.meaning),
        at=(either(grid, sequence=list_of(grid)) | None, "grids of points to simulate"),
    )
    fixed = section("parameters", **{name: (each.type, each.meaning) for name, each in parameters})
    observable = Word(tuple(model.observables)).type
    panel = either(observable, sequence=list_of(observable))
    names = (*model.parameters, *model.observables)
    axes = section("axes", **dict.fromkeys(names, (AxisOptions, "")))
    spec: type[Section] = section(
        "spec",
        title=(TITLE.type | None, "drawn above the figure, as typed"),
        model=(Word((model.name,)).type, "the model"),
        parameters=(fixed | None, "the values that all curves share"),
        x=(sweeps, "the parameter along the horizontal axis"),
        y=(sweeps | None, "a second parameter, which makes the figure a map"),
        curves=(sweeps | None, "a curve for each value, or for each combination of values"),
        panels=(either(observable, sequence=list_of(panel)), "observables; a nested list shares"),
        contour=(Contour(model).type | None, "on a map, the level or observable to mark"),
        axes=(axes | None, "limits, scales and symbols, by parameter or observable"),
        figure=(FigureOptions | None, "the width, font size, legend and headings"),
        simulation=(simulation | None, "without it, only the theory is drawn"),
    )
    return spec


@dataclass(frozen=True)
class Contour(Scalar):
    model: Model

    def read(self, value: object) -> Any:
        is_name = str(value).strip()[:1].isalpha()
        return (Word(tuple(self.model.observables)) if is_name else Number()).read(value)

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> dict[str, Any]:
        return {"anyOf": [{"type": "number"}, {"enum": list(self.model.observables)}]}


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
