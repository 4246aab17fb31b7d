"""Everything that `repro check` finds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from ensemble_repro.checks import exact_mean, saved_table, statistics, two_sizes
from ensemble_repro.checks.claims import ensemble_teachers, misprints, time_domain
from ensemble_repro.checks.claims.findings import Finding
from ensemble_repro.checks.claims.quantities import Simulator
from ensemble_repro.checks.comparison import Check
from ensemble_repro.checks.further_runs import estimates, simulate
from ensemble_repro.checks.given_values import check_values, has_known_mean, with_known_means
from ensemble_repro.checks.inputs import CheckInput
from ensemble_repro.checks.paper_curves import wrong_curve
from ensemble_repro.checks.plotted_curve import points_on_curve
from ensemble_repro.checks.verdict import AGREES, MISMATCH, Verdict
from ensemble_repro.execution.resources import Resources
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.models.points import split_like
from ensemble_repro.predictions import expected_overlaps
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import SimulationSpec

# The claims keep each run's values, and more runs than this would settle nothing more.
MOST_CLAIM_RUNS = 1024


@dataclass(frozen=True, repr=False)
class Audit:
    """The verdicts on specs, and the findings on the papers' claims."""

    verdicts: Sequence[Verdict]
    of_papers: bool  # whether any figure was held against the papers' own equations
    findings: Sequence[Finding] = ()
    claims_simulation: SimulationSpec | None = None

    @property
    def comparisons(self) -> int:
        return sum(verdict.residuals.size for verdict in self.verdicts)

    @property
    def problems(self) -> list[str]:
        return [
            *(f"{each.name}: {each.reason}" for each in self.verdicts if each.outcome != AGREES),
            *(f"{f.claim.where}: {problem}" for f in self.findings for problem in f.problems),
        ]

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def has_mismatch(self) -> bool:
        """Whether anything is wrong, as opposed to untested."""
        outcomes = [verdict.outcome for verdict in self.verdicts]
        return MISMATCH in outcomes or any(finding.problems for finding in self.findings)

    @property
    def notes(self) -> list[str]:
        """Name the curves on which no point has tested any learning."""
        found = []
        for _, alike in groupby(self.verdicts, lambda verdict: id(verdict.spec)):
            verdicts = list(alike)
            spec = verdicts[0].spec
            tested = {curve for verdict in verdicts for curve in verdict.tested_curves}
            for number, curve in enumerate(curves_of(spec)):
                if tested and number not in tested:
                    name = curve.label or verdicts[0].place(curve.settings)
                    found.append(f"{spec.name}: no point tests the curve {name}")
        return found

    @property
    def summary(self) -> str:
        if self.problems:
            return "Not passed."
        points = sum(len(verdict.points) for verdict in self.verdicts)
        said = []
        if points:
            said.append(f"{points} points agree in {self.comparisons} comparisons")
        if any(verdict.source == "saved table" for verdict in self.verdicts):
            said.append("the saved theory is right")
        if self.of_papers:
            said.append("the papers' figures follow their own equations")
        if self.findings:
            said.append(f"the {len(self.findings)} claims have their documented verdicts")
        untested = f", with {len(self.notes)} of the curves untested" if self.notes else ""
        return f"Passed{untested}: {'; '.join(said)}."

    def __repr__(self) -> str:
        return "\n".join([*self.notes, *self.problems, self.summary])

    def document(self) -> Mapping[str, Any]:
        return {
            "passed": self.passed,
            "problems": self.problems,
            "notes": self.notes,
            "comparisons": self.comparisons,
            "specs": [verdict.document() for verdict in self.verdicts],
            "claims": [finding.document() for finding in self.findings],
        }


def audit(inputs: Sequence[CheckInput], with_claims: bool, resources: Resources) -> Audit:
    """Judge the inputs. The claims are simulated with the first one's runs, seed and engine."""
    simulate([each.experiment for each in inputs if each.is_simulated], resources)
    verdicts = [verdict for each in inputs for verdict in _verdicts(each, resources)]
    count = sum(verdict.residuals.size for verdict in verdicts)
    verdicts = [replace(verdict, among=count) for verdict in verdicts]
    of_papers = any(each.is_of_papers for each in inputs)
    if not with_claims:
        return Audit(verdicts, of_papers)
    settings = inputs[0].experiment.spec.simulation or SimulationSpec()
    settings = replace(settings, test_inputs=None, runs=min(settings.runs, MOST_CLAIM_RUNS))
    return Audit(verdicts, of_papers, _findings(Simulator(settings, resources)), settings)


def _verdicts(given: CheckInput, resources: Resources) -> Iterator[Verdict]:
    """Judge a spec's simulation, its saved table and its data, as far as it has them."""
    experiment, spec = given.experiment, given.experiment.spec
    if given.is_simulated and (experiment.tables or not (experiment.data or given.saved)):
        wrong = wrong_curve(spec) if given.is_of_papers else ""
        yield Verdict(spec, "simulation", list(_check_runs(experiment, resources)), wrong)
    if given.saved:
        wrong = saved_table.wrong_theory(experiment, given.saved)
        saved = list(saved_table.saved_points(experiment, given.saved))
        yield Verdict(spec, "saved table", _check_saved(given, saved, resources), wrong)
    if experiment.data:
        data = list(with_known_means(spec, experiment.data))
        yield Verdict(spec, "data", list(check_values(spec, data, resources)))


def _check_saved(given: CheckInput, saved: list[Points], resources: Resources) -> list[Check]:
    """Check saved points as data are, unless the runs behind them are needed and can be had."""
    experiment, spec = given.experiment, given.experiment.spec
    tables = list(with_known_means(spec, saved))
    if all(map(has_known_mean, tables)):
        checks = list(check_values(spec, tables, resources))
        if Verdict(spec, "saved table", checks).outcome == AGREES:
            return checks
    # A table has no overlaps, so the runs behind it can be judged at more points.
    if not given.is_simulated:
        simulate([experiment], resources)
    if saved_table.is_reproduced(experiment, saved):
        return list(_check_runs(experiment, resources))
    return list(check_values(spec, tables, resources))


def _check_runs(experiment: Experiment, resources: Resources) -> Iterator[Check]:
    """Check each point against its exact mean if it has one, and else at two sizes."""
    spec, tables = experiment.spec, experiment.tables
    numbers = split_like(np.arange(len(experiment.moments.runs)), tables)
    parts = []  # each with its rows in the experiment and, if it needs them, runs at a larger size
    for points, rows in zip(tables, numbers, strict=True):
        is_exact = ~np.isnan(expected_overlaps(spec.model, points).error)
        for some, alike in points.groupby([is_exact]):
            larger = None if is_exact[some[0]] else two_sizes.plan_larger(spec, alike)
            parts.append((alike, rows[some], larger))
    simulate([larger for _, _, larger in parts if larger is not None], resources)
    measured = estimates(experiment)
    shown = {name: experiment.estimate(name) for name in experiment.names}
    for points, rows, larger in parts:
        ours, own_shown = _at(measured, rows), _at(shown, rows)
        on_curve = points_on_curve(spec, points)
        if larger is None:
            found = exact_mean.compare(spec, points, ours, resources)
            wrong = exact_mean.wrong_limit(spec.model, points, on_curve, [c.name for c in found])
            yield Check(points, found, own_shown, on_curve, has_known_mean=True, wrong_limit=wrong)
        else:
            found = list(two_sizes.compare(spec, points, ours, larger))
            yield Check(points, found, own_shown, on_curve, has_known_mean=False)


def _at(found: dict[str, Estimate], rows: Array) -> dict[str, Estimate]:
    return {name: Estimate(mean[rows], stderr[rows]) for name, (mean, stderr) in found.items()}


def _findings(simulator: Simulator) -> list[Finding]:
    modules = time_domain, ensemble_teachers, misprints
    claims = [claim for module in modules for claim in module.claims(simulator)]
    limit = statistics.threshold(simulator.settings.runs, sum(len(each.cases) for each in claims))
    return [Finding(claim, float(limit)) for claim in claims]
