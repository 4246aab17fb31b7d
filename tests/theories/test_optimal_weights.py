"""Optimal weights at N = ∞."""

from math import inf

import numpy as np
import pytest
from scipy.optimize import minimize

from ensemble_repro import InputError, theory

NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.3}


def test_ema_is_its_list_of_weights():
    given = {"eta": 1, "t": 1, "K": 3, "dt": 0.5, **NOISY}
    listed = theory("time-domain", weights=[1 / 7, 2 / 7, 4 / 7], **given)
    assert theory("time-domain", weights={"ema": 0.5}, **given) == pytest.approx(listed)


@pytest.mark.parametrize("averaging", ["outputs", "weights"])
@pytest.mark.parametrize(
    ("model", "given"),
    [
        ("time-domain", {"eta": 0.8, "times": [0, 0.4, 2, 2.5]}),
        ("time-domain", {"eta": 1.7, "t": inf, "dt": 0.3, "K": 4}),
        ("time-domain", {"eta": 1, "t": 2, "dt": 0, "K": 4}),
        (
            "ensemble-teachers",
            {"eta": 1, "t": 0.5, "dt": 1, "brothers": 4, "K": 3, "R_B": 0.7, "q": 0.6},
        ),
    ],
)
def test_optimal_weights_match_a_general_minimiser(model, given, averaging):
    def error(weights):
        return theory(model, weights=weights, averaging=averaging, **given, **NOISY)["eps_g"]

    best = minimize(
        lambda C: error(C.tolist()), np.full(4, 0.25), bounds=[(1e-12, 2)] * 4, tol=1e-13
    )
    assert error("optimal") == pytest.approx(best.fun, abs=1e-8)
    assert error("optimal") < error("uniform")


def test_optimal_weights_of_infinitely_many_bound_those_of_many():
    given = {"eta": 1, "t": 1, "dt": 2, "K": 3, "R_B": 0.7, "q": 0.6, "weights": "optimal"}
    many, endless = theory("ensemble-teachers", brothers=[400, inf], **given)["eps_g"]
    assert 0 < many - endless < 1e-3


@pytest.mark.parametrize("schedule", ["constant", [[0, 1]]])
def test_a_brother_that_has_diverged_gets_no_weight(schedule):
    given = {"eta": 2.5, "R_0": 0.6, "schedule": schedule, "weights": "optimal"}
    found = theory("time-domain", times=[0, 1000, inf], **given)
    assert found["chosen_weights"] == pytest.approx((0.6, 0, 0))
    assert found["eps_g"] == pytest.approx((1 - 0.6**2) / 2)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"t_end": 3}, "up to a t_end"),
        ({"t": 1, "dt": 1, "eta": 2}, "diverges"),
        ({"t": 1, "dt": 1, "R_0": 0.5}, "for a start"),
    ],
)
def test_infinitely_many_optimal_weights_are_refused_where_they_are_not_known(given, message):
    given = {"eta": 1, "K": 3, "R_B": 0.7, "q": 0.6, "brothers": inf, **given}
    with pytest.raises(InputError, match=message):
        theory("ensemble-teachers", weights="optimal", **given)


def test_of_brothers_who_all_point_away_from_the_teacher_the_best_is_taken_alone():
    given = {"rule": "hebb", "eta": 0.5, "R_0": -0.8, "t": 0, "dt": 1, "K": 2}
    found = theory("time-domain", averaging="weights", weights="optimal", **given)
    assert found["chosen_weights"] == (0, 1) and found["eps_g"] == pytest.approx(0.651, abs=5e-4)


@pytest.mark.parametrize("seed", range(24))
def test_no_random_weights_with_sum_1_beat_the_optimal_ones_of_a_sign(seed):
    rng = np.random.default_rng(seed)
    K = int(rng.choice([2, 3, 5, 40]))
    given = {"rule": rng.choice(["hebb", "perceptron", "adatron"]), "averaging": "weights"}
    given |= {"eta": rng.choice([-0.3, 0.1, 1, 3]), "R_0": rng.uniform(-1, 1), "K": K}
    given |= {"l_0": rng.choice([0, 0.1, 1, 5]), "t": rng.choice([0, 1, 300]), "dt": 3 / K}
    given |= {"sigma_B2": rng.choice([0, 0.5]), "sigma_J2": rng.choice([0, 0.5])}
    found = theory("time-domain", weights="optimal", **given)
    assert sum(found["chosen_weights"]) == pytest.approx(1)
    for weights in *np.eye(K)[[0, -1]], *rng.dirichlet(np.full(K, 0.3), 12):
        other = theory("time-domain", weights=weights.tolist(), **given)["eps_g"]
        assert found["eps_g"] <= other + 1e-9


@pytest.mark.parametrize("eta", [30, 63, 75])
def test_a_tiny_weight_on_a_huge_brother_is_not_lost(eta):
    """AdaTron's second brother is up to 10^290 times as long as the first."""
    given = {"rule": "adatron", "sigma_B2": 0.1, "R_0": 0.3, "eta": eta, "t_end": 1}
    last = theory("time-domain", **given)["eps_g"]
    given |= {"K": 2, "averaging": "weights"}
    assert theory("time-domain", weights=[1e-200, 1e-200], **given)["eps_g"] == pytest.approx(last)
    assert last - 0.01 < theory("time-domain", weights="optimal", **given)["eps_g"] <= last
