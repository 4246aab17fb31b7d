"""Runs against their exact mean, and that mean against the theory."""

import numpy as np
from checking import NOISY, command_verdicts, transient, verdicts

import ensemble_repro as er
from ensemble_repro.simulation import engines
from ensemble_repro.theories.linear import thermodynamic


def test_it_fails_with_equation_40_as_printed(repro, monkeypatch):
    honest = thermodynamic.Student.scatter

    def as_printed(student, time, students):
        ensemble = student.ensemble
        eta, noise = ensemble.eta, ensemble.teachers.mean_noise + ensemble.student_noise
        term = (eta * (1 + noise) - 2 * ensemble.teachers.mean_q) / (2 - eta)
        return honest(student, time, students) + 2 * term * np.exp(eta * (eta - 2) * time)

    monkeypatch.setattr(thermodynamic.Student, "scatter", as_printed)
    specs, found = command_verdicts(
        repro, "ensemble-teachers/fig2", "ensemble-teachers/fig3", code=1
    )
    assert list(specs.values()) == ["mismatch"] * 2
    assert "the paper's equation gives" in found["problems"][0]
    _, found = command_verdicts(repro, "ensemble-teachers/fig2", "--set", "eta=0.4", code=1)
    assert "the exact mean tends to" in found["problems"][0]


def test_the_yardstick_is_the_exact_mean_and_not_the_curve(repro):
    _, found = command_verdicts(
        repro, "time-domain/fig6", "--set", "eta=1.4", "--set", "N=30", "--runs", 4000, code=0
    )
    point = found["specs"][0]["points"][0]
    assert point["gap_to_curve"]["eps_g"] > 10 * point["overlaps"]["error"]["stderr"]


def test_the_gap_is_to_a_points_own_curve_of_N():
    spec = transient("time-domain", NOISY, curves={"N": [4, 400]}, panels=["eps_g"])
    points = er.check(spec, runs=20_000, t=[1, 2]).document()["specs"][0]["points"]
    assert all(
        abs(p["gap_to_curve"]["eps_g"]) < 3 * p["overlaps"]["error"]["stderr"] for p in points
    )


def test_a_wrong_rate_that_the_runs_record_is_not_taken_for_equal_runs(monkeypatch):
    honest = engines.simulate

    def misled(trajectory, lanes, *rest):
        return honest(trajectory, [lane._replace(eta=1.1 * lane.eta) for lane in lanes], *rest)

    monkeypatch.setattr(engines, "simulate", misled)
    assert verdicts(transient("time-domain", NOISY, simulation={})) == ["mismatch"]
