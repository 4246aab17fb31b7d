"""The bundled specs keep their verdicts. `--fail-on mismatch` alone would not see one go."""

import os

import pytest

import ensemble_repro as er
from ensemble_repro.spec import catalog

# Its runs leave a plateau on which the theory stays, so no verdict is the right one.
UNJUDGED = {"beyond/escape"}
USERS_STORE = os.environ.get("REPRO_CACHE_DIR")


@pytest.mark.slow
def test_every_spec_beyond_the_papers_agrees_but_for_those_listed(monkeypatch):
    """`make check` runs this after the command, whose runs it then finds in the store."""
    monkeypatch.delenv("REPRO_CACHE_DIR")
    if USERS_STORE:
        monkeypatch.setenv("REPRO_CACHE_DIR", USERS_STORE)
    verdicts = {each["name"]: each["verdict"] for each in er.check("beyond").document()["specs"]}
    assert verdicts == {
        name: "cannot judge" if name in UNJUDGED else "agrees"
        for name in catalog.matching("beyond")
    }
