"""A verdict says what it has tested, and how closely."""

from pathlib import Path

import numpy as np
import pytest
from checking import LEARNERS, NOISY, outcomes, transient, verdicts

import ensemble_repro as er
from ensemble_repro.checks.verdict import Check, Comparison
from ensemble_repro.models import Points

ONE_POINT = transient("time-domain", NOISY, panels=["eps_g"])


def check_of_a_point(factor):
    exact = er.theory("time-domain", eta=1, t=1, N=100, **NOISY)["eps_g"]
    Path("mine.csv").write_text(f"t,eps_g,stderr,N,runs\n1,{factor * exact},0.001,100,32\n")
    return er.check(ONE_POINT, data="mine.csv").verdicts[0]


def test_the_stated_sensitivity_is_the_error_at_which_the_verdict_turns():
    error = check_of_a_point(1).sensitivities["eps_g"]
    assert check_of_a_point(1 + 0.9 * error).outcome == "agrees"
    assert check_of_a_point(1 + 1.1 * error).outcome == "MISMATCH"


def test_the_sensitivity_takes_in_the_error_of_a_second_size():
    spec = transient(*LEARNERS["hebb"], panels=["eps_g"], simulation={"N": 200})
    [found] = er.check(spec, t=[1]).document()["specs"]
    [point] = found["points"]
    error = point["overlaps"]["eps_g"]
    assert found["sensitivity"]["eps_g"] > 1.5 * point["limit"] * error["stderr"] / error["mean"]


def test_an_observable_that_never_scatters_leaves_the_sensitivity_alone():
    spec = transient("ensemble-teachers", {"K": 3, "R_B": 0.7, "q": 0.6, "rule": "hebb"})
    alone, beside = (
        er.check(spec | {"panels": panels}, N=200, runs=32).verdicts[0].sensitivities["eps_g"]
        for panels in (["eps_g"], ["eps_g", "eps_B"])
    )
    assert beside == pytest.approx(alone, rel=0.1)  # the limit counts more comparisons


def test_a_change_may_give_what_the_spec_lacks():
    assert verdicts(ONE_POINT | {"parameters": NOISY}, eta=1, N=100, runs=32) == ["agrees"]


def test_a_mismatch_of_data_names_innocent_causes():
    assert "one teacher" in check_of_a_point(1.5).reason


def test_the_largest_gap_is_the_largest_share():
    curve = er.theory("time-domain", eta=1, t=[1, 5])["eps_g"]
    Path("mine.csv").write_text(f"t,eps_g\n1,{1.1 * curve[0]}\n5,{1.78 * curve[1]}\n")
    [verdict] = er.check(transient("time-domain", {}), data="mine.csv").verdicts
    assert str(verdict.largest_gap).endswith("in eps_g (+78%)")


def test_a_cosine_near_zero_has_its_gap_in_per_cent_of_one():
    curve = er.theory("time-domain", eta=1, t=0.001)["R"]
    Path("mine.csv").write_text(f"t,R\n0.001,{curve + 0.02}\n")
    [verdict] = er.check(transient("time-domain", {}, panels="R"), data="mine.csv").verdicts
    assert str(verdict.largest_gap) == "+0.02 in R (+2%)"


@pytest.mark.parametrize(("floor", "verdict"), [(0.9999, "cannot judge"), (0.5, "agrees")])
def test_an_excess_far_off_its_curve_does_not_agree(floor, verdict):
    """The error itself is as near its curve in both cases."""
    model, given = LEARNERS["hebb"]
    error = er.theory(model, eta=1, t=1, **given)["eps_g"]
    spec = transient(model, given, define={"excess": f"eps_g - {floor * error}"}, panels="excess")
    [(found, reason)] = outcomes(spec, t=[1], N=100, runs=32)
    assert found == verdict and ("gap to the curve" in reason) == (found != "agrees")


def test_curves_without_points_are_named(repro, write_spec):
    printed = repro("check", write_spec("runs: 32", "runs: 32\n  at: [{eta: 1}]")).stdout
    assert "no point tests the curve eta=0.5" in printed and "eta=1" not in printed
    assert "Passed, with 1 of the curves untested" in printed
    assert "Passed: " in repro("check", write_spec()).stdout


def test_points_that_take_no_step_test_nothing():
    given = {"N": 100, "eta": 0.5, "sigma_B2": 0.1}
    spec = {"model": "regression", "parameters": given, "x": {"t_end": [5, 10]}, "simulation": {}}
    assert verdicts(spec, batch=4096) == ["cannot judge"]
    found = er.check(spec | {"curves": {"batch": [100, 4096]}})
    assert found.notes == ["figure: no point tests the curve batch=4096"]


def test_a_reason_against_any_one_quantity_keeps_its_point_from_being_judged():
    points, errors = Points.of({"t": np.array([1.0, 2.0])}, extras={"runs": 32}), np.full(2, 0.1)
    first = Comparison("r", np.array([1.0, 1.0]), errors, 1.0, "")
    second = Comparison("l2", np.array([1.0, 9.0]), errors, 1.0, "", excuse="rare runs")
    found = Check(points, [first, second], gaps=[], has_known_mean=True).by_point(all_comparisons=4)
    assert [point.why_unjudged for point in found] == ["", "rare runs"]
