"""Following one system of differential equations through time, with SciPy's solvers.

Each system has a solver of its own, so its accuracy and its fate depend on no other. A wait is a
time counted from the system's start. A corner is a time at which the schedule jumps or bends.
"""

import math
from bisect import bisect
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.schedules import Schedule
from ensemble_repro.status import SHOULD_STOP, StoppedError, current_status

# A state is at rest if it changes by less than so many tolerances while the time grows fourfold.
RESTING_CHANGE, CHECK_GROWTH = 10, 4
FIRST_CHECK = 10  # for rest, in units of the slowest time
VISIBLE = 1e4  # a change of so many tolerances is surely seen
LEAST_ETA = 1e-30  # takes the place of 0 in a division
# A start is sudden if the state changes so many times as fast as the learning rate would suggest.
SUDDEN = 100
LARGEST_EXPONENT = 700
NUDGE = 1e-8  # of a variable, as a share of its size, to find the Jacobian
MOST_STEPS = 10_000  # that one solver may take at a time

Rates: TypeAlias = Callable[[float, Array], Array]  # the rates, from the time and the state


class DivergedError(Exception):
    """Raised by rates that grow without bound in a finite time. Its argument is the final state."""


class Equations(NamedTuple):
    """The equations d(state)/dt = rates(state, η, *arguments), and how well to solve them."""

    rates: Callable[..., Array]
    arguments: tuple[Any, ...]
    tolerance: float  # relative
    atol: Array  # each variable's absolute tolerance
    # Each variable's size where it is near 0. A solver's own Jacobian would nudge it by too little
    # to survive rounding, and the solution could then run away unnoticed.
    least_size: Array
    # Beyond this size a variable no longer acts on any rate. It is finite only for logarithms.
    saturation: Real = math.inf
    # Whether a state is so near its end that the limit need not be followed further.
    has_ended: Callable[[Array], bool] = lambda state: False

    def allowed_error(self, state: Array) -> Array:
        return np.asarray(self.atol + self.tolerance * abs(state))

    def at(self, eta: float, state: Array) -> Array:
        """Compute the rates, in an array that the next call may overwrite."""
        return self.rates(state, eta, *self.arguments)

    def jacobian(self, rates: Callable[[Array], Array], state: Array) -> Array:
        """Compute ∂rate_i/∂state_k as [i, k], by nudging one variable at a time."""
        unnudged = rates(state).copy()
        steps = NUDGE * np.maximum(abs(state), self.least_size)
        changes = np.array([rates(nudged) - unnudged for nudged in state + np.diag(steps)])
        return np.asarray(changes.T / steps)


def compiled_rates(
    rates: Callable[..., Array], arguments: tuple[Any, ...], **options: Any
) -> Callable[..., Array]:
    """Compile rates for a state, η and arguments of exactly these types."""
    from ensemble_repro.compiling import compiled

    options |= {"nogil": False, "fastmath": False}  # calls are short, and rounding must be exact
    example_state, example_eta = np.zeros(1), 1.0
    function: Any = compiled(rates, example_state, example_eta, *arguments, **options)
    if not hasattr(function, "signatures"):  # numba is switched off
        return rates
    # Take the machine code itself, since checking the types at every call would outlast the call.
    return cast(Callable[..., Array], function.get_overload(*function.signatures))


class System(NamedTuple):
    """Equations, with their learning rate and the state that they have at some time."""

    equations: Equations
    eta: float
    schedule: Schedule
    time: float
    state: Array
    slowest_time: float  # about how long the slowest process takes to show


class Reached(NamedTuple):
    state: Array
    drift: Array | None  # None until it is at rest; then the rates at which logarithms still change


class Solver:
    """Integrates from time 0, by LSODA and, if that gives up, by BDF.

    LSODA turns to an implicit method when that pays, but can miss the moment near a steady state.
    BDF is always implicit, at about three times the cost.

    A student that outgrows its start at once follows powers of t over many decades, each of which
    would take hundreds of steps. It is integrated in s = ln(1 + t/unit) instead.
    """

    def __init__(self, rates: Rates, equations: Equations, state: Array, time_scale: float) -> None:
        self._rates, self._equations, self._time_scale = rates, equations, time_scale
        speed = float(abs(rates(0.0, state)).max())
        self._uses_log_time = SUDDEN < speed * time_scale < math.inf
        if self._uses_log_time:
            self._unit = 1 / speed
            self._rates, self._time_scale = partial(_in_log_time, rates, self._unit), 1.0
        self._spare_methods = [("lsoda", {}), ("vode", {"method": "bdf"})]
        self._ode = self._next_method(0.0, state)

    def state_at(self, time: float) -> Array:
        """Integrate up to a time, which must not be before the last one."""
        if self._uses_log_time:
            time = math.log1p(time / self._unit)
        while time > self._ode.t:
            last_time, last_state = self._ode.t, self._ode.y.copy()
            self._ode.integrate(time)
            if not np.isfinite(self._ode.y).all():  # it has overflowed, so go back
                self._ode = self._next_method(last_time, last_state)
            elif not self._ode.successful():  # it has stalled, so go on from where it is
                self._ode = self._next_method(self._ode.t, self._ode.y.copy())
            else:
                break
        return np.array(self._ode.y)

    def _next_method(self, time: float, state: Array) -> Any:
        """Start the next untried method from this time and state, or give up if none is left."""
        from scipy.integrate import ode

        if not self._spare_methods:
            reason = "the theory's equations cannot be integrated this far at this learning rate"
            raise InputError(f"{reason}; lower the time or eta")
        name, options = self._spare_methods.pop(0)
        equations, rates = self._equations, self._rates

        def jacobian(time: float, state: Array) -> Array:
            return equations.jacobian(partial(rates, time), state)

        # SciPy's first step depends on the end time, and is far too long where nothing moves. So
        # take one that moves the state by √tolerance of itself, and is short beside the time scale.
        allowed = equations.allowed_error(state)
        speed = (abs(rates(time, state)) / allowed).max() * math.sqrt(equations.tolerance)
        first_step = 1 / (speed + 1e3 / self._time_scale)
        solver: Any = ode(rates, jacobian)
        solver.set_integrator(
            name,
            rtol=equations.tolerance,
            atol=equations.atol,
            first_step=max(first_step, 1e-13 * time),  # a shorter one would be lost to rounding
            nsteps=MOST_STEPS,
            **options,
        )
        return solver.set_initial_value(state.copy(), time)


def _in_log_time(rates: Rates, unit: float, s: float, state: Array) -> Array:
    time = unit * math.expm1(min(s, LARGEST_EXPONENT))
    return rates(time, state) * (time + unit)  # which is dt/ds


def follow(system: System, waits: list[float]) -> Iterator[Reached]:
    """Yield where the system is after each of these finite waits, which must be in order."""
    corners = sorted({float(each) for each in system.schedule.corners if each > system.time})
    starts, state = [system.time, *corners], system.state  # the solver starts afresh at each
    corner_waits = [corner - system.time for corner in corners]
    spans = pairwise([0.0, *corner_waits, math.inf])
    yield from [Reached(state, drift=None)] * waits.count(0)
    for start, (begin, end) in zip(starts, spans, strict=True):
        if waits[-1] <= begin:
            return
        within = [wait - begin for wait in waits[bisect(waits, begin) : bisect(waits, end)]]
        stretch = _between_corners(system._replace(time=start, state=state), within, end - begin)
        yield from islice(stretch, len(within))
        if waits[-1] > end:
            state = next(stretch).state  # at the corner


def _between_corners(system: System, waits: list[float], length: float) -> Iterator[Reached]:
    """Yield where the system is after each wait, and then after `length`, at the next corner."""
    factor = system.schedule.piece(system.time)  # of η: a number, or a function of the wait
    rates, learning_time = _rates_under(system, factor), 1 / max(abs(system.eta), LEAST_ETA)
    solver = Solver(rates, system.equations, system.state, time_scale=min(length, learning_time))
    next_check = math.inf if callable(factor) else _first_check(system)  # no rest while η changes
    last_check, checked, drift = 0.0, system.state, None  # `checked` is the state at `last_check`
    for wait in *waits, length:
        while drift is None and next_check < wait:  # on the way, check whether it has come to rest
            before, checked = checked, solver.state_at(next_check)
            last_check, next_check = next_check, next_check * CHECK_GROWTH
            drift = _drift_at_rest(system.equations, before, checked, partial(rates, last_check))
        if drift is None:  # still moving, so integrate
            yield Reached(solver.state_at(wait), drift=None)
        else:  # at rest, so only logarithms still change, at a steady rate
            yield Reached(checked + drift * (wait - last_check), drift)


def _rates_under(system: System, factor: float | Callable[[float], float]) -> Rates:
    """Make the rates at the learning rate η·factor. They raise if the run is to stop."""
    # What the innermost loop needs is looked up once. A memoryview is quicker than an array.
    status, eta = current_status().data, system.eta
    rates_of, arguments = system.equations.rates, system.equations.arguments

    def rates(time: float, state: Array) -> Array:
        if status[SHOULD_STOP]:
            raise StoppedError
        return rates_of(state, eta * (factor(time) if callable(factor) else factor), *arguments)

    return rates


def _first_check(system: System) -> float:
    """Choose when first to check for rest: once the slowest process, if any, would have shown."""
    # At a low rate, it shows after the share η of its time, if the solver can see so small a part.
    share_of_time = min(max(abs(system.eta), VISIBLE * system.equations.tolerance), 1)
    return FIRST_CHECK * share_of_time * system.slowest_time


def _drift_at_rest(
    equations: Equations, before: Array, state: Array, rates: Callable[[Array], Array]
) -> Array | None:
    """Return None if the state still moves, and else the rates of its saturated logarithms."""
    saturation = equations.saturation  # a change beyond this size acts on nothing, and is ignored
    change = np.clip(state, -saturation, saturation) - np.clip(before, -saturation, saturation)
    if not (abs(change) <= RESTING_CHANGE * equations.allowed_error(state)).all():
        return None
    drift = np.where(abs(state) >= saturation, rates(state), 0.0)
    comes_back = (saturation > 0) & (drift * state < 0)  # towards 0, where it will act again
    return None if comes_back.any() else drift
