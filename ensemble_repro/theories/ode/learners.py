"""The states of many systems of differential equations, at the times that a batch's points need.

A wait is a time counted from a system's start. After an infinite one, a logarithm may still change
at a steady rate, which is called its drift.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np

from ensemble_repro.errors import WARNINGS_LOCK, InputError, PointError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.status import advance
from ensemble_repro.theories.ode.infinite_time import limit_of
from ensemble_repro.theories.ode.solver import DivergedError, Equations, Path, Reached, System

# A large system takes minutes, so it stops to report progress. That changes no step of the solver.
MANY_VARIABLES, STOPS = 200, 100


class Learners:
    """A batch's different ways of learning, each one system. `of_point` gives each point's."""

    def __init__(self, ensemble: Ensemble, size: int) -> None:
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
    low_rate = np.clip(np.abs(ensemble.eta), 1e-30, 1)
    return reduce(np.maximum, times_at_eta_1) / low_rate**2  # diffusion goes as η²


def states_after(
    waits: Array, systems: Array, system_of: Callable[[int], System]
) -> tuple[Array, Array]:
    """Integrate each system once, through all its waits.

    `waits` is [wait, point], and `systems` numbers the system of each. Returns the states as
    [variable, wait, point], and in the same form their drifts, which count after infinite waits.
    """
    system_of_entry, wait_of_entry = np.broadcast_to(systems, waits.shape).ravel(), waits.ravel()
    # Each different pair of a system and a wait is computed once. They are sorted by system.
    first_entries, pair_of_entry = batches.label_rows([system_of_entry, wait_of_entry], waits.size)
    waits_of_system = defaultdict(list)
    for entry in first_entries.tolist():
        waits_of_system[system_of_entry.item(entry)].append(wait_of_entry.item(entry))
    states, drifts = [], []  # of each pair
    try:
        with WARNINGS_LOCK, warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.filterwarnings("ignore", "lsoda: |vode: ")  # `Solver` handles a failure
            for number, its_waits in waits_of_system.items():
                progress = len(its_waits) / len(first_entries)
                for reached in _through(system_of(number), its_waits, progress):
                    states.append(reached.state)
                    drifts.append(batches.per_point(reached.drift, len(reached.state)))
    except InputError as error:
        failed_pair = len(states)
        _, point = np.unravel_index(first_entries[failed_pair], waits.shape)
        raise PointError(error.reason, error.key, int(point)) from None
    pairs = pair_of_entry.reshape(waits.shape)
    return np.transpose(states)[:, pairs], np.transpose(drifts)[:, pairs]


def _through(system: System, waits: list[float], progress: float) -> Iterator[Reached]:
    """Yield where the system is after each wait, and move the progress bar on by `progress`."""
    path, wanted, has_diverged = Path(system), set(waits), False
    stops = sorted(wanted | _stops_for_progress(system, waits))
    for stop in stops:
        try:
            if not has_diverged:  # or else it stays where it is
                reached = path.after(stop) if stop < math.inf else limit_of(system)
        except DivergedError as error:
            (final_state,) = error.args
            reached, has_diverged = Reached(final_state), True
        advance(progress / len(stops))
        if stop in wanted:
            yield reached


def _stops_for_progress(system: System, waits: list[float]) -> set[float]:
    """Choose where a large system stops to report progress: most often at its slow start."""
    if len(system.state) <= MANY_VARIABLES:
        return set()
    longest = max((wait for wait in waits if wait < math.inf), default=0.0)
    return {longest * (stop / STOPS) ** 2 for stop in range(STOPS)}
