"""The bundled specs keep their verdicts. `--fail-on mismatch` alone would not see one go."""

import os

import pytest

import ensemble_repro as er
from ensemble_repro.spec import catalog

# Its runs leave a plateau on which the theory stays, so no verdict is the right one.
UNJUDGED = {"beyond/escape"}
USERS_STORE = os.environ.get("REPRO_CACHE_DIR")
pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def users_store(scratch, monkeypatch):
    """`make check` runs these after the commands, whose runs they then find in the store."""
    monkeypatch.delenv("REPRO_CACHE_DIR")
    if USERS_STORE:
        monkeypatch.setenv("REPRO_CACHE_DIR", USERS_STORE)


def test_the_reproduction_passes():
    found = er.check().document()
    assert found["passed"] and [spec["verdict"] for spec in found["specs"]] == ["agrees"] * 11
    assert sum(claim["verdict"] == "wrong as printed" for claim in found["claims"]) == 7
    assert sum(len(spec["points"]) for spec in found["specs"]) == 403
    assert found["notes"] == ["time-domain/fig6: no point tests the curve K=inf"]


def test_every_spec_beyond_the_papers_agrees_but_for_those_listed():
    verdicts = {each["name"]: each["verdict"] for each in er.check("beyond").document()["specs"]}
    assert verdicts == {
        name: "cannot judge" if name in UNJUDGED else "agrees"
        for name in catalog.matching("beyond")
    }
