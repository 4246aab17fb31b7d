"""The ends of the search for the best rate. Its valleys are tested with the budgets."""

import random
from math import atan, inf, pi, sqrt

import numpy as np
import pytest

from ensemble_repro import theory

T = "time-domain"


def test_hebbs_error_falls_for_ever_towards_that_of_a_start_of_no_length():
    t = np.array([1, 2, 10, 1e4])
    found = theory(T, rule="hebb", eta="optimal", t=t)
    assert (found["chosen_eta"] == inf).all() and (found["l"] == inf).all()
    assert found["eps_g"] == pytest.approx([atan(sqrt(pi / 2 / each)) / pi for each in t], rel=1e-9)


@pytest.mark.parametrize(
    "given",
    [
        {"schedule": "cosine", "tau": 3, "sigma_J2": 0.5},
        {"R_0": -0.5, "K": 3, "dt": 1, "averaging": "weights", "weights": "optimal"},
        {"l_0": 1e9, "sigma_B2": 0.2},
    ],
)
def test_no_finite_rate_beats_an_infinite_best_one(given):
    found = theory(T, rule="hebb", eta="optimal", t=2, **given)
    errors = theory(T, rule="hebb", eta=np.geomspace(0.01, 1e6, 30), t=2, **given)["eps_g"]
    assert found["chosen_eta"] == inf and found["eps_g"] <= errors.min() * (1 + 1e-9)


@pytest.mark.parametrize("given", [{"t": 0}, {"t": inf}, {"t": 2, "l_0": 0}])
def test_where_every_rate_is_as_good_it_takes_1(given):
    assert theory(T, rule="hebb", eta="optimal", **given)["chosen_eta"] == 1


def test_a_good_start_gives_hebb_a_finite_best_rate():
    assert theory(T, rule="hebb", eta="optimal", t=1, R_0=0.9)["chosen_eta"] < 1


def test_a_points_best_rate_does_not_depend_on_the_others():
    given, t = {"rule": "perceptron", "eta": "optimal", "sigma_B2": 0.2}, [0.3, 20, 5000]
    alone = [theory(T, t=each, **given)["chosen_eta"] for each in t]
    assert theory(T, t=t, **given)["chosen_eta"].tolist() == alone


@pytest.mark.parametrize("seed", range(12))
def test_no_rate_of_a_dense_scan_beats_the_best_one(seed):
    draw = random.Random(seed).choice
    given = {
        "rule": draw(["gradient", "gradient", "hebb", "perceptron", "adatron"]),
        "t_end": draw([2, 10, 100]),
        "K": draw([1, 2, 8]),
        "averaging": "weights",
        "sigma_B2": draw([0.01, 0.3]),
        "weight_decay": draw([0, 0.1]),
        "R_0": draw([0, 0.4]),
        "schedule": draw(["power", "linear", "cosine"]),
        "tau": draw([2, 20, 200]),
    }
    errors = theory(T, eta=np.geomspace(1e-3, 1e3, 121), **given)["eps_g"]
    assert theory(T, eta="optimal", **given)["eps_g"] <= errors.min() * (1 + 1e-8)


def test_an_average_under_weight_decay_has_its_infinite_best_rate():
    given = {"rule": "hebb", "K": inf, "averaging": "weights", "weight_decay": 0.01, "t_end": 3}
    found = theory(T, eta="optimal", **given)
    # The start is forgotten, and the mean over time of what the decay leaves is the Hebb vector.
    assert found["chosen_eta"] == inf
    assert found["eps_g"] == pytest.approx(atan(sqrt(pi / 2 / 3)) / pi, rel=1e-8)


def test_a_best_rate_with_optimal_weights_survives_a_stage_in_which_every_rate_diverges():
    given = {"K": 3, "t": 2.5, "dt": 0.3, "weights": "optimal", "sigma_B2": 0.1}
    given |= {"schedule": "power", "tau": 1, "power": 0.01}
    best = theory("time-domain", eta="optimal", **given)["eps_g"]
    scanned = theory("time-domain", eta=np.linspace(0.1, 1.9, 91), **given)["eps_g"].min()
    assert scanned * (1 - 1e-3) < best <= scanned


def test_an_infinite_best_rate_is_0_where_its_schedule_has_ended():
    given = {"rule": "hebb", "eta": "optimal", "schedule": "linear", "tau": 2}
    found = theory("time-domain", t=np.array([1, 2]), define={"last": "rate"}, **given)
    assert found["eta"].tolist() == [inf, inf] and found["last"].tolist() == [inf, 0]
