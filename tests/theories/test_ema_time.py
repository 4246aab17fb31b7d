"""The exponential average with a time constant."""

from math import inf

import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro import InputError, theory
from ensemble_repro.learning.brothers import Brothers

T, E, C = "time-domain", "ensemble-teachers", "committee"
NOISY = {"eta": 0.8, "sigma_B2": 0.3, "averaging": "weights"}
# Each with its name for the number of brothers.
LEARNERS = [
    (T, "K", {}),
    (T, "K", {"weight_decay": 0.2, "R_0": 0.3}),
    (T, "K", {"schedule": [[0, 0], [1, 1], [3, 0.5]]}),
    (T, "K", {"rule": "perceptron"}),
    (T, "K", {"rule": "adatron"}),
    (T, "K", {"rule": "hebb"}),
    (E, "brothers", {"K": 3, "R_B": 0.7, "q": 0.6, "rule": "perceptron"}),
    (C, "brothers", {"K": 2, "M": 2, "R_0": 0.5}),
]


@pytest.mark.parametrize(
    ("given", "times"),
    [
        ({"times": [0.5, 1, 4]}, [0.5, 1, 4]),
        ({"K": 3, "t": 1, "dt": 0.7}, [1, 1.7, 2.4]),
        ({"K": 3, "t_end": 6}, [2, 4, 6]),
    ],
)
@pytest.mark.parametrize("N", [inf, 10])
def test_it_is_its_list_of_weights(given, times, N):
    weights = np.exp(np.array(times) / 1.5)
    listed = theory(T, times=times, weights=(weights / weights.sum()).tolist(), N=N, **NOISY)
    assert theory(T, ema_time=1.5, N=N, **given, **NOISY) == pytest.approx(listed, rel=1e-12)


@pytest.mark.parametrize(("model", "count", "given"), LEARNERS)
def test_infinitely_many_brothers_in_a_budget_are_the_limit_of_many(model, count, given):
    given = {"t": 0.5, "t_end": 6, "ema_time": 1.5, **given, **NOISY}
    counts = np.array([100, 200, 400, inf])
    *finite, endless = theory(model, **given, **{count: counts})["eps_g"]
    assert np.polyfit(1 / counts[:-1], finite, 2)[-1] == pytest.approx(endless, rel=1e-6)
    assert abs(theory(model, **given | {"ema_time": inf, count: inf})["eps_g"] / endless - 1) > 0.01


@pytest.mark.parametrize(("model", "count", "given"), LEARNERS)
def test_the_steady_state_is_the_limit_of_late_times(model, count, given):
    given = {"ema_time": 1.5, count: inf, **given, **NOISY}
    late, steady = theory(model, t_end=[1e7, inf], **given)["eps_g"]
    assert steady == pytest.approx(late, rel=1e-6)
    spaced = theory(model, t=inf, dt=0.5, **given)["eps_g"]
    assert spaced == pytest.approx(
        theory(model, t=1e7, dt=0.5, **given | {count: 90})["eps_g"], 1e-6
    )


def test_the_steady_excess_is_one_students_over_one_plus_eta_times_the_time_constant():
    ema_time = np.array([1e-6, 0.1, 3, 1e6, inf])
    excess = theory(T, K=inf, t_end=inf, ema_time=ema_time, **NOISY)["eps_g"] - 0.15
    assert excess == pytest.approx(0.8 * 0.3 / 1.2 / 2 / (1 + 0.8 * ema_time), rel=1e-8, abs=1e-15)


def test_simulated_brothers_have_those_weights():
    found = er.check(
        {
            "model": T,
            "parameters": {"K": 8, "t_end": 6, **NOISY},
            "x": {"ema_time": [0.3, 2, 20]},
            "simulation": {"N": 100, "runs": 200},
        }
    )
    assert found.passed, found.problems


@pytest.mark.parametrize("weights", ["optimal", [1, 2], {"ema": 0.5}])
def test_it_excludes_other_weights(weights):
    with pytest.raises(InputError, match="ema_time: sets the weights itself"):
        theory(T, K=2, t_end=2, ema_time=1, weights=weights, **NOISY)


@pytest.mark.parametrize("t_end", [3, inf])
@pytest.mark.parametrize("gap", [0, 2e-16, -1e-15, 1e-13, 1e-10])
def test_rates_that_nearly_coincide_agree_with_the_integrated_theory(gap, t_end):
    eta = np.random.default_rng(5).uniform(0.2, 1.8, 4)
    # The rate 1/ema_time meets η, and makes ξ·S or S·S decay just as fast as ξ·ξ.
    slow = eta[eta < 1]
    forgetting = np.concatenate([eta, slow * (1 - slow), eta * (2 - eta) / 2])
    given = {"eta": np.concatenate([eta, slow, eta]), "ema_time": (1 + gap) / forgetting}
    given |= {"sigma_B2": 0.2, "K": inf, "t_end": t_end}
    integrated = theory(T, schedule=[[0, 1], [1, 1]], **given)["eps_g"]
    assert theory(T, **given)["eps_g"] == pytest.approx(integrated, rel=1e-6)


def test_listed_times_keep_their_weights_when_a_check_rounds_them_at_several_sizes():
    times = np.array([0.13, 0.77, 2.3])
    brothers = Brothers(times[0], 3, listed=tuple(times), ema_time=2.0)
    weights = brothers.rounded(np.array([20, 40])).given_weights()
    assert weights[:, 0] == pytest.approx(np.exp(times / 2) / np.exp(times / 2).sum())
