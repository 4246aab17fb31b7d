"""The states of many systems of differential equations, at the times that a batch's points need."""

import math
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import groupby

import numpy as np

from ensemble_repro.errors import InputError, PointError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.status import advance
from ensemble_repro.theories.ode.infinite_time import limit_of
from ensemble_repro.theories.ode.solver import DivergedError, Equations, Reached, System, follow

# A large system takes minutes, so it is looked at on its way. That changes no step of the solver.
MANY_VARIABLES, STOPS = 200, 100
# All threads share the filters of warnings, so they take turns, or one would restore another's.
_warnings_lock = threading.RLock()


class Learners:
    """The different ways of learning among a batch's points. Each is one system to integrate."""

    def __init__(self, ensemble: Ensemble, size: int) -> None:
        first, self.of_point = batches.distinct(list(batches.arrays_in(ensemble.learning)), size)
        self.ensemble, self.count = batches.take(ensemble.learning, first), len(first)
        self._rates = (self.ensemble.eta + np.zeros(self.count)).tolist()
        self._slowest = (_slowest(self.ensemble) + np.zeros(self.count)).tolist()

    def system(self, index: int, equations: Equations, time: float, state: Array) -> System:
        schedule = batches.take(self.ensemble.schedule, index)
        return System(equations, self._rates[index], schedule, time, state, self._slowest[index])


def _slowest(ensemble: Ensemble) -> Array:
    """Estimate how long the slowest process takes to show, such as the diffusion at a low rate."""
    forgetting = 1 / np.where(ensemble.weight_decay == 0, 1.0, ensemble.weight_decay)
    times = ensemble.schedule.time_scale, ensemble.start.length, forgetting, 1.0
    return np.asarray(reduce(np.maximum, times) / np.clip(np.abs(ensemble.eta), 1e-30, 1) ** 2)


def states_after(
    waits: Array, systems: Array, system_of: Callable[[int], System]
) -> tuple[Array, Array]:
    """Integrate each system once, through all its waits.

    `waits` is [wait, point], and `systems` numbers the system of each. Returns the states as
    [variable, wait, point], and in the same form their drifts, which count after infinite waits.
    """
    numbers = np.broadcast_to(systems, waits.shape).ravel()
    first, places = batches.distinct([numbers, waits.ravel()], waits.size)
    in_order = zip(numbers[first].tolist(), waits.ravel()[first].tolist(), strict=True)
    found: list[tuple[Array, Array]] = []
    try:
        with _warnings_lock, warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.filterwarnings("ignore", "lsoda: |vode: ")  # `Solver` handles a failure
            for number, pairs in groupby(in_order, lambda pair: pair[0]):
                own_waits = [wait for _, wait in pairs]
                for state, drift in _through(system_of(number), own_waits, 1 / len(first)):
                    found.append((state, np.zeros(len(state)) if drift is None else drift))
    except InputError as error:
        point = int(first[len(found)]) % waits.shape[1]
        raise PointError(error.reason, error.key, point) from None
    states, drifts = np.array(found).transpose(1, 2, 0)[:, :, places.reshape(waits.shape)]
    return states, drifts


def _through(system: System, waits: list[float], share: float) -> Iterator[Reached]:
    """Yield where the system is after each wait. Each counts as this share of the work."""
    stops = finite = [wait for wait in waits if wait < math.inf]
    if finite and len(system.state) > MANY_VARIABLES:  # most often at the start, which is slowest
        stops = np.union1d(finite, finite[-1] * np.linspace(0, 1, STOPS) ** 2).tolist()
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
        yield from [Reached(error.args[0], None)] * (len(waits) - done)
        advance(share * (len(waits) - done))
