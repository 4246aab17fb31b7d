"""Values of an observable that come from a file: a user's data, or a saved result's points."""

from collections.abc import Iterable, Iterator

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.comparison import Check, Comparison
from ensemble_repro.checks.further_runs import NoRuns, Planned, plan_runs, simulate
from ensemble_repro.checks.plotted_curve import data_on_curve
from ensemble_repro.kinds.columns import FILE_PRECISION
from ensemble_repro.models import Points
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.spec import Spec

# Where no mean is known, we simulate as many runs as the file's points have, within these bounds.
FEWEST_RUNS, MOST_RUNS = 128, 4096


def with_known_means(spec: Spec, tables: Iterable[Points]) -> Iterator[Points]:
    """Add the theory's mean as the column `expected`, and split off the rows where it is NaN."""
    for points in tables:
        name = points.extras["observable"]
        expected = spec.all_observables.theory([name], points)[name]
        for rows, group in points.groupby([np.isnan(expected)]):
            yield group.with_extras(expected=expected[rows])


def has_known_mean(points: Points) -> bool:
    return not np.isnan(points.extras["expected"]).all()


def check_values(spec: Spec, tables: list[Points]) -> Iterator[Check]:
    """Compare a file's values with their known means, or else with our simulation at the same N.

    A table's `extras` are the columns `observable`, `value`, `stderr`, `runs` and `expected`.
    """
    plans = {n: _plan_our_runs(spec, each) for n, each in enumerate(tables) if _needs_runs(each)}
    simulate(plans.values())
    for number, points in enumerate(tables):
        name, runs = points.extras["observable"], points.extras["runs"]
        given = Estimate(points.extras["value"], points.extras["stderr"])
        plan = plans.get(number)
        if isinstance(plan, Measurement):
            found = _against_our_runs(plan, points, name, given)
        else:
            found = _against_known_mean(spec, points, name, given)
        found = found._replace(
            # This widens the error bar, of which over 3 pass, enough for a file's six digits.
            rounding=FILE_PRECISION / 5 * np.abs(found.expected),
            why_untestable=reasons.first_of(
                reasons.unusable_mean(spec.model.measured.get(name), given, runs),
                reasons.where(np.isnan(given.stderr), reasons.NO_BARS),
                plan.reason if isinstance(plan, NoRuns) else found.why_untestable,
            ),
            excuse=reasons.first_of(points.extras.get("excuse", ""), found.excuse),
        )
        on_curve = data_on_curve(spec, points)
        yield Check(points, [found], {name: given}, on_curve, has_known_mean(points))


def _needs_runs(points: Points) -> bool:
    has_error_bars = np.isfinite(points.extras["stderr"]).any()
    return bool(has_error_bars) and not has_known_mean(points)


def _plan_our_runs(spec: Spec, points: Points) -> Planned:
    """Plan a simulation of a file's points, to compare their values with."""
    runs_in_file = np.nan_to_num(points.extras["runs"]).max()  # 0 if the file does not say
    points = points.with_extras(runs=int(np.clip(runs_in_file, FEWEST_RUNS, MOST_RUNS)))
    names = [points.extras["observable"]]
    engine = "direct" if points.get("inputs") == "binary" else spec.model.engine
    return plan_runs(spec, spec.all_observables, names, points, engine=engine, test_inputs=None)


def _against_known_mean(spec: Spec, points: Points, name: str, given: Estimate) -> Comparison:
    """Set a file's values of the observable `name` beside the means that the theory gives."""
    model, expected = spec.model, points.extras["expected"]
    has_N = points.is_finite_size.any()
    source = "its exact mean" if has_N else "the theory (if it was simulated, give its N)"
    # An observable is as precise as the least precise of the overlaps that it is made of.
    ingredients = spec.all_observables.measured_for(name).values()
    overlaps = [overlap for each in ingredients for overlap in each.checked_overlaps]
    tolerances = [statistics.overlap_tolerance(overlap) for overlap in overlaps]
    tolerance = max(tolerances, default=statistics.ABSOLUTE_TOLERANCE)
    tolerance += predictions.resolution(model, points)  # the theory's numerical error
    # Runs that lack the rare large errors fall short, but a user's formula may flip the sign.
    shortfall = abs(expected - given.mean) if name in spec.define else expected - given.mean
    excuse = reasons.near_instability(model, points, falls_short=shortfall > 2 * given.stderr)
    return Comparison(name, *given, expected, source, tolerance=tolerance, excuse=excuse)


def _against_our_runs(runs: Measurement, points: Points, name: str, given: Estimate) -> Comparison:
    """Set a file's values of the observable `name` beside our simulation of the same points."""
    ours, our_count = runs.estimate(name), runs.moments.runs
    # Their runs may lack rare values, so their error is at least ours, scaled as 1/√runs.
    least_stderr = ours.stderr * np.sqrt(our_count / points.extras["runs"])
    distance = runs.moments.estimate("distance")  # squared, from the student to the true teacher
    our_fault = reasons.overflowed_or_too_few(distance.mean, our_count)
    are_equal = statistics.are_runs_equal(*given, statistics.ABSOLUTE_TOLERANCE)
    return Comparison(
        name,
        mean=given.mean,
        stderr=np.fmax(given.stderr, least_stderr),
        expected=ours.mean,
        expected_from="our own simulation at that N",
        expected_stderr=ours.stderr,
        why_untestable=reasons.first_of(our_fault, reasons.too_imprecise(*distance)),
        excuse=reasons.where(are_equal, reasons.ALL_EQUAL),
    )
