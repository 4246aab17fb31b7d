"""The manual's examples run, and its tables match the code."""

import re
import shlex
from pathlib import Path

import pytest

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


def test_the_tutorial_leads_to_a_figure_of_ones_own(repro):
    for language, code in blocks(page("tutorial.md"), "sh", "yaml"):
        if language == "yaml":
            Path("my.yaml").write_text(code, encoding="utf-8")
            continue
        for line in code.splitlines():
            command, _, target = line.partition(" > ")
            printed = repro(*shlex.split(command)[1:]).stdout_bytes
            if target:
                Path(target).write_bytes(printed)
    assert er.load("figures/my.csv").spec.title == "How far apart should five brothers be?"
    assert Path("figures/my.svg").exists() and Path("figures/report_my.html").exists()


def test_the_python_examples_run():
    exec("".join(code for _, code in blocks(page("python.md"), "python")), {})
    assert Path("mine/own.pdf").exists()


def test_the_example_specs_run():
    examples = blocks(page("specs.md"), "yaml")
    assert len(examples) == 3
    for _, code in examples:
        Path("example.yaml").write_text(code, encoding="utf-8")
        assert len(er.run("example.yaml").table["value"]) > 100


def test_the_stated_limits_are_the_real_ones():
    stated = re.findall(r"\| ([\d,]+)(?: \w+)? \|\n", page("specs.md").partition("## Limits")[2])
    real = [value for name, value in vars(limits).items() if name.isupper()]
    assert [int(text.replace(",", "")) for text in stated] == real


def test_every_name_is_documented():
    for model in MODELS.values():
        names = model.name, *model.parameters, *model.observables
        assert not [name for name in names if f"`{name}`" not in page("models.md")]
    assert not [name for name in catalog.bundled() if f"{name}.png" not in page("gallery.md")]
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
