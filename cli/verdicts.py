"""Printing what `repro check` finds. A gap is a point's value minus the plotted curve."""

import click

from ensemble_repro.checks.audit import Audit
from ensemble_repro.checks.claims.cases import Claim
from ensemble_repro.checks.verdict import Verdict

from .terminal import print_table

MOST_GAPS = 40


def print_audit(found: Audit, is_accepted: bool) -> None:
    rows = []
    for each in found.verdicts:
        cells = len(each.points), each.worst, each.sensitivity, each.largest_gap or ""
        rows.append((each.name, *map(str, cells), each.outcome))
    print_table(("spec", "points", "worst residual", "would catch", "largest gap", "verdict"), rows)
    for verdict in found.verdicts:
        if verdict.source == "data" and not verdict.judged:  # none of its points could be judged
            print_gaps(verdict)
    for claim in found.claims:
        print_claim(claim)
    summary = found.summary
    if is_accepted and not found.passed:  # --fail-on mismatch accepts unjudged points
        summary = "No mismatch, but not everything could be judged."
    click.echo("\n".join(["", *found.notes, *found.problems, summary]))


def print_gaps(verdict: Verdict) -> None:
    click.echo(f"\nThe gaps of {verdict.name}; --json has them all:")
    rows = []
    for point in verdict.points[:MOST_GAPS]:
        [gap] = point.gaps  # a row of data has one value
        rows.append((point.place, f"{gap.curve + gap.size:.6g}", f"{gap.curve:.6g}", f"{gap}"))
    print_table(("at", "value", "curve", "gap"), rows)


def print_claim(claim: Claim) -> None:
    texts = claim.witness.texts()  # the witness is the case that decides the verdict
    click.echo(f"\n{claim.where}: {claim.statement}")
    click.echo(f"  verdict     {click.style(claim.verdict, bold=True)}")
    click.echo(f"  case        {claim.witness.what}")
    click.echo(f"  theory      {texts['theory']}, claimed {texts['claimed']}")
    if texts["simulation"]:
        click.echo(f"  simulation  {texts['simulation']}, expected {texts['expected']}")
