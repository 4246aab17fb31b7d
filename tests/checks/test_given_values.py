"""A user's own points."""

from pathlib import Path

import numpy as np
import pytest
from checking import LEARNERS, NOISY, transient, verdicts

import ensemble_repro as er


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


@pytest.mark.parametrize("name", ["eps_g", "twice"])
@pytest.mark.parametrize("value", [5e-11, 0, -1e-11])
def test_a_tiny_error_is_judged_on_its_own_scale(name, value):
    Path("mine.csv").write_text(f"t,{name},stderr,N,runs\n30,{value},1e-15,1000,100\n")
    spec = transient("time-domain", {}, define={"twice": "2*eps_g"}, panels=[name])
    assert verdicts(spec, data="mine.csv") == ["mismatch"]


def test_rows_at_another_rate_have_their_gap_to_the_theory_there():
    Path("mine.csv").write_text(f"t,eta,eps_g\n2,0.5,{np.exp(-1.5)}\n")
    [point] = er.check(transient("time-domain", {}), data="mine.csv").document()["specs"][0][
        "points"
    ]
    assert point["gap_to_curve"]["eps_g"] == pytest.approx(0, abs=1e-12)


def test_a_row_beside_a_curve_is_judged_at_its_own_values():
    """Its mean is so precise that it would miss the curve, whose rate is 0.02% lower."""
    given = {"eta": 0.5001, "t": 2, "N": 100}
    exact = er.theory("time-domain", **given)["eps_g"]
    Path("mine.csv").write_text(f"t,eta,N,eps_g,stderr,runs\n2,0.5001,100,{exact},1e-7,1000\n")
    spec = {"model": "time-domain", "x": {"t": [1, 2]}, "curves": {"eta": [0.5, 1]}}
    assert verdicts(spec, data="mine.csv") == ["agrees"]


def test_points_of_binary_inputs_are_simulated_on_the_engine_that_has_them():
    given = {"inputs": "binary", **NOISY}
    runs = er.simulate("time-domain", eta=1, t=1, N=50, engine="direct", **given)
    Path("mine.csv").write_text(f"t,l,stderr,N,runs\n1,{runs.mean('l')},{runs.stderr('l')},50,32\n")
    assert verdicts(transient("time-domain", given), data="mine.csv") == ["agrees"]
