"""Runs that have no exact mean, under any rule, and that their check can fail."""

import pytest
from checking import LEARNERS, honest_and_spoilt, outcomes, transient, verdicts

import ensemble_repro as er


@pytest.mark.parametrize("learner", LEARNERS)
def test_any_rule_agrees_unless_eta_is_off_by_five_percent(monkeypatch, learner):
    spec = transient(*LEARNERS[learner], simulation={"runs": 64})
    assert honest_and_spoilt(monkeypatch, spec, 1.05) == ["agrees", "mismatch"]


def test_a_bias_of_many_standard_errors_is_four_times_that_of_the_larger_size():
    """Without that factor, the expected value would lie three quarters of the bias away."""
    spec = transient(*LEARNERS["adatron"], panels=["l"], simulation={"N": 10, "runs": 40_000})
    [found] = er.check(spec, t=[0.2]).document()["specs"]
    [point] = found["points"]
    error, bias = point["overlaps"]["l"], point["gap_to_curve"]["l"]
    assert found["verdict"] == "agrees" and abs(bias) > 15 * error["stderr"]
    assert error["expected"] == pytest.approx(error["mean"], abs=abs(bias) / 2)


@pytest.mark.parametrize("N", [50, 200])
def test_runs_that_leave_a_plateau_cannot_be_judged(N):
    spec = transient("committee", {"K": 2, "M": 2, "eta": 1.5}, x={"t": list(range(5, 61, 5))})
    [found] = er.check(spec, N=N, runs=64).document()["specs"]
    assert found["verdict"] == "cannot judge" and "has not settled" in found["reason"]
    assert [point["judged"] for point in found["points"]][::11] == [True, False]


@pytest.mark.parametrize(("eta", "R_0"), [(10, 0.99), (1, 0.99999), (1, 1 - 1e-13)])
def test_runs_that_wait_for_their_first_mistakes_cannot_be_judged(eta, R_0):
    spec = transient("time-domain", {"rule": "perceptron", "eta": eta, "R_0": R_0})
    assert verdicts(spec, N=100, runs=4000, t=[0.2, 0.5]) == ["cannot judge"]


def test_a_committee_that_starts_without_chance_is_judged_from_the_start():
    spec = transient("committee", {"K": 2, "M": 2, "R_0": 1, "sigma_B2": 0.1}, simulation={})
    assert verdicts(spec, t=[0, 1]) == ["agrees"]


OPTIMAL_RULE = (
    "sign(v)*l*sqrt(2*(1-R^2)/pi)/R * exp(-(u*R/l)^2/(2-2*R^2))"
    " / erfc(-sign(v)*u*R/l/sqrt(2-2*R^2))"
)


@pytest.mark.parametrize(
    ("rule", "output"),
    [
        ("sign(v) * (sign(v)*u < kappa)", "sign"),
        ("v*sign(u*v) - u", "linear"),
        (OPTIMAL_RULE, "sign"),
    ],
    ids=["margin", "phase retrieval", "Kinouchi-Caticha"],
)
def test_a_formula_agrees_unless_eta_is_off_by_five_percent(monkeypatch, rule, output):
    spec = transient("time-domain", {"rule": rule, "output": output, "R_0": 0.5})
    if "kappa" in rule:  # written as in the other tests, so it is compiled only once
        spec["variables"] = {"kappa": 0.5}
    assert honest_and_spoilt(monkeypatch, spec, 1.05, runs=64) == ["agrees", "mismatch"]


def test_runs_that_leave_a_saddle_cannot_be_judged():
    """Phase retrieval: the theory stays at R = 0, which chance makes every run leave."""
    given = {"rule": "v*sign(u*v) - u", "output": "linear", "eta": 0.5}
    [(verdict, reason)] = outcomes(transient("time-domain", given), t=[30], N=200, runs=32)
    assert verdict == "cannot judge" and "saddle" in reason
