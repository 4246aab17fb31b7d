import json
from pathlib import Path

import pytest


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_only_a_mismatch_fails_when_that_is_asked_for(repro, write_spec, form):
    write_spec(name="specs/simulated.yaml")
    write_spec("simulation:\n  N: 200\n  runs: 32\n", "", name="specs/theory.yaml")
    repro("check", "specs", *form, code=1)
    printed = repro("check", "specs", "--fail-on", "mismatch", *form).stdout
    assert "cannot judge" in printed and "Not passed" not in printed
    if form:
        assert [each["verdict"] for each in json.loads(printed)["specs"]] == [
            "agrees",
            "cannot judge",
        ]
    Path("wrong.csv").write_text("t,eta,eps_g,stderr,N,runs\n1,1,5,0.01,200,32")
    repro("check", "specs", "--data", "wrong.csv", "--fail-on", "MISMATCH", *form, code=1)
