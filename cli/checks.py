"""The commands that give verdicts."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .terminal import print_json, print_table, say_written

if TYPE_CHECKING:
    from ensemble_repro.checks.agreement import Agreement
    from ensemble_repro.checks.audit import Subject
    from ensemble_repro.checks.claims.findings import Finding

MOST_GAPS = 40

optional_specs = click.argument("specs", nargs=-1, shell_complete=options.complete_spec)


def subjects_of(specs: tuple[str, ...], given: dict[str, Any]) -> "list[Subject]":
    from ensemble_repro.checks.audit import subjects

    return subjects(specs, options.changes(given), given["data"])


@click.command()
@optional_specs
@options.as_json
@options.assignments
@options.data
@options.simulating
@click.pass_context
def check(ctx: click.Context, /, specs: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Test points against the theory; exit 1 unless they agree.

    Without SPECS, this tests the eleven figures and the papers' claims. A result's CSV file stands
    for its saved numbers.

    \b
    Examples:
      repro check
      repro check my.yaml --runs 200 --json
      repro check my.yaml --data mine.csv
      repro check figures/my.csv
    """
    from ensemble_repro.checks.audit import audit

    subjects = subjects_of(specs, given)
    with options.resources(given) as resources:
        found = audit(subjects, not specs, resources)
    if as_json:
        print_json(found.document())
        ctx.exit(not found.passed)
    print_table(
        ("spec", "points", "worst residual", "largest gap to the curve", "verdict"),
        (
            (a.name, f"{len(a.points)}", f"{a.worst or ''}", f"{a.largest_gap or ''}", a.outcome[0])
            for a in found.agreements
        ),
    )
    for agreement in found.agreements:
        if agreement.source == "data" and not agreement.judged.any():
            print_gaps(agreement)
    for finding in found.findings:
        print_finding(finding)
    click.echo(f"\n{found}")
    ctx.exit(not found.passed)


def print_gaps(agreement: "Agreement") -> None:
    click.echo(f"\nThe gaps of {agreement.name}; --json has them all:")
    rows = (
        (agreement.place(point), f"{gap.curve + gap.size:.6g}", f"{gap.curve:.6g}", f"{gap}")
        for point, gaps in zip(agreement.points[:MOST_GAPS], agreement.gaps, strict=False)
        for gap in gaps.values()
    )
    print_table(("at", "value", "curve", "gap"), rows)


def print_finding(finding: "Finding") -> None:
    claim, each = finding.claim, finding.witness
    click.echo(f"\n{claim.where}: {claim.statement}")
    click.echo(f"  verdict     {click.style(finding.verdict, bold=True)}")
    click.echo(f"  case        {each.case.what}")
    click.echo(f"  theory      {each.shown_theory:.4g}, claimed {each.case.claimed}")
    if not math.isnan(each.simulation):
        click.echo(
            f"  simulation  {each.simulation:.4g} ± {each.stderr:.2g}, "
            f"expected {each.shown_expected:.4g} at {each.simulated_at}"
        )


@click.command()
@optional_specs
@options.out
@options.force
@options.assignments
@options.data
@options.simulating
def report(specs: tuple[str, ...], out: Path, force: bool, **given: Any) -> None:
    """Write figures, verdicts and errata as one HTML page.

    Without SPECS, it covers the eleven figures and the papers' claims.

    \b
    Examples:
      repro report
      repro report my.yaml --data mine.csv --out results
    """
    from ensemble_repro.reports.page import write_report

    subjects = subjects_of(specs, given)
    with options.resources(given) as resources:
        found, path = write_report(subjects, not specs, out, force, resources)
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
