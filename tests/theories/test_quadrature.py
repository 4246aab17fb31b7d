"""Typed rules at the edges of the quadrature: no angle, and half of the plane."""

import numpy as np
import pytest

from ensemble_repro import simulate, theory
from ensemble_repro.kinds.formula import read_formula
from ensemble_repro.theories.typed_rule.syntax import ODD, parity


def test_a_student_that_starts_as_its_teacher_takes_no_step():
    given = {"rule": "sign(v - u)", "output": "linear", "eta": 1, "t": 2, "R_0": 1}
    assert theory("time-domain", **given)["eps_g"] == 0
    assert simulate("time-domain", N=50, runs=2, engine="direct", **given).mean("eps_g") == 0


@pytest.mark.parametrize("l_0", [1, 0.3])
def test_hebbs_rule_moves_it_off_the_teacher(l_0):
    given = {"eta": 1, "t": 2, "R_0": 1, "l_0": l_0}
    typed = theory("time-domain", rule="sign(v)", output="sign", **given)
    assert typed == pytest.approx(theory("time-domain", rule="hebb", **given), rel=1e-6)


@pytest.mark.parametrize(
    ("rule", "is_odd"),
    [
        ("sign(v)*(sign(v)*u < 0.5)", True),
        ("tanh(v - u)/(1 + u^2) * exp(-abs(v))", True),
        ("-u*(u*v < 0)", True),
        ("sign(v)*(u < 0.5)", False),
        ("v - u + 1", False),
        ("max(0, v - u)", False),
        ("v*exp(u)", False),
        ("abs(v - 1)*u", False),
        ("v*u", False),
    ],
)
def test_only_an_odd_rule_is_integrated_over_half_the_plane(rule, is_odd):
    formula, (v, u) = read_formula(rule, "vu"), np.random.default_rng(0).standard_normal((2, 99))
    steps, mirrored = formula.value({"v": v, "u": u}), formula.value({"v": -v, "u": -u})
    assert np.allclose(steps, -mirrored) == is_odd == (parity(formula.tree) == ODD)


def test_a_rule_that_is_not_odd_takes_both_halves():
    """max(0, v − u) has half of the gradient rule's slopes and of its square."""
    found = theory("time-domain", rule="max(0, v - u)", output="linear", eta=0.8, t=4)
    assert found == pytest.approx(theory("time-domain", eta=0.8, t=2), rel=1e-5)
