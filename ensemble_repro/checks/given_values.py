"""Numbers that come from a file: a user's data, or a saved result's points and rows of theory.

A file's points have the extra columns `observable`, `value`, `stderr` and `runs`.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.exact_mean import has_known_mean, overlaps_behind, split_by_known_mean
from ensemble_repro.checks.further_runs import NoRuns, Planned, plan_runs, simulate
from ensemble_repro.checks.plotted_curve import data_on_curve, gaps_of
from ensemble_repro.checks.statistics import ABSOLUTE_TOLERANCE
from ensemble_repro.checks.verdict import Check, Comparison
from ensemble_repro.kinds.columns import FILE_PRECISION, as_cell, full_text
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.models.points import joined, split_like
from ensemble_repro.results.compare import same_weights
from ensemble_repro.results.result import Result
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.spec import Spec

# Where no mean is known, we simulate as many runs as the file's points have, within these bounds.
OUR_FEWEST_RUNS, OUR_MOST_RUNS = 128, 4096
# An error bar grows by this share of the value. Any limit is over 3 error bars, which then covers
# the rounding of a value that was written with six digits.
ROUNDING = FILE_PRECISION / 5
TUNED_PRECISION = 1e-4  # a tuned number is found to one unit in its fifth digit


def with_known_means(spec: Spec, tables: Iterable[Points]) -> Iterator[Points]:
    """Attach the theory's mean to a file's points, and split off those that have none."""
    for points in tables:
        name = points.extras["observable"]
        yield from split_by_known_mean(points, spec.all_observables.theory([name], points)[name])


def check_values(spec: Spec, tables: list[Points]) -> list[Check]:
    """Compare a file's values with their known means, or else with our simulation at the same N."""
    plans = [_plan_our_runs(spec, points) for points in tables]
    simulate(plans)
    return [_check_table(spec, points, plan) for points, plan in zip(tables, plans, strict=True)]


def _plan_our_runs(spec: Spec, points: Points) -> Planned | None:
    """Plan a simulation of a file's points, if their values need one to be compared with."""
    has_error_bars = np.isfinite(points.extras["stderr"]).any()
    if has_known_mean(points) or not has_error_bars:
        return None
    runs_in_file = np.nan_to_num(points.extras["runs"]).max()  # 0 if the file does not say
    points = points.with_extras(runs=int(np.clip(runs_in_file, OUR_FEWEST_RUNS, OUR_MOST_RUNS)))
    names = [points.extras["observable"]]
    engine = "direct" if points.get("inputs") == "binary" else spec.model.engine
    return plan_runs(spec, spec.all_observables, points, names, engine=engine, test_inputs=None)


def _check_table(spec: Spec, points: Points, our_runs: Planned | None) -> Check:
    name, runs = points.extras["observable"], points.extras["runs"]
    theirs = Estimate(points.extras["value"], points.extras["stderr"])
    if isinstance(our_runs, Measurement):
        comparison = _against_our_runs(our_runs, points, name, theirs)
    else:
        comparison = _against_known_mean(spec, points, name, theirs)
    comparison.rounding = ROUNDING * np.abs(comparison.expected)
    comparison.why_unjudged = reasons.first_of(
        reasons.too_poor_for(spec.model.measured.get(name), theirs, runs),
        reasons.where(np.isnan(theirs.stderr), reasons.NO_BARS),
        our_runs.reason if isinstance(our_runs, NoRuns) else comparison.why_unjudged,
    )
    comparison.excuse = points.extras.get("excuse") or comparison.excuse  # see `saved_points`
    gaps = gaps_of(spec, name, theirs, data_on_curve(spec, points))
    return Check(points, [comparison], [gaps], has_known_mean(points))


def _against_known_mean(spec: Spec, points: Points, name: str, theirs: Estimate) -> Comparison:
    """Set a file's values of the observable `name` beside the means that the theory gives."""
    expected, has_N = points.extras["expected"], points.is_finite_size.any()
    source = "its exact mean" if has_N else "the theory (if it was simulated, give its N)"
    # An observable is as precise as the least precise of the overlaps that it is made of.
    overlaps = overlaps_behind(spec, [name])
    tolerance = max(map(statistics.overlap_tolerance, overlaps), default=ABSOLUTE_TOLERANCE)
    tolerance += predictions.resolution(spec.model, points)  # the theory's numerical error
    shortfall = expected - theirs.mean  # as when the runs lack the rare large errors
    if name in spec.define:  # a user's formula, such as 1/eps_g, may turn that into an excess
        shortfall = abs(shortfall)
    is_excused = reasons.is_near_edge(spec.model, points, is_asked=shortfall > 2 * theirs.stderr)
    excuse = reasons.where(is_excused, reasons.NEAR_EDGE)
    return Comparison(name, *theirs, expected, source, excuse=excuse, tolerance=tolerance)


def _against_our_runs(runs: Measurement, points: Points, name: str, theirs: Estimate) -> Comparison:
    """Set a file's values of the observable `name` beside our simulation of the same points."""
    ours, our_count = runs.estimate(name), runs.moments.runs
    # Their runs may lack rare values, so their error is at least ours, scaled as 1/√runs.
    stderr = np.fmax(theirs.stderr, ours.stderr * np.sqrt(our_count / points.extras["runs"]))
    distance = runs.moments.estimate("distance")  # squared, from the student to the true teacher
    why = reasons.first_of(
        reasons.overflowed_or_too_few(distance.mean, our_count), reasons.too_imprecise(*distance)
    )
    are_equal = statistics.are_runs_equal(*theirs, ABSOLUTE_TOLERANCE)
    excuse = reasons.where(are_equal, reasons.ALL_EQUAL)
    source = "our own simulation at that N"
    return Comparison(name, theirs.mean, stderr, ours.mean, source, ours.stderr, why, excuse)


def saved_points(experiment: Experiment, result: Result) -> Iterator[Points]:
    """Yield the spec's points that a result has simulated, with the saved numbers attached."""
    is_from_1_1 = result.versions.get("ensemble-repro", "").startswith("1.1.")
    tables = experiment.tables
    for name in experiment.names:
        saved = Points.of(result.rows(source="simulation", observable=name))
        if not (saved.size and tables):
            continue
        excuse = reasons.RUN_BY_RUN if is_from_1_1 and name in experiment.spec.define else ""
        saved_rows = saved.locate(joined(tables), experiment.spec.model.parameters)
        for points, rows in zip(tables, split_like(saved_rows, tables), strict=True):
            is_saved = rows >= 0  # a point that the file lacks has the row −1
            if is_saved.any():
                numbers = {column: saved[column][rows] for column in ("value", "stderr", "runs")}
                yield points.with_extras(**numbers, observable=name, excuse=excuse).take(is_saved)


def is_reproduced(experiment: Experiment, saved: list[Points]) -> bool:
    """Tell whether the simulated experiment has given exactly the saved points again."""
    old: list[Any] = []  # the mean, the error and the runs of each point
    new: list[Any] = []
    for extras in (points.extras for points in saved):
        old += zip(extras["value"], extras["stderr"], extras["runs"], strict=True)
    for name in experiment.names:
        new += zip(*experiment.estimate(name), experiment.moments.runs, strict=True)
    return len(old) == len(new) and np.allclose(old, new, FILE_PRECISION, atol=0, equal_nan=True)


def wrong_theory(experiment: Experiment, result: Result) -> str:
    """Say how a saved result's rows of theory differ from today's theory, or else give ""."""
    spec = experiment.spec
    today = Points.of(experiment.result().rows(source="theory"))
    saved = Points.of(result.rows(source="theory"), swept=tuple(spec.swept))
    saved = saved.take(np.isin(saved["observable"], spec.observables))
    if not saved.size:
        return ""
    # For each saved row, the number of today's row at the same point, or −1 if there is none.
    rows = today.locate(saved, ["observable", *spec.model.parameters])
    tuned_columns = [name for name in result.chosen if name in today]  # such as chosen_eta
    precision = TUNED_PRECISION if result.chosen else FILE_PRECISION
    for name in "value", *tuned_columns:
        expected = np.where(rows >= 0, today[name][rows], np.nan)
        wrong_rows = np.flatnonzero(~_close(saved[name], expected, precision))
        if len(wrong_rows):
            row = wrong_rows[0]
            quantity = saved["observable"][row] if name == "value" else name
            return (
                f"{len(wrong_rows)} of its rows of theory are wrong, the first at "
                f"{saved.place(row)}: {quantity} is saved as {as_cell(saved[name][row])[:80]}, "
                f"and the theory's is {as_cell(expected[row])[:80] or 'unknown'}"
            )
    return ""


def _close(saved: Array, fresh: Array, precision: float) -> Array:
    """Tell row by row whether two columns agree. They hold numbers, or weights as "[0.4, 0.6]"."""
    if fresh.dtype != object:  # numbers
        return np.isclose(saved, fresh, rtol=precision, atol=ABSOLUTE_TOLERANCE, equal_nan=True)
    pairs = zip(map(full_text, saved), map(str, fresh), strict=True)
    return np.array([same_weights(old, new, precision) for old, new in pairs])
