"""What has diverged is cut, and a wide range that has not stays whole."""

from dataclasses import replace

import numpy as np
import pytest
from drawing import BASE, FEW_RUNS, OVER_TIME, drawn, entries, marked, with_data

import ensemble_repro as er


@pytest.mark.parametrize("t", [10, 2000])
@pytest.mark.parametrize("eta", [3, -1])
def test_a_diverging_curve_does_not_flatten_the_others(t, eta):
    axes = drawn(BASE | FEW_RUNS | {"x": {"t": {"from": 0, "to": t}}, "curves": {"eta": [1, eta]}})
    low, high = axes.get_ylim()
    assert -4 < low < 0.2 and 1.1 < high < 4 and marked(axes, "$↑$")


def test_a_pole_is_cut_at_ten_times_the_untrained_error():
    axes = drawn(BASE | {"x": {"eta": {"from": 0.01, "to": 3, "points": 3000}}}, t="inf")
    assert 11 < axes.get_ylim()[1] < 11.7


def test_a_cosine_is_never_cut():
    spec = BASE | {"x": {"t": [5, 10]}, "curves": {"eta": [1, 3]}, "panels": ["q"]}
    result = er.run(spec, K=2, dt=0.01, sigma_B2=5)
    values = np.where(result.diverged, 0.99, 0.1)
    assert result.diverged.any()
    assert drawn(replace(result, table=result.table | {"value": values})).get_ylim()[1] > 0.99


def test_a_curve_that_is_nowhere_finite_says_so():
    axes = drawn(BASE | {"x": {"K": [1, 2]}, "curves": {"eta": [3]}}, t="inf")
    assert "diverges" in entries(axes)


def span(low, high, **more):
    return {"from": low, "to": high, **more}


LOG = {"axes": {"eps_g": {"log": True}}}


def test_a_wide_range_stays_whole():
    spec = {"x": {"t": span(0, 25)}, "define": {"gain": "eps_g(t=0)/eps_g"}, "panels": ["gain"]}
    result = er.run(BASE | spec, eta=1, sigma_B2=0)
    assert drawn(result).get_ylim()[1] > result.table["value"].max() > 1e10


def test_a_curve_that_has_left_its_panel_says_so():
    axes = drawn(BASE | {"x": {"K": [1, 2]}, "curves": {"eta": [1, 3]}}, t=5, dt=1)
    assert axes.get_ylim()[1] < 1
    assert list(entries(axes)) == [r"$\eta$ = 1", r"$\eta$ = 3", r"diverges ($\eta$ = 3)"]


def test_a_curve_is_named_alone_if_another_of_its_colour_does_not_diverge():
    curves = {"sigma_J2": [0, 0.1, 0.2], "eta": [3, 1]}
    axes = drawn(BASE | {"x": {"K": [1, 2]}, "curves": curves}, t="inf", dt=1)
    remarks = [text.get_text() for text in axes.get_legend().get_texts()][5:]
    assert len(remarks) == 3 and all(r"$\eta$ = 3" in remark for remark in remarks)


def test_a_colour_whose_curves_all_diverge_is_named_once():
    curves = {"eta": [1, 2.5, 3], "sigma_J2": [0, 0.1]}
    axes = drawn(BASE | {"x": {"K": [1, 2]}, "curves": curves}, t="inf", dt=1)
    remarks = [text.get_text() for text in axes.get_legend().get_texts()][5:]
    assert remarks == [r"diverges ($\eta$ = 2.5)", r"diverges ($\eta$ = 3)"]


def test_a_log_axis_follows_a_divergence_unless_another_curve_needs_the_room():
    alone = er.run(BASE | LOG | {"x": {"t": span(0, 7)}}, eta=3)
    assert drawn(alone).get_ylim()[1] > alone.table["value"].max() > 1e9
    beside = BASE | LOG | {"x": {"t": span(0, 7)}, "curves": {"eta": [1, 3]}}
    assert 2 < drawn(beside).get_ylim()[1] < 5
    low, high = drawn(BASE | LOG | {"x": {"t": span(0, 100)}}, eta=3).get_ylim()
    assert low < 1.1 and 1e12 < high < 1e15


@pytest.mark.parametrize(
    ("given", "limits"),
    [({}, (10**-14.25, 10**0.75)), ({"max": 10}, (1e-14, 10)), ({"min": 1e-40}, (1e-40, 1e2))],
)
def test_an_automatic_log_axis_spans_at_most_fifteen_decades(given, limits):
    spec = BASE | {"x": {"t": span(0, 460)}, "axes": {"eps_g": {"log": True} | given}}
    found = drawn(spec | {"parameters": {"eta": 1}}).get_ylim()
    assert np.log10(found) == pytest.approx(np.log10(limits), abs=0.05)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("given", [{"min": 5}, {"max": 0.01}])
def test_a_limit_beyond_all_values_keeps_the_axis_upright(log, given):
    spec = OVER_TIME | {"parameters": {"eta": 1}, "axes": {"eps_g": {"log": log} | given}}
    low, high = drawn(spec).get_ylim()
    assert low < high and pytest.approx(*given.values()) in (low, high)


@pytest.mark.parametrize("axes", [{}, LOG])
def test_a_divergence_does_not_take_a_maps_colours(axes):
    spec = BASE | axes | {"x": {"eta": span(0.1, 4)}, "y": {"sigma_J2": span(0, 1)}}
    [mesh] = drawn(spec, t=10).collections
    assert 1 < mesh.norm.vmax <= 16 and mesh.colorbar.extend == "max"


def test_a_high_best_rate_is_no_divergence():
    spec = BASE | {"x": {"t": [1, 2]}, "curves": {"l_0": [1, 2]}, "panels": ["eta"]}
    result = er.run(spec, eta="optimal")
    rates = np.where(result.table["l_0"] == 2, 2e4, result.table["value"])
    axes = drawn(replace(result, table=result.table | {"value": rates, "chosen_eta": rates}))
    assert axes.get_ylim()[1] > 2e4


def test_an_outlier_among_the_users_data_is_shown():
    result = er.run(OVER_TIME, eta=1)
    axes = drawn(with_data(result, t=[1, 1.1, 1.2, 1.3], value=[0.5, 2, 30, 1e6]))
    assert axes.get_ylim()[1] > 1e6


def test_an_infinite_formula_is_no_divergence():
    spec = {"x": {"t_end": [1, 4]}, "curves": {"eta": [0.5, 1]}, "panels": ["share"]}
    axes = drawn(BASE | spec | {"define": {"share": "ema_time/t_end"}})
    assert list(entries(axes)) == [r"$\eta$ = 0.5", r"$\eta$ = 1"]
