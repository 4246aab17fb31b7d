"""How much work the exact mean takes for a spectrum's groups of components, and its refusals."""

import math

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.step_averages import step_average
from ensemble_repro.theories.regression.groups import condensed, nodes_to_try, whole_spectrum

# Most answers need only the first two groupings of their spectrum.
USUAL_TRIES = 2
# A step costs as much again as this many groups, and so does a brother at t = inf in NumPy.
STEP_OVERHEAD, LATE_BROTHER_OVERHEAD = 40, 20_000


def work(ensemble: Ensemble, groups: Real | None = None) -> float:
    """Estimate the work as steps times groups, for the student and for each sum of brothers."""
    size, brothers = batches.size_of(ensemble), ensemble.brothers
    if groups is None:
        groups = _usual_groups(ensemble, size)
    first, last = _first_and_last_steps(ensemble, size)
    step_cost = groups + STEP_OVERHEAD
    learning: list[Real] = list(batches.arrays_in(ensemble.learning))
    total = _sum_of_largest(last * step_cost, learning)  # points that learn alike share a student
    # A sum is stepped from its first brother to its last. Running averages may share one.
    averaging = (last - first) * step_cost
    if ensemble.averages_steps:
        total += _sum_of_largest(averaging, [*learning, first, step_average(ensemble, size).ratio])
    elif brothers.count < math.inf:
        brother_cost = groups + np.where(np.isinf(brothers.end), LATE_BROTHER_OVERHEAD, 0)
        total += np.sum(averaging + brothers.count * brother_cost)
    if brothers.is_optimal:  # each point follows its student again, for a K × K matrix
        filling, factoring = brothers.count**2 * groups, brothers.count**3
        total += np.sum(2 * last * step_cost + 4 * (filling + factoring))  # rough factors
    return float(total)


def _usual_groups(ensemble: Ensemble, size: int) -> Array:
    """Count each point's groups, summed over the groupings that most answers need."""
    counts = np.zeros(size)
    for points in batches.partition([ensemble.N, *batches.arrays_in(ensemble.spectra)], size):
        one = batches.take(ensemble, points[0])
        whole = whole_spectrum(one.spectra, int(one.N))
        for nodes in nodes_to_try(whole, ensemble)[:USUAL_TRIES]:
            counts[points] += len(condensed(whole, nodes))
    return counts


def _sum_of_largest(costs: Array, columns: list[Real]) -> float:
    """Sum the costs, where points that agree in all the columns pay only the largest of theirs."""
    first_rows, labels = batches.label_rows(columns, len(costs))
    largest = np.zeros(len(first_rows))
    np.maximum.at(largest, labels, costs)  # the largest cost with each label
    return float(largest.sum())


def _first_and_last_steps(ensemble: Ensemble, size: int) -> tuple[Array, Array]:
    """Count the steps to the first brother, and to the last one whose time is finite."""
    brothers, stop = ensemble.brothers, ensemble.last_moving_step
    start = batches.per_point(np.where(np.isinf(brothers.start), 0.0, brothers.start), size)
    if brothers.listed:
        end = np.max(brothers.listed, initial=0, where=np.isfinite(brothers.listed))
    else:
        end = np.where(np.isinf(brothers.end), start, brothers.end)
    last = batches.per_point(end * ensemble.steps_per_time, size)
    if not ensemble.averages_steps:  # only a running average goes on after the rate is 0
        last = np.minimum(last, stop)
    last = np.where(np.isinf(brothers.end) & np.isfinite(stop), stop, last)  # t = inf is the stop
    return np.minimum(start * ensemble.steps_per_time, last), last


def require(ensemble: Ensemble, groups: int | None = None) -> None:
    """Refuse more work than the limit."""
    what = "steps of one group of components for the exact mean"
    advice = "lower the time, N or the number of points, or raise batch"
    limits.require(work(ensemble, groups), limits.COMPONENT_STEPS, what, advice)


def check(ensemble: Ensemble) -> None:
    """Refuse what has no exact mean, or needs too much time."""
    brothers, schedule = ensemble.brothers, ensemble.schedule
    learns_for_ever = np.isinf(brothers.end) & np.isinf(ensemble.last_moving_step)
    if np.any(learns_for_ever):
        tends_to_zero = schedule.factor(np.array(math.inf)) == 0
        if np.any(learns_for_ever & tends_to_zero & ~schedule.fades):  # the rates have a finite sum
            reason = "freezes the student at a place that only infinitely many steps would find"
            advice = "give finite times, or a power of at most 1"
            raise InputError(f"above 1 {reason}; {advice}", "power")
    if brothers.count == math.inf and brothers.is_optimal:
        most = limits.OPTIMAL_BROTHERS
        raise InputError(f"optimal needs a finite K here; give one up to {most}", "weights")
    require(ensemble)
