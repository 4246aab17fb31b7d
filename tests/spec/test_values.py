"""A value's shape decides what it means, through every door."""

import json
import pickle
from dataclasses import replace

import jsonschema
import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro.kinds.formula import Formula
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.models import MODELS
from ensemble_repro.spec.assignments import read_assignments
from ensemble_repro.spec.changes import change_all
from ensemble_repro.spec.load import find
from ensemble_repro.spec.schema import json_schema
from ensemble_repro.spec.spec import parse
from ensemble_repro.spec.values import read_value
from ensemble_repro.spec.yaml_text import Origin

TIME = MODELS["time-domain"]


def parsed(document):
    return parse(document, "mine", Origin("mine"))


def test_a_tuned_number_is_read_everywhere_and_saved_as_typed():
    rate, share = {"optimal": [0.1, "2/t"]}, {"optimal": [0, 1]}
    document = {
        "model": "time-domain",
        "variables": {"share": share},
        "parameters": {"eta": rate},
        "x": {"t": [1]},
        "curves": [{"ema_time": share | {"optimal": [1, 2]}}, {"sigma_B2": "share"}],
        "simulation": {"at": [{"eta": [1, rate]}, {"eta": rate}]},
    }
    spec = parsed(document)
    tuned = spec.parameters["eta"]
    assert tuned == Tuned(optimal=(0.1, "2/t")) and tuned.optimal[1].names == ("t",)
    assert pickle.loads(pickle.dumps(tuned)).optimal[1].names == ("t",)
    assert spec.variables["share"] == Tuned(optimal=(0, 1))
    assert [grid.sweeps["eta"] for grid in spec.simulation.at] == [(1, tuned), (tuned,)]
    saved = json.loads(json.dumps(spec.document()))
    assert saved["parameters"]["eta"] == rate and parsed(saved).document() == saved
    validator = jsonschema.Draft202012Validator(json_schema())
    plain = {"model": "time-domain", "x": {"t": [1]}}
    assert validator.is_valid(document) and validator.is_valid(plain | {"curves": {"eta": rate}})
    assert not validator.is_valid(plain | {"parameters": {"K": share}})
    assert not validator.is_valid(plain | {"parameters": {"eta": {"optimal": [1]}}})
    [changed] = change_all([spec], read_assignments(["eta={optimal:[0.5,1]}"]))
    assert changed.parameters["eta"] == Tuned(optimal=(0.5, 1))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("K", {"optimal": [1, 5]}, "K: is a count, which cannot be tuned"),
        ("ema_time", {"optimal": [1, "inf"]}, "ema_time.optimal: cannot be infinite"),
        ("sigma_B2", {"optimal": [-1, 1]}, "sigma_B2.optimal: -1 is out of range"),
        ("eta", {"optimal": [1, 2, 3]}, "eta: needs the two ends"),
        ("eta", {"optimal": 1}, "eta: needs the two ends"),
        ("eta", {"optimal": [1, 2], "log": True}, "eta.log: unknown key"),
        ("weights", {"ema": {"optimal": [0, 1]}}, "make a variable of this number"),
        ("eta", "optimall", "did you mean optimal"),
        ("rule", "percepton", "did you mean perceptron"),
        ("rule", "ada-tron", "did you mean adatron"),
        ("schedule", "0.5", "'0.5' is not known"),
    ],
)
def test_a_wrong_value_is_refused(name, value, message):
    with pytest.raises(er.InputError, match=message):
        read_value(TIME, TIME.parameters[name], value)


def test_a_word_wins_over_a_name_in_a_formula_that_stays_one():
    schedule = replace(TIME.parameters["schedule"], formula_arguments=("t",))
    assert not isinstance(read_value(TIME, schedule, "Power"), Formula)
    formula = read_value(TIME, schedule, "1 - t/t_end")
    assert formula.names == ("t", "t_end") and formula.kind is None


def test_a_list_with_a_wrong_entry_is_not_read_as_a_sweep(repro):
    typed = "regression", "N=3", "spectrum=[2.1,0.9,-0.5]", "eta=0.5", "t=5"
    assert "-0.5" in repro("eval", *typed, code=2).stderr
    spec = {"model": "regression", "parameters": {"N": 3, "eta": 1, "t": 1}, "x": {"spectrum": [1]}}
    with pytest.raises(er.InputError, match=r"spectrum: .*-0\.5"):
        er.run(spec, spectrum=[2, 1, -0.5])


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("R_B=[0.5,0.6]", [(0.5, 0.6)]),
        ("R_B=0.5,0.6", [0.5, 0.6]),
        ("R_B=[0.5,[0.6]]", [0.5, (0.6,)]),
        ("q=[0.5,0.6]", [0.5, 0.6]),
        ("q=[[1,0.5],[0.5,1]]", [((1, 0.5), (0.5, 1))]),
        ("weights=0.2,0.8", [(0.2, 0.8)]),
        ("weights=[uniform,optimal]", ["uniform", "optimal"]),
        ("schedule=[0,1],[5,0]", [((0, 1), (5, 0))]),
    ],
)
def test_nesting_tells_a_list_from_a_sweep(typed, values):
    [spec] = change_all(find(["ensemble-teachers/fig4"]), read_assignments([typed]))
    name = typed.partition("=")[0]
    assert list(spec.curves.get(name) or [spec.parameters[name]]) == values


def test_a_flat_list_for_a_matrix_points_to_an_array():
    given = {"eta": 1, "t": 1, "K": 3, "R_B": 0.5}
    with pytest.raises(er.InputError, match=r"q: takes a list only of lists.*NumPy array"):
        er.theory("ensemble-teachers", q=[0.5, 0.9], **given)
    assert er.theory("ensemble-teachers", q=np.array([0.5, 0.9]), **given)["eps_g"].shape == (2,)


def test_another_models_parameter_points_to_that_model(repro):
    pointer = "batch: .*it needs the model regression$"
    spec = {"model": "time-domain", "parameters": {"eta": 1}, "x": {"t": [1]}}
    for door in [
        lambda: er.run(spec | {"curves": [{"batch": 2}]}),
        lambda: er.run(spec, batch=2),
        lambda: er.theory("time-domain", eta=1, t=1, batch=2),
        lambda: er.theory("time-domain", eta=1, t=1, define={"a": "eps_g(batch=2)"}),
    ]:
        with pytest.raises(er.InputError, match=pointer):
            door()
    assert "model regression" in repro("eval", "time-domain", "batch=2", code=2).stderr


def test_a_parameter_has_a_panel_only_while_it_is_tuned():
    document = {"model": "time-domain", "parameters": {"eta": 1, "K": "inf"}, "x": {"t_end": [5]}}
    document["panels"] = ["R", "ema_time"]
    with pytest.raises(er.InputError, match="panels: ema_time is a parameter that is not tuned"):
        er.run(document)
    spec = parsed(document | {"curves": [{}, {"ema_time": {"optimal": [0.1, 5]}}]})
    rows = er.run(spec.document()).rows(observable="ema_time")
    assert rows["value"].tolist() == rows["chosen_ema_time"].tolist() != []
    assert change_all([spec], {"sigma_B2": 1})[0].observables == ("R", "ema_time")
    assert change_all([spec], {"ema_time": 1})[0].observables == ("R",)


def test_a_spec_may_hold_numpy_values_and_words_for_switches():
    def document(ends, rate, log):
        sweeps = {
            "x": {"t": {"from": 1, "to": 2, "log": log}},
            "curves": {"tau": {"optimal": ends}},
        }
        return parsed({"model": "time-domain", "parameters": {"eta": rate}, **sweeps}).document()

    assert document(np.array([1, 2]), np.array(0.5), "Yes") == document([1, 2], 0.5, True)
    assert document([1, 2], 0.5, "off")["x"]["t"]["log"] is False
    with pytest.raises(er.InputError, match=r"x\.t\.log: needs true or false, not 'maybe'"):
        document([1, 2], 0.5, "maybe")


@pytest.mark.parametrize(
    ("typed", "fix"),
    [
        (["ema_time=optimal"], "as in {optimal: [0.1, 50]}"),
        (["schedule=wsd"], "a formula of t works too"),
        (["rule=oja"], "a formula of v, u"),
        (["t=2*start"], "under variables, or with --let"),
        (["ema_time={optimal: [1, 9]}", "--only", "chosen_ema_time"], "did you mean ema_time?"),
        (["--define", "g=eps_g(ema_time={optimal: [0.1,10]})"], "a call cannot tune"),
    ],
)
def test_a_natural_guess_is_told_the_way_that_works(repro, typed, fix):
    error = repro("eval", "time-domain", "eta=1", "t_end=10", "K=inf", *typed, code=2).stderr
    assert fix in " ".join(error.split())


def test_a_panel_of_a_chosen_column_is_told_the_tuned_name():
    with pytest.raises(er.InputError, match="did you mean ema_time"):
        parsed({"model": "time-domain", "x": {"t": [1]}, "panels": ["chosen_ema_time"]})


def test_a_curve_keeps_its_label_when_what_it_tuned_is_set():
    curves = [{"label": "EMA", "K": "inf", "ema_time": {"optimal": [0.1, 5]}}, {"K": 1}]
    document = {"model": "time-domain", "parameters": {"eta": 1}, "x": {"t_end": [5]}}
    [spec] = change_all([parsed(document | {"curves": curves})], {"ema_time": 1})
    assert [curve.label for curve in spec.listed] == ["EMA", None]
