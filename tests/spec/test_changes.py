"""--set and its kin."""

import json
import random
from dataclasses import replace
from math import inf

import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro import InputError
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.spec.assignments import read_assignments
from ensemble_repro.spec.changes import change_all
from ensemble_repro.spec.load import find

T4, T6, E4 = "time-domain/fig4", "time-domain/fig6", "ensemble-teachers/fig4"


def changed(name, *typed):
    [spec] = change_all(find([name]), read_assignments(typed))
    return spec


def simulated(spec, *names):
    return sorted({tuple(point[name] for name in names) for point in points_of(spec)})


def test_a_sweep_is_replaced_and_the_name_shows_it():
    spec = changed(E4, "seed=3", "q=0.5,0.9")
    assert spec.curves == {"q": (0.5, 0.9)}
    assert spec.name == f"{E4}_q=0.5,0.9_seed=3"


def test_a_change_that_changes_nothing_keeps_the_name():
    same = "runs=32", "K=3.0", "q=1,0.8,0.6,0.49", "engine=Overlap", "N=2e3", "brothers=1", "t=inf"
    assert changed(E4, *same).name == E4


def test_different_changes_get_different_names():
    typed = ["R_B=0.5,0.6,0.7", "R_B=[0.5,0.6,0.7]", "R_B=0.5", "R_B=-0.5", "R_B=0.5000001"]
    typed += ["weights={ema:0.5}", "weights=[0.5]", "eta={from: 0.1, to: 1}", "eta=0.1,1"]
    typed += [f"eta={'0.125,' * 50}{last}" for last in (1, 2)]
    names = [changed(E4, each).name for each in typed]
    assert len(set(names)) == len(typed)
    assert all(len(name) < 150 and name.count("/") == 1 for name in names)


def test_several_values_make_curves_and_brackets_make_one_list():
    assert changed(E4, "R_B=0.6,0.7").curves["R_B"] == (0.6, 0.7)
    assert changed(E4, "R_B=[0.6,0.7,0.5]").parameters["R_B"] == (0.6, 0.7, 0.5)
    assert changed(T4, "weights=1,3").parameters["weights"] == (1, 3)
    assert changed(T4, "weights=uniform,optimal").curves["weights"] == ("uniform", "optimal")


def test_simulated_points_follow_the_change():
    assert simulated(changed(T6, "eta=0.2,0.5"), "eta", "t") == [(0.2, 20), (0.5, 10)]
    assert simulated(changed(E4, "t=5"), "t") == [(5,)]
    assert simulated(changed(E4, "t=5,inf"), "t") == [(5,)]
    for times in "t=3,30", "t={from: 3, to: 30, points: 2}", "t=3,30,inf":
        assert len(simulated(changed(T6, times), "eta", "t")) == 5 * 2
    assert simulated(changed(T6, "K=2,inf"), "K") == [(2,)]
    assert simulated(changed(T4, "N=50,100"), "N") == [(50,), (100,)]
    assert len(simulated(changed(T6, "eta={from: 0.5, to: 1}"), "eta", "t")) == 11


def test_old_axis_limits_do_not_hide_new_values():
    assert changed(T6, "seed=1").axes["eps_g"].max == 5.5
    assert changed(T6, "sigma_B2=50").axes["eps_g"].max is None


def test_a_parameter_of_one_model_leaves_the_other_alone():
    specs = change_all(find([T4, E4]), {"q": 0.5})
    assert [spec.name for spec in specs] == [T4, f"{E4}_q=0.5"]


def test_numbers_mean_what_they_look_like():
    spec = changed(T4, "K=010", "η=1e-3", 'sigma_B2="0.6"', "t=inf", "runs=1e2")
    assert [spec.parameters[name] for name in ("K", "eta", "sigma_B2")] == [10, 0.001, 0.6]
    assert (spec.curves["t"], spec.simulation.runs) == ((inf,), 100)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (["eta=0,6"], "could be part of a number"),
        (["eta=1,5"], "could be part of a number"),
        (["t=0,5"], "could be part of a number"),
        (["eta=0,5,1,5"], "could be part of a number"),
        (["dt=1,000"], "could be part of a number"),
        (["etta=1"], "did you mean eta"),
        (["eta"], "NAME=VALUE"),
        (["eta=1", "η=2"], "given twice"),
        (["eta=nan"], "not a number"),
        (["K=yes"], "not a number"),
        (["N=1"], "N: 1 is out of range"),
        (["N=inf"], "N: cannot be infinite"),
        (["sigma_B2=0.1,-1"], "-1 is out of range"),
        (["eta=[1"], "eta.*not valid"),
    ],
)
def test_unclear_changes_are_refused(typed, message):
    with pytest.raises(InputError, match=message):
        changed(T4, *typed)


def test_a_change_displaces_a_grids_own_values():
    spec = {"model": "time-domain", "parameters": {"eta": 1, "dt": 1}, "x": {"t": [1]}}
    spec["simulation"] = {"N": 30, "runs": 1, "at": [{"N": 20, "dt": 2}]}
    for name, value in ("N", 50), ("N", 30), ("dt", 1), ("dt", 3):
        assert er.run(spec, **{name: value}).rows(source="simulation")[name].tolist() == [value]


def test_a_saved_default_gives_way_to_a_change_and_a_typed_one_does_not():
    saved = changed("time-domain/fig2").document()
    assert saved["parameters"]["dt"] == 0
    rows = er.run(saved, theory_only=True, K=2, t_end=20).table
    assert np.isnan(rows["dt"]).all() and set(rows["t_end"]) == {20}
    with pytest.raises(InputError, match="t_end"):
        er.run(saved, theory_only=True, K=2, t_end=20, dt=0)


def test_new_values_join_the_first_grid_of_each_curve():
    points = points_of(changed("beyond/one-good-teacher", "eta=0.2"))
    assert [point["eta"] for point in points] == [0.2] * 3


def test_swept_infinite_values_get_no_points():
    assert simulated(changed(T4, "t=1,inf"), "t") == [(1,)]
    assert simulated(changed(T4, "dt=1,inf"), "dt") == [(1,)]
    assert changed(T6, "t=inf,inf").name == T6
    with pytest.raises(InputError, match="cannot reach t = inf"):
        Experiment(changed(T4, "t=inf"))


def test_a_maps_default_points_avoid_its_blank_corner():
    spec = {"model": "ensemble-teachers", "x": {"R_B": [0, 1]}, "y": {"q": [0, 1]}}
    rows = er.run(spec, eta=1, t=1, K=5, runs=1, N=20).rows(source="simulation")
    assert list(zip(rows["R_B"], rows["q"], strict=True)) == [(0, 0), (0, 1), (1, 1)]


POOLS = {
    "eta": [0.3, 0.7, 1.2],
    "t": [0.5, 1, 2, inf],
    "dt": [0, 0.5, 1, inf],
    "K": [1, 2, 3, inf],
    "N": [10, 20, 30, inf],
    "sigma_B2": [0, 0.2, 0.4],
}


def random_case(rng):
    """A spec, and changes to it as lists of values."""

    def some(name, most=3):
        return [rng.choice(POOLS[name]) for _ in range(rng.randint(1, most))]

    x, *others = rng.sample(list(POOLS), len(POOLS))
    spec = {"model": "time-domain", "x": {x: some(x)}}
    names, kind = others[: rng.randint(0, 2)], rng.choice(["crossed", "crossed", "listed", "map"])
    if kind == "map":
        names, spec["x"] = others[:1], {x: POOLS[x][:2]}
        spec["y"] = {names[0]: POOLS[names[0]][:2]}
    elif kind == "crossed":
        spec["curves"] = {name: some(name) for name in names}
    else:
        spec["curves"] = [{n: rng.choice(POOLS[n]) for n in names[:count]} for count in (1, 2)]
    shared = set(others) - {"N"} - set(names[: 1 if kind == "listed" else 2])
    spec["parameters"] = {name: rng.choice(POOLS[name]) for name in sorted(shared)}
    if "dt" in shared and rng.random() < 0.3:
        spec["parameters"]["dt"] = "t/2"
    grids = [
        {name: some(name, 2) for name in rng.sample(list(POOLS), rng.randint(0, 2))}
        for _ in range(rng.randint(1, 2))
    ]
    if rng.random() < 0.9:
        spec["simulation"] = {"N": 20, "runs": 1, "at": grids}
    return spec, {name: some(name) for name in rng.sample(list(POOLS), rng.randint(1, 2))}


def test_any_change_is_refused_or_gives_the_rows_asked_for_and_reruns():
    rng, accepted, quick = random.Random(0), 0, er.Resources(jobs=1, cache=False)
    for _ in range(200):
        spec, changes = case = random_case(rng)
        try:
            result = er.run(spec, resources=quick, **{n: np.array(v) for n, v in changes.items()})
        except InputError:
            continue
        accepted += 1
        theory, points = result.rows(source="theory"), result.rows(source="simulation")
        for name, values in changes.items():
            if name != "N":
                assert set(theory[name]) <= set(values), case
                # An exact mean is not known for infinitely many brothers.
                assert set(theory[name]) == set(values) or (theory["N"] < inf).any(), case
            if set(values) != {inf} and not _is_own_sweep(spec, name, values):
                assert set(points[name]) <= set(values), case
        assert replace(result).curves.tolist() == result.curves.tolist(), case
        again = er.run(json.loads(json.dumps(result.spec.document())), resources=quick)
        for name, column in result.table.items():
            np.testing.assert_array_equal(again.table[name], column, str(case))
    assert accepted > 50


def _is_own_sweep(spec, name, values):
    """Repeating a spec's own sweep is no change, and leaves the grids alone."""
    return list(dict.fromkeys((spec["x"] | spec.get("y", {})).get(name, []))) == [
        *dict.fromkeys(values)
    ]


def points_of(spec):
    return [point for points in Experiment(spec).tables for point in points.rows()]
