"""Values of an observable that come from a file: a user's data, or a saved result's points."""

from collections.abc import Iterable, Iterator

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.comparison import Check, Comparison
from ensemble_repro.checks.further_runs import Planned, plan_runs, simulate
from ensemble_repro.checks.plotted_curve import data_on_curve
from ensemble_repro.execution.resources import Resources
from ensemble_repro.kinds.columns import FILE_PRECISION
from ensemble_repro.models import Points
from ensemble_repro.runner.measurement import Measurement
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.spec import Spec

# We make as many runs as the file's points have, within these bounds.
FEWEST_OWN_RUNS, MOST_OWN_RUNS = 128, 4096


def with_known_means(spec: Spec, tables: Iterable[Points]) -> Iterator[Points]:
    """Add the extra `expected`, and set apart the points at which it is unknown (NaN)."""
    for points in tables:
        name = points.extras["observable"]
        expected = spec.all_observables.theory([name], points)[name]
        for rows, alike in points.groupby([np.isnan(expected)]):
            yield alike.with_extras(expected=expected[rows])


def has_known_mean(points: Points) -> bool:
    return not np.isnan(points.extras["expected"]).all()


def check_values(spec: Spec, tables: list[Points], resources: Resources) -> Iterator[Check]:
    """Compare with the known means or else with our own runs at the same N.

    The tables' extras are `observable`, `value`, `stderr`, `runs` and `expected`.
    """
    own_runs = [_plan_own_runs(spec, points) for points in tables]
    simulate(own_runs, resources)
    for points, planned in zip(tables, own_runs, strict=True):
        name, runs = points.extras["observable"], points.extras["runs"]
        given = Estimate(points.extras["value"], points.extras["stderr"])
        if isinstance(planned, str):
            found = _with_known_mean(spec, points, name, given)._replace(untestable=planned)
        else:
            found = _with_own_runs(planned, points, name, given)
        found = found._replace(
            # A residual's limit is over 3, so this allows for rounding to six digits.
            rounding=FILE_PRECISION / 5 * np.abs(found.expected),
            untestable=reasons.first(
                reasons.of_estimate(spec.model.measured.get(name), given, runs),
                reasons.where(np.isnan(given.stderr), reasons.NO_BARS),
                found.untestable,
            ),
            explanation=reasons.first(points.extras.get("explanation", ""), found.explanation),
        )
        on_curve = data_on_curve(spec, points)
        yield Check(points, [found], {name: given}, on_curve, has_known_mean(points))


def _plan_own_runs(spec: Spec, points: Points) -> Planned:
    if has_known_mean(points) or not np.isfinite(points.extras["stderr"]).any():
        return ""
    runs = np.clip(np.nan_to_num(points.extras["runs"]).max(), FEWEST_OWN_RUNS, MOST_OWN_RUNS)
    points, names = points.with_extras(runs=int(runs)), [points.extras["observable"]]
    engine = "direct" if points.get("inputs") == "binary" else spec.model.engine
    return plan_runs(spec, spec.all_observables, names, points, engine=engine, test_inputs=None)


def _with_known_mean(spec: Spec, points: Points, name: str, given: Estimate) -> Comparison:
    model, expected = spec.model, points.extras["expected"]
    if points.is_finite_size.any():
        source = "its exact mean"
    else:
        source = "the theory (if it was simulated, give its N)"
    ingredients = spec.all_observables.measured_for(name).values()
    overlaps = [overlap for each in ingredients for overlap in each.checked_overlaps]
    tolerances = [statistics.overlap_tolerance(overlap) for overlap in overlaps]
    tolerance = max(tolerances, default=statistics.ABSOLUTE_TOLERANCE)
    tolerance += predictions.resolution(model, points)
    # Runs that lack the rare large errors fall short, but a formula may turn that round.
    shortfall = abs(expected - given.mean) if name in spec.define else expected - given.mean
    explanation = reasons.of_rate(model, points, shortfall > 2 * given.stderr)
    return Comparison(name, *given, expected, source, tolerance=tolerance, explanation=explanation)


def _with_own_runs(own: Measurement, points: Points, name: str, given: Estimate) -> Comparison:
    ours, our_runs = own.estimate(name), own.moments.runs
    distance = own.moments.estimate("distance")
    are_equal = statistics.are_runs_equal(*given, statistics.ABSOLUTE_TOLERANCE)
    return Comparison(
        name,
        given.mean,
        # Their runs may have missed rare values that ours have.
        np.fmax(given.stderr, ours.stderr * np.sqrt(our_runs / points.extras["runs"])),
        ours.mean,
        "our own simulation at that N",
        ours.stderr,
        untestable=reasons.first(
            reasons.of_runs(distance.mean, our_runs), reasons.of_heavy_tail(*distance)
        ),
        explanation=reasons.where(are_equal, reasons.ALL_EQUAL),
    )
