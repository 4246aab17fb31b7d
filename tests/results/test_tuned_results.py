"""What a search chose is saved, read back, compared and printed, for any tuned name."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from saving import assert_same, save_as

import ensemble_repro as er

TAIL = {"label": "tail", "K": 4, "t": "(1 - share)*t_end", "share": {"optimal": [0.01, 1]}}
EMA = {"label": "EMA", "K": 4, "t": 0, "ema_time": {"optimal": ["t_end/30", "t_end"]}}
SPEC = {
    "model": "time-domain",
    "variables": {"share": 0.2},
    "parameters": {"eta": 0.8, "sigma_B2": 0.3},
    "x": {"t_end": [5, 20]},
    "curves": [TAIL, EMA, TAIL | {"label": "fixed", "share": 0.5}],
    "simulation": {"N": 50, "runs": 4},
}


@pytest.fixture
def result():
    Path("mine.csv").write_text("t_end,share,t,ema_time,eps_g\n5,0.5,2.5,,0.3")
    found = er.run(SPEC, data="mine.csv")
    er.save(found, "saved", formats=[], name="my")
    return found


def test_cells_hold_what_was_typed_and_read_back(result):
    first = next(csv.DictReader(Path("saved/my.csv").read_text().splitlines()))
    assert (first["share"], first["t"]) == ("{optimal: [0.01, 1]}", "(1 - share)*t_end")
    assert 0.01 < float(first["chosen_share"]) < 1 and not first["chosen_ema_time"]
    loaded = er.load("saved/my.csv")
    assert loaded.chosen == ["chosen_ema_time", "chosen_share"]
    assert_same(loaded.table, result.table)
    assert np.array_equal(loaded.curves, result.curves)
    assert set(loaded.rows(share=TAIL["share"])["label"]) == {"tail"}
    assert set(loaded.rows(ema_time=EMA["ema_time"])["label"]) == {"EMA"}
    assert_same(er.run("saved/my.json").table, result.table)


def test_a_table_that_was_saved_again_is_the_same(result):
    header, *rows = csv.reader(Path("saved/my.csv").read_text().splitlines())
    save_as("saved/my.csv", "German", [header, *rows[::-1]])
    assert_same(er.load("saved/my.csv").table, result.table)


def test_a_tuned_result_serves_as_data(result):
    er.save(simulated := er.run(SPEC), ".", formats=[], name="runs")
    data = er.run(SPEC, data="runs.csv").rows(source="data")
    for name in "value", "label", "share", "t":
        assert data[name].tolist() == simulated.rows(source="simulation")[name].tolist()


def test_compare_sees_another_chosen_number(repro, result):
    result.table["chosen_share"][0] *= 1.01
    er.save(result, "other", formats=[], name="my")
    assert "chosen_share is" in repro("compare", "other", "saved", code=1).stdout


def test_eval_prints_them(repro, result):
    due = result.rows(source="theory", label="tail")["chosen_share"]
    columns = json.loads(repro("eval", "saved/my.csv", "--json").stdout)["columns"]
    chosen = {(each["observable"], each["label"]): each["value"] for each in columns[-2:]}
    assert chosen.keys() == {("chosen_share", "tail"), ("chosen_ema_time", "EMA")}
    assert chosen["chosen_share", "tail"] == due.tolist()
    assert "chosen share" in repro("eval", "saved/my.csv", "--table", "latex").stdout
    typed = "eta=0.8", "sigma_B2=0.3", "K=4", "t=(1-share)*t_end", "t_end=5,20", "--table", "csv"
    printed = repro("eval", "time-domain", "--let", "share={optimal: [0.01, 1]}", *typed).stdout
    rows = csv.DictReader(printed.splitlines())
    assert [float(row["chosen_share"]) for row in rows] == pytest.approx(due)


def test_eval_prints_a_tuned_name_once_if_it_is_a_panel(repro):
    Path("my.yaml").write_text(json.dumps(SPEC | {"panels": ["eps_g", "share"]}))
    columns = json.loads(repro("eval", "my.yaml", "--theory-only", "--json").stdout)["columns"]
    assert {each["observable"] for each in columns} == {"eps_g", "share", "chosen_ema_time"}


TUNED_EMA = {
    "model": "time-domain",
    "parameters": {"eta": 1, "K": "inf", "ema_time": {"optimal": [0.1, 10]}},
    "x": {"t_end": [1, 4]},
    "panels": ["eps_g", "ema_time"],
}


def test_data_give_a_tuned_value_under_its_own_name():
    Path("mine.csv").write_text("t_end,chosen_ema_time,eps_g,stderr\n4,7,0.3,0.01")
    with pytest.raises(er.InputError, match="did you mean ema_time"):
        er.run(TUNED_EMA, data="mine.csv")
    Path("mine.csv").write_text("t_end,ema_time,eps_g,stderr\n4,7,0.3,0.01")
    rows = er.run(TUNED_EMA, data="mine.csv").rows(source="data")
    assert list(rows["observable"]) == ["eps_g"] and float(rows["ema_time"][0]) == 7


def test_points_whose_best_rate_is_infinite_are_named(repro, caplog):
    given = {"rule": "perceptron", "sigma_B2": 0.2, "averaging": "weights", "K": "inf", "t": 0.5}
    given |= {"eta": "optimal"}
    repro("eval", "time-domain", *(f"{n}={given[n]}" for n in given), "t_end=10", "runs=2", "N=50")
    assert caplog.text.count("the best rate is infinite") == 1
    spec = {"model": "time-domain", "parameters": given, "x": {"t_end": [10]}}
    er.run(spec | {"simulation": {"N": 50, "runs": 2}})
    assert caplog.text.count("at t_end=10: the best rate is infinite") == 1


def test_data_without_a_panel_set_no_condition():
    Path("mine.csv").write_text("t_end,R,N\n4,0.3,100")
    assert er.run(TUNED_EMA, data="mine.csv").stand_ins("data") == {}
    Path("mine.csv").write_text("t_end,eps_g,N\n4,0.3,100")
    assert er.run(TUNED_EMA, data="mine.csv").stand_ins("data") == {"N": [100]}
