import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import ensemble_repro as er
from ensemble_repro.plotting.figure import compose, render

BASE = {"model": "time-domain", "parameters": {"sigma_B2": 0.2}}
MAP = {
    "model": "ensemble-teachers",
    "parameters": {"t": "inf", "K": 3, "eta": 0.5},
    "x": {"R_B": {"from": 0, "to": 1}},
    "y": {"q": {"from": 0, "to": 1}},
}


def drawn(spec, **changes):
    axes = Figure().subplots()
    er.draw(er.run(spec, **changes), axes)
    return axes


@pytest.mark.parametrize("title", [r"$5 or $\bad{ 100% <b>&amp;", "word " * 59, "W" * 200])
def test_a_title_is_drawn_as_typed_and_fits(write_spec, title):
    figure = compose(er.run(write_spec("A small one", f"'{title}'"), theory_only=True))
    text = figure.texts[-1]
    figure.savefig(io.BytesIO(), format="png")
    assert "".join(text.get_text().split()) == title.replace(" ", "") and not text.get_parse_math()
    assert figure.bbox.contains(*text.get_window_extent().p1)


def test_a_figure_says_where_its_points_differ_from_its_curves():
    figure = compose(er.run("time-domain/fig6", N=50, runs=2))
    said = figure.texts[0].get_text().replace("\n", " ")
    assert said.endswith(r"simulated at $t$ = 10 or 20, $\Delta t$ = 10 or 20, $N$ = 50")


def test_the_legend_is_clear_of_the_panels_and_inside_the_figure():
    figure = compose(er.run("time-domain/fig2", eta=np.linspace(0.1, 1.9, 30), theory_only=True))
    legend = figure.legends[0].get_window_extent()
    assert figure.bbox.contains(*legend.p0) and figure.bbox.contains(*legend.p1)
    assert not any(legend.overlaps(axes.bbox) for axes in figure.axes)


def test_points_and_lines_are_the_rows_of_the_result(write_spec):
    result, axes = er.run(write_spec(), eta=1), Figure().subplots()
    er.draw(result, axes, "q")
    for line, source in zip(axes.lines, ("theory", "simulation"), strict=True):
        rows = result.rows(source=source, observable="q")
        assert line.get_xydata().tolist() == np.column_stack([rows["t"], rows["value"]]).tolist()


@pytest.mark.parametrize("t", [10, 2000])
def test_a_diverging_curve_does_not_flatten_the_others(t):
    spec = BASE | {"x": {"t": {"from": 0, "to": t}}, "curves": {"eta": [1, 3]}}
    axes = drawn(spec | {"simulation": {"N": 50, "runs": 2}})
    low, high = axes.get_ylim()
    assert -1 < low < 0.2 and 1.1 < high < 10
    assert any(line.get_marker() == "$↑$" for line in axes.lines)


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
    mesh, contour, _ = drawn(MAP | {"contour": 0.4}).collections
    assert mesh.get_array().mask[0, -1] and not mesh.get_array().mask[-1].any()
    R_B, q = contour.get_paths()[0].vertices.T
    on_contour = er.theory("ensemble-teachers", R_B=R_B, q=q, **MAP["parameters"])["eps_g"]
    assert on_contour == pytest.approx(0.4, abs=1e-6)


def test_pdf_fonts_are_embedded_truetype(write_spec):
    pdf = render(er.run(write_spec(), theory_only=True), ["pdf"])["pdf"]
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"CreationDate" not in pdf
