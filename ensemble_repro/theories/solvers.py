"""SciPy's solvers, for many small systems side by side. Each variable has its own error bound."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array

MOST_STEPS = 8_000
# LSODA's progress is looked at after so many calls, and after each doubling of that.
FIRST_LOOK = 1024


class Problem(NamedTuple):
    rates: Callable[[float, Array], Array]
    state: Array
    size: int  # of one system, which bounds the Jacobian's band
    tolerance: float
    floors: Array
    effort: int  # how many systems' worth of steps it may take


def solve(problem: Problem, times: Array, relaxations: float, may_be_steady: bool) -> Array:
    """The states at these times from 0 on, which span about so many relaxation times.

    LSODA turns implicit when that pays, but can miss the moment near a steady state. BDF
    always is, at about three times the cost.
    """
    # A solver's own first step is far too long where the rates are near 0, and show no scale.
    bounds = problem.floors + problem.tolerance * abs(problem.state)
    haste = np.max(abs(problem.rates(0.0, problem.state)) / bounds) * math.sqrt(problem.tolerance)
    first_step = 1 / (haste + 1e3 * (1 + relaxations) / times[-1])
    for solver in (_bdf,) if may_be_steady and relaxations > 1e4 else (_lsoda, _bdf):
        with warnings.catch_warnings(action="ignore"):
            states = solver(problem, times, first_step)
        if states is not None and np.isfinite(states[-1]).all():
            return states
    raise InputError(
        "the theory's equations cannot be integrated this far at this learning rate; "
        "lower the time or eta"
    )


class _StalledError(Exception):
    pass


def _lsoda(problem: Problem, times: Array, first_step: float) -> Array | None:
    from scipy.integrate import odeint

    calls, look, reached = 0, FIRST_LOOK * problem.effort, 0.0

    def watched(time: float, state: Array) -> Array:
        nonlocal calls, look, reached
        if (calls := calls + 1) == look:
            if time < 3 * reached and time < times[-1] / 3:  # its steps have stopped growing
                raise _StalledError
            look, reached = 2 * look, time
        return problem.rates(time, state)

    settings: dict[str, Any] = {"rtol": problem.tolerance, "atol": problem.floors, "h0": first_step}
    settings |= {"ml": problem.size - 1, "mu": problem.size - 1}
    try:
        states, report = odeint(
            watched,
            problem.state,
            times,
            tcrit=times[-1:],
            tfirst=True,
            full_output=True,
            mxstep=2 * MOST_STEPS * problem.effort,
            **settings,
        )
    except _StalledError:
        return None
    return states if "successful" in report["message"] else None


def _bdf(problem: Problem, times: Array, first_step: float) -> Array | None:
    from scipy.integrate import ode

    settings: dict[str, Any] = {"rtol": problem.tolerance, "atol": problem.floors}
    settings |= {"lband": problem.size - 1, "uband": problem.size - 1}
    solver = ode(problem.rates).set_integrator(
        "vode", method="bdf", first_step=first_step, nsteps=MOST_STEPS * problem.effort, **settings
    )
    solver.set_initial_value(problem.state)
    states = [problem.state]
    for time in times[1:]:
        states.append(solver.integrate(time).copy() if time > solver.t else states[-1])
        if not solver.successful():
            return None
    return np.array(states)
