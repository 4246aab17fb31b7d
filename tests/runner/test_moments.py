"""Moments that are summed task by task, against NumPy on all the runs at once."""

import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro.learning.observables import GENERALIZATION_ERROR, LENGTH, Overlaps
from ensemble_repro.runner.moments import Moments, summarise

INPUTS = {"eps_g": GENERALIZATION_ERROR, "l": LENGTH}


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
@pytest.mark.parametrize("cuts", [[], [1, 2, 50], [99]])
def test_a_formulas_error_allows_for_covariance_however_the_runs_are_split(scale, cuts):
    rng = np.random.default_rng(0)
    drift = np.linspace(0, 1, 100)  # so that the tasks' means differ
    l = 3 + drift + rng.random((2, 100))
    eps_g = l + 0.1 * rng.random((2, 100))
    blank = Overlaps(*np.zeros((len(Overlaps._fields), 2, 100)))
    overlaps = np.array(blank._replace(error=2 * scale * eps_g, l2=l**2))
    moments = Moments(2)
    for task in np.split(overlaps, cuts, axis=-1):
        moments.add(np.arange(2), task.shape[-1], summarise(task))
    mean, stderr = moments.estimate_formula(lambda of: of["eps_g"] - scale * of["l"], INPUTS)
    assert mean / scale == pytest.approx((eps_g - l).mean(axis=1), rel=1e-10)
    assert stderr / scale == pytest.approx((eps_g - l).std(axis=1, ddof=1) / 10, rel=1e-7)


def test_a_ratios_error_bar_is_its_scatter_between_seeds():
    given = {"eta": 0.5, "t": 3, "sigma_B2": 0.5, "N": 20, "define": {"ratio": "l*R/(1 - eps_g)"}}
    resources = er.Resources(jobs=1, cache=False)
    found = [
        er.simulate("time-domain", runs=100, seed=seed, resources=resources, **given)
        for seed in range(200)
    ]
    scatter = np.std([each.mean("ratio") for each in found], ddof=1)
    # The scatter of 200 means is known to 5%.
    assert np.mean([each.stderr("ratio") for each in found]) == pytest.approx(scatter, rel=0.15)


def test_one_run_gives_a_formula_no_error_bar():
    runs = er.simulate("time-domain", eta=1, t=1, N=10, runs=1, define={"twice": "2*eps_g"})
    assert runs.mean("twice") == 2 * runs.mean("eps_g") and np.isnan(runs.stderr("twice"))
