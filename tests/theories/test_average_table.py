"""A formula's table of averages, against the quadrature at every step."""

import gc
import weakref

import numpy as np
import pytest

from ensemble_repro import theory
from ensemble_repro.theories.one_unit import students as student_systems
from ensemble_repro.theories.typed_rule import average_table
from ensemble_repro.theories.typed_rule.quadrature import SCRATCH_SIZE

MARGIN = {"rule": "sign(v) * (sign(v)*u < kappa)", "output": "sign"}
SIGN_ERROR = {"rule": "sign(v - kappa*u)", "output": "linear"}
SWEEP = {"eta": [0.05, 1, 1, 1, 20], "kappa": [1, 1, 0.5, 1, 1], "sigma_B2": [0, 0, 0, 0.3, 0]}


def errors(rule, **given):
    return theory("time-domain", t=10, variables={"kappa": 1}, **rule, **given)["eps_g"]


@pytest.mark.parametrize("rule", [MARGIN, SIGN_ERROR])
def test_it_gives_the_quadratures_errors_whatever_came_before(rule, monkeypatch):
    together = errors(rule, **SWEEP)
    for row, expected in enumerate(together):
        average_table._latest_scratch.cache_clear()
        assert errors(rule, **{name: each[row] for name, each in SWEEP.items()}) == expected
    monkeypatch.setattr(student_systems, "scratch_with_table", lambda _: np.zeros(SCRATCH_SIZE))
    without = errors(rule, **SWEEP)
    assert together == pytest.approx(without, rel=1e-6) and (together != without).all()


def test_a_finished_system_frees_its_table_without_the_garbage_collector(monkeypatch):
    made = []

    def recording(key):
        scratch = average_table.scratch_with_table(key)
        made.append(weakref.ref(scratch))
        return scratch

    monkeypatch.setattr(student_systems, "scratch_with_table", recording)
    gc.disable()
    try:
        errors(SIGN_ERROR, eta=np.linspace(0.1, 1, 20))
        assert len(made) >= 20 and len([each for each in made if each() is not None]) <= 2
    finally:
        gc.enable()
