"""Runs that are all equal, or nearly so, are no mismatch."""

from pathlib import Path

import pytest
from checking import NOISY, outcomes, transient, verdicts


def test_runs_that_are_all_equal_are_no_mismatch():
    spec = {"model": "time-domain", "parameters": {"eta": 1, "inputs": "binary"}, "x": {"t": [10]}}
    [(verdict, reason)] = outcomes(spec, N=2, engine="direct")
    assert verdict == "cannot judge" and "same value" in reason


def nearly_true_teachers(R_B, panels, **parameters):
    """Each component of a teacher is flipped with the probability (1 − R_B)/2."""
    given = {"K": 2, "R_B": R_B, "q": "independent", "teachers": "sign-flip", **parameters}
    return transient("ensemble-teachers", given, panels=panels, simulation={"N": 40})


@pytest.mark.parametrize("rule", ["gradient", "hebb"])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_teachers_that_no_run_has_flipped_are_no_mismatch(rule, noise):
    spec = nearly_true_teachers(1 - 1e-7, ["eps_B"], rule=rule, sigma_B2=noise)
    [(verdict, reason)] = outcomes(spec)
    assert verdict == "agrees" or "same value" in reason
    assert verdict == "cannot judge" or (rule, noise) == ("hebb", 0.1)


def test_equal_runs_of_an_overlap_that_is_not_shown_keep_the_error_from_being_judged():
    spec = nearly_true_teachers(1 - 1e-9, ["eps_g"])
    [(verdict, reason)] = outcomes(spec, t=[22], N=2000, runs=64)
    assert verdict == "cannot judge" and "same value" in reason


@pytest.mark.parametrize("R_B", [0.9999, 0.9995, 0.998])
def test_one_rare_value_among_equal_runs_is_no_mismatch(R_B):
    spec = nearly_true_teachers(R_B, ["eps_B"], sigma_B2=0.1)
    assert "mismatch" not in {verdicts(spec, t=[0.5], seed=seed)[0] for seed in range(10)}


@pytest.mark.parametrize("runs", [200, 10_000])
def test_rare_flips_under_a_sign_are_no_mismatch_though_they_miss_the_law_of_the_bias(runs):
    spec = nearly_true_teachers(0.9999, ["eps_B"], rule="hebb")
    assert {verdicts(spec, t=[0.1], runs=runs, seed=seed)[0] for seed in range(4)} == {
        "cannot judge"
    }


@pytest.mark.parametrize("name", ["eps_g", "R", "l", "q", "twice"])
@pytest.mark.parametrize("stderr", [0, 1e-17])
def test_equal_runs_in_a_file_are_no_mismatch(name, stderr):
    Path("mine.csv").write_text(f"t,{name},stderr,N,runs\n1,0.123,{stderr},100,32\n")
    spec = transient("time-domain", NOISY, define={"twice": "2*l"}, panels=[name])
    [(verdict, reason)] = outcomes(spec, data="mine.csv")
    assert verdict == "cannot judge" and "same value" in reason


def test_equal_runs_at_their_expectation_agree():
    Path("mine.csv").write_text("t,eps_B,stderr,N,runs\n1,0.253183,0,100,32\n")
    spec = transient("ensemble-teachers", {"K": 1, "R_B": 0.7, "rule": "hebb"}, panels=["eps_B"])
    assert verdicts(spec, data="mine.csv", runs=32) == ["agrees", "agrees"]
