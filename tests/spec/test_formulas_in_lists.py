"""A formula inside a list or a mapping gives what its numbers give, point by point."""

import json
import math

import numpy as np
import pytest
from keywords import read_points

import ensemble_repro as er
from ensemble_repro.models import MODELS

TIME = {"model": "time-domain", "eta": 0.5, "sigma_B2": 0.2}
TEACHERS = TIME | {"model": "ensemble-teachers", "t": 2, "K": 2, "R_B": 0.6, "q": 0.4}
BROTHERS = TIME | {"t": 1, "K": 2, "dt": 1}
# The other parameters, the one that has formulas of the variable a, and its value at a number a.
CASES = [
    (TIME | {"t": 4}, "schedule", [["4*a", 1], [4, "a"]], lambda a: [[4 * a, 1], [4, a]]),
    (TIME, "times", ["a", "2*a", 3], lambda a: [a, 2 * a, 3]),
    (BROTHERS, "weights", ["a", "1 - a"], lambda a: [a, 1 - a]),
    (BROTHERS, "weights", {"ema": "1 - a"}, lambda a: {"ema": 1 - a}),
    (TEACHERS, "R_B", [0.7, "a"], lambda a: [0.7, a]),
    (TEACHERS, "q", [[1, "a"], ["a", 1]], lambda a: [[1, a], [a, 1]]),
    (TEACHERS, "sigma_B2", [0, "a"], lambda a: [0, a]),
    (TIME | {"model": "committee", "t": 2, "K": 2, "M": 2}, "R_0", [0.1, "a"], lambda a: [0.1, a]),
]
VALUES = [0.25, 0.5]


@pytest.mark.parametrize(("given", "name", "typed", "plain"), CASES, ids=[c[1] for c in CASES])
def test_theory_and_saved_rows_follow_the_formulas(given, name, typed, plain):
    model, shared = given["model"], {key: given[key] for key in given if key != "model"}
    due = [er.theory(model, **shared | {name: plain(a)})["eps_g"] for a in VALUES]
    spec = {"model": model, "variables": {"a": 0.5}, "parameters": shared | {name: typed}}
    result = er.run(spec | {"x": {"a": VALUES}})
    assert result.table["value"] == pytest.approx(due, rel=1e-6)
    assert result.stand_ins("theory") == result.stand_ins("simulation") == {}
    table, record = er.save(result, formats=[])
    assert json.loads(record.read_text())["spec"]["parameters"][name] == typed
    table.write_text(table.read_text() + "\n")  # so that it is held against its spec
    assert er.load(table).rows(**{name: plain(0.25)})["a"].tolist() == [0.25]


@pytest.mark.parametrize(("given", "name", "typed", "plain"), CASES[:5], ids=lambda each: "")
def test_runs_follow_the_formulas(given, name, typed, plain):
    model, shared = given["model"], {key: given[key] for key in given if key != "model"}
    found = er.simulate(
        model, N=20, runs=400, variables={"a": 1}, a=VALUES, **shared | {name: typed}
    )
    due = [er.theory(model, N=20, **shared | {name: plain(a)})["eps_g"] for a in VALUES]
    assert (abs(found.mean("eps_g") - due) < 4 * found.stderr("eps_g")).all()


def test_curves_that_differ_in_their_formulas_are_told_apart_after_saving():
    schedules = ["constant", [[0, 1], ["t", 0]], [[0, 1], ["t*t/2", 0]]]  # two are equal at t = 2
    spec = {"model": "time-domain", "parameters": {"eta": 1}, "x": {"t": [1, 2, 3]}}
    result = er.run(spec | {"curves": {"schedule": schedules}})
    again = er.load(er.save(result, formats=["png"])[0])
    assert again.curves.tolist() == np.repeat([0, 1, 2], 3).tolist()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            {"t": 1, "K": 2, "weights": {"ema": "eta"}},
            "eta is 1.5 at eta=1.5, but must be .* 0 to 1",
        ),
        ({"times": [1, "1 - eta"]}, "times: 1 - eta is -0.5 at eta=1.5"),
        ({"times": ["eta", 1]}, "times: at eta=1.5: must be in order"),
        ({"times": [1, "2*etaa"]}, "did you mean eta"),
        ({"times": [1, "2*times"]}, "is in a cycle"),
    ],
)
def test_a_wrong_entry_is_refused(given, message):
    with pytest.raises(er.InputError, match=message):
        er.theory("time-domain", eta=[0.5, 1.5], **given)


@pytest.mark.parametrize(
    "given",
    [{}, {"N": 30}, {"rule": "perceptron"}, {"eta": "optimal"}, {"K": math.inf}, {"K": 3}],
    ids=str,
)
def test_knots_that_follow_the_budget_share_a_batch_and_give_each_points_own_answer(given):
    given = {"eta": 0.8, "sigma_B2": 0.2} | given
    budgets = np.array([2.0, 4.0, 8.0])
    typed = [[0, 0], ["t_end/4", 1], [2, 1], [2, "1/t_end"], ["t_end", 0]]
    _, points = read_points("time-domain", given | {"t_end": budgets, "schedule": typed})
    assert len(list(MODELS["time-domain"].batches(points))) == 1
    found = er.theory("time-domain", t_end=budgets, schedule=typed, **given)
    for end, eps_g in zip(budgets, found["eps_g"], strict=True):
        knots = [[0, 0], [end / 4, 1], [2, 1], [2, 1 / end], [end, 0]]
        assert eps_g == pytest.approx(
            er.theory("time-domain", t_end=end, schedule=knots, **given)["eps_g"]
        )


def test_the_rate_follows_each_points_own_knots():
    t, a = np.array([[0], [1], [1.5], [2], [3], [5], [math.inf]]), np.array([1, 2, 4])
    given = {"variables": {"a": 1}, "schedule": [["a/2", 1], ["a", 2], ["a", "1/a"], [4, 0.1]]}
    found = er.theory("time-domain", eta=0.5, t=t, a=a, define={"now": "rate"}, **given)["now"]
    due = [np.interp(t[:, 0], [x / 2, x, x, 4], [1, 2, 1 / x, 0.1]) for x in a]
    assert pytest.approx(0.5 * np.array(due)) == found.T
