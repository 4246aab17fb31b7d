"""The observables at one point, or over sweeps."""

from typing import Any

import click

from . import options
from .terminal import print_json, print_table


def complete_model(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from ensemble_repro.models import MODELS

    return [name for name in MODELS if name.startswith(typed)]


@click.command("eval")
@click.argument("model", shell_complete=complete_model)
@click.argument("values", nargs=-1, metavar="NAME=VALUE...", shell_complete=options.complete_name)
@click.option(
    "--define", multiple=True, metavar="NAME=FORMULA", help="One more observable. May be repeated."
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
    """Print the observables at one point, or over sweeps.

    MODEL is time-domain, ensemble-teachers, space-domain, either-domain or committee. Giving N adds
    the exact mean at that size, and any of --runs, --seed and --engine adds a simulation.

    \b
    Examples:
      repro eval time-domain eta=1 K=2 t=5 dt=1
      repro eval ensemble-teachers eta=0.3 t=inf K=3 R_B=0.7 q=0.49 --json
      repro eval space-domain eta=1 t=10 K=5 sigma_J2=0.2 N=100 --runs 1000
      repro eval time-domain eta=1 t=5 dt=1 K=1,2,4 --runs 100 --table latex
    """
    from ensemble_repro.runner.side_by_side import side_by_side
    from ensemble_repro.spec.assignments import read_assignments, split_assignments
    from ensemble_repro.spec.query import read_model

    from . import tables

    if form and as_json:
        raise click.UsageError("give --table or --json, not both")
    changes = options.changes(given | {"assignments": (*values, *given["assignments"])})
    # A variable takes its value, or its sweep, as a parameter does.
    declared = read_assignments(let)
    variables = dict.fromkeys(declared, 0)
    changes = declared | changes
    defined = split_assignments(define, "NAME=FORMULA, as in excess=eps_g-sigma_B2/2")
    with options.resources(given) as resources:
        names = only.replace(",", " ").split()
        found = side_by_side(read_model(model, variables), changes, defined, names, resources)
    if as_json:
        print_json(found.documents() if found.varied else found.documents()[0])
    elif form:
        click.echo(tables.formatted(tables.by_point(found, form), form))
    else:
        columns = (
            tables.by_point(found, "terminal") if found.varied else tables.by_observable(found)
        )
        print_table(list(columns), zip(*columns.values(), strict=True))


COMMANDS = (evaluate,)
