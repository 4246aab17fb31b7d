"""How much work and memory the exact mean on a spectrum takes, and what it cannot do."""

import math
from typing import NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.step_averages import step_average

# A step costs as much again as this many components, whatever N is.
STEP_OVERHEAD = 100
# A search for the best rate takes about so many passes for all who learn alike, and for each.
SCANNED_RATES, REFINED_RATES = 30, 10


class Work(NamedTuple):
    """Numbers of updates of one component."""

    shared: Array  # the pass of each set of points that learn alike
    own: Array  # what each point adds to that

    @property
    def total(self) -> float:
        return float(self.shared.sum() + self.own.sum())


def work(ensemble: Ensemble) -> Work:
    """Estimate the work of the overlaps or, if the rate is to be optimal, of the search for it."""
    size, count = batches.size_of(ensemble), ensemble.brothers.count
    steps, N = _steps_taken(ensemble) + np.zeros(size), ensemble.N + np.zeros(size)
    passes = steps * (N + STEP_OVERHEAD)
    # Averages over every step share a pass only if they have the same ratio, too.
    keys: list[Real] = list(batches.arrays_in(ensemble.learning))
    if ensemble.averages_steps:
        keys.append(step_average(ensemble, size).ratio)
    firsts, which = batches.distinct(keys, size)
    shared = np.zeros(len(firsts))
    np.maximum.at(shared, which, passes)
    # Each snapshot of a pass ends a leg, at which every sum that is under way is updated.
    snapshots = count if count < math.inf else 2
    legs = np.minimum(snapshots * np.bincount(which)[which], steps) if count > 1 else 0
    own = (snapshots + legs) * N
    if ensemble.brothers.is_optimal:
        own += 4 * snapshots**2 * (N + snapshots)
    if np.isnan(ensemble.eta).any():
        return Work(SCANNED_RATES * shared, SCANNED_RATES * own + REFINED_RATES * passes)
    return Work(shared, own)


def _steps_taken(ensemble: Ensemble) -> Array:
    """Count the steps to the last brother whose time is finite."""
    brothers, last = ensemble.brothers, ensemble.last_moving_step
    if brothers.listed:
        end = np.max(brothers.listed, initial=0, where=np.isfinite(brothers.listed))
    else:
        first = np.where(np.isinf(brothers.start), 0.0, brothers.start)
        end = np.where(np.isinf(brothers.end), first, brothers.end)
    steps = end * ensemble.steps_per_time
    if not ensemble.averages_steps:
        steps = np.minimum(steps, last)
    return np.where(np.isinf(brothers.end) & np.isfinite(last), last, steps)


def width(ensemble: Ensemble) -> int:
    """Count the numbers that one point needs: for its brothers, and for its sums by component."""
    count = ensemble.brothers.count
    sums = 0 if count == 1 else 5 * int(np.max(ensemble.N))
    return 16 * (int(count) if count < math.inf else 2) + sums


def check(ensemble: Ensemble) -> None:
    """Refuse what has no exact mean, or needs too much time or memory."""
    brothers, schedule = ensemble.brothers, ensemble.schedule
    learns_for_ever = np.isinf(brothers.end) & np.isinf(ensemble.last_moving_step)
    has_finite_sum = (schedule.factor(np.array(math.inf)) == 0) & ~schedule.fades  # of its rates
    if np.any(learns_for_ever & has_finite_sum):
        raise InputError(
            "above 1 freezes the student at a place that only infinitely many steps would find; "
            "give finite times, or a power of at most 1",
            "power",
        )
    if brothers.count == math.inf:
        if brothers.is_optimal:
            most = limits.OPTIMAL_BROTHERS
            raise InputError(f"optimal needs a finite K here; give one up to {most}", "weights")
    elif brothers.is_optimal or np.any(learns_for_ever):
        limits.require(
            brothers.count * np.max(ensemble.N),
            limits.BROTHERS_TIMES_N,
            "for K times N, with optimal weights or an infinite time,",
            "lower K or N",
            "K",
        )
    limits.require(
        work(ensemble).total,
        limits.COMPONENT_STEPS,
        "steps of one component for the exact mean",
        "lower the time, N or the number of points, or raise batch",
    )
