"""The keys of a spec, the kind of value that each holds, and the JSON Schema of all that."""

import re
from functools import partial
from typing import Any

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import Keys, Kind, Number, OneOrList, ReadBy, Word
from ensemble_repro.models import MODEL_NAME, MODELS, Model, Parameter
from ensemble_repro.simulation.trajectory import ENGINES
from ensemble_repro.spec import appearance
from ensemble_repro.spec.values import RANGE, one_value, several_values

RUN_COUNT = Number(1, limits.RUNS, whole=True)
SETTINGS: dict[str, Number | Word] = {
    "runs": RUN_COUNT,
    "seed": Number(0, 1e40, whole=True),
    "engine": Word(ENGINES),
    "test_inputs": Number(1, 1e9, whole=True),
}
FINITE_SIZE = Number(2, limits.DIMENSION, whole=True)
AXIS_KEYS = ReadBy(appearance.AXIS.read, {"$ref": "#/$defs/axis"})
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
# `variables` and `define` are read before the rest of a spec, which may use their names.
ALREADY_READ = ReadBy(lambda value: value, {"type": "object"})


def read_column_names(value: object) -> tuple[str, ...]:
    """Read the names of a data file's columns, from a list or from one text with commas."""
    listed = re.split(r"\s*[,;]\s*|\s+", value.strip("[] ")) if isinstance(value, str) else value
    if isinstance(listed, list | tuple) and all(isinstance(each, str) for each in listed):
        names = tuple(each.strip() or "_" for each in listed)
        if any(name != "_" for name in names):
            return names
    raise InputError("needs the columns' names in order, with _ to skip one, as in _,t,eps_g")


def spec_keys(model: Model, defined: tuple[str, ...] = ()) -> Keys:
    """Build the reader of a model's specs: each key, with the kind of value that it holds."""
    values: dict[str, Kind] = {}  # for each parameter, the reader of one value
    sweeps: dict[str, Kind] = {}  # and that of a sweep
    for name, parameter in model.parameters.items():
        ref = f"#/$defs/{model.name}.{name}"  # where `json_schema` describes it for editors
        values[name] = ReadBy(partial(one_value, model, parameter), {"$ref": ref})
        sweeps[name] = ReadBy(partial(several_values, model, parameter), {"$ref": f"{ref}.sweep"})
    meanings = MEANINGS | model.meanings
    keys = partial(Keys, meanings=meanings, hint=model.hint)
    looks = {"color": appearance.COLOUR, "line": appearance.LINE, "marker": appearance.MARKER}
    curve = keys({**values, "label": appearance.LABEL, **looks}, may_be_empty=("label",))
    grid = keys(sweeps | {"runs": RUN_COUNT})
    simulation: dict[str, Kind] = {"N": values["N"], **SETTINGS, "at": OneOrList(grid, grid)}
    if not model.requires_N:  # its theory has N = ∞, so only the simulation has a finite N
        simulation |= {"N": FINITE_SIZE, "inputs": values["inputs"]}

    names = tuple(dict.fromkeys([*defined, *model.observables]))
    tunable = tuple(name for name in values if model.parameters[name].is_real)
    observable = Word(names, model.observables)
    shown = Word(tuple(dict.fromkeys(names + tunable)), model.observables)  # what a panel may show
    kinds: dict[str, Kind] = {
        "title": appearance.TITLE,
        "model": MODEL_NAME,
        "variables": ALREADY_READ,
        "parameters": keys(values),
        "x": keys(sweeps),
        "y": keys(sweeps),
        "curves": OneOrList(one=keys(sweeps), entry=curve),  # {K: [1, 2]} or [{K: 1}, {K: 2}]
        "define": ALREADY_READ,
        "panels": OneOrList(shown, OneOrList(shown, shown)),  # a, [a, b] or [[a, b], c]
        "contour": ReadBy(partial(_read_contour, observable), {"type": ["number", "string"]}),
        "axes": Keys(
            dict.fromkeys([*names, *values], AXIS_KEYS), {**meanings, **model.observables}
        ),
        "figure": appearance.FIGURE,
        "simulation": Keys(simulation, meanings, may_be_empty=("test_inputs", "at")),
        "data": appearance.FILE_NAME,
        "data_columns": ReadBy(read_column_names, {"type": ["array", "string"]}),
    }
    return Keys(kinds, SECTIONS, required=("x",), may_be_empty=kinds.keys() - {"x", "panels"})


def _read_contour(observable: Word, value: object) -> str | float:
    is_name = str(value).strip().isidentifier()
    return observable.read(value) if is_name else Number().read(value)


def json_schema() -> dict[str, Any]:
    """Describe all specs for editors. Which keys a spec may have depends on its model."""
    definitions = {"range": RANGE.json_schema(), "axis": appearance.AXIS.json_schema()}
    by_model = []
    for model in MODELS.values():
        is_this_model = {"properties": {"model": {"const": model.name}}, "required": ["model"]}
        by_model.append({"if": is_this_model, "then": _model_schema(model)})
        for name, parameter in model.parameters.items():
            one = {"$ref": f"#/$defs/{model.name}.{name}"}
            sweeps = [one, {"type": "array", "items": one}, {"$ref": "#/$defs/range"}]
            definitions[f"{model.name}.{name}"] = _value_schema(parameter)
            definitions[f"{model.name}.{name}.sweep"] = {"anyOf": sweeps}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "repro spec",
        "required": ["model"],
        "properties": {"model": MODEL_NAME.json_schema()},
        "allOf": by_model,
        "$defs": definitions,
    }


def _value_schema(parameter: Parameter) -> dict[str, Any]:
    """List the forms that one value may take, such as a word, a number or a formula."""
    forms: list[Any] = [{"const": word} for word in parameter.words]
    if parameter.number:
        forms += [parameter.number.json_schema(), FORMULA]
    if parameter.listed:
        forms.append({"type": "array"})
    if parameter.is_real:  # it may be {optimal: [low, high]}
        ends = {"type": "array", "minItems": 2, "maxItems": 2}
        forms.append({"type": "object", "properties": {"optimal": ends}, "required": ["optimal"]})
    if parameter.takes_ema:
        forms.append({"type": "object", "required": ["ema"]})
    if arguments := "|".join(parameter.formula_arguments):  # such as a rule's u and v
        forms.append({"type": "string", "pattern": rf"\b(?:{arguments})\b|[*/^+<>(]"})
    return {"anyOf": forms}


def _model_schema(model: Model) -> dict[str, Any]:
    """Describe one model's specs. A section that may hold a user's own names is not checked."""
    schema = spec_keys(model).json_schema()
    sections = schema["properties"]
    has_variables = {"required": ["variables"]}
    has_own_names = {"anyOf": [has_variables, {"required": ["define"]}]}
    of_parameters = {key: sections[key] for key in ("parameters", "x", "y", "curves", "simulation")}
    of_observables = {key: sections[key] for key in ("panels", "axes")}
    for key in of_parameters | of_observables:  # their checks move into the conditions below
        sections[key] = {"description": SECTIONS[key]}
    schema["allOf"] = [
        {"if": has_variables, "else": {"properties": of_parameters}},
        {"if": has_own_names, "else": {"properties": of_observables}},
    ]
    return schema
