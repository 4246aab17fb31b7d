"""What earlier releases saved, under tests/saved, opens whole."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ensemble_repro as er
from ensemble_repro.spec.load import find

SAVED = Path(__file__).parents[1] / "saved"
FOLDERS = sorted(path.parent for path in SAVED.glob("*/result.csv"))
every_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def as_floats(cells):
    return [float(text or "nan") for text in cells]


@every_folder
def test_every_saved_cell_is_loaded(folder):
    table = er.load(folder / "result.csv").table
    header, *rows = csv.reader((folder / "result.csv").read_text(encoding="utf-8").splitlines())
    for name, cells in zip(header, zip(*rows, strict=True), strict=True):
        due = list(cells) if table[name].dtype == object else as_floats(cells)
        np.testing.assert_array_equal(table[name], due, err_msg=name)


@every_folder
@pytest.mark.parametrize("spec", ["result.yaml", "result.json"])
def test_a_saved_spec_gives_the_saved_theory_and_data(folder, spec):
    saved, rerun = er.load(folder / "result.csv"), er.run(folder / spec, theory_only=True)
    assert saved.spec.document() == find([folder / spec])[0].document()
    for source in "theory", "data":  # a best rate may move by one in its fifth and last digit
        due = saved.rows(source=source)["value"]
        assert rerun.rows(source=source)["value"] == pytest.approx(due, rel=2e-5)


@every_folder
def test_a_saved_result_is_drawn(repro, folder):
    repro("plot", folder / "result.csv", "--out", ".", "--format", "png")
    assert Path("result.png").exists()


def test_a_picture_of_release_1_1_is_known_and_redrawn(repro):
    shutil.copytree(SAVED / "1.1.0-committee", "old")
    before = Path("old/result.pdf").read_bytes()
    spec = Path("old/result.yaml")
    spec.write_text(spec.read_text().replace("title: A", "title: Another"))
    repro("run", spec, "--out", "old", "--format", "svg")
    assert Path("old/result.pdf").read_bytes() != before


def test_a_result_of_release_1_2_keeps_its_rule_variable_and_labels():
    result = er.load(SAVED / "1.2.0-typed-rule/result.csv")
    doubled = result.rows(label="doubled")
    assert set(doubled["gain"]) == {2} and set(doubled["rule"]) == {"gain*(v - u)"}
    assert set(doubled["source"]) == {"theory", "simulation"}
    assert set(result.table["label"][result.diverged]) == {"too high"}


def test_only_the_looks_of_an_old_result_may_be_edited():
    shutil.copytree(SAVED / "1.1.0-defined", "old")
    record = json.loads(Path("old/result.json").read_bytes())
    record["spec"]["title"] = "Edited"
    Path("old/result.json").write_text(json.dumps(record))
    assert er.load("old/result.csv").spec.title == "Edited"
    define = record["spec"]["define"]
    define |= {name: f"2*({formula})" for name, formula in define.items()}
    Path("old/result.json").write_text(json.dumps(record))
    with pytest.raises(er.InputError, match="has been edited"):
        er.load("old/result.csv")


def test_names_that_now_mean_something_else_are_replaced(caplog):
    result = er.load(SAVED / "1.2.0-old-names/momentum.csv")
    assert "yours is called momentum_" in caplog.text
    assert result.spec.title == "Imitated momentum" and result.spec.listed[1].label == "momentum, L"
    assert result.spec.parameters["eta"] == "0.1/(1 - momentum_)"
    for each in result, er.run(SAVED / "1.2.0-old-names/momentum.json"):
        assert set(each.table["momentum"]) == {0} and set(each.table["momentum_"]) == {0, 0.5}
        assert each.rows(source="data")["eta"] == [0.2]
        assert each.table["value"] == pytest.approx(result.table["value"])
    letters = er.load(SAVED / "1.2.0-old-names/letters.csv")
    assert letters.spec.define == {"product": "q*R*l", "has_diverged_": "eps_g > 10"}
    assert len(letters.rows(source="theory", observable="has_diverged_")["value"]) == 4


def test_variables_whose_names_have_been_taken_keep_their_values():
    saved = er.load(SAVED / "1.2.0-old-names/taken.csv")
    for each in saved, er.run(SAVED / "1.2.0-old-names/taken.json"):
        assert [each.table[name][0] for name in ("optimal", "Output_", "chosen_K_")] == [
            0.5,
            2,
            0.1,
        ]
        assert each.table["value"] == pytest.approx([0.7472316, 0.6066820])


def test_a_running_average_that_was_saved_without_points_is_not_missed():
    shutil.copytree(SAVED / "1.2.0-old-names", "old")
    with Path("old/letters.csv").open("a") as file:
        file.write("\n")  # so that it is held against its spec
    assert set(er.load("old/letters.csv").rows(source="simulation")["K"]) == {2}


def test_the_command_warns_of_a_new_name_once(executable):
    command = [executable, "check", SAVED / "1.2.0-old-names/momentum.csv", "--jobs", "1"]
    printed = subprocess.run(command, capture_output=True, text=True).stderr
    assert printed.count("yours is called momentum_") == 1


def test_a_figure_of_little_height_opens_and_is_drawn(repro):
    saved = SAVED / "1.2.0-low-figure" / "small.csv"
    assert er.load(saved).spec.figure.height == "1.3in"
    repro("plot", saved, "--out", "redrawn", "--format", "png")
    assert Image.open("redrawn/small.png").size == (600, 260)  # at 200 dots an inch
