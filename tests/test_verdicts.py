"""`repro check` on any rule, on a user's points and on saved ones, and that each can fail."""

from pathlib import Path

import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro.simulation import engines

FRESH = er.Resources(cache=False)
NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.2}
LEARNERS = {
    **{r: ("time-domain", {"rule": r, **NOISY}) for r in ("hebb", "perceptron", "adatron")},
    "committee": ("committee", {"K": 2, "M": 2, "R_0": 0.5, "sigma_B2": 0.1}),
}


def transient(model, parameters, **keys):
    spec = {"model": model, "parameters": {"eta": 1, **parameters}, "x": {"t": [0.5, 1, 2]}}
    return spec | {"panels": ["eps_g", "l"]} | keys


def outcomes(*specs, **changes):
    found = er.check(*specs, resources=FRESH, **changes).document()["specs"]
    return [(each["verdict"], each["reason"]) for each in found]


def verdicts(*specs, **changes):
    return [verdict for verdict, _ in outcomes(*specs, **changes)]


@pytest.mark.parametrize("learner", LEARNERS)
def test_any_rule_agrees_unless_eta_is_off_by_five_percent(monkeypatch, learner):
    spec, honest = transient(*LEARNERS[learner], simulation={"runs": 64}), engines._course
    assert verdicts(spec) == ["agrees"]
    monkeypatch.setattr(
        engines,
        "_course",
        lambda at, lanes, meter: honest(at, [lanes[0]._replace(eta=1.05)], meter),
    )
    assert verdicts(spec) == ["mismatch"]


def test_a_bias_of_many_standard_errors_is_no_mismatch():
    spec = transient(*LEARNERS["adatron"], simulation={"N": 25, "runs": 20_000})
    [found] = er.check(spec).document()["specs"]
    gaps = [p["gap_to_curve"]["l"] / p["overlaps"]["l"]["stderr"] for p in found["points"]]
    assert found["verdict"] == "agrees" and max(map(abs, gaps)) > 6


@pytest.mark.parametrize("N", [50, 200])
def test_runs_that_leave_a_plateau_cannot_be_judged(N):
    spec = transient("committee", {"K": 2, "M": 2, "eta": 1.5}, x={"t": list(range(5, 61, 5))})
    [found] = er.check(spec, N=N, runs=64).document()["specs"]
    assert found["verdict"] == "cannot judge" and "has not settled" in found["reason"]
    assert [point["judged"] for point in found["points"]][::11] == [True, False]


def test_runs_that_are_all_equal_are_no_mismatch():
    spec = {"model": "time-domain", "parameters": {"eta": 1, "inputs": "binary"}, "x": {"t": [10]}}
    [(verdict, reason)] = outcomes(spec, N=2, engine="direct")
    assert verdict == "cannot judge" and "same value" in reason


def test_the_gap_is_to_a_points_own_curve_of_N():
    spec = transient("time-domain", NOISY, curves={"N": [4, 400]}, panels=["eps_g"])
    points = er.check(spec, runs=20_000, t=[1, 2]).document()["specs"][0]["points"]
    assert all(
        abs(p["gap_to_curve"]["eps_g"]) < 3 * p["overlaps"]["error"]["stderr"] for p in points
    )


@pytest.mark.parametrize("command", ["check", "report"])
def test_a_spec_over_N_takes_one_value_of_its_curves(repro, command):
    given = "beyond/finite-size", "--set", "eta=1", "--set", "N=10,100", "--runs", 2000
    assert "Passed" in repro(command, *given).stdout


def write_data(learner, factor=1.0, columns=5):
    model, given = LEARNERS.get(learner, ("time-domain", NOISY))
    t = np.array([0.5, 1, 2])
    runs = er.simulate(model, eta=factor, t=t, N=300, runs=200, seed=5, **given)
    rows = np.column_stack([t, runs.mean("eps_g"), runs.stderr("eps_g"), [[300, 200]] * 3])
    header = " ".join(["t", "eps_g", "stderr", "N", "runs"][:columns])
    np.savetxt("mine.csv", rows[:, :columns], header=header)
    return transient(model, given)


@pytest.mark.parametrize("learner", ["gradient", "perceptron"])
@pytest.mark.parametrize(("factor", "verdict"), [(1, "agrees"), (0.7, "mismatch")])
def test_a_users_points_are_judged_without_a_simulation_of_the_spec(learner, factor, verdict):
    assert verdicts(write_data(learner, factor), data="mine.csv") == [verdict]


def test_points_without_error_bars_get_their_gaps_and_no_verdict(repro, write_spec):
    Path("mine.csv").write_text("t,eta,eps_g\n1,1,0.75\n")
    spec = write_spec("simulation:\n  N: 200\n  runs: 32\n", "")
    printed = repro("check", spec, "--data", "mine.csv", code=1).stdout
    curve = er.theory("time-domain", eta=1, t=1, K=2, dt=1, sigma_B2=0.2, sigma_J2=0.3)["eps_g"]
    assert "cannot judge" in printed and f"{0.75 - curve:+.2g} in eps_g" in printed
    assert "no error bar" in er.report(spec, data="mine.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("given", ["figures/my.csv", "figures/my.json"])
@pytest.mark.parametrize("source", ["theory", "simulation"])
def test_a_saved_table_is_judged_as_it_stands(write_spec, given, source):
    result = er.run(write_spec())
    table = er.save(result, formats=["png"])[1]
    assert set(verdicts(given)) == {"agrees"}
    value = float(result.rows(source=source, observable="eps_g")["value"][3])
    text = table.read_text(encoding="utf-8")
    assert text.count(repr(value)) == 1
    table.write_text(text.replace(repr(value), repr(1.2 * value)), encoding="utf-8")
    assert verdicts(given)[-1] == "mismatch"
