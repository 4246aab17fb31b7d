"""Our own runs against their exact mean, and that mean against the theory that it must tend to."""

import math

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.comparison import Comparison
from ensemble_repro.checks.further_runs import expected, plan_runs, resizable, resized, simulate
from ensemble_repro.execution.resources import Resources
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Model, Points
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.spec import Spec

HUGE_N = 1e12
# How many steps an exact mean may take, to show where it tends.
LIMIT_STEPS = 2e5
# A point that misses is simulated again with so many times its runs. Where N is small and runs are
# cheap, it gets enough of them to make so many steps in a unit of time.
REPETITIONS, REPEATED_STEPS = 4, 5e4


def compare(
    spec: Spec, points: Points, ours: dict[str, Estimate], resources: Resources
) -> list[Comparison]:
    """Compare the overlaps beneath the observables, as cosines have no exact mean."""
    model, runs = spec.model, points.extras["runs"]
    shown = spec.all_observables.measured_for(*spec.observables).values()
    names = list(dict.fromkeys(name for each in shown for name in each.checked_overlaps))
    found = {}
    for name, exact in predictions.expected_overlaps(model, points)._asdict().items():
        tolerance = statistics.overlap_tolerance(name)
        found[name] = Comparison(name, *ours[name], exact, "its exact mean", tolerance=tolerance)
    limit = statistics.threshold(runs, points.size * len(names))
    misses = np.any([abs(found[name].residuals) > limit for name in names], axis=0)
    misses &= _untestable(model, found, names, runs) == ""
    if misses.any():
        found = _with_second_opinion(spec, points, found, misses, resources)
    untestable = _untestable(model, found, names, runs)
    return [found[name]._replace(untestable=untestable) for name in names]


def _untestable(model: Model, found: dict[str, Comparison], names: list[str], runs: int) -> Array:
    """Look for signs that the runs have missed rare values, which would bias every overlap."""
    signs = [reasons.of_runs(found["distance"].mean, runs)]
    for name in {name for each in model.measured.values() for name in each.checked_overlaps}:
        is_missed = found[name].unjudged(statistics.threshold(runs, 1)) == reasons.ALL_EQUAL
        signs.append(reasons.where(is_missed, reasons.ALL_EQUAL))
    for square in ["distance", "error"] if "error" in names else ["distance"]:
        signs.append(reasons.of_heavy_tail(found[square].mean, found[square].stderr))
    return reasons.first(*signs)


def _with_second_opinion(
    spec: Spec, points: Points, found: dict[str, Comparison], misses: Array, resources: Resources
) -> dict[str, Comparison]:
    """Simulate the points that miss again, and take the larger of the two scatters.

    Runs that happen to hold too few of the rare values also have too small a standard error.
    """
    points, runs = predictions.tuned(spec.model, points), points.extras["runs"]
    more = max(REPETITIONS * runs, int(REPEATED_STEPS / np.max(points["N"])))
    again = plan_runs(spec, spec.all_observables, (), points.take(misses).with_extras(runs=more))
    simulate([again], resources)
    revised = {}
    for name, each in found.items():
        other = np.full(points.size, np.nan)  # the standard error that the other runs suggest
        if not isinstance(again, str):  # unless the runs were refused
            other[misses] = again.moments.estimate(name).stderr * math.sqrt(more / runs)
        is_short = misses & (abs(each.mean) + 2 * each.stderr < abs(each.expected))
        explanation = reasons.first(
            reasons.of_rate(spec.model, points, is_short),
            reasons.where(other < each.stderr / 2, reasons.RARE_RUNS),
        )
        revised[name] = each._replace(stderr=np.fmax(each.stderr, other), explanation=explanation)
    return revised


def wrong_limit(model: Model, points: Points, on_curve: Points, names: list[str]) -> str:
    """Say where the exact mean of these overlaps does not tend to the theory, if anywhere."""
    if model.needs_size:  # its curve is the exact mean itself
        return ""
    points = predictions.tuned(model, points)  # so that no other size searches anew
    built = [ensemble for _, ensemble in model.ensembles(points)]
    if all(each.schedule.is_constant and not each.averages_steps for each in built):
        at_points = _wrong_at(model, points, names, HUGE_N)
        return at_points or _wrong_at(model, predictions.tuned(model, on_curve), names, HUGE_N)
    # Otherwise the exact mean goes step by step, so N cannot be as large.
    latest = max(0.1, *(np.max(each.brothers.end) for each in built))
    size = max(LIMIT_STEPS / latest, np.max(points["N"]) / 10)
    # `_wrong_at` also takes a tenth of N, so round the times to steps that both sizes have.
    tenth = math.ceil(size / 10)
    return _wrong_at(model, points, names, 10 * tenth, rounded_at=tenth)


@np.errstate(invalid="ignore")
def _wrong_at(
    model: Model, points: Points, names: list[str], N: float, rounded_at: float | None = None
) -> str:
    model = resizable(model)
    theory, at_N, at_tenth = (
        expected(model, resized(points, size, rounded_at), [*names, "l2_last"])
        for size in (math.inf, N, N / 10)
    )
    # The theory gives the unit vectors' overlaps for members that diverge.
    is_finite = np.isfinite([*at_N.values(), *at_tenth.values()]).all(axis=0)
    for name in names:
        # What the last factor of ten in N changed bounds what is left of the finite size.
        allowed = abs(at_N[name] - at_tenth[name]) + statistics.overlap_tolerance(name)
        allowed += (statistics.RELATIVE_TOLERANCE + 100 / N) * abs(at_N[name])
        is_wrong = is_finite & ~(abs(theory[name] - at_N[name]) <= allowed)
        if is_wrong.any():
            row = int(is_wrong.argmax())
            return (
                f"at {points.place(row)}, the theory's overlap {name} is {theory[name][row]:.6g}, "
                f"and the exact mean tends to {at_N[name][row]:.6g}"
            )
    return ""
