"""The engines against each other, the exact mean and a plain NumPy version, at small N."""

from math import inf

import numpy as np
import pytest
from reference import plain_runs
from scipy.stats import ks_2samp

from ensemble_repro import InputError, Resources, simulate
from ensemble_repro.simulation import engines
from ensemble_repro.simulation.chi_square import chi_square
from ensemble_repro.spec.keywords import read_points
from ensemble_repro.theories.evaluate import expected_overlaps

T, E, SPACE = "time-domain", "ensemble-teachers", "space-domain"
FRESH = Resources(cache=False)
RUNS = 30_000
# Over the thousand or so comparisons of each kind here, a false alarm has a chance of 0.1%.
LEAST_P, MOST_Z = 1e-6, 4.9

NOISY = {"eta": 0.7, "sigma_B2": 0.2, "sigma_J2": 0.3, "t": np.array([0.5, 1.5])}
BROTHERS = NOISY | {"K": 3, "dt": 1}
TAUGHT = NOISY | {"R_B": 0.7, "q": 0.6, "brothers": 2, "dt": 1}
FLIPPED = TAUGHT | {"teachers": "sign-flip"}
UNEQUAL = TAUGHT | {"K": 3, "R_B": [0.9, 0.6, 0.5], "sigma_B2": [0, 0.1, 0.9]}
CASES = {
    "brothers, N=2": (T, BROTHERS | {"N": 2, "eta": 0.3}),
    "brothers, N=5": (T, BROTHERS | {"N": 5}),
    "brothers, N=10": (T, BROTHERS | {"N": 10, "weights": [0.2, 0, 1.1]}),
    "3 flipped teachers, N=2": (E, FLIPPED | {"N": 2, "K": 3, "eta": 0.3}),
    "3 flipped teachers, N=5": (E, FLIPPED | {"N": 5, "K": 3}),
    "4 flipped teachers at random, N=5": (E, FLIPPED | {"N": 5, "K": 4, "order": "random"}),
    "7 flipped teachers, N=5": (E, FLIPPED | {"N": 5, "K": 7}),
    "12 flipped teachers at random, N=10": (E, FLIPPED | {"N": 10, "K": 12, "order": "random"}),
    "7 identical teachers, N=5": (E, TAUGHT | {"N": 5, "K": 7, "q": 1}),
    "3 identical teachers, N=10": (E, TAUGHT | {"N": 10, "K": 3, "q": 1}),
    "unequal teachers, N=10": (E, UNEQUAL | {"N": 10}),
    "unequal teachers at random, N=5": (E, UNEQUAL | {"N": 5, "order": "random"}),
    "2 students, N=5": (SPACE, NOISY | {"N": 5, "K": 2}),
    "7 students, N=5": (SPACE, NOISY | {"N": 5, "K": 7}),
    "7 students, N=10": (SPACE, NOISY | {"N": 10, "K": 7}),
    "3 test inputs, N=5": (T, BROTHERS | {"N": 5, "test_inputs": 3}),
}


def sample(model, given, engine, runs=RUNS):
    seed = ["overlap", "direct"].index(engine)
    return simulate(model, runs=runs, seed=seed, engine=engine, resources=FRESH, **given).overlaps


def least_p(ours, theirs):
    """Rounded, so that overlaps that are constant do not differ in their last bits."""
    ours, theirs = (np.reshape(each, (-1, np.shape(each)[-1])).round(10) for each in (ours, theirs))
    return min(ks_2samp(a, b, method="asymp").pvalue for a, b in zip(ours, theirs, strict=True))


def most_z(overlaps, model, given):
    parameters = {name: value for name, value in given.items() if name != "test_inputs"}
    exact, runs = (
        np.array(expected_overlaps(*read_points(model, parameters)[:2])),
        np.array(overlaps),
    )
    stderr = runs.std(axis=-1) / runs.shape[-1] ** 0.5
    return (abs(runs.mean(axis=-1) - exact) / (stderr + 1e-12)).max()


@pytest.mark.parametrize("case", CASES)
def test_engines_agree_in_distribution_and_have_the_exact_mean(case):
    overlap, direct = (sample(*CASES[case], engine) for engine in ("overlap", "direct"))
    assert least_p(overlap, direct) > LEAST_P
    assert most_z(overlap, *CASES[case]) < MOST_Z
    assert most_z(direct, *CASES[case]) < MOST_Z


def test_engines_agree_when_old_axes_are_compacted():
    """Fifty legs need more axes than there is room for, while two brothers stay in use."""
    given = NOISY | {"N": 60, "t": 0.1, "K": 50, "dt": 0.02}
    overlap, direct = (sample(T, given, engine, 8000) for engine in ("overlap", "direct"))
    assert least_p(overlap, direct) > LEAST_P


@pytest.mark.parametrize("engine", ["overlap", "direct"])
def test_engines_agree_with_plain_numpy(engine):
    plain = plain_runs(np.random.default_rng(2), RUNS, 5, 0.7, (3, 8), R_B=0.7, K=2, noise=0.2)
    given = FLIPPED | {"N": 5, "K": 2, "q": 0.49, "t": 0.6, "sigma_J2": 0.2}
    ours = sample(E, given, engine)
    assert least_p([getattr(ours, name) for name in plain], list(plain.values())) > LEAST_P


def spoil_the_chi_square(monkeypatch, spoil):
    monkeypatch.setattr(engines, "chi_square", lambda freedom: spoil(chi_square(freedom)))


def its_mean(honest):
    return honest._replace(d=honest.freedom / 2, c=0.0)


def one_too_many(honest):
    return chi_square(honest.freedom + 1)


def test_the_distribution_test_rejects_a_chi_square_replaced_by_its_mean(monkeypatch):
    case = CASES["brothers, N=5"]
    direct = sample(*case, "direct")
    spoil_the_chi_square(monkeypatch, its_mean)
    assert least_p(sample(*case, "overlap"), direct) < LEAST_P


def test_both_tests_reject_a_chi_square_of_the_wrong_size(monkeypatch):
    case = CASES["7 students, N=10"]
    direct = sample(*case, "direct")
    spoil_the_chi_square(monkeypatch, one_too_many)
    wrong = sample(*case, "overlap")
    assert least_p(wrong.Q, direct.Q) < LEAST_P
    assert most_z(wrong, *case) > MOST_Z


def test_binary_inputs_have_their_own_exact_mean():
    given = UNEQUAL | {"N": 6, "inputs": "binary", "test_inputs": 5}
    overlaps = sample(E, given, "direct")
    assert most_z(overlaps, E, given) < MOST_Z
    assert most_z(overlaps, E, given | {"inputs": "gaussian"}) > MOST_Z


def test_the_overlap_engine_refuses_binary_inputs():
    with pytest.raises(InputError, match=r"exact only for Gaussian.*engine: direct"):
        simulate(T, eta=1, t=1, inputs="binary")


def test_scatter_falls_as_one_over_root_N():
    sizes = np.array([100, 400, 1600])
    runs = simulate(T, runs=2000, resources=FRESH, **NOISY | {"N": sizes, "t": 1})
    slope = np.polyfit(np.log(sizes), np.log(runs.stderr("eps_g")), 1)[0]
    assert slope == pytest.approx(-0.5, abs=0.04)


@pytest.mark.parametrize("engine", ["overlap", "direct"])
def test_a_tiny_error_is_simulated_to_its_own_precision(engine):
    found = simulate(T, eta=1, t=[100, 2000], N=300, runs=1, engine=engine).values["eps_g"]
    assert np.log(found[0, 0]) == pytest.approx(-100, abs=4)
    assert found[1, 0] == 0


@pytest.mark.parametrize("engine", ["overlap", "direct"])
def test_overflow_is_infinite_and_leaves_other_rates_alone(engine):
    given = {"t": 400, "N": 20, "K": 2, "dt": 1, "runs": 2, "engine": engine, "sigma_B2": 0.1}
    both = simulate(T, eta=[1, 4], test_inputs=10, **given)
    assert [both.mean(name)[1] for name in ("eps_g", "l", "R")] == [inf, inf, 0]
    assert both.mean("eps_g")[0] == simulate(T, eta=1, test_inputs=10, **given).mean("eps_g")
