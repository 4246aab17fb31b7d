"""Running averages, tuned numbers, typed schedules and momentum agree, and can fail to."""

from pathlib import Path

import numpy as np
import pytest
from checking import LEARNERS, NOISY, honest_and_spoilt, outcomes, verdicts

import ensemble_repro as er
from ensemble_repro.simulation import engines

TEACHERS = {"K": 3, "R_B": 0.7, "q": 0.6, "sigma_B2": 0.1}
SPECTRUM = {"N": 30, "spectrum": 1, "sigma_B2": 0.1, "l_0": 0}
SETTINGS = {
    "average": ("time-domain", {"K": "inf", **NOISY}),
    "exponential average": ("time-domain", {"K": "inf", "ema_time": 0.5, **NOISY}),
    "average among teachers": ("ensemble-teachers", {"brothers": "inf", **TEACHERS}),
    "average of signs": ("time-domain", {"K": "inf", "rule": "adatron", "averaging": "weights"}),
    "average of networks": (
        "committee",
        LEARNERS["committee"][1] | {"brothers": "inf", "averaging": "weights"},
    ),
    "tuned": ("time-domain", {"K": "inf", "ema_time": {"optimal": [0.05, 5]}, **NOISY}),
    "tuned signs": ("time-domain", {"rule": "hebb", "weight_decay": {"optimal": [0.01, 2]}}),
    "schedule": ("time-domain", {"schedule": "1 - sqrt(t/t_end)", **NOISY}),
    "schedule of signs": ("time-domain", {"schedule": "1 - sqrt(t/t_end)", "rule": "hebb"}),
    "momentum": ("regression", SPECTRUM | {"momentum": 0.8, "eta": 0.05, "K": "inf"}),
}


def budgets(model, parameters, ends=(0.5, 2)):
    spec = {"model": model, "parameters": {"eta": 0.7, **parameters}, "x": {"t_end": list(ends)}}
    return spec | {"simulation": {"runs": 400} | ({} if "N" in parameters else {"N": 200})}


@pytest.mark.parametrize("setting", SETTINGS)
def test_it_agrees_unless_the_runs_have_another_rate(monkeypatch, setting):
    spec = budgets(*SETTINGS[setting])
    assert honest_and_spoilt(monkeypatch, spec, 0.8) == ["agrees", "mismatch"]


def test_an_average_may_begin_with_an_empty_budget():
    """It is one brother at a finite N, whose noise nothing averages."""
    assert outcomes(budgets(*SETTINGS["average"], ends=(0, 1))) == [("agrees", "")]


def test_both_sizes_are_given_the_same_chosen_rate(monkeypatch):
    honest, rates = engines.simulate, {}

    def recording(trajectory, lanes, *rest):
        rates.setdefault(trajectory.N, set()).update(lane.eta for lane in lanes)
        return honest(trajectory, lanes, *rest)

    monkeypatch.setattr(engines, "simulate", recording)
    given = {"rule": "perceptron", "eta": "optimal", "sigma_B2": 0.2}
    assert verdicts(budgets("time-domain", given, ends=(2, 4))) == ["agrees"]
    chosen = er.theory("time-domain", t_end=[2, 4], **given)["chosen_eta"]
    assert sorted(rates[200]) == sorted(rates[800]) == pytest.approx(sorted(chosen), rel=1e-4)


@pytest.mark.parametrize(("first", "verdict"), [(1, "agrees"), (0, "mismatch")])
def test_an_authors_own_polyak_average_gets_a_verdict(first, verdict):
    """The wrong one takes in the untrained student."""
    rng, N, runs = np.random.default_rng(0), 20, 4000
    B, students = rng.normal(size=(runs, N)), [rng.normal(size=(runs, N))]
    for _ in range(2 * N):
        x = rng.normal(size=(runs, N)) / N**0.5
        errors = ((B - students[-1]) * x).sum(axis=1) + rng.normal(0, 0.2**0.5, runs)
        students.append(students[-1] + 0.7 * errors[:, None] * x)
    eps_g = (np.square(B - np.mean(students[first:], axis=0)).mean(axis=1) + 0.2) / 2
    row = 2, eps_g.mean(), eps_g.std() / runs**0.5, N, runs
    Path("mine.csv").write_text("t_end,eps_g,stderr,N,runs\n" + ",".join(map(str, row)))
    spec = budgets("time-domain", {"K": "inf", "sigma_B2": 0.2}) | {"simulation": None}
    assert verdicts(spec, data="mine.csv") == [verdict]
