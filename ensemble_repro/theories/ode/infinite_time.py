"""The limit of one system of differential equations as the time goes to infinity."""

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.schedules import Power
from ensemble_repro.theories.ode.solver import Equations, Reached, Solver, System, follow

# A limit is sought at so many late times, called horizons, each so many times as late as the last.
HORIZONS, HORIZON_GROWTH = 10, 1e3
# A relative change that counts as none, unless the integration's own error is larger.
NO_CHANGE = 1e-9
# A logarithm that keeps growing gains at least this much between two horizons. Less may be noise.
LEAST_GAIN = 0.01
# A value counts as 0 within so many of its absolute tolerances.
NO_SIZE = 1e4


def limit_of(system: System) -> Reached:
    """Follow the system to ever further horizons, until it rests or its limit can be summed.

    A logarithm may then be infinite, and its drift says how fast it goes on changing.
    """
    equations, states = system.equations, []
    if isinstance(system.schedule, Power) and system.schedule.power > 1:
        return Reached(_limit_under_fast_decay(system, system.schedule), drift=None)
    horizons = system.slowest_time * HORIZON_GROWTH ** np.arange(1.0, HORIZONS + 1)
    try:
        for stage, (state, drift) in enumerate(follow(system, horizons.tolist())):
            states.append(state)
            if equations.has_ended(state):
                return Reached(state, drift=None)
            if drift is not None:  # it is at rest, but whatever drifts goes on to ±∞
                resting, drifting = _tiny_to_zero(equations, state), np.copysign(np.inf, drift)
                return Reached(np.where(drift == 0, resting, drifting), drift)
            last_wait = horizons[stage] - horizons[stage - 1]
            if stage > 0 and (found := _extrapolated(equations, states, last_wait)):
                return found
    except InputError as error:
        if error.key:  # the fault is a parameter's, and not the solver's
            raise
    raise InputError(
        "learning settles too slowly here, or never, for its limit to be found; "
        "give a finite time in place of inf"
    )


def _tiny_to_zero(equations: Equations, state: Array) -> Array:
    """Set to 0 what cannot be told from it."""
    return np.where(abs(state) <= NO_SIZE * equations.atol, 0.0, state)


def _extrapolated(equations: Equations, states: list[Array], last_wait: float) -> Reached | None:
    """Find the limit from the states at the horizons so far, or None if it is too early to tell.

    A variable may be still. Or it may follow a power law, whose changes from horizon to horizon are
    a geometric series. Or, if it is a logarithm, it may keep growing.
    """
    state, change = states[-1], states[-1] - states[-2]
    is_logarithm = np.isfinite(equations.saturation)
    size = np.where(is_logarithm, 1.0, abs(state))
    allowed = max(NO_CHANGE, 30 * equations.tolerance) * size + 100 * equations.atol
    is_still = abs(change) <= allowed
    if len(states) < 4:  # too few to compare two estimates of a series
        return Reached(_tiny_to_zero(equations, state), None) if is_still.all() else None
    ratio, estimate = _geometric_series(*states[-3:])
    _, earlier_estimate = _geometric_series(*states[-4:-1])
    is_series = ~is_still & (abs(ratio) < 0.5)
    vanishes = is_series & ~is_logarithm & (abs(estimate) < 0.02 * abs(state))
    converges = is_series & (abs(estimate - earlier_estimate) <= 10 * allowed)
    grows = is_logarithm & (abs(change) > LEAST_GAIN) & (ratio > 0.99)
    if not (is_still | vanishes | converges | grows).all():
        return None
    limit = np.select([vanishes, converges, grows], [0.0, estimate, change * np.inf], state)
    grows_steadily = grows & (ratio > 0.99 * HORIZON_GROWTH)  # in proportion to the time
    drift = np.where(grows_steadily, change / last_wait, 0.0)
    return Reached(_tiny_to_zero(equations, limit), drift)


def _geometric_series(first: Array, second: Array, third: Array) -> tuple[Array, Array]:
    """Return the ratio of two successive changes, and the limit if all later ones have it too."""
    ratio = (third - second) / (second - first)
    return ratio, third + (third - second) * ratio / (1 - ratio)


def _limit_under_fast_decay(system: System, schedule: Power) -> Array:
    """Integrate to t = inf where η has the factor (1 + t/τ)^−p, with p > 1.

    The integral of that from t on is τ/(p − 1)·factor^(1 − 1/p), which is finite. The share of
    it that has been used, from 0 to 1, takes the place of the time: dt = integral/factor·d(share).
    """
    first_factor, power = float(schedule.smooth(system.time)), float(schedule.power)
    integral = float(schedule.tau) / (power - 1) * first_factor ** (1 - 1 / power)
    if integral * system.eta == 0:
        return system.state

    def in_share(share: float, state: Array) -> Array:
        share_left = max(1 - share, 0)  # = (factor/first_factor)^(1 − 1/p)
        factor = max(first_factor * share_left ** (power / (power - 1)), 1e-100)
        return np.asarray(system.equations.at(system.eta * factor, state) * (integral / factor))

    time_scale = min(1, 1 / abs(system.eta * integral))
    return Solver(in_share, system.equations, system.state, time_scale).state_at(1.0)
