"""Everything that `repro check` finds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from ensemble_repro.checks import exact_mean, given_values, statistics, two_sizes
from ensemble_repro.checks.claims import ensemble_teachers, misprints, time_domain
from ensemble_repro.checks.claims.cases import Claim, Simulator
from ensemble_repro.checks.exact_mean import has_known_mean, split_by_known_mean
from ensemble_repro.checks.further_runs import estimates, simulate
from ensemble_repro.checks.given_values import check_values, with_known_means
from ensemble_repro.checks.inputs import CheckInput
from ensemble_repro.checks.plotted_curve import gaps_of, points_on_curve, wrong_curve
from ensemble_repro.checks.verdict import AGREES, MISMATCH, Check, Verdict, count_comparisons
from ensemble_repro.models import Points
from ensemble_repro.predictions import expected_overlaps
from ensemble_repro.results.result import Result
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.points.sweeps import curves_of
from ensemble_repro.spec.spec import SimulationSpec, Spec

# The claims keep each run's values, and more runs than this would settle nothing more.
MOST_CLAIM_RUNS = 1024
CLAIM_GROUPS = time_domain.CLAIM_GROUPS + ensemble_teachers.CLAIM_GROUPS + misprints.CLAIM_GROUPS


@dataclass(repr=False)
class Audit:
    """The verdicts on specs, and on the papers' claims."""

    verdicts: Sequence[Verdict]
    of_papers: bool  # whether any figure was held against the papers' own equations
    claims: Sequence[Claim]
    claims_simulation: SimulationSpec | None

    def __post_init__(self) -> None:
        self.comparisons = sum(count_comparisons(verdict.checks) for verdict in self.verdicts)
        of_specs = [f"{v.name}: {v.reason}" for v in self.verdicts if v.outcome != AGREES]
        of_claims = [f"{claim.where}: {text}" for claim in self.claims for text in claim.problems]
        self.problems = of_specs + of_claims
        self.passed = not self.problems
        # Whether anything is wrong, as opposed to untested.
        self.has_mismatch = bool(of_claims) or any(v.outcome == MISMATCH for v in self.verdicts)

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
        if self.claims:
            successes.append(f"the {len(self.claims)} claims have their documented verdicts")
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
            "claims": [claim.document() for claim in self.claims],
        }


def audit(inputs: Sequence[CheckInput], with_claims: bool) -> Audit:
    """Judge the inputs. The claims are simulated with the first one's runs, seed and engine."""
    simulate(each.experiment for each in inputs if each.is_simulated)
    checked = [each for given in inputs for each in _check_each_source(given)]
    count = sum(count_comparisons(checks) for _, _, checks, _ in checked)
    verdicts = [Verdict(*each, all_comparisons=count) for each in checked]
    of_papers = any(each.is_of_papers for each in inputs)
    if not with_claims:
        return Audit(verdicts, of_papers, claims=(), claims_simulation=None)
    settings = inputs[0].experiment.spec.simulation or SimulationSpec()
    settings = replace(settings, test_inputs=None, runs=min(settings.runs, MOST_CLAIM_RUNS))
    return Audit(verdicts, of_papers, _claims(settings), settings)


def _check_each_source(given: CheckInput) -> Iterator[tuple[Spec, str, list[Check], str]]:
    """Yield a Verdict's first four fields for a spec's simulation, saved table and data, if any."""
    experiment, spec = given.experiment, given.experiment.spec
    has_nothing_else = not experiment.data and not given.saved
    if given.is_simulated and (experiment.tables or has_nothing_else):  # tables of points to run
        wrong_theory = wrong_curve(spec) if given.is_of_papers else ""
        yield spec, "simulation", _check_runs(experiment), wrong_theory
    if given.saved:
        wrong_theory = given_values.wrong_theory(experiment, given.saved)
        yield spec, "saved table", _check_saved(given, given.saved), wrong_theory
    if experiment.data:
        yield spec, "data", check_values(spec, list(with_known_means(spec, experiment.data))), ""


def _check_saved(given: CheckInput, result: Result) -> list[Check]:
    """Check a saved result's simulated points, without simulating them again if they agree."""
    experiment, spec = given.experiment, given.experiment.spec
    saved = list(given_values.saved_points(experiment, result))
    tables = list(with_known_means(spec, saved))
    if all(map(has_known_mean, tables)):
        checks = check_values(spec, tables)
        if Verdict(spec, "saved table", checks, "", count_comparisons(checks)).outcome == AGREES:
            return checks
    # The runs give more to test than the file does, so use them if they repeat its numbers.
    if not given.is_simulated:
        simulate([experiment])
    if given_values.is_reproduced(experiment, saved):
        return _check_runs(experiment)
    return check_values(spec, tables)


def _check_runs(experiment: Experiment) -> list[Check]:
    """Check each point against its exact mean if it has one, and else with runs at a larger N."""
    spec, tables, first_row = experiment.spec, [], 0
    for points in experiment.tables:  # the runs' estimates have a row for each point of each table
        numbered = points.with_extras(row=first_row + np.arange(points.size))
        tables += split_by_known_mean(numbered, expected_overlaps(spec.model, points).error)
        first_row += points.size
    plans = [None if has_known_mean(each) else two_sizes.plan_larger(spec, each) for each in tables]
    simulate(plans)
    measured = estimates(experiment)
    plotted = {name: experiment.estimate(name) for name in experiment.names}
    checks = []
    for points, larger in zip(tables, plans, strict=True):
        on_curve, fault = points_on_curve(spec, points), ""
        if larger is None:
            compared = exact_mean.compare(spec, points, _at(points, measured))
            fault = exact_mean.wrong_theory(spec, points, on_curve)
        else:
            compared = two_sizes.compare(spec, points, _at(points, measured), larger)
        gaps = [gaps_of(spec, name, each, on_curve) for name, each in _at(points, plotted).items()]
        checks.append(Check(points, compared, gaps, has_known_mean(points), fault))
    return checks


def _at(points: Points, of_all_points: dict[str, Estimate]) -> dict[str, Estimate]:
    """Take these points' rows of each estimate."""
    rows = points.extras["row"]
    return {name: Estimate(mean[rows], err[rows]) for name, (mean, err) in of_all_points.items()}


def _claims(settings: SimulationSpec) -> list[Claim]:
    claims = [claim for make_claims in CLAIM_GROUPS for claim in make_claims(Simulator(settings))]
    comparisons = sum(len(claim.cases) for claim in claims)
    for claim in claims:
        claim.limit = float(statistics.threshold(settings.runs, comparisons))
    return claims
