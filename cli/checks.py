"""The commands that give verdicts."""

import math
from pathlib import Path
from typing import Any

import click

from ensemble_repro.spec import catalog

from . import options
from .terminal import print_json, print_table, say_written

optional_specs = click.argument("specs", nargs=-1, shell_complete=options.complete_spec)


@click.command()
@optional_specs
@options.as_json
@options.assignments
@options.simulating
@click.pass_context
def check(ctx: click.Context, /, specs: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Test simulation against theory; exit 1 unless they agree.

    Without SPECS, this tests the eleven figures and the papers' claims.

    \b
    Examples:
      repro check
      repro check my.yaml --runs 200 --json
    """
    from ensemble_repro.checks.audit import audit
    from ensemble_repro.runner.experiment import Experiment

    chosen = options.changed_specs(specs or catalog.of_papers(), given)
    experiments = [Experiment(spec) for spec in chosen]
    with options.resources(given) as resources:
        found = audit(experiments, not specs, resources)
    if as_json:
        print_json(found.document())
        ctx.exit(bool(found.problems))
    print_table(
        ("spec", "points", "worst residual", "largest gap to the curve", "verdict"),
        (
            (
                a.spec.name,
                f"{len(a.points)}",
                f"{a.worst or ''}",
                f"{a.largest_gap or ''}",
                a.outcome[0],
            )
            for a in found.agreements
        ),
    )
    for finding in found.findings:
        each = finding.witness
        simulated = f", simulation {each.simulation:.4g} ± {each.stderr:.2g} at {each.simulated_at}"
        click.echo(
            f"\n{finding.claim.where}: {finding.claim.statement}\n"
            f"  {click.style(finding.verdict, bold=True)}. {each.case.what}: "
            f"claimed {each.case.claimed}, theory {each.shown_theory:.4g}"
            f"{'' if math.isnan(each.simulation) else simulated}"
        )
    click.echo("\n".join(["", *found.problems, found.summary]))
    ctx.exit(bool(found.problems))


@click.command()
@optional_specs
@options.out
@options.assignments
@options.simulating
def report(specs: tuple[str, ...], out: Path, **given: Any) -> None:
    """Write figures, verdicts and errata as one HTML page.

    Without SPECS, it covers the eleven figures and the papers' claims.

    \b
    Examples:
      repro report
      repro report my.yaml --out results
    """
    from ensemble_repro.reports.page import report_name, write_report

    chosen = options.changed_specs(specs or catalog.of_papers(), given)
    path = out / report_name(chosen, not specs)
    with options.resources(given) as resources:
        found = write_report(chosen, not specs, path, resources)
    click.echo(found.summary)
    say_written([path])


@click.command()
@click.argument("new", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("reference", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_context
def compare(ctx: click.Context, new: Path, reference: Path) -> None:
    """Compare two folders' numbers; exit 1 if they differ.

    Every result in NEW must be in REFERENCE too, and the same up to rounding.

    \b
    Example:
      repro all --no-cache --out fresh && repro compare fresh figures
    """
    from ensemble_repro.results.compare import differences, result_names

    names = result_names(new)
    found = [line for name in names for line in differences(new / name, reference / name)]
    click.echo("\n".join(found) or f"All {len(names)} results match those in {reference}.")
    ctx.exit(bool(found))


COMMANDS = check, report, compare
