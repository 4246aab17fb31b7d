"""The direct engine on inputs with a spectrum, against literal runs in the inputs' own units."""

from math import inf

import numpy as np
import pytest
from reference_regression import Regression, every_step, literal_errors
from scipy.stats import ks_2samp

import ensemble_repro as er

RUNS, LEAST_P = 20_000, 1e-4
STEEP = {"N": 6, "eta": 0.7, "spectrum": 1.5, "teacher_spectrum": 0.5, "sigma_B2": 0.2}
STEEP |= {"sigma_J2": 0.3, "l_0": 0.7, "R_0": 0.4}
HEAVY = {"batch": 2, "weight_decay": 0.3, "momentum": 0.7}


def simulated(**given):
    return er.simulate("regression", runs=RUNS, resources=er.Resources(cache=False), **given)


@pytest.mark.parametrize("more", [{}, {"batch": 3, "weight_decay": 0.3}, {"momentum": 0.6}, HEAVY])
def test_weighted_brothers_have_the_literal_distribution(more):
    setup = Regression(**STEEP | more, factor=lambda t: 1 - t / 4)
    weights, steps = [0.2, 0.3, 0.7], [time * 6 // setup.batch for time in (0, 1, 3)]
    given = setup.parameters() | {"times": [0, 1, 3], "weights": weights}
    given |= {"schedule": "linear", "tau": 4}
    literal = literal_errors(setup, steps, np.array(weights), RUNS)
    assert ks_2samp(simulated(**given).values["eps_g"], literal).pvalue > LEAST_P
    flatter = simulated(**given | {"spectrum": 1.0}).values["eps_g"]
    assert ks_2samp(flatter, literal).pvalue < LEAST_P


@pytest.mark.parametrize("more", [{"batch": 2}, HEAVY])
def test_overlapping_averages_over_every_step_have_the_literal_distribution(more):
    setup = Regression(**STEEP, **more)
    firsts, lasts, ema_times = np.array([[0, 2, 4, 5], [6, 9, 4, 12], [inf, 1, inf, 0.5]])
    given = setup.parameters() | {"K": inf, "t": firsts / 3, "t_end": lasts / 3}
    ours = simulated(ema_time=ema_times, **given).values["eps_g"]
    for errors, first, last, ema_time in zip(ours, firsts, lasts, ema_times, strict=True):
        average = every_step(int(first), int(last), np.exp(-1 / 3 / ema_time))
        assert ks_2samp(errors, literal_errors(setup, *average, RUNS)).pvalue > LEAST_P


def test_momentum_gives_the_errors_that_pytorch_gave():
    """torch.optim.SGD 2.13 on 40,000 runs: the last student, and the mean of all 200 steps."""
    given = {"N": 20, "batch": 4, "spectrum": 1.5, "teacher_spectrum": 1, "sigma_B2": 0.1}
    given |= {"l_0": 0, "eta": 0.15, "momentum": 0.9, "t_end": 40}
    for K, theirs, their_error in (1, 0.06250, 5e-5), (inf, 0.052541, 4e-6):
        ours = er.simulate("regression", runs=2000, K=K, **given)
        assert abs(ours.mean("eps_g") - theirs) < 4 * np.hypot(ours.stderr("eps_g"), their_error)


def test_a_student_stops_with_its_rate_whatever_its_momentum():
    given = STEEP | HEAVY | {"schedule": "linear", "tau": 2, "t": np.array([1, 2, 5]), "runs": 3}
    moving, stopped, later = er.simulate("regression", **given).values["eps_g"]
    assert moving.tolist() != stopped.tolist() == later.tolist()


def test_a_rate_gives_the_same_runs_alone_and_among_others():
    given = STEEP | HEAVY | {"K": inf, "t_end": 3, "runs": 4}
    among = er.simulate("regression", **given | {"eta": np.array([0.3, 0.7, 50])}).values["eps_g"]
    assert among[1] == pytest.approx(er.simulate("regression", **given).values["eps_g"], rel=1e-12)


@pytest.mark.parametrize("brothers", [{"K": 3}, {"K": inf}])
def test_test_inputs_measure_the_exact_mean(brothers):
    given = STEEP | brothers | {"t_end": 2}
    runs = er.simulate("regression", runs=2000, test_inputs=20, **given)
    gap = runs.mean("eps_g") - er.theory("regression", **given)["eps_g"]
    assert abs(gap) < 4 * runs.stderr("eps_g")


def test_the_overlap_engine_refuses_a_spectrum():
    with pytest.raises(er.InputError, match="engine: overlap cannot follow"):
        er.simulate("regression", engine="overlap", t=1, **STEEP)
