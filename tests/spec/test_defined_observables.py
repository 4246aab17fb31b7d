"""Observables that a user defines, and their calls of the theory."""

from pathlib import Path

import numpy as np
import pytest

import ensemble_repro as er

T = "time-domain"
NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.3}


def spec(**keys):
    return {"model": T, "parameters": {"eta": 1, **NOISY}, "x": {"t": [1, 2]}} | keys


DEFINE = {
    "error": "sqrt(excess) * l",
    "excess": "eps_g - sigma_B2/2",
    "gain": "eps_g / eps_g(K=1)",
    "later": "excess(t=2*t)",
}


def test_a_call_is_the_theory_there_and_formulas_follow_it():
    def eps_g(t, K, **given):
        return er.theory(T, eta=1, t=t, K=K, dt=1, **NOISY, **given)["eps_g"]

    given = {"eta": 1, "dt": 1, "t": "6/K", "K": np.array([2, 3]), "define": DEFINE, **NOISY}
    found = er.theory(T, **given)
    assert found["gain"] == pytest.approx(eps_g([3, 2], [2, 3]) / eps_g(6, 1))
    assert found["later"] == pytest.approx(eps_g([6, 4], [2, 3]) - 0.1)
    exact = er.theory(T, N=10, **given)
    assert exact["gain"] == pytest.approx(eps_g([3, 2], [2, 3], N=10) / eps_g(6, 1, N=10))
    assert "excess" in exact and "error" not in exact


def test_a_call_keeps_the_size_wherever_the_exact_mean_is_known():
    point = {"eta": 0.5, "t": 2, "K": 1, **NOISY}
    calls = {
        "same": "eps_g(K=1)",
        "limit": "eps_g(N=inf)",
        "cosine": "R(K=1)",
        "other_rule": "eps_g(rule=hebb)",
    }
    found, limit = er.theory(T, N=10, define=calls, **point), er.theory(T, **point)
    assert found["same"] == found["eps_g"] != limit["eps_g"]
    assert (found["limit"], found["cosine"]) == (limit["eps_g"], limit["R"])
    assert "a" not in er.theory(T, N=10, define={"a": "eps_g(rule=hebb, N=20)"}, **point)
    assert found["other_rule"] == er.theory(T, rule="hebb", **point)["eps_g"]


@pytest.mark.parametrize(
    "given",
    [{"define": {"a": "2*Q"}}, {"define": {"a": "L(K=1)"}}, {"rule": "v*r", "output": "linear"}],
)
def test_letters_that_mean_something_else_are_refused(given):
    with pytest.raises(er.InputError, match="usually means"):
        er.theory(T, eta=1, t=1, **given)


def test_every_formula_of_exact_means_has_an_exact_value():
    known = {"a": "eps_g**2", "b": "log(a) + sqrt(R(K=2))"}
    found = er.theory(T, eta=1, t=1, N=10, define=known | {"c": "2*R", "d": "R**0"})
    assert set(found) == {"eps_g", *known}
    assert found["a"] == found["eps_g"] ** 2


def test_a_defined_observable_is_the_formula_of_the_means():
    shared, runs = {"K": 2, "dt": 1, **NOISY}, 9000  # enough for several tasks
    define = {"ratio": "l / (eps_g - sigma_B2/2)", "one": "eps_g/eps_g", "sum": "R + q - l"}
    given = spec(parameters=shared, curves={"eta": [0.5, 1]}, define=define, panels=list(define))
    result = er.run(given | {"simulation": {"N": 10, "runs": runs}})
    simulation = er.simulate(T, eta=0.5, t=[1, 2], N=10, runs=runs, define=define, **shared)
    eps_g, R, q, l = (simulation.values[name] for name in ("eps_g", "R", "q", "l"))
    top, bottom = (each.mean(axis=1, keepdims=True) for each in (l, eps_g - 0.1))
    # To first order, each run adds its own share to the formula of the means.
    for name, shares in {
        "ratio": top / bottom + (l - top) / bottom - top * (eps_g - 0.1 - bottom) / bottom**2,
        "one": np.ones_like(l),
        "sum": R + q - l,
    }.items():
        rows = result.rows(source="simulation", observable=name, eta=0.5)
        for mean in rows["value"], simulation.mean(name):
            assert mean == pytest.approx(shares.mean(axis=1), rel=1e-12)
        for stderr in rows["stderr"], simulation.stderr(name):
            assert stderr == pytest.approx(shares.std(axis=1, ddof=1) / runs**0.5, rel=1e-7)
    assert simulation.values["ratio"] == pytest.approx(l / (eps_g - 0.1))


def test_a_defined_observable_works_on_a_map():
    keys = {"define": {"copy": "eps_g/2", "floor_": "0.3"}, "panels": "copy", "contour": "floor_"}
    axes = {"copy": {"max": 2, "symbol": "half"}}
    result = er.run(spec(parameters=NOISY, y={"eta": [0.5, 1]}, axes=axes, **keys))
    again = er.load(er.save(result, formats=["png"])[0])
    assert again.spec.axes["copy"].max == 2 and Path("figures/figure.png").exists()
    halves = again.rows(observable="copy", eta=1)["value"]
    assert halves == pytest.approx(er.theory(T, eta=1, t=[1, 2], **NOISY)["eps_g"] / 2)


def test_a_call_keeps_a_best_rate_that_is_infinite():
    point = {"rule": "perceptron", "t": 2, "R_0": np.array([-0.5, 0.5]), "eta": "optimal"}
    found = er.theory("time-domain", define={"later": "eps_g(t=4, eta=eta)"}, **point)
    assert np.isinf(found["eta"]).tolist() == [True, False]
    # At an infinite rate the start is forgotten at once, as if it had no length.
    later = point | {"t": 4, "eta": found["eta"].clip(max=1e6), "l_0": np.array([0, 1])}
    assert found["later"] == pytest.approx(er.theory("time-domain", **later)["eps_g"], rel=1e-6)


def test_a_list_in_a_call_is_refused_with_the_mend():
    with pytest.raises(er.InputError, match="make a variable of the entry"):
        er.theory("time-domain", eta=1, times=[1, 2], define={"other": "eps_g(times=[1, 3])"})


def test_a_call_tunes_anew_unless_it_is_passed_the_number():
    point = {"eta": 1, "K": np.inf, "t_end": 10, "sigma_B2": 0.2}
    tuned = {"variables": {"share": {"optimal": [0.01, 1]}}, "ema_time": "share*t_end"}
    define = {"anew": "eps_g(t_end=40)", "kept": "eps_g(t_end=40, ema_time=ema_time)"}
    found = er.theory(T, define=define | {"time": "ema_time"}, **point, **tuned)
    assert found["time"] == pytest.approx(10 * found["share"])
    later = point | {"t_end": 40}
    assert found["anew"] == er.theory(T, **later, **tuned)["eps_g"] < found["kept"]
    assert found["kept"] == er.theory(T, **later, ema_time=found["time"])["eps_g"]
