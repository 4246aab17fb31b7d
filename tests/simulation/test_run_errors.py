"""With test inputs, the direct engine draws every member's output and noise itself."""

import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro.learning.ensemble import Ensemble

FRESH = er.Resources(cache=False)


@pytest.mark.parametrize(("model", "more"), [("time-domain", {"dt": 1}), ("space-domain", {})])
def test_a_check_fails_if_the_members_noises_are_not_averaged(monkeypatch, model, more):
    spec = {
        "model": model,
        "parameters": {"eta": 0.5, "t": 2, "sigma_J2": 0.5} | more,
        "x": {"K": [1, 2, 5]},
        "panels": ["eps_g"],
        "simulation": {"N": 100, "test_inputs": 200},
    }

    def verdict():
        return er.check(spec, engine="direct", resources=FRESH).document()["specs"][0]["verdict"]

    assert verdict() == "agrees"
    monkeypatch.setattr(Ensemble, "member_noise", lambda each, _: each.student_noise)
    assert verdict() == "mismatch"


@pytest.mark.parametrize(
    "given",
    [
        {"K": np.array([1, 4, 2, 3])},
        {"K": 3, "weights": [0.2, 0, 1.5]},
        {"K": 2, "weights": [0.1, 0.2], "weight_decay": 0.3},
        {"K": 3, "averaging": "weights"},
    ],
)
def test_drawn_outputs_have_the_error_that_the_same_runs_overlaps_give(given):
    given = given | {"eta": 0.6, "t": 1, "dt": 1, "N": 8, "sigma_B2": 0.1, "sigma_J2": 0.6}
    runs = er.simulate("time-domain", engine="direct", test_inputs=4000, runs=50, **given).overlaps
    if given.get("averaging") == "weights":
        squared_weights = 1
    elif "weights" in given:
        squared_weights = np.square(given["weights"]).sum()
    else:
        squared_weights = 1 / given["K"][:, None]
    ratios = runs.error / (runs.distance + 0.1 + 0.6 * squared_weights)
    assert ratios.mean(axis=-1) == pytest.approx(1, abs=5 * (2 / 4000 / 50) ** 0.5)


def test_drawn_outputs_keep_the_digits_of_a_tiny_error():
    given = {"eta": 1, "t": 150, "K": 2, "dt": 1, "N": 50, "runs": 2, "test_inputs": 1000}
    runs = er.simulate("time-domain", engine="direct", **given).overlaps
    assert runs.distance.max() < 1e-50
    assert runs.error == pytest.approx(runs.distance, rel=0.25, abs=0)


def test_a_sign_student_whose_length_overflows_is_refused():
    with pytest.raises(er.InputError, match=r"eta: at -2, .* range of floats"):
        er.simulate("time-domain", rule="perceptron", eta=-2, weight_decay=1, t=500, N=50, runs=2)
