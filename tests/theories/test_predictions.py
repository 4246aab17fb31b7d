"""The theory of a table of points: what it prescribes, and which point it refuses."""

import json
import math
import re

import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro import predictions
from ensemble_repro.errors import PointError

T = "time-domain"
TEACHERS = {"eta": 1, "K": 3, "R_B": 0.7}


@pytest.mark.parametrize(
    ("given", "rates"),
    [
        ({}, [0.5, 0.5, 0.5]),
        ({"schedule": "linear", "tau": 4}, [0.5, 0.25, 0]),
        ({"schedule": "power", "tau": 1, "K": 2, "dt": 1}, [0.25, 0.125, 0]),
        ({"schedule": [[0, 0], [4, 2]]}, [0, 0.5, 1]),
        ({"schedule": "optimal"}, [0.5, 0.5, 0.5]),  # without noise
    ],
)
def test_the_rate_is_the_schedules_at_the_last_brother(given, rates):
    spec = {"model": T, "parameters": {"eta": 0.5, **given}, "x": {"t": [0, 2, math.inf]}}
    assert er.run(spec | {"panels": "rate"}).table["value"] == pytest.approx(rates)


def test_what_nothing_measures_gets_no_simulated_points():
    spec = {"model": T, "parameters": {"eta": 1}, "x": {"t": [1, 2]}, "simulation": {"N": 10}}
    spec |= {"define": {"guide": "0.3*t^(-1/3)*rate", "called": "eps_g(t=1)", "own": "eps_g/guide"}}
    result = er.run(spec | {"panels": ["eta", "rate", "guide", "called", "own"]})
    assert set(result.rows(source="simulation")["observable"]) == {"own"}
    assert set(er.run(spec | {"panels": "guide"}).table["source"]) == {"theory"}


def test_a_point_that_the_solver_refuses_is_named(monkeypatch, repro):
    def table(ensemble, size, weights=None, honest=predictions.overlap_table):
        if ensemble.brothers.count == 2 and 1.4 in ensemble.eta:
            raise PointError("is too hard", "t", ensemble.eta.tolist().index(1.4))
        return honest(ensemble, size, weights)

    monkeypatch.setattr(predictions, "overlap_table", table)
    printed = repro("eval", T, "t=1", "dt=1", "eta=1.0,1.4,1.6", "K=1,2", code=2).stderr
    assert "t: at eta=1.4, K=2: is too hard" in printed
    spec = {"model": T, "parameters": {"t": 1, "dt": 1}, "x": {"eta": [1, 1.4]}}
    with pytest.raises(er.InputError, match=r"at eta=1\.4, K=2: is too hard"):
        er.run(spec | {"curves": {"K": [1, 2]}})


def test_an_impossible_point_is_named_unless_all_are_alike():
    with pytest.raises(er.InputError, match=r"^q: at q=0\.1: no teachers"):
        er.theory("ensemble-teachers", t=1, q=np.array([0.9, 0.6, 0.1, 0.5, 0]), **TEACHERS)
    spec = {"model": "ensemble-teachers", "parameters": TEACHERS, "x": {"t": [1, 2]}}
    with pytest.raises(er.InputError, match=r"at t=1, q=0\.1: no teachers"):
        er.run(spec | {"curves": {"q": [0.9, 0.1]}})
    with pytest.raises(er.InputError, match=r"^q: no teachers"):
        er.theory("ensemble-teachers", t=[1, 2], q=0.1, **TEACHERS)
    with pytest.raises(er.InputError, match=r"^t: at t=inf: a simulation cannot reach"):
        er.simulate(T, eta=1, t=[1, math.inf])


def test_a_plateau_that_runs_would_leave_is_named_once(repro, caplog):
    given = {"K": 2, "M": 2, "eta": 1, "t": 500}
    spec = {"model": "committee", "x": {"R_0": [0.5, 0]}, "curves": {"l_0": [1, 0.5]}}
    for action in (
        lambda: er.theory("committee", R_0=np.array([0.5, 0]), **given),
        lambda: repro("eval", "committee", "R_0=0.5,0.0", *(f"{n}={v}" for n, v in given.items())),
        lambda: er.run(spec | {"parameters": given}),
    ):
        caplog.clear()
        action()
        [message] = caplog.messages
        assert re.search(r"at R_0=0(, l_0=1)?: the theory rests on a plateau", message)


def test_an_infinite_best_rate_has_its_limit_and_no_simulated_point(repro):
    hebb = {"rule": "hebb", "t": 2}
    spec = {"model": T, "parameters": hebb, "x": {"eta": [1, "optimal"]}, "simulation": {"N": 200}}
    result = er.run(spec)
    # The start is forgotten, so that tan θ = √(π/2t).
    best = result.rows(eta="optimal")
    assert best["value"] == pytest.approx([math.atan(math.sqrt(math.pi / 4)) / math.pi])
    assert (best["source"].tolist(), best["chosen_eta"].tolist()) == (["theory"], [math.inf])
    table, _ = er.save(result, formats=[])
    table.write_text(table.read_text() + "\n")  # so that it is held against its spec
    assert er.check(table).passed and er.check(spec).passed
    typed = "rule=hebb", "t=2", "eta=optimal,1", "N=20", "--runs", 4, "--json"
    found = json.loads(repro("eval", T, *typed).stdout)
    assert ["simulation" in each for each in found] == [False, True]
    with pytest.raises(er.InputError, match="at eta=optimal: the error falls for ever"):
        er.simulate(T, eta=[1, "optimal"], **hebb)


@pytest.mark.parametrize(("decays", "place"), [([0.1, 0], "at weight_decay=0.1: "), ([1, 2], "")])
def test_a_refusal_names_its_point_unless_all_are_refused(decays, place):
    with pytest.raises(er.InputError, match=f"^schedule: {place}optimal is known only"):
        er.theory("time-domain", eta=1, t=1, schedule="optimal", weight_decay=np.array(decays))
