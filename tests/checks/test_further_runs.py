"""The theory that a check computes for itself."""

from math import inf

import pytest

from ensemble_repro.checks import further_runs
from ensemble_repro.spec.points.query import read_keywords, read_model


@pytest.mark.parametrize("rounded_at", [None, 100])
def test_an_endless_average_is_not_taken_for_its_last_brother(rounded_at):
    given = {"eta": 1, "K": inf, "t_end": inf, "sigma_B2": 0.2, "sigma_J2": 0.2}
    query = read_keywords(read_model("time-domain"), given)
    found = further_runs.expected(query.model, further_runs.resized(query.points, inf, rounded_at))
    assert found["eps_g"] == pytest.approx(0.2 / 2)  # T Eq. 55
