"""Finding where a network's theory rests only because its start is exactly symmetric.

Chance breaks that symmetry at any finite N, so a run leaves where the theory stays.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.batches import partition, per_point
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.committee.equations import OF_STUDENT
from ensemble_repro.theories.committee.solver_setup import Networks, alike_points
from ensemble_repro.theories.committee.symmetry import Symmetry
from ensemble_repro.theories.ode.learners import states_after
from ensemble_repro.theories.ode.solver import Equations, System

PLATEAU_TOLERANCE = 1e-8
# As shares of the learning rate: the most that a resting state moves, and the least growth that
# counts as an instability.
RESTING_SPEED, UNSTABLE_RATE = 2e-3, 1e-4
LEAST_GROWTH = 2  # an instability matters once it could have multiplied an offset by e^this
CAUTION = (
    "the theory rests on a plateau only because its start is exactly symmetric, and a run of any "
    "finite N leaves it after a time of order ln N; to follow a run, give the units different "
    "positive cosines, as in R_0: [0.02, 0.01]"
)


def unstable_rests(ensemble: Ensemble, size: int) -> Iterator[int]:
    """Yield points at which the theory is on a plateau that any finite run would leave."""
    for rows, part in alike_points(replace(ensemble, theory_tolerance=PLATEAU_TOLERANCE), size):
        networks = Networks(part, len(rows))
        # Letting two units of each kind differ from the rest reveals every way off a plateau.
        broken = Symmetry(networks.first, OF_STUDENT, singled=2)
        if broken.size <= networks.symmetry.size:  # it frees no variable, so nothing was symmetric
            continue
        ends = per_point(np.minimum(part.brothers.end, part.schedule.end), len(rows))
        for points in partition([networks.learners.of_point], len(rows)):  # that learn alike
            latest = points[ends[points].argmax()]  # only the one that learns longest is tested
            with suppress(InputError):  # the theory itself reports where the solver fails
                if _rests_unstably(networks, broken, latest, float(ends[latest])):
                    yield int(rows[latest])


def _rests_unstably(networks: Networks, broken: Symmetry, point: int, end: float) -> bool:
    """Tell whether the last plateau is stable with the start's symmetry, but not once `broken`."""
    system, index = networks.system_at(brother=0, point=point), networks.learners.of_point[point]
    if not (rest := _last_rest(system, end)):
        return False
    time, eta, state = rest
    least_rate = UNSTABLE_RATE * abs(eta)
    if _fastest_growth(system.equations, eta, state) > least_rate:  # it will leave by itself
        return False
    same_state = broken.pack(*networks.symmetry.unpack(state))  # in more variables, free to differ
    growth = _fastest_growth(networks.equations(index, broken), eta, same_state)
    return growth > least_rate and growth * time > LEAST_GROWTH


def _last_rest(system: System, end: float) -> tuple[float, float, Array] | None:
    """Return (time, η, state) at the last of a few late times when the state hardly moves."""
    times = [end / 4, end / 2, end]
    if end == np.inf:  # only a constant rate is followed that far
        late = 100 * system.slowest_time
        times = [late, end] if system.schedule.is_constant else [late]
    waits = np.array(times)[:, None]  # as [wait, point], for a single point
    states, _ = states_after(waits, [], lambda row, point: system, variables=len(system.state))
    for number, time in reversed(list(enumerate(times))):
        eta = system.eta * float(system.schedule.factor(np.array(time)))
        state = states[:, number, 0].copy()  # from [variable, wait, point]
        if abs(system.equations.at(eta, state)).max() < RESTING_SPEED * abs(eta):
            return time, eta, state
    return None


def _fastest_growth(equations: Equations, eta: float, state: Array) -> float:
    """Compute the largest real part among the Jacobian's eigenvalues."""
    slopes = equations.jacobian(equations.at, eta, state)  # it passes η on to `equations.at`
    return float(np.linalg.eigvals(np.nan_to_num(slopes)).real.max())
