"""Schedules that are lists of knots."""

import numpy as np
import pytest
from keywords import read_points

from ensemble_repro import InputError, theory
from ensemble_repro.predictions import prescribed

T = "time-domain"


def test_each_point_has_the_rate_of_its_own_knots():
    knots = [[0, 0], ["tau", 1], [4, 1], [4, 0.1]]
    tau, t = np.array([1, 2, 2, 2, 3]), np.array([0.5, 0.5, 3, 4, 9])
    model, points = read_points(T, {"eta": 0.5, "t": t, "tau": tau, "schedule": knots})
    assert prescribed(model, points, "rate") == pytest.approx([0.25, 0.125, 0.5, 0.05, 0.05])


@pytest.mark.parametrize(
    ("knots", "message"),
    [([[1, 1], [0, 1]], "in order of time"), ([[0, 1], [1, 1, 1]], "needs the form")],
)
def test_wrong_knots_are_refused(knots, message):
    with pytest.raises(InputError, match=message):
        theory(T, eta=0.5, t=1, schedule=knots)
