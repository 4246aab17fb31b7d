"""The validator of a spec's keys and types, and the JSON Schema that is made from it."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, Field, create_model
from pydantic.json_schema import models_json_schema

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import SYMBOLS, Number, Scalar, Section, Word, either, list_of
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Parameter, common, timing
from ensemble_repro.simulation.trajectory import ENGINES
from ensemble_repro.spec.appearance import LABEL, TITLE, AxisOptions, FigureOptions, Text
from ensemble_repro.spec.parameter_formulas import or_formula

RUNS = Number(1, limits.RUNS, whole=True)
SETTINGS: dict[str, Number | Word] = {
    "runs": RUNS,
    "seed": Number(0, 1e40, whole=True),
    "engine": Word(ENGINES),
    "test_inputs": Number(1, 1e9, whole=True),
}
DIMENSION = Number(2, limits.DIMENSION, whole=True)
DECAY = Number(0, 1)
FILE = Text(4096)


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


class _EmaSweep(Section):
    """One decay, a list of decays or a range of them."""

    ema: either(DECAY.type, sequence=list_of(DECAY.type), mapping=Decays)  # type: ignore[valid-type]

    def sweep(self) -> Any:
        if isinstance(self.ema, Decays):
            return self.ema
        return tuple(timing.Ema(ema=each) for each in several(self.ema))


def several(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


@cache
def sweep_type(model: Model, parameter: Parameter) -> Any:
    """One value, a list of values or, for a number or a decay, a range."""
    listed = list_of(or_formula(model, parameter, parameter.type))
    shapes = {**(parameter.other_shapes or {}), "sequence": listed}
    if parameter.number:
        shapes["mapping"] = Range
    elif shapes.get("mapping") is timing.Ema:
        shapes["mapping"] = Annotated[_EmaSweep, AfterValidator(_EmaSweep.sweep)]
    one = parameter.scalar.type if parameter.scalar else listed
    return or_formula(model, parameter, either(one, **shapes))


@lru_cache(64)
def spec_class(model: Model, defined: tuple[str, ...] = ()) -> type[Section]:
    def section(name: str, **fields: tuple[Any, str]) -> Any:
        described: dict[str, Any] = {
            key: (kind, Field(... if key == "x" else None, description=text))
            for key, (kind, text) in fields.items()
        }
        return create_model(f"{model.name}-{name}", __base__=Section, **described)

    parameters = model.parameters.items()
    swept = {name: (sweep_type(model, each), each.meaning) for name, each in parameters}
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
    single = {name: (or_formula(model, each, each.type), each.meaning) for name, each in parameters}
    fixed = section("parameters", **single)
    curve = section("curve", **single, label=(LABEL.type | None, "its words in the legend"))
    observables = Word((*model.observables, *defined))
    panel = either(observables.type, sequence=list_of(observables.type))
    axes = _axes_class(model, (*model.parameters, *observables.choices))
    spec: type[Section] = section(
        "spec",
        title=(TITLE.type | None, "drawn above the figure, as typed"),
        model=(Word((model.name,)).type, "the model"),
        parameters=(fixed | None, "the values that all curves share"),
        x=(sweeps, "the parameter along the horizontal axis"),
        y=(sweeps | None, "a second parameter, which makes the figure a map"),
        curves=(
            either(sweeps, sequence=list_of(curve)) | None,
            "a curve for each combination of values, or a list of chosen curves",
        ),
        define=(Definitions().type | None, "more observables, as formulas by name"),
        panels=(
            either(observables.type, sequence=list_of(panel)),
            "observables; a nested list shares",
        ),
        contour=(Contour(observables).type | None, "on a map, the level or observable to mark"),
        axes=(axes | None, "limits, scales and symbols, by parameter or observable"),
        figure=(FigureOptions | None, "the width, font size, legend and headings"),
        simulation=(simulation | None, "without it, only the theory is drawn"),
        data=(FILE.type | None, "a file of your own points, beside the spec"),
    )
    return spec


def _axes_class(model: Model, names: tuple[str, ...]) -> Any:
    """By alias, since a defined name such as `copy` cannot be a field of pydantic's."""
    fields: dict[str, Any] = {
        f"axis{index}": (AxisOptions, Field(None, alias=name))
        for index, name in enumerate(dict.fromkeys(names))
    }
    return create_model(f"{model.name}-axes", __base__=Section, **fields)


class Definitions(Scalar):
    """They are read before the rest, which may use their names."""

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
    for each in classes.values():  # a JSON Schema cannot know which names a spec defines
        top = schema["$defs"][references[each, "validation"]["$ref"].rpartition("/")[2]]
        naming = {key: top["properties"][key] for key in ("panels", "contour", "axes")}
        top["properties"] |= {key: {"description": naming[key]["description"]} for key in naming}
        top |= {"if": {"required": ["define"]}, "else": {"properties": naming}}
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
