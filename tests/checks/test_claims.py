"""The verdicts on the papers' claims."""

import re
from math import inf

import pytest
from ensemble_repro.cli.verdicts import print_claim
from scipy import stats

from ensemble_repro import simulate
from ensemble_repro.checks import audit
from ensemble_repro.checks.claims.cases import (
    Case,
    Claim,
    Corrected,
    ExpectedToFail,
    Quantity,
    Simulator,
)
from ensemble_repro.spec.spec import SimulationSpec

SIMULATOR = Simulator(SimulationSpec())


def test_a_verdict_follows_from_the_numbers_and_not_from_the_label():
    true, false = Case("l", Quantity(1), "=", 1), Case("l", Quantity(1), "=", 2)
    claims = [
        Claim("", "", true, correction="is documented as wrong"),
        Claim("", "", false),
        Claim("", "", true, ExpectedToFail(**vars(false))),
        Claim("", "", false, Corrected(**vars(false)), correction="is no better"),
    ]
    kinds = ["holds", "wrong as printed", "holds only if", "wrong as printed"]
    assert [claim.kind for claim in claims] == kinds
    assert all(claim.problems for claim in claims)


def test_a_claims_error_is_the_standard_error_of_its_runs():
    given = {"eta": 1, "sigma_B2": 0.3}
    early, late = SIMULATOR.at_times("time-domain", "eps_g", [1.9, 2], **given)
    runs = simulate("time-domain", t=[1.9, 2], N=1000, **given).values["eps_g"]
    found, changes = late - early, runs[1] - runs[0]
    assert (found.simulation, found.stderr) == pytest.approx((changes.mean(), stats.sem(changes)))


def test_a_claim_shows_the_value_that_its_simulation_is_tested_against(capsys):
    case = Case(
        "", SIMULATOR.measure("time-domain", "l", t=inf, simulated_at={"t": 1}, eta=0.5), "=", 1
    )
    print_claim(Claim("", "", case))
    assert re.search(
        r"simulation +0\.85\d* ± .*expected 0\.85\d* at N = 1000, t = 1", capsys.readouterr().out
    )


def test_a_claims_limit_grows_with_the_number_of_cases(monkeypatch):
    claim = Claim("", "", *[Case("", Quantity(1), ">", 0)] * 20)
    monkeypatch.setattr(audit, "CLAIM_GROUPS", [lambda simulator: [claim]] * 3)
    limits = [each.limit for each in audit._tested_claims(SimulationSpec())]
    assert limits == pytest.approx([stats.t.isf(0.001 / 2 / 60, 31)] * 3)
