"""Following one system of differential equations through time, with SciPy's solvers.

Each system has a solver of its own, so its accuracy and its fate depend on no other. A wait is a
time counted from the system's start. A corner is a time at which the schedule jumps or bends.

Some variables are logarithms, such as that of a length. Beyond some size a logarithm is saturated:
it affects no rate. A state is at rest if only saturated ones change. Their rates are its drift.
"""

import math
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.schedules import Schedule
from ensemble_repro.status import SHOULD_STOP, current_status

# A state is at rest if it changes by less than so many tolerances while the time grows fourfold.
RESTING_CHANGE, CHECK_GROWTH = 10, 4
FIRST_CHECK = 10  # for rest, in units of the slowest time, by when any motion has shown
LEAST_ETA = 1e-30  # takes the place of 0 in a division
# A start is sudden if the state changes so many times as fast as the learning rate would suggest.
SUDDEN = 100
LARGEST_EXPONENT = 700
NUDGE = 1e-8  # of a variable, as a share of its size, to find the Jacobian
MOST_STEPS = 10_000  # that one solver may take at a time

RatesAtTime: TypeAlias = Callable[[float, Array], Array]  # the rates, from the time and the state


class DivergedError(Exception):
    """Raised by rates that grow without bound in a finite time. Its argument is the final state."""


class SolverError(InputError):
    """No method of integration gets any further."""


class Equations(NamedTuple):
    """The equations d(state)/dt = rates(state, η, *arguments), and how well to solve them."""

    rates: Callable[..., Array]
    arguments: tuple[Any, ...]
    tolerance: float  # relative
    atol: Array  # each variable's absolute tolerance
    # Each variable's size where it is near 0. A solver's own Jacobian would nudge it by too little
    # to survive rounding, and the solution could then run away unnoticed.
    least_size: Array
    # The size at which each logarithm is saturated, or 0 if it never acts. Others have inf.
    saturation: Real = math.inf
    # Whether a state is so near its end that the limit need not be followed further.
    has_ended: Callable[[Array], bool] | None = None

    def allowed_error(self, state: Array) -> Array:
        return self.atol + self.tolerance * abs(state)  # an absolute part and a relative one

    def at(self, eta: float, state: Array) -> Array:
        """Compute the rates, in an array that the next call may overwrite."""
        return self.rates(state, eta, *self.arguments)

    def jacobian(self, rates: RatesAtTime, time: float, state: Array) -> Array:
        """Compute ∂rate_i/∂state_k as [i, k], by nudging one variable at a time."""
        unnudged = rates(time, state).copy()
        steps = NUDGE * np.maximum(abs(state), self.least_size)  # so that 0 is nudged too
        changes = np.array([rates(time, nudged) - unnudged for nudged in state + np.diag(steps)])
        return changes.T / steps


def compiled_rates(
    rates: Callable[..., Array], arguments: tuple[Any, ...], **options: Any
) -> Callable[..., Array]:
    """Compile rates for a state, η and arguments of exactly these types."""
    from ensemble_repro.compiling import compiled

    options |= {"fastmath": False}  # rounding must be exact
    example_state, example_eta = np.zeros(1), 1.0
    function: Any = compiled(rates, example_state, example_eta, *arguments, **options)
    if not hasattr(function, "signatures"):  # numba is switched off
        return rates
    # Take the machine code itself, since checking the types at every call would outlast the call.
    return function.get_overload(*function.signatures)


class System(NamedTuple):
    """Equations, with their learning rate and the state that they have at some time."""

    equations: Equations
    eta: float
    schedule: Schedule
    time: float
    state: Array
    slowest_time: float  # about how long the slowest process takes


class Reached(NamedTuple):
    state: Array
    is_at_rest: bool = False
    drift: Real = 0.0


class Solver:
    """Integrates from time 0, by LSODA and, if that gives up, by BDF.

    LSODA turns to an implicit method when that pays, but can miss the moment near a steady state.
    BDF is always implicit, at about three times the cost.

    A student that outgrows its start at once follows powers of t over many decades, each of which
    would take hundreds of steps. It is integrated in s = ln(1 + t/unit) instead.
    """

    def __init__(self, rates: RatesAtTime, equations: Equations, state: Array, time_scale: float):
        """Start at `state`. `time_scale` is about how long it would normally take to change."""
        self._rates, self._equations, self._time_scale = rates, equations, time_scale
        speed = float(abs(rates(0.0, state)).max())  # of the fastest variable, at time 0
        self._uses_log_time = SUDDEN < speed * time_scale < math.inf  # far faster than normal
        if self._uses_log_time:
            self._unit = 1 / speed  # the time in which the start changes by 1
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
            raise SolverError(f"{reason}; lower the time or eta")
        name, options = self._spare_methods.pop(0)
        solver: Any = ode(self._rates, partial(self._equations.jacobian, self._rates))
        accuracy = {"rtol": self._equations.tolerance, "atol": self._equations.atol}
        first_step = self._first_step(time, state)
        solver.set_integrator(name, first_step=first_step, nsteps=MOST_STEPS, **accuracy, **options)
        return solver.set_initial_value(state.copy(), time)

    def _first_step(self, time: float, state: Array) -> float:
        """Choose a short first step. SciPy's grows with the end time, if nothing moves at first."""
        tolerance = self._equations.tolerance
        sizes = self._equations.allowed_error(state) / tolerance
        speed = (abs(self._rates(time, state)) / sizes).max()
        # Move no variable by over √tolerance of its size, and take 1000 steps for the time scale.
        steps_per_time = speed / math.sqrt(tolerance) + 1e3 / self._time_scale
        return max(1 / steps_per_time, 1e-13 * time)  # a shorter one would be lost to rounding


def _in_log_time(rates: RatesAtTime, unit: float, s: float, state: Array) -> Array:
    """Compute d(state)/ds, where s = ln(1 + time/unit)."""
    time = unit * math.expm1(min(s, LARGEST_EXPONENT))
    return rates(time, state) * (time + unit)  # which is dt/ds


class Path:
    """Follows a system through ever longer, finite waits. It starts afresh at each corner."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._corners = sorted({each for each in system.schedule.corners if each > system.time})
        self._stretch = _Stretch(system, self._corners)
        self._wait_before_stretch = 0.0

    def after(self, wait: float) -> Reached:
        """Find the state after this wait. A stretch is the time from one corner to the next."""
        while self._corners and self._corners[0] - self._system.time < wait:
            corner = float(self._corners.pop(0))
            state = self._stretch.after(self._stretch.length).state
            self._stretch = _Stretch(self._system._replace(time=corner, state=state), self._corners)
            self._wait_before_stretch = corner - self._system.time
        return self._stretch.after(wait - self._wait_before_stretch)


class _Stretch:
    """Follows a system up to the next corner, and stops integrating once it is at rest."""

    def __init__(self, system: System, later_corners: list[Any]) -> None:
        self.length = later_corners[0] - system.time if later_corners else math.inf
        factor = system.schedule.piece(system.time)  # it multiplies η, up to the next corner
        self._system, self._rates = system, _rates_under(system, factor)
        eta_changes = callable(factor)  # a function of the wait; if so, never check for rest
        self._next_check = math.inf if eta_changes else FIRST_CHECK * system.slowest_time
        self._checked = Reached(system.state)  # what the last check found

    @cached_property
    def _solver(self) -> Solver:
        time_scale = min(self.length, 1 / max(abs(self._system.eta), LEAST_ETA))
        return Solver(self._rates, self._system.equations, self._system.state, time_scale)

    def after(self, wait: float) -> Reached:
        """Integrate up to this wait, checking for rest on the way. From rest, just extrapolate."""
        if wait == 0:
            return Reached(self._system.state)
        while self._next_check < wait and not self._checked.is_at_rest:
            self._checked = self._check_for_rest(self._next_check)
            self._next_check *= CHECK_GROWTH
        if not self._checked.is_at_rest:
            return Reached(self._solver.state_at(wait))
        since_check = wait - self._next_check / CHECK_GROWTH
        return self._checked._replace(state=self._checked.state + self._checked.drift * since_check)

    def _check_for_rest(self, wait: float) -> Reached:
        """Integrate up to this wait, and see whether anything has moved since the last check."""
        equations, state = self._system.equations, self._solver.state_at(wait)
        limits = -equations.saturation, equations.saturation  # a change beyond these is ignored
        change = state.clip(*limits) - self._checked.state.clip(*limits)
        if not (abs(change) <= RESTING_CHANGE * equations.allowed_error(state)).all():
            return Reached(state)
        drift = np.where(abs(state) >= equations.saturation, self._rates(wait, state), 0.0)
        can_act, drifts_towards_0 = equations.saturation > 0, drift * state < 0
        if (can_act & drifts_towards_0).any():  # such a logarithm will not stay saturated
            return Reached(state)
        return Reached(state, is_at_rest=True, drift=drift)


def _rates_under(system: System, factor: float | Callable[[float], float]) -> RatesAtTime:
    """Make the rates at the learning rate η·factor. They raise if the run is to stop."""
    # Look up once what the innermost loop needs. `status` holds the run's flags, in a quick view.
    status, eta = current_status.get().data, system.eta
    rates_of, arguments = system.equations.rates, system.equations.arguments

    def rates(time: float, state: Array) -> Array:
        if status[SHOULD_STOP]:
            raise CancelledError
        return rates_of(state, eta * (factor(time) if callable(factor) else factor), *arguments)

    return rates
