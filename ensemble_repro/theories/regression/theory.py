"""What the exact mean on a spectrum supports, and how much work it takes.

The spectrum's eigenvalues are merged into groups. Finer groupings are tried until two agree.
"""

import math

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories.base import Theory, brother_count
from ensemble_repro.theories.regression.groups import condensed, nodes_to_try, whole_spectrum

USUAL_TRIES = 2  # most answers need only the first two groupings of their spectrum
# A step costs as much again as this many groups, and so does a brother at t = inf in NumPy.
STEP_OVERHEAD, LATE_BROTHER_OVERHEAD = 40, 20_000


def _work(ensemble: Ensemble, groups: int) -> float:
    """Estimate the work as steps times groups, for the students and for the sums of brothers."""
    brothers, K = ensemble.brothers, ensemble.brothers.count
    first, last = _first_and_last_steps(ensemble)
    settings: list[Real] = list(batches.arrays_in(ensemble.learning))
    steps = _sum_of_largest(last, settings)  # points with equal settings share one student
    per_brother: float = groups + (LATE_BROTHER_OVERHEAD if np.isinf(brothers.end).any() else 0)
    if ensemble.averages_steps:  # points that differ only in their end share a sum, too
        all_but_the_end = [*settings, first, brothers.ema_time, brothers.ratio]
        steps += _sum_of_largest(last - first, all_but_the_end)
    elif math.inf > K:  # each point has a sum of its own
        steps += np.sum(last - first)
    if brothers.is_optimal:  # each point follows its student again, for a K × K matrix
        steps += 2 * last.sum()
        per_brother += 4 * K * (groups + K)  # to fill and factor it
    for_brothers = len(last) * K * per_brother if math.inf > K else 0
    return float(steps * (groups + STEP_OVERHEAD) + for_brothers)


def _usual_groups(ensemble: Ensemble) -> int:
    """Add up the groups of the tries that usually suffice, at the point with the largest N."""
    one = batches.take(ensemble, int(np.argmax(ensemble.N)))
    assert one.spectra
    whole = whole_spectrum(one.spectra, int(one.N))
    tries = nodes_to_try(whole, is_rough=one.theory_tolerance > 0)
    return sum(len(condensed(whole, nodes)) for nodes in tries[:USUAL_TRIES])


def _sum_of_largest(costs: Array, columns: list[Real]) -> float:
    """Sum the costs, where points that agree in all the columns pay only the largest of theirs."""
    _, labels = batches.label_rows(columns, len(costs))
    return float(batches.largest_by_label(costs, labels).sum())


def _first_and_last_steps(ensemble: Ensemble) -> tuple[Array, Array]:
    """Count each point's steps to its first and last brother. Those at t = inf need no steps."""
    brothers, size = ensemble.brothers, batches.size_of(ensemble)
    # The student is followed until its rate is 0, but a running average up to any finite t_end.
    goes_on = ensemble.averages_steps & np.isfinite(brothers.end)
    stop = np.where(goes_on, brothers.end, np.minimum(brothers.end, ensemble.schedule.end))
    start = np.where(np.isinf(brothers.start), 0.0, np.minimum(brothers.start, stop))
    finite_times = [time for time in brothers.listed or () if time < math.inf]
    end = np.where(np.isinf(stop), max(finite_times, default=start), stop)  # the last before inf
    steps_per_time = batches.per_point(ensemble.steps_per_time, size)
    return start * steps_per_time, end * steps_per_time


def limit_work(ensemble: Ensemble, groups: int) -> None:
    """Refuse more work than the limit, if the spectrum is followed in so many groups."""
    what = "steps of one group of components for the exact mean"
    advice = "lower the time, N or the number of points, or raise batch"
    limits.require(_work(ensemble, groups), limits.COMPONENT_STEPS, what, advice)


def _check(ensemble: Ensemble) -> None:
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
    limit_work(ensemble, _usual_groups(ensemble))


def _overlaps(ensemble: Ensemble, weights: Array) -> Overlaps:
    from ensemble_repro.theories.regression.mean import overlaps  # it loads the compiler

    return overlaps(ensemble, weights)


def _terms(ensemble: Ensemble, size: int) -> float:
    """Estimate the work in terms, the unit of all theories, as the same share of their limit."""
    return _work(ensemble, _usual_groups(ensemble)) / limits.COMPONENT_STEPS * limits.THEORY_TERMS


REGRESSION = Theory(
    applies=lambda ensemble: ensemble.spectra is not None,
    reads=("schedule", "spectra", "batch_size", "momentum"),
    overlaps=_overlaps,
    points_at_once=lambda ensemble: 2**20 // (1 + brother_count(ensemble)),
    terms=_terms,
    check=_check,
)
