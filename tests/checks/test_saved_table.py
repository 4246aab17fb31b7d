"""Saved results whose rows today's release would not make are judged for what they are."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

import ensemble_repro as er

OLD = Path(__file__).parents[1] / "saved/1.1.0-defined"


def verdict(path):
    [found] = er.check(path).document()["specs"]
    return found["verdict"], found["reason"]


def test_a_ratio_that_was_averaged_run_by_run_is_no_mismatch():
    found, reason = verdict(OLD / "result.csv")
    assert found == "cannot judge" and "release 1.1 saved the mean of each run's formula" in reason


def test_the_same_numbers_from_this_release_would_be_one():
    old = er.load(OLD / "result.csv")
    table, _ = er.save(replace(old, versions={"ensemble-repro": er.__version__}), formats=[])
    assert verdict(table)[0] == "mismatch"
    assert verdict(er.save(er.run(OLD / "result.yaml"), "new", formats=[])[0])[0] == "agrees"


def test_an_edited_table_keeps_its_points_of_what_nothing_measures():
    shutil.copytree(OLD, "old")
    table = Path("old/result.csv")
    table.write_text(table.read_text() + "\n")
    assert len(er.load(table).rows(source="simulation", observable="guide")["value"]) == 2


def test_a_table_may_lack_the_exact_values_that_release_1_1_did_not_know():
    spec = {"model": "time-domain", "parameters": {"eta": 1}, "x": {"t": [1, 2]}}
    result = er.run(spec | {"curves": {"N": [10]}, "define": {"a": "log(eps_g)"}, "panels": "a"})
    is_kept = np.isinf(result.table["N"])
    older = replace(result, table={name: each[is_kept] for name, each in result.table.items()})
    table, _ = er.save(older, formats=[])
    table.write_text(table.read_text() + "\n")
    assert verdict(table)[0] == "agrees"
