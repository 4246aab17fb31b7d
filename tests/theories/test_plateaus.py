"""A theory says so where it rests and a run would not."""

from math import inf

import numpy as np
import pytest
from reference_rules import Setup, literal_runs

import ensemble_repro as er

PLATEAU = "exactly symmetric"
PHASE_RETRIEVAL = {"rule": "v*sign(u*v) - u", "output": "linear", "eta": 0.5}


@pytest.mark.parametrize(
    "given",
    [
        {"K": 3, "M": 3, "eta": 0.7, "R_0": -0.1, "t": 1000},
        {"K": 2, "M": 2, "eta": 1, "t": 100},
        {"K": 2, "M": 2, "eta": 1, "t": inf, "sigma_B2": 0.1},
        {"K": 2, "M": 1, "eta": 1, "t": 2000},
        {"K": 16, "M": 16, "eta": 0.2, "t": 1e5},
        {"K": 3, "M": 3, "eta": 1, "t_end": 1000, "schedule": "cosine", "tau": 1000},
        {"K": 3, "M": 3, "eta": 0.7, "R_0": [0.5, 0, 0], "t": 1000},
    ],
)
def test_an_unstable_plateau_gets_a_warning(given, caplog):
    assert er.theory("committee", **given)["eps_g"] > 0.005
    assert PLATEAU in caplog.text


@pytest.mark.parametrize(
    "given",
    [
        {"K": 3, "M": 3, "eta": 0.7, "t": 3},
        {"K": 3, "M": 3, "eta": 0.7, "R_0": 0.02, "t": [30, 60, 100, 1000, inf]},
        {"K": 3, "M": 3, "eta": 0.7, "R_0": 0.02, "t": 60},
        {"K": 3, "M": 3, "eta": 0.7, "R_0": 1e-9, "t": 200},  # which is yet to leave by itself
        {"K": 1, "M": 3, "eta": 0.7, "t": 1000},
        {"K": 2, "M": 2, "eta": 1, "l_0": 0, "t": 1000},
        {"K": 2, "M": 1, "eta": 1, "t": 1e6, "R_0": [0.5, 0.1]},
    ],
)
def test_a_rest_that_runs_share_gets_none(given, caplog):
    er.theory("committee", **given)
    assert PLATEAU not in caplog.text


def test_runs_leave_where_it_warns_and_the_mend_follows_them():
    given = {"K": 3, "M": 3, "eta": 0.7, "t": 1000}
    assert er.theory("committee", R_0=-0.1, **given)["eps_g"] == pytest.approx(0.0227, abs=5e-5)
    setup = Setup("", eta=0.7, times=[1000], R_0=-0.1)
    teacher, student = literal_runs(np.random.default_rng(0), setup, runs=4, N=20, units=(3, 3))
    assert abs(student[:, 0] @ teacher.mT).max(axis=1) == pytest.approx(np.ones((4, 3)), abs=1e-3)
    assert er.theory("committee", R_0=[0.02, 0.01], **given)["eps_g"] < 1e-6


@pytest.mark.parametrize(
    ("given", "is_unstable"),
    [
        ({"t": 30}, True),
        ({"t": inf, "l_0": 0, "sigma_J2": 0.1}, True),
        ({"t": 1}, False),
        ({"t": 30, "R_0": 0.05}, False),
        ({"t": 30, "l_0": 0}, False),
        ({"t": 30, "eta": 1.8}, False),  # whose steps scatter the student faster than it turns
    ],
)
def test_phase_retrieval_gets_a_warning_where_it_rests_on_its_saddle(given, is_unstable, caplog):
    found = er.theory("time-domain", **PHASE_RETRIEVAL | given)
    assert ("exactly orthogonal" in caplog.text) == is_unstable
    assert (found["R"] == 0) == ("R_0" not in given)
