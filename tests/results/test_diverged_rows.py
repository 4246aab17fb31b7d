"""Rows are marked where the error is over ten times an untrained student's."""

import numpy as np
import pytest

import ensemble_repro as er

SPEC = {"model": "time-domain", "x": {"t": [0, 1, 2, 30]}, "curves": {"eta": [1, 3]}}


def is_late_and_unstable(result):
    """At η = 3 without noise, ε_g = e^(3t), which passes 10 before t = 1."""
    return (result.table["eta"] == 3) & (result.table["t"] > 0)


def test_any_observable_is_marked_by_the_error_and_the_marks_are_saved(tmp_path):
    shown = {"define": {"gain": "eps_g(t=0)/eps_g"}, "panels": ["gain", "l", "rate"]}
    result = er.run(SPEC | shown)
    expected = is_late_and_unstable(result) & (result.table["observable"] != "rate")
    assert np.array_equal(result.diverged, expected)
    assert result.table["value"][result.mask(observable="gain", eta=1)].max() > 1e12
    er.save(result, tmp_path, name="my", formats=[])
    assert np.array_equal(er.load(tmp_path / "my.csv").diverged, expected)


def test_simulated_rows_are_marked_by_their_own_error():
    simulation = {"N": 50, "runs": 4, "at": [{"t": [0, 2]}]}
    result = er.run(SPEC | {"panels": ["l"], "simulation": simulation})
    assert np.array_equal(result.diverged, is_late_and_unstable(result))
    assert result.diverged[result.mask(source="simulation")].sum() == 1


@pytest.mark.parametrize("large", [{"l_0": 1e4}, {"sigma_B2": 1e6}, {"sigma_J2": 1e6}])
def test_a_large_error_that_the_student_starts_with_is_no_divergence(large):
    result = er.run(SPEC | {"curves": {"eta": [0.1, 1]}}, **large)
    assert result.table["value"].max() > 1e5
    assert not result.diverged.any() and "has_diverged" not in result.table


def test_a_table_without_marks_is_judged_by_its_errors():
    result = er.run(SPEC)
    table = {name: column for name, column in result.table.items() if name != "has_diverged"}
    unmarked = type(result)(result.spec, table, result.versions)
    assert np.array_equal(unmarked.diverged, is_late_and_unstable(result))


def test_the_mark_is_set_at_ten_times_the_untrained_error():
    result = er.run(SPEC | {"x": {"t": [0.76, 0.77]}, "curves": {"eta": [3]}})
    assert result.table["value"] == pytest.approx([9.78, 10.07], abs=0.01)
    assert result.diverged.tolist() == [False, True]
