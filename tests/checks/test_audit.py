"""The command on the papers can fail."""

from dataclasses import replace

import pytest
from checking import command_verdicts, spoil_the_rate, spoil_the_simulation

from ensemble_repro.checks import audit
from ensemble_repro.spec import catalog


@pytest.mark.parametrize("factor", [0.95, 1.05])
def test_it_fails_with_eta_off_by_five_percent(repro, monkeypatch, factor):
    spoil_the_rate(monkeypatch, factor)
    figures = "time-domain/fig4", "ensemble-teachers/fig4"
    specs, _ = command_verdicts(repro, *figures, "--set", "N=300", code=1)
    assert list(specs.values()) == ["mismatch"] * 2


def test_it_fails_without_the_students_noise(repro, monkeypatch):
    def spoil(honest, trajectory, lanes, *rest):
        return honest(
            replace(trajectory, learning=replace(trajectory.learning, student_noise=0.0)),
            lanes,
            *rest,
        )

    spoil_the_simulation(monkeypatch, spoil)
    # The whole command, but on few of its figures and claims.
    figures = [path for path in catalog.of_papers() if path.stem in ("fig2", "fig3")]
    monkeypatch.setattr(catalog, "of_papers", lambda: figures)
    monkeypatch.setattr(audit, "CLAIM_GROUPS", audit.CLAIM_GROUPS[:1])
    specs, found = command_verdicts(repro, code=1)
    assert specs["time-domain/fig3"] == specs["ensemble-teachers/fig3"] == "mismatch"
    assert specs["time-domain/fig2"] == "agrees"  # it has no noise to leave out
    assert any("the simulation contradicts" in problem for problem in found["problems"])


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--runs", 1], "too few runs"),
        (["--runs", 15], "too few runs"),
        (["--set", "N=10"], "too few runs"),
        (["--set", "N=10", "--set", "eta=9", "--set", "t=300"], "diverged"),
    ],
)
def test_it_does_not_pass_what_it_cannot_judge(repro, arguments, reason):
    printed = repro("check", "time-domain/fig2", *arguments, code=1).stdout
    assert "cannot judge" in printed and reason in printed


def test_it_does_not_pass_a_spec_without_a_simulation(repro, write_spec):
    spec = write_spec("simulation:\n  N: 200\n  runs: 32\n", "")
    assert "no simulated points" in repro("check", spec, code=1).stdout
    assert "Passed" in repro("check", spec, "--runs", 32).stdout


@pytest.mark.parametrize("command", ["check", "report"])
def test_a_spec_over_N_takes_one_value_of_its_curves(repro, command):
    given = "beyond/finite-size", "--set", "eta=1", "--set", "N=10,100", "--runs", 2000
    assert "Passed" in repro(command, *given).stdout
