"""The observables at one point."""

import math
from typing import Any

import click

from . import options
from .terminal import print_json, print_table


def complete_model(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from ensemble_repro.models import MODELS

    return [name for name in MODELS if name.startswith(typed)]


def with_error(value: float, stderr: float, runs: float) -> str:
    return f"{value:.6g}" if math.isnan(stderr) else f"{value:.6g} ± {stderr:.2g}"


@click.command("eval")
@click.argument("model", shell_complete=complete_model)
@click.argument("values", nargs=-1, metavar="NAME=VALUE...", shell_complete=options.complete_name)
@options.as_json
@options.assignments
@options.simulating
def evaluate(model: str, values: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Print the observables at one point.

    MODEL is time-domain, ensemble-teachers, space-domain or either-domain. Giving N adds the exact
    mean at that size, and any of --runs, --seed and --engine adds a simulation.

    \b
    Examples:
      repro eval time-domain eta=1 K=2 t=5 dt=1
      repro eval ensemble-teachers eta=0.3 t=inf K=3 R_B=0.7 q=0.49 --json
      repro eval space-domain eta=1 t=10 K=5 sigma_J2=0.2 N=100 --runs 1000
    """
    from ensemble_repro.runner.one_point import at_one_point

    changes = options.changes(given | {"assignments": (*values, *given["assignments"])})
    with options.resources(given) as resources:
        found = at_one_point(model, changes, resources)
    if as_json:
        print_json(found.document())
        return
    columns = {"theory": {name: f"{value:.10g}" for name, value in found.theory.items()}}
    if found.exact_mean:
        texts = {name: f"{value:.10g}" for name, value in found.exact_mean.items()}
        columns[f"exact mean at N = {found.parameters['N']}"] = texts
    if found.simulation:
        columns["simulation"] = {
            name: with_error(**each) for name, each in found.simulation.items()
        }
    rows = ([name, *(column.get(name, "") for column in columns.values())] for name in found.theory)
    print_table(("observable", *columns), rows)


COMMANDS = (evaluate,)
