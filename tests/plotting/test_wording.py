"""Formulas, knots and tuned ranges in a figure's conditions and legend."""

import random
import re

import pytest
from drawing import OVER_TIME, drawn, entries
from matplotlib.mathtext import MathTextParser

import ensemble_repro as er
from ensemble_repro.kinds.formula import FUNCTIONS, read_formula
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.plotting.mathematics import formula_label
from ensemble_repro.plotting.wording import conditions, equation
from ensemble_repro.spec.spec import parse
from ensemble_repro.spec.yaml_text import Origin

NAMES = {name: name for name in "abc"}


def tex(text):
    return formula_label(read_formula(text, NAMES), NAMES)


def spec_with(**keys):
    return parse(OVER_TIME | {"parameters": {"eta": 1}} | keys, "my", Origin("the spec"))


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        ("1 - sqrt(a/b - 1)", r"$1$ − $\sqrt{a/b - 1}$"),
        ("a^(-1/3)", "$a^{-1/3}$"),
        ("abs(a)*2*pi", r"$|a|\cdot 2\,\pi$"),
        ("max(-a, 1e-9)", r"$\mathrm{max}(-a$, $10^{-9})$"),
        ("a*(b <= c)", r"$a\,(b \leq c)$"),
    ],
)
def test_a_formula_is_set_as_mathematics(typed, label):
    assert tex(typed) == label


def random_formula(draw, depth):
    if depth == 0:
        return draw.choice(["a", "b", "c", "2", "3e-7"])
    left, right = (random_formula(draw, draw.randrange(depth)) for _ in range(2))
    forms = ["({})+({})", "({})-({})", "({})*({})", "({})/({})", "({})^({})", "-({})", "({})<({})"]
    return draw.choice(forms).format(left, right)


def test_a_formula_keeps_its_value_when_it_is_read_back():
    draw, values = random.Random(0), {"a": 1.3, "b": 0.7, "c": 2.1}
    for _ in range(500):
        typed = random_formula(draw, 3)
        # A reader takes a/bc for a/(bc), so no product may follow a slash.
        assert not re.search(r"/[\w.]+\\(,|cdot)", tex(typed))
        text = re.sub(r"\\,|\\cdot|\{\\times\}", "*", tex(typed).replace("$", ""))
        again = read_formula(text.replace("{", "(").replace("}", ")"), NAMES).value(values)
        assert again == pytest.approx(read_formula(typed, NAMES).value(values), nan_ok=True), typed


def test_every_function_can_be_drawn():
    calls = [f"{name}(a, b)" if name in ("min", "max") else f"{name}(a)" for name in FUNCTIONS]
    MathTextParser("path").parse(" ".join(tex(f"{call}^2") for call in calls))


def test_conditions_give_formulas_in_symbols_and_what_only_some_curves_change():
    parameters = {"eta": 1, "sigma_B2": 0.2, "sigma_J2": "2*sigma_B2**2"}
    result = er.run(OVER_TIME | {"parameters": parameters, "curves": [{"eta": 0.5}, {}]})
    said = r"$\sigma_B^2$ = 0.2, $\sigma_J^2$ = $2\,(\sigma_B^2)^{2}$; $\eta$ = 1 unless stated"
    assert conditions(result) == said


def test_a_rule_has_its_fields_and_its_variables():
    spec = spec_with(
        variables={"kappa": 1, "my_gain": 2},
        parameters={"eta": 1, "rule": "my_gain*sign(v)*(u < kappa)"},
        axes={"kappa": {"symbol": "the margin"}},
    )
    rule = r"rule: $\mathrm{my\_gain}\,\mathrm{sign}(v)\,(u < \kappa)$"
    assert equation(spec, "rule", [spec.parameters["rule"]]) == rule


def test_the_time_in_a_schedule_is_not_that_of_the_first_brother():
    spec = spec_with(axes={"t": {"symbol": "t_1"}, "dt": {"symbol": "t_2 - t_1"}})
    formula = read_formula("t/dt", ["t", "dt"])
    assert equation(spec, "schedule", [formula]) == "schedule: $t/(t_2$ − $t_1)$"
    assert equation(spec, "tau", [formula]) == r"$\tau$ = $t_1/(t_2$ − $t_1)$"


def test_knots_and_tuned_ranges_are_legible():
    spec, half = spec_with(), read_formula("t_end/2", ["t_end"])
    knots = equation(spec, "schedule", [((0.0, 1.0), (half, 0.0))])
    assert knots == r"schedule: (0, 1) → ($t_\mathrm{end}/2$, 0)"
    many = equation(spec, "schedule", [tuple((t, 1) for t in range(100))])
    assert many.endswith("(3, 1) → … → (99, 1)")
    tuned = equation(spec, "tau", [Tuned(optimal=(0.1, half))])
    assert tuned == r"$\tau$ = optimal in [0.1, $t_\mathrm{end}/2$]"


def test_a_legend_sets_formulas_too():
    result = er.run(OVER_TIME | {"curves": [{"eta": "sqrt(sigma_B2)"}, {"eta": 1}]})
    assert r"$\eta$ = $\sqrt{\sigma_B^2}$" in entries(drawn(result))
