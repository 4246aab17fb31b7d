"""What changes nothing gets a warning, and nothing else does."""

from math import inf

import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro.models import Points
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.spec.spec import parse
from ensemble_repro.spec.yaml_text import Origin

T = "time-domain"
POINT = {"eta": 0.5, "sigma_B2": 0.2}
COPIES, LEVEL = "give dt or t_end", "the theory is the same for all its values"
NO_STEP = "at t_end=10, N=100, batch=4096"


@pytest.fixture(params=["theory", "eval", "curves", "x"])
def warnings(request, repro, caplog):
    """Sweeps one name, in each of the ways that there are."""

    def run(name, values, model=T, **given):
        given = POINT | given
        if request.param == "theory":
            er.theory(model, **given, **{name: np.array(values)})
        elif request.param == "eval":
            swept = ",".join(str(float(each)) for each in values)
            repro("eval", model, f"{name}={swept}", *(f"{n}={v}" for n, v in given.items()))
        else:
            rates = {"eta": [given.pop("eta"), 0.7]}
            sweeps = {"x": rates, "curves": rates, request.param: {name: values}}
            er.run({"model": model, "parameters": given, **sweeps})
        return caplog.messages

    return run


@pytest.mark.parametrize(
    ("name", "values", "given", "fix"),
    [
        ("K", [1, 2, 8], {"t": 2}, COPIES),
        ("K", [1, 2, 8], {"t": inf, "sigma_J2": 0.1}, "averages only noise: all the brothers"),
        ("t_end", [10, 100], {"model": "regression", "N": 100, "batch": 4096}, NO_STEP),
        ("K", [1, 2, 8], {"t": 2, "t_end": 2, "rule": "hebb"}, COPIES),
        ("brothers", [1, 3], {"model": "committee", "K": 1, "M": 1, "R_0": 0.5, "t": 1}, COPIES),
        ("K", [1, 4], {"model": "space-domain", "t": inf}, LEVEL),
        ("l_0", [1, 2], {"t": inf}, LEVEL),
        ("t", [1, 2], {"K": 3, "dt": 1, "weights": {"ema": 0}}, "give other weights"),
        ("t", [1, 2], {"K": 2, "dt": 1, "weights": [1, 0]}, "give other weights"),
        ("t_end", [5, 50], {"K": inf, "weights": {"ema": 0.9}}, "give ema_time"),
    ],
)
def test_a_sweep_or_an_average_that_changes_nothing_gets_the_mend(
    warnings, name, values, given, fix
):
    [message] = warnings(name, values, **given)
    assert fix in message


@pytest.mark.parametrize(
    ("name", "values", "given"),
    [
        ("K", [1, 2, 8], {"t": 2, "dt": 1}),
        ("K", [2, inf], {"t_end": 5, "weights": {"ema": 0.9}}),
        ("l_0", [1, 2], {"t": 5}),
        ("t_end", [0, 21], {"model": "regression", "N": 100, "batch": 4096}),
    ],
)
def test_a_sweep_that_changes_something_gets_no_warning(warnings, name, values, given):
    assert not warnings(name, values, **given)


def test_runs_may_show_that_a_choice_makes_no_difference(caplog):
    spec = {"model": T, "parameters": POINT, "x": {"t": [1, 2]}}
    spec |= {"curves": {"inputs": ["gaussian", "binary"]}}
    document = spec | {"simulation": {"N": 10, "runs": 1, "engine": "direct"}}
    Experiment(parse(document, "mine", Origin("mine"))).solve()  # which warns before any run
    assert not caplog.messages
    er.run(spec)
    assert LEVEL in caplog.text


def test_a_variable_is_idle_unless_a_formula_uses_it(caplog):
    variables = dict.fromkeys(["spare", "in_list", "in_call", "in_other"], 1) | {"a": "in_other"}
    define = {"later": "eps_g(eta=in_call/2)"}
    er.theory(T, **POINT, times=["in_list", "2*a"], variables=variables, define=define)
    assert caplog.messages == ["spare: has no effect at any point: no formula uses it"]


def test_a_schedules_running_time_is_no_use_of_the_parameter_t(caplog):
    er.theory(T, **POINT, t=1, t_end=5, tau=9, schedule="1 - t/tau")
    assert caplog.messages == ["t: has no effect at any point: a lone snapshot is taken at t_end"]


def test_a_decay_for_each_step_is_warned_of_only_beside_the_theory(repro, caplog):
    er.theory(T, **POINT, t_end=10, K=inf, weights={"ema": 0.999}, N=100)
    assert caplog.messages == []
    repro("eval", T, "eta=1", "t_end=10", "K=inf", "weights={ema: 0.999}", "N=100")
    [message] = caplog.messages
    assert "give ema_time" in message


def test_a_sweep_is_idle_only_if_it_is_so_at_every_value_of_the_others(caplog):
    er.theory(T, **POINT, t=np.array([[inf], [inf], [1]]), l_0=[1, 2])
    er.theory(T, sigma_B2=0, t=inf, eta=[0.5, 1], l_0=[1, 2])  # these two vary together
    assert not caplog.messages
    curves = [{"l_0": l_0, "sigma_J2": noise} for l_0 in (1, 2) for noise in (0, 0.1)]
    er.run({"model": T, "parameters": {"t": inf}, "x": {"eta": [0.5, 1]}, "curves": curves})
    assert [each.partition(": changes nothing")[0][-3:] for each in caplog.messages] == ["l_0"]


def test_a_large_grid_is_not_sorted_in_search_of_idle_sweeps(monkeypatch):
    monkeypatch.setattr(Points, "combinations", None)
    er.theory(T, eta=np.linspace(0.1, 1, 10)[:, None], t=np.linspace(0, 900, 10), sigma_B2=0.2)
