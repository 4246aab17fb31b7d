"""Whole figures: their size, and that all text and all bounded data can be seen."""

import html
import io
import random
import re
from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Text
from PIL import Image

import ensemble_repro as er
from ensemble_repro.plotting.composition import compose
from ensemble_repro.plotting.picture_files import own_style, render
from ensemble_repro.spec.appearance import FIGURE, INSIDE, OUTSIDE, FigureOptions

ROOT = Path(__file__).parents[2]
SMALL = {
    "title": "A title",
    "model": "time-domain",
    "parameters": {"sigma_B2": 0.2},
    "x": {"t": {"from": 0, "to": 2, "points": 5}},
    "curves": {"eta": [0.5, 1]},
}
LABELS = [
    "teacher overlap",
    r"$\frac{R_{BJ}}{\sqrt{l}}$ at 50% of the budget",
    "t_2 - t_1",
    "a rather long label that goes on about the quantity, its units and how it was measured",
    "W" * 60,
    " + ".join(["x_1"] * 14),
]


@pytest.fixture
def laid_out(monkeypatch):
    """A result's figure, and the box of each text that is really drawn."""

    def lay_out(result):
        boxes, draw = [], Text.draw

        def record(text, renderer):
            if text.get_visible() and text.get_text():
                boxes.append((text, text.get_window_extent(renderer)))
            draw(text, renderer)

        with own_style(result.spec), monkeypatch.context() as patch:
            figure = compose(result)
            patch.setattr(Text, "draw", record)
            figure.draw_without_rendering()
        return figure, boxes

    return lay_out


def assert_legible(figure, boxes, legend_is_inside=False):
    for text, box in boxes:
        assert figure.bbox.contains(*box.p0) and figure.bbox.contains(*box.p1), text
        assert legend_is_inside or not any(box.overlaps(each.bbox) for each in figure.axes), text
    for (one, box), (other, other_box) in combinations(boxes, 2):
        assert not box.overlaps(other_box), (one, other)


def random_spec(draw):
    def sweep(name, points):
        low, high = {
            "eta": draw.choice([(0.2, 1.8), (1, 1.0001), (1e-4, 0.5), (0.9, 1.1)]),
            "t": draw.choice([(0.1, 10), (1e-3, 1e7), (1000, 1001), (1e-9, 3e-9)]),
            "sigma_B2": draw.choice([(0.01, 1), (1e-12, 1e12), (2e5, 9e5)]),
            "K": draw.choice([(1, 3), (1, 40)]),
        }[name]
        return {name: {"from": low, "to": high, "points": points, "log": draw.random() < 0.5}}

    x, second, third = draw.sample(["eta", "t", "sigma_B2", "K"], 3)
    spec = {"model": "time-domain", "x": sweep(x, 9)}
    observables = draw.sample(["eps_g", "R", "l", "q"], draw.choice([1, 1, 2, 3, 4]))
    spec["panels"] = observables
    if draw.random() < 0.3:
        spec["y"] = sweep(second, 5)
    else:
        spec["curves"] = sweep(second, draw.choice([2, 4, 12]))
        spec["curves"] |= draw.choice([{}, {}, sweep(third, 2)])
        spec["panels"] = draw.choice([observables, observables, [observables]])
    fixed = {"eta": draw.choice([0.01, 1.5]), "t": 3, "sigma_B2": 0.123456789, "K": 3, "dt": 0.5}
    if "y" not in spec and draw.random() < 0.2:
        spec["x"] = {"weights": ["uniform", *({"ema": i / 50} for i in range(draw.randint(1, 50)))]}
    swept = {*spec["x"], *spec.get("y", ()), *spec.get("curves", ())}
    spec["parameters"] = {name: value for name, value in fixed.items() if name not in swept}
    spec["axes"] = {
        name: {"symbol": draw.choice([None, None, *LABELS])}
        | ({"log": draw.random() < 0.4} if name in observables else {})
        for name in draw.sample([*observables, x, second], 2)
    }
    spec["title"] = draw.choice(["", "Short", "word " * 59, "W" * 200])
    spec["figure"] = {
        "width": draw.choice([None, "column", "page", 2.8, 12]),
        "font_size": draw.choice([None, 6, 8, 12]),
        "legend": draw.choice([None, None, "none", *OUTSIDE, draw.choice(INSIDE)]),
    }
    return spec


@pytest.mark.parametrize("seed", range(8))
def test_any_figure_shows_all_its_text_and_all_that_is_bounded(laid_out, seed):
    result = er.run(random_spec(random.Random(seed)))
    figure, boxes = laid_out(result)
    assert_legible(figure, boxes, result.spec.figure.legend in INSIDE)
    for axes, panel in zip(figure.axes, result.spec.panels, strict=True):
        scale = axes.child_axes[0] if result.spec.y else axes
        on_diverging_curve = np.isin(result.curves, result.curves[result.diverged])
        is_bounded = np.isin(result.table["observable"], panel) & ~on_diverging_curve
        values, (low, high) = result.table["value"][is_bounded], scale.get_ylim()
        values = values[values > 1e-15 * high] if scale.get_yscale() == "log" else values
        room = 1e-12 * abs(values)
        assert ((low <= values + room) & (values - room <= high)).all()
        for axis in figure.axes[-1].xaxis, axes.yaxis, scale.yaxis:
            labels = [label.get_text() for label in axis.get_ticklabels()]
            assert labels and len(set(labels)) == len(labels)


@pytest.mark.parametrize(
    ("name", "width"), [("time-domain/fig5", "page"), ("ensemble-teachers/fig2", "column")]
)
def test_the_papers_figures_keep_their_text_size_in_a_journal(laid_out, name, width):
    result = er.load(ROOT / "figures" / f"{name}.csv")
    figure, boxes = laid_out(with_options(result, width=width, title=False))
    assert_legible(figure, boxes)
    assert {text.get_fontsize() for text, _ in boxes} == {10}
    assert all(axes.bbox.width > 2 * figure.dpi for axes in figure.axes)


@pytest.mark.parametrize(
    ("width", "points"),
    [
        ("column", 243),
        ("Page", 504),
        ("4.321", 311.112),
        ("127mm", 360),
        ("12.7 CM", 360),
        ("4 inches", 288),
        ("246pt", 246),
    ],
)
def test_a_width_is_read_in_any_unit(width, points):
    assert FigureOptions(**FIGURE.read({"width": width})).points("width") == pytest.approx(points)


def test_the_pdf_has_the_exact_width_and_each_font_once():
    pdf = render(er.run(SMALL | {"figure": {"width": 4.321}}), ["pdf"])["pdf"]
    assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1]) == pytest.approx(311.112)
    assert pdf.count(b"/FontFile2") == 2 and b"/Type3" not in pdf and b"CreationDate" not in pdf


def with_options(result, **options):
    options = replace(result.spec.figure, **FIGURE.read(options))
    return replace(result, spec=replace(result.spec, figure=options))


@pytest.mark.filterwarnings("ignore:its text has shrunk")
@pytest.mark.parametrize("seed", range(100, 103))
def test_a_given_height_is_met_exactly_and_legibly(laid_out, seed):
    result = with_options(er.run(random_spec(random.Random(seed))), height="70mm")
    figure, boxes = laid_out(result)
    assert figure.get_figheight() * 25.4 == pytest.approx(70)
    assert_legible(figure, boxes, result.spec.figure.legend in INSIDE)


def test_text_that_must_shrink_gets_a_warning(laid_out):
    spec = SMALL | {"title": "word " * 40, "figure": {"width": "86mm", "height": "36mm"}}
    with pytest.warns(UserWarning, match="shrunk to .* greater height"):
        assert_legible(*laid_out(er.run(spec)))


def test_the_last_digits_of_the_layout_change_no_byte(monkeypatch):
    result, execute = er.run(SMALL), ConstrainedLayoutEngine.execute

    def with_other_digits(engine, figure):
        execute(engine, figure)
        for axes in figure.axes:
            axes.set_position(axes.get_position().translated(1e-13, 0))

    before = render(result, ["svg"])  # which names each frame by a hash of all its digits
    monkeypatch.setattr(ConstrainedLayoutEngine, "execute", with_other_digits)
    assert render(result, ["svg"]) == before


def test_long_ticks_on_one_axis_leave_room_for_those_on_the_other(laid_out):
    axes = {"eps_g": {"min": 0.5, "max": 0.500000000004}}
    spec = SMALL | {"x": {"t": [100, 106]}, "axes": axes, "figure": {"width": 3.3}}
    figure, boxes = laid_out(er.run(spec))
    assert_legible(figure, boxes)
    ticks = [each.get_window_extent() for each in figure.axes[0].get_xticklabels()]
    assert all(right.x0 - left.x1 > 0.1 * figure.dpi for left, right in pairwise(ticks))


def test_a_long_formula_is_broken_into_lines_and_keeps_its_size(laid_out):
    parameters = {"sigma_B2": " + ".join(f"{power}*t^{power}" for power in range(1, 16))}
    spec = SMALL | {"parameters": parameters, "figure": {"width": "column", "title": False}}
    figure, boxes = laid_out(er.run(spec))
    assert_legible(figure, boxes)
    assert "\n" in figure.texts[0].get_text() and figure.texts[0].get_fontsize() == 10


@pytest.mark.parametrize("place", ["right", "below", "upper right"])
def test_many_curves_get_a_legend_of_several_columns_in_the_place_asked_for(laid_out, place):
    curves = {"eta": {"from": 0.05, "to": 1.5, "points": 20}}
    figure, boxes = laid_out(er.run(SMALL | {"curves": curves, "figure": {"legend": place}}))
    assert_legible(figure, boxes, place in INSIDE)
    [axes], labels = figure.axes, [box for text, box in boxes if r"\eta" in text.get_text()]
    assert len(labels) == 20 and len({round(box.x0) for box in labels}) > 1
    assert all((box.x0 > axes.bbox.x1) == (place == "right") for box in labels)
    assert all((box.y1 < axes.bbox.y0) == (place == "below") for box in labels)


def test_a_legend_below_takes_the_fewest_rows(laid_out):
    result = er.load(ROOT / "figures" / "time-domain" / "fig6.csv")
    figure, _ = laid_out(with_options(result, width="page", legend="below"))
    boxes = [text.get_window_extent() for text in figure.axes[0].get_legend().get_texts()]
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_a_line_ends_at_a_semicolon_or_else_between_equations(laid_out):
    result = er.load(ROOT / "figures" / "time-domain" / "fig6.csv")
    figure, _ = laid_out(with_options(result, width=2.5))
    fixed, *simulated = figure.texts[1].get_text().splitlines()
    assert fixed.endswith("= 0.5;")
    assert simulated == [r"simulated at $t$ = 10 or 20, $\Delta t$ = 10 or 20,", "$N$ = 2000"]


def test_a_label_is_never_broken_inside_its_mathematics(laid_out):
    formula = "$" + " + ".join(["x_1"] * 12) + "$"
    axes = {"t": {"symbol": f"the sum {formula} so far"}}
    figure, boxes = laid_out(er.run(SMALL | {"axes": axes, "figure": {"width": "column"}}))
    assert_legible(figure, boxes)
    assert figure.axes[0].get_xlabel().splitlines() == ["the sum", formula, "so far"]


def test_text_shrinks_where_a_wrapped_label_would_leave_its_panel_no_room(laid_out):
    options = {"width": 2.3, "height": 1.5, "title": False, "conditions": False, "legend": "none"}
    spec = SMALL | {"axes": {"eps_g": {"symbol": "W" * 100}}, "figure": options}
    with pytest.warns(UserWarning, match="shrunk"):
        assert_legible(*laid_out(er.run(spec)))


def test_four_panels_in_a_column_fit_on_a_page(laid_out):
    result = er.run(SMALL | {"panels": ["eps_g", "l", "R", "q"], "figure": {"width": "column"}})
    assert laid_out(result)[0].get_figheight() < 9


def test_stacked_panels_share_their_horizontal_axis(laid_out):
    options = {"width": "86mm", "height": "180mm"}
    result = er.run(SMALL | {"panels": ["eps_g", "l", "R", "q"], "figure": options})
    figure, boxes = laid_out(result)
    assert [text.get_text() for text, _ in boxes].count("$t$") == 1
    assert [bool(axes.get_xticklabels()) for axes in figure.axes] == [False, False, False, True]
    assert all(axes.get_shared_x_axes().joined(axes, figure.axes[0]) for axes in figure.axes[1:])
    box = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+)", render(result, ["pdf"])["pdf"])
    assert [float(side) * 25.4 / 72 for side in box.groups()] == pytest.approx([86, 180])


@pytest.mark.parametrize(("dpi", "of_png", "of_rasters"), [(None, 200, 300), (100, 100, 100)])
def test_pictures_and_the_rasters_inside_them_have_their_dots(laid_out, dpi, of_png, of_rasters):
    spec = {key: SMALL[key] for key in ("model", "x")} | {"y": {"eta": [0.5, 1]}}
    result = er.run(spec | {"figure": {"width": 4, "height": 3, "dpi": dpi}})
    pictures, inches = (
        render(result, ["png", "pdf", "eps"]),
        laid_out(result)[0].axes[0].bbox.width / 200,
    )
    assert Image.open(io.BytesIO(pictures["png"])).size == (4 * of_png, 3 * of_png)
    for kind, pattern in ("pdf", rb"/Width (\d+)"), ("eps", rb"(\d+) \d+ 8 \["):
        widest = max(map(int, re.findall(pattern, pictures[kind])))
        assert widest == pytest.approx(inches * of_rasters, abs=1.5)


def test_an_eps_file_has_its_size_and_truetype_fonts_and_no_date():
    eps = render(er.run(SMALL | {"figure": {"width": "column", "height": 3}}), ["eps"])["eps"]
    assert eps.startswith(b"%!PS-Adobe-3.0 EPSF") and b"%%BoundingBox: 0 0 243 216" in eps
    assert b"/FontType 42" in eps and b"/FontType 3 " not in eps and b"CreationDate" not in eps


def test_panels_and_legend_rearrange_to_fit(laid_out):
    def arrangement(**options):
        figure, _ = laid_out(er.run(SMALL | {"panels": ["l", "R"], "figure": options}))
        one, other = (axes.bbox for axes in figure.axes)
        legend = figure.axes[0].get_legend().get_window_extent()
        places = {
            "right": legend.x0 > other.x1,
            "below": legend.y1 < other.y0,
            "above": legend.y0 > one.y1,
            "inside": one.contains(*legend.p0) and one.contains(*legend.p1),
        }
        return "row" if one.y0 == other.y0 else "stack", *filter(places.get, places)

    assert arrangement(width="page") == ("row", "right")
    assert arrangement(width="column") == ("stack", "below")
    assert arrangement(width="page", legend="above") == ("row", "above")
    assert arrangement(width="page", legend="Upper-Left") == ("row", "inside")


@pytest.mark.parametrize(("width", "place"), [(3.8, "auto"), (3, "right"), (2.5, "upper left")])
def test_a_legend_moves_before_its_words_are_broken_or_shrunk(width, place):
    curves = [{"eta": 1, "label": "counterintuitively"}, {"eta": 0.5, "label": "t_2 - t_1 + K/N"}]
    result = er.run(SMALL | {"curves": curves, "figure": {"width": width, "legend": place}})
    with own_style(result.spec):
        [legend] = compose(result).findobj(Legend)
    texts = [(text.get_text(), text.get_fontsize()) for text in legend.get_texts()]
    assert texts[:2] == [("counterintuitively", 10), ("$t_2 - t_1 + K/N$", 10)]


@pytest.mark.parametrize("absent", ["none", False])
def test_legend_title_and_conditions_can_be_left_out(laid_out, absent):
    options = {"legend": absent, "title": False, "conditions": "false", "font_size": 7}
    figure, boxes = laid_out(er.run(SMALL | {"figure": options}))
    assert not figure.axes[0].get_legend() and not figure.texts
    assert {text.get_fontsize() for text, _ in boxes} == {7}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": "wide"}, "column or page"),
        ({"width": 86}, "did you mean 86mm"),
        ({"width": "8,6cm"}, "with a point"),
        ({"width": "300px"}, "mm, cm, in or pt"),
        ({"height": "column"}, "not a length"),
        ({"height": "-80mm"}, "out of range"),
        ({"dpi": 0}, "from 50 to 2,400"),
        ({"width": 20, "dpi": 2400}, "at most 1000"),
        ({"width": 2, "font_size": 12}, "font_size of at most 9"),
        ({"legend": "bellow"}, "did you mean below"),
    ],
)
def test_an_impossible_figure_is_refused(options, message):
    with pytest.raises(er.InputError, match=message):
        er.run(SMALL | {"figure": options})


@pytest.mark.parametrize("title", [r"$5 or $\bad{ 100% <b>&amp; \$", "W" * 200])
def test_a_title_is_drawn_as_typed(title):
    svg = render(er.run(SMALL | {"title": title, "figure": {"conditions": False}}), ["svg"])["svg"]
    drawn = "".join(re.findall("<!-- (.*) -->", html.unescape(svg.decode())))
    assert title in drawn


def test_a_figure_says_where_its_points_differ_from_its_curves(laid_out):
    figure, _ = laid_out(er.load(ROOT / "figures" / "time-domain" / "fig6.csv"))
    said = figure.texts[1].get_text().replace("\n", " ")
    assert said.endswith(r"simulated at $t$ = 10 or 20, $\Delta t$ = 10 or 20, $N$ = 2000")


def test_the_manuals_example_is_legible(laid_out):
    page = (ROOT / "docs" / "figures.md").read_text("utf-8")
    Path("my.yaml").write_text(page.split("```")[1].removeprefix("yaml"), "utf-8")
    figure, boxes = laid_out(er.run("my.yaml"))
    assert_legible(figure, boxes, legend_is_inside=True)
    assert figure.axes[0].get_xlabel() == r"learning rate $\eta$"
