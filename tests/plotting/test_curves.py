"""What a panel of curves shows."""

import numpy as np
import pytest
from drawing import BASE, OVER_TIME, drawn, marked, with_data
from matplotlib.figure import Figure

import ensemble_repro as er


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
    ends = [[[x, y - 0.03], [x, y + 0.03]] for x, y in points.get_xydata()]
    assert np.array(bars.get_segments()) == pytest.approx(np.array(ends))


def test_a_point_beyond_any_edge_leaves_an_arrow():
    spec = OVER_TIME | {"parameters": {"eta": 1}}
    spec["axes"] = {"eps_g": {"min": 0.2, "max": 0.8}, "t": {"log": True}}
    t, value = np.array([1, 2, 0, np.inf]), np.array([0.9, 0.1, 0.5, 0.5])
    axes = drawn(with_data(er.run(spec), t=t, value=value))
    [up], [down], [left], [right] = (marked(axes, f"${arrow}$") for arrow in "↑↓←→")
    assert (up.get_xdata(), down.get_xdata()) == ([1], [2])
    assert left.get_xydata()[0] == pytest.approx([0.035, 0.5])
    assert right.get_xydata()[0] == pytest.approx([0.965, 0.5])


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
