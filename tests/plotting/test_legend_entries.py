"""What the legend says."""

from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from drawing import BASE, FEW_RUNS, OVER_TIME, drawn, entries, marked, with_data
from matplotlib.figure import Figure

import ensemble_repro as er


def test_every_line_and_marker_has_a_legend_entry_of_its_own():
    assert len(entries(drawn(OVER_TIME | {"curves": {"N": [10, 20]}}, eta=1))) == 3
    assert len(entries(drawn(OVER_TIME | {"curves": {"eta": [1, 1 + 1e-9]}}))) == 2
    axes = drawn("ensemble-teachers/fig2", N=50, runs=2)
    assert entries(axes)[r"simulation, $\epsilon_{Bg}$"][2:] == ("o", "white")


def test_of_two_names_one_sets_the_colour_and_the_other_the_line():
    axes = drawn(OVER_TIME | FEW_RUNS | {"curves": {"eta": [0.5, 1], "K": [1, 2, 4]}}, dt=1)
    legend, lines = entries(axes), iter(axes.lines)
    for eta in 0.5, 1:
        for K in 1, 2, 4:
            line, points = next(lines), next(lines)
            theory = er.theory("time-domain", eta=eta, K=K, dt=1, t=4, sigma_B2=0.2)["eps_g"]
            assert line.get_ydata()[-1] == pytest.approx(theory)
            assert line.get_color() == points.get_color() == legend[f"$K$ = {K}"][0]
            assert (line.get_linestyle(), points.get_marker()) == legend[rf"$\eta$ = {eta}"][1:3]


def test_listed_curves_have_their_labels_and_their_own_rows():
    curves = [{"sigma_J2": "1 + t/10", "label": r"noise \propto t"}, {"sigma_J2": 0.2, "K": 2}, {}]
    axes = drawn(OVER_TIME | {"curves": curves, "parameters": {"eta": 1, "dt": 1}})
    labels = [r"noise $\propto$ t", r"$K$ = 2, $\sigma_J^2$ = 0.2", "defaults"]
    assert list(entries(axes)) == labels
    t = np.arange(5)
    growing = er.theory("time-domain", eta=1, t=t, sigma_J2=1 + t / 10)["eps_g"]
    assert axes.lines[0].get_ydata() == pytest.approx(growing) and len(axes.lines) == 3


def test_data_have_their_curves_colour_or_are_said_to_lie_on_none():
    result = er.run(OVER_TIME | {"curves": {"eta": [0.5, 1]}})
    axes = drawn(with_data(result, eta=[1, 0.7], t=[2, 9], value=[0.4, 3]))
    legend, [on_curve], [stray] = entries(axes), marked(axes, "x"), marked(axes, "+")
    assert (on_curve.get_xydata().tolist(), stray.get_xydata().tolist()) == ([[2, 0.4]], [[9, 3]])
    assert on_curve.get_color() == legend[r"$\eta$ = 1"][0]
    assert legend[r"data (on no curve: $\eta$ = 0.7)"][:3] == (stray.get_color(), "None", "+")
    assert axes.get_xlim()[1] > 9 and axes.get_ylim()[1] > 3


def test_theory_is_named_only_beside_something_else():
    spec = OVER_TIME | {"curves": {"eta": [0.5, 1]}}
    assert "theory" not in entries(drawn(spec))
    assert "theory" in entries(drawn(spec | FEW_RUNS))
    assert "theory" in entries(drawn(with_data(er.run(spec), t=[1], value=[0.5])))
    assert drawn(OVER_TIME, eta=1).get_legend() is None
    assert list(entries(drawn(OVER_TIME | {"panels": [["l", "R"]]}, eta=1))) == ["$l$", "$R$"]


@pytest.mark.parametrize("panel", [["eps_g"], ["eps_g", "eps_B"], ["eps_g", "R_J", "eps_B"]])
@pytest.mark.parametrize("simulation", [{}, FEW_RUNS])
@pytest.mark.parametrize("cycle", [["blue", "red", "green"], ["black"]])
@pytest.mark.parametrize("curves", [{"eta": [0.3, 1]}, {"eta": [0.3, 0.6, 1], "l_0": [1, 2]}])
def test_no_line_and_no_marker_means_two_things(panel, simulation, cycle, curves):
    spec = {
        "model": "ensemble-teachers",
        "parameters": {"K": 2, "R_B": 0.7, "q": 0.6},
        "x": {"t": [1, 2]},
        "curves": curves,
        "panels": [panel],
    }
    with matplotlib.rc_context({"axes.prop_cycle": matplotlib.cycler(color=cycle)}):
        handles, labels = drawn(spec | simulation).get_legend_handles_labels()
    samples = [line for line, *_ in handles if line.get_linewidth() < 3]  # not colours' patches
    lines = [
        (line.get_color(), line._unscaled_dash_pattern)
        for line in samples
        if line.get_linestyle() != "None"
    ]
    markers = [
        (line.get_color(), line.get_marker(), line.get_markerfacecolor(), line.get_fillstyle())
        for line in samples
        if line.get_marker() != "None"
    ]
    assert len(set(map(str, lines))) == len(lines) and len(set(markers)) == len(markers)
    assert ("simulation" in " ".join(labels)) == ("theory" in " ".join(labels)) == bool(simulation)


def test_an_infinite_best_rate_is_no_divergence():
    spec = BASE | {"x": {"t": [1, 2]}, "curves": {"l_0": [1, 2]}, "panels": ["eta"]}
    result = er.run(spec, eta="optimal")
    infinite = {
        name: np.where(result.table["l_0"] == 2, np.inf, result.table[name])
        for name in ("value", "chosen_eta")
    }
    axes = drawn(replace(result, table=result.table | infinite))
    assert list(entries(axes)) == ["$l_0$ = 1", "$l_0$ = 2", "best rate ∞ ($l_0$ = 2)"]


def test_a_best_rate_that_is_infinite_on_all_curves_is_named_once():
    spec = BASE | {"x": {"t": [1, 2]}, "curves": {"l_0": [1, 2]}}
    result = er.run(spec, eta="optimal")
    axes = drawn(replace(result, table=result.table | {"chosen_eta": np.full(4, np.inf)}))
    assert list(entries(axes)) == ["$l_0$ = 1", "$l_0$ = 2", "best rate ∞ (all curves)"]


def test_what_nothing_measures_is_not_called_simulated():
    spec = OVER_TIME | FEW_RUNS | {"panels": [["eps_g", "R"], "rate"]}
    er.draw(er.run(spec, eta=1), axes := Figure().subplots(2))
    assert r"simulation, $\epsilon_g$" in entries(axes[0])


def test_a_line_that_serves_several_panels_names_its_observables_as_choices():
    result = er.run(OVER_TIME | {"panels": ["l", ["R", "q"]]}, eta=1, K=2, dt=1)
    axes = Figure().subplots(2)
    er.draw(result, axes)
    assert list(entries(axes[0])) == ["$l$ or $R$", "$q$"]
