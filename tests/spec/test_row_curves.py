"""Which curve a row of data is on, and what it takes from that curve."""

import json
from math import nan
from pathlib import Path

import numpy as np
import pytest

import ensemble_repro as er

T = "time-domain"
NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.3}


def spec(**keys):
    return {"model": T, "parameters": {"eta": 1, **NOISY}, "x": {"t": [1, 2]}} | keys


def with_data(text, **keys):
    Path("mine.csv").write_text(text)
    return er.run(spec(**keys), data="mine.csv")


def test_data_take_what_they_leave_out_from_their_curve():
    shared = {"eta": 1, "t_end": "2*t", "sigma_J2": "sigma_B2", "sigma_B2": 0.2}
    curves = [{"K": 2}, {"K": 2, "schedule": "cosine", "tau": "t_end"}, {"K": 4, "eta": 0.5}]
    rows = ["t,K,schedule,eta,sigma_B2,eps_g", "1,4,,0.5,,0.1", "2,2,cosine,,0.3,0.2", "3,2,,,,0.3"]
    result = with_data("\n".join(rows), parameters=shared, curves=curves)
    data = result.rows(source="data")
    columns = [data[name] for name in ("value", "t_end", "tau", "eta", "sigma_J2", "N")]
    expected = [[0.3, 6, nan, 1, 0.2, nan], [0.2, 4, 4, 1, 0.3, nan], [0.1, 2, nan, 0.5, 0.2, nan]]
    np.testing.assert_array_equal(np.transpose(columns), expected)
    for number, value in enumerate(data["value"]):
        on_it = (result.curves == number) & result.mask(source="data")
        assert result.table["value"][on_it].tolist() == [value]
    record = er.save(result, formats=["png"])[-1]
    assert record.name == "figure_data=mine.json"
    assert json.loads(record.read_text())["spec"]["data"] == "mine.csv"
    Path("mine.csv").unlink()
    for name, column in er.run(record).table.items():
        np.testing.assert_array_equal(column, result.table[name])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("K,eps_g\n1,0.5", "mine.csv: needs a column t"),
        ("t,eps_g\n1,0.5", "mine.csv: needs a column K, to say which curve"),
    ],
)
def test_data_without_a_place_are_refused(text, message):
    with pytest.raises(er.InputError, match=message):
        with_data(text, curves={"K": [1, 2]})


def test_data_between_swept_curves_keep_their_own_values_but_need_a_chosen_curve():
    text = "t,K,eps_g\n1,1,0.5\n2,3,0.4\n3,3,0.3"
    result = with_data(text, curves={"K": [1, 2]})
    assert er.load(er.save(result, formats=["png"])[1]).rows(source="data")["K"].tolist() == [
        1,
        3,
        3,
    ]
    with pytest.raises(er.InputError, match="the row at t=2, K=3 is on no curve"):
        with_data(text, curves=[{"K": 1}, {"K": 2}])


@pytest.mark.parametrize("curves", [{"eta": [1, 2]}, [{"eta": 1}, {"eta": "2*K"}]])
def test_a_row_near_a_curve_keeps_its_own_values(curves):
    text = "t,eta,sigma_B2,eps_g\n1,1.99999,0.200001,0.5"
    result = with_data(text, parameters=NOISY, curves=curves)
    *_, table, record = er.save(result, formats=[])
    record.write_text(record.read_text().replace('"title": ""', '"title": "Edited"'))
    for each in result, er.load(table), er.run(record):
        data = each.rows(source="data")
        assert (data["eta"], data["sigma_B2"]) == (1.99999, 0.200001)
        assert each.curves[each.mask(source="data")] == 1


METHODS = {
    "variables": {"share": 0.5},
    "x": {"t_end": [1, 2]},
    "curves": [
        {"label": "constant"},
        {"label": "cooldown", "schedule": "1 - share*t/t_end", "share": 0.25},
        {"label": "mean, 50%", "K": "inf", "t": "t_end/2"},
    ],
}


@pytest.mark.parametrize(
    "text",
    [
        't_end,eps_g,label\n1,0.3,"mean, 50%"\n1,0.2,cooldown\n1,0.1,constant',
        "Label;t_end;share;eps_g\n cooldown ;1;;0,2\nconstant;1;0,5;0,1\nmean, 50%;1;;0,3",
    ],
)
def test_a_label_picks_a_rows_curve(text):
    result = with_data(text, **METHODS)
    for each in result, er.load(er.save(result, formats=[])[0]):
        data = each.rows(source="data")
        assert data["value"].tolist() == [0.1, 0.2, 0.3]
        assert data["label"].tolist() == ["constant", "cooldown", "mean, 50%"]
        assert data["share"].tolist() == [0.5, 0.25, 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t_end,eps_g\n1,0.5", "needs a column label or "),
        ("t_end,label,eps_g\n1,cooldwon,0.5", "mine.csv:2: column label: .*did you mean cooldown"),
        ("t_end,label,share,eps_g\n1,cooldown,0.5,0.5", "is on no curve"),
    ],
)
def test_a_label_must_be_a_curves_and_suit_its_row(text, message):
    with pytest.raises(er.InputError, match=message):
        with_data(text, **METHODS)


def test_a_mismatch_counts_the_misses_and_names_only_what_places_the_worst():
    Path("mine.csv").write_text("t_end,label,eta,eps_g,stderr\n1,cooldown,0.5,9,0.01\n")
    [problem] = er.check(spec(**METHODS), data="mine.csv").problems
    place = "t_end=1, schedule=1 - share*t/t_end, share=0.25, eta=0.5"
    assert f"1 of 1 points miss, the worst at {place}: eps_g is 9" in problem


def test_a_check_says_when_no_panel_can_be_measured():
    [problem] = er.check(spec(panels=["rate"]), runs=16).problems
    assert "no panel shows what a run measures" in problem


def test_a_change_does_not_relabel_a_specs_own_data():
    Path("mine.csv").write_text("t,K,eps_g\n1,2,0.5\n1,1,0.6")
    plain = spec(curves={"K": [1, 2]})
    result = er.run(plain | {"data": "mine.csv"}, sigma_B2=3, K=np.array([2, 4]))
    assert set(result.rows(source="theory")["sigma_B2"]) == {3}
    assert result.rows(source="data")["sigma_B2"].tolist() == [0.2, 0.2]
    assert result.curves[result.mask(source="data", K=2)] == 0
    assert result.curves[result.mask(source="data", K=1)] == 2
    given_with_it = er.run(plain, data="mine.csv", sigma_B2=3)
    assert given_with_it.rows(source="data")["sigma_B2"].tolist() == [3, 3]


def test_data_beside_the_curves_need_every_column_that_tells_curves_apart():
    text = "t,K,weights,eps_g\n1,3,uniform,0.5\n1,4,optimal,0.4"
    result = with_data(text, curves={"K": [1, 2], "weights": ["uniform"], "dt": [2]})
    data = result.rows(source="data")
    assert data["weights"].tolist() == ["uniform", "optimal"] and set(data["dt"]) == {2}
    assert set(result.curves[result.mask(source="data")]) == {2}
    with pytest.raises(er.InputError, match="needs a column dt"):
        with_data(text, curves={"K": [1, 2], "dt": [1, 2]})


@pytest.mark.parametrize(("eta", "curve"), [(1, 0), (1.000001, 1), (1.000002, 1)])
def test_a_row_is_on_the_nearer_of_two_close_curves(eta, curve):
    text = f"t,eta,eps_g\n1,{eta},0.5"
    result = with_data(text, parameters=NOISY, curves={"eta": [1, 1.000001]})
    assert result.curves[result.mask(source="data")] == curve


def curve_of_data(text, curves, **keys):
    """Run with one row of data. Return its curve's number and the row."""
    shared = {"eta": 1, "sigma_B2": 0.2, "K": "inf"}
    result = with_data(text, parameters=shared, x={"t_end": [10]}, curves=curves, **keys)
    [number] = result.curves[result.mask(source="data")]
    row = result.rows(source="data")
    return number, {name: float(row[name][0]) for name in ("ema_time", "t")}


TUNED_EMA = {"ema_time": {"optimal": [0.1, 50]}}


@pytest.mark.parametrize(("ema_time", "curve", "t"), [(5.124, 0, nan), ("inf", 1, 5), (2, 2, nan)])
def test_a_number_for_a_tuned_name_joins_the_curve_that_tunes_it(ema_time, curve, t):
    curves = [TUNED_EMA, {"t": "t_end/2"}, {"ema_time": 2}]
    number, row = curve_of_data(f"t_end,ema_time,eps_g\n10,{ema_time},0.12", curves)
    assert number == curve
    np.testing.assert_array_equal([row["ema_time"], row["t"]], [float(ema_time), t])


def test_a_formula_follows_the_rows_number_for_a_tuned_variable():
    curves = [TUNED_EMA, {"t": "start*t_end", "start": {"optimal": [0.01, 0.99]}}]
    number, row = curve_of_data("t_end,start,eps_g\n10,0.44,0.12", curves, variables={"start": 0.2})
    assert (number, row["t"]) == (1, 4.4)


@pytest.mark.parametrize(
    ("curves", "message"),
    [
        ([{"ema_time": 2}, {"t": 5}], "is on no curve"),
        ([TUNED_EMA, TUNED_EMA | {"t": 5}], "needs a column t"),
        ([TUNED_EMA, {"ema_time": {"optimal": [1, 9]}}], "could be on curve 1 or 2"),
    ],
)
def test_an_ema_time_that_fits_no_curve_or_two_is_refused(curves, message):
    with pytest.raises(er.InputError, match=message):
        curve_of_data("t_end,ema_time,eps_g\n10,5.124,0.12", curves)


def test_a_curve_that_tunes_a_name_is_no_rival_to_one_with_the_rows_number():
    curves = [TUNED_EMA | {"t": 5}, {"ema_time": 2}]
    assert curve_of_data("t_end,ema_time,eps_g\n10,2,0.12", curves)[0] == 1


def test_two_curves_that_meet_at_a_point_each_keep_their_saved_row():
    result = er.run(spec(curves={"K": [2], "dt": [1, "t/2"]}))
    assert er.load(er.save(result, formats=[])[0]).curves.tolist() == [0, 0, 1, 1]


def test_a_row_where_two_tuned_curves_meet_is_refused():
    curves = [{"eta": "optimal", "dt": 1}, {"eta": "optimal", "dt": "t/2"}]
    with pytest.raises(er.InputError, match="could be on curve 1 or 2"):
        with_data("t,eta,dt,eps_g\n2,0.7,1,0.5", parameters={"K": 2, **NOISY}, curves=curves)


def test_a_change_may_not_give_a_specs_own_row_two_tuned_curves():
    Path("mine.csv").write_text("t,eps_g\n1,0.5")
    with pytest.raises(er.InputError, match="could be on curve 1 or 2"):
        er.run(spec(data="mine.csv"), eta=[{"optimal": [0.1, 1]}, {"optimal": [0.2, 1.5]}])
