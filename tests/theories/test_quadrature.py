"""A typed rule from a start that lies exactly along the teacher."""

import pytest

from ensemble_repro import simulate, theory


def test_a_student_that_starts_as_its_teacher_takes_no_step():
    given = {"rule": "sign(v - u)", "output": "linear", "eta": 1, "t": 2, "R_0": 1}
    assert theory("time-domain", **given)["eps_g"] == 0
    assert simulate("time-domain", N=50, runs=2, engine="direct", **given).mean("eps_g") == 0


@pytest.mark.parametrize("l_0", [1, 0.3])
def test_hebbs_rule_moves_it_off_the_teacher(l_0):
    given = {"eta": 1, "t": 2, "R_0": 1, "l_0": l_0}
    typed = theory("time-domain", rule="sign(v)", output="sign", **given)
    assert typed == pytest.approx(theory("time-domain", rule="hebb", **given), rel=1e-6)
