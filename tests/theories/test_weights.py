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


def test_optimal_weights_need_a_student_that_settles():
    with pytest.raises(InputError, match="0 ≤ eta < 2"):
        theory("time-domain", eta=2.5, t=inf, K=2, dt=1, weights="optimal")
