"""The theory of any rule, against an independent integration and the published results."""

from dataclasses import replace
from math import inf, pi, sqrt

import numpy as np
import pytest
from reference import random_teachers
from reference_rules import STEPS, Setup, integrate_rule, sampled_vote, schedules
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from ensemble_repro import InputError, theory
from ensemble_repro.learning.rules import RULES

T, E, SPACE = "time-domain", "ensemble-teachers", "space-domain"
SIGN_RULES = "hebb", "perceptron", "adatron"
SCHEDULES = schedules()
VARIED = {"K": 10, "R_B": 0.7, "q": 0.49}


@pytest.mark.parametrize("name", RULES)
def test_a_rules_averages_are_those_of_its_own_step(name):
    rule, (s_v, s_u, theta, phi) = RULES[name], (1.2, 0.7, 0.9, 0.8)
    rho, count = np.cos(theta), 200_000
    correlation = [[1, rho, rho], [rho, 1, np.cos(phi)], [rho, np.cos(phi), 1]]
    fields = np.random.default_rng(0).multivariate_normal([0, 0, 0], correlation, count)
    v, u, other = (fields * [s_v, s_u, s_u]).T
    f, f_other = (np.vectorize(rule.step)(v, each) for each in (u, other))
    assert np.array_equal(f, STEPS[name](v, u))
    alpha, f_u, gamma = rule.averages(s_v, s_u, theta)
    shared = rho * s_v * s_u
    beta = (f_u - alpha * shared) / s_u**2
    for sampled, claimed in [
        (f * v, alpha * s_v**2 + beta * shared),
        (f * u, f_u),
        (f * f, gamma),
        ((f - f_other) ** 2 / 2, rule.disagreement(s_v, s_u, theta, phi)),
    ]:
        allowed = 4.5 * sampled.std() / sqrt(count)
        assert abs(sampled.mean() - claimed) <= allowed
    assert abs(np.mean(f * f) - 1.05 * gamma) > 4.5 * np.std(f * f) / sqrt(count)


def random_case(model, rule, schedule, rng):
    """Every feature at once, as parameters, as a reference setup, and as the members' weights."""
    count, (sigma_A2, sigma_B2, sigma_J2) = int(rng.integers(2, 5)), 0.5 * rng.random(3)
    shared = {"rule": rule, "eta": rng.uniform(0.2, 1.5), "sigma_J2": sigma_J2}
    shared |= {"weight_decay": rng.choice([0, 0.3]), "l_0": rng.uniform(0.3, 2)}
    shared |= {"R_0": rng.uniform(-0.5, 0.9)}
    given, setup = shared | SCHEDULES[schedule][0], shared | SCHEDULES[schedule][1]
    t, t_end, weights = rng.random(), rng.uniform(1.5, 3), rng.random(count)
    if model == SPACE:
        own = bool(rng.integers(2))
        given |= {"t_end": t_end, "K": count, "examples": "own" if own else "shared"}
        setup = Setup(times=[t_end], sigma_B2=[sigma_B2], students=count, own_examples=own, **setup)
        return given | {"sigma_B2": sigma_B2}, setup, np.full(count, 1 / count), sigma_B2
    given |= {"t": t, "t_end": t_end, "weights": weights.tolist()}
    setup["times"] = np.linspace(t, t_end, count).tolist()
    if model == T:
        given |= {"K": count, "sigma_B2": sigma_B2}
        return given, Setup(sigma_B2=[sigma_B2], **setup), weights, sigma_B2
    (R, q), noises = random_teachers(rng, 3), rng.random(3)
    given |= {"K": 3, "R_B": R.tolist(), "q": q.tolist(), "sigma_B2": noises.tolist()}
    if rng.integers(2):
        R, q, noises = np.full(3, 0.7), 0.6 + 0.4 * np.eye(3), np.full(3, sigma_B2)
        given |= {"R_B": 0.7, "q": 0.6, "sigma_B2": sigma_B2}
    teachers = np.block([[np.ones((1, 1)), R[None]], [R[:, None], q]])
    given |= {"brothers": count, "sigma_A2": sigma_A2}
    return given, Setup(teachers=teachers, sigma_B2=noises, **setup), weights, sigma_A2


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("model", [T, E, SPACE])
def test_theory_solves_the_equations_of_the_whole_gram_matrix(model, rule, schedule):
    rng = np.random.default_rng(list(f"{model}{rule}{schedule}".encode()))
    given, setup, C, truth_noise = random_case(model, rule, schedule, rng)
    gram, found = integrate_rule(setup), theory(model, averaging="weights", **given)
    r, l2 = gram[0, 1:] @ C, C @ gram[1:, 1:] @ C
    if rule == "gradient":
        error = (1 - 2 * r + l2 + truth_noise + setup.sigma_J2) / 2
    else:
        error = np.arccos(r / sqrt((1 + truth_noise) * (l2 + setup.sigma_J2))) / pi
    wanted = {"eps_g": error, "l": sqrt(l2), "R_J" if model == E else "R": r / sqrt(l2)}
    if model != E:
        wanted["q"] = gram[1, -1] / sqrt(gram[1, 1] * gram[-1, -1])
    assert {name: found[name] for name in wanted} == pytest.approx(wanted, rel=1e-8)


@pytest.mark.parametrize("rule", SIGN_RULES)
@pytest.mark.parametrize("model", [T, E, SPACE])
def test_a_vote_is_the_sum_of_its_losing_orthants(model, rule):
    rng = np.random.default_rng(list(f"{model}{rule}".encode()))
    given, setup, C, truth_noise = random_case(model, rule, "cosine", rng)
    noisy = integrate_rule(setup) + np.diag([truth_noise] + [setup.sigma_J2] * len(C))
    error = 0
    for votes in np.ndindex(*[2] * len(C)):
        signs = np.array([1, *(2 * np.array(votes) - 1)])
        if lost := 1 - np.sign((signs[1:] @ C).round(12)):
            fields = multivariate_normal(cov=noisy * np.outer(signs, signs), seed=0, abseps=1e-5)
            error += lost * fields.cdf(np.zeros(len(signs)))
    assert theory(model, **given)["eps_g"] == pytest.approx(error, abs=2e-4)


@pytest.mark.parametrize("model", [T, SPACE])
def test_a_vote_of_64_matches_sampling(model):
    shared = {"rule": "perceptron", "eta": 1, "sigma_J2": 0.05}
    if model == T:
        times = np.linspace(0.1, 6.4, 64).tolist()
        gram = integrate_rule(Setup(times=times, sigma_B2=[0.1], **shared))
    else:
        pair = integrate_rule(Setup(times=[6.4], sigma_B2=[0.1], students=2, **shared))
        gram = pair[np.ix_(*[[0] + [1] * 64] * 2)]
        gram[1:, 1:] = pair[1, 2] + (pair[1, 1] - pair[1, 2]) * np.eye(64)
    sampled = sampled_vote(np.random.default_rng(0), gram, np.ones(64), 0.1, 0.05, 400_000)
    found = theory(model, K=64, t_end=6.4, sigma_B2=0.1, **shared)["eps_g"]
    assert found == pytest.approx(sampled, abs=4.5 * sqrt(sampled / 400_000))


def test_the_closed_forms_are_what_the_gradient_rules_averages_give(monkeypatch):
    given = {"eta": 1.2, "t": 2, "K": 3, "sigma_J2": 0.3, "weight_decay": 0.1, "R_0": 0.4}
    closed = theory(SPACE, **given)
    monkeypatch.setitem(RULES, "gradient", replace(RULES["gradient"], is_gradient=False))
    integrated = theory(SPACE, **given)
    assert [integrated[name] for name in "Rlq"] == pytest.approx([closed[n] for n in "Rlq"], 1e-9)


def test_small_errors_keep_their_relative_accuracy():
    t = 1e7
    hebb = np.arctan(sqrt(1 + t) / (sqrt(2 / pi) * t)) / pi
    assert theory(T, rule="hebb", eta=1, t=t)["eps_g"] == pytest.approx(hebb, rel=1e-9)
    # The next terms of AdaTron's series are smaller by ln(t)/t.
    assert theory(T, rule="adatron", eta=1, t=t)["eps_g"] == pytest.approx(1.5 / t, rel=2e-6)
    annealed = theory(T, eta=1, t=100, schedule="linear", tau=100)["eps_g"]
    assert annealed == pytest.approx(np.exp(-100 + 100 / 3), rel=1e-9, abs=0)


def test_adatron_keeps_its_direction_while_its_length_underflows():
    found = theory(T, rule="adatron", eta=1, sigma_B2=0.5, t=np.array([600, 1e7, inf]))
    assert found["l"].tolist() == [pytest.approx(0, abs=1e-6), 0, 0]
    for name in "eps_g", "R":
        assert found[name] == pytest.approx(found[name][0], rel=1e-9)


@pytest.mark.parametrize("rule", SIGN_RULES)
def test_a_start_of_no_length_is_the_limit_of_short_ones(rule):
    given = {
        "rule": rule,
        "eta": 0.7,
        "t": 1,
        "K": 2,
        "dt": 1,
        "sigma_J2": 0.1 * (rule == "adatron"),
    }
    assert theory(T, l_0=0, **given) == pytest.approx(theory(T, l_0=1e-9, **given), rel=1e-7)
    assert theory(T, l_0=0, **given | {"t": 0, "dt": 0}) == {"eps_g": 0.5, "R": 0, "l": 0, "q": 0}


def test_adatron_never_leaves_a_start_of_no_length_without_noise():
    assert theory(T, rule="adatron", eta=1, l_0=0, t=[5, inf])["eps_g"].tolist() == [0.5, 0.5]


def test_students_who_start_alike_and_have_no_noise_stay_alike():
    found = theory(SPACE, rule="perceptron", eta=1, l_0=0, K=[1, 5], t=1000, sigma_B2=0.3)
    assert found["q"][1] == pytest.approx(1, abs=1e-12)
    assert found["eps_g"][1] == pytest.approx(found["eps_g"][0], rel=1e-9)


@pytest.mark.parametrize("rule", SIGN_RULES)
def test_optimal_weights_of_a_sign_match_a_general_minimiser(rule):
    given = {"rule": rule, "eta": 1, "times": [0.3, 1, 2, 4], "sigma_B2": 0.4, "sigma_J2": 0.1}

    def error(weights):
        return theory(T, weights=weights, averaging="weights", **given)["eps_g"]

    best = minimize(lambda C: error((C / C.sum()).tolist()), np.ones(4), bounds=[(1e-9, 9)] * 4)
    assert best.fun - 1e-4 < error("optimal") <= best.fun + 1e-9 < error("uniform")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"weights": "optimal"}, "a vote has no optimal weights"),
        ({"K": 257}, "brothers in a vote is past the limit of 256"),
        ({"K": inf, "weights": {"ema": 0.5}}, "limit of a vote"),
        (
            {"K": inf, "rule": "adatron", "sigma_B2": 0.3, "averaging": "weights"},
            "first brothers outweigh",
        ),
        ({"schedule": "optimal"}, "only for the named rule gradient"),
    ],
)
def test_what_has_no_meaning_or_no_known_limit_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        theory(T, **{"rule": "perceptron", "eta": 1, "t": 1, "K": 3, "dt": 1} | given)


def test_hebb_under_ensemble_teachers_as_utsumi_miyoshi_and_okada_claim():
    falling = theory(E, rule="hebb", eta=0.5, t=np.geomspace(0.01, 1e4, 60), **VARIED)["eps_g"]
    assert (np.diff(falling) < 0).all()
    K, q = np.array([[3], [10]]), np.array([0.49, 0.8])
    for eta in 0.1, 3:
        steady = theory(E, rule="hebb", eta=eta, t=inf, K=K, R_B=0.7, q=q)
        assert steady["R_J"] == pytest.approx(0.7 / np.sqrt(q + (1 - q) / K), rel=1e-9)
    assert (np.diff(steady["eps_g"], axis=0) < 0).all() and (np.diff(steady["eps_g"]) > 0).all()


def test_the_perceptron_rule_under_ensemble_teachers_as_they_claim():
    t = np.append(np.arange(0.05, 400, 0.05), inf)

    def errors(**given):
        return theory(E, rule="perceptron", t=t, **VARIED | given)["eps_g"]

    usual = errors(eta=0.2)
    assert (usual.min(), t[usual.argmin()]) == pytest.approx((0.1946, 20.85), rel=3e-4)
    assert errors(eta=0.05).min() == pytest.approx(0.1410, abs=5e-5)
    assert errors(eta=0.2, K=3).min() > usual.min() < errors(eta=0.2, q=0.6).min()
    assert (np.diff(errors(eta=1)) < 1e-11).all()
    assert usual[-1] == pytest.approx(np.arccos(0.7) / pi, rel=1e-9)


def test_a_nonlinear_student_overshoots_and_its_brothers_gain_as_miyoshi_and_okada_claim():
    given, t = {"rule": "perceptron", "eta": 0.05, "sigma_B2": 0.2}, np.arange(1.0, 400)
    errors = theory(T, t=t, **given)["eps_g"]
    assert (errors.min(), t[errors.argmin()]) == pytest.approx((0.1432, 113), rel=4e-4)
    alone, many = theory(T, t=inf, dt=inf, K=[1, inf], **given)["eps_g"]
    assert (alone, many) == pytest.approx((0.1864, np.arctan(sqrt(0.2)) / pi), rel=3e-4)


def test_adatron_keeps_students_most_varied_as_miyoshi_hara_and_okada_claim():
    errors = theory(SPACE, rule=np.array(SIGN_RULES)[:, None], eta=1, t=50, K=[1, inf])["eps_g"]
    assert errors[:, 1] / errors[:, 0] == pytest.approx([0.990, 0.719, 0.611], abs=5e-4)


def test_the_errors_fall_as_biehl_and_riegler_found():
    t = 2000
    laws = [(2 * pi * t) ** -0.5, (2 / (3 * t)) ** (1 / 3) / pi, 3 / (2 * t)]
    assert theory(T, rule=SIGN_RULES, eta=1, t=t)["eps_g"] == pytest.approx(laws, rel=1e-3)


def test_many_brothers_let_a_perceptron_student_beat_its_teachers_for_good():
    given = {"rule": "perceptron", "eta": 1, "t": inf, "dt": 5, "averaging": "weights", **VARIED}
    found = theory(E, brothers=[1, inf], **given)
    assert found["eps_g"] == pytest.approx([0.253, 0.099], abs=5e-4)
    assert found["eps_B"] == pytest.approx(found["eps_g"][0])


@pytest.mark.parametrize("first", [1, 2])
def test_a_member_of_no_length_abstains_from_any_vote(first):
    given = {"rule": "hebb", "eta": 1, "l_0": 0}
    alone = theory(T, t=5, **given)["eps_g"]
    for times, weights in ([0, 5], [first, 1]), ([0, 5, 6], [first, 1, 0]):
        assert theory(T, times=times, weights=weights, **given)["eps_g"] == pytest.approx(
            alone, abs=2e-4
        )
