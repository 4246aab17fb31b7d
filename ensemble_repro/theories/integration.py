"""Solving a batch of small systems of differential equations as one, to any time or to its limit.

A state is [variable, system].
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.schedules import Power
from ensemble_repro.theories import solvers

MOST_OUTPUTS = 2**22
# A limit is sought at so many horizons, each so much further, from the slowest process's time on.
HORIZONS, FURTHER = 10, 1e3
SETTLED = 1e-9

# From a place on the way, the schedule's factor and dt/d(place).
Clock: TypeAlias = Callable[[Real], tuple[Array, Array]]


_loosening = ContextVar("loosening", default=1.0)


@contextmanager
def roughly() -> Iterator[None]:
    """To about four digits, which is several times quicker where the equations are stiff."""
    token = _loosening.set(1e7)
    try:
        yield
    finally:
        _loosening.reset(token)


class Equations(Protocol):
    floors: Array  # each variable's absolute tolerance
    tolerance: float  # and the relative one of all
    patience: float  # after how many relaxation times rounding error calls for looser ones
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

    def clock(place: Real) -> tuple[Array, Array]:
        return schedule.factor(systems.time + place * pace), pace

    return _solve(systems, clock, corners, places, owner)


def _apart(corners: Array) -> Array:
    corners = np.unique(corners)
    return np.asarray(corners[np.diff(corners, prepend=0) > 1e-13 * corners])


class _Segment:
    """From one place to another, with no corner between.

    Systems that relax a decade apart do not share their steps. So unless states are wanted on the
    way, a slow system's clock runs faster at first, and all pass through their transients together.
    """

    def __init__(
        self,
        equations: Equations,
        eta: Real,
        clock: Clock,
        start: float,
        stop: float,
        is_watched: bool,
    ) -> None:
        self.equations, self.eta, self.clock = equations, eta, clock
        self.start, self.length = start, stop - start
        inside = min(2e-13, self.length / stop / 4)  # so that a jump at an end is not seen
        self.low, self.high = start * (1 + inside), stop * (1 - inside)
        factor, pace = clock(self.low)
        each = np.abs(eta * factor) * pace * self.length
        self.count, self.relaxations = len(each), float(each.max())
        self.effort = len(np.unique(np.log10(np.maximum(each, 1)).round()))
        haste = max(self.relaxations, 1) / np.maximum(each, 1)
        self.haste = None if is_watched or self.effort == 1 else haste

    def rates(self, offset: float, flat: Array) -> Array:
        stretch: Real = 1.0
        if self.haste is None:
            factor, pace = self.clock(min(max(self.start + offset, self.low), self.high))
        else:
            slowed = 1 / (1 + (self.haste - 1) * (offset / self.length))
            place, stretch = self.start + offset * self.haste * slowed, self.haste * slowed * slowed
            factor, pace = self.clock(np.minimum(np.maximum(place, self.low), self.high))
        rates = self.equations.rates(flat.reshape(self.count, -1).T, self.eta * factor)
        return np.asarray((rates * (pace * stretch)).T.ravel())


def _solve(
    systems: Systems,
    clock: Clock,
    corners: Array,
    places: Array,
    owner: Array,
) -> Array:
    """From place 0 to the last."""
    equations, eta = systems.equations(systems.ensemble), systems.ensemble.eta
    size, count = systems.state.shape
    wanted, which = np.unique(places, return_inverse=True)
    order = which.ravel().argsort(kind="stable")
    which, owners = which.ravel()[order], np.broadcast_to(owner, places.shape).ravel()[order]
    states = np.empty((len(order), size))
    states[order] = systems.state.T[owners]
    state, floors = systems.state.T.ravel(), np.tile(equations.floors, count)
    stops = np.unique([0, *corners, *wanted[:: 1 + MOST_OUTPUTS // len(state)], wanted[-1]])

    for start, stop in pairwise(stops.tolist()):
        first, last = np.searchsorted(wanted, (start, stop), side="right")
        segment = _Segment(equations, eta, clock, start, stop, (wanted[first:last] < stop).any())
        slack = max(min(segment.relaxations / equations.patience, 1e3), _loosening.get())
        tolerances = equations.tolerance * slack, floors * slack
        problem = solvers.Problem(segment.rates, state, size, *tolerances, segment.effort)
        offsets = np.concatenate([[start], wanted[first:last], [stop]]) - start
        found = solvers.solve(problem, offsets, segment.relaxations, start > 0 or any(systems.time))
        state = found[-1]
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

    def clock(share: Real) -> tuple[Array, Array]:
        factor = np.maximum(first * (1 - share) ** (power / (power - 1)), 1e-100)
        return factor, left / factor

    owner = np.arange(len(first))
    return _solve(systems, clock, np.zeros(0), np.ones((1, len(owner))), owner)[:, 0]


def _settled(systems: Systems) -> tuple[Array, Array]:
    """The state at horizons that grow by one factor, where a power law is a geometric series.

    Each variable must stop changing, have such a series for its changes or, if it is a logarithm,
    keep growing.
    """
    ensemble, (size, count) = systems.ensemble, systems.state.shape
    equations = systems.equations(ensemble)
    is_log = (np.arange(size) < equations.logarithms)[:, None]
    blur = np.maximum(1e4 * equations.floors[:, None], SETTLED * is_log)
    forgetting = 1 / np.where(ensemble.weight_decay == 0, 1.0, ensemble.weight_decay)
    slowest = reduce(np.maximum, (ensemble.schedule.time_scale, ensemble.start.length, forgetting))
    unit = np.zeros(count) + np.maximum(slowest, 1) / np.clip(np.abs(ensemble.eta), 1e-30, 1) ** 2
    limit, rates = np.empty((size, count)), np.zeros((size, count))
    left, (before, foreseen) = np.arange(count), np.full((2, size, count), np.nan)
    for stage in range(1, HORIZONS + 1):
        wait = unit[left] * FURTHER**stage * (1 - (stage > 1) / FURTHER)
        try:
            state = _in_time(systems, wait[None], np.arange(len(left)))[:, 0]
        except InputError:
            break
        change, allowed = state - systems.state, SETTLED * abs(state) * ~is_log + blur
        ratio, is_still = change / before, (abs(change) <= allowed) & (stage > 1)
        summed = np.where(is_still, state, state + change * ratio / (1 - ratio))
        is_series = (stage > 3) & (abs(ratio) < 0.5)
        vanishes = is_series & ~is_log & (abs(summed) < 0.02 * abs(state))
        grows = is_log & ~is_still & (stage > 3) & (ratio > 0.99)
        is_found = (
            is_still | vanishes | grows | (is_series & (abs(summed - foreseen) <= 10 * allowed))
        )
        is_zero = vanishes | (~is_log & (abs(summed) <= blur))
        limit[:, left] = np.where(grows, change * np.inf, np.where(is_zero, 0.0, summed))
        rates[:, left] = np.where(grows & (ratio > 0.99 * FURTHER), change / wait, 0.0)
        if not len(unsettled := np.flatnonzero(~is_found.all(axis=0))):
            return limit, rates
        systems = systems._replace(state=state, time=systems.time + wait).take(unsettled)
        left, before, foreseen = left[unsettled], change[:, unsettled], summed[:, unsettled]
    raise InputError(
        "learning settles too slowly here, or never, for its limit to be found; "
        "give a finite time in place of inf"
    )
