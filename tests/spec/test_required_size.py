"""Specs of the model `regression`, whose N belongs to its curves and whose engine is direct."""

import json
from math import inf
from pathlib import Path

import numpy as np
import pytest
import yaml

import ensemble_repro as er
from ensemble_repro.simulation import engines

GIVEN = {"spectrum": 1.5, "eta": 0.4, "sigma_B2": 0.2, "l_0": 0}
SPEC = {
    "model": "regression",
    "parameters": GIVEN,
    "x": {"t_end": [1, 2]},
    "curves": {"K": [1, inf]},
    "simulation": {"N": 20, "runs": 200},
}


def curve(N, K=inf):
    return er.theory("regression", N=N, K=K, t_end=np.array([1, 2]), **GIVEN)["eps_g"]


@pytest.mark.parametrize(
    ("keys", "changes", "N"),
    [
        ({}, {}, 20),
        ({}, {"theory_only": True}, 20),
        ({}, {"N": 10}, 10),
        ({"parameters": GIVEN | {"N": 30}, "simulation": {"runs": 2}}, {}, 30),
    ],
)
def test_the_curve_is_the_exact_mean_wherever_N_is_given(keys, changes, N):
    result = er.run(SPEC | keys, **changes)
    assert set(result.table["N"]) == {N}
    assert result.rows(source="theory", K=inf)["value"] == pytest.approx(curve(N))


def test_a_sweep_of_N_gains_no_infinite_size():
    result = er.run(SPEC | {"curves": {"N": [10, 20]}, "simulation": {"runs": 2}})
    assert set(result.table["N"]) == {10, 20}
    assert result.rows(source="theory", N=10)["value"] == pytest.approx(curve(10, K=1))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"simulation": {}}, "N: is missing"),
        ({"parameters": GIVEN | {"N": 30}}, "differs from parameters.N"),
        ({"simulation": {"N": 20, "engine": "overlap"}}, "engine: overlap cannot"),
    ],
)
def test_a_missing_or_second_size_is_refused(keys, message):
    with pytest.raises(er.InputError, match=message):
        er.run(SPEC | keys)


def test_a_call_in_a_formula_stays_at_that_size():
    result = er.run(SPEC | {"define": {"gain": "eps_g(K=1)/eps_g"}, "panels": ["gain"]})
    assert result.rows(source="theory", K=inf)["value"] == pytest.approx(curve(20, 1) / curve(20))


def test_an_infinite_ema_time_among_others_is_simulated():
    keys = {"parameters": GIVEN | {"K": inf}, "curves": {"ema_time": [0.5, inf]}}
    assert len(er.run(SPEC | keys, runs=2).rows(source="simulation", ema_time=inf)["value"]) == 2


def test_a_saved_result_and_data_are_checked_at_that_size(repro):
    Path("my.yaml").write_text(yaml.safe_dump(SPEC))
    repro("run", "my.yaml", "--format", "png")
    assert "8 points agree" in repro("check", "figures/my.json").stdout
    for shift, code in (0, 0), (0.05, 1):
        Path("d.csv").write_text(f"t_end,K,eps_g,stderr\n2,inf,{curve(20)[1] + shift},0.001\n")
        repro("check", "my.yaml", "--data", "d.csv", code=code)


def test_the_check_catches_a_wrong_rate(monkeypatch):
    honest = engines.simulate

    def misled(trajectory, lanes, *rest):
        return honest(trajectory, [lane._replace(eta=0.3) for lane in lanes], *rest)

    monkeypatch.setattr(engines, "simulate", misled)
    assert er.check(SPEC).document()["specs"][0]["verdict"] == "mismatch"


def test_eval_simulates_without_naming_an_engine(repro):
    given = [f"{name}={value}" for name, value in GIVEN.items()]
    printed = repro(
        "eval", "regression", "N=20", "t_end=2", "K=inf", *given, "--runs", 200, "--json"
    )
    found = json.loads(printed.stdout)
    assert found["eps_g"] == pytest.approx(curve(20)[1])
    simulated = found["simulation"]["eps_g"]
    assert abs(simulated["value"] - found["eps_g"]) < 4 * simulated["stderr"]
