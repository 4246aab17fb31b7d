"""Which curves get simulated points, and what stands in for inf."""

from dataclasses import replace
from math import inf

import pytest

import ensemble_repro as er
from ensemble_repro.spec.points.sweeps import simulated_points, warn_of_curves_without_points
from ensemble_repro.spec.spec import parse
from ensemble_repro.spec.yaml_text import Origin

T = "time-domain"
BUDGET = {"model": T, "parameters": {"eta": 0.5, "sigma_B2": 0.2}, "x": {"t_end": [1, 2]}}
SMALL = {"N": 10, "runs": 200}


@pytest.mark.parametrize("curves", [{"K": [1, inf]}, [{"K": 1}, {"K": inf, "ema_time": 1}]])
def test_a_running_average_gets_points_that_have_its_exact_mean(curves):
    rows = er.run(BUDGET | {"curves": curves, "simulation": SMALL}).rows(source="simulation", K=inf)
    point = BUDGET["parameters"] | {"K": inf, "t_end": [1, 2], "ema_time": rows["ema_time"][0]}
    due = er.theory(T, N=10, **point)["eps_g"]
    assert (abs(rows["value"] - due) < 4 * rows["stderr"]).all()
    assert er.simulate(T, **SMALL, **point).mean("eps_g") == pytest.approx(rows["value"])


@pytest.mark.parametrize(
    ("model", "given"),
    [
        (T, {"t": 1, "dt": 1}),
        (T, {"t_end": 1, "rule": "hebb"}),  # a vote keeps every brother
        ("either-domain", {"t_end": 1, "domain": "space"}),
    ],
)
def test_other_infinite_counts_get_no_points_and_are_named(model, given, caplog):
    with pytest.raises(er.InputError, match=r"at K=inf: .*give a finite"):
        er.simulate(model, eta=1, K=[1, inf], **given)
    document = {"model": model, "parameters": given, "x": {"eta": [1]}, "curves": {"K": [1, inf]}}
    spec = parse(document | {"simulation": {}}, "mine", Origin("mine"))
    [points] = simulated_points(spec)
    assert points["K"] == 1
    warn_of_curves_without_points(spec, [points])
    [message] = caplog.messages
    assert "no points for K=inf:" in message


def test_a_stand_in_serves_a_listed_curves_own_inf():
    simulation = {"N": 10, "runs": 2, "at": [{"K": 1}, {"K": 5}]}
    result = er.run(BUDGET | {"curves": [{"K": 1}, {"K": inf}], "simulation": simulation})
    for each in result, replace(result):
        is_simulated = each.mask(source="simulation")
        assert each.table["K"][is_simulated].tolist() == [1, 1, 5, 5]
        assert each.curves[is_simulated].tolist() == [0, 0, 1, 1]
    assert result.stand_ins()["K"] == [5]


def test_the_limit_of_a_family_of_sizes_is_not_named(caplog):
    spec = parse(BUDGET | {"curves": {"N": [10]}, "simulation": {}}, "mine", Origin("mine"))
    warn_of_curves_without_points(spec, simulated_points(spec))
    assert not caplog.messages


def test_a_map_over_sizes_needs_an_exact_mean():
    spec = BUDGET | {"y": {"N": [10, 20]}}
    rows = er.run(spec, K=inf).rows(N=10)
    due = er.theory(T, **BUDGET["parameters"], K=inf, t_end=[1, 2], N=10)["eps_g"]
    assert rows["value"] == pytest.approx(due)
    for keys, changes in ({"panels": "R"}, {}), ({}, {"rule": "hebb"}):
        with pytest.raises(er.InputError, match="is not known at a finite N"):
            er.run(spec | keys, **changes)


def test_a_point_of_several_grids_is_in_the_first_and_a_grid_picks_its_curves():
    grids = [{"t_end": 1, "runs": 3}, {"t_end": [1, 2]}, {"t_end": [2, 3], "K": 2}]
    document = BUDGET | {"curves": {"K": [1, 2]}, "simulation": {"runs": 5, "at": grids}}
    tables = simulated_points(parse(document, "mine", Origin("mine")))
    found = [(each.curve, each["t_end"].tolist(), each.extras["runs"]) for each in tables]
    assert found == [(0, [1], 3), (0, [2], 5), (1, [1], 3), (1, [2], 5), (1, [3], 5)]


def test_a_map_refuses_a_grid_in_which_no_teachers_exist():
    spec = {"model": "ensemble-teachers", "parameters": {"eta": 1, "t": 2, "K": 5}}
    spec |= {"x": {"R_B": [0.1, 0.2]}, "y": {"q": [0.5, 0.9]}, "simulation": {"at": {"R_B": 0.999}}}
    with pytest.raises(er.InputError, match=r"no teachers have q = 0\.5"):
        er.run(spec)


def test_a_later_grid_repeats_no_point_of_its_own_curve():
    grids = [{"t_end": 1, "K": 9, "runs": 3}, {"K": [1, 9]}]
    curves = [{"K": 1}, {"K": inf}, {"K": inf, "ema_time": {"optimal": [1, 2]}}]
    spec = parse(BUDGET | {"curves": curves, "simulation": {"at": grids}}, "mine", Origin("mine"))
    found = [(p.curve, p["t_end"].tolist(), p.extras["runs"]) for p in simulated_points(spec)]
    assert found == [(0, [1, 2], 32), (1, [1], 3), (1, [2], 32), (2, [1], 3), (2, [2], 32)]


def test_infinitely_many_students_have_the_exact_mean_of_very_many():
    many, limit = er.theory("space-domain", eta=0.5, t=1, N=50, K=[1e6, inf])["eps_g"]
    assert limit == pytest.approx(many, rel=1e-5)


def test_repeats_are_dropped_beside_a_curve_with_other_parameters():
    document = {"model": T, "x": {"eta": [0.5, 1]}, "curves": [{"times": [1, 2]}, {"t": 1}]}
    spec = parse(document | {"simulation": {"at": [{"eta": 0.5}, {}]}}, "mine", Origin("mine"))
    assert [points["eta"].tolist() for points in simulated_points(spec)] == [[0.5], [1]] * 2
