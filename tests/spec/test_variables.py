"""Variables act as parameters do."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro.plotting.wording import conditions
from ensemble_repro.spec.schema import json_schema

T = "time-domain"
SPEC = {
    "model": T,
    "variables": {"gap": 1, "copy": 0.2, "noise": "copy/2"},
    "parameters": {"eta": 1, "K": 2, "t": 3, "dt": "gap", "sigma_B2": "noise"},
    "x": {"gap": [1, 2]},
    "curves": {"copy": [0.2, 0.4]},
    "define": {"scaled": "gap*eps_g/eps_g(copy=1)"},
    "panels": ["eps_g", "scaled"],
    "axes": {"gap": {"symbol": "g"}},
    "simulation": {"N": 20, "runs": 16, "at": {"gap": 1.5}},
}


def eps_g(dt, sigma_B2):
    return er.theory(T, eta=1, K=2, t=3, dt=dt, sigma_B2=sigma_B2)["eps_g"]


def test_variables_are_swept_called_saved_and_run_again():
    result = er.run(SPEC)
    rows = result.rows(source="theory", observable="scaled", copy=0.4)
    assert rows["noise"].tolist() == [0.2, 0.2]
    assert rows["value"] == pytest.approx([1, 2] * eps_g([1, 2], 0.2) / eps_g([1, 2], 0.5))
    assert set(result.rows(source="simulation")["dt"]) == {1.5}
    _, table, record = er.save(result, formats=["png"])
    assert json.loads(record.read_text())["spec"]["variables"] == SPEC["variables"]
    for again in er.load(table), er.run(record):
        assert again.curves.tolist() == result.curves.tolist()
        for name, column in result.table.items():
            np.testing.assert_array_equal(again.table[name], column)


def test_a_change_reaches_a_variable_and_is_saved_as_its_value():
    result = er.run(SPEC, noise=0.3, theory_only=True)
    assert result.rows(observable="eps_g", copy=0.2)["value"] == pytest.approx(eps_g([1, 2], 0.3))
    document = result.spec.document()
    assert document["variables"]["noise"] == 0.3 and "noise" not in document["parameters"]


def test_a_data_file_may_have_a_variable():
    Path("mine.csv").write_text("gap,copy,eps_g\n1.25,0.4,0.3\n")
    result = er.run(SPEC, data="mine.csv", theory_only=True)
    rows = result.rows(source="data")
    assert (rows["dt"].tolist(), rows["sigma_B2"].tolist()) == ([1.25], [0.2])
    assert result.curves[result.mask(source="data")].tolist() == [1]


@pytest.mark.parametrize("typed", [("--let", "gap=1.0,2.0"), ("--let", "gap=7", "gap=1.0,2.0")])
def test_eval_declares_and_sweeps_them(repro, typed):
    point = "eta=1", "K=2", "t=3", "dt=gap", "sigma_B2=0.1"
    found = json.loads(repro("eval", T, *point, *typed, "--json").stdout)
    assert [each["parameters"]["gap"] for each in found] == [1, 2]
    assert [each["eps_g"] for each in found] == pytest.approx(eps_g([1, 2], 0.1))


def test_python_declares_and_sweeps_them():
    given = {"eta": 1, "K": 2, "t": 3, "sigma_B2": 0.1}
    own = {"variables": {"gap": 1}, "dt": "gap"}
    assert er.theory(T, **given, **own)["eps_g"] == eps_g(1, 0.1)
    runs = er.simulate(T, N=10, gap=[1, 2], **given, **own).values["eps_g"]
    assert runs.tolist() == er.simulate(T, N=10, dt=[1, 2], **given).values["eps_g"].tolist()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        *(
            ({"variables": {name: 1}}, "has a meaning already")
            for name in ("eta", "T", "eps_g", "rate", "u", "sign", "pi", "runs", "label", "value")
        ),
        ({"variables": {"a": 1, "A": 2}}, "A: a has a meaning already"),
        ({"variables": {"chosen_a": 1, "a": 2}}, "chosen_a has a meaning already"),
        ({"variables": {"a": 1}, "define": {"a": "eps_g"}}, "define.a: a has a meaning already"),
        ({"variables": {"lambda": 1}}, "try lambda_"),
        ({"variables": {"a": [1, 2]}}, "variables.a: needs one number here"),
        ({"variables": {"a": "word"}}, "variables.a: 'word' is not a number"),
        ({"variables": {"a": "b", "b": "a"}}, "is in a cycle"),
        ({"variables": ["a"]}, "variables: needs names with values"),
        ({"variables": {"gap": 1}, "curves": {"gaps": [1, 2]}}, "did you mean gap"),
    ],
)
def test_a_wrong_variable_is_refused(keys, message):
    with pytest.raises(er.InputError, match=message):
        er.run({"model": T, "parameters": {"eta": 1}, "x": {"t": [1]}} | keys)


def test_the_schema_takes_variables_only_once_they_are_declared():
    validator = jsonschema.Draft202012Validator(json_schema())
    assert validator.is_valid(SPEC)
    assert not validator.is_valid({key: SPEC[key] for key in SPEC if key != "variables"})


def test_a_figure_states_its_variables():
    spec = {
        "model": T,
        "variables": {"kappa": 0.5},
        "parameters": {"eta": "kappa"},
        "x": {"t": [1]},
    }
    assert conditions(er.run(spec)) == r"$\eta$ = $\kappa$, $\kappa$ = 0.5"


@pytest.mark.parametrize("name", ["times", "weights", "ema_time"])
def test_a_variable_cannot_act_as_another_models_parameter(name):
    with pytest.raises(er.InputError, match=f"{name} has a meaning already"):
        er.theory("either-domain", domain="time", eta=1, t=1, K=3, dt=1, variables={name: 0.5})
