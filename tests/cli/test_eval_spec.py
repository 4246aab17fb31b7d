"""A spec's or a saved result's numbers as a table, and the labels in them."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ensemble_repro as er

LABELS = [
    "=1+1;@SUM(A1)",
    "50% & #1_b_ | {x} ~ <y>",
    r"rate $\eta_1$",
    "1,5",
    r'$5 or "$6"',
    "η ≤ ∞",
]


def table(printed):
    header, *rows = csv.reader(printed.splitlines())
    return dict(zip(header, zip(*rows, strict=True), strict=True))


@pytest.fixture
def labelled():
    curves = [{"eta": 0.25 * n, "label": label} for n, label in enumerate(LABELS, 1)]
    spec = {"model": "time-domain", "x": {"t": [1.125, 2]}, "curves": [*curves, {"eta": 0.1}]}
    Path("labelled.yaml").write_text(json.dumps(spec, ensure_ascii=False), encoding="utf-8")
    return "labelled.yaml"


def test_a_spec_and_its_result_give_a_row_for_each_x(repro, write_spec):
    spec = write_spec("runs: 32", "runs: 32\n  at: [{t: [1, 1.25]}]")
    er.save(result := er.run(spec), formats=[])
    for form in [], ["--json"], *(["--table", each] for each in ("csv", "markdown", "latex")):
        assert repro("eval", spec, *form).stdout == repro("eval", "figures/my.csv", *form).stdout
    found = table(repro("eval", spec, "--table", "csv").stdout)
    assert found["t"] == ("0", "0.5", "1", "1.25", "1.5", "2") and len(found) == 13
    due = er.theory("time-domain", eta=0.5, t=1.5, K=2, dt=1, sigma_B2=0.2, sigma_J2=0.3)["q"]
    assert float(found["q, eta=0.5"][4]) == pytest.approx(due) and not found["q, eta=0.5"][3]
    simulated = result.rows(source="simulation", observable="eps_g", eta=1)
    means, errors = (found[f"eps_g, eta=1, simulation{end}"][2:4] for end in ("", " stderr"))
    assert np.array(means, float) == pytest.approx(simulated["value"], abs=1e-3)
    assert np.array(errors, float) == pytest.approx(simulated["stderr"], rel=0.05)


def test_options_apply_to_a_spec_but_not_to_saved_numbers(repro, write_spec):
    options = "t=1,2", "--theory-only", "--define", "twice=2*R", "--only", "R,twice", "--json"
    found = json.loads(repro("eval", write_spec(), *options).stdout)
    values = {(c["observable"], c["curve"]["eta"]): c["value"] for c in found["columns"]}
    assert found["along"] == {"t": [1, 2]} and len(values) == 4
    assert values["twice", 1] == pytest.approx(2 * np.array(values["R", 1]))
    er.save(er.run("my.yaml"), formats=[])
    assert "cannot be changed" in repro("eval", "figures/my.csv", "t=1", code=2).stderr
    assert "did you mean time-domain" in repro("eval", "time-domian", code=2).stderr


def test_no_number_is_lost_where_rows_share_a_place(repro, write_spec):
    Path("d.csv").write_text("t,eta,eps_g\n1,1,0.61\n1,1,0.62\n1,0.7,0.63\n1,0.8,0.64")
    spec = write_spec("runs: 32", "runs: 4\n  at: [{t: 1, N: [20, 40]}]")
    found = table(
        repro("eval", spec, "--data", "d.csv", "--table", "csv", "--only", "eps_g").stdout
    )
    assert found["t"][2:4] == ("1", "1") and found["eta=1, data"][2:4] == ("0.61", "0.62")
    assert found["eps_g, data at eta=0.8"][2] == "0.64"
    assert found["eta=1, simulation at N=20"][2] != found["eta=1, simulation at N=40"][2] != ""


def test_maps_choices_and_stand_ins_are_laid_out(repro, write_spec):
    spec = write_spec("curves:", "y:")
    found = table(repro("eval", spec, "--theory-only", "--table", "csv").stdout)
    assert list(found) == ["t", "eta", "eps_g", "q"] and len(found["t"]) == 10
    spec = write_spec("[0.5, 1.0]", "[optimal]", "from: 0,", "from: 1,")
    found = table(repro("eval", spec, "--theory-only", "--table", "csv").stdout)
    assert 0 < float(found["chosen_eta, eta=optimal"][0]) < 2
    spec = write_spec("dt: 1", "dt: inf", "runs: 32", "runs: 4\n  at: [{dt: 3}]")
    assert "eps_g, eta=1, simulation at dt=3" in table(repro("eval", spec, "--table", "csv").stdout)


def test_labels_select_rows_and_outlast_saving(repro, labelled):
    er.save(result := er.run(labelled), formats=[])
    written = table(Path("figures/labelled.csv").read_text(encoding="utf-8"))["label"]
    assert written[::2] == ("'=1+1;'@SUM(A1)", *LABELS[1:], "")
    for each in result, er.load("figures/labelled.csv"):
        for number, label in enumerate(LABELS, 1):
            assert each.rows(label=label)["eta"].tolist() == [0.25 * number] * 2
    with pytest.raises(er.InputError, match="no curve has the label 'slow'"):
        result.rows(label="slow")
    repro("eval", labelled, "--data", "figures/labelled.csv")
    with Path("figures/labelled.csv").open("a") as file:
        file.write("\n")  # so that it is held against its spec
    assert er.load("figures/labelled.csv").table["label"].tolist()[::2] == [*LABELS, ""]


def test_a_result_without_the_column_has_its_specs_labels():
    old = er.load(Path(__file__).parents[1] / "saved/1.1.0-committee/result.csv")
    assert set(old.rows(label="best rate")["eta"]) == {"optimal"}


def test_labels_stay_text_in_every_form(repro, labelled):
    def printed(form):
        return repro("eval", labelled, "--table", form).stdout

    assert list(table(printed("csv"))) == ["t", "'=1+1;'@SUM(A1)", *LABELS[1:], "eta=0.1"]
    assert printed("markdown").splitlines()[0].replace(r"\|", "").count("|") == 9
    header = printed("latex").splitlines()[2]
    assert header.replace(r"\&", "").count("&") == 7
    assert r"50\% \& \#1\_b\_" in header and r"rate $\eta_1$" in header and r"\$5" in header


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_takes_the_table(repro, labelled):
    body = repro("eval", labelled, "--table", "latex").stdout
    text = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    Path("paper.tex").write_text(text, encoding="utf-8")
    subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], check=True, stdin=subprocess.DEVNULL
    )


def test_a_figures_number_alone_is_offered_its_specs(repro):
    printed = repro("eval", "fig4", code=2).stderr
    assert "did you mean time-domain/fig4 or ensemble-teachers/fig4?" in printed


def test_an_observable_that_was_not_saved_is_not_called_unknown(repro):
    saved = Path(__file__).parents[1] / "saved" / "1.1.0-weights" / "result.csv"
    assert "has no rows of l" in repro("eval", str(saved), "--only", "l", code=2).stderr
