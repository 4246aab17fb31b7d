"""Finding a parameter: in `repro models`, by its meaning, and by its symbol."""

import json
from pathlib import Path

import pytest

import ensemble_repro as er
from ensemble_repro.models import MODELS
from ensemble_repro.spec.assignments import read_assignments
from ensemble_repro.spec.changes import change_all
from ensemble_repro.spec.load import find


def test_models_explains_every_name_in_the_schemas_words(repro):
    listed, schema = repro("models").stdout, repro("schema").stdout
    for model in MODELS.values():
        printed = repro("models", model.name).stdout.splitlines()
        assert model.meaning and model.meaning in listed
        meanings = [(each.name, each.meaning) for each in model.parameter_list]
        for name, meaning in [*meanings, *model.observables.items()]:
            assert meaning and json.dumps(meaning, ensure_ascii=False) in schema
            assert any(line.startswith(f"{name} ") and meaning in line for line in printed)
    rows = [line.split()[:2] for line in repro("models", "Time_Domain").stdout.splitlines()]
    assert ["eta", "required"] in rows and ["K", "1"] in rows and ["N", "inf"] in rows
    assert "did you mean committee" in repro("models", "network", code=2).stderr


@pytest.mark.parametrize(
    "command",
    [
        "fig4 --set noise=0.5",
        "eval time-domain eta=1 t=1 noises=0.5",
        "eval time-domain eta=2*noise t=1",
        "eval time-domain eta=1 t=1 --define x=eps_g-noise",
        "eval time-domain eta=1 t=1 --define x=eps_g(noise=0)",
        "run noisy.yaml",
        "run my.yaml --data d.csv",
    ],
)
def test_an_unknown_name_is_matched_by_meaning(repro, write_spec, command):
    write_spec()
    write_spec("dt: 1", "noise: 1", name="noisy.yaml")
    Path("d.csv").write_text("t,noise,eps_g\n1,1,1")
    printed = repro(*command.split(), code=2).stderr
    assert "sigma_B2 (the variance" in printed and "sigma_J2" in printed
    assert "weight_decay" not in printed and "averaging" not in printed


def test_the_most_fitting_meanings_are_offered(write_spec):
    with pytest.raises(er.InputError, match=r"mean sigma_J2 \([^)]*\)\?"):
        er.theory("time-domain", eta=1, t=1, student_noise=1)
    with pytest.raises(er.InputError, match="mean eps_g"):
        er.run(write_spec("eps_g, q", "error"))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("t_1=1,3", "t=1,3"),
        ("t₁=2", "t=2"),
        ("t_2-t_1=5,10", "dt=5,10"),
        ("λ=0.5", "weight_decay=0.5"),
        ("lambda=0.5", "weight_decay=0.5"),
        (r"\sigma_B^2=1", "sigma_B2=1"),
    ],
)
def test_set_takes_the_symbol_that_a_figure_shows(typed, meant):
    specs = find(["time-domain/fig4"])
    by_symbol, by_name = (change_all(specs, read_assignments([each])) for each in (typed, meant))
    assert by_symbol == by_name != specs


def test_a_symbol_counts_only_where_it_is_shown_and_clear(repro, write_spec):
    specs = find(["time-domain/fig4", "ensemble-teachers/fig4"])
    assert [spec.changes for spec in change_all(specs, {"t_1": 3})] == ["_t=3", ""]
    assert "given twice" in repro("fig4", "--set", "t_1=3", "--set", "t=2", code=2).stderr
    spec = write_spec("panels", "axes: {t: {symbol: s}, dt: {symbol: s}, K: {symbol: eta}}\npanels")
    assert "symbol of" in repro("run", spec, "--set", "s=1", code=2).stderr
    assert er.run(spec, theory_only=True, eta=0.1).spec.fixed["K"] == 2
