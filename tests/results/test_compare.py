import json
import shutil
from pathlib import Path

import pytest

import ensemble_repro as er


def test_compare_forgives_rounding_and_names_any_other_difference(repro, write_spec):
    result = er.run(write_spec())
    er.save(result, "old", formats=[])
    result.table["value"][:] *= 1 + 1e-13
    er.save(result, "new", formats=[])
    repro("compare", "new", "old")
    result.table["value"][21] *= 1 + 1e-7
    er.save(result, "new", formats=[])
    printed = repro("compare", "new", "old", code=1).stdout
    assert "my.csv: row 23 (simulation, eps_g, t=0.2, eta=0.5): value is" in printed
    er.save(er.run(write_spec("points: 5", "points: 6")), "new", formats=[])
    assert "the spec differs in x" in repro("compare", "new", "old", code=1).stdout
    shutil.copy("new/my.csv", "new/other.csv")
    assert "other.csv: is missing" in repro("compare", "new", "old", code=1).stdout


@pytest.mark.parametrize(
    ("saved", "error", "code"),
    [("1.2.0-typed-rule", 1e-7, 0), ("1.2.0-typed-rule", 1e-4, 1), ("format-1", 1e-7, 1)],
)
def test_compare_holds_a_formulas_theory_to_its_own_accuracy(repro, saved, error, code):
    result = er.load(Path(__file__).parents[1] / "saved" / saved / "result.csv")
    er.save(result, "old", formats=[])
    result.table["value"][result.mask(source="theory")] *= 1 + error
    er.save(result, "new", formats=[])
    repro("compare", "new", "old", code=code)


@pytest.mark.parametrize(("error", "code"), [(1e-13, 0), (1e-6, 1)])
def test_compare_reads_long_lists_of_chosen_weights(repro, write_spec, error, code):
    result = er.run(write_spec("K: 2", "K: 12", "eta: [", "weights: [uniform, optimal]\n  eta: ["))
    er.save(result, "old", formats=[])
    chosen = result.table["chosen_weights"]
    row = max(range(len(chosen)), key=lambda row: len(chosen[row]))
    chosen[row] = str([weight + error for weight in json.loads(chosen[row])])
    er.save(result, "new", formats=[])
    repro("compare", "new", "old", code=code)
