"""The colour, line and marker that a listed curve chooses."""

import json
from pathlib import Path

import jsonschema
import pytest
from drawing import FEW_RUNS, OVER_TIME, composed, drawn, entries

import ensemble_repro as er
from ensemble_repro.spec.schema import json_schema

CHOSEN = {"eta": 1, "label": "mine", "color": "black", "line": "dashed", "marker": "square"}
SPEC = OVER_TIME | {"curves": [CHOSEN, {"eta": 0.5}]}


def looks(axes):
    return [(line.get_color(), line.get_linestyle(), line.get_marker()) for line in axes.lines]


@pytest.mark.parametrize("draw", [drawn, composed])
def test_a_curve_has_its_chosen_look_and_no_other_curve_has(draw):
    line, points, other_line, other_points = looks(draw(SPEC | FEW_RUNS))
    assert (line, points) == (("black", "--", "None"), ("black", "None", "s"))
    assert other_line[0] != "black" and other_line[1] == "-" and other_points[2] != "s"


def test_the_look_is_in_the_legend_the_saved_result_and_the_schema():
    er.save(er.run(SPEC | FEW_RUNS), name="my", formats=[])
    saved = json.loads(Path("figures/my.json").read_text(encoding="utf-8"))["spec"]
    assert saved["curves"] == [CHOSEN, {"eta": 0.5}]
    assert entries(drawn(er.load("figures/my.csv")))["mine"][:3] == ("black", "--", "s")
    schema = jsonschema.Draft202012Validator(json_schema())
    assert schema.is_valid(saved) and not schema.is_valid(saved | {"curves": [{"line": "wavy"}]})


@pytest.mark.parametrize(
    "lines", [[None, None, None], [None, "solid", None], ["dashed", None, "dotted"]]
)
@pytest.mark.parametrize("panel", [["l"], ["l", "R"]])
def test_black_curves_differ_from_each_other_and_from_the_legends_other_samples(lines, panel):
    curves = [
        {"eta": 0.4 * (1 + index), "color": "k"} | ({"line": line} if line else {})
        for index, line in enumerate(lines)
    ]
    axes = drawn(OVER_TIME | FEW_RUNS | {"curves": curves, "panels": [panel]})
    samples = [line for line, *_ in axes.get_legend_handles_labels()[0]]
    on_panel, black_samples, grey_samples = (
        [str(each._unscaled_dash_pattern) for each in group if each.get_linestyle() != "None"]
        for group in (
            axes.lines,
            [each for each in samples if each.get_color() == "k"],
            [each for each in samples if each.get_color() != "k"],
        )
    )
    assert len(set(on_panel)) == 3 * len(panel) and len(set(black_samples)) == len(black_samples)
    assert len(grey_samples) == len(panel)  # "theory", for each observable
    # One curve's second observable is explained by its grey sample, and all else by a black one.
    assert set(on_panel) == {*black_samples, *grey_samples[1:]}


def test_a_colours_solid_line_goes_to_the_curve_that_has_chosen_none():
    curves = [{"eta": 1, "color": "k", "line": "dashed"}, {"eta": 0.5, "color": "black"}]
    assert [line for _, line, _ in looks(drawn(OVER_TIME | {"curves": curves}))] == ["--", "-"]


def test_the_look_outlasts_a_change_and_its_copies_can_be_told_apart():
    assert looks(drawn(SPEC, sigma_J2=0.1))[0] == ("black", "--", "None")
    one, other, *_ = looks(drawn(SPEC, l_0=[1, 2]))
    assert one[0] == other[0] == "black" and one[1] != other[1]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ({"color": "Dark Red", "line": "--", "marker": "D"}, ("darkred", "dashed", "diamond")),
        ({"color": "#D55E00", "marker": "Triangle_Down"}, ("#d55e00", None, "triangle-down")),
        ({"color": "tab:blue", "line": "Dotted"}, ("tab:blue", "dotted", None)),
        ({"color": "C1"}, ("C1", None, None)),
    ],
)
def test_a_look_is_read_as_people_type_it(typed, read):
    result = er.run(OVER_TIME | {"curves": [{"eta": 1} | typed]})
    assert result.spec.listed[0].look == read and looks(drawn(result))[0][0] == read[0]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"color": "blak"}, "did you mean black"),
        ({"color": None}, "in quotes"),  # as YAML reads `color: #0072b2`
        ({"color": "tab:mauve"}, "not a colour"),
        ({"color": [1, 0, 0]}, "not a colour"),
        ({"colour": "red"}, "did you mean color"),
        ({"line": "dash"}, "did you mean dashed"),
        ({"marker": "blob"}, "circle"),
    ],
)
def test_an_unknown_look_is_refused(typed, message):
    with pytest.raises(er.InputError, match=message):
        er.run(OVER_TIME | {"curves": [{"eta": 1} | typed]})
