"""Our own runs against their exact mean, and that mean against the theory that it must tend to."""

import math

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import further_runs, reasons, statistics
from ensemble_repro.checks.comparison import Comparison
from ensemble_repro.checks.further_runs import NoRuns, plan_runs, resizable, resized, simulate
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Model, Points
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.spec import Spec

HUGE_N = 1e12
FINITE_SIZE_FACTOR = 100  # terms in 1/N may move an exact mean by a share of this over N
# How many steps an exact mean may take, to show where it tends.
LIMIT_STEPS = 2e5
# A point that misses its exact mean is simulated again with RUNS_FACTOR times its runs. Where N is
# small and runs are cheap, it gets enough to make runs·N reach LEAST_RUNS_TIMES_N.
RUNS_FACTOR, LEAST_RUNS_TIMES_N = 4, 5e4


def compare(spec: Spec, points: Points, measured: dict[str, Estimate]) -> list[Comparison]:
    """Compare the overlaps that the plotted observables are made of: R = r/l has no exact mean."""
    model, runs = spec.model, points.extras["runs"]
    plotted = spec.all_observables.measured_for(*spec.observables).values()
    names = list(dict.fromkeys(name for each in plotted for name in each.checked_overlaps))
    found = {}  # a comparison for every overlap, plotted or not
    for name, exact in predictions.expected_overlaps(model, points)._asdict().items():
        slack = statistics.overlap_tolerance(name)
        found[name] = Comparison(name, *measured[name], exact, "its exact mean", tolerance=slack)
    limit = statistics.threshold(runs, comparisons=points.size * len(names))
    misses = np.any([abs(found[name].residuals) > limit for name in names], axis=0)  # by point
    misses &= _why_unsound(model, found, names, runs) == ""  # only testable points count
    if misses.any():
        found = _with_rechecked_errors(spec, points, found, misses)
    why_untestable = _why_unsound(model, found, names, runs)
    return [found[name]._replace(why_untestable=why_untestable) for name in names]


def _why_unsound(model: Model, found: dict[str, Comparison], names: list[str], runs: int) -> Array:
    """Say for each point why its runs may lack rare values that the mean needs, or else give ""."""
    warnings = [reasons.overflowed_or_too_few(found["distance"].mean, runs)]
    limit = statistics.threshold(runs, comparisons=1)
    for name in {name for each in model.measured.values() for name in each.checked_overlaps}:
        are_equal_yet_off = found[name].why_unjudged(limit) == reasons.ALL_EQUAL
        warnings.append(reasons.where(are_equal_yet_off, reasons.ALL_EQUAL))
    squares = ["distance", "error"] if "error" in names else ["distance"]  # they have heavy tails
    warnings += [reasons.too_imprecise(found[name].mean, found[name].stderr) for name in squares]
    return reasons.first_of(*warnings)


def _with_rechecked_errors(
    spec: Spec, points: Points, found: dict[str, Comparison], misses: Array
) -> dict[str, Comparison]:
    """Simulate again the points that miss their exact mean, and keep the larger standard error.

    Runs that happen to hold too few of the rare values also have too small a standard error.
    """
    points, runs = predictions.tuned(spec.model, points), points.extras["runs"]
    more_runs = max(RUNS_FACTOR * runs, int(LEAST_RUNS_TIMES_N / np.max(points["N"])))
    to_repeat = points.take(misses).with_extras(runs=more_runs)
    again = plan_runs(spec, spec.all_observables, names=(), points=to_repeat)
    simulate([again])
    revised = {}
    for name, old in found.items():
        new_stderr = np.full(points.size, np.nan)
        if not isinstance(again, NoRuns):  # scale the error to the first number of runs, as 1/√runs
            new_stderr[misses] = again.moments.estimate(name).stderr * math.sqrt(more_runs / runs)
        falls_short = misses & (abs(old.mean) + 2 * old.stderr < abs(old.expected))
        excuse = reasons.first_of(
            reasons.near_instability(spec.model, points, falls_short),
            reasons.where(new_stderr < old.stderr / 2, reasons.RARE_RUNS),  # outliers swelled it
        )
        revised[name] = old._replace(stderr=np.fmax(old.stderr, new_stderr), excuse=excuse)
    return revised


def wrong_limit(model: Model, points: Points, on_curve: Points, names: list[str]) -> str:
    """Say where the exact mean of these overlaps misses the theory as N → ∞, or else give ""."""
    if model.requires_N:  # its curve is the exact mean itself
        return ""
    points = predictions.tuned(model, points)  # so that an "optimal" value is the same at every N
    ensembles = [ensemble for _, ensemble in model.ensembles(points)]
    has_closed_form = all(e.schedule.is_constant and not e.averages_steps for e in ensembles)
    if has_closed_form:  # so try the simulated points, and their places on the plotted curve
        fault = _wrong_at(model, points, names, HUGE_N)
        return fault or _wrong_at(model, predictions.tuned(model, on_curve), names, HUGE_N)
    # Otherwise the exact mean takes N·t steps, so N cannot be as large.
    last_time = max(0.1, *(np.max(each.brothers.end) for each in ensembles))
    affordable_N = max(LIMIT_STEPS / last_time, np.max(points["N"]) / 10)
    # `_wrong_at` also takes a tenth of N, so round the times to steps that both sizes have.
    tenth = math.ceil(affordable_N / 10)
    return _wrong_at(model, points, names, N=10 * tenth, rounded_at=tenth)


@np.errstate(invalid="ignore")
def _wrong_at(
    model: Model, points: Points, names: list[str], N: float, rounded_at: float | None = None
) -> str:
    """Say where the theory (N = ∞) is too far from the exact mean at a large N, or else give ""."""
    model, wanted = resizable(model), [*names, "l2_last"]  # l2_last shows a student that diverges
    theory = further_runs.expected(model, resized(points, math.inf, rounded_at), wanted)
    at_N = further_runs.expected(model, resized(points, N, rounded_at), wanted)
    at_tenth = further_runs.expected(model, resized(points, N / 10, rounded_at), wanted)
    # Skip the points that diverge, since there the theory gives the overlaps of unit vectors.
    is_finite = np.isfinite([*at_N.values(), *at_tenth.values()]).all(axis=0)
    for name in names:
        # What the last factor of ten in N changed bounds what is left of the finite size.
        allowed = abs(at_N[name] - at_tenth[name]) + statistics.overlap_tolerance(name)
        allowed += (statistics.RELATIVE_TOLERANCE + FINITE_SIZE_FACTOR / N) * abs(at_N[name])
        is_close = abs(theory[name] - at_N[name]) <= allowed
        wrong_rows = np.flatnonzero(is_finite & ~is_close)
        if len(wrong_rows):
            row = int(wrong_rows[0])
            return (
                f"at {points.place(row)}, the theory's overlap {name} is {theory[name][row]:.6g}, "
                f"and the exact mean tends to {at_N[name][row]:.6g}"
            )
    return ""
