"""A command replaces only what it wrote itself, for the same spec."""

import errno
import io
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import matplotlib.image
import pytest
from matplotlib.figure import Figure

import ensemble_repro as er
from ensemble_repro.plotting import picture_files
from ensemble_repro.results import stamp
from ensemble_repro.results.atomic_writes import replacing
from ensemble_repro.runner.experiment import Experiment

SAVED = Path(__file__).parents[1] / "saved/format-1"
EDIT = "dt: 1", "dt: 2"
EMPTY = {"png": b"\0\0\0\0IEND", "pdf": b"startxref", "svg": b"</svg>", "eps": b"showpage"}


@pytest.fixture(autouse=True)
def quick_pictures(monkeypatch):
    """They show the numbers as text, and are drawn in this process."""

    def render(result, formats):
        return {
            kind: str(result.table["value"].tolist()).encode() + EMPTY[kind] for kind in formats
        }

    monkeypatch.setattr(picture_files, "render", render)
    monkeypatch.setattr(er.Resources, "cores", 1)


def contents(folder="."):
    files = (path for path in Path(folder).rglob("*") if "cache" not in path.parts)
    return {path: path.read_bytes() for path in files if path.is_file()}


@pytest.fixture
def refused(repro):
    """The command names the file and --force, and changes nothing. With --force, it goes on."""

    def run(name, *arguments):
        before = contents()
        printed = repro(*arguments, code=2).stderr
        assert name in printed and "--force" in printed and contents() == before
        repro(*arguments, "--force")
        assert contents() != before
        repro(*arguments)

    return run


@pytest.mark.parametrize(
    "mine",
    [
        {"my.pdf": "%PDF my paper"},
        {"my.csv": "a,b", "my.json": "{}"},
        {"my.csv": "source,observable,eta,value,stderr,runs\n"},
        {"my.json": '{"format_version": 1}'},
    ],
)
def test_a_users_own_files_are_kept(refused, write_spec, mine):
    for name, text in mine.items():
        Path(name).write_text(text)
    refused(next(iter(mine)), "run", write_spec(), "--out", ".")


@pytest.mark.parametrize("kind", ["csv", "svg", "png", "pdf", "eps"])
def test_an_output_that_was_edited_is_kept(repro, refused, write_spec, kind):
    command = "run", write_spec(), "--format", "svg,png,pdf,eps"
    repro(*command)
    path = Path(f"figures/my.{kind}")
    path.write_bytes(path.read_bytes().replace(b"0.", b"1.", 1))
    refused(path.name, *command)


def test_a_namesakes_result_is_kept(repro, refused, write_spec):
    repro("run", write_spec(name="a/my.yaml"))
    refused("my.json", "run", write_spec(*EDIT, name="b/my.yaml"))
    with pytest.raises(er.InputError, match="force=True"):
        er.save(er.run("a/my.yaml"))
    er.save(er.run("a/my.yaml"), force=True)
    assert er.load("figures/my.csv").spec.fixed["dt"] == 1


def test_a_namesake_that_finishes_first_is_kept(repro, write_spec, monkeypatch):
    other, honest = er.run(write_spec(name="a/my.yaml")), Experiment.result
    monkeypatch.setattr(Experiment, "result", lambda self: er.save(other) and honest(self))
    repro("run", write_spec(*EDIT, name="b/my.yaml"), code=2)


def test_editing_and_moving_just_work(repro, write_spec, monkeypatch):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    repro("run", write_spec(), "--format", "svg")
    repro("run", "figures/my.json", "--format", "svg")
    er.save(er.load("figures/my.csv"), formats=[])
    for path, content in contents().items():  # as git does on Windows
        path.write_bytes(content.replace(b"\n", b"\r\n"))
    old = Path("figures/my.svg").read_bytes()
    monkeypatch.chdir("..")
    Path("project").rename("moved")
    repro("run", write_spec(*EDIT, name="moved/my.yaml"), "--out", "moved/figures")
    assert Path("moved/figures/my.svg").read_bytes()[:200] != old[:200]  # it has not gone stale
    Path("moved/my.yaml").rename("my.yaml")
    repro("run", "my.yaml", "--out", "moved/figures")
    repro("run", write_spec(), "--out", "moved/figures")


def picture(kind, **options):
    file = io.BytesIO()
    Figure(figsize=(0.1, 0.1)).savefig(file, format=kind, **options)
    return file.getvalue()


def test_a_note_leaves_a_picture_valid():
    ours = stamp.Stamp("1" * 16, "2" * 16)
    png, svg = (stamp.stamped(picture(kind), kind, ours) for kind in ("png", "svg"))
    assert matplotlib.image.imread(io.BytesIO(png)).shape == (10, 10, 4)
    assert ElementTree.fromstring(svg).tag.endswith("svg")
    assert stamp.stamp_in(png, "png") == stamp.stamp_in(svg, "svg") == ours


def test_data_of_one_name_in_two_folders_are_two_results(repro, refused, write_spec):
    for folder, time in ("a", 1), ("b", 2):
        Path(folder).mkdir()
        Path(folder, "d.csv").write_text(f"t,eta,eps_g\n{time},1,0.5")
    repro("run", write_spec(), "--data", "a/d.csv")
    Path("a/d.csv").write_text("t,eta,eps_g\n1,0.5,0.5")
    repro("run", write_spec(*EDIT), "--data", "a/d.csv")
    refused("my_data=d.json", "run", "my.yaml", "--data", "b/d.csv")
    Path("b").rename("moved")
    repro("run", "my.yaml", "--data", "moved/d.csv")


def test_dictionaries_replace_each_other_only_under_a_given_name():
    one, other = (
        er.run({"model": "time-domain", "parameters": {"eta": eta}, "x": {"t": [1, 2]}})
        for eta in (0.5, 1)
    )
    er.save(one)
    er.save(one)
    with pytest.raises(er.InputError, match="name="):
        er.save(other)
    assert er.load("figures/figure.csv").spec.fixed["eta"] == 0.5
    er.save(one, name="mine")
    er.save(other, name="mine")
    assert er.load("figures/mine.csv").spec.fixed["eta"] == 1


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_data_are_known_under_another_name(repro, write_spec, force):
    """A hard link stands in for a disk that ignores letter case."""
    Path("decay.csv").write_text("t,eta,eps_g\n1,1,0.5")
    Path("Decay.csv").hardlink_to("decay.csv")
    spec = write_spec("panels", "data: decay.csv\npanels", name="Decay.yaml")
    printed = repro("run", spec, "--out", ".", *force, code=2).stderr
    assert "would overwrite" in printed and "--force" not in printed


def test_no_picture_goes_stale_without_a_word(repro, refused, write_spec, monkeypatch, caplog):
    monkeypatch.setitem(EMPTY, "svg", b"<path d='M 0 0 \n'/> \n</svg>")
    repro("run", write_spec(), "--format", "svg")
    path = Path("figures/my.svg")
    path.write_bytes(trimmed := path.read_bytes().replace(b" \n", b"\n") + b"\n")
    repro("run", write_spec(*EDIT))
    assert path.read_bytes()[:200] != trimmed[:200]
    path.write_bytes(path.read_bytes().replace(b"M 0", b"M 1"))
    refused("my.svg", "run", write_spec())
    path.write_text("<svg>an optimiser has dropped the comments</svg>")
    repro("run", write_spec())
    assert not caplog.text
    repro("run", write_spec(*EDIT))
    assert "my.svg: was not redrawn" in caplog.text


def test_a_disk_that_refuses_chmod_takes_a_rerun(repro, write_spec, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "chmod", refuse)
    monkeypatch.setattr(os, "utime", refuse)
    repro("run", write_spec())
    repro("run", write_spec(*EDIT))
    assert er.load("figures/my.csv").spec.fixed["dt"] == 2


@pytest.mark.parametrize(
    "command", [["run", "my.yaml"], ["plot", "d/my.csv"], ["report", "my.yaml"]]
)
def test_a_files_name_is_not_taken_for_a_folder(repro, write_spec, command):
    er.save(result := er.run(write_spec()), "d", formats=[])
    printed = repro(*command, "--out", "figures/foo.PDF", code=2).stderr
    assert "use --out figures --format pdf" in printed
    with pytest.raises(er.InputError, match="name='foo'"):
        er.save(result, "figures/foo.png")
    assert not Path("figures").exists()
    repro(*command, "--out", "figures/v1.2")


def test_a_file_that_was_not_asked_for_is_left_alone(repro, write_spec):
    Path("my.pdf").write_text("my paper")
    for force in [], [], ["--force"]:
        repro("run", write_spec(), "--out", ".", "--format", "png", *force)
    assert Path("my.pdf").read_text() == "my paper"


def test_a_result_never_overwrites_its_spec(repro, write_spec):
    spec = write_spec(name="my.json")
    assert "would overwrite" in repro("run", spec, "--out", ".", "--force", code=2).stderr


def test_pictures_join_no_other_numbers(repro, refused, write_spec):
    repro("run", write_spec(), "--out", "d1")
    repro("run", write_spec(*EDIT), "--out", "d2", "--format", "svg")
    refused("my.csv", "plot", "d1/my.csv", "--out", "d2")
    repro("plot", "d1/my.csv", "d1/my.json", "--format", "svg")
    assert sorted(contents("d1").values()) == sorted(contents("d2").values())


def test_lone_pictures_are_replaced_only_for_their_spec(repro, refused, write_spec):
    for edit in (), EDIT:
        repro("run", write_spec(*edit), "--out", "d1")
        repro("plot", "d1/my.csv", "--out", "paper")
    repro("run", write_spec(name="b/my.yaml"), "--out", "d2")
    refused("my.png", "plot", "d2/my.csv", "--out", "paper")


def test_a_page_follows_the_same_rule(repro, refused, write_spec):
    repro("report", write_spec(name="a/my.yaml"))
    refused("report_my.html", "report", write_spec(*EDIT, name="b/my.yaml"))
    path = Path("figures/report_my.html")
    path.write_bytes(b"My notes" + path.read_bytes())
    refused("has been changed", "report", "b/my.yaml")


@pytest.mark.parametrize("folder", ["figures", "deep/down"])
def test_a_spec_and_its_result_share_a_page(repro, write_spec, folder):
    repro("run", write_spec(), "--out", folder)
    for subject in "my.yaml", f"{folder}/my.csv", f"{folder}/my.json", "my.yaml":
        repro("report", subject)
    repro("report", f"{folder}/my.csv")
    repro("report", write_spec(*EDIT))


def test_outputs_are_written_through_links(repro, write_spec):
    Path("figures").mkdir()
    Path("figures/my.pdf").symlink_to("../paper/figure-1.pdf")
    repro("run", write_spec())
    target = Path("paper/figure-1.pdf")
    target.chmod(0o640)
    old = target.read_bytes()
    repro("run", write_spec(*EDIT))
    assert Path("figures/my.pdf").is_symlink() and target.read_bytes() != old
    assert target.stat().st_mode & 0o777 == 0o640
    os.mkfifo("pipe")
    Path("figures/my.svg").symlink_to("../pipe")
    printed = repro("run", write_spec(), "--format", "svg", "--force", code=2).stderr
    assert "not an ordinary file" in printed


@pytest.mark.parametrize("locked", ["csv", "json", "png", "pdf"])
def test_a_file_that_cannot_be_replaced_leaves_the_set_as_it_was(
    repro, write_spec, monkeypatch, locked
):
    def replace(draft, target):
        if target.name == f"my.{locked}":
            raise PermissionError(errno.EACCES, "in use by another program", target.name)
        draft.rename(target)

    repro("run", write_spec(), "--format", "png")
    before = contents("figures")
    monkeypatch.setattr(Path, "replace", replace)
    assert f"my.{locked}" in repro("run", write_spec(*EDIT), code=3).stderr
    assert contents("figures") == before


def test_a_full_disk_leaves_the_old_files_alone():
    old = {Path("a"): b"old", Path("b"): b"old"}
    for path, content in old.items():
        path.write_bytes(content)
    with pytest.raises(OSError, match="No space"), replacing(old) as drafts:
        drafts[Path("a")].write_bytes(b"new")
        drafts[Path("b")].write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents() == old


@pytest.mark.parametrize(("error", "changed"), [(1e-13, 0), (1e-7, 4)])
def test_another_processors_rounding_changes_no_file(
    repro, write_spec, monkeypatch, error, changed
):
    def result(self):
        found = honest(self)
        found.table["value"][:] *= 1 + error
        return found

    repro("run", write_spec())
    before, honest = contents(), Experiment.result
    monkeypatch.setattr(Experiment, "result", result)
    repro("run", write_spec())
    assert len(contents().items() - before.items()) == changed


def test_new_drawing_code_rewrites_only_the_pictures(repro, write_spec, monkeypatch):
    repro("run", write_spec())
    before = contents()
    monkeypatch.setitem(EMPTY, "pdf", b"thicker lines startxref")
    repro("run", write_spec())
    assert [path.name for path, _ in contents().items() - before.items()] == ["my.pdf"]


def test_an_edited_json_file_is_not_replaced(repro, write_spec):
    repro("run", write_spec(), "--theory-only", "--format", "png")
    notes = Path("figures/my_theory-only.json")
    notes.write_text(notes.read_text().replace("A small one", "My own title"))
    assert "--force" in repro("run", "my.yaml", "--theory-only", code=2).stderr


def test_a_rerun_from_the_json_file_keeps_an_edited_table(repro, refused, write_spec):
    repro("run", write_spec())
    with Path("figures/my.csv").open("a") as file:
        file.write("# my notes\n")
    refused("my.csv", "run", "figures/my.json")


def test_a_result_without_checksums_is_replaced_only_by_force(repro, refused):
    shutil.copytree(SAVED, "figures")
    with Path("figures/result.csv").open("a") as file:
        file.write("# my notes\n")
    refused("result.csv", "run", SAVED / "result.yaml")
    repro("run", SAVED / "result.yaml", "--force")
    repro("run", SAVED / "result.yaml")


def test_notes_added_to_a_json_file_are_kept(repro, refused, write_spec):
    repro("run", write_spec())
    record = Path("figures/my.json")
    record.write_text(record.read_text().replace("{", '{"notes": "for the referee",', 1))
    repro("plot", "figures/my.csv")
    refused("my.json", "run", "my.yaml")


def test_edits_to_a_json_file_are_kept_after_it_has_been_run(repro, refused, write_spec):
    repro("run", write_spec())
    record = Path("figures/my.json")
    for old, new in ("A small one", "My own title"), ('"dt": 1', '"dt": 3'):
        record.write_text(record.read_text().replace(old, new))
        repro("run", record)
        repro("run", record)
    refused("my.json", "run", "my.yaml")


def test_a_variation_of_an_edited_json_file_leaves_that_of_its_spec(repro, refused, write_spec):
    repro("run", write_spec())
    repro("run", "my.yaml", "--set", "eta=1")
    record = Path("figures/my.json")
    repro("run", record, "--set", "eta=1")  # unedited, it stands for my.yaml
    record.write_text(record.read_text().replace('"dt": 1', '"dt": 3'))
    refused("my_eta=1.csv", "run", record, "--set", "eta=1")


def test_a_rerun_keeps_a_table_that_is_another_specs_data(repro, write_spec):
    repro("run", write_spec())
    other = write_spec("panels", "data: figures/my.csv\npanels", name="other.yaml")
    assert "would overwrite" in repro("run", "figures/my.json", other, "--force", code=2).stderr


def test_a_page_that_comes_during_the_checks_is_kept(repro, write_spec, monkeypatch):
    def write_mine(*arguments):
        Path("figures/report_my.html").write_text("mine")
        return "</html>"

    monkeypatch.setattr("ensemble_repro.reports.page._html", write_mine)
    repro("report", write_spec(), code=2)
    assert Path("figures/report_my.html").read_text() == "mine"


def test_a_loaded_result_does_not_undo_later_changes_to_its_files(repro, write_spec):
    repro("run", write_spec())
    loaded, record = er.load("figures/my.csv"), Path("figures/my.json")
    record.write_text(record.read_text().replace("A small one", "My own title"))
    with pytest.raises(er.InputError, match="would overwrite"):
        er.save(loaded)


def test_a_page_never_overwrites_its_spec(repro, write_spec):
    Path("report_my.html").symlink_to(spec := write_spec())
    assert "would overwrite" in repro("report", spec, "--out", ".", "--force", code=2).stderr


def test_two_results_of_one_command_never_share_a_file(repro, write_spec):
    specs = write_spec(), write_spec(*EDIT, "small", "other", name="my_dt=2.yaml")
    assert "one file" in repro("run", *specs, "--set", "dt=2", "--force", code=2).stderr


def test_lone_pictures_of_results_without_an_owner_are_told_apart(repro, refused):
    for folder in "a", "b":
        shutil.copytree(SAVED, folder)
    repro("plot", "a/result.csv", "--out", "paper")
    refused("result.png", "plot", "b/result.csv", "--out", "paper")
