"""The formulas against the papers' differential equations, and against the stepped means."""

from math import exp, inf, sqrt

import numpy as np
import pytest
from keywords import read_points
from reference import Problem, integrate, random_teachers, step_the_means

from ensemble_repro import theory
from ensemble_repro.predictions import expected_overlaps

T, E, SPACE = "time-domain", "ensemble-teachers", "space-domain"
NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.3}
RATES = [0, 1e-9, 0.37, 1, 1.6, 2 - 1e-9, 2, 2 + 1e-9, 2.4, -0.2]


def random_case(model, rng, eta):
    """The same random setup, as the library's parameters and as a reference problem."""
    count, (sigma_A2, sigma_B2, sigma_J2) = int(rng.integers(1, 5)), rng.random(3)
    weights = rng.random(count).tolist()
    given = {"eta": eta, "sigma_B2": sigma_B2, "sigma_J2": sigma_J2}
    one = {"sigma_B2": [sigma_B2], "sigma_A2": sigma_B2, "sigma_J2": sigma_J2}
    if model == T:
        times = np.sort(4 * rng.random(count)).tolist()
        return given | {"times": times, "weights": weights}, Problem(eta, times, weights, **one)
    t, dt = 2 * rng.random(), rng.random()
    if model == SPACE:
        return given | {"t": t, "K": count}, Problem(eta, [t], [1], students=count, **one)
    K = int(rng.integers(1, 6))
    (R, q), noises = random_teachers(rng, K), rng.random(K)
    given |= {"K": K, "R_B": R.tolist(), "q": q.tolist(), "sigma_B2": noises.tolist()}
    given |= {"sigma_A2": sigma_A2, "t": t, "dt": dt, "brothers": count, "weights": weights}
    times = [t + k * dt for k in range(count)]
    return given, Problem(eta, times, weights, R, q, noises, sigma_J2, sigma_A2)


def assert_overlaps(model, given, wanted):
    found = expected_overlaps(*read_points(model, given))
    for name, value in wanted.items():
        assert getattr(found, name)[0] == pytest.approx(value, rel=1e-9, abs=1e-10), name


@pytest.mark.parametrize("model", [T, E, SPACE])
@pytest.mark.parametrize("eta", RATES)
def test_theory_solves_the_differential_equations(model, eta):
    rng = np.random.default_rng(RATES.index(eta))
    for rate in eta, eta, 2.2 * rng.random():
        given, problem = random_case(model, rng, rate)
        assert_overlaps(model, given, integrate(problem))


@pytest.mark.parametrize("model", [T, E, SPACE])
@pytest.mark.parametrize("N", [2, 3, 10, 37])
def test_exact_mean_follows_the_recursion(model, N):
    rng = np.random.default_rng(N)
    for eta in 0, 1, 2 * N / (N + 2), 1.9, -0.2, *(1.9 * rng.random(5)):
        given, problem = random_case(model, rng, eta)
        options = {"inputs": str(rng.choice(["gaussian", "binary"]))}
        if model == E:
            options["order"] = str(rng.choice(["in-turn", "in-turn", "random"]))
        assert_overlaps(model, given | options | {"N": N}, step_the_means(problem, N, **options))


def test_observables_are_the_papers_own():
    given, problem = random_case(E, np.random.default_rng(0), 0.7)
    wanted, found = integrate(problem), theory(E, **given)
    length = sqrt(wanted["l2"])
    teacher = np.mean(1 - problem.R + (problem.sigma_A2 + problem.sigma_B2) / 2)
    expected = [wanted["error"] / 2, wanted["r"] / length, length, wanted["r_B"] / length, teacher]
    assert [found[name] for name in ("eps_g", "R_J", "l", "R_BJ", "eps_B")] == pytest.approx(
        expected
    )


def test_averaged_weights_carry_one_noise():
    given = {"eta": 1, "t": 2, "K": 4, "dt": 1, **NOISY}
    extra = theory(T, averaging="weights", **given)["eps_g"] - theory(T, **given)["eps_g"]
    assert extra == pytest.approx(0.3 * (1 - 1 / 4) / 2)


def test_a_tiny_error_keeps_its_precision():
    assert theory(T, eta=1, t=40)["eps_g"] == pytest.approx(exp(-40), rel=1e-12, abs=0)
    pair = (exp(-40) + 3 * exp(-41)) / 4
    assert theory(T, eta=1, t=40, K=2, dt=1)["eps_g"] == pytest.approx(pair, rel=1e-12, abs=0)
    stepped = (1 - 1 / 1000 + 2 / 1000**2) ** 40_000
    assert theory(T, eta=1, t=40, N=1000)["eps_g"] == pytest.approx(stepped, rel=1e-9, abs=0)


def test_finite_size_bias_is_of_order_one_over_N():
    sizes = np.array([1e3, 1e4, 1e5, 1e6])
    given = {"eta": 1.5, "t": 3, "K": 3, "R_B": 0.7, "q": 0.6, **NOISY}
    bias = theory(E, N=sizes, **given)["eps_g"] - theory(E, **given)["eps_g"]
    assert np.polyfit(np.log(sizes), np.log(bias), 1)[0] == pytest.approx(-1, abs=0.01)


def test_a_small_system_is_unstable_before_two():
    steady = theory(T, eta=np.array([1.5, 1.81, 1.82]), t=inf, sigma_J2=1, N=20)["eps_g"]
    assert 2 * steady[0] - 1 == pytest.approx(1.5 / (2 - 1.5 * 1.1))
    assert np.isfinite(steady[1]) and steady[2] == inf


@pytest.mark.parametrize("eta", [0, 0.5, 1.5, 2])
@pytest.mark.parametrize("weights", ["uniform", {"ema": 0.6}])
@pytest.mark.parametrize("dt", [0, 0.8])
def test_infinitely_many_brothers_are_the_limit_of_many(eta, weights, dt):
    given = {"eta": eta, "t": 1, "dt": dt, "weights": weights, **NOISY}
    endless, many = (theory(T, K=K, **given)["eps_g"] for K in (inf, 100_000))
    assert many > 1e4 if endless == inf else many == pytest.approx(endless, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "given", "name"),
    [
        (T, {"K": 3, "dt": 1}, "t"),
        (T, {"K": 3, "t": 1}, "dt"),
        (SPACE, {"t": 2}, "K"),
        (SPACE, {"K": 3}, "t"),
        (E, {"t": 2, "R_B": 0.7, "q": 0.6}, "K"),
        (E, {"K": 3, "R_B": 0.7, "q": 0.6, "brothers": 2, "dt": 1}, "t"),
    ],
)
@pytest.mark.parametrize("eta", [0, 0.4, 1.7])
def test_infinity_is_the_limit_of_large_values(model, given, name, eta):
    limit, large = (theory(model, eta=eta, **given, **NOISY, **{name: v}) for v in (inf, 1e11))
    # Squared, since the mean of K untrained students has the length K^(−1/2).
    assert np.square([*limit.values()]) == pytest.approx(np.square([*large.values()]), abs=1e-9)


@pytest.mark.parametrize("eta", [2, 2.001, 3, -0.5])
@pytest.mark.parametrize(("model", "given"), [(T, {"K": 2, "dt": 0.5}), (SPACE, {"K": 3})])
def test_divergence_is_infinite_and_keeps_the_cosine_of_members(eta, model, given):
    found = theory(model, eta=eta, t=inf, **given, **NOISY)
    assert (found["eps_g"], found["l"], found["R"]) == (inf, inf, 0)
    late = 1e9 if eta == 2 else 100 / (eta * (eta - 2))
    assert found["q"] == pytest.approx(theory(model, eta=eta, t=late, **given, **NOISY)["q"])


def test_a_student_at_the_teacher_stays_there_even_at_a_negative_rate():
    found = theory(T, eta=-0.2, R_0=1, t=0, K=2, dt=1e4)
    assert found == {"eps_g": 0, "R": 1, "l": 1, "q": 1}


def test_students_who_diverge_despite_weight_decay_keep_their_cosine():
    given = {"eta": 3, "K": 3, "weight_decay": 0.3, "R_0": -0.5, **NOISY}
    late, limit = theory(SPACE, t=[100, inf], **given)["q"]
    assert limit == pytest.approx(late)


@pytest.mark.parametrize("weights", ["uniform", {"ema": 0.5}, {"ema": 0}])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_no_corner_gives_nan(weights, noise):
    times = [0, 1, 1e4, inf]
    eta, t, dt, K = np.meshgrid([-1, 0, 1, 2, 2.5, 50], times, times, [1, 3, inf])
    given = {"eta": eta, "t": t, "dt": dt, "weights": weights, "sigma_J2": noise}
    teachers = {"K": 2, "R_B": 0, "q": -1, "brothers": K}
    for found in theory(T, K=K, **given), theory(E, **teachers, **given):
        assert not any(np.isnan(values).any() for values in found.values())


def test_arrays_give_what_single_points_do():
    rng = np.random.default_rng(1)
    arrays = {
        "eta": 1.5 * rng.random(12),
        "t": 3 * rng.random(12),
        "K": rng.integers(1, 4, 12),
        "q": rng.uniform(0.5, 1, 12),
        "brothers": rng.integers(1, 3, 12),
        "N": rng.choice([10, 25, inf], 12),
        "sigma_B2": rng.random(12),
        "weights": rng.choice(["uniform", "optimal"], 12),
    }
    together = theory(E, R_B=0.7, dt=0.5, **arrays)["eps_g"]
    singles = [{name: array[i].item() for name, array in arrays.items()} for i in range(12)]
    assert together == pytest.approx([theory(E, R_B=0.7, dt=0.5, **s)["eps_g"] for s in singles])


def test_the_mean_of_endless_students_keeps_its_digits_beside_their_own_noise():
    given = {"K": inf, "sigma_J2": 0.3, "examples": "shared"}
    found = theory("space-domain", eta=1, t=100, **given)["eps_g"]
    assert found == pytest.approx(exp(-100) / 2, rel=1e-12, abs=0)
