"""Every two theories that must agree, on edge cases drawn at random."""

from math import inf

import numpy as np
import pytest
from keywords import read_points

from ensemble_repro import theory
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories.linear.theory import CLOSED_FORMS, EXACT_MEAN, STEPPED_MEAN
from ensemble_repro.theories.one_unit.theory import ONE_UNIT

T, E, SPACE = "time-domain", "ensemble-teachers", "space-domain"
SEEDS = range(4)
CASES = 60  # for each seed


def pick(rng, *options):
    return options[rng.integers(len(options))]


def edge_case(rng, model, times, counts):
    """Draw parameters, each of which is often at a value where some term vanishes or diverges."""
    given = {
        "eta": pick(rng, 0, 1e-4, 0.3, 1, 1.7, 2, 2.5, -0.2),
        "l_0": pick(rng, 0, 0, 1, 2.3),
        "R_0": pick(rng, 0, 1, -1, 0.4),
        "sigma_B2": pick(rng, 0, 0.3),
        "sigma_J2": pick(rng, 0, 0.2),
        "weight_decay": pick(rng, 0, 0, 0.25),
        "averaging": pick(rng, "outputs", "weights"),
    }
    if model == SPACE:
        students = {"K": pick(rng, *counts), "examples": pick(rng, "shared", "own")}
        return given | students | {"t": pick(rng, *times)}
    count = pick(rng, *counts)
    given |= pick(
        rng,
        {"t": pick(rng, *times), "dt": pick(rng, *times)},
        {"t_end": pick(rng, *times)},
        {"t": 0, "t_end": pick(rng, *times)},
    )
    given |= pick(rng, {}, {"weights": {"ema": pick(rng, 0, 0.5)}}, {"ema_time": 1.5})
    if model == T:
        return given | {"K": count}
    teachers = pick(
        rng, {"K": 1, "R_B": 0.7}, {"K": 2, "R_B": 0, "q": -1}, {"K": 3, "R_B": 0.7, "q": 0.6}
    )
    return given | teachers | {"brothers": count, "order": pick(rng, "in-turn", "random")}


def overlaps_by(answering, model, given):
    model, points = read_points(model, given)
    [(_, ensemble)] = model.ensembles(points)
    with np.errstate(all="ignore"):
        found = answering.overlaps(ensemble, ensemble.brothers.given_weights())
    return model, Overlaps(*np.broadcast_arrays(*found))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_closed_forms_are_the_integrated_theory(seed):
    rng = np.random.default_rng(seed)
    for _ in range(CASES):
        name = pick(rng, T, E, SPACE)
        given = edge_case(rng, name, (0, 0, 0.7, 3, inf), (1, 2, 3, 7, inf))
        model, closed = overlaps_by(CLOSED_FORMS, name, given)
        integrated = overlaps_by(ONE_UNIT, name, given)[1]
        for key, each in model.measured.items():
            wanted = pytest.approx(each.of(integrated), rel=1e-6, abs=1e-7)
            assert each.of(closed) == wanted, (key, name, given)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_exact_mean_is_the_stepped_one(seed):
    rng = np.random.default_rng(seed)
    for _ in range(CASES):
        name = pick(rng, T, E, SPACE)
        given = edge_case(rng, name, (0, 0.04, 0.7, 3), (1, 2, 3, 7))
        given |= {"N": pick(rng, 4, 11), "inputs": pick(rng, "gaussian", "binary")}
        exact, stepped = (overlaps_by(each, name, given)[1] for each in (EXACT_MEAN, STEPPED_MEAN))
        assert np.array(exact) == pytest.approx(np.array(stepped), rel=1e-10, abs=1e-12), given


@pytest.mark.parametrize("seed", SEEDS)
def test_regression_on_a_flat_spectrum_is_the_time_domain(seed):
    rng = np.random.default_rng(seed)
    for _ in range(CASES // 2):
        schedule = pick(rng, {}, {}, {"schedule": "cosine", "tau": 2}, {"schedule": "min(t, 1)"})
        times = (0, 0.04, 0.7, 3) if schedule else (0, 0.04, 0.7, 3, inf)
        given = edge_case(rng, T, times, (1, 2, 7)) | schedule | {"N": pick(rng, 4, 11)}
        given["eta"] = abs(given["eta"])
        if given.get("t_end", inf) < inf:
            given["K"] = pick(rng, given["K"], inf)
        wanted = pytest.approx(theory(T, **given)["eps_g"], rel=1e-9, abs=1e-13)
        assert theory("regression", **given)["eps_g"] == wanted, given


@pytest.mark.parametrize("K", [2, 3, 7])
def test_a_student_of_no_length_has_no_direction(K):
    found = theory(T, eta=0.3, l_0=0, t=0, K=K, dt=[0, 1, 2])
    assert found["q"].tolist() == [0, 0, 0] and found["R"][0] == found["l"][0] == 0


@pytest.mark.parametrize("order", ["in-turn", "random"])
@pytest.mark.parametrize("inputs", ["gaussian", "binary"])
@pytest.mark.parametrize("ema_time", [inf, 0.8])
def test_a_running_average_is_a_brother_after_every_step(order, inputs, ema_time, monkeypatch):
    monkeypatch.setattr("ensemble_repro.theories.linear.stepped.NUMBERS_AT_ONCE", 50)
    given = {"eta": 0.9, "K": 3, "R_B": [0.9, 0.5, 0.6], "q": "independent", "N": 10, "R_0": 0.3}
    given |= {"sigma_B2": [0, 1, 0.2], "sigma_J2": 0.2, "weight_decay": 0.1, "t_end": 4}
    given |= {"order": order, "inputs": inputs, "ema_time": ema_time}
    for start, count in ({}, 40), ({"t": 0}, 41), ({"t": 2.5}, 16), ({"t": 4}, 1):
        running = overlaps_by(STEPPED_MEAN, E, given | start | {"brothers": inf})[1]
        listed = overlaps_by(EXACT_MEAN, E, given | start | {"brothers": count})[1]
        assert np.array(running) == pytest.approx(np.array(listed), rel=1e-11)
