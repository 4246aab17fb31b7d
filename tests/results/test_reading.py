import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

import ensemble_repro as er

SAVED = Path(__file__).parents[1] / "saved"
MIXED = {
    "model": "ensemble-teachers",
    "parameters": {"K": 2, "t": "inf", "sigma_B2": [0, 0.1], "q": "independent", "brothers": 2},
    "x": {"eta": [0.5, 1, 2.5]},
    "curves": {"R_B": [0.5, [0.9, 0.1]], "weights": ["uniform", {"ema": 0.5}]},
    "simulation": {"N": 20, "runs": 3, "at": [{"t": 2}]},
}


def test_a_saved_result_loads_whole_and_runs_again():
    result = er.run(MIXED)
    er.save(result, formats=[])
    for again in er.load("figures/figure.csv"), er.run("figures/figure.json"):
        assert again.spec.document() == result.spec.document()
        assert list(again.table) == list(result.table)
        for name, column in result.table.items():
            np.testing.assert_array_equal(again.table[name], column, strict=True)
    assert len(result.rows(R_B=[0.9, 0.1], weights={"ema": 0.5}, source="theory")["value"]) == 3


def test_the_files_are_tidy_and_hold_no_local_path(repro, write_spec):
    repro("run", Path(write_spec()).resolve(), "--format", "png")
    header = Path("figures/my.csv").read_text().splitlines()[0]
    assert header.startswith("source,observable,eta,t,") and header.endswith(",N,value,stderr,runs")
    record = Path("figures/my.json").read_text()
    assert set(json.loads(record)) == {"format_version", "spec", "versions", "written"}
    assert str(Path.cwd()) not in record


def test_plot_draws_from_the_saved_numbers_alone(repro, write_spec):
    repro("run", write_spec(), "--format", "png")
    picture, table = Path("figures/my.png").read_bytes(), Path("figures/my.csv")
    table.write_text(table.read_text(), encoding="utf-8-sig", newline="\r\n")
    repro("plot", table, "--out", "again", "--format", "png")
    assert Path("again/my.png").read_bytes() == picture
    table.write_text(re.sub(r"(theory,q,0.5,2,.*,).+,,", r"\g<1>0.1,,", table.read_text()))
    repro("plot", table, "--format", "png")
    assert Path("figures/my.png").read_bytes() != picture


def test_a_title_that_a_release_saved_with_control_characters_opens_as_it_was_typed():
    record = json.loads((SAVED / "format-1/result.json").read_bytes())
    record["spec"]["title"] = "Small \x1bta, \beta and \x01"
    Path("old.json").write_text(json.dumps(record))
    Path("old.csv").write_bytes((SAVED / "format-1/result.csv").read_bytes())
    assert er.load("old.csv").spec.title == r"Small \eta, \beta and \x01"


def test_a_result_that_is_older_than_a_parameter_has_its_default(repro, write_spec):
    result = er.run(write_spec())
    newer = "inputs", "times", "averaging"
    older = {name: column for name, column in result.table.items() if name not in newer}
    chosen = {"chosen_weights": np.full(len(older["value"]), "[0.25, 0.75]", dtype=object)}
    er.save(replace(result, table=older), "old", formats=[])
    er.save(replace(result, table=result.table | chosen), "new", formats=[])
    loaded = er.load("old/my.csv").table
    assert list(loaded) == list(result.table)
    for name, column in result.table.items():
        np.testing.assert_array_equal(loaded[name], column, strict=True)
    repro("compare", "new", "old")
    repro("compare", "new", "new")
    assert "lacks the columns chosen_weights" in repro("compare", "old", "new", code=1).stdout
