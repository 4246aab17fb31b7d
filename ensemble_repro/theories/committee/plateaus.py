"""Finding where a network's theory rests only because its start is exactly symmetric.

Chance breaks that symmetry at any finite N, so a run leaves where the theory stays.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.committee.solver_setup import STUDENT_MATRICES, Networks, same_symmetry
from ensemble_repro.theories.committee.symmetry import Symmetry
from ensemble_repro.theories.ode.infinite_time import limit_of
from ensemble_repro.theories.ode.solver import Equations, Solution, System, quiet_solvers

PLATEAU_TOLERANCE = 1e-8
# As shares of the learning rate: the most that a resting state moves, and the least growth that
# counts as an instability.
RESTING_SPEED, UNSTABLE_RATE = 2e-3, 1e-4
# An instability matters once it could have multiplied an offset by e to this power.
LEAST_GROWTH = 2
CAUTION = (
    "the theory rests on a plateau only because its start is exactly symmetric, and a run of any "
    "finite N leaves it after a time of order ln N; to follow a run, give the units different "
    "positive cosines, as in R_0: [0.02, 0.01]"
)


def unstable_rests(ensemble: Ensemble, size: int) -> Iterator[int]:
    """Yield the latest point of each system that rests where any finite run would leave."""
    for rows, part in same_symmetry(replace(ensemble, theory_tolerance=PLATEAU_TOLERANCE), size):
        networks = Networks(part, len(rows))
        broken = Symmetry(networks.first, STUDENT_MATRICES, networks.symmetry.two_of_each_kind())
        if broken.size <= networks.symmetry.size:
            continue
        ends = np.minimum(part.brothers.end, part.schedule.end) + np.zeros(len(rows))
        latest = {int(networks.learners.of_point[row]): row for row in np.argsort(ends)}
        for index, row in sorted(latest.items()):
            with quiet_solvers():
                is_unstable = _rests_unstably(networks, broken, index, float(ends[row]))
            if is_unstable:
                yield int(rows[row])


def _rests_unstably(networks: Networks, broken: Symmetry, index: int, end: float) -> bool:
    """Tell whether the last rest is stable with the start's symmetry, and unstable without it."""
    system = networks.system(index)
    rests = list(_rests(system, end))
    if not rests:
        return False
    time, state, eta = rests[-1]
    least = UNSTABLE_RATE * abs(eta)
    if _fastest_growth(system.equations, state, eta) > least:  # the theory leaves by itself
        return False
    freed = broken.pack(*networks.symmetry.unpack(state))
    growth = _fastest_growth(networks.equations(index, broken), freed, eta)
    return growth > least and growth * time > LEAST_GROWTH


def _rests(system: System, end: float) -> Iterator[tuple[float, Array, float]]:
    """Yield those of a few late times at which the state rests, each with the state and η."""
    solution, times = Solution(system), [end / 4, end / 2, end]
    if end == math.inf:
        times = [100 * system.slowest]
        if system.schedule.is_constant:
            times.append(end)
    with suppress(InputError):  # the theory itself reports where the solver fails
        for time in times:
            state = solution.after(time) if time < math.inf else limit_of(system).state
            eta = system.eta * float(system.schedule.factor(np.array(time)))
            if abs(system.equations.at(state, eta)).max() < RESTING_SPEED * abs(eta):
                yield time, state, eta


def _fastest_growth(equations: Equations, state: Array, eta: float) -> float:
    """Compute the largest real part among the Jacobian's eigenvalues."""
    slopes = equations.jacobian(lambda each: equations.at(each, eta), state)
    return float(np.linalg.eigvals(np.nan_to_num(slopes)).real.max())
