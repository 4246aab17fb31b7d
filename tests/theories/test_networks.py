"""The theory of committees, against an independent integration and the published results."""

from math import asin, inf, pi, sqrt

import numpy as np
import pytest
from reference_rules import Setup, integrate_committee, schedules, two

from ensemble_repro import InputError, theory
from ensemble_repro.learning import machines
from ensemble_repro.learning.rules import committee
from ensemble_repro.learning.rules.committee import mean_steps, step_product

SCHEDULES = schedules()


def errors(**given):
    return theory("committee", **given)["eps_g"]


def test_the_averages_are_those_of_the_rules_own_step():
    rng, rule, count = np.random.default_rng(0), committee.RULE, 100_000
    vectors = rng.standard_normal((4, 3)) * 0.7
    fields = vectors @ rng.standard_normal((3, count))
    outputs = np.vectorize(machines.activation)(fields)
    v = outputs[2:].sum(axis=0) + sqrt(0.3) * rng.standard_normal(count)
    f = rule.step(v, outputs[:2].sum(axis=0)) * np.vectorize(machines.slope)(fields[:2])
    C, pairs = vectors @ vectors.T, (np.array([0, 0, 1]), np.array([0, 1, 1]))
    products = np.array([step_product(C, 2, 0.3, i, k) for i, k in zip(*pairs, strict=True)])
    for sampled, claimed in (
        (f[:, None] * fields, mean_steps(C, 2) @ C),
        (f[pairs[0]] * f[pairs[1]], products),
    ):
        allowed = 4.5 * sampled.std(axis=-1) / sqrt(count)
        assert (abs(sampled.mean(axis=-1) - claimed) < allowed).all()
        assert (abs(sampled.mean(axis=-1) - 1.1 * claimed) > allowed).any()


@pytest.mark.parametrize(
    ("K", "M", "schedule", "start"),
    [
        (1, 1, "constant", {}),
        (2, 2, "power", {"R_0": 0.3}),
        (3, 2, "knots", {"R_0": -0.4, "l_0": 0.5, "weight_decay": 0.2}),
        (2, 5, "cosine", {"R_0": 0.5, "l_0": 2}),
        (5, 3, "linear", {"R_0": 1}),
        (3, 2, "constant", {"l_0": 0}),
        (4, 2, "constant", {"R_0": [0.5, 0.2, 0, 0]}),
    ],
)
def test_theory_solves_the_equations_of_every_overlap(K, M, schedule, start):
    shared, C = {"eta": 1.3, "sigma_J2": 0.1, **start}, np.array([0.2, 0.5, 0.4])
    setup = Setup("", times=[0.5, 2, 3.5], sigma_B2=[0.2], **shared, **SCHEDULES[schedule][1])
    gram = integrate_committee(setup, K, M)
    given = shared | SCHEDULES[schedule][0] | {"K": K, "M": M, "sigma_B2": 0.2}
    given |= {"t": 0.5, "dt": 1.5, "brothers": 3, "weights": C.tolist()}
    signs = np.concatenate([np.ones(M), -C.repeat(K)])
    assert errors(**given) == pytest.approx(
        (signs @ two(gram) @ signs + 0.2 + 0.1 * C @ C) / 2, 1e-8
    )
    blend = np.block([[np.eye(M), np.zeros((M, 3 * K))], [np.zeros((K, M)), np.kron(C, np.eye(K))]])
    mean, signs = blend @ gram @ blend.T, np.array([1] * M + [-1] * K)
    R, Q = mean[M:, :M], mean[M:, M:]
    found = theory("committee", averaging="weights", **given)
    wanted = {
        "eps_g": (signs @ two(mean) @ signs + 0.3) / 2,
        "l": sqrt(Q.diagonal().mean()),
        "R": (R / np.sqrt(Q.diagonal())[:, None]).max(axis=0).mean(),
    }
    assert {name: found[name] for name in wanted} == pytest.approx(wanted, rel=1e-8)


@pytest.mark.parametrize(("K", "eta", "start"), [(2, 2, {}), (16, 0.2, {}), (3, 1, {"l_0": 0})])
def test_a_symmetric_start_stays_on_the_plateau(K, eta, start):
    plateau = errors(K=K, M=K, eta=eta, t=[2000, 1e7, inf], **start)
    assert plateau == pytest.approx(plateau[0], rel=1e-6) and plateau[0] > 0.01


def test_the_least_asymmetry_leaves_the_plateau_after_its_logarithm():
    t, cosines = np.arange(0, 1000, 0.5), np.array([[1e-3], [1e-6], [1e-9]])
    escapes = t[(errors(K=2, M=2, eta=1, t=t, R_0=cosines) < 1e-3).argmax(axis=1)]
    assert (
        escapes[2] - escapes[1] == pytest.approx(escapes[1] - escapes[0], abs=1) and escapes[0] > 0
    )


def test_infinitely_many_brothers_up_to_an_end_are_the_limit_of_many():
    given = {"K": 2, "M": 2, "eta": 1, "R_0": 0.3, "sigma_B2": 0.2, "t": 2, "t_end": 6}
    few, many, endless = errors(brothers=[128, 256, inf], averaging="weights", **given)
    assert 2 * many - few == pytest.approx(endless, abs=1e-6)


def test_a_sweep_may_mix_an_average_over_time_with_one_over_no_time():
    given = {"K": 2, "M": 2, "eta": 1, "R_0": 0.3, "t_end": 6, "averaging": "weights"}
    alone = [errors(t=2, brothers=inf, **given), errors(**given)]
    assert errors(t=[2, 6], brothers=inf, **given) == pytest.approx(alone, rel=1e-9)


def test_brothers_infinitely_far_apart_are_the_limit_of_distant_ones():
    given = {"K": 2, "M": 2, "eta": 1, "R_0": 0.3, "sigma_B2": 0.2, "brothers": 3}
    assert errors(t=inf, dt=inf, **given) == pytest.approx(errors(t=1e4, dt=1e4, **given), 1e-8)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rule": "hebb"}, "no such parameter"),
        ({"K": 33}, "from 1 to 32"),
        ({"brothers": inf, "dt": 1}, "infinitely many committees"),
        ({"brothers": 2, "weights": "optimal"}, "not known for a committee"),
        ({"brothers": 600}, "past the limit of 1,024"),
        ({"eta": "optimal", "t": inf}, "can be told best"),
        ({"eta": "optimal", "K": 1, "M": 1, "t": 300}, "can be told best"),
        ({"eta": 30, "t": inf}, "finite time|lower the time"),
    ],
)
def test_what_is_not_known_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        errors(**{"K": 2, "M": 2, "eta": 1, "t": 1} | given)


def test_the_plateau_and_the_largest_rate_are_saad_and_sollas():
    plateau = errors(K=3, M=3, eta=[1e-3, 0.1, 0.3, 0.5, 0.7], t=inf)
    assert plateau[0] == pytest.approx(3 / pi * (pi / 6 - 3 * asin(1 / 6)), rel=2e-3)
    assert plateau[1:] == pytest.approx([0.0219, 0.0260, 0.0321, 0.0414], abs=5e-5)
    below, above = errors(K=3, M=3, eta=[1.619, 1.622], R_0=0.999, t=3e4)
    assert below < 1e-10 < 1e-5 < above


def test_one_unit_fails_above_the_rate_of_biehl_and_schwarze():
    below, above = errors(K=1, M=1, eta=pi * sqrt(5 / 3) * np.array([0.999, 1.001]), t=1e5)
    assert below < 1e-10 < 1e-5 < above


def test_the_final_error_grows_with_the_surplus_units_as_goldt_and_others_found():
    K, eta, noise = np.array([2, 3, 4, 6]), 0.02, 1e-4
    start = {"R_0": [1, 1, 0], "l_0": 0.1}
    excess = errors(K=K, M=2, eta=eta, sigma_B2=noise, t=5e4, **start) - noise / 2
    assert excess == pytest.approx(noise * eta * (K - 2 + 2 / sqrt(3)) / (2 * pi), rel=0.1)
