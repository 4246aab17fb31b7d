"""Schedules, decay, starts and equal budgets under the gradient rule; and the best rate."""

from math import inf

import numpy as np
import pytest
from keywords import read_points
from reference_rules import schedules
from scipy.integrate import solve_ivp
from scipy.optimize import minimize_scalar

from ensemble_repro import InputError, theory
from ensemble_repro.models import MODELS
from ensemble_repro.spec.points.idle import _why_idle

T, E, SPACE = "time-domain", "ensemble-teachers", "space-domain"
SCHEDULES = schedules()
NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.3}


def stepped_error(given, factor, times, C, teachers, noises, students):
    """The mean Gram matrix of A, the teachers, two students and their snapshots, step by step."""
    N, fixed, one, other = given["N"], len(teachers), len(teachers), len(teachers) + 1
    along = np.vstack([np.eye(fixed), np.eye(1, fixed).repeat(2, 0) * given["l_0"] * given["R_0"]])
    G = along @ teachers @ along.T
    G[[one, other], [one, other]] += given["l_0"] ** 2 * (1 - given["R_0"] ** 2)
    stops, fourth = [round(t * N) for t in times], 1 + 2 / N * (given["inputs"] == "gaussian")
    shared = 1 - (given.get("examples") == "own") * (1 - np.eye(2))
    for step in range(stops[-1] + 1):
        for _ in range(stops.count(step)):
            G = G[np.ix_(*[[*range(len(G)), one, other]] * 2)]
        eta, outcomes = given["eta"] * factor(step / N), []
        at_random = given.get("order") == "random"
        for k in range(1, fixed) if at_random else [1 + step % (fixed - 1)]:
            miss = np.eye(len(G))[k] - np.eye(len(G))[[one, other]]
            move = np.eye(len(G))
            move[[one, other]] += eta / N * (miss - given["weight_decay"] * move[[one, other]])
            noise = noises[k - 1] + given["sigma_J2"] * np.eye(2)
            luck = eta**2 / N * ((fourth - 1 / N) * miss @ G @ miss.T + noise)
            outcomes.append(move @ G @ move.T)
            outcomes[-1][one : other + 1, one : other + 1] += luck * shared
        G = np.mean(outcomes, axis=0)
    first, second = slice(other + 1, None, 2), slice(other + 2, None, 2)
    l2 = C @ (G[first, first] / students + G[first, second] * (1 - 1 / students)) @ C
    return (1 - 2 * G[0, first] @ C + l2 + given["sigma_J2"]) / 2


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("model", [T, E, SPACE])
def test_the_exact_mean_follows_the_recursion_with_everything_at_once(model, schedule):
    rng = np.random.default_rng(list(f"{model}{schedule}".encode()))
    for _ in range(3):
        given = {"eta": rng.uniform(0.2, 1.2), "N": int(rng.choice([4, 13])), "sigma_J2": 0.3}
        given |= {
            "weight_decay": rng.choice([0, 0.4]),
            "l_0": 2 * rng.random(),
            "R_0": rng.random(),
        }
        given |= {"inputs": rng.choice(["gaussian", "binary"]), "averaging": "weights"}
        given |= SCHEDULES[schedule][0] | {"t_end": 3.1}
        C, times, teachers, noises = rng.random(2), [0.8, 3.1], np.ones((2, 2)), [0.2]
        if model == SPACE:
            given |= {"K": 5, "examples": rng.choice(["shared", "own"]), "sigma_B2": 0.2}
            C, times = np.ones(1), [3.1]
        elif model == T:
            given |= {"K": 2, "t": 0.8, "weights": C.tolist(), "sigma_B2": 0.2}
        else:
            R, noises = np.array([1, 0.9, 0.4, 0.6]), [0, 1, 0.2]
            teachers = np.outer(R, R) + np.diag(1 - R**2)
            given |= {"K": 3, "R_B": R[1:].tolist(), "q": "independent", "sigma_B2": noises}
            given |= {"brothers": 2, "dt": 2.3, "weights": C.tolist(), "sigma_A2": 0.2}
            given |= {"order": rng.choice(["in-turn", "random"])}
        factor = SCHEDULES[schedule][1].get("factor", lambda t: 1)
        wanted = stepped_error(
            given, factor, times, C, teachers, noises, 5 if model == SPACE else 1
        )
        assert theory(model, **given)["eps_g"] == pytest.approx(wanted + 0.1, rel=1e-11)


def test_the_optimal_schedule_follows_its_own_equation():
    given = {"eta": 1, "t": 50, "schedule": "optimal"}
    assert theory(T, sigma_B2=0.5, **given)["eps_g"] - 0.25 == pytest.approx(0.005549, abs=5e-7)
    w = solve_ivp(lambda _, w: -(w**2) / (w + 0.5), (0, 50), [3.8], rtol=1e-12, atol=1e-14).y[0, -1]
    assert theory(T, l_0=2, R_0=0.3, **NOISY, **given)["eps_g"] == pytest.approx(
        (w + 0.5) / 2, 1e-9
    )
    assert theory(T, **given)["eps_g"] == pytest.approx(np.exp(-50), rel=1e-8, abs=0)


@pytest.mark.parametrize("rule", ["gradient", "perceptron"])
def test_a_short_burst_is_not_stepped_over(rule):
    burst = [[700, 0], [700, 1], [700.01, 1], [700.01, 0]]
    found = theory(T, rule=rule, eta=1, t=1e5, schedule=burst)
    assert found == pytest.approx(theory(T, rule=rule, eta=1, t=0.01), rel=1e-8)


@pytest.mark.parametrize(
    ("given", "times"),
    [
        ({"t": 2}, [2, 4, 6, 8]),
        ({"dt": 1}, [5, 6, 7, 8]),
        ({}, [2, 4, 6, 8]),
        ({"t": 0}, [0, 8 / 3, 16 / 3, 8]),
        ({"t": 2, "K": 1}, [8]),
    ],
)
def test_t_end_places_the_brothers(given, times):
    found = theory(T, eta=0.3, t_end=8, **NOISY, **{"K": 4} | given)
    assert found == pytest.approx(theory(T, eta=0.3, times=times, **NOISY))


def test_the_continuous_average_is_that_of_polyak_and_ruppert():
    """Whatever the rate, its excess error tends to S/2t; here the next term is of order 1/t."""
    t, eta = 1e6, np.array([0.3, 1, 1.5])
    excess = theory(T, eta=eta, K=inf, t_end=t, sigma_B2=0.5)["eps_g"] - 0.25
    assert excess == pytest.approx(0.5 / ((2 - eta) * t), rel=1e-4)


def test_own_examples_average_away_what_shared_ones_leave():
    given = {"eta": 1, "t": inf, "sigma_B2": 0.5, "sigma_J2": 0.5, "K": np.array([1, 4, inf])}
    own, in_time = theory(SPACE, examples="own", **given), theory(T, dt=inf, **given)
    assert own["eps_g"] == pytest.approx(in_time["eps_g"])
    assert theory(SPACE, **given)["eps_g"][-1] == pytest.approx(2 * own["eps_g"][-1])


@pytest.mark.parametrize(
    ("model", "given"),
    [
        (T, {"t": 50, "sigma_B2": 0.5}),
        (T, {"t": 1e5, "sigma_B2": 0.5}),
        (T, {"t": 30, "sigma_B2": 0.5, "schedule": "linear", "tau": 30}),
        (T, {"t": 50, "sigma_B2": 0.5, "schedule": "power", "tau": 0.01, "power": 0.5}),
        (T, {"t_end": 20, "K": 5, "weights": "optimal", **NOISY}),
        (T, {"t_end": 20, "K": inf, "weight_decay": 0.1, **NOISY}),
        (T, {"t": 300, "rule": "perceptron", "sigma_B2": 0.2}),
        ("committee", {"t": 10, "K": 1, "M": 1}),
    ],
)
def test_the_optimal_rate_is_the_best_of_all(model, given):
    found, rates = theory(model, eta="optimal", **given), np.geomspace(1e-6, 50, 120)
    rates = rates[rates < 2] if "weights" in given else rates
    lowest = theory(model, eta=rates, **given)["eps_g"].argmin()
    best = minimize_scalar(
        lambda eta: theory(model, eta=eta, **given)["eps_g"],
        bounds=rates[[lowest - 1, lowest + 1]],
        options={"xatol": 1e-5 * rates[lowest]},
    )
    assert found["eta"] == pytest.approx(best.x, rel=3e-4)
    assert found["eps_g"] == pytest.approx(best.fun, rel=1e-7)


def test_rates_that_lie_decades_apart_are_integrated_together_as_they_are_alone():
    given = {"t": 1e4, "sigma_B2": 0.5, "schedule": "linear", "tau": 1e4}
    rates = np.geomspace(1e-6, 1.58, 32)
    alone = [theory(T, eta=eta, **given)["eps_g"] for eta in rates[10::10]]
    assert theory(T, eta=rates, **given)["eps_g"][10::10] == pytest.approx(alone, rel=1e-9)


def test_many_optimal_weights_meet_the_conditions_of_a_minimum():
    given = {"eta": 1, "t": 0, "dt": 0.2, "K": 60, "averaging": "weights", **NOISY}
    found = theory(T, weights="optimal", **given)
    C = np.array(found["chosen_weights"], dtype=float)
    assert (C == 0).any() and C.min() == 0
    for k in range(0, 60, 3):
        for nudge in 1e-4, -min(1e-4, C[k]):
            other = (C + nudge * np.eye(60)[k]).tolist()
            assert theory(T, weights=other, **given)["eps_g"] >= found["eps_g"] - 1e-15


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"t": 1, "dt": 1, "t_end": 5}, "leave out t or dt"),
        ({"t": 6, "t_end": 5}, "at most t_end"),
        ({"dt": 3, "t_end": 5}, "before time 0"),
        ({"t": 1, "schedule": "cosine"}, "tau: is missing"),
        ({"t": 1, "schedule": [[1, 1], [0, 1]]}, "in order"),
        ({"t": 1, "schedule": [[1, 1, 1]]}, r"\[t, factor\]"),
        ({"t": 1, "schedule": "optimal", "weight_decay": 1}, "no weight decay"),
        ({"t": inf, "eta": "optimal", "sigma_B2": 1}, "keeps falling as eta falls"),
        ({"t": 1, "N": 10, "weight_decay": 20}, "smaller than N"),
    ],
)
def test_what_does_not_fit_together_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        theory(T, **{"eta": 1, "K": 3} | given)


@pytest.mark.parametrize("model", MODELS)
def test_a_parameter_is_called_idle_just_where_it_changes_nothing(model):
    needed = {"eta": 1, "t": 1, "K": 1, "M": 1, "R_B": 0.7, "domain": "space", "sigma_J2": 0.2}
    others = {"dt": 3, "tau": 2, "power": 2, "q": 0.6, "averaging": "weights", "examples": "own"}
    others |= {"weights": {"ema": 0.5}, "R_0": 0.5}
    busy = {"K": 2, "brothers": 2, "dt": 1, "q": 0.8, "schedule": "power", "tau": 1}
    known = MODELS[model].parameters
    if MODELS[model].requires_N:
        needed |= {"N": 10}
    for given in needed, needed | busy:
        given = {name: value for name, value in given.items() if name in known}
        for name in others.keys() & known.keys():
            changed = given | {name: others[name]}
            _, points = read_points(model, changed)
            is_idle = bool(_why_idle(MODELS[model], name, [points], is_in_formula=False))
            errors = (theory(model, **each)["eps_g"] for each in (given, changed))
            assert is_idle == (next(errors) == next(errors)), (name, given)
