import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

import ensemble_repro as er
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.spec import catalog
from ensemble_repro.spec.load import find

TEACHERS = {"eta": 1, "t": 1, "K": 3, "R_B": 0.7, "q": 0.6}


def test_arrays_broadcast_and_runs_come_last():
    given = {"eta": np.array([[0.5], [1.0]]), "t": [1, 2, 3], "sigma_J2": 0.1}
    theory, runs = er.theory("time-domain", **given), er.simulate("time-domain", runs=20, **given)
    assert theory["R"].shape == (2, 3) and runs.values["R"].shape == (2, 3, 20)
    assert (abs(runs.mean("R") - theory["R"]) < 6 * runs.stderr("R")).all()


def test_finite_N_gives_only_what_is_known():
    assert set(er.theory("ensemble-teachers", N=10, **TEACHERS)) == {"eps_g", "eps_B"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"eta": np.array([1, np.nan])}, "eta: .*not a number"),
        ({"t": np.array([1, -1, np.inf])}, "t: -1.0 is out of range"),
        ({"K": np.array([2, 2.5, 3])}, "K: 2.5 is not whole"),
        ({"K": np.inf, "N": 10}, "N: no exact mean is known"),
        ({"K": True}, "K: True is not a number"),
        ({"eta": np.ones(2), "t": np.ones(3)}, "do not broadcast"),
        ({"R_B": np.array([0.7, 0.6, 0.5])}, r"R_B: .*tolist\(\)"),
        ({"q": np.eye(3)}, r"q: .*tolist\(\)"),
        ({"sigma_b": 1}, "did you mean sigma_B2"),
        ({"eta": np.ones((10**5, 1)), "t": np.ones(10**5)}, "past the limit"),
    ],
)
def test_wrong_arguments_raise_an_input_error(given, message):
    with pytest.raises(er.InputError, match=message):
        er.theory("ensemble-teachers", **TEACHERS | given)


def test_rows_are_selected_by_names_that_exist():
    result = er.run({"model": "time-domain", "x": {"eta": np.array([0.5, 1])}}, t=1)
    assert result.rows(source="Theory", η=1)["value"] == pytest.approx(np.exp(-1))
    for wrong in {"observable": "epsg"}, {"etta": 1}:
        with pytest.raises(er.InputError, match="did you mean"):
            result.rows(**wrong)


def test_a_notebook_shows_a_result_as_its_figure_and_one_line():
    result = er.run({"model": "time-domain", "x": {"eta": [0.5, 1]}}, t=1)
    shown, saved = io.BytesIO(result._repr_png_()[0]), er.save(result, formats=["png"])[0]
    assert np.array_equal(imread(shown), imread(saved))
    assert repr(result) == "<Result figure_t=1: 2 rows of eps_g>"


def test_global_state_is_left_alone():
    script = """
import sys, matplotlib, numpy as np, ensemble_repro as er
matplotlib.rcParams["font.size"] = 33
def state():
    return dict(dict.items(matplotlib.rcParams)), np.random.get_state()[1].tolist(), np.geterr()
before = state()
result = er.run("time-domain/fig4", N=20, runs=2)
er.save(result, formats=["png"])
from matplotlib.figure import Figure
er.draw(result, Figure().subplots())
assert state() == before and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_chosen_rate_and_weights_reach_the_user(repro):
    given = {"t": 2, "K": 40, "dt": 0.1, "sigma_B2": 0.5}
    best = er.theory("time-domain", eta="optimal", weights="optimal", **given)
    eta, weights = best["chosen_eta"], best["chosen_weights"]
    fixed = er.theory("time-domain", eta=eta, weights=weights, **given)
    assert fixed["eps_g"] == pytest.approx(best["eps_g"], rel=1e-12) and "eta" not in fixed
    runs = er.simulate("time-domain", eta="optimal", weights="optimal", N=20, runs=2, **given)
    assert (runs.chosen_eta, runs.chosen_weights) == (eta, pytest.approx(weights))
    typed = [f"{name}={value}" for name, value in given.items()]
    point = "eval", "time-domain", *typed, "weights=optimal"
    found = json.loads(repro(*point, "eta=optimal", "--json").stdout)
    assert (found["chosen_eta"], tuple(found["chosen_weights"])) == (eta, weights)
    assert re.search(rf"chosen_eta +{eta:.10g}", repro(*point, "eta=optimal").stdout)
    assert f"\noptimal,{eta:.10g}," in repro(*point, "eta=1,optimal", "--table", "csv").stdout
    spec = {"model": "time-domain", "x": {"t": [2]}, "simulation": {"N": 20, "runs": 2}}
    spec["curves"] = [{"eta": 1}, {"eta": "optimal", "weights": "optimal"}]
    table = er.load(er.save(er.run(spec, **given), formats=[])[0]).table
    assert table["chosen_eta"] == pytest.approx([np.nan, eta] * 2, nan_ok=True)
    assert [cell and json.loads(cell) for cell in table["chosen_weights"]] == [
        *("", pytest.approx(weights)) * 2
    ]


def test_a_call_chooses_the_rate_anew_unless_it_is_kept():
    given = {"t": 2, "dt": 1, "sigma_B2": 0.5}
    define = {"anew": "eps_g(K=1)", "kept": "eps_g(K=1, eta=eta)", "twice": "2*eta"}
    found = er.theory("time-domain", eta="optimal", K=4, define=define, **given)
    assert found["anew"] == er.theory("time-domain", eta="optimal", **given)["eps_g"]
    assert found["kept"] == er.theory("time-domain", eta=found["twice"] / 2, **given)["eps_g"]


def test_a_committee_gives_its_matrices():
    given = {"eta": 1, "t": [0, 1], "K": 3, "M": 2, "R_0": [0.1, 0.5, 0.9]}
    theory = er.theory("committee", **given)
    assert theory["R_matrix"][0] == pytest.approx(np.array([[0.1, 0], [0, 0.5], [0.9, 0]]))
    runs = er.simulate("committee", runs=16, define={"twice": "2*eps_g"}, **given)
    for name, shape in ("R_matrix", (2, 3, 2)), ("Q_matrix", (2, 3, 3)):
        assert theory[name].shape == runs.values[name].shape[:-1] == shape
        assert (abs(runs.mean(name) - theory[name]) < 6 * runs.stderr(name)).all()
    with pytest.raises(er.InputError, match="no exact mean is known"):
        er.theory("committee", N=10, **given)


def test_a_parameter_that_affects_no_point_is_named(repro, write_spec, caplog):
    def warnings(action, *arguments, **given):
        caplog.clear()
        action(*arguments, **given)
        return caplog.messages

    idle = "dt: has no effect at any point: there is only one brother"
    assert warnings(er.theory, "ensemble-teachers", dt=3, **TEACHERS) == [idle]
    assert warnings(repro, "eval", "time-domain", "eta=1", "t=1", "dt=1,2") == [idle]
    alone = write_spec("K: 2", "K: 1")
    assert warnings(er.run, alone, theory_only=True)[0].endswith(f":5: parameters.{idle}")
    assert len(warnings(er.run, "ensemble-teachers/fig4", theory_only=True, dt=3)) == 1
    for harmless in {"dt": 0}, {"K": [1, 2]}, {"sigma_J2": "dt/2"}:
        assert not warnings(er.run, alone, theory_only=True, **harmless)
    assert not warnings(er.theory, "time-domain", eta=1, t=1, dt=1, define={"a": "eps_g(K=2)"})
    for name in catalog.bundled():
        assert not warnings(Experiment, *find([name]))


@pytest.mark.parametrize("name", ["eta", "rate", "epsg"])
def test_the_mean_of_what_no_run_measures_is_refused(name):
    runs = er.simulate("time-domain", eta=1, t=1, N=10, runs=2)
    with pytest.raises(er.InputError, match=r"is not measured in these runs; .*eps_g"):
        runs.mean(name)


def test_an_array_under_variables_is_refused_with_the_mend():
    with pytest.raises(er.InputError, match="sweep it as you would a parameter"):
        er.theory("time-domain", eta=1, t="a", variables={"a": np.array([1.0, 2.0])})
