"""`draw` on the caller's own axes, and the picture in a notebook."""

import re

import matplotlib
import numpy as np
import pytest
from drawing import BASE, FEW_RUNS, MAP, OVER_TIME, drawn, entries, marked
from matplotlib import ticker
from matplotlib.figure import Figure

import ensemble_repro as er
from ensemble_repro.plotting.embedding import notebook_picture


def test_draw_uses_the_callers_style_on_an_array_of_axes(write_spec):
    result = er.run(write_spec())
    with matplotlib.rc_context({"lines.markersize": 11}):
        grid = Figure().subplots(2, 2)
        grid[0, 0].set_prop_cycle(color=["red", "green"])
        er.draw(result, grid)
    for axes in grid[0]:
        assert [line.get_color() for line in axes.lines] == ["red", "red", "green", "green"]
        assert marked(axes, "s")[0].get_markersize() == 11
    assert [axes.get_ylabel() for axes in grid.flat] == [r"$\epsilon_g$", "$q$", "", ""]
    with pytest.raises(er.InputError, match="too few for 2 panels"):
        er.draw(result, [grid[1, 0]])


def test_the_legend_and_ticks_survive_the_callers_own_changes(write_spec):
    axes = drawn(write_spec())
    before = list(entries(axes))
    axes.plot([0, 1], label="mine")
    assert [text.get_text() for text in axes.legend().get_texts()] == ["mine", *before]
    axes.set_xlim(0, 100)
    assert axes.get_xticklabels()[-1].get_text() == "100"


def test_a_notebook_gets_the_figure_at_half_its_pixels():
    picture, shown = notebook_picture(er.run(OVER_TIME | {"figure": {"width": 5}}, eta=1))
    assert picture.startswith(b"\x89PNG") and shown == {"width": 500}


@pytest.mark.parametrize("spec", [OVER_TIME | {"parameters": {"eta": 1}}, MAP])
def test_the_callers_axes_keep_matplotlibs_own_tickers(spec):
    axes = drawn(spec)
    for axis in axes.xaxis, axes.yaxis, *(bar.yaxis for bar in axes.child_axes):
        assert type(axis.get_major_locator()) is ticker.AutoLocator
        assert type(axis.get_major_formatter()) is ticker.ScalarFormatter
    axes.ticklabel_format(style="plain")
    axes.set_xticks([-0.25, 1 / 3])
    with matplotlib.rc_context({"axes.unicode_minus": False}):
        assert [label.get_text() for label in axes.get_xticklabels()] == ["-0.2500", "0.3333"]


def test_a_count_has_whole_ticks():
    ticks = drawn(BASE | {"x": {"K": [1, 2, 3]}}, eta=1, t=1, dt=1).get_xticks()
    assert (ticks == np.rint(ticks)).all()


@pytest.mark.parametrize("log", [False, True])
def test_a_second_result_hides_nothing_and_leaves_the_limits_automatic(log):
    spec = OVER_TIME | {"axes": {"eps_g": {"log": log}}}
    axes = drawn(spec, eta=1, l_0=3)
    er.draw(er.run(spec | {"x": {"t": [6, 9]}}, eta=0.1), axes)
    for points in (line.get_xydata() for line in axes.lines):
        assert axes.viewLim.count_contains(points) == len(points)
    axes.plot([20], [50])
    assert axes.get_xlim()[1] > 20 and 50 < axes.get_ylim()[1] < 100


def test_the_callers_own_limits_are_kept():
    axes = Figure().subplots()
    axes.set_ylim(0.3, 0.6)
    er.draw(er.run(OVER_TIME, eta=1), axes)
    assert axes.get_ylim() == (0.3, 0.6) and axes.get_xlim() == pytest.approx((-0.1, 4.1))


def test_a_second_result_repeats_no_entry_of_the_legend():
    axes = drawn(OVER_TIME | FEW_RUNS | {"curves": {"eta": [0.5]}})
    er.draw(er.run(OVER_TIME | FEW_RUNS | {"curves": {"eta": [1]}}), axes)
    assert list(entries(axes)) == [r"$\eta$ = 0.5", "theory", "simulation", r"$\eta$ = 1"]


def test_under_usetex_nothing_is_drawn_that_latex_would_refuse():
    curves = [
        {"K": "inf"},
        {"K": 2, "sigma_J2": "2*t**2", "R_0": -0.5},
        {"label": "η & 5%"},
    ]
    spec = OVER_TIME | {"curves": curves, "parameters": {"eta": 1, "dt": 1}}
    result = er.run(spec)
    with matplotlib.rc_context({"text.usetex": True}):
        axes = drawn(result)
    texts = [text.get_text() for text in axes.get_legend().get_texts()]
    texts += [axes.get_xlabel(), axes.get_ylabel()]
    assert r"$K$ = $\infty$" in texts
    assert all(text.isascii() and not re.search(r"(?<!\\)[%&#]", text) for text in texts)
