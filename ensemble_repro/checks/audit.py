"""Everything that `repro check` finds. An exact mean is that of infinitely many runs at one N."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ensemble_repro.checks import exact_mean, saved_table, statistics, two_sizes
from ensemble_repro.checks.claims import ensemble_teachers, misprints, time_domain
from ensemble_repro.checks.claims.cases import Claim, Simulator
from ensemble_repro.checks.exact_mean import has_known_mean, split_by_known_mean
from ensemble_repro.checks.further_runs import estimates, simulate
from ensemble_repro.checks.given_values import check_values, with_known_means
from ensemble_repro.checks.inputs import CheckInput
from ensemble_repro.checks.paper_curves import wrong_curve
from ensemble_repro.checks.plotted_curve import gaps_of, points_on_curve
from ensemble_repro.checks.verdict import AGREES, MISMATCH, Check, Verdict
from ensemble_repro.models import Points
from ensemble_repro.predictions import expected_overlaps
from ensemble_repro.results.result import Result
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.points.sweeps import curve_name, curves_of
from ensemble_repro.spec.spec import SimulationSpec

MOST_CLAIM_RUNS = 1024  # the claims keep each run's values, and more would settle nothing more
CLAIM_GROUPS = time_domain.CLAIM_GROUPS + ensemble_teachers.CLAIM_GROUPS + misprints.CLAIM_GROUPS


@dataclass(repr=False)
class Audit:
    """The verdicts on specs, and on the papers' claims."""

    verdicts: Sequence[Verdict]
    notes: Sequence[str]  # on the curves that no point tests
    of_papers: bool  # whether any figure was held against the papers' own equations
    claims: Sequence[Claim]
    claims_simulation: SimulationSpec | None

    def __post_init__(self) -> None:
        self.comparisons = sum(verdict.comparisons for verdict in self.verdicts)
        of_specs = [f"{v.name}: {v.reason}" for v in self.verdicts if v.outcome != AGREES]
        of_claims = [f"{claim.where}: {text}" for claim in self.claims for text in claim.problems]
        self.problems = of_specs + of_claims
        self.passed = not self.problems
        # Whether anything is wrong, as opposed to untested.
        self.has_mismatch = bool(of_claims) or any(v.outcome == MISMATCH for v in self.verdicts)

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
    by_spec = [list(_verdicts(each)) for each in inputs]
    verdicts = [verdict for of_spec in by_spec for verdict in of_spec]
    notes = [note for of_spec in by_spec for note in _untested_curves(of_spec)]
    all_comparisons = sum(verdict.comparisons for verdict in verdicts)
    for verdict in verdicts:
        verdict.decide(all_comparisons)
    of_papers = any(each.is_of_papers for each in inputs)
    if not with_claims:
        return Audit(verdicts, notes, of_papers, claims=(), claims_simulation=None)
    settings = inputs[0].experiment.spec.simulation or SimulationSpec()
    settings = replace(settings, test_inputs=None, runs=min(settings.runs, MOST_CLAIM_RUNS))
    return Audit(verdicts, notes, of_papers, _tested_claims(settings), settings)


def _verdicts(given: CheckInput) -> Iterator[Verdict]:
    """Prepare a verdict on a spec's simulation, its saved table and its data, if it has them."""
    experiment, spec = given.experiment, given.experiment.spec
    # `tables` has the simulated points. A spec with no points at all gets a verdict that says so.
    if given.is_simulated and (experiment.tables or not (experiment.data or given.saved)):
        checks, theory_fault = _check_runs(experiment)
        curve_fault = wrong_curve(spec) if given.is_of_papers else ""
        yield Verdict(spec, "simulation", checks, curve_fault or theory_fault)
    if given.saved:
        table_fault = saved_table.wrong_theory(experiment, given.saved)
        checks, theory_fault = _check_saved(given, given.saved)
        yield Verdict(spec, "saved table", checks, table_fault or theory_fault)
    if experiment.data:
        yield Verdict(spec, "data", check_values(spec, with_known_means(spec, experiment.data)))


def _untested_curves(verdicts: Sequence[Verdict]) -> Iterator[str]:
    """Name each curve of one spec that has no point at which the student has taken a step."""
    spec, tested = verdicts[0].spec, {curve for each in verdicts for curve in each.tested_curves}
    for number, curve in enumerate(curves_of(spec)):
        if tested and number not in tested:  # with none tested, the verdict says so
            yield f"{spec.name}: no point tests the curve {curve_name(curve, number)}"


def _check_saved(given: CheckInput, result: Result) -> tuple[list[Check], str]:
    """Check a saved result's points. Return the checks, and any fault in the theory, or ""."""
    experiment, spec = given.experiment, given.experiment.spec
    saved = list(saved_table.saved_points(experiment, result))
    tables = with_known_means(spec, saved)
    if all(map(has_known_mean, tables)):  # then try to pass them without a simulation
        checks = check_values(spec, tables)
        trial = Verdict(spec, "saved table", checks)
        trial.decide(trial.comparisons)
        if trial.outcome == AGREES:
            return checks, ""
    # Runs have overlaps that the file lacks, so test those if the runs repeat the file's numbers.
    if not given.is_simulated:
        simulate([experiment])
    if saved_table.is_reproduced(experiment, saved):
        return _check_runs(experiment)
    return check_values(spec, tables), ""


def _check_runs(experiment: Experiment) -> tuple[list[Check], str]:
    """Check each point against its exact mean if it has one, and else with runs at a larger N.

    Returns the checks, and a message if an exact mean does not tend to the theory, or else "".
    """
    spec, tables = experiment.spec, _numbered_tables(experiment)
    plans = [None if has_known_mean(each) else two_sizes.plan_larger(spec, each) for each in tables]
    simulate(plans)
    all_measured = estimates(experiment)  # of every overlap and built-in observable
    all_plotted = {name: experiment.estimate(name) for name in experiment.names}
    checks, theory_fault = [], ""
    for points, larger_runs in zip(tables, plans, strict=True):
        measured, plotted = _rows_for(points, all_measured), _rows_for(points, all_plotted)
        if larger_runs is None:
            compared = exact_mean.compare(spec, points, measured)
            theory_fault = theory_fault or exact_mean.wrong_theory(spec, points)
        else:
            compared = two_sizes.compare(spec, points, measured, larger_runs)
        on_curve = points_on_curve(spec, points)
        gaps = [gaps_of(spec, name, each, on_curve) for name, each in plotted.items()]
        checks.append(Check(points, compared, gaps, has_known_mean(points)))
    return checks, theory_fault


def _numbered_tables(experiment: Experiment) -> list[Points]:
    """Number the points through all tables, as `row`, and split off those with no exact mean."""
    tables, first_row = [], 0
    for points in experiment.tables:
        numbered = points.with_extras(row=first_row + np.arange(points.size))
        exact_means = expected_overlaps(experiment.spec.model, points).error  # NaN where unknown
        tables += split_by_known_mean(numbered, exact_means)
        first_row += points.size
    return tables


def _rows_for(points: Points, of_all_points: dict[str, Estimate]) -> dict[str, Estimate]:
    """Pick these points' means and errors out of the estimates for all of a spec's points."""
    rows = points.extras["row"]
    return {name: Estimate(mean[rows], err[rows]) for name, (mean, err) in of_all_points.items()}


def _tested_claims(settings: SimulationSpec) -> list[Claim]:
    claims = [claim for make_claims in CLAIM_GROUPS for claim in make_claims(Simulator(settings))]
    comparisons = sum(len(claim.cases) for claim in claims)
    for claim in claims:  # set by how many standard errors a simulation may miss
        claim.limit = float(statistics.threshold(settings.runs, comparisons))
    return claims
