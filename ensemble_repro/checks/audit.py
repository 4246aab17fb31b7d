"""Everything that `repro check` finds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.checks import saved_table, statistics
from ensemble_repro.checks.claims import ensemble_teachers, misprints, time_domain
from ensemble_repro.checks.claims.findings import Finding
from ensemble_repro.checks.claims.quantities import Simulator
from ensemble_repro.checks.exact_mean import ExactMeanCheck
from ensemble_repro.checks.given_values import checks_of_values
from ensemble_repro.checks.inputs import CheckInput
from ensemble_repro.checks.paper_curves import wrong_curve
from ensemble_repro.checks.point_check import PointCheck
from ensemble_repro.checks.two_sizes import TwoSizesCheck
from ensemble_repro.checks.verdict import AGREES, MISMATCH, Verdict, count_comparisons
from ensemble_repro.execution.resources import Resources
from ensemble_repro.models.points import split_like
from ensemble_repro.predictions import expected_overlaps
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.measurement import Measurement, simulate_all
from ensemble_repro.spec.spec import SimulationSpec, Spec
from ensemble_repro.spec.sweeps import curves_of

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


class _Source(NamedTuple):
    """The points that get one verdict: a spec's simulation, its saved table or its data."""

    spec: Spec
    name: str
    checks: list[PointCheck]
    wrong_theory: str = ""


def audit(inputs: Sequence[CheckInput], with_claims: bool, resources: Resources) -> Audit:
    """Judge the inputs. The claims are simulated with the first one's runs, seed and engine."""

    def simulate(measurements: list[Measurement]) -> None:
        waiting = [each for each in measurements if not each.moments.runs.any()]
        list(simulate_all(waiting, resources))  # which works only as its items are taken

    sources = [source for each in inputs for source in _sources(each, simulate)]
    checks = [check for source in sources for check in source.checks]
    experiments: list[Measurement] = [each.experiment for each in inputs if each.is_simulated]
    simulate(experiments + [each for check in checks for each in check.measurements])
    count = sum(count_comparisons(source.checks) for source in sources)
    simulate([each for check in checks for each in check.repeat_misses(count)])
    verdicts = [
        Verdict(each.spec, each.name, each.checks, count, each.wrong_theory) for each in sources
    ]
    of_papers = any(each.is_of_papers for each in inputs)
    if not with_claims:
        return Audit(verdicts, of_papers)
    settings = inputs[0].experiment.spec.simulation or SimulationSpec()
    settings = replace(settings, test_inputs=None, runs=min(settings.runs, MOST_CLAIM_RUNS))
    return Audit(verdicts, of_papers, _findings(Simulator(settings, resources)), settings)


def _sources(given: CheckInput, simulate: Callable[[list[Measurement]], None]) -> Iterator[_Source]:
    experiment, spec = given.experiment, given.experiment.spec
    if given.is_simulated and (experiment.tables or not (experiment.data or given.saved)):
        wrong = wrong_curve(spec) if given.is_of_papers else ""
        yield _Source(spec, "simulation", _checks_of_runs(experiment), wrong)
    if given.saved:
        wrong = saved_table.wrong_theory(experiment, given.saved)
        saved = list(saved_table.saved_points(experiment, given.saved))
        checks = list(checks_of_values(spec, saved))
        is_known = all(check.has_known_mean for check in checks)
        if not is_known or Verdict(spec, "", checks, count_comparisons(checks)).outcome != AGREES:
            # A table has no overlaps, so the runs behind it can be judged at more points.
            simulate([experiment])
            if saved_table.is_reproduced(experiment, saved):
                checks = _checks_of_runs(experiment)
        yield _Source(spec, "saved table", checks, wrong)
    if experiment.data:
        yield _Source(spec, "data", list(checks_of_values(spec, experiment.data)))


def _checks_of_runs(experiment: Experiment) -> list[PointCheck]:
    """Check each point against its exact mean if it has one, and else at two sizes."""
    checks: list[PointCheck] = []
    tables, numbers = experiment.tables, np.arange(len(experiment.moments.runs))
    for points, rows in zip(tables, split_like(numbers, tables), strict=True):
        is_exact = ~np.isnan(expected_overlaps(experiment.spec.model, points).error)
        for some, alike in points.groupby([is_exact]):
            kind = ExactMeanCheck if is_exact[some[0]] else TwoSizesCheck
            checks.append(kind(experiment, alike, rows[some]))
    return checks


def _findings(simulator: Simulator) -> list[Finding]:
    modules = time_domain, ensemble_teachers, misprints
    claims = [claim for module in modules for claim in module.claims(simulator)]
    limit = statistics.threshold(simulator.settings.runs, sum(len(each.cases) for each in claims))
    return [Finding(claim, float(limit)) for claim in claims]
