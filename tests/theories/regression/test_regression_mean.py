"""The exact mean of the model `regression`, against references that share no code with it."""

from math import inf

import numpy as np
import pytest
from reference_regression import Regression, every_step, literal_errors, mean_error

import ensemble_repro as er
from ensemble_repro.kinds import limits
from ensemble_repro.theories.regression import student

STEEP = {"N": 6, "spectrum": 1.5, "teacher_spectrum": 0.5, "batch": 2, "sigma_B2": 0.2}
STEEP |= {"sigma_J2": 0.3, "l_0": 0.7, "R_0": 0.4}
SCHEDULES = [
    ({}, lambda t: 1.0),
    ({"schedule": "linear", "tau": 4}, lambda t: max(1 - t / 4, 0)),
    ({"schedule": "power", "tau": 2, "power": 0.7}, lambda t: (1 + t / 2) ** -0.7),
    ({"schedule": [[0, 0], [1, 1], [3, 0.5]]}, lambda t: np.interp(t, [0, 1, 3], [0, 1, 0.5])),
    ({"schedule": "1/(1 + t^2) + 0.3*(t > 1.1)"}, lambda t: 1 / (1 + t**2) + 0.3 * (t > 1.1)),
]


def eps_g(**given):
    return er.theory("regression", **given)["eps_g"]


def random_setup(rng):
    N, (schedule, factor) = int(rng.integers(2, 7)), SCHEDULES[rng.integers(len(SCHEDULES))]
    listed = [1.0, *rng.choice([0, 0.5, 1, 3], N - 1).tolist()]
    setup = Regression(
        N=N,
        eta=rng.uniform(0.05, 1.2),
        spectrum=listed if rng.random() < 0.3 else rng.uniform(0, 3),
        teacher_spectrum=listed if rng.random() < 0.3 else rng.uniform(-1, 2),
        batch=int(rng.integers(1, 4)),
        momentum=rng.choice([0, 0.5, 0.9]),
        sigma_B2=rng.uniform(0, 0.5),
        sigma_J2=rng.uniform(0, 0.5),
        weight_decay=rng.choice([0, 0.4]),
        l_0=rng.choice([0, 1, 2.5]),
        R_0=rng.uniform(-1, 1),
        factor=factor,
    )
    return setup, setup.parameters() | schedule


def test_the_values_that_bordelon_and_mori_compute():
    k = np.arange(1.0, 501)
    T, P = (k**-2).sum(), (k**-3).sum()
    given = {"N": 500, "spectrum": 2, "teacher_spectrum": 1, "batch": 5, "l_0": 0}
    found = eps_g(eta=T, sigma_B2=0.25 / P, t=np.array([10, 1000]) * 5 / 500, **given)
    assert 2 * P * found - 0.25 == pytest.approx([0.1486710795, 0.1170324067], abs=1e-10)


@pytest.mark.parametrize("seed", range(25))
def test_any_weighted_brothers_have_the_error_of_the_full_matrices(seed):
    rng = np.random.default_rng(seed)
    setup, given = random_setup(rng)
    steps, weights = np.sort(rng.integers(0, 20, 4)), rng.choice([0, 0.3, 0.6], 4)
    weights[-1] += 0.1
    times = (steps * setup.batch / setup.N).tolist()
    found = eps_g(times=times, weights=weights.tolist(), **given)
    assert found == pytest.approx(mean_error(setup, steps, weights), rel=1e-11)


@pytest.mark.parametrize("seed", range(15))
def test_overlapping_averages_over_every_step_share_one_pass(seed, monkeypatch):
    monkeypatch.setattr(student, "STEPS_AT_ONCE", 7)
    rng = np.random.default_rng(seed)
    setup, given = random_setup(rng)
    (firsts, lasts), step = np.sort(rng.integers(0, 25, (2, 6)), axis=0), setup.batch / setup.N
    firsts[:3] = firsts.min()  # so that some share their sum, too
    ema_times = rng.choice([0.5, 3, inf], 6)
    found = eps_g(K=inf, t=firsts * step, t_end=lasts * step, ema_time=ema_times, **given)
    averages = map(every_step, firsts, lasts, np.exp(-step / ema_times))
    assert found == pytest.approx([mean_error(setup, *each) for each in averages], rel=1e-11)


def test_an_average_without_t_begins_after_the_first_step_and_takes_a_decay_a_step():
    setup = Regression(eta=0.5, **STEEP)
    given = {"K": inf, "t_end": 4, **setup.parameters()}
    assert eps_g(**given) == pytest.approx(mean_error(setup, *every_step(1, 12)))
    found = eps_g(weights={"ema": 0.8}, **given)
    assert found == pytest.approx(mean_error(setup, *every_step(1, 12, 0.8)))


@pytest.mark.parametrize(
    ("momentum", "other"),
    [(0, {"batch": 3, "times": [1.5, 3, 4.5]}), (0.8, {"momentum": 0.75})],
)
def test_literal_runs_have_the_exact_mean_and_not_that_of_another_setting(momentum, other):
    setup = Regression(eta=0.6 - momentum / 2, weight_decay=0.2, momentum=momentum, **STEEP)
    errors = literal_errors(setup, [3, 6, 9], np.array([0.2, 0.3, 0.7]), 100_000)
    given = setup.parameters() | {"times": [1, 2, 3], "weights": [0.2, 0.3, 0.7]}
    stderr = errors.std() / len(errors) ** 0.5
    assert abs(errors.mean() - eps_g(**given)) < 4 * stderr
    assert abs(errors.mean() - eps_g(**given | other)) > 8 * stderr


def test_the_means_of_40_000_runs_of_pytorch():
    given = {"N": 20, "batch": 4, "spectrum": 1.5, "teacher_spectrum": 1, "sigma_B2": 0.1}
    given |= {"l_0": 0, "eta": 0.15, "momentum": 0.9, "t_end": 40}
    assert eps_g(**given) == pytest.approx(0.06250, abs=3 * 0.00005)
    assert eps_g(K=inf, **given) == pytest.approx(0.052541, abs=3 * 0.000004)


@pytest.mark.parametrize(
    "more",
    [
        {"t": np.array([0, 0.5, 3, inf]), "K": 3, "dt": 0.5},
        {"t": 1, "K": 3, "dt": inf, "weights": [0.2, 0.5, 0.6], "weight_decay": 0.3},
        {"times": [0.5, 2, inf], "averaging": "weights"},
        {"t_end": 5, "K": 8, "ema_time": 2, "l_0": 0.3, "R_0": 0.5},
        {"t": np.array([1, 9, inf]), "K": 2, "dt": 1, "schedule": "cosine", "tau": 4},
        {"t_end": np.array([1, 3]), "K": inf, "ema_time": 2, "weight_decay": 0.3},
        {"t_end": 3, "K": inf, "t": 1, "schedule": "1 - sqrt(t/t_end)"},
        {"t": 5, "eta": np.array([2, 1.7]), "schedule": [[0, 1]]},
        {"t": inf, "eta": np.array([-0.1, 0, 1.9, 2.5])},
    ],
)
def test_a_flat_spectrum_gives_the_exact_mean_of_time_domain(more):
    given = {"N": 20, "eta": 0.8, "sigma_B2": 0.2, "sigma_J2": 0.3} | more
    assert eps_g(**given) == pytest.approx(er.theory("time-domain", **given)["eps_g"], rel=1e-11)


@pytest.mark.parametrize(
    ("limit", "late"),
    [
        ({"t": inf}, {"t": 900}),
        ({"t": inf, "K": 3, "dt": 1}, {"t": 900, "K": 3, "dt": 1}),
        ({"times": [1, inf], "weights": [0.3, 0.9]}, {"times": [1, 900], "weights": [0.3, 0.9]}),
        ({"t_end": inf, "K": inf, "ema_time": 3}, {"t_end": 900, "K": inf, "ema_time": 3}),
        ({"t": 0, "K": inf, "dt": 2, "ema_time": 5}, {"t": 0, "K": 500, "dt": 2, "ema_time": 5}),
        ({"t": inf, "K": 3, "dt": 1, "weights": "optimal"}, {"t": 900}),
    ],
)
@pytest.mark.parametrize("more", [{}, {"weight_decay": 0.2, "schedule": [[0, 1], [2, 0.5]]}])
@pytest.mark.parametrize("rate", [{"eta": 0.7}, {"eta": 0.3, "momentum": 0.7}])
def test_an_infinite_time_is_the_limit_of_late_ones(limit, late, more, rate):
    given = STEEP | more | rate
    assert eps_g(**given, **limit) == pytest.approx(eps_g(**given, **limit | late), rel=1e-9)


@pytest.mark.parametrize(
    "more", [{"K": inf}, {"schedule": "power", "tau": 1, "power": 0.7, "averaging": "weights"}]
)
@pytest.mark.parametrize("rate", [{"eta": 0.5}, {"eta": 0.1, "momentum": 0.8}])
def test_endless_averages_and_fading_rates_leave_only_the_bias_of_weight_decay(more, rate):
    given = STEEP | more | rate | {"weight_decay": 0.3}
    assert eps_g(t_end=inf, **given) == pytest.approx(eps_g(t_end=3e5, **given), rel=1e-3)


@pytest.mark.parametrize(
    "more", [{}, {"momentum": 0.6}, {"momentum": 0.6, "batch": 40, "weight_decay": 1}]
)
def test_the_steady_state_diverges_where_the_steps_do(more):
    given, rates = STEEP | more, np.geomspace(0.5, 8, 40)
    steady, late = (eps_g(eta=rates, t=t, **given) for t in (inf, 3e4 * given["batch"]))
    assert 3 < np.isinf(steady).sum() < 37
    assert steady == pytest.approx(late)


def test_a_student_diverges_unless_it_starts_at_a_teacher_without_noise():
    assert eps_g(eta=3, K=inf, t_end=3e4, **STEEP) == inf
    assert eps_g(eta=3, t=inf, N=5, R_0=1) == 0


def test_what_was_summed_before_a_divergence_keeps_its_value():
    given = STEEP | {"eta": 3}
    early, late = eps_g(K=inf, t_end=np.array([2, 1e5]), **given)
    assert (early, late) == (pytest.approx(eps_g(K=inf, t_end=2, **given)), inf)
    assert eps_g(times=[2, 1e5, inf], weights=[1, 0, 0], **given) == eps_g(t=2, **given)


def test_a_pass_stops_soon_after_it_diverges(monkeypatch):
    shares = []
    monkeypatch.setattr(student, "advance", shares.append)
    assert eps_g(eta=3, t=1e5, **STEEP) == inf
    assert sum(shares) < 0.1
    assert eps_g(eta=0.3, t=1e5, **STEEP) < inf
    assert sum(shares) > 0.99


@pytest.mark.parametrize("K", [2, inf])
def test_the_limit_counts_each_sum_that_is_under_way(K, monkeypatch):
    monkeypatch.setattr(limits, "COMPONENT_STEPS", 10**6)
    monkeypatch.setattr(limits, "THEORY_TERMS", inf)
    given, starts = {"N": 10, "eta": 0.5, "K": K, "t_end": 100}, np.arange(50.0)
    assert len(eps_g(t=99 + starts / 50, **given)) == 50
    with pytest.raises(er.InputError, match="past the limit"):
        eps_g(t=starts, **given)


def test_an_eigenvalue_that_is_negative_by_rounding_is_zero():
    given = {"N": 3, "eta": 0.5, "t": np.array([5, inf]), "sigma_B2": 0.1}
    rounded, exact = (eps_g(spectrum=[2.1, 0.9, last], **given) for last in (-6.6e-16, 0))
    assert rounded.tolist() == exact.tolist()


def test_a_tiny_error_keeps_its_digits():
    given = {"N": 50, "eta": 1, "t": 300}
    assert eps_g(**given) / er.theory("time-domain", **given)["eps_g"] == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize(
    "given",
    [
        {"N": 50, "spectrum": 2, "sigma_B2": 0.1, "t_end": 20, "K": inf, "t": 5},
        {"N": 50, "spectrum": 1, "sigma_B2": 0.1, "t": 20, "schedule": "linear", "tau": 20},
        {"N": 2000, "spectrum": 1.5, "batch": 32, "momentum": 0.9, "t": 5, "sigma_B2": 0.1},
        {"N": 20, "batch": 1000, "t": 50, "sigma_B2": 0.1},
        {"N": 20, "spectrum": 1.5, "teacher_spectrum": 1, "batch": 2000, "t": 12_600, "l_0": 0},
        {"N": 100, "spectrum": 1.5, "batch": 2000, "t_end": 30_000, "K": inf, "l_0": 0},
        {"N": 10, "spectrum": 2, "t_end": 5, "K": 3, "weights": "optimal", "sigma_B2": 0.2},
    ],
)
def test_no_rate_beats_the_optimal_one(given):
    best = er.theory("regression", eta="optimal", **given)
    near = best["chosen_eta"] * np.linspace(0.98, 1.02, 201)
    others = eps_g(eta=np.append(np.geomspace(1e-2, 300, 100), near), **given)
    assert best["eps_g"] <= others.min() * (1 + 1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_no_weights_beat_the_optimal_ones(seed):
    rng = np.random.default_rng(seed)
    setup, given = random_setup(rng)
    steps = [0, 2, 5, 11]
    times = [step * setup.batch / setup.N for step in steps]
    best = er.theory("regression", times=times, weights="optimal", **given)
    weights = np.array(best["chosen_weights"])
    assert best["eps_g"] == pytest.approx(mean_error(setup, steps, weights), rel=1e-10)
    for nudge in 1e-3 * rng.standard_normal((20, 4)):
        assert mean_error(setup, steps, np.maximum(weights + nudge, 0)) >= best["eps_g"] - 1e-14


def test_optimal_weights_leave_out_a_brother_who_has_diverged():
    given = {"N": 5, "eta": 4, "R_0": 0.6, "times": [0, 1000], "weights": "optimal"}
    found = er.theory("regression", **given)
    assert found["chosen_weights"] == pytest.approx((0.6, 0))
    assert found["eps_g"] == pytest.approx(0.32)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"N": None}, "N: is missing"),
        ({"N": inf}, "N: "),
        ({"spectrum": [1, 2]}, "spectrum: has 2 entries.* N must be 2"),
        ({"spectrum": [2, 1, -0.001]}, "spectrum: has the entry -0.001"),
        ({"teacher_spectrum": [-2, -1, -1]}, "teacher_spectrum: has the entry -2"),
        ({"momentum": 1}, "momentum: 1 is out of range"),
        ({"spectrum": [0, 0, 0]}, "spectrum: is all zero"),
        ({"spectrum": [1, 0, 0], "teacher_spectrum": [0, 1, 1]}, "teacher has no output"),
        ({"spectrum": np.array([3.0, 2, 1])}, r"array\.tolist\(\) for the components"),
        ({"schedule": "optimal"}, "schedule: "),
        ({"t": inf, "schedule": "power", "tau": 1, "power": 2}, "power: above 1"),
        ({"K": inf, "t_end": 3, "weights": "optimal"}, "needs a finite K"),
        ({"N": 10_000, "t": 1e8}, "past the limit of 1,000,000,000,000"),
        ({"N": 10_000, "t": None, "times": [1, 1e8, inf]}, "past the limit"),
    ],
)
def test_what_has_no_exact_mean_is_refused(given, message):
    given = {"N": 3, "eta": 0.5, "t": 1} | given
    with pytest.raises(er.InputError, match=message):
        eps_g(**{name: value for name, value in given.items() if value is not None})


@pytest.mark.parametrize("steps_apart", [0, 0.1, 0.6, 1.4, 2.5])
@pytest.mark.parametrize("average", [{"ema_time": 3}, {"weights": {"ema": 0.98}}])
def test_endless_brothers_a_fraction_of_a_step_apart_remember_as_many_do(steps_apart, average):
    given = STEEP | average | {"eta": 0.5, "t": inf, "dt": steps_apart / 3, "sigma_J2": 0}
    endless, many = eps_g(K=np.array([inf, 3000]), **given) - STEEP["sigma_B2"] / 2
    assert endless == pytest.approx(many, rel=0.02)


@pytest.mark.parametrize("momentum", [0, 0.5])
def test_endless_brothers_who_are_all_alike_have_the_error_of_one(momentum):
    given = STEEP | {"eta": 0.4, "momentum": momentum, "averaging": "weights"}
    assert eps_g(K=inf, t=2, dt=np.array([0, 1]), **given)[0] == eps_g(t=2, **given)
    stopping = given | {"schedule": "linear", "tau": 3}
    for endless in {"t": 1, "dt": 1}, {"t_end": inf}, {"t_end": inf, "ema_time": 2}:
        assert eps_g(K=inf, **endless, **stopping) == eps_g(t=3, **stopping)
