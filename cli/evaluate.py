"""The command that prints numbers: a model's at given points, a spec's, or a saved result's."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.spec import catalog

from . import options
from .terminal import print_json

if TYPE_CHECKING:
    from ensemble_repro.results.result import Result


def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    models = [CompletionItem(name) for name in options.complete_model(ctx, param, typed)]
    return models if typed and models else [*models, *options.complete_spec(ctx, param, typed)]


@click.command("eval")
@click.argument("model", metavar="MODEL|SPEC", shell_complete=complete)
@click.argument("values", nargs=-1, metavar="NAME=VALUE...", shell_complete=options.complete_name)
@click.option(
    "--define", multiple=True, metavar="NAME=FORMULA", help="Add an observable. May be repeated."
)
@click.option(
    "--let", multiple=True, metavar="NAME=VALUE", help="A variable for formulas. May be repeated."
)
@click.option("--only", default="", metavar="LIST", help="Print just these observables.")
@click.option(
    "--table",
    "form",
    type=click.Choice(["csv", "markdown", "latex"], case_sensitive=False),
    help="Print a table of this kind, with a row for each point.",
)
@options.as_json
@options.assignments
@options.data
@options.theory_only
@options.simulating
def evaluate(
    model: str,
    values: tuple[str, ...],
    define: tuple[str, ...],
    let: tuple[str, ...],
    only: str,
    form: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Print the observables at one point, over sweeps, or along a spec's curves.

    `repro models` lists each MODEL. Giving N adds the exact mean at that size, and any of --runs,
    --seed and --engine adds a simulation. A SPEC is run; a result's CSV file is printed as it is.

    \b
    Examples:
      repro eval time-domain eta=1 K=2 t=5 dt=1
      repro eval ensemble-teachers eta=0.3 t=inf K=3 R_B=0.7 q=0.49 --json
      repro eval space-domain eta=1 t=10 K=5 sigma_J2=0.2 N=100 --runs 1000
      repro eval time-domain eta=1 t=5 dt=1 K=1,2,4 --runs 100 --table latex
      repro eval time-domain/fig4 dt=1,2,5 --only eps_g --theory-only --table latex
      repro eval figures/my.csv --table csv
    """
    from ensemble_repro.spec.assignments import read_assignments, split_assignments

    if form and as_json:
        raise click.UsageError("give --table or --json, not both")
    given |= {
        "assignments": (*values, *given["assignments"]),
        "define": split_assignments(define, "NAME=FORMULA, as in excess=eps_g-sigma_B2/2"),
        "let": read_assignments(let),
        "only": only.replace(",", " ").split(),
    }
    if form is None:
        form = "json" if as_json else "terminal"
    if is_model(model):
        print_points(model, given, form)
    else:
        print_curves(model, given, form)


def is_model(typed: str) -> bool:
    """Tell a model from a spec, and refuse a name that is neither."""
    from ensemble_repro.kinds.typed import spell
    from ensemble_repro.models import MODELS

    if spell(typed, tuple(MODELS)):
        return True
    path = Path(typed)
    if path.exists() or path.suffix or len(path.parts) > 1 or catalog.matching(typed):
        return False
    bundled = [name for name in catalog.bundled() if name.endswith(f"/{typed.lower()}")]
    hint = f"did you mean {' or '.join(bundled)}?" if bundled else suggestion(typed, MODELS)
    raise InputError(f"{typed[:80]!r} is not known as a model or a spec; {hint}")


def print_points(model: str, given: Mapping[str, Any], form: str) -> None:
    from ensemble_repro.runner.side_by_side import side_by_side
    from ensemble_repro.spec.query import read_model

    from . import tables

    if given["data"] or given["columns"] or given["theory_only"]:
        raise click.UsageError("--data, --columns and --theory-only are for a spec, not a model")
    with options.resources(given) as resources:
        found = side_by_side(
            read_model(model, dict.fromkeys(given["let"], 0)),
            # A variable takes its value, or its sweep, as a parameter does.
            given["let"] | options.changes(given),
            given["define"],
            given["only"],
            resources,
        )
    if form == "json":
        print_json(found.documents() if found.varied else found.documents()[0])
    elif form == "terminal" and not found.varied:
        tables.print_point(found)
    else:
        tables.print_sweep(found, form)


def print_curves(name: str, given: Mapping[str, Any], form: str) -> None:
    from ensemble_repro.results.curve_table import curve_table

    from . import tables

    if given["let"]:
        raise click.UsageError("--let is for a model; declare a spec's variables in the spec")
    is_saved = Path(name).suffix.lower() == ".csv"
    result = saved_result(name, given) if is_saved else computed_result(name, given)
    only = dict.fromkeys(map(result.spec.all_observables.word.read, given["only"]))
    if absent := only.keys() - result.spec.observables:
        raise InputError(f"{name}: has no rows of {min(absent)}; give its JSON file to compute it")
    table = curve_table(result, list(only))
    if form == "json":
        print_json(table.document())
    elif form != "terminal":
        tables.print_curves(table, form)
    else:  # side by side, they would be too wide
        for observable in dict.fromkeys(series.observable for series in table.series):
            own = [series for series in table.series if series.observable == observable]
            click.secho(observable, bold=True)
            tables.print_curves(replace(table, series=own), form)
            click.echo()


def saved_result(name: str, given: Mapping[str, Any]) -> "Result":
    from ensemble_repro.results.reading import load

    if options.changes(given) or given["define"] or given["data"] or given["theory_only"]:
        raise InputError(
            f"{name}: saved numbers cannot be changed; to run their spec with other values, give "
            "the JSON file in place of the CSV file"
        )
    return load(name)


def computed_result(name: str, given: Mapping[str, Any]) -> "Result":
    from ensemble_repro.runner.experiment import run_spec
    from ensemble_repro.spec.defined_observables import read_definitions

    spec, *others = options.changed_specs([name], given)
    if others:
        raise InputError(f"{name} names {1 + len(others)} specs; give one, such as {spec.name}")
    known = read_definitions(spec.model, {**spec.define, **given["define"]})
    spec = replace(spec, define=known.defined)
    asked = map(spec.all_observables.word.read, given["only"] or given["define"])
    added = tuple((each,) for each in dict.fromkeys(asked) if each not in spec.observables)
    spec = replace(spec, panels=spec.panels + added)
    with options.resources(given) as resources:
        return run_spec(spec, resources)


COMMANDS = (evaluate,)
