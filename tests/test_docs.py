"""The manual's examples run, and its tables match the code."""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import yaml

import ensemble_repro as er
from ensemble_repro.kinds import limits
from ensemble_repro.models import MODELS
from ensemble_repro.spec import catalog

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(text, *languages):
    return re.findall(rf"```({'|'.join(languages)})\n(.*?)```", text, re.DOTALL)


def test_the_tutorial_leads_to_a_figure_of_ones_own(repro, executable):
    for language, code in blocks(page("tutorial.md"), "sh", "yaml", "csv"):
        if language != "sh":
            Path("my.yaml" if language == "yaml" else "mine.csv").write_text(code, encoding="utf-8")
            continue
        for line in code.splitlines():
            command, _, target = line.partition(" > ")
            printed = repro(*shlex.split(command)[1:]).stdout_bytes
            if target:
                Path(target).write_bytes(printed)
    assert er.load("figures/my.csv").spec.title == "How far apart should five brothers be?"
    assert Path("figures/my.svg").exists() and Path("figures/report_my.html").exists()
    assert len(er.load("figures/my.csv").rows(source="data")["value"]) == 3
    assert Path("table.tex").read_text(encoding="utf-8").startswith(r"\begin{tabular}")
    follow_the_papers_makefile(executable)


def follow_the_papers_makefile(executable):
    def make(*targets):
        env = os.environ | {"PATH": f"{Path(executable).parent}{os.pathsep}{os.environ['PATH']}"}
        printed = subprocess.check_output(["make", *targets], env=env, text=True)
        return re.findall(r"^repro run (\S+)", printed, re.MULTILINE)

    def change(name):
        earlier = time.time() - 3600  # so that no disk's clock is too coarse
        for path in Path().rglob("*"):
            os.utime(path, (earlier, earlier))
        Path(name).touch()

    [(_, makefile)] = blocks(page("tutorial.md"), "make")
    Path("Makefile").write_text(makefile)
    Path("requirements.txt").touch()
    Path("other.yaml").write_text("{model: time-domain, parameters: {eta: 1}, x: {t: [1, 2]}}")
    change("requirements.txt")
    assert sorted(make()) == ["my.yaml", "other.yaml"] and make("all", "check") == []
    change("mine.csv")
    assert make() == ["my.yaml"]


def test_the_citation_is_of_this_release():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())
    assert citation["version"] == er.__version__
    assert all(paper["title"] in page("models.md") for paper in citation["references"])


def test_a_rule_is_one_file_and_one_entry_in_a_list():
    *_, (_, rule), (_, command) = blocks(page("development.md"), "python", "sh")
    Path("sign_error.py").write_text(rule, encoding="utf-8")
    script = f"""
import dataclasses, sign_error
from ensemble_repro.learning.rules import RULES, perceptron
RULES["sign-error"] = sign_error.RULE
RULES["mistaken"] = dataclasses.replace(
    sign_error.RULE, name="mistaken", averages=perceptron.averages
)
from ensemble_repro.cli import repro
command = {command!r}.removeprefix("repro")
direct = command.replace("N=500", "N=50 --engine direct --set test_inputs=200")
for each in command, direct, command.replace("sign-error", "mistaken"):
    repro(each.split(), standalone_mode=False)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert re.findall("agrees|MISMATCH|cannot judge", printed) == ["agrees", "agrees", "MISMATCH"]


def test_the_typed_rule_agrees_with_its_simulation():
    [(_, code)] = blocks(
        page("models.md").partition("### Your own rule")[2].partition("\n## ")[0], "yaml"
    )
    Path("margin.yaml").write_text(code, encoding="utf-8")
    assert er.check("margin.yaml").passed


def test_the_sliders_draw_the_theory(monkeypatch):
    [(_, code)] = blocks(page("python.md"), "py")
    pyplot, widgets = mock.Mock(), mock.Mock(interact=lambda **ranges: lambda shown: shown())
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", pyplot)
    monkeypatch.setattr("matplotlib.pyplot", pyplot, raising=False)
    monkeypatch.setitem(sys.modules, "ipywidgets", widgets)
    exec(code, {"er": er, "np": np})
    assert (np.diff(pyplot.plot.call_args.args[1]) > 0).all()


def test_the_python_examples_run():
    exec("".join(code for _, code in blocks(page("python.md"), "python")), {})
    assert Path("mine/own.pdf").exists()


def test_the_example_specs_run():
    examples = blocks(page("specs.md"), "yaml")
    assert len(examples) == 4
    for _, code in examples:
        Path("example.yaml").write_text(code, encoding="utf-8")
        assert len(er.run("example.yaml").table["value"]) > 100


def test_the_stated_limits_are_the_real_ones():
    stated = re.findall(r"\| ([\d,]+) \|\n", page("specs.md").partition("## Limits")[2])
    rows = """FORMULA_CHARACTERS PANELS CURVES THEORY_ROWS
        SIMULATED_POINTS,DATA_ROWS,EVALUATED_POINTS BROTHERS OPTIMAL_BROTHERS MEMBERS UNITS TEACHERS
        KNOTS SPECTRUM_DIMENSION,BATCH_SIZE DIMENSION MEMORY_BYTES"""
    real = [{f"{getattr(limits, name):,}" for name in row.split(",")} for row in rows.split()]
    assert [{text} for text in stated] == real


def test_every_name_is_documented():
    models = page("models.md") + page("regression.md")
    for model in MODELS.values():
        names = model.name, *model.parameters, *model.observables
        assert not [name for name in names if f"`{name}`" not in models]
    pictured = page("gallery.md") + page("beyond.md")
    assert not [name for name in catalog.bundled() if f"{name}.png" not in pictured]
    assert not [name for name in er.__all__ if f"`{name}" not in page("python.md")]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    text = path.read_text(encoding="utf-8")
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)', text)
    ):
        linked = path.parent / target if target else path
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
