"""Our own runs against their exact mean, and that mean against the theory that it must tend to.

The exact mean is that of infinitely many runs at the same finite N. The gradient rule has one for
each of the `Overlaps`, among them the squared `distance` to the true teacher and `error` = 2ε_g.
"""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil, inf, sqrt

import numpy as np

from ensemble_repro import predictions
from ensemble_repro.checks import reasons, statistics
from ensemble_repro.checks.further_runs import NoRuns, expected, plan_runs, resized, simulate
from ensemble_repro.checks.plotted_curve import points_on_curve
from ensemble_repro.checks.verdict import Comparison
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points
from ensemble_repro.runner.moments import Estimate
from ensemble_repro.spec.spec import Spec

HUGE_N = 1e12
FINITE_SIZE_FACTOR = 100  # terms in 1/N may move an exact mean by a share of this over N
# An exact mean may take so many steps to show where it tends. A time counts as at least this long.
MOST_STEPS, SHORTEST_TIME = 2e5, 0.1
# A point that misses its exact mean is simulated again with RUNS_FACTOR times its runs. Where N is
# small and runs are cheap, it gets enough to make runs·N reach LEAST_RUNS_TIMES_N.
RUNS_FACTOR, LEAST_RUNS_TIMES_N = 4, 5e4


def split_by_known_mean(points: Points, means: Array) -> list[Points]:
    """Attach the theory's means as the column `expected`, and split off the rows that have none."""
    return [group for _, group in points.with_extras(expected=means).groupby([np.isnan(means)])]


def has_known_mean(points: Points) -> bool:
    """Tell whether the theory gives these points' means, which are attached as `expected`."""
    return not np.isnan(points.extras["expected"]).all()


def overlaps_behind(spec: Spec, observables: Iterable[str]) -> list[str]:
    """List the overlaps that these observables are made of, each once."""
    measured = spec.all_observables.measured_for(*observables).values()
    return list(dict.fromkeys(name for each in measured for name in each.checked_overlaps))


def compare(spec: Spec, points: Points, measured: dict[str, Estimate]) -> list[Comparison]:
    """Compare the overlaps behind each plotted observable (r and l² for R) with exact means."""
    plotted, runs = overlaps_behind(spec, spec.observables), points.extras["runs"]
    # The other overlaps are compared too, but only to see whether the runs can be judged.
    overlaps = {}
    for name, exact in predictions.expected_overlaps(spec.model, points)._asdict().items():
        slack = statistics.overlap_tolerance(name)
        overlaps[name] = Comparison(name, *measured[name], exact, "its exact mean", tolerance=slack)
    limit = statistics.threshold(runs, comparisons=points.size * len(plotted))
    misses = np.any([overlaps[name].misses(limit) for name in plotted], axis=0)
    to_repeat = misses & (_why_unjudged(spec, overlaps, runs) == "")  # if they can be judged
    if to_repeat.any():
        _rerun(spec, points, overlaps.values(), to_repeat)
    why_unjudged = _why_unjudged(spec, overlaps, runs)  # with the revised errors
    return [replace(overlaps[name], why_unjudged=why_unjudged) for name in plotted]


def _why_unjudged(spec: Spec, overlaps: dict[str, Comparison], runs: int) -> Array:
    """Say why each point's runs cannot be trusted, as when too few or all equal, or give ""."""
    is_error_plotted = "error" in overlaps_behind(spec, spec.observables)
    found = []
    for name in ["distance", "error"] if is_error_plotted else ["distance"]:  # both are squares
        square = Estimate(overlaps[name].mean, overlaps[name].stderr)
        found.append(reasons.poor_runs(square, runs, is_skewed=True))
    limit = statistics.threshold(runs, comparisons=1)
    for name in overlaps_behind(spec, spec.model.measured):  # plotted or not
        are_equal_yet_off = overlaps[name].are_runs_equal & overlaps[name].misses(limit)
        found.append(reasons.where(are_equal_yet_off, reasons.ALL_EQUAL))
    return reasons.first_of(*found)


def _rerun(spec: Spec, points: Points, comparisons: Iterable[Comparison], misses: Array) -> None:
    """Give the points that miss more runs, and update each comparison's `stderr` and `excuse`."""
    points, runs = predictions.tuned(spec.model, points), points.extras["runs"]
    more_runs = max(RUNS_FACTOR * runs, int(LEAST_RUNS_TIMES_N / np.max(points["N"])))
    again = plan_runs(spec, spec.all_observables, points.take(misses).with_extras(runs=more_runs))
    simulate([again])
    is_near_edge = reasons.is_near_edge(spec.model, points, is_asked=misses)
    # Rare runs with large values may have caused a miss. An excuse turns it into "cannot judge".
    for each in comparisons:
        new_stderr = np.full(points.size, np.nan)
        if not isinstance(again, NoRuns):  # scale the error to the first number of runs, as 1/√runs
            new_stderr[misses] = again.moments.estimate(each.name).stderr * sqrt(more_runs / runs)
        falls_short = abs(each.mean) + 2 * each.stderr < abs(each.expected)
        each.excuse = reasons.first_of(
            reasons.where(is_near_edge & falls_short, reasons.NEAR_EDGE),  # rare runs are missing
            reasons.where(new_stderr < each.stderr / 2, reasons.RARE_RUNS),  # or inflate stderr
        )
        each.stderr = np.fmax(each.stderr, new_stderr)  # without rare runs, it was too small


def wrong_theory(spec: Spec, points: Points) -> str:
    """Say where an overlap's exact mean misses the theory as N → ∞, or else give ""."""
    if spec.model.requires_N:  # the model has no limit N → ∞, and plots the exact mean itself
        return ""
    ensembles = [ensemble for _, ensemble in predictions.ensembles(spec.model, points)]
    has_closed_form = all(e.schedule.is_constant and not e.averages_steps for e in ensembles)
    if has_closed_form:  # so any N is cheap. Try the points, and their places on the plotted curve.
        fault = _fault_at_N(spec, points, HUGE_N)
        return fault or _fault_at_N(spec, points_on_curve(spec, points), HUGE_N)
    # Otherwise it takes N·t steps. Choose N for MOST_STEPS, but at least a tenth of the runs' N.
    last_time = max(SHORTEST_TIME, *(np.max(each.brothers.end) for each in ensembles))
    affordable_N = max(MOST_STEPS / last_time, np.max(points["N"]) / 10)
    N = 10 * ceil(affordable_N / 10)
    return _fault_at_N(spec, points, N, rounded_at=N // 10)  # times are whole steps at N/10


@np.errstate(invalid="ignore")
def _fault_at_N(spec: Spec, points: Points, N: float, rounded_at: float | None = None) -> str:
    """Say where the theory (N = ∞) is too far from the exact mean at a large N, or else give ""."""
    model, names = spec.model, overlaps_behind(spec, spec.observables)
    points = predictions.tuned(model, points)  # so that an "optimal" value is the same at every N
    theory = expected(model, resized(points, inf, rounded_at))
    at_N = expected(model, resized(points, N, rounded_at))
    at_tenth = expected(model, resized(points, N / 10, rounded_at))
    # Skip points where the last student's l² diverges: the theory there is for unit vectors.
    means = [at_size[name] for at_size in (at_N, at_tenth) for name in (*names, "l2_last")]
    is_finite = np.isfinite(means).all(axis=0)
    for name in names:
        # The mean is taken to be no farther from its limit than it has moved from N/10 to N.
        allowed = abs(at_N[name] - at_tenth[name]) + statistics.overlap_tolerance(name)
        allowed += (statistics.RELATIVE_TOLERANCE + FINITE_SIZE_FACTOR / N) * abs(at_N[name])
        is_close = abs(theory[name] - at_N[name]) <= allowed
        if wrong_rows := np.flatnonzero(is_finite & ~is_close).tolist():
            row = wrong_rows[0]
            return (
                f"at {points.place(row)}, the theory's overlap {name} is {theory[name][row]:.6g}, "
                f"and the exact mean tends to {at_N[name][row]:.6g}"
            )
    return ""
