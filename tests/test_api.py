import io
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

import ensemble_repro as er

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
        ({"K": np.inf, "N": 10}, "K: cannot be infinite at a finite N"),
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
