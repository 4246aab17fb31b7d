"""The states of many systems of differential equations, at the times that a batch's points need."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import groupby

import numpy as np

from ensemble_repro.errors import InputError, PointError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.status import advance
from ensemble_repro.theories.ode.infinite_time import Limit, limit_of
from ensemble_repro.theories.ode.solver import (
    DivergedError,
    Equations,
    Solution,
    System,
    quiet_solvers,
)

# A large system takes minutes, so it is looked at on its way. That changes no step of the solver.
MANY_VARIABLES, STOPS = 200, 100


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
    [variable, wait, point], and in the same form the rates that are left after infinite waits.
    """
    numbers = np.broadcast_to(systems, waits.shape).ravel()
    first, places = batches.distinct([numbers, waits.ravel()], waits.size)
    in_order = zip(numbers[first].tolist(), waits.ravel()[first].tolist(), strict=True)
    found: list[Limit] = []
    try:
        with quiet_solvers():
            for number, pairs in groupby(in_order, lambda pair: pair[0]):
                own_waits = [wait for _, wait in pairs]
                for each in _follow(system_of(number), own_waits, 1 / len(first)):
                    found.append(each)  # one by one, so that a refusal knows its point
    except InputError as error:
        point = int(first[len(found)]) % waits.shape[1]
        raise PointError(error.reason, error.key, point) from None
    states, late_rates = np.array(found).transpose(1, 2, 0)[:, :, places.reshape(waits.shape)]
    return states, late_rates


def _follow(system: System, waits: list[float], share: float) -> Iterator[Limit]:
    """Yield the state after each wait, each of which is this share of the work."""
    solution, waited, no_rates = Solution(system), 0.0, np.zeros(len(system.state))
    stops = STOPS if len(system.state) > MANY_VARIABLES else 1
    for done, wait in enumerate(waits):
        try:
            if wait == math.inf:
                yield limit_of(system)
                advance(share)
                continue
            for stop in range(1, stops):  # closest at the start, which is the slowest
                solution.after(waited + (wait - waited) * (stop / stops) ** 2)
                advance(share / stops)
            yield Limit(solution.after(wait), no_rates)
        except DivergedError as error:
            yield from [Limit(error.args[0], no_rates)] * (len(waits) - done)
            advance(share * (len(waits) - done))
            return
        advance(share / stops)
        waited = wait
