"""The report's HTML page. Its template escapes all text."""

import base64
from collections.abc import Sequence
from heapq import nlargest
from pathlib import Path
from typing import Any

import numpy as np

from ensemble_repro.checks import statistics
from ensemble_repro.checks.audit import Audit, audit
from ensemble_repro.checks.claims.cases import WRONG
from ensemble_repro.checks.inputs import CheckInput
from ensemble_repro.checks.verdict import AGREES, Verdict
from ensemble_repro.kinds.columns import as_cell
from ensemble_repro.reports.captions import caption_of
from ensemble_repro.results.atomic_writes import ensure_writable, write_together
from ensemble_repro.results.files import read_folder
from ensemble_repro.results.overwriting import plan_page
from ensemble_repro.results.reading import library_versions
from ensemble_repro.results.result import Result
from ensemble_repro.results.stamp import stamped
from ensemble_repro.runner.drawing import draw_soon, expect_figures
from ensemble_repro.spec.result_names import shortened
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.values import Range, Sweep

# The residual chart, in the units of its SVG.
CHART_LEFT, CHART_WIDTH = 34, 440
CHART_MIDDLE = 64  # the height of a residual of 0
CHART_REACH = 54  # how far a dot may be from that
MOST_DOTS = 2000
MOST_LISTED = 12  # of a sweep's values


def _name(specs: Sequence[Spec], of_the_papers: bool) -> str:
    """Name the page. Only the unchanged report on the papers is report.html."""
    if of_the_papers:
        return f"report{max((spec.changes for spec in specs), key=len)}.html"
    names = "+".join(spec.name.replace("/", "-") for spec in specs)
    return f"report_{shortened(names)}.html"


def write_report(
    inputs: Sequence[CheckInput], with_claims: bool, folder: Path, force: bool
) -> tuple[Audit, Path]:
    import jinja2  # here, so that the rest of the API need not load it

    specs = [given.experiment.spec for given in inputs]
    path = read_folder(folder) / _name(specs, with_claims)
    stamp = plan_page(path, specs, force)
    ensure_writable([path])
    expect_figures(len(specs))
    for given in inputs:
        given.experiment.solve()
    found = audit(inputs, with_claims)
    results = [given.result() for given in inputs]
    drawing = [draw_soon(result, ["png"]) for result in results]
    pictures = [base64.b64encode(each.result()["png"]).decode() for each in drawing]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        audit=found,
        figures=[_figure(found, *each) for each in zip(specs, results, pictures, strict=True)],
        claims=[each for each in found.claims if each.kind != WRONG],
        errata=[each for each in found.claims if each.kind == WRONG],
        versions=library_versions(),
        false_alarms=statistics.FALSE_ALARMS,
        AGREES=AGREES,
        chart_of=_chart,
    )
    write_together({path: [stamped(page.encode(), "html", stamp)]})
    return found, path


def _figure(found: Audit, spec: Spec, result: Result, picture: str) -> dict[str, Any]:
    """Collect what the page shows of one spec: settings, picture, caption and verdicts."""
    settings = {name: as_cell(value) for name, value in spec.fixed.items()}
    if not spec.model.requires_N:
        settings.pop("N", None)
    settings |= {name: _sweep_text(sweep) for name, sweep in spec.swept.items()}
    simulated = {name: _sweep_text(tuple(used)) for name, used in result.stand_ins().items()}
    if spec.simulation:
        simulated["runs"] = _sweep_text(tuple(np.unique(result.rows(source="simulation")["runs"])))
        sampling = vars(spec.simulation.sampling).items()
        simulated |= {name: str(value) for name, value in sampling if value is not None}
    verdicts = [each for each in found.verdicts if each.spec is spec]
    described = {"spec": spec, "settings": settings, "simulated": simulated}
    return described | {"picture": picture, "caption": caption_of(spec), "verdicts": verdicts}


def _sweep_text(sweep: Sweep) -> str:
    if isinstance(sweep, Range):
        return f"{as_cell(sweep.start)} to {as_cell(sweep.to)}"
    listed = ", ".join(map(as_cell, sweep[:MOST_LISTED]))
    return f"{listed}, …" if len(sweep) > MOST_LISTED else listed


def _chart(verdict: Verdict) -> dict[str, Any]:
    """Lay out the chart of residuals, in standard errors: its dots, and its level lines."""
    limit = max(point.limit for point in verdict.judged)
    per_error = CHART_REACH / (1.15 * limit)  # the height of one standard error
    judged = [(n, point) for n, point in enumerate(verdict.points) if not point.why_unjudged]
    residuals = [(each, n, point) for n, point in judged for each in point.residuals]
    dots = []
    for residual, n, point in nlargest(MOST_DOTS, residuals, key=lambda each: abs(each[0].size)):
        place = verdict.place(point.parameters)
        height = np.clip(per_error * residual.size, -CHART_REACH, CHART_REACH)
        dots.append(
            {
                "x": round(CHART_LEFT + CHART_WIDTH * (n + 0.5) / len(verdict.points), 1),
                "y": round(CHART_MIDDLE - height, 1),
                "past": abs(residual.size) > point.limit,
                "text": f"{residual.name} at {place}: {residual.size:+.2f}",
            }
        )
    levels = {"limit": (limit, -limit), "guide": (2, -2), "zero": (0,)}
    lines = [
        {"kind": kind, "y": round(CHART_MIDDLE - per_error * level, 1), "text": f"{level:.2g}"}
        for kind, values in levels.items()
        for level in values
    ]
    return {"dots": dots, "lines": lines, "left": CHART_LEFT, "right": CHART_LEFT + CHART_WIDTH}
