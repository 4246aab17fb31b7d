"""Points that come from a file, a user's data or a saved result, against their expectation.

They have the extra columns `observable`, `value`, `stderr` and `runs`. An `excuse` is a reason
why a point that misses its expectation counts as "cannot judge", and not as a mismatch.
"""

from collections.abc import Iterable

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.exact_mean import has_known_mean, overlaps_behind, split_by_known_mean
from ensemble_repro.checks.further_runs import NoRuns, Planned, plan_runs, simulate
from ensemble_repro.checks.plotted_curve import data_on_curve, gaps_of
from ensemble_repro.checks.verdict import Check, Comparison
from ensemble_repro.kinds.columns import FILE_PRECISION
from ensemble_repro.models import Points
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.spec import Spec

# Where no mean is known, we simulate as many runs as the file's points have, within these bounds.
OUR_FEWEST_RUNS, OUR_MOST_RUNS = 128, 4096
# An error bar grows by this share of the value. Any limit is over 3 error bars, which then covers
# the rounding of a value that was written with six digits.
ROUNDING = FILE_PRECISION / 5


def with_known_means(spec: Spec, tables: Iterable[Points]) -> list[Points]:
    """Attach the theory's mean to a file's points, and split off those that have none."""
    found = []
    for points in tables:
        name = points.extras["observable"]
        found += split_by_known_mean(points, spec.all_observables.theory([name], points)[name])
    return found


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
    """Compare one table's values. Allow for their rounding, and note why any cannot be judged."""
    name, runs = points.extras["observable"], points.extras["runs"]
    theirs = Estimate(points.extras["value"], points.extras["stderr"])
    if isinstance(our_runs, Measurement):
        comparison = _against_our_runs(our_runs, points, name, theirs)
    else:
        comparison = _against_known_mean(spec, points, name, theirs)
    comparison.rounding = ROUNDING * np.abs(comparison.expected)
    is_skewed = name in spec.model.measured and spec.model.measured[name].skewed  # as errors are
    comparison.why_unjudged = reasons.first_of(
        reasons.poor_runs(theirs, runs, is_skewed),
        reasons.where(np.isnan(theirs.stderr), reasons.NO_BARS),
        our_runs.reason if isinstance(our_runs, NoRuns) else comparison.why_unjudged,
    )
    comparison.excuse = points.extras.get("excuse") or comparison.excuse
    gaps = gaps_of(spec, name, theirs, data_on_curve(spec, points))
    return Check(points, [comparison], [gaps], has_known_mean(points))


def _against_known_mean(spec: Spec, points: Points, name: str, theirs: Estimate) -> Comparison:
    """Set a file's values of the observable `name` beside the means that the theory gives."""
    expected, has_N = points.extras["expected"], points.is_finite_size.any()
    source = "its exact mean" if has_N else "the theory (if it was simulated, give its N)"
    # An observable is as precise as the least precise of the overlaps that it is made of.
    tolerances = map(statistics.overlap_tolerance, overlaps_behind(spec, [name]))
    tolerance = max(tolerances, default=statistics.ABSOLUTE_TOLERANCE)
    tolerance += predictions.resolution(spec.model, points)  # the theory's numerical error
    # Near the edge of stability, most samples lack the rare large errors, and so come out low.
    shortfall = expected - theirs.mean
    if name in spec.define:  # a user's formula, such as 1/eps_g, may turn that into an excess
        shortfall = abs(shortfall)
    is_excused = reasons.is_near_edge(spec.model, points, is_asked=shortfall > 2 * theirs.stderr)
    excuse = reasons.where(is_excused, reasons.NEAR_EDGE)
    return Comparison(name, *theirs, expected, source, excuse=excuse, tolerance=tolerance)


def _against_our_runs(ours: Measurement, points: Points, name: str, theirs: Estimate) -> Comparison:
    """Set a file's values of the observable `name` beside our simulation of the same points."""
    (our_mean, our_stderr), our_runs = ours.estimate(name), ours.moments.runs
    # The file's runs may lack rare values, so take at least our error, scaled to as many runs.
    stderr = np.fmax(theirs.stderr, our_stderr * np.sqrt(our_runs / points.extras["runs"]))
    distance = ours.moments.estimate("distance")  # squared, from the student to the true teacher
    why_unjudged = reasons.poor_runs(distance, our_runs, is_skewed=True)
    are_equal = statistics.are_runs_equal(*theirs, statistics.ABSOLUTE_TOLERANCE)
    excuse = reasons.where(are_equal, reasons.ALL_EQUAL)
    source = "our own simulation at that N"
    return Comparison(name, theirs.mean, stderr, our_mean, source, our_stderr, why_unjudged, excuse)
