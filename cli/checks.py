"""The commands that give verdicts."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import options
from .terminal import print_json, print_table, say_written

if TYPE_CHECKING:
    from ensemble_repro.checks.audit import Audit
    from ensemble_repro.checks.claims.findings import Finding
    from ensemble_repro.checks.inputs import CheckInput
    from ensemble_repro.checks.verdict import Verdict

MOST_GAPS = 40

optional_specs = click.argument("specs", nargs=-1, shell_complete=options.complete_spec)


def inputs_of(specs: tuple[str, ...], given: dict[str, Any]) -> "list[CheckInput]":
    from ensemble_repro.checks.inputs import read_inputs

    return read_inputs(specs, options.changes(given), given["data"])


@click.command()
@optional_specs
@click.option(
    "--fail-on",
    type=click.Choice(["any", "mismatch"], case_sensitive=False),
    default="any",
    show_default=True,
    help='With mismatch, "cannot judge" is printed and exits 0.',
)
@options.as_json
@options.assignments
@options.data
@options.simulating
@click.pass_context
def check(
    ctx: click.Context, /, specs: tuple[str, ...], fail_on: str, as_json: bool, **given: Any
) -> None:
    """Test points against the theory; exit 1 unless they agree.

    Without SPECS, this tests the eleven figures and the papers' claims. A result's CSV file stands
    for its saved numbers.

    \b
    Examples:
      repro check
      repro check my.yaml --runs 200 --json
      repro check my.yaml --data mine.csv
      repro check figures/my.csv
      repro check specs/ --fail-on mismatch
    """
    from ensemble_repro.checks.audit import audit

    with options.session(given):
        found = audit(inputs_of(specs, given), with_claims=not specs)
    is_accepted = found.passed or (fail_on == "mismatch" and not found.has_mismatch)
    if as_json:
        print_json(found.document())
    else:
        print_verdicts(found)
        summary = found.summary
        if is_accepted and not found.passed:
            summary = "No mismatch, but not everything could be judged."
        click.echo("\n".join(["", *found.notes, *found.problems, summary]))
    ctx.exit(0 if is_accepted else 1)


def print_verdicts(found: "Audit") -> None:
    rows = []
    for each in found.verdicts:
        cells = len(each.points), each.worst, each.sensitivity, each.largest_gap or ""
        rows.append((each.name, *map(str, cells), each.outcome))
    print_table(("spec", "points", "worst residual", "would catch", "largest gap", "verdict"), rows)
    for verdict in found.verdicts:
        if verdict.source == "data" and not verdict.judged.any():
            print_gaps(verdict)
    for finding in found.findings:
        print_finding(finding)


def print_gaps(verdict: "Verdict") -> None:
    click.echo(f"\nThe gaps of {verdict.name}; --json has them all:")
    rows = []
    for gap in verdict.gaps[:MOST_GAPS]:
        place = verdict.place(verdict.points[gap.point])
        rows.append((place, f"{gap.curve + gap.size:.6g}", f"{gap.curve:.6g}", f"{gap}"))
    print_table(("at", "value", "curve", "gap"), rows)


def print_finding(finding: "Finding") -> None:
    claim, witness = finding.claim, finding.witness
    click.echo(f"\n{claim.where}: {claim.statement}")
    click.echo(f"  verdict     {click.style(finding.verdict, bold=True)}")
    click.echo(f"  case        {witness.case.what}")
    click.echo(f"  theory      {witness.shown_theory:.4g}, claimed {witness.case.claimed}")
    if not math.isnan(witness.simulation):
        click.echo(
            f"  simulation  {witness.simulation:.4g} ± {witness.stderr:.2g}, "
            f"expected {witness.shown_expected:.4g} at {witness.simulated_at}"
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

    with_claims = not specs
    with options.session(given):
        found, path = write_report(inputs_of(specs, given), with_claims, out, force)
    click.echo(found)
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
    ctx.exit(1 if found else 0)


COMMANDS = check, report, compare
