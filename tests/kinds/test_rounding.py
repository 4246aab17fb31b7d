"""Formulas that jump give what exact decimal arithmetic gives."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro.kinds.formula import read_formula

EXACT = {"floor": math.floor, "ceil": math.ceil, "round": round, "sign": np.sign}
FORMULAS = [
    *(f"{name}((a - b)/c)" for name in EXACT),
    *(f"{name}(a/c - b/c - 2)" for name in EXACT),
    *(f"b + 2*c {sign} a" for sign in ("<", "<=", ">", ">=")),
    "2 <= (a - b)/c < 3",
    "round((a - b)/(2*c))",
]


@pytest.mark.parametrize("text", FORMULAS)
def test_a_formula_that_jumps_agrees_with_fractions(text):
    rng, cases = random.Random(0), []
    for _ in range(500):
        c = Fraction(rng.randint(1, 30), rng.choice([10, 100, 1000]))
        b = Fraction(rng.randint(0, 10 ** rng.randint(1, 6)), 10)
        cases.append({"a": b + c * Fraction(rng.randint(0, 40), 10), "b": b, "c": c})
    numbers = {name: np.array([float(case[name]) for case in cases]) for name in "abc"}
    found = read_formula(text, "abc").value(numbers)
    assert found.tolist() == [eval(text, EXACT | case) for case in cases]


@pytest.mark.parametrize(
    ("text", "value"),
    [("floor(3 - 1e-9)", 2), ("ceil(1e-30)", 1), ("1 < 1 + 1e-9", 1), ("floor(1e12 + 0.9)", 1e12)],
)
def test_a_real_difference_still_counts(text, value):
    assert read_formula(text, ()).value({}) == value


def test_a_comparison_with_no_number_has_none():
    assert np.isnan(read_formula("sqrt(-1) < 1", ()).value({}))


@pytest.mark.parametrize("count", ["floor(t/dt)", "(t + 10000.1 - 10000.1)/dt"])
def test_rounding_does_not_reach_a_count(count):
    given = {"eta": 1, "t": 0.3, "dt": 0.1}
    assert er.theory("time-domain", K=count, **given) == er.theory("time-domain", K=3, **given)
