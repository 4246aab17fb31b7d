"""The states of many systems of differential equations, at the times that a batch's points need."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import groupby

import numpy as np

from ensemble_repro.errors import InputError, PointError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.status import advance
from ensemble_repro.theories.ode.infinite_time import limit_of
from ensemble_repro.theories.ode.solver import Equations, Solution, System, quiet_solvers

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
        slowest = self._slowest[index]
        if isinstance(self.ensemble.rule, FormulaRule):
            # A formula may have a small factor of its own, which acts as a low rate does.
            slowest /= float(np.clip(abs(equations.at(state, 1.0)).max(), 1e-15, 1)) ** 2
        return System(equations, self._rates[index], schedule, time, state, slowest)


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
    states: list[Array] = []
    late_rates: dict[int, Array] = {}
    try:
        with quiet_solvers():
            for number, wanted in groupby(in_order, lambda pair: pair[0]):
                system = system_of(number)
                solution, waited = Solution(system), 0.0
                for _, wait in wanted:
                    if wait < math.inf:
                        states.append(
                            _with_progress(solution, system, waited, wait, 1 / len(first))
                        )
                        waited = wait
                    else:
                        state, late_rates[len(states)] = limit_of(system)
                        states.append(state)
                        advance(1 / len(first))
    except InputError as error:
        point = int(first[len(states)]) % waits.shape[1]
        raise PointError(error.reason, error.key, point) from None
    rates = np.zeros((len(states), len(states[0])))
    for place, each in late_rates.items():
        rates[place] = each
    places = places.reshape(waits.shape)
    return np.array(states).T[:, places], rates.T[:, places]


def _with_progress(
    solution: Solution, system: System, waited: float, wait: float, share: float
) -> Array:
    """Go on to the end of a wait, which is this share of the work, and show the progress."""
    stops = STOPS if len(system.state) > MANY_VARIABLES else 1
    for stop in range(1, stops):
        solution.after(waited + (wait - waited) * (stop / stops) ** 2)  # the start is the slowest
        advance(share / stops)
    state = solution.after(wait)
    advance(share / stops)
    return state
