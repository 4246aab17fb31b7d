import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ensemble_repro.spec import catalog

ROOT = Path(__file__).parents[2]


def written(folder="figures"):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


def test_a_numbered_figure_is_written_for_both_papers(repro):
    printed = repro("fig4").stdout
    suffixes = "csv", "json", "pdf", "png"
    assert written() == [
        f"{p}/fig4.{suffix}" for p in sorted(catalog.PAPERS) for suffix in suffixes
    ]
    assert printed.count("wrote figures/") == 2
    repro("compare", "figures", ROOT / "figures")


def test_options_that_change_the_numbers_change_the_name(repro):
    repro(
        "fig4", "--paper", "ensemble-teachers", "--theory-only", "--format", "SVG", "--set", "K=4"
    )
    stem = "ensemble-teachers/fig4_theory-only_K=4"
    assert written() == [f"{stem}.csv", f"{stem}.json", f"{stem}.svg"]
    assert "simulation" not in Path(f"figures/{stem}.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fig7", "--paper", "time-domain"], "has no Figure 7"),
        (["fig4", "--format", "tiff"], "choose from png, pdf, svg, eps"),
        (["fig4", "--runs", "0"], "runs: 0 is out of range"),
        (["fig4", "--runs", ""], "NAME=VALUE"),
        (["fig4", "--set", "q=0.1"], "0.235 ≤ q ≤ 1"),
        (["run", "beyond/finite-sise"], "did you mean beyond/finite-size"),
        (["show", "fig4"], "is not one bundled spec"),
        (["plot", "absent.csv"], "cannot be read"),
        (["eval", "time-domain", "eta=1"], "t: is missing"),
        (["eval", "time-domain", "eta=1", "t=inf", "--runs", "2"], "cannot reach t = inf"),
        (["eval", "time-domain", "eta=1", "t=1", "q=1"], "no such parameter"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(repro, arguments, message):
    assert message in repro(*arguments, code=2).stderr
    assert not Path("figures").exists()


def test_list_and_show_know_every_bundled_spec(repro):
    listed = repro("list").stdout
    for name, path in catalog.bundled().items():
        assert name in listed
        assert repro("show", name).stdout_bytes == path.read_bytes()


def test_every_bundled_spec_has_its_committed_figure_and_no_other():
    committed = {name.removesuffix(".pdf") for name in written(ROOT / "figures") if ".pdf" in name}
    assert {name for name in committed if "_" not in name and "/" in name} == set(catalog.bundled())


def test_eval_prints_theory_exact_mean_and_simulation(repro):
    point = "time-domain", "eta=1", "t=inf", "K=2", "dt=inf", "sigma_B2=0.5", "sigma_J2=0.5"
    assert json.loads(repro("eval", *point, "--json").stdout)["eps_g"] == pytest.approx(0.625)
    point = "time-domain", "eta=1", "times=1,2", "sigma_B2=0.5", "N=20"
    found = json.loads(repro("eval", *point, "--runs", "1e4", "--json").stdout)
    simulated, exact = found["simulation"]["eps_g"], found["exact_mean"]["eps_g"]
    assert abs(simulated["value"] - exact) < 4.5 * simulated["stderr"] < exact - found["eps_g"]
    assert "exact mean at N = 20" in repro("eval", *point, "--runs", 1).stdout


def test_json_output_is_strict_even_for_infinity(repro):
    printed = repro("eval", "time-domain", "eta=3", "t=inf", "--json").stdout
    assert json.loads(printed, parse_constant=pytest.fail)["l"] == "inf"


def test_namesakes_do_not_overwrite_each_other(repro, write_spec):
    names = "a/my.yaml", "b/my.yaml", "b/my.yml", "a/my.v2.yaml"
    specs = [write_spec("dt: 1", f"dt: {dt}", name=name) for dt, name in enumerate(names)]
    repro("run", *specs, specs[0], "--format", "png")
    spacing = {
        path.stem: next(csv.DictReader(path.read_text().splitlines()))["dt"]
        for path in Path("figures").glob("*.csv")
    }
    assert spacing == {"a-my": "0", "b-my": "1", "b-my-2": "2", "my.v2": "3"}


def test_a_folder_of_specs_may_hold_what_editors_and_systems_leave(repro, write_spec):
    write_spec(name="specs/my.YAML")
    for name in "._my.yaml", "~$my.yaml", ".my.yaml.swp", "my.yaml~":
        Path("specs", name).write_bytes(b"\0\5\26\7")
    Path("specs/.#my.yaml").symlink_to("gone")
    Path("specs/folder.yaml").mkdir()
    repro("run", "specs", "--theory-only", "--format", "svg")
    assert len(written()) == 3


@pytest.mark.parametrize("fault", [ZeroDivisionError, EOFError, ImportError])
def test_a_fault_of_ours_is_not_taken_for_a_verdict(repro, monkeypatch, fault):
    def fail(*_):
        raise fault

    monkeypatch.setattr(catalog, "bundled", fail)
    printed = repro("check", code=4).stderr
    assert fault.__name__ in printed and "a fault in repro" in printed


@pytest.mark.parametrize("arguments", ["--help", "models", "show time-domain/fig4"])
def test_a_closed_pipe_is_not_taken_for_a_verdict(executable, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([executable, *arguments.split()], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_an_unusable_folder_is_found_before_the_work(repro, write_spec):
    spec = write_spec()
    assert "cannot write" in repro("run", spec, "--out", f"{spec}/inside", code=2).stderr
    Path("figures/my.pdf").mkdir(parents=True)
    assert "is a folder" in repro("run", spec, code=2).stderr
    assert not Path("cache").exists()


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        ("--help", {"numpy", "pydantic", "yaml", "rich"}),
        ("eval time-domain eta=1 t=1", {"numba", "matplotlib", "scipy"}),
        ("fig4 --theory-only --jobs 1", {"numba", "llvmlite"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(arguments, absent):
    script = (
        "import sys; from ensemble_repro.cli import repro\n"
        f"repro({arguments.split()}, standalone_mode=False); print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    loaded = set(printed.splitlines()[-1].split())
    assert "click" in loaded and not loaded & absent


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("repro run beyond/fin", "beyond/finite-size"),
        ("repro eval space-domain sigma_J", "sigma_J2="),
    ],
)
def test_the_shell_completes_names(repro, executable, words, offered):
    assert "_REPRO_COMPLETE=bash_complete" in repro("completion", "bash").stdout
    asked = {
        "_REPRO_COMPLETE": "bash_complete",
        "COMP_WORDS": words,
        "COMP_CWORD": f"{words.count(' ')}",
    }
    assert (
        subprocess.check_output([executable], env=os.environ | asked, text=True)
        == f"plain,{offered}\n"
    )
