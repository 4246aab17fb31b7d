"""`repro check` and `repro report`, and that they can fail."""

import json
import re
from dataclasses import replace
from math import inf
from pathlib import Path

import numpy as np
import pytest
from ensemble_repro.cli.checks import print_finding

from ensemble_repro import Resources, simulate
from ensemble_repro.checks import statistics
from ensemble_repro.checks.audit import CLAIMS, examine
from ensemble_repro.checks.claims import misprints
from ensemble_repro.checks.claims.findings import Case, Claim
from ensemble_repro.checks.claims.quantities import measured
from ensemble_repro.simulation import engines
from ensemble_repro.spec.spec import SimulationSpec
from ensemble_repro.theories.linear import thermodynamic


def verdicts(repro, *arguments, code):
    found = json.loads(repro("check", *arguments, "--json", "--no-cache", code=code).stdout)
    assert found["passed"] == (code == 0)
    return {spec["name"]: spec["verdict"] for spec in found["specs"]}, found


def spoil_the_simulation(monkeypatch, spoil):
    honest = engines._step_settings
    monkeypatch.setattr(engines, "_step_settings", lambda *arguments: spoil(honest, *arguments))


def test_the_reproduction_passes(repro):
    specs, found = verdicts(repro, code=0)
    assert list(specs.values()) == ["agrees"] * 11
    assert sum(claim["verdict"] == "wrong as printed" for claim in found["claims"]) == 7
    assert sum(len(spec["points"]) for spec in found["specs"]) == 403


def test_it_fails_with_equation_40_as_printed(repro, monkeypatch):
    honest = thermodynamic.Student.spread

    def as_printed(student, time, students):
        ensemble = student.ensemble
        noise = ensemble.teachers.mean_noise + ensemble.student_noise
        l2 = np.vectorize(misprints.e_eq_40)
        given = ensemble.eta, time, ensemble.teachers.mean_q, noise
        return honest(student, time, students) + l2(*given, 1) - l2(*given, -1)

    monkeypatch.setattr(thermodynamic.Student, "spread", as_printed)
    specs, found = verdicts(repro, "ensemble-teachers/fig2", "ensemble-teachers/fig3", code=1)
    assert list(specs.values()) == ["mismatch"] * 2
    assert "the exact mean tends to" in found["problems"][0]


@pytest.mark.parametrize("factor", [0.95, 1.05])
def test_it_fails_with_eta_off_by_five_percent(repro, monkeypatch, factor):
    def spoil(honest, trajectory, lanes, *rest):
        return honest(trajectory, [lane._replace(eta=lane.eta * factor) for lane in lanes], *rest)

    spoil_the_simulation(monkeypatch, spoil)
    specs, _ = verdicts(repro, "time-domain", "ensemble-teachers/fig4", code=1)
    assert list(specs.values()) == ["mismatch"] * 6


def test_it_fails_without_the_students_noise(repro, monkeypatch):
    def spoil(honest, trajectory, lanes, *rest):
        return honest(
            replace(trajectory, learning=replace(trajectory.learning, student_noise=0.0)),
            lanes,
            *rest,
        )

    spoil_the_simulation(monkeypatch, spoil)
    specs, found = verdicts(repro, code=1)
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


def test_the_yardstick_is_the_exact_mean_and_not_the_curve(repro):
    _, found = verdicts(
        repro, "time-domain/fig6", "--set", "eta=1.4", "--set", "N=30", "--runs", 4000, code=0
    )
    point = found["specs"][0]["points"][0]
    assert point["gap_to_curve"]["eps_g"] > 10 * point["overlaps"]["error"]["stderr"]


def test_a_verdict_follows_from_the_numbers_and_not_from_the_label():
    length = measured("time-domain", "l", 10, eta=1)
    true, false = Case("l", length, "=", 1), Case("l", length, "=", 2)
    claims = [
        Claim("", "", (true,), correction="is documented as wrong"),
        Claim("", "", (false,)),
        Claim("", "", (true, replace(false, role="edge"))),
        Claim("", "", (false, replace(false, role="correction")), correction="is no better"),
    ]
    findings = examine(claims, SimulationSpec(), Resources())
    kinds = ["holds", "wrong as printed", "holds only if", "wrong as printed"]
    assert [finding.kind for finding in findings] == kinds
    assert all(finding.problems for finding in findings)


def test_a_claims_error_is_the_standard_error_of_its_runs():
    given = {"eta": 1, "sigma_B2": 0.3}
    case = Case("", measured("time-domain", "eps_g", 2, **given), ">", 0)
    [finding] = examine([Claim("", "", (case,))], SimulationSpec(), Resources())
    runs = simulate("time-domain", t=2, N=1000, **given)
    found = finding.witness.simulation, finding.witness.stderr
    assert found == pytest.approx((runs.mean("eps_g"), runs.stderr("eps_g")), rel=1e-9)


def test_skewed_runs_raise_no_more_false_alarms_than_gaussian_ones():
    """Without the correction, five times the stated share of these samples is past the limit."""
    samples = np.exp(np.random.default_rng(0).normal(-0.125, 0.5, (200_000, 32)))
    mean, stderr = samples.mean(axis=1), samples.std(axis=1, ddof=1) / 32**0.5
    limit = statistics.threshold(32, 1)
    assert (abs(statistics.residual(mean, stderr, 1, 0)) > limit).mean() < statistics.FALSE_ALARMS
    assert (abs(mean - 1) / stderr > limit).mean() > 4 * statistics.FALSE_ALARMS


def test_a_claim_shows_the_value_that_its_simulation_is_tested_against(capsys):
    case = Case("", measured("time-domain", "l", inf, {"t": 1}, eta=0.5), "=", 1)
    print_finding(*examine([Claim("", "", (case,))], SimulationSpec(), Resources()))
    assert re.search(
        r"simulation +0\.85\d* ± .*expected 0\.85\d* at N = 1000, t = 1", capsys.readouterr().out
    )


def test_the_report_is_whole_and_self_contained(repro):
    repro("report", "--runs", 16)
    page = Path("figures/report_runs=16.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == page.count("<svg") == 11
    assert page.count('class="finding"') == len(CLAIMS)
    assert not re.findall(r'(?:src|href)="(?!data:|#)|<script|url\(', page)


def test_a_title_stays_text_in_the_report(repro, write_spec):
    repro("report", write_spec("A small one", "<script>alert(1)</script> & co"), "--runs", 2)
    page = Path("figures/report_my_runs=2.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)&lt;/script&gt; &amp; co" in page and "<script" not in page
    assert "Not passed" in page
