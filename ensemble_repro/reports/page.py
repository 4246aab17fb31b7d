"""The report's HTML page. Its template escapes all text."""

import base64
from collections.abc import Sequence
from heapq import nlargest
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ensemble_repro.checks import statistics
from ensemble_repro.checks.audit import Audit, audit
from ensemble_repro.checks.claims.cases import WRONG
from ensemble_repro.checks.inputs import CheckInput
from ensemble_repro.checks.verdict import AGREES, Verdict
from ensemble_repro.kinds.columns import as_cell
from ensemble_repro.results.atomic_writes import ensure_writable, replacing
from ensemble_repro.results.files import read_folder
from ensemble_repro.results.overwriting import plan_page
from ensemble_repro.results.reading import library_versions
from ensemble_repro.results.result import Result
from ensemble_repro.results.stamp import stamped
from ensemble_repro.runner.drawing import draw_soon, expect_figures
from ensemble_repro.spec.load import find
from ensemble_repro.spec.result_names import shortened
from ensemble_repro.spec.spec import Spec
from ensemble_repro.spec.values import Range, Sweep

CAPTIONS = Path(__file__).with_name("captions.yaml")  # by the names of the papers' figures
# A caption speaks of the theory's curves, which these keys of a spec leave as they are.
HARMLESS_KEYS = ("title", "axes", "figure", "simulation", "data", "data_columns")
CHART_WIDTH, CHART_REACH = 440, 54  # in the SVG's units; the reach is up and down from 0
MOST_DOTS = 2000  # in a chart
MOST_LISTED = 12  # of a sweep's values


def write_report(
    inputs: Sequence[CheckInput], with_claims: bool, folder: Path, force: bool
) -> tuple[Audit, Path]:
    """Check the inputs, draw their figures, and write the page. Return the audit and the path."""
    specs = [given.experiment.spec for given in inputs]
    if with_claims:  # the papers' own report: report.html, or such as report_runs=16.html
        suffix = max((spec.changes for spec in specs), key=len)  # a spec may lack some changes
    else:
        suffix = "_" + shortened("+".join(spec.name.replace("/", "-") for spec in specs))
    path = read_folder(folder) / f"report{suffix}.html"
    plan_page(path, specs, force)  # refuse now, before the work, if an unrelated file is there
    ensure_writable([path])
    expect_figures(len(specs))  # so that the workers load matplotlib meanwhile
    for given in inputs:
        given.experiment.solve()  # compute the theory
    found = audit(inputs, with_claims)
    page = _html(found, specs, [given.result() for given in inputs])
    # Ask again, since a file may have come meanwhile. The stamp marks the page as ours.
    stamp = plan_page(path, specs, force)
    with replacing([path]) as drafts:  # a draft takes the file's place once it is complete
        drafts[path].write_bytes(stamped(page.encode(), "html", stamp))
    return found, path


def _html(found: Audit, specs: Sequence[Spec], results: Sequence[Result]) -> str:
    import jinja2  # here, so that the rest of the API need not load it

    being_drawn = [draw_soon(result, ["png"]) for result in results]  # call each for its files
    pictures = [base64.b64encode(finish()["png"]).decode() for finish in being_drawn]
    options: Any = {"autoescape": True, "trim_blocks": True, "lstrip_blocks": True}
    text = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return jinja2.Template(text, undefined=jinja2.StrictUndefined, **options).render(
        audit=found,
        figures=list(zip(specs, results, pictures, strict=True)),
        claims=[each for each in found.claims if each.kind != WRONG],
        errata=[each for each in found.claims if each.kind == WRONG],
        versions=library_versions(),
        false_alarms=statistics.FALSE_ALARMS,
        AGREES=AGREES,
        caption_of=caption_of,
        settings_of=_settings,
        simulation_of=_simulation_settings,
        chart_of=_chart,
    )


def _settings(spec: Spec) -> dict[str, str]:
    """Write each parameter's value, or its sweep. A theory for N = ∞ does not state N."""
    fixed = {name: as_cell(value) for name, value in spec.fixed.items()}
    if not spec.model.requires_N:
        fixed.pop("N", None)
    return fixed | {name: _sweep_text(sweep) for name, sweep in spec.swept.items()}


def _simulation_settings(spec: Spec, result: Result) -> dict[str, str]:
    """Write the runs' settings, and the values that they take in place of the theory's (N = ∞)."""
    settings = {name: _sweep_text(tuple(used)) for name, used in result.stand_ins().items()}
    if spec.simulation:
        settings["runs"] = _sweep_text(tuple(np.unique(result.rows(source="simulation")["runs"])))
        sampling = vars(spec.simulation.sampling).items()  # such as the seed and the engine
        settings |= {name: str(value) for name, value in sampling if value is not None}
    return settings


def caption_of(spec: Spec) -> str:
    """Return the paper's caption if the spec has the same curves as one of its figures, or ""."""
    captions, curves = yaml.safe_load(CAPTIONS.read_bytes()), _curves_in(spec)
    alike = [original for original in find(list(captions)) if _curves_in(original) == curves]
    return captions[alike[0].name] if alike else ""


def _curves_in(spec: Spec) -> dict[str, Any]:
    """Return the parts of a spec that decide its theory's curves."""
    return {key: value for key, value in spec.document().items() if key not in HARMLESS_KEYS}


def _sweep_text(sweep: Sweep) -> str:
    if isinstance(sweep, Range):
        return f"{as_cell(sweep.start)} to {as_cell(sweep.to)}"
    listed = ", ".join(map(as_cell, sweep[:MOST_LISTED]))
    return f"{listed}, …" if len(sweep) > MOST_LISTED else listed


def _chart(verdict: Verdict) -> dict[str, Any]:
    """Lay out an SVG chart: a dot for each of the largest residuals, and lines at the limits."""
    limit = max(point.limit for point in verdict.judged)

    def y_of(residual: float) -> float:
        """Put 0 at y = 0, and the limit near the top. An SVG's y runs downwards."""
        return round(-CHART_REACH * max(-1, min(1, residual / (1.15 * limit))), 1)

    dots: list[dict[str, Any]] = []
    for number, point in enumerate(verdict.points):
        x = round(CHART_WIDTH * (number + 0.5) / len(verdict.points), 1)
        for residual in [] if point.why_unjudged else point.residuals:
            dots.append({"x": x, "y": y_of(residual.size), "point": point, "residual": residual})
    largest = nlargest(MOST_DOTS, dots, key=lambda dot: abs(dot["y"]))
    levels = ("limit", limit), ("limit", -limit), ("guide", 2), ("guide", -2), ("zero", 0)
    lines = [(css_class, level, y_of(level)) for css_class, level in levels]
    return {"dots": largest, "lines": lines, "width": CHART_WIDTH}
