"""The search by itself, on functions whose minimum is known."""

import numpy as np
import pytest

from ensemble_repro.errors import PointError
from ensemble_repro.tuning import scans
from ensemble_repro.tuning.search import Search

CENTRES = np.random.default_rng(0).uniform(0.2, 8, 40)


def best(errors_at, low=0.1, high=10.0, density=scans.COARSE, size=40, rough=None):
    scan = scans.RangeScan(np.full(size, low), np.full(size, high), density)
    return Search(scan, errors_at, rough, 1e-9).best()


@pytest.mark.parametrize("low", [0.1, 0.0, -3.0])
def test_a_smooth_valley_is_found_to_five_digits(low):
    found = best(lambda rows, x: np.cosh(x - CENTRES[rows]) + x * (x - CENTRES[rows]) ** 2 / 9, low)
    assert found.values == pytest.approx(CENTRES, rel=2e-4)
    assert found.errors == pytest.approx(1, abs=1e-7)
    assert [float(f"{each:.5g}") for each in found.values] == found.values.tolist()


def test_a_floor_beside_a_wall_stays_on_its_side():
    found = best(lambda rows, x: np.where(x < CENTRES[rows], 1 / x, np.inf))
    assert (found.values < CENTRES).all() and found.values == pytest.approx(CENTRES, rel=2e-4)


@pytest.mark.parametrize(("slope", "end"), [(1, 0.123456789), (-1, 9.87654321)])
def test_an_end_of_the_range_can_be_the_best(slope, end):
    assert best(lambda _, x: 20 + slope * x, 0.123456789, 9.87654321).values[0] == end


def test_a_floor_between_an_end_and_the_next_scanned_value_is_found():
    assert best(lambda _, x: 1 + (x - 9.9) ** 2).values == pytest.approx(9.9, rel=1e-4)


def test_the_deeper_valley_wins_though_the_scan_saw_only_its_flank():
    def errors(_, x):
        return np.minimum(1 + np.log(x) ** 2, 0.5 + 12 * np.log(x / 4) ** 2)

    assert best(errors).values == pytest.approx(4, rel=1e-4)


def test_the_deepest_valley_wins_though_three_others_looked_deeper():
    def errors(_, x):
        floors = [1 + p / 9 + 30 * np.log(x / 10**p) ** 2 for p in (-0.75, -0.25, 0.25)]
        return np.min([*floors, 0.5 + 100 * np.log(x / 6.2) ** 2], axis=0)

    assert best(errors, size=1).values == pytest.approx(6.2, rel=1e-4)


def test_rough_errors_never_decide():
    def errors(rows, x):
        return 1 + 1e-4 * np.log(x / CENTRES[rows]) ** 2

    found = best(errors, rough=lambda rows, x: errors(rows, x) * (1 + 1e-3 * np.sin(100 * x)))
    assert found.values == pytest.approx(CENTRES, rel=1e-3)


def refusing_above(limit, centre):
    def errors(_, x):
        if (x > limit).any():
            raise PointError("is too wild", "x", 0)
        return 1 + (x - centre) ** 2

    return errors


def test_refused_trials_do_not_end_the_search():
    assert best(refusing_above(2.1, centre=2), size=3).values == pytest.approx(2, rel=1e-4)


@pytest.mark.parametrize("limit", [0, 1.5])
def test_a_best_value_that_may_lie_among_the_refused_is_not_given(limit):
    with pytest.raises(PointError, match=r"x: the best value may be near .*: is too wild"):
        best(refusing_above(limit, centre=2), size=2)
