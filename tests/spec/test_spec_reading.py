"""Specs as people write them."""

import json
import re
from math import inf
from pathlib import Path

import jsonschema
import pytest
import yaml
from conftest import SMALL_SPEC

from ensemble_repro.spec import catalog
from ensemble_repro.spec.load import find


def read(name):
    [spec] = find([name])
    return spec


@pytest.mark.parametrize(
    "swaps",
    [
        ("sigma_B2: 0.2", "sigma_B2: 2e-1"),
        ("sigma_B2: 0.2", 'sigma_B2: "0.2"'),
        ("sigma_B2: 0.2", "σ_B²: +.2"),
        ("N: 200", "N: 2e2"),
        ("N: 200", "N: 0200"),
        ("K: 2", "k: 2.0"),
        ("eta:", "η:"),
        ("  K: 2", "\xa0\xa0K:\xa02"),
        ("time-domain", "Time-Domain"),
        ("eps_g", "EPS_G"),
        ("[0.5, 1.0]", "[0.5,1]"),
        ("dt: 1", "dt: &one 1", "1.0]", "*one]"),
        ("  K: 2\n  dt: 1", "  <<: {K: 5, dt: 1}\n  K: 2"),
        ("  K: 2\n  dt: 1", "  <<: [{K: 2}, {K: 5, dt: 1}]"),
        ("title:", "---\n# a comment\ntitle:"),
        ("runs: 32", "runs: 32\n  test_inputs:\n  inputs: Gaussian\n---"),
    ],
)
def test_other_spellings_mean_the_same(write_spec, swaps):
    assert read(write_spec(*swaps)).document() == read(write_spec(name="clean.yaml")).document()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_and_line_ends_make_no_difference(write_spec, encoding):
    Path("saved.yaml").write_text(SMALL_SPEC.replace("eta", "η"), encoding, newline="\r\n")
    assert read("saved.yaml").document() == read(write_spec()).document()


def test_numbers_mean_what_they_look_like(write_spec):
    spec = read(
        write_spec("runs: 32", "runs: 010\n  seed: 12345678901234567891", "dt: 1", "dt: .inf")
    )
    assert (spec.simulation.runs, spec.simulation.seed) == (10, 12345678901234567891)
    assert spec.parameters["dt"] == inf
    wrapped = read(write_spec("[0.5, 1.0]", "[1,2,3,\n    4,5]"))  # no decimal has two commas
    assert wrapped.curves["eta"] == (1, 2, 3, 4, 5)
    quoted = read(write_spec("[0.5, 1.0]", "['1','2', '3']"))  # nor has one quotes inside it
    assert quoted.curves["eta"] == (1, 2, 3)


@pytest.mark.parametrize(
    ("swaps", "message"),
    [
        (("dt: 1", "dt: 1\n  dt: 2"), ":6: parameters.dt: is given twice, first on line 5"),
        (("  eta: [0.5, 1.0]", "  eta: [1]\n  η: [2]"), ":12: curves.η: is given twice"),
        (("sigma_J2", "sigma_J"), ":7: parameters.sigma_J: unknown key; did you mean sigma_J2?"),
        (("points: 5", "pionts: 5"), ":9: x.t.pionts: unknown key; did you mean points?"),
        (("model:", "modle:"), ":2: modle: unknown key; did you mean model?"),
        (("time-domain", "time-domian"), ":2: model: .*did you mean time-domain?"),
        (("eps_g, q", "eps_g, R_J"), r":12: panels\[1\]: 'R_J' is not known"),
        (("0.2", "0,2"), ":6: parameters.sigma_B2: '0,2' is not a number.*with a point"),
        (("to: 2,", "to: 2,5,"), ":9: x.t.to: a comma has split a number"),
        (("0.5, 1.0", "0,5, 1,0"), ":11: curves.eta: write decimals with a point"),
        (("0.2", ".nan"), ":6: parameters.sigma_B2: '.nan' is not a number"),
        (("0.2", "-0.2"), ":6: parameters.sigma_B2: -0.2 is out of range; .*at least 0"),
        (("0.2", ""), ":6: parameters.sigma_B2: an empty value is not a number"),
        (("runs: 32", "runs: yes"), ":15: simulation.runs: 'yes' is not a number"),
        (("runs: 32", "runs: 2.5"), ":15: simulation.runs: 2.5 is not whole"),
        (("runs: 32", "runs: 1:30"), ":15: simulation.runs: '1:30' is not a number"),
        (("dt: 1", "dt: 1\n  weights: [1, 2, 3]"), ":6: parameters.weights: has 3 entries for 2"),
        (("dt: 1", "times: [1, 2]"), ":5: parameters.times: takes the place of t, K, dt"),
        (("dt: 1", "dt: inf"), ":5: parameters.dt: a simulation cannot reach dt = inf"),
        (("runs: 32", "at: [{t: inf}]"), r":15: simulation.at\[0\].t: a simulation cannot reach"),
        (
            ("runs: 32", "at: [{eta: 0.7}]"),
            r":15: simulation.at\[0\].eta: has a value that no curve",
        ),
        (("dt: 1", "eta: 1"), ":5: parameters.eta: is under curves too"),
        (("dt: 1", "N: 100"), ":5: parameters.N: belongs under simulation"),
        (("from: 0", "from: -1"), ":9: x.t: -1.0 is out of range"),
        (("points: 5", "log: true"), ":9: x.t: a log range needs both ends above 0"),
        (("curves:\n  eta: [0.5, 1.0]\n", ""), ": eta: is missing"),
        (("runs: 32", "inputs: binary"), ":15: simulation.inputs: .*engine: direct"),
        (("panels:", "axes: {q: {min: 2, max: 1}}\npanels:"), ":12: axes.q: min must be below max"),
        (
            ("panels:", "axes: {q: {symbol: '\\frac'}}\npanels:"),
            ":12: axes.q.symbol: .frac cannot be drawn",
        ),
        (("panels:", "contour: 1\npanels:"), ":12: contour: is for maps"),
        (("A small one", "One: two"), ":1: not valid YAML"),
        (("A small one", r'"Small \sigma"'), ":1: not valid YAML.*use single quotes"),
        (("A small one", r'"\upsilon"'), ":1: not valid YAML.*use single quotes"),
        (("A small one", r'"\UFFFFFFFF"'), ":1: not valid YAML.*use single quotes"),
        (("  K: 2", "\tK: 2"), ":4: not valid YAML.*in place of the tab"),
        (("A small one", "!!python/name:os.system"), ":1: title: the tag"),
        (("runs: 32", "runs: 32\n---\nmodel: x"), ":17: a second spec"),
        (("A small one", "[" * 50), ":1: .*limit of 16 levels"),
        (("A small one", "&a [*a]"), ":1: .*limit of 16 levels"),
        (("A small one", "[" * 500_000), ":1: .*nest"),
        (("A small one", "*a"), ":1: not valid YAML.*undefined alias"),
        (("sigma_J2", "lambda"), ":7: parameters.lambda: unknown key; did you mean weight_decay"),
        (
            ("panels:", "define: {a: eps_g(K=1, dt=0)/eps_g(K=2, dt=0)}\npanels:"),
            ":12: define.a: a comma has split a formula",
        ),
        (("A small one", "x" * 3_000_000), ": is past the limit of 2,000,000 bytes"),
        (("points: 5", "points: 4e6"), ":9: x.t: 16,000,000 rows of theory is past the limit"),
        (
            ("runs: 32", "at: {t: {from: 0, to: 1, points: 1e6}}"),
            ":15: .*simulated points is past",
        ),
        (("N: 200", "N: 1e9\n  engine: direct"), ":14: simulation.N: .*bytes of memory is past"),
        (("dt: 1", "dt: 1e30"), ":5: parameters.dt: .*steps in one run is past"),
        (("K: 2", "K: 1e6", "points: 5", "points: 1e5"), ": .*terms of theory is past"),
    ],
    ids=lambda each: each[:50] if isinstance(each, str) else "",
)
def test_a_wrong_spec_is_refused_before_any_work(repro, write_spec, swaps, message):
    good = write_spec(name="good.yaml")
    assert re.search("my.yaml" + message, repro("run", good, write_spec(*swaps), code=2).stderr)
    assert sorted(path.name for path in Path().iterdir()) == ["good.yaml", "my.yaml"]


def test_an_alias_bomb_is_refused(repro):
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    Path("bomb.yaml").write_text("\n".join(["l0: &l0 1", *levels]))
    error = repro("run", "bomb.yaml", code=2).stderr
    assert re.search(r"bomb.yaml:\d+: .*aliases expanded.*limit of 300,000 values", error)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "is not a spec"), (b"- 1", "is not a spec"), (b"title: caf\xe9", "save it as UTF-8")],
)
def test_a_file_that_is_no_spec_is_named(repro, content, message):
    Path("odd.yaml").write_bytes(content)
    assert re.search(f"odd.yaml.*{message}", repro("run", "odd.yaml", code=2).stderr)


def test_the_json_schema_accepts_good_specs_and_rejects_wrong_ones(repro):
    schema = json.loads(repro("schema").stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in catalog.bundled().values():
        validator.validate(yaml.safe_load(path.read_bytes()))
        validator.validate(read(path).document())
    validator.validate(yaml.safe_load(SMALL_SPEC.replace("eta", "η")))
    for old, new in [
        ("sigma_J2", "sigma_J"),
        ("0.2", "-0.2"),
        ("K: 2", "K: 2.5"),
        ("K: 2", "rule: percepton"),
        ("q]", "R_J]"),
        ("[0.5, 1.0]", "[0.5, true]"),
        ("points: 5", "pionts: 5"),
    ]:
        assert not validator.is_valid(yaml.safe_load(SMALL_SPEC.replace(old, new))), new
    misspelt = yaml.safe_load(SMALL_SPEC.replace("sigma_J2", "sigma_J"))
    assert not validator.is_valid(misspelt | {"define": {"twice": "2*eps_g"}})
