"""The shortcuts that a formula's form allows, against the integral over the whole plane."""

import ast

import numpy as np
import pytest

from ensemble_repro import theory
from ensemble_repro.kinds.formula import read_formula
from ensemble_repro.theories.typed_rule import syntax

FORMS = {
    "max(-0.3, min(0.5, v - u))": "error",
    "tanh(3*(-u + v)) * l/(1 + l)": "error, odd",
    "(v > u) - 0.3": "error",
    "sign(v)*(sign(v)*u < 0.5)": "margin, odd",
    "-u*(-v*u > 0) * (2 - R)": "margin, odd",
    "(v > 0) - 1/(1 + exp(0.3 - u))": "margin",
    "tanh(v - u)/(1 + u^2) * exp(-abs(v))": "odd",
    "v*sign(u*v) - u": "odd",
    "sign(v)*(u*v < 0.5)": "odd",
    "sign(v - 0.5)": "",
    "v - 2*u + 1": "",
    "abs(v - 1)*u": "",
    "v*u": "",
    "max(-0.3, min(0.3, v - u))": "error, odd",
    "max(-1, min(1, v - u + 1))": "error",
}


@pytest.mark.parametrize(("rule", "form"), FORMS.items())
def test_the_form_that_the_syntax_shows_is_the_one_that_the_values_have(rule, form):
    formula = read_formula(rule, "vulR")
    v, u, other = np.random.default_rng(0).standard_normal((3, 999))

    def f(v, u):
        return formula.value({"v": v, "u": u, "l": 0.7, "R": 0.2})

    for name, is_found, changed in [
        ("error", syntax.needs_only_error(formula.tree), f(v + other, u + other)),
        ("margin", syntax.needs_only_sign_of_v(formula.tree), f(v * abs(other), u)),
        ("odd", syntax.parity(formula.tree) == syntax.ODD, -f(-v, -u)),
    ]:
        assert is_found == np.allclose(changed, f(v, u)) == (name in form)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("2*(tanh(v) - tanh(u))", []),
        ("v - tanh(9*(abs(u - 1) - 2))", ["u - 1.0", "abs(u - 1.0) - 2.0"]),
        ("v/(u - 1)", ["u - 1.0"]),
    ],
)
def test_only_inner_sums_cut_the_integrals_and_the_innermost_comes_first(rule, expected):
    assert list(map(ast.unparse, syntax.cuts(read_formula(rule, "vu").tree))) == expected


@pytest.mark.parametrize("output", ["linear", "sign"])
@pytest.mark.parametrize("rule", list(FORMS)[:6])
def test_one_integral_gives_what_the_plane_does(rule, output):
    rng = np.random.default_rng(list(f"{rule}{output}".encode()))
    given = {"output": output, "eta": rng.uniform(0.3, 1), "t": 0.5, "dt": 1, "brothers": 2}
    given |= {"R_0": rng.uniform(-0.9, 0.9), "l_0": rng.uniform(0.3, 2), "weight_decay": 0.2}
    given |= {"K": 3, "R_B": 0.8, "q": 0.7, "sigma_B2": rng.random(), "sigma_J2": 0.1}
    in_plane = theory("ensemble-teachers", rule=f"{rule} + 0*v", **given)
    assert theory("ensemble-teachers", rule=rule, **given) == pytest.approx(in_plane, rel=1e-6)
