"""`{optimal: [low, high]}` through each door, against scans of the theory at plain numbers."""

import json
from math import inf, isnan

import numpy as np
import pytest

import ensemble_repro as er

T = "time-domain"
NOISY = {"sigma_B2": 0.3, "t_end": 20}
TAIL = {"variables": {"share": {"optimal": [0, 1]}}, "K": inf, "t": "(1 - share)*t_end"}
KNOTS = [[0, 1], ["(1 - share)*t_end", 1], ["t_end", 0]]


@pytest.mark.parametrize(
    ("model", "name", "ends", "given"),
    [
        (T, "ema_time", [0.1, 50], {"eta": 0.8, "K": inf}),
        (T, "t", [0, 20], {"eta": 0.5, "K": 5}),
        (T, "eta", [0.5, 1.5], {}),
        (T, "weight_decay", [0, 2], {"eta": 1}),
        (T, "share", [0.01, 1], {"eta": 0.7, "schedule": KNOTS, "variables": {"share": 1}}),
        (T, "weight_decay", [1e-3, 1], {"eta": 0.1, "rule": "perceptron"}),
        ("regression", "ema_time", [0.1, 50], {"eta": 0.5, "K": inf, "N": 20, "spectrum": 1}),
        ("committee", "tau", [0.1, 100], {"eta": 1, "K": 1, "M": 1, "schedule": "power"}),
    ],
)
def test_no_value_in_the_range_beats_the_chosen_one(model, name, ends, given):
    found = er.theory(model, **NOISY, **given, **{name: {"optimal": ends}})
    chosen = found[f"chosen_{name}"]
    values = np.append(np.linspace(*ends, 60), np.clip(chosen * np.array([0.99, 1.01]), *ends))
    assert ends[0] <= chosen <= ends[1]
    assert found["eps_g"] <= er.theory(model, **NOISY, **given, **{name: values})["eps_g"].min()
    assert found["eps_g"] == er.theory(model, **NOISY, **given, **{name: chosen})["eps_g"]


def test_two_numbers_are_tuned_together():
    found = er.theory(T, eta="optimal", **NOISY, **TAIL)
    eta, share = np.meshgrid(np.linspace(0.1, 1.5, 141), np.linspace(0.3, 1, 141))
    errors = er.theory(T, eta=eta, share=share, **NOISY, **TAIL)["eps_g"]
    assert errors.min() * (1 - 1e-5) < found["eps_g"] <= errors.min()
    assert found["chosen_eta"] == pytest.approx(eta.flat[errors.argmin()], abs=0.011)
    assert found["chosen_share"] == pytest.approx(share.flat[errors.argmin()], abs=0.006)


def test_a_range_may_follow_the_point_and_only_some_points_may_be_tuned():
    given = {"eta": 1, "K": inf, "sigma_B2": 0.3}
    tuned = {"optimal": ["t_end/1000", "t_end/10"]}
    found = er.theory(T, t_end=np.array([[100], [200]]), ema_time=[tuned, 3], **given)
    assert found["chosen_ema_time"][:, 0].tolist() == [10, 20]
    assert np.isnan(found["chosen_ema_time"][:, 1]).all()
    assert found["eps_g"][1, 1] == er.theory(T, t_end=200, ema_time=3, **given)["eps_g"]


def test_a_best_value_at_an_end_of_its_range_gets_a_warning(caplog):
    given = {"eta": 1, "K": inf, "sigma_B2": 0.3, "ema_time": {"optimal": [0.1, 50]}}
    er.theory(T, t_end=10, **given)
    assert not caplog.messages
    er.theory(T, t_end=[10, 100, 200], **given)
    [message] = caplog.messages
    assert message.startswith("at t_end=100: the best ema_time is 50, an end of its range")
    assert "at 1 more of the points" in message


def test_the_best_value_may_be_the_last_possible_one():
    teachers = {"K": 3, "R_B": 0.7, "eta": 0.3, "t": 5}
    found = er.theory("ensemble-teachers", q={"optimal": [0, 1]}, **teachers)
    assert found["chosen_q"] == pytest.approx((3 * 0.7**2 - 1) / 2, abs=1e-3)
    cooldown = {"schedule": "min(1, (1 - t/t_end)/share)", "variables": TAIL["variables"]}
    found = er.theory(T, eta=0.5, t_end=1, **cooldown)  # a share of 0 has no finite factor
    assert found["eps_g"] == pytest.approx(er.theory(T, eta=0.5, t=1)["eps_g"], rel=1e-3)
    with pytest.raises(er.InputError, match="dt: narrow the tuned range, since its middle"):
        er.theory(T, eta=1, t_end=3, K=4, dt={"optimal": [0, 5]})


def test_a_formula_may_follow_the_best_rate():
    found = er.theory(T, eta="optimal", weight_decay="0.01/eta", **NOISY)
    eta = np.geomspace(0.01, 1, 300)
    errors = er.theory(T, eta=eta, weight_decay=0.01 / eta, **NOISY)["eps_g"]
    assert errors.min() * (1 - 1e-4) < found["eps_g"] <= errors.min()


def test_a_simulation_is_given_the_chosen_numbers():
    given = {"eta": 0.5, "N": 30, "runs": 3, **NOISY, **TAIL, "K": 4}
    tuned = er.simulate(T, **given)
    plain = er.simulate(T, share=float(tuned.chosen_share), **given)
    assert tuned.values["eps_g"].tolist() == plain.values["eps_g"].tolist()


def test_a_spec_saves_and_checks_its_chosen_numbers(repro):
    spec = {
        "model": T,
        "variables": TAIL["variables"],
        "parameters": {"eta": "optimal", "sigma_B2": 0.3, "K": 4, "t": TAIL["t"]},
        "x": {"t_end": [5, 20]},
        "define": {"start": "t", "gain": "eps_g(K=1)/eps_g"},
        "panels": ["eps_g", "share", "start"],
        "simulation": {"N": 100},
    }
    table, _ = er.save(er.run(spec), formats=[])
    rows = {name: er.load(table).rows(source="theory", observable=name) for name in spec["panels"]}
    share = rows["share"]["value"]
    assert share.tolist() == rows["eps_g"]["chosen_share"].tolist()
    assert rows["start"]["value"] == pytest.approx((1 - share) * [5, 20])
    assert er.check(table).passed and er.check(spec).passed
    typed = "eta=optimal", "sigma_B2=0.3", "K=4", f"t={TAIL['t']}", "t_end=20", "--json"
    found = json.loads(repro("eval", T, "--let", "share={optimal: [0, 1]}", *typed).stdout)
    assert found["chosen_share"] == share[1]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"K": {"optimal": [1, 5]}}, "K: .*count"),
        ({"K": "round(1 + 5*x)", "variables": {"x": {"optimal": [0, 1]}}}, "K: is a count"),
        ({"dt": {"optimal": [2, 1]}}, "dt: the range from 2 to 1 is empty"),
        ({"dt": {"optimal": ["t", 1]}}, "dt: the range from 1 to 1 is empty"),
        ({"eta": {"optimal": [3, 5]}, "t": inf}, "eta: no value .* diverges at all"),
        ({"dt": {"optimal": [0, "eta"]}}, "dt: its range depends on eta"),
        ({"dt": {"optimal": [0, 1]}, "l_0": {"optimal": [0, 1]}}, "eta: cannot be tuned beside"),
    ],
)
def test_what_cannot_be_tuned_is_refused(given, message):
    with pytest.raises(er.InputError, match=message):
        er.theory(T, **{"eta": "optimal", "t": 1, "K": 2, "dt": 1} | given)


def test_the_papers_best_rate_is_exactly_1():
    assert er.theory(T, eta="optimal", t=5)["chosen_eta"] == 1


def test_a_second_narrow_valley_is_found():
    given = {"N": 10, "batch": 4096, "spectrum": 1, "sigma_B2": 0.01, "l_0": 0, "t": 1228.8}
    given |= {"schedule": "cosine", "tau": "t"}
    found = er.theory("regression", eta="optimal", **given)
    rates = np.linspace(4, 13, 901)
    errors = er.theory("regression", eta=rates, **given)["eps_g"]
    assert found["chosen_eta"] == pytest.approx(rates[errors.argmin()], abs=0.01)
    assert found["eps_g"] <= errors.min() < errors[rates < 9].min() / 2


@pytest.mark.parametrize(("spectrum", "momentum"), [(0, 0.9), (1, 0.99), (2, 0.99)])
def test_no_rate_beats_the_best_one_though_momentum_makes_the_error_swing(spectrum, momentum):
    given = {"N": 16, "batch": 512, "spectrum": spectrum, "momentum": momentum}
    times = np.array([30, 70, 150, 300]) * 512 / 16
    found = er.theory("regression", eta="optimal", t=times, **given)["eps_g"]
    scanned = er.theory("regression", eta=np.geomspace(0.01, 70, 333)[:, None], t=times, **given)
    assert (found <= 1.001 * scanned["eps_g"].min(axis=0)).all()


@pytest.mark.parametrize(
    ("rule", "output"), [("(v-u)^3", "linear"), ("sign(v)*exp(-sign(v)*u)", "sign")]
)
def test_trials_that_diverge_do_not_end_the_search(rule, output):
    given = {"rule": rule, "output": output, "sigma_B2": 0.2, "l_0": 0, "t": 10}
    found = er.theory(T, eta="optimal", **given)
    nearby = er.theory(T, eta=found["chosen_eta"] * np.array([0.5, 0.99, 1.01]), **given)
    assert found["eps_g"] < nearby["eps_g"].min()
    assert output == "sign" or found["eps_g"] == pytest.approx(0.1306, abs=5e-5)


def test_a_time_without_a_step_has_no_best_rate():
    found = er.theory("regression", N=100, batch=4096, t_end=[10, 100], eta="optimal")
    assert [isnan(each) for each in (*found["chosen_eta"], *found["eta"])] == [True, False] * 2
    assert found["eps_g"][0] == pytest.approx(1)


def test_each_entry_of_a_sweep_keeps_its_own_formula_or_range():
    rates = [0.5, "t/4", "t/8", "optimal", {"optimal": [0.1, 0.2]}]

    def error(eta):
        return er.theory("time-domain", eta=eta, t=2, sigma_B2=0.2)["eps_g"]

    assert error(np.array(rates, dtype=object)).tolist() == [error(each) for each in rates]
