"""The limit of one system of differential equations as the time goes to infinity.

The system is followed to ever later times, called horizons. A variable that is a logarithm, such as
that of a length, may go to ±∞. If it does so at a steady rate, that rate is its drift.
"""

import math
from contextlib import suppress

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.schedules import Power
from ensemble_repro.theories.ode.solver import Equations, Path, Reached, Solver, SolverError, System

HORIZONS, HORIZON_GROWTH = 10, 1e3  # their number, and the ratio of each to the one before
# A change counts as none within this share, or within so many of the solver's tolerances.
NO_CHANGE, RELATIVE_TOLERANCES, ABSOLUTE_TOLERANCES = 1e-9, 30, 100
NO_SIZE = 1e4  # a value counts as 0 within so many of its absolute tolerances
# A logarithm that keeps growing gains at least this much between two horizons. Less may be noise.
LEAST_GAIN = 0.01
NEARLY_1, NEARLY_0 = 0.99, 0.02
LEAST_FACTOR = 1e-100  # of a schedule; it takes the place of 0 in a division


def limit_of(system: System) -> Reached:
    """Follow the system from horizon to horizon, until it rests or can be extrapolated."""
    if isinstance(system.schedule, Power) and system.schedule.power > 1:
        return Reached(_limit_under_fast_decay(system, system.schedule))
    equations, path, states = system.equations, Path(system), []
    with suppress(SolverError):
        for stage in range(1, HORIZONS + 1):
            horizon = system.slowest_time * HORIZON_GROWTH**stage
            state, is_at_rest, drift = path.after(horizon)
            if equations.has_ended and equations.has_ended(state):  # it is as good as at its limit
                return Reached(state)
            states.append(state)
            if is_at_rest:  # but whatever drifts goes on to ±∞
                limit = np.where(drift == 0, state, np.copysign(np.inf, drift))
            else:
                limit, drift = _extrapolated(equations, np.array(states), horizon)
            if not np.isnan(limit).any():  # NaN marks a limit that is not yet clear
                is_tiny = abs(limit) <= NO_SIZE * equations.atol
                return Reached(np.where(is_tiny, 0.0, limit), drift=drift)
    reason = "learning settles too slowly here, or never, for its limit to be found"
    raise InputError(f"{reason}; give a finite time in place of inf")


def _extrapolated(equations: Equations, states: Array, horizon: float) -> tuple[Array, Array]:
    """Find each variable's limit and drift from `states`, which is [horizon so far, variable]."""
    # Only a logarithm has a finite `saturation`, the size beyond which it affects no rate.
    is_logarithm = np.broadcast_to(equations.saturation, len(states[-1])) < math.inf
    share = max(NO_CHANGE, RELATIVE_TOLERANCES * equations.tolerance)
    sizes = np.where(is_logarithm, 1.0, abs(states[-1]))
    noise = share * sizes + ABSOLUTE_TOLERANCES * equations.atol  # a smaller change is none
    limit, drift = np.zeros((2, len(sizes)))
    for i, values in enumerate(states.T):
        limit[i] = _limit_of_variable(values, is_logarithm[i], noise[i])
        if math.isinf(limit[i]):
            drift[i] = _steady_rate(values, horizon)
    return limit, drift


def _steady_rate(values: Array, horizon: float) -> float:
    """Find the rate of a variable that grows in proportion to the time, or 0 if it is slower."""
    earlier_gain, gain = np.diff(values[-3:])  # at a steady rate, gains grow as the horizons do
    last_wait = horizon - horizon / HORIZON_GROWTH
    return gain / last_wait if gain / earlier_gain > NEARLY_1 * HORIZON_GROWTH else 0.0


def _limit_of_variable(values: Array, is_logarithm: bool, noise: float) -> float:
    """Find one variable's limit from its values at the horizons, or NaN if it is not yet clear."""
    last = values[-1]
    change = last - values[-2] if len(values) > 1 else math.inf
    if abs(change) <= noise:  # it is still
        return last
    if len(values) < 4:  # too few to compare two estimates of a series
        return math.nan
    # Under a power law, the changes from horizon to horizon are a geometric series.
    ratio, estimate = _geometric_series(*values[-3:])
    _, earlier_estimate = _geometric_series(*values[-4:-1])
    if is_logarithm and abs(change) > LEAST_GAIN and ratio > NEARLY_1:  # it keeps growing
        return math.copysign(math.inf, change)
    if abs(ratio) >= 1 / 2:  # the series falls too slowly to be trusted
        return math.nan
    if not is_logarithm and abs(estimate) < NEARLY_0 * abs(last):  # it is on its way to 0
        return 0.0
    estimates_agree = abs(estimate - earlier_estimate) <= 10 * noise
    return estimate if estimates_agree else math.nan


def _geometric_series(first: float, second: float, third: float) -> tuple[float, float]:
    """Return the ratio of two successive changes, and the limit if all later ones have it too."""
    ratio = (third - second) / (second - first)
    return ratio, third + (third - second) * ratio / (1 - ratio)


def _limit_under_fast_decay(system: System, schedule: Power) -> Array:
    """Integrate to t = inf where η has the factor (1 + t/τ)^−p, with p > 1.

    From any time to inf, the factor has the finite integral τ/(p − 1)·factor^(1 − 1/p). So in place
    of the time we use the share of that integral that has passed, which runs from 0 to 1. Then
    factor = first_factor·(1 − share)^(p/(p − 1)), and dt = integral/factor·d(share).
    """
    p, first_factor = schedule.power, (1 + system.time / schedule.tau) ** -schedule.power
    integral = float(schedule.tau / (p - 1) * first_factor ** (1 - 1 / p))
    if integral * system.eta == 0:
        return system.state

    def rates_in_share(share: float, state: Array) -> Array:
        factor = max(float(first_factor * max(1 - share, 0) ** (p / (p - 1))), LEAST_FACTOR)
        return system.equations.at(system.eta * factor, state) * (integral / factor)

    time_scale = min(1, 1 / abs(system.eta * integral))
    return Solver(rates_in_share, system.equations, system.state, time_scale).state_at(1.0)
