"""Schedules that are typed as formulas."""

import pickle
from math import exp, inf, pi, sqrt

import numpy as np
import pytest
from keywords import read_points

import ensemble_repro as er
from ensemble_repro import InputError, theory
from ensemble_repro.learning import batches

T = "time-domain"
GIVEN = {"eta": 0.8, "sigma_B2": 0.3, "t_end": 6, "K": 3}
LEARNERS = [
    (T, {}),
    (T, {"N": 7}),
    (T, {"N": 7, "K": inf, "ema_time": 2}),
    (T, {"rule": "perceptron", "averaging": "weights"}),
    ("regression", {"N": 7, "spectrum": 1}),
    ("committee", {"K": 2, "M": 2, "R_0": 0.3}),
]
# Each formula, with the same schedule in other words.
TWINS = {
    "(1 + t/tau)^-power": {"schedule": "power", "tau": 2, "power": 0.7},
    "(1 + cos(pi*min(t/tau, 1)))/2": {"schedule": "cosine", "tau": 4},
    "1 - t/t_end": {"schedule": "linear", "tau": 6},
    "min(t, 1) - 0.9*(t >= 3)": {"schedule": [[0, 0], [1, 1], [3, 1], [3, 0.1]]},
}


def schedule_of(formula, **given):
    model, points = read_points(T, {"eta": 1, "schedule": formula, **given})
    [(_, ensemble)] = model.ensembles(points)
    return ensemble.schedule


@pytest.mark.parametrize(("model", "given"), LEARNERS)
def test_a_formula_gives_what_the_named_schedule_does(model, given):
    for formula, named in TWINS.items():
        used = {name: value for name, value in named.items() if name in formula}
        found = theory(model, **GIVEN | given, **used, schedule=formula)
        wanted = theory(model, **GIVEN | given, **named)
        assert found["eps_g"] == pytest.approx(wanted["eps_g"], rel=1e-7), formula


@pytest.mark.parametrize(
    ("formula", "area"),
    [
        ("1000*(500 < t < 500.001)", 1),
        ("1000*(abs(t - 500.3) < 0.0005)", 1),
        ("1000*((t - 500.3)^2 < 0.0005^2)", 1),
        ("1000*max(0, 1 - abs(t - 500.3)/0.001)", 1),
        ("1000*exp(-((t - 500.3)/0.001)^2)", sqrt(pi)),
        ("100*(t/10 - floor(t/10) < 1e-5)", 1),
        ("100*(sin(t/100) > cos(1e-5))", 0.4),
        ("(t/500*exp(1)*exp(-t/500))^8000/20", 25 * sqrt(2 * pi / 8000) * exp(1 / 96_000)),
        ("exp(-(t/1e-3)^2)*1000", sqrt(pi) / 2),
    ],
)
def test_no_pulse_is_stepped_over(formula, area):
    """Under the gradient rule, A·J = 1 − exp(−∫η dt)."""
    found = theory(T, eta=1e-3, t=1000, schedule=formula)
    assert -np.log1p(-found["R"] * found["l"]) == pytest.approx(1e-3 * area, rel=1e-6)


@pytest.mark.parametrize("N", [{}, {"N": 10}])
@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("1/t", "is not finite at t = 0;"),
        ("sqrt(1 - t/4.3)", r"is not finite at t = 4\.3;"),
        ("1/sqrt(abs(t - 1.7))", r"is not finite at t = 1\.7;"),
        ("1/(t*t - 2)^2", r"at t = 1\.41421;"),
        ("1 - t/4.3", r"is negative at t = 4\.3;"),
        ("1 + sin(1e5*t)", "is past the limit"),
    ],
)
def test_a_factor_that_cannot_be_used_is_refused_with_its_time(formula, message, N):
    with pytest.raises(InputError, match=f"schedule: .*{message}"):
        theory("regression" if N else T, eta=0.5, t=6, schedule=formula, **N)


@pytest.mark.parametrize("given", [{"t": inf}, {"t_end": inf}, {"t": 1, "dt": 1, "K": inf}])
def test_an_infinite_time_is_refused(given):
    with pytest.raises(InputError, match="infinite time"):
        theory(T, eta=1, schedule="1/(1 + t)", **given)


def test_only_regression_has_an_N_for_its_formula():
    with pytest.raises(InputError, match="N is infinite in the theory"):
        theory(T, eta=1, t=1, N=10, schedule="min(1, t*N/5)")
    warm_up = theory("regression", eta=1, t=1, N=10, schedule=[[0, 0], [0.5, 1]])
    assert theory("regression", eta=1, t=1, N=10, schedule="min(1, t*N/5)") == pytest.approx(
        warm_up
    )


@pytest.mark.parametrize(
    "formula", ["sqrt(min(1, 1 - (t - 0.7*t_end)/(0.3*t_end)))", "cos(pi/2*t/t_end)"]
)
def test_rounding_does_not_spoil_the_end_of_a_cooldown(formula):
    t_end = np.linspace(0.1, 10, 60)
    assert schedule_of(formula, t_end=t_end).factor(t_end) == pytest.approx(0, abs=1e-7)
    assert np.isfinite(theory(T, eta=1, t_end=t_end, K=3, schedule=formula)["eps_g"]).all()


@pytest.mark.parametrize(("model", "given"), LEARNERS)
def test_a_sweep_of_the_budget_may_start_at_0(model, given):
    given = GIVEN | given | {"t_end": np.array([0, 1])}
    found = theory(model, schedule="1 - sqrt(t/t_end)", **given)["eps_g"]
    assert found[0] == pytest.approx(theory(model, **given)["eps_g"][0])


def test_a_pulse_with_a_flat_top_and_no_break_is_found():
    formula = "tanh(100*(t/500*exp(1)*exp(-t/500))^8000)"
    t = np.linspace(450, 550, 10_001)
    area = np.trapezoid(np.tanh(100 * (t / 500 * np.exp(1 - t / 500)) ** 8000), t)
    found = theory(T, eta=1e-3, t=1000, schedule=formula)
    assert -np.log1p(-found["R"] * found["l"]) == pytest.approx(1e-3 * area, rel=1e-6)


def test_a_term_that_overflows_does_no_harm():
    step = theory(T, eta=1, t=9, schedule=[[5, 1], [5, 0]])
    assert theory(T, eta=1, t=9, schedule="1/(1 + exp(1e7*(t - 5)))") == pytest.approx(step)


def test_the_budget_is_the_last_brothers_time_however_that_is_given():
    given = {"eta": 1, "K": 3, "sigma_B2": 0.2, "schedule": "1 - sqrt(t/t_end)"}
    assert theory(T, t=2, dt=2, **given) == pytest.approx(theory(T, t_end=6, **given))


def test_points_with_the_same_constants_share_a_schedule():
    tau, t = np.array([2.0, 2, 5]), np.array([1.0, 2, 4])
    batch = schedule_of("sqrt(1 - t/tau)", tau=tau, t=t)
    first, second, third = (batches.take(batch, row) for row in range(3))
    assert first == second == pickle.loads(pickle.dumps(first))
    assert len({first, second, third}) == len({repr(first), repr(second), repr(third)}) == 2
    assert repr(first) != repr(schedule_of("1 - t/tau", tau=2, t=2))
    together = theory(T, eta=1, schedule="sqrt(1 - t/tau)", tau=tau, t=t)["eps_g"]
    for a, b, found in zip(tau, t, together, strict=True):
        assert found == pytest.approx(
            theory(T, eta=1, schedule="sqrt(1 - t/tau)", tau=a, t=b)["eps_g"]
        )


def test_a_rate_too_high_for_N_is_refused_at_the_formulas_peak():
    with pytest.raises(InputError, match="eta: at t=5: with the schedule's factor"):
        theory(T, eta=1, t=[1, 5], N=10, schedule="1 + 20*(2 < t < 2.3)")


@pytest.mark.parametrize("engine", ["overlap", "direct"])
def test_a_simulation_follows_the_formula(engine):
    found = er.check(
        {
            "model": T,
            "variables": {"share": 0.5},
            "parameters": {
                "eta": 1,
                "sigma_B2": 0.3,
                "schedule": "min(1, sqrt((1 - t/t_end)/share))",
            },
            "x": {"t_end": [1, 3, 8]},
            "simulation": {"N": 50, "runs": 200, "engine": engine},
        }
    )
    assert found.passed, found.problems
