"""The tables of `repro eval`: a model's at given points, and a spec's or a saved result's."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import is_blank
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.models import Model, Points
from ensemble_repro.plotting import wording
from ensemble_repro.results.curve_table import Column, curve_table
from ensemble_repro.results.reading import load
from ensemble_repro.results.result import Result
from ensemble_repro.runner.experiment import run_spec
from ensemble_repro.runner.side_by_side import side_by_side
from ensemble_repro.spec.defined_observables import read_definitions
from ensemble_repro.spec.labels import mathtext
from ensemble_repro.spec.points.query import read_model
from ensemble_repro.spec.spec import Spec

from . import options
from .cells import print_columns, value_text
from .terminal import print_json


def print_model(name: str, given: Mapping[str, Any], form: str) -> None:
    """Print a model's numbers, with a row for each point."""
    if given["data"] or given["columns"] or given["theory_only"]:
        raise click.UsageError("--data, --columns and --theory-only are for a spec, not a model")
    model = read_model(name, dict.fromkeys(given["let"], 0))  # declares the variables
    values = given["let"] | options.changes(given)  # and these are their real values
    with options.session(given):
        points, columns = side_by_side(model, values, given["define"], given["only"])
    if form == "json":
        documents = _documents(points, columns)
        print_json(documents if points.swept else documents[0])
        return
    # Where there is a column chosen_eta, one of eta would only repeat it.
    names = {each.observable for each in columns}
    columns = [each for each in columns if CHOSEN_PREFIX + each.observable not in names]
    if form == "terminal" and not points.swept:
        _print_point(points, columns)
        return
    varied = dict.fromkeys([*points.swept, *points.formulas] if points.swept else [])
    keys = [(_model_heading(model, form, each), points.array(each).tolist()) for each in varied]
    headings = [_model_heading(model, form, each.observable, each.source) for each in columns]
    print_columns(keys, headings, columns, form, errors_heading="{observable}_stderr")


def _documents(points: Points, columns: Sequence[Column]) -> list[dict[str, Any]]:
    """Describe each point, as `--json` prints it."""
    documents, runs = [], {"runs": points.extras["runs"]}
    for row, point in enumerate(points.rows()):
        by_source: dict[str, dict[str, Any]] = {"theory": {}, "exact mean": {}, "simulation": {}}
        for each in columns:
            if not is_blank(each.value[row]):
                by_source[each.source][each.observable] = each.value[row]
        document = by_source["theory"] | {"parameters": point}
        if by_source["exact mean"]:
            document["exact_mean"] = by_source["exact mean"]
        if by_source["simulation"]:
            document["simulation"] = {
                each.observable: {"value": each.value[row], "stderr": each.stderr[row]} | runs
                for each in columns
                if each.source == "simulation"
            }
        documents.append(document)
    return documents


def _print_point(point: Points, columns: Sequence[Column]) -> None:
    """Print one point, with a row for each observable and a column for each source."""
    names = list(dict.fromkeys(each.observable for each in columns))
    headings, by_source = [], []
    for source in dict.fromkeys(each.source for each in columns):
        by_name = {each.observable: each for each in columns if each.source == source}
        values = [by_name[name].value[0] if name in by_name else math.nan for name in names]
        has_errors = source == "simulation"
        errors = [by_name[n].stderr[0] if has_errors and n in by_name else math.nan for n in names]
        by_source.append(Column("", source, value=values, stderr=errors))
        headings.append(f"exact mean at N = {point['N']}" if source == "exact mean" else source)
    print_columns([("observable", names)], headings, by_source, "terminal")


def _model_heading(model: Model, form: str, name: str, source: str = "theory") -> str:
    """Write a heading such as "eps_g simulation", with symbols in LaTeX and no spaces in CSV."""
    if form == "latex" and name.startswith(CHOSEN_PREFIX) and name not in model.parameters:
        name, source = name.removeprefix(CHOSEN_PREFIX), "chosen"
    if form == "latex" and name in (*model.parameters, *model.observables) and model.symbol(name):
        name = f"${model.symbol(name)}$"
    heading = name if source == "theory" else f"{name} {source}"
    return heading.replace(" ", "_") if form == "csv" else heading


def print_spec(name: str, given: Mapping[str, Any], form: str) -> None:
    """Print a result, with a row for each point along the axis and a column for each curve."""
    if given["let"]:
        raise click.UsageError("--let is for a model; declare a spec's variables in the spec")
    is_saved = Path(name).suffix.lower() == ".csv"
    is_changed = options.changes(given) or given["define"] or given["data"] or given["theory_only"]
    if is_saved and is_changed:
        raise InputError(
            f"{name}: saved numbers cannot be changed; to run their spec with other values, give "
            "the JSON file in place of the CSV file"
        )
    result = load(name) if is_saved else _computed(name, given)
    spec = result.spec
    only = dict.fromkeys(map(spec.all_observables.word.read, given["only"]))
    if absent := only.keys() - spec.observables:
        raise InputError(f"{name}: has no rows of {min(absent)}; give its JSON file to compute it")
    along, columns = curve_table(result, list(only))
    keys = [(_name(spec, each, form), values) for each, values in along.items()]
    observables = dict.fromkeys(each.observable for each in columns)
    if form == "json":
        print_json({"along": along, "columns": [vars(each) for each in columns]})
    elif form != "terminal":
        headings = [_curve_heading(spec, each, form, len(observables) > 1) for each in columns]
        print_columns(keys, headings, columns, form)
    else:  # side by side, they would be too wide
        for observable in observables:
            shown = [each for each in columns if each.observable == observable]
            click.secho(observable, bold=True)
            print_columns(keys, [_curve_heading(spec, each, form) for each in shown], shown, form)
            click.echo()


def _computed(name: str, given: Mapping[str, Any]) -> Result:
    """Run a spec, with a further panel for each observable that is asked for."""
    spec, *others = options.changed_specs([name], given)
    if others:
        raise InputError(f"{name} names {1 + len(others)} specs; give one, such as {spec.name}")
    known = read_definitions(spec.model, {**spec.define, **given["define"]})
    spec = replace(spec, define=known.defined)
    asked = map(spec.all_observables.word.read, given["only"] or given["define"])
    added = tuple((each,) for each in dict.fromkeys(asked) if each not in spec.observables)
    with options.session(given):
        return run_spec(replace(spec, panels=spec.panels + added))


def _name(spec: Spec, name: str, form: str) -> str:
    """Return a name or, for LaTeX, its symbol."""
    if form != "latex":
        return name
    if name in spec.all_observables.names or name in spec.model.parameters:
        return wording.symbol(spec, name)
    return f"chosen {wording.symbol(spec, name.removeprefix(CHOSEN_PREFIX))}"


def _curve_heading(spec: Spec, column: Column, form: str, with_observable: bool = False) -> str:
    """Write a column's heading, such as "K=2" or "eps_g, K=2, simulation at t=20"."""
    as_words = mathtext if form == "latex" else str

    def equation(name: str, values: Sequence[Any]) -> str:
        if form == "latex":
            return wording.equation(spec, name, values, digits=10)
        shown = [value_text(each) or "blank" for each in values[: wording.MOST_VALUES]]
        if len(values) > len(shown):
            shown.append("…")
        return f"{name}={' or '.join(shown)}"

    parts = [equation(name, [value]) for name, value in column.curve.items()]
    if column.label:
        parts = [as_words(column.label)]
    if with_observable or not parts:
        parts.insert(0, _name(spec, column.observable, form))
    if column.source == "data" and spec.figure.data_label:
        parts.append(as_words(spec.figure.data_label))
    elif column.source != "theory":
        parts.append(column.source)
    heading = ", ".join(parts)
    differing = {n: used for n, used in column.at.items() if not all(map(is_blank, used))}
    stated = ", ".join(equation(name, used) for name, used in differing.items())
    return f"{heading} at {stated}" if stated else heading
