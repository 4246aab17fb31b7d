"""The engines against each other, the exact mean and a plain NumPy version, at small N."""

from math import inf

import numpy as np
import pytest
from comparing import COMMITTEE, ENGINES, FRESH, LEAST_P, MOST_Z, SPACE, E, T, least_p, sample
from keywords import read_points
from reference import plain_runs
from reference_rules import Setup, literal_runs, sampled_vote, schedules, two

from ensemble_repro import InputError, simulate, theory
from ensemble_repro.predictions import expected_overlaps
from ensemble_repro.simulation import engines
from ensemble_repro.simulation.chi_square import chi_square

RUNS = 20_000

NOISY = {"eta": 0.7, "sigma_B2": 0.2, "sigma_J2": 0.3, "t": np.array([0.5, 1.5])}
BROTHERS = NOISY | {"K": 3, "dt": 1}
TAUGHT = NOISY | {"R_B": 0.7, "q": 0.6, "brothers": 2, "dt": 1}
FLIPPED = TAUGHT | {"teachers": "sign-flip"}
UNEQUAL = TAUGHT | {"K": 3, "R_B": [0.9, 0.6, 0.5], "sigma_B2": [0, 0.1, 0.9]}
CASES = {
    "brothers, N=2": (T, BROTHERS | {"N": 2, "eta": 0.3}),
    "brothers, N=5": (T, BROTHERS | {"N": 5}),
    "brothers, N=10": (T, BROTHERS | {"N": 10, "weights": [0.2, 0, 1.1]}),
    "3 flipped teachers, N=5": (E, FLIPPED | {"N": 5, "K": 3}),
    "4 flipped teachers at random, N=5": (E, FLIPPED | {"N": 5, "K": 4, "order": "random"}),
    "7 flipped teachers, N=5": (E, FLIPPED | {"N": 5, "K": 7}),
    "7 identical teachers, N=5": (E, TAUGHT | {"N": 5, "K": 7, "q": 1}),
    "3 identical teachers, N=10": (E, TAUGHT | {"N": 10, "K": 3, "q": 1}),
    "unequal teachers, N=10": (E, UNEQUAL | {"N": 10}),
    "unequal teachers at random, N=5": (E, UNEQUAL | {"N": 5, "order": "random"}),
    "2 students, N=5": (SPACE, NOISY | {"N": 5, "K": 2}),
    "7 students, N=10": (SPACE, NOISY | {"N": 10, "K": 7}),
    "3 test inputs, N=5": (T, BROTHERS | {"N": 5, "test_inputs": 3}),
}


def most_z(overlaps, model, given):
    parameters = {name: value for name, value in given.items() if name != "test_inputs"}
    exact, runs = (
        np.array(expected_overlaps(*read_points(model, parameters))),
        np.array(overlaps),
    )
    stderr = runs.std(axis=-1) / runs.shape[-1] ** 0.5
    return (abs(runs.mean(axis=-1) - exact.reshape(stderr.shape)) / (stderr + 1e-12)).max()


@pytest.mark.parametrize("case", CASES)
def test_engines_agree_in_distribution_and_have_the_exact_mean(case):
    runs = 4000 if "test inputs" in case else RUNS
    overlap, direct = (sample(*CASES[case], engine, runs) for engine in ENGINES)
    assert least_p(overlap, direct) > LEAST_P
    assert most_z(overlap, *CASES[case]) < MOST_Z
    assert most_z(direct, *CASES[case]) < MOST_Z


def test_engines_agree_when_old_axes_are_compacted():
    """Fifty legs need more axes than there is room for, while two brothers stay in use."""
    given = NOISY | {"N": 60, "t": 0.1, "K": 50, "dt": 0.02}
    overlap, direct = (sample(T, given, engine, 8000) for engine in ENGINES)
    assert least_p(overlap, direct) > LEAST_P


@pytest.mark.parametrize("engine", ENGINES)
def test_engines_agree_with_plain_numpy(engine):
    plain = plain_runs(np.random.default_rng(2), RUNS, 5, 0.7, (3, 8), R_B=0.7, K=2, noise=0.2)
    given = FLIPPED | {"N": 5, "K": 2, "q": 0.49, "t": 0.6, "sigma_J2": 0.2}
    ours = sample(E, given, engine, RUNS)
    assert least_p([getattr(ours, name) for name in plain], list(plain.values())) > LEAST_P


def spoil_the_chi_square(monkeypatch, spoil):
    monkeypatch.setattr(engines, "chi_square", lambda freedom: spoil(chi_square(freedom)))


def its_mean(honest):
    return honest._replace(d=honest.freedom / 2, c=0.0)


def one_too_many(honest):
    return chi_square(honest.freedom + 1)


def test_the_distribution_test_rejects_a_chi_square_replaced_by_its_mean(monkeypatch):
    case = CASES["brothers, N=5"]
    direct = sample(*case, "direct", RUNS)
    spoil_the_chi_square(monkeypatch, its_mean)
    assert least_p(sample(*case, "overlap", RUNS), direct) < LEAST_P


def test_both_tests_reject_a_chi_square_of_the_wrong_size(monkeypatch):
    case = CASES["7 students, N=10"]
    direct = sample(*case, "direct", 2 * RUNS)
    spoil_the_chi_square(monkeypatch, one_too_many)
    wrong = sample(*case, "overlap", 2 * RUNS)
    assert least_p(wrong.Q, direct.Q) < LEAST_P
    assert most_z(wrong, *case) > MOST_Z


def test_binary_inputs_have_their_own_exact_mean():
    given = UNEQUAL | {"N": 6, "inputs": "binary", "test_inputs": 5}
    overlaps = sample(E, given, "direct", RUNS)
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


@pytest.mark.parametrize("engine", ENGINES)
def test_a_tiny_error_is_simulated_to_its_own_precision(engine):
    found = simulate(T, eta=1, t=[100, 2000], N=300, runs=1, engine=engine).values["eps_g"]
    assert np.log(found[0, 0]) == pytest.approx(-100, abs=4)
    assert found[1, 0] == 0


@pytest.mark.parametrize("engine", ENGINES)
def test_overflow_is_infinite_and_leaves_other_rates_alone(engine):
    given = {"t": 400, "N": 20, "K": 2, "dt": 1, "runs": 2, "engine": engine, "sigma_B2": 0.1}
    both = simulate(T, eta=[1, 4], test_inputs=10, **given)
    assert [both.mean(name)[1] for name in ("eps_g", "l", "R")] == [inf, inf, 0]
    assert both.mean("eps_g")[0] == simulate(T, eta=1, test_inputs=10, **given).mean("eps_g")


SCHEDULES = schedules()
EVERYTHING = {"weight_decay": 0.3, "l_0": 0.6, "R_0": 0.4}
# Each rule is compiled anew for several vectors, and a running average needs that for this one.
STUDENTS = {"rule": "adatron", "K": 3, "averaging": "weights"}
ANY_RULE = {
    "brothers, N=5": (T, BROTHERS | {"N": 5, "averaging": "weights"}),
    "no noise, N=3": (T, {"eta": 1, "t": np.array([1, 4]), "K": 2, "dt": 1, "N": 3}),
    "unequal teachers, N=10": (E, UNEQUAL | {"N": 10, "order": "random"}),
    "3 flipped teachers, N=5": (E, FLIPPED | {"N": 5, "K": 3}),
    "3 students, N=8": (SPACE, NOISY | EVERYTHING | STUDENTS | {"N": 8}),
    "own examples, N=4": (SPACE, NOISY | {"N": 4, "K": 2, "examples": "own", "l_0": 0}),
    "a vote on 4 test inputs, N=6": (T, BROTHERS | {"N": 6, "test_inputs": 4}),
}
UNITS = NOISY | {"eta": 1.5, "K": 2, "M": 2, "N": 7, "brothers": 2, "dt": 1}
COMMITTEES = {
    "K=M=2": UNITS,
    "K=3, M=1": UNITS | EVERYTHING | {"K": 3, "M": 1, "N": 8, "averaging": "weights"},
    "K=2, M=3": UNITS | {"M": 3, "N": 8} | SCHEDULES["knots"][0],
    "units that coincide": UNITS | {"K": 5, "R_0": 1},
    "a start of no length": UNITS | {"K": 3, "l_0": 0},
    "more units than dimensions": UNITS | {"K": 4, "N": 3},
}


def both_engines(model, given):
    runs = 1000 if "test_inputs" in given else 5000
    return (sample(model, given, engine, runs) for engine in ENGINES)


@pytest.mark.parametrize("case", ANY_RULE)
def test_engines_agree_in_distribution_under_a_rule_that_skips_steps(case):
    model, given = ANY_RULE[case]
    assert least_p(*both_engines(model, {"rule": "perceptron"} | given)) > LEAST_P


@pytest.mark.parametrize("case", COMMITTEES)
def test_engines_agree_in_distribution_for_committees(case):
    assert least_p(*both_engines(COMMITTEE, COMMITTEES[case])) > LEAST_P


@pytest.mark.parametrize(
    ("model", "given"),
    [
        (T, {"rule": "perceptron"}),
        (SPACE, STUDENTS | {"rule": "gradient", "output": "sign"}),
        (COMMITTEE, {"K": 2, "M": 1}),
    ],
)
def test_a_wrong_chi_square_is_rejected_under_other_rules(monkeypatch, model, given):
    """Two large steps from a short start, so that the inputs' lengths make the student's."""
    given = given | {"eta": 8, "t": 0.2, "N": 10, "l_0": 0.01, "sigma_B2": 1, "sigma_J2": 1}
    direct = sample(model, given, "direct", 60_000).l2
    assert least_p(sample(model, given, "overlap", 60_000).l2, direct) > LEAST_P
    for spoil in its_mean, one_too_many:
        spoil_the_chi_square(monkeypatch, spoil)
        assert least_p(sample(model, given, "overlap", 60_000).l2, direct) < LEAST_P


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("rule", "schedule", "students", "own_examples"),
    [
        ("gradient", "knots", 4, True),
        ("gradient", "power", 4, False),
        ("perceptron", "linear", 2, True),
        ("adatron", "cosine", 3, False),
        ("adatron", "knots", 1, False),
    ],
)
def test_everything_at_once_agrees_with_literal_runs(
    engine, rule, schedule, students, own_examples
):
    shared = {"rule": rule, "eta": 1.1, "sigma_J2": 0.3, **EVERYTHING}
    more = {"students": students, "own_examples": own_examples, **SCHEDULES[schedule][1]}
    setup = Setup(times=[2.5], sigma_B2=[0.2], **shared, **more)
    B, J = literal_runs(np.random.default_rng(2), setup, 10_000, 8)
    A, V, first, last = B[:, 0], J[:, 0].mean(axis=1), J[:, 0, 0], J[:, 0, -1]
    r, l2, norm, Q = ((a * b).sum(axis=1) for a, b in ((A, V), (V, V), (A, A), (first, last)))
    error = 2 * np.arccos(r / np.sqrt((norm + 0.2) * (l2 + 0.3))) / np.pi
    error = norm - 2 * r + l2 + 0.5 if rule == "gradient" else error
    given = shared | SCHEDULES[schedule][0] | {"t_end": 2.5, "K": students, "sigma_B2": 0.2}
    given |= {"examples": "own" if own_examples else "shared", "averaging": "weights", "N": 8}
    ours = sample(SPACE, given, engine, 10_000)
    assert least_p([ours.r, ours.l2, ours.Q, ours.error], [r, l2, Q, error]) > LEAST_P
    if rule == "gradient":
        assert most_z(ours, SPACE, given) < MOST_Z


@pytest.mark.parametrize("engine", ENGINES)
def test_committees_agree_with_literal_runs(engine):
    shared = {"eta": 2, "sigma_J2": 0.3, **EVERYTHING}
    setup = Setup("", times=[1, 2], sigma_B2=[0.2], **shared, **SCHEDULES["cosine"][1])
    B, J = literal_runs(np.random.default_rng(2), setup, 4000, 9, units=(3, 2))
    signs = np.array([1, 1] + [-0.5] * 6)
    errors = [signs @ two(v @ v.T) @ signs + 0.35 for v in np.hstack([B, J.reshape(-1, 6, 9)])]
    V = J.mean(axis=1)
    best = ((V / np.linalg.norm(V, axis=2, keepdims=True)) @ B.mT).max(axis=1).mean(axis=1)
    given = shared | SCHEDULES["cosine"][0] | {"K": 3, "M": 2, "brothers": 2, "t_end": 2}
    ours = sample(COMMITTEE, given | {"sigma_B2": 0.2, "N": 9}, engine, 10_000)
    literal = [errors, best, np.square(V).sum(axis=2).mean(axis=1)]
    assert least_p([ours.error, ours.best_cosine, ours.l2], literal) > LEAST_P


@pytest.mark.parametrize("model", [T, SPACE])
def test_a_simulated_vote_has_the_mean_of_literal_ones(model):
    shared, rng = {"rule": "adatron", "eta": 1, "sigma_J2": 0.2}, np.random.default_rng(2)
    members = {"times": [0.7, 1.4, 2.1]} if model == T else {"times": [2.1], "students": 3}
    B, J = literal_runs(rng, Setup(sigma_B2=[0.1], **shared, **members), 3000, 10)
    vectors = np.hstack([B, J.reshape(-1, 3, 10)])
    literal = np.array([sampled_vote(rng, v @ v.T, np.ones(3), 0.1, 0.2, 200) for v in vectors])
    ours = sample(model, shared | {"K": 3, "t_end": 2.1, "sigma_B2": 0.1, "N": 10}, "overlap", 3000)
    stderr = np.hypot(literal.std(), ours.error.std() / 2) / 3000**0.5
    assert abs(ours.error.mean() / 2 - literal.mean()) < MOST_Z * stderr


def test_binary_inputs_measure_a_sign_machine_on_test_inputs():
    """At N = 2, a binary input's sign is that of a vector's larger component alone."""
    given = {"rule": "perceptron", "eta": 0, "t": 0, "N": 2, "K": 1, "R_B": 0.5, "inputs": "binary"}
    found = simulate(E, engine="direct", runs=200, **given).values
    for name in "eps_g", "eps_B":
        assert set((2 * found[name]).round()) >= {0, 1}
        assert abs(found[name] - (2 * found[name]).round() / 2).max() < 0.05


@pytest.mark.parametrize("engine", ENGINES)
def test_adatron_keeps_learning_after_its_length_has_underflowed(engine):
    given = {"rule": "adatron", "eta": 1, "sigma_B2": 3, "K": 2, "dt": 1, "averaging": "weights"}
    runs = simulate(T, t=[50, 400, 7000], N=20, runs=32, engine=engine, **given)
    assert runs.mean("l")[2] == 0
    rate = np.log(theory(T, t=400, **given)["l"]) / 400
    assert runs.overlaps.log_scale[2].mean() == pytest.approx(7000 * rate + 100, rel=0.1)
    for name in "eps_g", "R", "q":
        assert np.ptp(runs.mean(name)) < 2 * MOST_Z * runs.stderr(name).max() < 0.5


def test_units_that_coincide_never_part():
    runs = simulate(COMMITTEE, eta=1, t=2000, K=3, M=2, l_0=0, N=20, runs=4, sigma_B2=0.01)
    assert (runs.values["R"] < 0.8).all()


def test_a_schedule_is_followed_across_many_windows_of_steps():
    given = {"eta": 1, "sigma_B2": 0.5, "t": np.array([5, 40]), "N": 1500, "schedule": "optimal"}
    assert most_z(sample(T, given, "overlap", 300), T, given) < MOST_Z
