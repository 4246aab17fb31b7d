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
CLAIM_GROUPS = time_domain.CLAIM_GROUPS + ensemble_teachers.CLAIM_GROUPS + misprints.CLAIM_GROUPS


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
        of_specs = [f"{v.name}: {v.reason}" for v in self.verdicts if v.outcome != AGREES]
        of_claims = [f"{f.claim.where}: {text}" for f in self.findings for text in f.problems]
        return of_specs + of_claims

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
        for _, of_one_spec in groupby(self.verdicts, key=lambda verdict: id(verdict.spec)):
            verdicts = list(of_one_spec)  # on its simulation, its saved table and its data
            spec = verdicts[0].spec
            tested = {curve for verdict in verdicts for curve in verdict.tested_curves}
            for number, curve in enumerate(curves_of(spec)):
                if tested and number not in tested:  # with none tested, the verdict says so
                    name = curve.label or verdicts[0].place(curve.settings)
                    found.append(f"{spec.name}: no point tests the curve {name}")
        return found

    @property
    def summary(self) -> str:
        if self.problems:
            return "Not passed."
        points = sum(len(verdict.points) for verdict in self.verdicts)
        successes = []
        if points:
            successes.append(f"{points} points agree in {self.comparisons} comparisons")
        if any(verdict.source == "saved table" for verdict in self.verdicts):
            successes.append("the saved theory is right")
        if self.of_papers:
            successes.append("the papers' figures follow their own equations")
        if self.findings:
            successes.append(f"the {len(self.findings)} claims have their documented verdicts")
        untested = f", with {len(self.notes)} of the curves untested" if self.notes else ""
        return f"Passed{untested}: {'; '.join(successes)}."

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


def audit(inputs: Sequence[CheckInput], with_claims: bool) -> Audit:
    """Judge the inputs. The claims are simulated with the first one's runs, seed and engine."""
    simulate([each.experiment for each in inputs if each.is_simulated])
    verdicts = [verdict for each in inputs for verdict in _verdicts(each)]
    # The limit of a residual grows with the number of comparisons in the whole command.
    count = sum(verdict.residuals.size for verdict in verdicts)
    verdicts = [replace(verdict, all_comparisons=count) for verdict in verdicts]
    of_papers = any(each.is_of_papers for each in inputs)
    if not with_claims:
        return Audit(verdicts, of_papers)
    settings = inputs[0].experiment.spec.simulation or SimulationSpec()
    settings = replace(settings, test_inputs=None, runs=min(settings.runs, MOST_CLAIM_RUNS))
    return Audit(verdicts, of_papers, _findings(Simulator(settings)), settings)


def _verdicts(given: CheckInput) -> Iterator[Verdict]:
    """Judge a spec's simulation, its saved table and its data, as far as it has them."""
    experiment, spec = given.experiment, given.experiment.spec
    has_nothing_else = not experiment.data and not given.saved
    if given.is_simulated and (experiment.tables or has_nothing_else):  # tables of points to run
        fault = wrong_curve(spec) if given.is_of_papers else ""
        yield Verdict(spec, "simulation", list(_check_runs(experiment)), fault)
    if given.saved:
        fault = saved_table.wrong_theory(experiment, given.saved)
        saved = list(saved_table.saved_points(experiment, given.saved))
        yield Verdict(spec, "saved table", _check_saved(given, saved), fault)
    if experiment.data:
        data = list(with_known_means(spec, experiment.data))
        yield Verdict(spec, "data", list(check_values(spec, data)))


def _check_saved(given: CheckInput, saved: list[Points]) -> list[Check]:
    """Check a saved result's simulated points, without simulating them again if they agree."""
    experiment, spec = given.experiment, given.experiment.spec
    tables = list(with_known_means(spec, saved))
    if all(map(has_known_mean, tables)):
        checks = list(check_values(spec, tables))
        if Verdict(spec, "saved table", checks).outcome == AGREES:
            return checks
    # The runs give more to test than the file does, so use them if they repeat its numbers.
    if not given.is_simulated:
        simulate([experiment])
    if saved_table.is_reproduced(experiment, saved):
        return list(_check_runs(experiment))
    return list(check_values(spec, tables))


def _check_runs(experiment: Experiment) -> Iterator[Check]:
    """Check each point against its exact mean if it has one, and else with runs at a larger N."""
    spec, tables = experiment.spec, experiment.tables
    all_rows = np.arange(len(experiment.moments.runs))  # one row for each point, table after table
    groups = []  # points, their rows, and their runs at a larger N (None if the mean is exact)
    for table, rows in zip(tables, split_like(all_rows, tables), strict=True):
        is_exact = ~np.isnan(expected_overlaps(spec.model, table).error)
        for in_table, points in table.groupby([is_exact]):
            larger = None if is_exact[in_table].all() else two_sizes.plan_larger(spec, points)
            groups.append((points, rows[in_table], larger))
    simulate([larger for _, _, larger in groups if larger is not None])
    all_measured = estimates(experiment)
    all_shown = {name: experiment.estimate(name) for name in experiment.names}
    for points, rows, larger in groups:
        measured, shown = _take_rows(all_measured, rows), _take_rows(all_shown, rows)
        on_curve = points_on_curve(spec, points)
        if larger is None:
            found = exact_mean.compare(spec, points, measured)
            fault = exact_mean.wrong_limit(spec.model, points, on_curve, [c.name for c in found])
            yield Check(points, found, shown, on_curve, has_known_mean=True, wrong_limit=fault)
        else:
            found = list(two_sizes.compare(spec, points, measured, larger))
            yield Check(points, found, shown, on_curve, has_known_mean=False)


def _take_rows(found: dict[str, Estimate], rows: Array) -> dict[str, Estimate]:
    return {name: Estimate(mean[rows], stderr[rows]) for name, (mean, stderr) in found.items()}


def _findings(simulator: Simulator) -> list[Finding]:
    claims = [claim for make_claims in CLAIM_GROUPS for claim in make_claims(simulator)]
    comparisons = sum(len(claim.cases) for claim in claims)
    limit = statistics.threshold(simulator.settings.runs, comparisons)  # in standard errors
    return [Finding(claim, float(limit)) for claim in claims]
