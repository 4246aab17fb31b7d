"""The states of many systems of differential equations, at the times that a batch's points need.

A wait is a time counted from a system's start. After an infinite one, a logarithm may still change
at a steady rate, which is called its drift.
"""

import math
import warnings
from collections.abc import Callable
from functools import reduce

import numpy as np

from ensemble_repro.errors import WARNINGS_LOCK, InputError, PointError, renumbering
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.status import advance
from ensemble_repro.theories.ode.infinite_time import limit_of
from ensemble_repro.theories.ode.solver import DivergedError, Equations, Path, System

# A large system takes minutes, so it stops to report progress. That changes no step of the solver.
MANY_VARIABLES = 200
PROGRESS_STOPS = np.linspace(0, 1, 100) ** 2  # as shares of the time; they crowd at the slow start


class Learners:
    """The different ways of learning in a batch of points. Each is one system of equations."""

    def __init__(self, ensemble: Ensemble, size: int) -> None:
        """Group the points that learn alike, which may differ only in their brothers and test."""
        # `rows` has one point of each group, and `of_point` has the number of each point's group.
        rows, self.of_point = batches.label_rows(list(batches.arrays_in(ensemble.learning)), size)
        self.ensemble, self.count = batches.take(ensemble.learning, rows), len(rows)
        self.etas = batches.per_point(self.ensemble.eta, self.count).tolist()
        self._slowest = batches.per_point(_slowest_time(self.ensemble), self.count).tolist()

    def system(self, index: int, equations: Equations, time: float, state: Array) -> System:
        schedule = batches.take(self.ensemble.schedule, index)
        return System(equations, self.etas[index], schedule, time, state, self._slowest[index])


def _slowest_time(ensemble: Ensemble) -> Array:
    """Estimate how long the slowest process takes, such as the diffusion at a low rate."""
    decay_time = 1 / np.where(ensemble.weight_decay == 0, 1.0, ensemble.weight_decay)
    times_at_eta_1 = ensemble.schedule.time_scale, ensemble.start.length, decay_time, 1.0
    low_rate = np.clip(np.abs(ensemble.eta), 1e-30, 1)  # a rate above 1 counts as 1
    return reduce(np.maximum, times_at_eta_1) / low_rate**2  # diffusion goes as η²


def states_after(
    waits: Array, keys: list[Array], system_at: Callable[[int, int], System], variables: int
) -> tuple[Array, Array]:
    """Find the states and the drifts, as [variable, row, point], after `waits` as [row, point].

    A row is usually a brother. Entries of `waits` that have the same value in each array of `keys`
    share one integration, of the system that `system_at(row, point)` gives for the first of them.
    """
    states, drifts = np.zeros((2, variables, *waits.shape))
    flat_keys: list[Real] = [np.broadcast_to(key, waits.shape).ravel() for key in keys]
    with WARNINGS_LOCK, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "lsoda: |vode: ")  # `Solver` handles a failure
        for entries in batches.partition(flat_keys, waits.size):
            rows, points = np.unravel_index(entries, waits.shape)
            system, progress = system_at(rows[0], points[0]), len(entries) / waits.size
            with renumbering(points):
                found = _follow(system, waits[rows, points], progress)
            states[:, rows, points], drifts[:, rows, points] = found
    return states, drifts


def _follow(system: System, waits: Array, progress: float) -> tuple[Array, Array]:
    """Find one system's states and drifts, as [variable, wait], and report `progress` as done."""
    stops, path = np.unique(waits), Path(system)
    if len(system.state) > MANY_VARIABLES:  # it is slow, so add stops to move the progress bar
        longest = waits[waits < math.inf].max(initial=0.0)
        stops = np.union1d(stops, longest * PROGRESS_STOPS)
    states, drifts = np.zeros((2, len(stops), len(system.state)))
    for number, stop in enumerate(stops.tolist()):
        try:
            reached = path.after(stop) if stop < math.inf else limit_of(system)
        except DivergedError as error:
            states[number:] = error.args[0]  # its final state, in which it stays
            break
        except InputError as error:  # name the first wait that is out of reach
            raise PointError(error.reason, error.key, int(np.argmax(waits >= stop))) from None
        states[number], drifts[number] = reached.state, reached.drift
        advance(progress / len(stops))
    stop_of_wait = stops.searchsorted(waits)
    return states[stop_of_wait].T, drifts[stop_of_wait].T
