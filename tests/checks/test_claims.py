"""The verdicts on the papers' claims."""

import re
from dataclasses import replace
from math import inf
from unittest import mock

import pytest
from ensemble_repro.cli.checks import print_finding
from scipy import stats

from ensemble_repro import Resources, simulate
from ensemble_repro.checks.audit import examine
from ensemble_repro.checks.claims.findings import Case, Claim
from ensemble_repro.checks.claims.quantities import measured
from ensemble_repro.spec.spec import SimulationSpec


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


def test_a_claim_shows_the_value_that_its_simulation_is_tested_against(capsys):
    case = Case("", measured("time-domain", "l", inf, {"t": 1}, eta=0.5), "=", 1)
    print_finding(*examine([Claim("", "", (case,))], SimulationSpec(), Resources()))
    assert re.search(
        r"simulation +0\.85\d* ± .*expected 0\.85\d* at N = 1000, t = 1", capsys.readouterr().out
    )


def test_a_claims_limit_grows_with_the_number_of_cases():
    case = Case("", measured("time-domain", "l", 1, eta=1), ">", 0)
    with mock.patch("ensemble_repro.checks.audit.Finding") as finding:
        examine([Claim("", "", (case,) * 50)], SimulationSpec(), Resources())
    assert finding.call_args.args[-1] == pytest.approx(stats.t.isf(0.001 / 2 / 50, 31))
