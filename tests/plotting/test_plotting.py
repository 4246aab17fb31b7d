"""What a panel shows, and `draw`."""

from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import ensemble_repro as er
from ensemble_repro.plotting.embedding import notebook_picture

BASE = {"model": "time-domain", "parameters": {"sigma_B2": 0.2}}
MAP = {
    "model": "ensemble-teachers",
    "parameters": {"t": "inf", "K": 3, "eta": 0.5},
    "x": {"R_B": {"from": 0, "to": 1}},
    "y": {"q": {"from": 0, "to": 1}},
}
OVER_TIME = BASE | {"x": {"t": {"from": 0, "to": 4, "points": 5}}}
FEW_RUNS = {"simulation": {"N": 50, "runs": 4}}


def drawn(spec, **changes):
    axes = Figure().subplots()
    er.draw(spec if isinstance(spec, er.Result) else er.run(spec, **changes), axes)
    return axes


def entries(axes):
    """Each label of the legend, with its colour, dashes, marker and the marker's face."""
    handles, labels = axes.get_legend_handles_labels()
    assert labels == [text.get_text() for text in axes.get_legend().get_texts()]
    looks = [
        (line.get_color(), line.get_linestyle(), line.get_marker(), line.get_markerfacecolor())
        for line, *_ in handles
    ]
    assert len(set(labels)) == len(set(looks)) == len(labels)
    return dict(zip(labels, looks, strict=True))


def marked(axes, marker):
    return [line for line in axes.lines if line.get_marker() == marker]


def with_data(result, **columns):
    """The result with rows of data, which are like its first row in all else."""
    count = len(columns["value"])
    added = {name: column[[0] * count] for name, column in result.table.items()}
    added |= {"source": np.full(count, "data", dtype=object)} | columns
    return replace(
        result, table={k: np.concatenate([v, added[k]]) for k, v in result.table.items()}
    )


def test_lines_points_and_error_bars_are_the_rows_of_the_result(write_spec):
    result, axes = er.run(write_spec(), eta=1), Figure().subplots()
    er.draw(result, axes, "q")
    for line, source in zip(axes.lines, ("theory", "simulation"), strict=True):
        rows = result.rows(source=source, observable="q")
        assert line.get_xydata().tolist() == np.column_stack([rows["t"], rows["value"]]).tolist()
    [bars] = axes.collections
    ends = rows["value"][:, None] + np.outer(rows["stderr"], [-1, 1])
    assert np.array(bars.get_segments())[:, :, 1] == pytest.approx(ends)


def test_a_crowd_of_points_is_thinned_and_keeps_its_outliers_and_gaps():
    t, value = np.repeat([1.0, 3.0], 2000), np.tile(np.repeat([0.3, 0.35, 0.7], [1000, 999, 1]), 2)
    axes = drawn(with_data(er.run(OVER_TIME, eta=1), t=t, value=value, stderr=0 * t + 0.03))
    [points], [bars] = marked(axes, "x"), axes.collections
    assert points.get_xydata().tolist() == [[x, y] for x in (1, 3) for y in (0.3, 0.35, 0.7)]
    merged = [[[x, low], [x, high]] for x in (1, 3) for low, high in ((0.27, 0.38), (0.67, 0.73))]
    assert np.array(bars.get_segments()) == pytest.approx(np.array(merged))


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


def test_a_point_beyond_any_edge_leaves_an_arrow():
    spec = OVER_TIME | {"parameters": {"eta": 1}}
    spec["axes"] = {"eps_g": {"min": 0.2, "max": 0.8}, "t": {"log": True}}
    t, value = np.array([1, 2, 0, np.inf]), np.array([0.9, 0.1, 0.5, 0.5])
    axes = drawn(with_data(er.run(spec), t=t, value=value))
    [up], [down], [left], [right] = (marked(axes, f"${arrow}$") for arrow in "↑↓←→")
    assert (up.get_xdata(), down.get_xdata()) == ([1], [2])
    assert left.get_xydata()[0] == pytest.approx([0.035, 0.5])
    assert right.get_xydata()[0] == pytest.approx([0.965, 0.5])


@pytest.mark.parametrize(
    ("x", "labels"),
    [
        ({"K": [1, 2, 3]}, ["1", "2", "3"]),
        ({"eta": {"from": 0.2, "to": 1.8, "log": True}}, ["0.2", "0.5", "1"]),
        (
            {"eta": {"from": 1, "to": 1.0000004, "log": True}},
            ["1", *(f"1.000000{i}" for i in "1234")],
        ),
        ({"t": {"from": 1, "to": 1e7, "log": True}}, [f"$10^{{{i}}}$" for i in range(8)]),
    ],
)
def test_ticks_suit_their_axis(x, labels):
    fixed = {name: 1 for name in ("eta", "t") if name not in x}
    axes = drawn(BASE | {"x": x, "parameters": fixed})
    assert [label.get_text() for label in axes.get_xticklabels()] == labels


def test_every_line_and_marker_has_a_legend_entry_of_its_own():
    assert len(entries(drawn(OVER_TIME | {"curves": {"N": [10, 20]}}, eta=1))) == 4
    assert len(entries(drawn(OVER_TIME | {"curves": {"eta": [1, 1 + 1e-9]}}))) == 3
    axes = drawn("ensemble-teachers/fig2", N=50, runs=2)
    assert entries(axes)[r"simulation, $\epsilon_{Bg}$"][2:] == ("o", "white")


def test_of_two_names_one_sets_the_colour_and_the_other_the_stroke():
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
    labels = [r"noise $\propto$ t", r"$K$ = 2, $\sigma_J^2$ = 0.2", "defaults", "theory"]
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


def test_a_curve_that_is_nowhere_finite_says_so():
    axes = drawn(BASE | {"x": {"K": [1, 2]}, "curves": {"eta": [3]}}, t="inf")
    assert "diverges" in axes.get_legend().get_texts()[0].get_text()


def test_the_x_axis_shows_all_of_its_values():
    axes = drawn(BASE | {"x": {"t": [0, 0.001, 0.002, 1000]}}, eta=1)
    assert axes.get_xlim()[1] > 1000


def test_sizes_show_the_exact_mean_beside_the_theory():
    axes = drawn(BASE | {"x": {"N": {"from": 10, "to": 1e4, "log": True}}}, eta=1, t="inf")
    mean, limit = axes.lines
    assert axes.get_xscale() == "log"
    assert (mean.get_ydata()[0], limit.get_ydata()[0]) == pytest.approx((0.225, 0.2))
    assert len(drawn(BASE | {"x": {"t": [1, 2]}, "curves": {"N": [10, 20]}}, eta=1).lines) == 3


def test_words_can_be_an_axis():
    axes = drawn(BASE | {"x": {"weights": ["uniform", {"ema": 0.5}]}}, eta=1, t=1, K=2, runs=2)
    assert [label.get_text() for label in axes.get_xticklabels()] == ["uniform", "ema 0.5"]


def test_a_map_marks_its_contour_and_is_blank_where_teachers_cannot_exist():
    mesh, contour = drawn(MAP | {"contour": 0.4}).collections
    assert mesh.get_array().mask[0, -1] and not mesh.get_array().mask[-1].any()
    R_B, q = contour.get_paths()[0].vertices.T
    on_contour = er.theory("ensemble-teachers", R_B=R_B, q=q, **MAP["parameters"])["eps_g"]
    assert on_contour == pytest.approx(0.4, abs=1e-6)


def test_a_maps_dots_and_data_stand_at_their_points_in_their_colours():
    spec = BASE | {"x": {"t": [1, 2, 3]}, "y": {"eta": [0.2, 0.6]}} | FEW_RUNS
    result = with_data(er.run(spec), t=[1.5], eta=[0.3], value=[0.4])
    axes = drawn(result)
    mesh, dots, data = axes.collections
    rows = result.rows(source="simulation")
    assert dots.get_offsets().tolist() == np.column_stack([rows["t"], rows["eta"]]).tolist()
    assert dots.get_array().tolist() == rows["value"].tolist() and dots.norm is mesh.norm
    assert (data.get_offsets().tolist(), data.get_array().tolist()) == ([[1.5, 0.3]], [0.4])
    assert list(entries(axes)) == ["simulation", "data"]


def test_on_a_log_axis_a_maps_cells_meet_at_geometric_means():
    spec = {"model": "time-domain", "x": {"t": [1, 3]}, "y": {"sigma_B2": [0, 0.01, 0.1, 1]}}
    [mesh] = drawn(
        spec | {"parameters": {"eta": 1}, "axes": {"sigma_B2": {"log": True}}}
    ).collections
    corners = mesh.get_coordinates()
    assert corners[0, :, 0].tolist() == [0, 2, 4]
    assert corners[:, 0, 1].tolist() == pytest.approx(10 ** np.arange(-2.5, 1))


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
