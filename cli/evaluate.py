"""The command that prints numbers: a model's at given points, a spec's, or a saved result's."""

from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.spec import catalog

from . import options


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

    from . import tables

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
        tables.print_model(model, given, form)
    else:
        tables.print_spec(model, given, form)


def is_model(typed: str) -> bool:
    """Tell a model from a spec, and refuse a name that is neither."""
    from ensemble_repro.kinds.typed import find_name
    from ensemble_repro.models import MODELS

    if find_name(typed, tuple(MODELS)):
        return True
    path = Path(typed)
    if path.exists() or path.suffix or len(path.parts) > 1 or catalog.matching(typed):
        return False
    bundled = [name for name in catalog.bundled() if name.endswith(f"/{typed.lower()}")]
    hint = f"did you mean {' or '.join(bundled)}?" if bundled else suggestion(typed, MODELS)
    raise InputError(f"{typed[:80]!r} is not known as a model or a spec; {hint}")


COMMANDS = (evaluate,)
