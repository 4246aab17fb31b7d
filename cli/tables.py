"""The tables of `repro eval`: a model's at given points, and a spec's or a saved result's.

`given` holds the command's options. A `Column` has one observable's values from one source: theory,
exact mean, simulation or data. chosen_eta is the value that a search has found for eta=optimal.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ensemble_repro.checks.inputs import CANNOT_CHANGE
from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds.columns import is_blank
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.kinds.typed import find_name
from ensemble_repro.models import MODELS, Model, Point, Points
from ensemble_repro.plotting import wording
from ensemble_repro.results.curve_table import Column, curve_table
from ensemble_repro.results.reading import load
from ensemble_repro.results.result import Result
from ensemble_repro.runner.experiment import run_spec
from ensemble_repro.runner.side_by_side import side_by_side
from ensemble_repro.spec import catalog
from ensemble_repro.spec.assignments import read_assignments
from ensemble_repro.spec.defined_observables import read_definitions
from ensemble_repro.spec.labels import mathtext
from ensemble_repro.spec.points.query import read_model
from ensemble_repro.spec.spec import Spec

from . import options
from .cells import as_columns, cells_of, print_columns, value_cells, value_text
from .terminal import print_json


def print_numbers(name: str, given: dict[str, Any]) -> None:
    """Print the numbers of the model, the spec or the saved result that has this name."""
    if given["table"] and given["as_json"]:
        raise click.UsageError("give --table or --json, not both")
    form = "json" if given["as_json"] else given["table"] or "terminal"
    formulas = read_assignments(given["define"], "NAME=FORMULA, as in twice=2*eps_g")
    given = given | {"define": formulas, "only": given["only"].replace(",", " ").split()}
    is_path = Path(name).exists() or "/" in name or "." in name
    if find_name(name, tuple(MODELS)):
        _print_model(name, given, form)
    elif is_path or catalog.matching(name):
        _print_spec(name, given, form)
    else:  # fig4, say, may have been meant as time-domain/fig4
        bundled = [each for each in catalog.bundled() if each.endswith(f"/{name.lower()}")]
        hint = f"did you mean {' or '.join(bundled)}?" if bundled else suggestion(name, MODELS)
        raise InputError(f"{name[:80]!r} is not known as a model or a spec; {hint}")


def _print_model(name: str, given: Mapping[str, Any], form: str) -> None:
    """Compute and print a model's numbers."""
    if given["data"] or given["columns"] or given["theory_only"]:
        raise click.UsageError("--data, --columns and --theory-only are for a spec, not a model")
    # Each variable of --let joins the model's parameters with the value 0, and is then set too.
    variables = read_assignments(given["let"])
    model = read_model(name, variables=dict.fromkeys(variables, 0))
    values = variables | options.changes(given)
    with options.session(given):
        points, columns, runs = side_by_side(model, values, given["define"], given["only"])
    if form == "json":
        documents = [_as_json(point, n, columns, runs) for n, point in enumerate(points.rows())]
        print_json(documents if points.swept else documents[0])
        return
    # Where there is a column chosen_eta, one of eta would only repeat it.
    names = {each.observable for each in columns}
    columns = [each for each in columns if CHOSEN_PREFIX + each.observable not in names]
    if form == "terminal" and not points.swept:
        _print_point(points, columns)
    else:
        _print_points(model, points, columns, form)


def _print_points(model: Model, points: Points, columns: Sequence[Column], form: str) -> None:
    """Print a row for each point."""
    keys, others = [], []
    if points.swept:  # show the swept parameters, and those that formulas compute, as dt=4/K does
        for name in dict.fromkeys([*points.swept, *points.formulas]):
            cells = value_cells(points.array(name).tolist(), form)
            keys.append([_model_heading(model, form, name), *cells])
    for column in columns:
        heading = _model_heading(model, form, column.observable, column.source)
        others += as_columns(column, heading, f"{column.observable}_stderr", form)
    print_columns(keys, others, form)


def _as_json(point: Point, row: int, columns: Sequence[Column], runs: int) -> dict[str, Any]:
    """Describe the point in one row of the columns, as `--json` prints it."""
    theory, exact_mean, simulation = {}, {}, {}
    for column in columns:
        name, value = column.observable, column.value[row]
        if column.source == "simulation":
            simulation[name] = {"value": value, "stderr": column.stderr[row], "runs": runs}
        elif column.source == "theory" and not is_blank(value):
            theory[name] = value
        elif not is_blank(value):
            exact_mean[name] = value
    document = theory | {"parameters": point}
    if exact_mean:
        document["exact_mean"] = exact_mean
    if not all(is_blank(each["value"]) for each in simulation.values()):
        document["simulation"] = simulation
    return document


def _print_point(point: Point, columns: Sequence[Column]) -> None:
    """Print one point, with a row for each observable and a column for each source."""
    names = list(dict.fromkeys(each.observable for each in columns))
    cells = {(each.observable, each.source): cells_of(each, "terminal")[0] for each in columns}
    others = []
    for source in dict.fromkeys(each.source for each in columns):
        heading = f"exact mean at N = {point['N']}" if source == "exact mean" else source
        others.append([heading, *(cells.get((name, source), "") for name in names)])
    print_columns([["observable", *names]], others, "terminal")


def _model_heading(model: Model, form: str, name: str, source: str = "theory") -> str:
    """Write a heading such as "eps_g simulation", with symbols in LaTeX and no spaces in CSV."""
    suffix = "" if source == "theory" else f" {source}"
    if form != "latex":
        return name + (suffix.replace(" ", "_") if form == "csv" else suffix)
    if name.startswith(CHOSEN_PREFIX) and name not in model.parameters:  # chosen_eta → η chosen
        name, suffix = name.removeprefix(CHOSEN_PREFIX), " chosen"
    has_symbol = name in (*model.parameters, *model.observables) and model.symbol(name)
    return f"${model.symbol(name)}${suffix}" if has_symbol else name + suffix


def _print_spec(name: str, given: Mapping[str, Any], form: str) -> None:
    """Print a result, with a row for each point along the axis and a column for each curve."""
    if given["let"]:
        raise click.UsageError("--let is for a model; declare a spec's variables in the spec")
    is_saved = Path(name).suffix.lower() == ".csv"
    result = _load_saved(name, given) if is_saved else _run_named_spec(name, given)
    spec, only = result.spec, _observables_named(result.spec, given["only"])
    if absent := [each for each in only if each not in spec.observables]:
        raise InputError(f"{name}: has no rows of {absent[0]}; give its JSON file to compute it")
    axes, columns = curve_table(result, only)
    if form == "json":
        print_json({"along": axes, "columns": [vars(each) for each in columns]})
    elif form != "terminal":
        _print_curves(spec, axes, columns, form)
    else:  # side by side, the observables would be too wide
        for observable in dict.fromkeys(each.observable for each in columns):
            click.secho(observable, bold=True)
            _print_curves(spec, axes, [c for c in columns if c.observable == observable], form)
            click.echo()


def _load_saved(name: str, given: Mapping[str, Any]) -> Result:
    if options.changes(given) or given["define"] or given["data"] or given["theory_only"]:
        raise InputError(f"{name}: {CANNOT_CHANGE}")
    return load(name)


def _run_named_spec(name: str, given: Mapping[str, Any]) -> Result:
    """Run a spec. It computes only what it plots, so add a panel for any other observable."""
    spec, *others = options.changed_specs([name], given)
    if others:
        raise InputError(f"{name} names {1 + len(others)} specs; give one, such as {spec.name}")
    formulas = {**spec.define, **given["define"]}  # the spec's own, and those of --define
    spec = replace(spec, define=read_definitions(spec.model, formulas).defined)
    asked = _observables_named(spec, given["only"] or list(given["define"]))
    new_panels = tuple((observable,) for observable in asked if observable not in spec.observables)
    with options.session(given):
        return run_spec(replace(spec, panels=spec.panels + new_panels))


def _observables_named(spec: Spec, typed: Sequence[str]) -> list[str]:
    """Give the proper names of observables as a user typed them, and refuse an unknown one."""
    return list(dict.fromkeys(spec.all_observables.word.read(each) for each in typed))


def _print_curves(spec: Spec, axes: Point, columns: Sequence[Column], form: str) -> None:
    """Print a row for each point along the axes, and a column for each curve and source."""
    keys = [[_shown_name(spec, x, form), *value_cells(values, form)] for x, values in axes.items()]
    has_several_observables = len({each.observable for each in columns}) > 1
    others = []
    for column in columns:
        heading = _curve_heading(spec, column, form, has_several_observables)
        others += as_columns(column, heading, f"{heading} stderr", form)
    print_columns(keys, others, form)


def _shown_name(spec: Spec, name: str, form: str) -> str:
    """Return a name as it is or, for LaTeX, its symbol. There chosen_eta becomes "chosen η"."""
    if form != "latex":
        return name
    if name in spec.all_observables.names or name in spec.model.parameters:
        return wording.symbol(spec, name)
    return f"chosen {wording.symbol(spec, name.removeprefix(CHOSEN_PREFIX))}"


def _curve_heading(spec: Spec, column: Column, form: str, with_observable: bool) -> str:
    """Write a column's heading, such as "K=2" or "eps_g, K=2, simulation at t=20"."""
    typeset = mathtext if form == "latex" else str
    if column.label:
        parts = [typeset(column.label)]
    else:
        parts = [_equation(spec, name, [value], form) for name, value in column.curve.items()]
    if with_observable or not parts:
        parts.insert(0, _shown_name(spec, column.observable, form))
    if column.source == "data" and spec.figure.data_label:
        parts.append(typeset(spec.figure.data_label))
    elif column.source != "theory":
        parts.append(column.source)
    # `at` is where the points differ from their curve, as t=20 for t=inf. Data may leave it blank.
    known = {name: values for name, values in column.at.items() if not all(map(is_blank, values))}
    place = ", ".join(_equation(spec, name, values, form) for name, values in known.items())
    return ", ".join(parts) + (f" at {place}" if place else "")


def _equation(spec: Spec, name: str, values: Sequence[Any], form: str) -> str:
    """Write a parameter with its values, as in "t=10 or 20"."""
    if form == "latex":
        return wording.equation(spec, name, values, digits=10)
    shown = " or ".join(value_text(each) or "blank" for each in values[: wording.MOST_VALUES])
    return f"{name}={shown} or …" if len(values) > wording.MOST_VALUES else f"{name}={shown}"
