"""Solving a batch of small systems of differential equations as one, to any time or to its limit.

A state is [variable, system]. LSODA sees a banded system, bounds the error of each variable, and
turns implicit where a steady state would otherwise hold its steps short.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.schedules import Power

MOST_STEPS = 30_000
MOST_OUTPUTS = 2**22
# A limit is what no longer changes between two of these times, in units of the slowest process.
HORIZONS = 1e3, 1e6, 1e12, 1e24, 1e48
SETTLED, VANISHED = 1e-9, 1e-20


class Equations(Protocol):
    floors: Array  # each variable's absolute tolerance
    tolerance: float  # and the relative one of all
    logarithms: int  # how many of the first variables may grow without bound
    together: int  # how many systems make a good batch

    def rates(self, state: Array, eta: Array) -> Array: ...


class Systems(NamedTuple):
    """Each starts from its own state at its own time."""

    equations: Callable[[Ensemble], Equations]
    ensemble: Ensemble
    state: Array
    time: Array

    def take(self, rows: Array) -> "Systems":
        ensemble = batches.take(self.ensemble, rows)
        return Systems(self.equations, ensemble, self.state[:, rows], self.time[rows])

    def chunks(self) -> Iterator[Array]:
        """Those with like rates go together, since a batch takes the steps of its hardest."""
        order = np.argsort(np.abs(self.ensemble.eta) + np.zeros(len(self.time)), kind="stable")
        together = self.equations(batches.take(self.ensemble, order[:1])).together
        yield from np.array_split(order, math.ceil(len(order) / together))


@np.errstate(all="ignore")
def trace(systems: Systems, waits: Array, owner: Array) -> tuple[Array, Array]:
    """The states after the waits, which are [wait, point], of the system that owns each point.

    Also returns the rates that are left after an infinite wait, as [variable, point].
    """
    ensemble = systems.ensemble
    resting = np.nan_to_num(
        np.maximum(ensemble.schedule.end - systems.time, 0), True, *[np.inf] * 2
    )
    waits = np.where(np.isinf(waits), np.where(ensemble.eta == 0, 0.0, resting)[owner], waits)
    states = np.empty((len(systems.state), *waits.shape))
    late_rates = np.zeros((len(systems.state), len(owner)))
    for chunk in systems.chunks():
        place = np.full(len(systems.time), -1)
        place[chunk] = np.arange(len(chunk))
        points = np.flatnonzero(place[owner] >= 0)
        own = np.where(np.isinf(waits[:, points]), 0.0, waits[:, points])
        states[:, :, points] = _in_time(systems.take(chunk), own, place[owner[points]])
    if len(points := np.flatnonzero(np.isinf(waits).any(axis=0))):
        needed, place = np.unique(owner[points], return_inverse=True)
        limit, rates = (each[:, place] for each in _limits(systems.take(needed)))
        endless = np.isinf(waits[:, points])
        states[:, :, points] = np.where(endless, limit[:, None], states[:, :, points])
        late_rates[:, points] = rates
    return states, late_rates


def _in_time(systems: Systems, waits: Array, owner: Array) -> Array:
    """Each system's time runs at whichever pace makes the schedules' corners fall together."""
    schedule, last = systems.ensemble.schedule, np.zeros(len(systems.time))
    np.maximum.at(last, owner, waits.max(axis=0))
    ahead = np.array([corner - systems.time for corner in schedule.corners]).reshape(-1, len(last))
    is_met = (ahead > 0) & (ahead < last)
    paces = last, np.where(last > 0, last.max(), 0.0)
    corners, pace = min(
        ((_apart((ahead / pace)[is_met]), pace) for pace in paces), key=lambda pair: len(pair[0])
    )
    places = np.nan_to_num(waits / pace[owner])

    def clock(place: float) -> tuple[Array, Array]:
        return schedule.factor(systems.time + place * pace), pace

    return _solve(systems, clock, corners, places, owner)


def _apart(corners: Array) -> Array:
    corners = np.unique(corners)
    return np.asarray(corners[np.diff(corners, prepend=0) > 1e-13 * corners])


def _solve(
    systems: Systems,
    clock: Callable[[float], tuple[Array, Array]],
    corners: Array,
    places: Array,
    owner: Array,
) -> Array:
    """From place 0 to the last. `clock` gives the schedule's factor, and dt/d(place)."""
    from scipy import integrate

    odeint: Any = integrate.odeint  # whose stubs lack a tolerance for each variable
    equations, eta = systems.equations(systems.ensemble), systems.ensemble.eta
    size, count = systems.state.shape
    wanted, which = np.unique(places, return_inverse=True)
    order = which.ravel().argsort(kind="stable")
    which, owners = which.ravel()[order], np.broadcast_to(owner, places.shape).ravel()[order]
    states = np.empty((len(order), size))
    states[order] = systems.state.T[owners]
    state, floors = systems.state.T.ravel(), np.tile(equations.floors, count)
    stops = np.unique([0, *corners, *wanted[:: 1 + MOST_OUTPUTS // len(state)], wanted[-1]])

    def rates(flat: Array, offset: float, start: float, low: float, high: float) -> Array:
        factor, pace = clock(min(max(start + offset, low), high))
        return (equations.rates(flat.reshape(count, size).T, eta * factor) * pace).T.ravel()

    for start, stop in pairwise(stops.tolist()):
        first, last = np.searchsorted(wanted, (start, stop), side="right")
        inside = min(2e-13, (stop - start) / stop / 4)  # so a jump at an end is not seen
        with warnings.catch_warnings(action="ignore", category=integrate.ODEintWarning):
            found, report = odeint(
                rates,
                state,
                np.concatenate([[start], wanted[first:last], [stop]]) - start,
                args=(start, start * (1 + inside), stop * (1 - inside)),
                ml=size - 1,
                mu=size - 1,
                rtol=equations.tolerance,
                atol=floors,
                tcrit=[stop - start],
                mxstep=MOST_STEPS,
                full_output=True,
            )
        if "successful" not in report["message"] or not np.isfinite(state := found[-1]).all():
            raise InputError(
                "the theory's equations cannot be integrated this far at this learning rate; "
                "lower the time or eta"
            )
        rows = slice(*np.searchsorted(which, (first, last)))
        states[order[rows]] = found.reshape(-1, count, size)[1 + which[rows] - first, owners[rows]]
    return states.T.reshape(size, *places.shape)


def _limits(systems: Systems) -> tuple[Array, Array]:
    schedule, (size, count) = systems.ensemble.schedule, systems.state.shape
    limit, rates = np.empty((size, count)), np.zeros((size, count))
    runs_out = np.zeros(count, dtype=bool) | (isinstance(schedule, Power) and schedule.power > 1)
    for rows in batches.partition([runs_out], count):
        for chunk in systems.take(rows).chunks():
            part = systems.take(rows[chunk])
            if runs_out[rows[0]]:
                limit[:, rows[chunk]] = _spent(part)
            else:
                limit[:, rows[chunk]], rates[:, rows[chunk]] = _settled(part)
    return limit, rates


def _spent(systems: Systems) -> Array:
    """A power above 1 has a finite sum, and the share of it that is used serves as the time."""
    schedule = systems.ensemble.schedule
    assert isinstance(schedule, Power)
    first, power = schedule.factor(systems.time), schedule.power
    left = schedule.tau / (power - 1) * first ** (1 - 1 / power)

    def clock(share: float) -> tuple[Array, Array]:
        factor = np.maximum(first * (1 - share) ** (power / (power - 1)), 1e-100)
        return factor, left / factor

    owner = np.arange(len(first))
    return _solve(systems, clock, np.zeros(0), np.ones((1, len(owner))), owner)[:, 0]


def _settled(systems: Systems) -> tuple[Array, Array]:
    """Each variable must stop changing or, if it is a logarithm, keep growing."""
    ensemble, (size, count) = systems.ensemble, systems.state.shape
    equations = systems.equations(ensemble)
    is_log, small = (np.arange(size) < equations.logarithms)[:, None], equations.floors[:, None]
    slowest: Real = np.maximum(np.maximum(ensemble.schedule.time_scale, ensemble.start.length), 1)
    unit = np.zeros(count) + slowest / np.clip(np.abs(ensemble.eta), 1e-30, 1) ** 2
    limit, rates = np.empty((size, count)), np.zeros((size, count))
    left, before = np.arange(count), np.full((size, count), np.inf)
    for stage, horizon in enumerate(HORIZONS):
        wait = horizon * unit[left]
        state = _in_time(systems, wait[None], np.arange(len(left)))[:, 0]
        change = state - systems.state
        is_zero = ~is_log & (abs(state) < np.maximum(VANISHED, 1e3 * small))
        is_still = abs(change) <= SETTLED * np.where(is_log, 1, abs(state)) + 1e3 * small
        grows = is_log & ~is_still & (change / before >= 1.5) & (stage > 1)
        limit[:, left] = np.where(grows, change * np.inf, np.where(is_zero, 0.0, state))
        rates[:, left] = np.where(grows & (change / before > 100), change / wait, 0.0)
        unsettled = np.flatnonzero(~(is_zero | is_still | grows).all(axis=0) | (stage == 0))
        if not len(unsettled):
            return limit, rates
        systems = systems._replace(state=state, time=systems.time + wait).take(unsettled)
        left, before = left[unsettled], change[:, unsettled]
    raise InputError(
        "learning settles too slowly here, or never, for its limit to be found; "
        "give a finite time in place of inf"
    )
