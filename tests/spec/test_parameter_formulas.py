"""Parameters that are formulas, listed curves, and ranges of decays."""

import json
import re
from math import exp, inf

import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro.spec.points.sweeps import axis_values, curves_of

T = "time-domain"
NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.3}
SMALL = {"N": 20, "runs": 4}


def spec(**keys):
    return {"model": T, "parameters": {"eta": 1, **NOISY}, "x": {"t": [1, 2]}} | keys


def distinct(rows, *names):
    return sorted(set(zip(*(rows[name].tolist() for name in names), strict=True)))


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("1/4", 0.25),
        ("2*ETA^2 + 1", 1.5),
        ("-η**2 + 1", 0.75),
        ("σ_B² × 3 – 0.1", 0.5),
        ("max(eta,dt,0.75)", 1),
        ("exp(-eta) - floor(pi)/30", exp(-0.5) - 0.1),
        ("dt", 1),
    ],
)
def test_a_formula_has_its_value_in_eval(repro, formula, value):
    given = "eta=0.5", "sigma_B2=0.2", "dt=2*eta", f"t={formula}"
    found = json.loads(repro("eval", T, *given, "--json").stdout)
    assert found["parameters"]["t"] == pytest.approx(value, rel=1e-15)
    assert found["eps_g"] == pytest.approx(er.theory(T, eta=0.5, sigma_B2=0.2, t=value)["eps_g"])


def test_formulas_broadcast_and_rounding_does_not_spoil_counts():
    R_B, given = np.array([[0.5], [0.7]]), {"eta": 0.3, "t": [1, 2, 3]}
    ours = er.theory("ensemble-teachers", K="0.3/0.1", R_B=R_B, q="R_B**2", **given)
    plain = er.theory("ensemble-teachers", K=3, R_B=R_B, q=np.array([[0.25], [0.49]]), **given)
    assert ours["eps_g"].tolist() == plain["eps_g"].tolist()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("dt", r"is in a cycle \(.*dt = t"),
        ("etaa/2", "did you mean eta"),
        ("sqr(eta)", "did you mean sqrt"),
        ("1 - K", "t: 1 - K is -1 at K=2, but must be a number of at least 0"),
        ("sqrt(1 - K)", "is nan at K=2"),
        ("weights*2", "needs weights to be one number, not 'uniform'"),
        ("2*times", "needs times, which has no value"),
        ("0,5*eta", "decimals with a point"),
        ("exp(0,5)", "decimals with a point"),
        ("1-3", "write an exponent as 1e-3"),
        ("1.2.3", "'1.2.3' is not a number or a formula"),
        ("2eta/3", "is not a number or a formula"),
        ("0x10/2", "is not a number or a formula"),
        ("9**9**9**9", "overflows"),
        ("1e999*eta", "past the limit"),
        ("1+" * 10**6 + "1", "characters in a formula is past the limit"),
        ("(" * 99 + "eta", "close its bracket"),
        ("__import__(eta)", "not a known function"),
        ("eta.real*2", "is not a number or a formula"),
        ("(eta for eta in t)", "is not a number or a formula"),
        ("'a'*9", "is not a number or a formula"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_formula_is_refused(formula, message):
    with pytest.raises(er.InputError, match=message):
        er.theory(T, eta=1, K=[1, 2], dt="t", t=formula)


def test_the_deepest_formula_is_evaluated():
    assert er.theory(T, eta=1, t="-" * 196 + "eta")["eps_g"] == pytest.approx(exp(-1))


def test_a_wrong_formula_in_a_file_names_its_line(repro, write_spec):
    for swaps, message in [
        (("dt: 1", "dt: 1 - t"), "my.yaml:5: parameters.dt: 1 - t is -0.5 at t=1.5"),
        (("K: 2", "K: 1 + t"), r"my.yaml:4: parameters.K: .* is 1.5 at t=0.5.*use round\(\)"),
        (("runs: 32", "at: {dt: max(t, 1)}"), "a comma has split a formula.* in quotes"),
        (("{from: 0, to: 2, points: 5}", "[1, 2*dt]"), "my.yaml:9: x.t: is along an axis"),
        (("panels", "define: {a: b, b: a(K=1)}\npanels"), "my.yaml:12: define.*is in a cycle"),
        (("panels", "define: {K: eps_g}\npanels"), "define.K: K has a meaning already"),
        (("panels: [eps_g", "define:\n  a: R(eta=1e6, N=5)\npanels: [a"), r":12: define: in R\("),
    ]:
        assert re.search(message, repro("run", write_spec(*swaps), code=2).stderr)


def test_formulas_follow_stand_ins_and_are_saved_as_typed():
    given = spec(
        parameters={"t": inf, "K": 2, "dt": "t/4", "sigma_B2": 0.2, "sigma_J2": "sigma_B2"},
        x={"eta": [0.5, 1]},
        simulation=SMALL | {"at": [{"t": 8}, {"t": "2/eta", "dt": [1, "t"]}]},
    )
    result = er.run(given, sigma_B2=0.4)
    assert distinct(result.rows(source="theory"), "dt", "sigma_J2") == [(inf, 0.4)]
    assert distinct(result.rows(source="simulation"), "eta", "t", "dt") == [
        *((0.5, 4, 1), (0.5, 4, 4), (0.5, 8, 2)),
        *((1, 2, 1), (1, 2, 2), (1, 8, 2)),
    ]
    assert set(result.stand_ins()) == {"t", "dt", "N"}
    record = er.save(result, formats=[])[-1]
    assert json.loads(record.read_text())["spec"]["parameters"]["dt"] == "t/4"
    assert er.run(record).table["value"].tolist() == result.table["value"].tolist()


LISTED = [
    {"label": "plain"},
    {"K": 4},
    {"K": 4, "weights": {"ema": 0.5}, "label": "EMA"},
    {"K": 4, "dt": "t/10"},
    {"eta": 0.5, "N": 10},
    {"eta": 0.5},
]


def test_each_row_belongs_to_one_listed_curve():
    shared = {"eta": 1, "dt": 1, **NOISY}
    result = er.run(spec(parameters=shared, curves=LISTED, simulation=SMALL))
    for each in result, er.load(er.save(result, formats=["png"])[0]):
        masks = [each.curves == number for number in range(len(LISTED))]
        assert (np.sum(masks, axis=0) == 1).all()
        for settings, mask in zip(LISTED, masks, strict=True):
            given = shared | {name: settings[name] for name in settings if name != "label"}
            theory = each.table["value"][mask & each.mask(source="theory")]
            assert theory == pytest.approx(er.theory(T, t=[1, 2], **given)["eps_g"])
            assert (mask & each.mask(source="simulation")).sum() == 2
        assert [curve.label for curve in curves_of(each.spec)][:3] == ["plain", None, "EMA"]


def test_listed_curves_may_have_different_parameters_and_stand_ins():
    curves = [{"times": [1, 2]}, {"t": 1, "K": 2}]
    given = spec(parameters=NOISY, x={"eta": [1]}, curves=curves, simulation=SMALL)
    assert er.run(given).rows(source="simulation")["times"].tolist() == ["[1, 2]", ""]
    given |= {"parameters": {"t": inf}, "curves": [{"t": 1}, {}]}
    result = er.run(given | {"simulation": SMALL | {"at": {"t": [1, 9]}}})
    steady = result.curves == 1
    assert result.table["t"][steady].tolist() == [inf, 9]
    assert result.stand_ins()["t"] == [9]


def test_a_change_reaches_every_listed_curve():
    given = spec(curves=[{"K": 2, "label": "two"}, {"K": 4, "eta": 0.5, "label": "four"}])
    result = er.run(given, K=4)
    assert distinct(result.table, "K", "eta") == [(4, 0.5), (4, 1)]
    assert [curve.label for curve in curves_of(result.spec)] == [None, "four"]
    labels = [curve.label for curve in curves_of(er.run(given, dt=[1, 2]).spec)]
    assert labels == ["two, dt = 1", "two, dt = 2", "four, dt = 1", "four, dt = 2"]
    with pytest.raises(er.InputError, match="curves 1 and 2 have the same values"):
        er.run(spec(curves=[{"K": 1}, {"label": "again"}]))


def test_an_emas_decay_sweeps_as_a_number():
    shared = {"eta": 1, "t": 1, "K": 5, "dt": 1, **NOISY}
    x = {"weights": {"ema": {"from": 0, "to": 0.9, "points": 4}}}
    at = {"at": {"weights": {"ema": [0.2, 0.4]}}}
    result = er.run(spec(parameters=shared, x=x, simulation=SMALL | at))
    assert axis_values(result.spec)["weights"].tolist() == [0, 0.3, 0.6, 0.9]
    again = er.load(er.save(result, formats=["png"])[0])
    assert again.numbers("weights").tolist() == [0, 0.3, 0.6, 0.9, 0.2, 0.4]
    assert again.table["value"][2] == er.theory(T, weights={"ema": 0.6}, **shared)["eps_g"]
    with pytest.raises(er.InputError, match=r"1\.5 is out of range"):
        er.run(spec(parameters=shared, x={"weights": {"ema": {"from": 0, "to": 1.5}}}))


def test_a_formula_may_repeat_another_value_of_its_grid():
    result = er.run(
        spec(
            simulation=SMALL | {"at": {"t": 1, "K": [2, "t + 1"], "dt": 1}},
            define={"a": "eps_g/eps_g(t=2)"},
            panels="a",
        )
    )
    assert result.rows(source="simulation")["K"].tolist() == [2]


def test_grids_may_give_one_curve_different_parameters():
    at = [{"t": 1}, {"t": 2, "t_end": 3}]
    result = er.run(spec(simulation=SMALL | {"at": at}), K=2)
    alone = er.simulate(T, eta=1, t=2, t_end=3, K=2, **NOISY, **SMALL).mean("eps_g")
    assert result.rows(source="simulation", t=2)["value"] == pytest.approx([alone])
