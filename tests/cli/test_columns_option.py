"""Naming a data file's columns: on the command line, in a spec and in Python."""

from pathlib import Path

import pytest

import ensemble_repro as er

NAMES = "_,t,eta,eps_g"


@pytest.fixture(autouse=True)
def log(scratch):
    Path("log.txt").write_text("step time lr loss test\n500 0.5 1 0.61 0.7\n1000 1 1 0.52 0.6\n")


def data_of(result):
    rows = result.rows(source="data")
    return rows["t"].tolist(), rows["value"].tolist()


def test_all_three_ways_give_one_result_that_runs_again(repro, write_spec):
    due = [0.5, 1], [0.61, 0.52]
    assert data_of(er.run(write_spec(), data="log.txt", data_columns=NAMES.split(","))) == due
    for typed in NAMES, f"[{NAMES}]":
        spec = write_spec(
            "panels", f"data: log.txt\ndata_columns: {typed}\npanels", name="own.yaml"
        )
        assert data_of(er.run(spec)) == due
    for names in NAMES, "_,t,eta,_,eps_g":
        repro("run", "my.yaml", "--data", "log.txt", "--columns", names, "--format", "svg")
    Path("log.txt").unlink()
    assert data_of(er.run(f"figures/my_data=log_columns={NAMES}.json")) == due


def test_check_takes_them_too(repro, write_spec):
    options = "--data", "log.txt", "--columns", NAMES, "--fail-on", "mismatch"
    assert "my_data=log" in repro("check", write_spec(), *options).stdout
    assert len(er.check("my.yaml", data="log.txt", data_columns=NAMES).verdicts) == 2


def test_a_specs_names_are_not_forced_on_another_file(write_spec):
    Path("other.csv").write_text("t,eta,eps_g,stderr\n2,1,0.4,0.01")
    spec = write_spec("panels", f"data: log.txt\ndata_columns: {NAMES}\npanels")
    assert data_of(er.run(spec, data="other.csv")) == ([2], [0.4])


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--columns", NAMES], "--data"), (["--data", "log.txt", "--columns", "_,_"], "as in _,t")],
)
def test_names_that_cannot_be_used_are_refused(repro, write_spec, options, message):
    assert message in repro("run", write_spec(), *options, code=2).stderr
