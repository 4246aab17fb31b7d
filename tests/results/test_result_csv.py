"""A result's own table, after another program or a person has saved it again."""

import csv
import math
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from saving import SAVED_BY, THIRDS, assert_same, save_as

import ensemble_repro as er
from ensemble_repro.results import files, text_table


@pytest.mark.parametrize("program", SAVED_BY)
def test_a_result_that_was_saved_again_is_the_same(write_spec, program):
    result = er.run(write_spec(*THIRDS, "K: 2", "K: 2\n  weights: [0.25, 0.75]"))
    er.save(result, ".", formats=[])
    header, *rows = csv.reader(Path("my.csv").read_text().splitlines())
    random.Random(0).shuffle(rows)
    save_as("my.csv", program, [header, *rows])
    assert_same(er.load("my.csv").table, result.table)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        ("csv", ",dt,", ",gap,", "lacks the columns dt"),
        ("csv", "theory,q,0.5,2,", "theory,q,0.5,two,", "my.csv:11: column t: has 'two'"),
        ("csv", "theory,q,0.5,2,", "theory,q,0.5,1.5,", "my.csv:11: repeats a row"),
        ("csv", "theory,q,0.5,2,", "theory,q,0.5,", "cells under"),
        ("csv", r"theory,q,0.5,2,.*\n", "", "lacks the theory of q at t=2, eta=0.5"),
        ("csv", r"(theory,q,0.5,2,.*,).+,,", r"\1,,", "my.csv:11: column value: is blank"),
        ("csv", r"(theory,q,0.5,2,.*,).+,,", r"\1#NAME?,,", "column value: '#NAME?' is not"),
        ("csv", r"simulation,q,1,2,.*\n", "", "lacks the simulation of q at t=2, eta=1"),
        ("csv", "simulation,q,1,2,", "simulation,eps_g,1,2,", "repeats a row"),
        ("csv", r"2\n\Z", "", "column runs: has '3'"),
        ("json", '"sigma_B2": 0.2', '"sigma_B2": 0.21', "column sigma_B2: has '0.2', but"),
        ("json", '"seed": 0', '"seed": 1', "define or simulation has been edited"),
        ("json", '"N": 200', '"N": 2000', "column N"),
        ("json", r"0\.5,", "0.5, 0.75,", "lacks the theory of eps_g at t=0, eta=0.75"),
        ("json", '"q"', '"q", "R"', "lacks the theory of R"),
        ("json", '"format_version": 1', '"format_version": 99', "upgrade"),
        ("json", '"versions"', "", "is not the JSON file of a result"),
    ],
)
def test_a_table_that_does_not_match_its_spec_is_refused(write_spec, suffix, old, new, message):
    er.save(er.run(write_spec()), ".", formats=[])
    path = Path(f"my.{suffix}")
    path.write_text(re.sub(old, new, path.read_text(), count=1))
    with pytest.raises(er.InputError, match=re.escape(message)):
        er.load("my.csv")


def test_the_json_file_may_be_edited_to_draw_otherwise(write_spec):
    """The theory has no q at a finite N, and those rows are not missed."""
    result = er.run(write_spec("eta: [0.5, 1.0]", "N: [20]", "K: 2", "K: 2\n  eta: 1"))
    er.save(result, ".", formats=[])
    record = Path("my.json").read_text().replace("A small", "Another")
    Path("my.json").write_text(re.sub(r',\s*\[\s*"q"\s*\]', "", record))
    again = er.load("my.csv")
    assert again.spec.title == "Another one" and again.spec.observables == ("eps_g",)
    assert_same(again.table, result.table)


def test_an_edited_definition_is_not_drawn_until_it_is_run_again(repro, write_spec):
    spec = write_spec("panels: [eps_g, q]", "define: {more: 2*eps_g}\npanels: [more]")
    er.save(result := er.run(spec, theory_only=True), ".", formats=[], name="my")
    Path("my.json").write_text(Path("my.json").read_text().replace("2*eps_g", "4*eps_g"))
    assert "repro run my.json" in repro("plot", "my.csv", code=2).stderr
    repro("run", "my.json", "--out", ".", "--format", "svg", "--jobs", 1)
    assert er.load("my.csv").table["value"] == pytest.approx(2 * result.table["value"])


def test_an_old_result_keeps_points_that_are_no_longer_simulated(write_spec):
    spec = write_spec("K: 2\n  dt: 1", "eta: 1", "eta: [0.5, 1.0]", "dt: [1, inf]")
    er.save(er.run(spec), ".", formats=[])
    *lines, last = Path("my.csv").read_text().splitlines(keepends=True)
    extra = last.replace("simulation,q,1,2,1,1,", "simulation,q,1,2,1,inf,")
    Path("my.csv").write_text("".join([*lines, last, extra]))
    Path("my.json").write_text(Path("my.json").read_text().replace('"written"', '"other"'))
    assert er.load("my.csv").rows(source="simulation", dt=math.inf)["t"].tolist() == [2]


def test_an_old_result_that_is_cut_short_is_refused():
    shutil.copytree(Path(__file__).parents[1] / "saved/format-1", "old")
    lines = Path("old/result.csv").read_text().splitlines(keepends=True)
    for length in range(len(lines)):
        Path("old/result.csv").write_text("".join(lines[:length]))
        with pytest.raises(er.InputError, match=r"cut short|has no"):
            er.load("old/result.csv")


@pytest.mark.parametrize("rows_at_once", [1, 3, 1000])
def test_a_table_is_the_same_in_chunks_of_any_size(write_spec, monkeypatch, rows_at_once):
    result = er.run(write_spec("K: 2", "K: 2\n  weights: [0.25, 0.75]"))
    result.table["value"][:7] = math.inf, -math.inf, 1e22, -3, 1e-300, 10.05, math.nan
    monkeypatch.setattr(files, "ROWS_AT_ONCE", rows_at_once)
    monkeypatch.setattr(text_table, "LINES_AT_ONCE", rows_at_once)
    er.save(result, ".", formats=[])
    written = [row["value"] for row in csv.DictReader(Path("my.csv").read_text().splitlines())]
    assert written[:2] + written[3:7] == ["inf", "-inf", "-3", "1e-300", "10.05", ""]
    for name, column in er.load("my.csv").table.items():
        np.testing.assert_array_equal(column, result.table[name], strict=True)
