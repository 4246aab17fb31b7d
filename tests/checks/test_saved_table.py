"""Saved results: as they were written, edited, or from an earlier release."""

import csv
import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from checking import LEARNERS, NOISY, spoil_the_simulation, transient, verdicts

import ensemble_repro as er
from ensemble_repro.simulation import engines

OLD = Path(__file__).parents[1] / "saved/1.1.0-defined"


def verdict(path):
    [found] = er.check(path).document()["specs"]
    return found["verdict"], found["reason"]


def edit_table(path, column, change):
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {column: change(row)} for row in rows)


@pytest.mark.parametrize("given", ["figures/my.csv", "figures/my.json"])
@pytest.mark.parametrize("source", ["theory", "simulation"])
def test_a_saved_table_is_judged_as_it_stands(write_spec, given, source):
    result = er.run(write_spec())
    table = er.save(result, formats=["png"])[1]
    assert set(verdicts(given)) == {"agrees"}
    value = float(result.rows(source=source, observable="eps_g")["value"][3])
    text = table.read_text(encoding="utf-8")
    assert text.count(repr(value)) == 1
    table.write_text(text.replace(repr(value), repr(1.2 * value)), encoding="utf-8")
    assert verdicts(given)[-1] == "mismatch"


def test_a_table_rounded_to_six_digits_agrees(write_spec):
    table = er.save(er.run(write_spec()), formats=["png"])[1]
    edit_table(table, "value", lambda row: f"{float(row['value']):.6g}")
    assert verdicts(table) == ["agrees"]


@pytest.mark.parametrize(("column", "wrong"), [("chosen_eta", 1.9), ("chosen_weights", "[9, 9]")])
def test_saved_choices_are_judged(column, wrong):
    given = {"eta": "optimal", "weights": "optimal", "K": 2, "dt": 1, **NOISY}
    table = er.save(er.run(transient("time-domain", given)), formats=["png"])[1]
    assert verdicts(table) == ["agrees"]
    edit_table(table, column, lambda row: wrong)
    assert verdicts(table) == ["mismatch"]


def test_a_saved_rate_in_a_flat_minimum_may_differ_but_its_error_may_not():
    shutil.copytree(OLD.parent / "1.2.0-flat-minimum", "old")  # its 2.4659 is now 2.4644
    table = Path("old/best.csv")
    assert verdicts(table) == ["agrees"]
    table.write_text(table.read_text().replace(",0.1359659", ",0.1360659"))
    assert verdicts(table) == ["mismatch"]


def test_optimal_weights_need_no_search_and_are_held_closely():
    given = {"eta": 1, "weights": "optimal", "K": 2, "dt": 1, **NOISY}
    table = er.save(er.run(transient("time-domain", given)), formats=["png"])[1]

    def slightly_larger(row):
        return [1.001 * each for each in json.loads(row["chosen_weights"])]

    edit_table(table, "chosen_weights", slightly_larger)
    assert verdicts(table) == ["mismatch"]


@pytest.mark.parametrize(("column", "wrong"), [("stderr", -0.1), ("value", "")])
def test_a_saved_point_without_meaning_is_refused(write_spec, column, wrong):
    table = er.save(er.run(write_spec()), formats=["png"])[1]
    edit_table(table, column, lambda row: wrong if row["runs"] else row[column])
    with pytest.raises(er.InputError, match=rf"my.csv:\d+: column {column}: is"):
        er.load(table)


def test_a_ratio_that_was_averaged_run_by_run_is_no_mismatch():
    found, reason = verdict(OLD / "result.csv")
    assert found == "cannot judge" and "release 1.1 saved the mean of each run's formula" in reason


def test_the_same_numbers_from_this_release_would_be_one():
    old = er.load(OLD / "result.csv")
    table, _ = er.save(replace(old, versions={"ensemble-repro": er.__version__}), formats=[])
    assert verdict(table)[0] == "mismatch"
    assert verdict(er.save(er.run(OLD / "result.yaml"), "new", formats=[])[0])[0] == "agrees"


def test_a_rate_that_an_earlier_search_found_to_five_digits_is_no_mismatch():
    found, reason = verdict(OLD.with_name("1.1.0-weights") / "result.csv")
    assert found == "cannot judge" and "too few runs" in reason  # so its theory is right


def test_a_curve_that_was_saved_without_points_is_named_as_untested():
    spec = transient("time-domain", {}, curves={"sigma_B2": [0.1, 0.3]}, simulation={"N": 100})
    result = er.run(spec)
    is_kept = (result.table["source"] == "theory") | (result.table["sigma_B2"] == 0.1)
    fewer = replace(result, table={name: each[is_kept] for name, each in result.table.items()})
    table, _ = er.save(fewer, formats=[])
    found = er.check(table)
    assert found.passed and found.notes == ["figure: no point tests the curve sigma_B2=0.3"]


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


def saved(spec, name="figure"):
    paths = er.save(er.run(spec), name=name, formats=[])
    return next(path for path in paths if path.suffix == ".csv")


def test_a_row_of_theory_that_is_off_in_its_fifth_digit_is_a_mismatch():
    table = saved(transient("time-domain", NOISY))
    edit_table(table, "value", lambda row: float(row["value"]) * (1 + 5e-5))
    assert verdicts(table) == ["mismatch"]


def test_a_row_whose_time_is_off_in_its_fifth_digit_is_not_taken_for_the_specs():
    table = saved(transient("time-domain", NOISY))
    edit_table(table, "t", lambda row: float(row["t"]) * (1 + 5e-5))
    with pytest.raises(er.InputError, match="column t: has"):
        er.check(table)


@pytest.mark.parametrize("learner", ["hebb", "committee"])
@pytest.mark.parametrize(("errors", "expected"), [(0.5, "agrees"), (30, "mismatch")])
def test_points_that_the_spec_does_not_give_again_are_judged_as_data(learner, errors, expected):
    def moved(row):
        is_moved = row["runs"] and float(row["t"]) == 1
        return float(row["value"]) + errors * float(row["stderr"]) if is_moved else row["value"]

    table = saved(transient(*LEARNERS[learner], simulation={"N": 400}))
    edit_table(table, "value", moved)
    assert verdicts(table) == [expected]


def test_exact_means_are_judged_without_a_simulation(monkeypatch):
    table = saved(transient("time-domain", NOISY, panels=["eps_g"], simulation={"N": 100}))
    monkeypatch.setattr(engines, "simulate", None)
    assert verdicts(table) == ["agrees"]


def test_saved_points_of_a_wrong_simulation_are_a_mismatch_though_it_repeats_them(monkeypatch):
    def spoil(honest, trajectory, lanes, *rest):
        return honest(trajectory, [lanes[0]._replace(eta=1.2)], *rest)

    spoil_the_simulation(monkeypatch, spoil)
    table = saved(transient("time-domain", NOISY, simulation={"N": 400}))
    assert verdicts(table) == verdicts(table.with_suffix(".json"))[1:] == ["mismatch"]


def random_spec(rng):
    pick = rng.choice
    model, own, names = pick(
        [
            ("time-domain", {"K": pick([1, 2]), "dt": 0.5}, ["eps_g", "R", "l", "q"]),
            ("space-domain", {"K": pick([1, 3])}, ["eps_g", "R", "l", "q"]),
            (
                "ensemble-teachers",
                {"K": 2, "R_B": pick([0.7, 1]), "q": "independent"},
                ["eps_g", "R_J", "R_BJ", "eps_B"],
            ),
            ("committee", {"K": 2, "M": 2}, ["eps_g", "R", "l"]),
        ]
    )
    if model != "committee":
        own["rule"] = pick(["gradient", "gradient", "hebb", "perceptron"])
    own |= {"eta": pick([0, 0.5, 1]), "sigma_B2": pick([0, 0.2]), "R_0": pick([0, 0.5, 1])}
    a, b = pick(names), pick(names)
    return {
        "model": model,
        "parameters": own,
        "x": {"t": [0, 1]},
        "define": {"mine": pick([f"{a}/{b}", f"log({a})", f"abs({a} - {a}(t=t))", f"{a} < 0.5"])},
        "panels": ["mine", pick(names)],
        "simulation": {"N": pick([10, 100]), "seed": rng.randrange(100)},
    }


def test_a_saved_result_passes_where_its_spec_does():
    specs = [random_spec(random.Random(seed)) for seed in range(15)]
    passing = [spec for spec in specs if er.check(spec).passed]
    assert len(passing) >= 8
    for number, spec in enumerate(passing):
        assert er.check(saved(spec, f"spec{number}")).problems == [], spec


def test_the_saved_teachers_errors_of_a_bundled_figure_agree():
    """They are the same in every run, and a sign rule has no exact mean."""
    table = Path(__file__).parents[2] / "figures/beyond/brothers-beat-teachers.csv"
    assert verdicts(table) == ["agrees"]


@pytest.mark.parametrize("formula", ["eps_g*t", "eps_g/eps_g(eta=1)"])
def test_a_table_of_theory_alone_is_checked_with_its_defined_observables(formula):
    spec = {"model": "time-domain", "parameters": {"eta": 0.5}, "x": {"t": [1, 2]}}
    result = er.run(spec | {"define": {"mine": formula}, "panels": ["mine"]})
    table, _ = er.save(result, formats=[])
    assert er.check(table).passed
