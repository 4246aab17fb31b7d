"""The states of many systems of differential equations, at the times that a batch's points need.

A wait is a time counted from a system's start. After an infinite one, a logarithm may still change
at a steady rate, which is called its drift.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import groupby

import numpy as np

from ensemble_repro.errors import WARNINGS_LOCK, InputError, PointError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.status import advance
from ensemble_repro.theories.ode.infinite_time import limit_of
from ensemble_repro.theories.ode.solver import DivergedError, Equations, Reached, System, follow

# A large system takes minutes, so it stops to report progress. That changes no step of the solver.
MANY_VARIABLES, STOPS = 200, 100


class Learners:
    """A batch's different ways of learning, each one system. `of_point` gives each point's."""

    def __init__(self, ensemble: Ensemble, size: int) -> None:
        rows, self.of_point = batches.label_rows(list(batches.arrays_in(ensemble.learning)), size)
        self.ensemble, self.count = batches.take(ensemble.learning, rows), len(rows)
        self._etas = np.full(self.count, self.ensemble.eta, dtype=float).tolist()
        self._slowest = np.full(self.count, _slowest_time(self.ensemble)).tolist()

    def system(self, index: int, equations: Equations, time: float, state: Array) -> System:
        schedule = batches.take(self.ensemble.schedule, index)
        return System(equations, self._etas[index], schedule, time, state, self._slowest[index])


def _slowest_time(ensemble: Ensemble) -> Array:
    """Estimate how long the slowest process takes to show, such as the diffusion at a low rate."""
    decay_time = 1 / np.where(ensemble.weight_decay == 0, 1.0, ensemble.weight_decay)
    times_at_eta_1 = ensemble.schedule.time_scale, ensemble.start.length, decay_time, 1.0
    low_rate = np.clip(np.abs(ensemble.eta), 1e-30, 1)
    return np.asarray(reduce(np.maximum, times_at_eta_1) / low_rate**2)  # diffusion goes as η²


def states_after(
    waits: Array, systems: Array, system_of: Callable[[int], System]
) -> tuple[Array, Array]:
    """Integrate each system once, through all its waits.

    `waits` is [wait, point], and `systems` numbers the system of each. Returns the states as
    [variable, wait, point], and in the same form their drifts, which count after infinite waits.
    """
    numbers = np.broadcast_to(systems, waits.shape).ravel()
    # Each different pair of a system and a wait is computed once, sorted by system and then wait.
    first, places = batches.label_rows([numbers, waits.ravel()], waits.size)
    in_order = zip(numbers[first].tolist(), waits.ravel()[first].tolist(), strict=True)
    found: list[tuple[Array, Array]] = []
    try:
        with WARNINGS_LOCK, warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.filterwarnings("ignore", "lsoda: |vode: ")  # `Solver` handles a failure
            for number, pairs in groupby(in_order, lambda pair: pair[0]):
                its_waits = [wait for _, wait in pairs]
                for state, drift in _through(system_of(number), its_waits, share=1 / len(first)):
                    found.append((state, np.zeros(len(state)) if drift is None else drift))
    except InputError as error:
        point = int(first[len(found)]) % waits.shape[1]  # of the first pair that was not found
        raise PointError(error.reason, error.key, point) from None
    by_pair: Array = np.array(found).transpose(1, 2, 0)  # [state or drift, variable, pair]
    states, drifts = by_pair[:, :, places.reshape(waits.shape)]
    return states, drifts


def _through(system: System, waits: list[float], share: float) -> Iterator[Reached]:
    """Yield where the system is after each wait. Each moves the progress bar on by `share`."""
    stops = finite = [wait for wait in waits if wait < math.inf]
    if finite and len(system.state) > MANY_VARIABLES:
        progress_stops = finite[-1] * np.linspace(0, 1, STOPS) ** 2  # crowded at the slow start
        stops = np.union1d(finite, progress_stops).tolist()
    done = 0
    try:
        for stop, reached in zip(stops, follow(system, stops), strict=False):
            advance(share * len(finite) / len(stops))
            if stop == waits[done]:
                yield reached
                done += 1
        if waits[-1] == math.inf:
            yield limit_of(system)
            advance(share)
    except DivergedError as error:
        final_state, remaining = error.args[0], len(waits) - done
        yield from [Reached(final_state, drift=None)] * remaining
        advance(share * remaining)
