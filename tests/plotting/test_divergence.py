"""What has diverged is cut, and a wide range that has not stays whole."""

from dataclasses import replace

import numpy as np
import pytest
from drawing import BASE, FEW_RUNS, OVER_TIME, drawn, marked, with_data

import ensemble_repro as er


@pytest.mark.parametrize("t", [10, 2000])
@pytest.mark.parametrize("eta", [3, -1])
def test_a_diverging_curve_does_not_flatten_the_others(t, eta):
    axes = drawn(BASE | FEW_RUNS | {"x": {"t": {"from": 0, "to": t}}, "curves": {"eta": [1, eta]}})
    low, high = axes.get_ylim()
    assert -4 < low < 0.2 and 1.1 < high < 5 and marked(axes, "$↑$")


@pytest.mark.parametrize("last", [1.99, 3])
def test_a_pole_does_not_flatten_the_rest_of_its_curve(last):
    axes = drawn(BASE | {"x": {"eta": {"from": 0.01, "to": last}}}, t="inf")
    assert 1 < axes.get_ylim()[1] < 4


@pytest.mark.parametrize("rates", [[0.01, 0.5, 1], [0.001, 2.5], [0.01, 1.999]])
def test_a_slow_curve_does_not_hide_the_others(rates):
    result = er.run(OVER_TIME | {"curves": {"eta": rates}, "panels": ["R"]})
    assert drawn(result).get_ylim()[1] > result.table["value"].max()


@pytest.mark.parametrize("settings", [{"rule": "hebb"}, {"schedule": "cosine", "tau": 3}])
def test_a_high_rate_that_does_not_diverge_is_not_cut(settings):
    rates = [0.01, 5 if "tau" in settings else 50]
    result = er.run(OVER_TIME | {"curves": {"eta": rates}, "panels": ["l"]}, **settings)
    assert drawn(result).get_ylim()[1] > result.table["value"].max() > 20


def test_a_curve_that_is_nowhere_finite_says_so():
    axes = drawn(BASE | {"x": {"K": [1, 2]}, "curves": {"eta": [3]}}, t="inf")
    assert "diverges" in axes.get_legend().get_texts()[0].get_text()


def span(low, high, **more):
    return {"from": low, "to": high, **more}


LOG = {"axes": {"eps_g": {"log": True}}}
POWER = {"schedule": "power", "tau": 1}
DIVERGING = {
    "power schedule": ({"x": {"eta": span(0.1, 10)}}, POWER | {"t": 10}),
    "the same, log x": ({"x": {"eta": span(0.1, 10, log=True)}}, POWER | {"t": 10}),
    "few points": ({"x": {"eta": [0.1, 1, 10]}}, POWER | {"t": 10}),
    "cosine": ({"x": {"eta": span(0.1, 5)}}, {"schedule": "cosine", "tau": 10, "t": 10}),
    "knots": ({"x": {"eta": span(0.1, 1.5)}}, {"schedule": [[0, 1], [5, 3]], "t": 5}),
    "for a while": ({"x": {"t": span(0, 200)}, "curves": {"eta": [1, 7]}}, POWER),
    "until the rate falls": (
        {"x": {"t": span(0, 10)}, "curves": {"eta": [1, 2.8]}},
        {"schedule": "cosine", "tau": 10},
    ),
    "slowly": ({"x": {"t": span(0, 10)}, "curves": {"eta": [1, 2.2]}}, {}),
    "on both sides": ({"x": {"eta": span(-0.3, 2.3)}}, {"t": 10}),
    "towards small x": ({"x": {"power": span(0, 3)}}, POWER | {"eta": 4, "t": 20}),
    "at small N": ({"x": {"N": span(4, 1000, log=True)}}, {"eta": 1.6, "t": 20}),
    "a whole curve": ({"x": {"K": [1, 2, 4]}, "curves": {"eta": [1, 3]}}, {"t": 5, "dt": 1}),
    "a whole curve, mildly": (
        {"x": {"sigma_J2": span(0, 0.1)}, "curves": {"eta": [0.5, 2.5]}, "panels": ["l"]},
        {"t": 10},
    ),
    "from the start": (
        {"x": {"t": span(0.01, 1, log=True)}, "curves": {"eta": [0.5, 50]}, "panels": ["l"]},
        {},
    ),
    "on words": (
        {"x": {"inputs": ["gaussian", "binary"]}, "curves": {"eta": [1, 3]}},
        {"t": 9},
    ),
    "a length": ({"x": {"eta": span(0.1, 4)}, "panels": ["l"]}, {"rule": "adatron", "t": 20}),
    "a formula": (
        {"x": {"eta": span(0.1, 10)}, "define": {"more": "eps_g - sigma_B2/2"}, "panels": ["more"]},
        POWER | {"t": 10},
    ),
}
WIDE = {
    "ten decades down": ({"x": {"t": span(0, 25)}}, {"eta": 1, "sigma_B2": 0}),
    "down from far away": ({"x": {"t": span(0, 30)}}, {"eta": 1, "l_0": 1e5}),
    "down to a plateau": ({"x": {"t": span(0, 40)}}, {"eta": 1, "l_0": 1e4, "sigma_B2": 5}),
    "down and up again": ({"x": {"eta": span(0.01, 1.99)}}, {"t": 20, "l_0": 1e3}),
    "a length as t": (
        {"x": {"t": span(0, 1e6)}, "curves": {"eta": [1e-4, 30]}, "panels": ["l"]},
        {"rule": "hebb"},
    ),
    "a length after a wait": (
        {"x": {"t": span(0, 200)}, "panels": ["l"]},
        {"rule": "hebb", "eta": 5, "schedule": [[0, 0], [100, 0], [200, 1]]},
    ),
    "as the noise": ({"x": {"sigma_J2": span(1e-9, 1e9, log=True)}}, {"eta": 1, "t": 3}),
    "noises apart": (
        {"x": {"t": span(0, 5)}, "curves": {"sigma_J2": [0, 1e8]}},
        {"eta": 1},
    ),
    "large weights": (
        {"x": {"t": span(0, 5)}, "curves": {"weights": ["uniform", [900, 900]]}},
        {"eta": 1, "K": 2, "dt": 1},
    ),
    "slow and fast from far away": (
        {"x": {"K": [1, 2]}, "curves": {"eta": [0.01, 1]}},
        {"l_0": 300, "t": 20, "dt": 1},
    ),
    "just stable": ({"x": {"t": span(0, 1e4)}, "curves": {"eta": [1, 1.999]}}, {}),
    "a high power": (
        {
            "x": {"t": span(0.1, 1e3, log=True)},
            "define": {"guide": "t^5"},
            "panels": [["eps_g", "guide"]],
        },
        {"eta": 1},
    ),
    "in other units": (
        {"x": {"t": span(0, 30)}, "define": {"ppb": "1e9*(eps_g - 0.2)"}, "panels": ["ppb"]},
        {"eta": 1},
    ),
}


@pytest.mark.parametrize("case", DIVERGING)
def test_any_divergence_is_cut(case):
    spec, settings = DIVERGING[case]
    result = er.run(BASE | spec, **settings)
    (low, high), values = drawn(result).get_ylim(), result.table["value"]
    assert values.max() > 50 and low < values.min() < high < 8


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("case", WIDE)
def test_a_wide_range_stays_whole(case, log):
    spec, settings = WIDE[case]
    name = np.ravel(spec.get("panels", "eps_g"))[0]
    result = er.run(BASE | spec | {"axes": {name: {"log": log}}}, **settings)
    axes, values = drawn(result), result.table["value"]
    low, high = axes.get_ylim()
    assert low < values[values > 0].min() and values.max() < high
    assert not any("diverges" in label for label in axes.get_legend_handles_labels()[1])


def test_a_log_axis_is_cut_only_where_something_else_needs_the_room():
    alone = er.run(BASE | LOG | {"x": {"t": span(0, 10)}}, eta=3)
    assert drawn(alone).get_ylim()[1] > alone.table["value"].max() > 1e12
    beside = BASE | LOG | {"x": {"t": span(0, 10)}, "curves": {"eta": [1, 3]}}
    assert 10 < drawn(beside).get_ylim()[1] < 1000
    assert 10 < drawn(BASE | LOG | {"x": {"eta": span(0.1, 10)}}, t=10, **POWER).get_ylim()[1] < 1e3


@pytest.mark.parametrize("x, y", [("eta", "sigma_J2"), ("sigma_J2", "eta"), ("eta", "tau")])
def test_a_divergence_does_not_take_a_maps_colours(x, y):
    ranges = {"eta": span(0.1, 10), "sigma_J2": span(0, 1), "tau": span(0.5, 2)}
    fixed = {name: value for name, value in POWER.items() if name != y}
    spec = BASE | {"x": {x: ranges[x]}, "y": {y: ranges[y]}}
    [mesh] = drawn(spec, t=10, **fixed).collections
    assert 1 < mesh.norm.vmax < 5 and mesh.colorbar.extend == "max"


def test_a_distant_start_stays_whole_beside_a_divergence():
    result = er.run(BASE | {"x": {"eta": span(0.001, 4)}}, l_0=30, t=20)
    assert result.table["value"][0] < drawn(result).get_ylim()[1] < 1000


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
