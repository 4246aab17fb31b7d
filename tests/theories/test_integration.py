"""The solver: sweeps against single points, limits, divergence and pulses."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from math import inf

import numpy as np
import pytest

from ensemble_repro import InputError, theory
from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.learning.ensemble import Ensemble, Start
from ensemble_repro.learning.machines import SIGN
from ensemble_repro.learning.rules import hebb
from ensemble_repro.learning.schedules import CONSTANT
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.theories.ode.learners import states_after
from ensemble_repro.theories.ode.solver import Equations, System
from ensemble_repro.theories.one_unit.theory import ONE_UNIT

T, E, C = "time-domain", "ensemble-teachers", "committee"
SCHEDULES = [
    {},
    {"schedule": "cosine", "tau": 30},
    {"schedule": "power", "tau": 1, "power": 0.5},
    {"schedule": [[0, 0], [2, 1], [9, 0.3]]},
]


def random_sweep(rng):
    """A model, its fixed parameters, and rates and times that lie decades apart."""
    given = {"sigma_B2": rng.choice([0, 0.2]), **SCHEDULES[rng.integers(len(SCHEDULES))]}
    model = [T, E, C][rng.integers(3)]
    if model == C:
        given |= {
            "K": int(rng.integers(1, 4)),
            "M": 2,
            "R_0": [0.5, 0.1, 0.2],
            "brothers": 2,
            "dt": 1,
        }
    else:
        given |= {"rule": rng.choice(["gradient", "hebb", "perceptron", "adatron"])}
        given |= (
            {"K": 2, "dt": 1} if model == T else {"K": 3, "R_B": 0.7, "q": rng.choice([0.6, 1])}
        )
    return model, given, 10 ** rng.uniform(-2, 0.2, 5), 10 ** rng.uniform(-1, 5, 5)


@pytest.mark.parametrize("seed", range(12))
def test_a_sweep_gives_what_its_points_give_one_by_one(seed):
    model, given, rates, times = random_sweep(np.random.default_rng(seed))
    swept = theory(model, eta=rates[:, None], t=times, **given)
    for row, column in zip(range(5), [3, 0, 4, 1, 2], strict=True):
        alone = theory(model, eta=rates[row], t=times[column], **given)
        for name in "eps_g", "l":
            assert swept[name][row, column] == pytest.approx(alone[name], rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "given",
    [
        {"K": 3, "M": 3, "R_0": 0.5, "t": 1e4, "eta": [1.0, 1.2, 1.4, 1.5, 1.6]},
        {"K": 2, "M": 1, "R_0": [0.5, 0.1], "eta": 1.8, "t": np.geomspace(2e3, 1e9, 40)},
        {"K": 4, "M": 4, "R_0": 0.02, "eta": 1, "t": [1e3, 1e5, 1e30, inf]},
    ],
)
def test_a_committee_that_has_learnt_stays_at_no_error(given):
    assert not theory(C, **given)["eps_g"].any()


@pytest.mark.parametrize("rule", ["adatron", "perceptron"])
def test_a_student_of_equal_teachers_ends_at_their_error_at_any_rate(rule):
    found = theory(E, rule=rule, K=3, R_B=0.7, q=1, eta=np.array([1e-3, 0.01, 1, 1.99]), t=inf)
    assert found["eps_g"] == pytest.approx(np.arccos(0.7) / np.pi, rel=1e-9)


def test_the_limit_is_found_at_the_lowest_rates_that_a_search_tries():
    given = {"rule": "perceptron", "sigma_B2": 0.3, "weight_decay": 0.2, "l_0": 30, "t": inf}
    errors = theory(T, eta=[1e-15, 1e-12, 1e-9], **given)["eps_g"]
    assert errors == pytest.approx(errors[-1], rel=1e-7)


def test_a_sweep_is_refused_only_for_its_one_refused_point():
    given = {"rule": "hebb", "eta": 1, "t": inf, "schedule": "power", "tau": 1}
    assert theory(T, power=[0.5, 2], **given)["eps_g"][0] == 0
    with pytest.raises(InputError, match=r"at power=0\.99: learning settles too slowly"):
        theory(T, power=[0.5, 0.99, 2], **given)


def test_a_length_that_has_left_the_floats_is_not_at_rest_while_it_comes_back():
    """η = 3 multiplies |δ|² by e³ a unit of time, and η = 1 divides it by e."""
    knots = [[0, 3], [2000, 3], [2000, 1]]
    errors = theory(T, eta=1, schedule=knots, t=[2000 + 6000, 1e6])["eps_g"]
    assert errors == pytest.approx([1, 0], rel=1e-6)


@pytest.mark.parametrize(
    ("model", "given"),
    [(T, {"rule": "perceptron", "K": inf}), (C, {"K": 2, "M": 2, "brothers": inf})],
)
def test_averages_that_forget_at_different_rates_share_no_integration(model, given):
    given = {"eta": 1, "R_0": 0.3, "t_end": 6, "averaging": "weights", **given}
    alone = [theory(model, ema_time=each, **given)["eps_g"] for each in (1, 3)]
    assert theory(model, ema_time=[1, 3], **given)["eps_g"] == pytest.approx(alone, rel=1e-9)


def test_threads_leave_the_callers_warnings_alone():
    def solve(eta):
        return theory(T, rule="perceptron", eta=eta, t=np.geomspace(1, 1e4, 50))

    solve(1)
    before = list(warnings.filters)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(solve, np.linspace(0.1, 2, 64)))
    assert warnings.filters == before


@pytest.mark.parametrize("rule", [{}, {"rule": "-u + v", "output": "linear"}])
def test_noise_makes_a_student_diverge_linearly_at_the_edge_of_stability(rule):
    t = np.array([10, 1e20, inf])
    found = theory(T, eta=2, sigma_B2=0.1, schedule=[[0, 1]], t=t, **rule)["eps_g"]
    assert found == pytest.approx(1.05 + 0.2 * t, rel=1e-5)
    with pytest.raises(InputError, match="diverges so slowly"):
        theory(T, eta=2, sigma_B2=0.1, schedule=[[0, 1]], t=3, dt=3, K=inf, **rule)


def test_the_mean_of_endless_students_diverges_at_a_negative_rate():
    given = {"eta": -0.2, "K": inf, "examples": "own", "t": inf, "schedule": [[0, 1]]}
    assert theory("space-domain", **given)["eps_g"] == inf


def test_the_average_of_a_student_that_never_moves_is_its_start():
    given = {"eta": 0, "l_0": 0, "t_end": 0.7, "ema_time": 1.5, "K": inf, "schedule": [[0, 1]]}
    assert theory(T, **given)["R"] == 0


def limit_from_1(rate, saturation=inf):
    """The limit of dx/dt = rate(x). With a finite saturation, x counts as a logarithm."""
    one = np.ones(1)
    equations = Equations(lambda x, eta: rate(x), (), 1e-12, 1e-13 * one, one, saturation)
    system = System(equations, 1.0, CONSTANT, 0.0, one, 1.0)
    return states_after(np.array([[inf]]), [], lambda row, point: system, 1)[0].item()


def test_a_limit_that_is_approached_as_a_slow_power_is_summed():
    """x = 3 − 2·(1 + t)^−0.12 is still 10⁻⁴ of its size from the limit at the last horizon."""
    assert limit_from_1(lambda x: 0.24 * ((3 - x) / 2) ** (1 + 1 / 0.12)) == pytest.approx(3, 1e-8)


def test_a_logarithm_is_infinite_only_if_it_clearly_grows():
    """x = 1 + p·ln(1 + t)."""
    assert limit_from_1(lambda x: 0.1 * np.exp((1 - x) / 0.1), saturation=250) == inf
    with pytest.raises(InputError, match="settles too slowly"):
        limit_from_1(lambda x: 1e-5 * np.exp((1 - x) / 1e-5), saturation=250)


def test_a_perturbed_start_keeps_its_offset_under_hebbs_rule():
    point = {"teachers": Teachers(), "brothers": Brothers(2.0), "start": Start(perturbation=0.25)}
    found = ONE_UNIT.overlaps(Ensemble(SIGN, hebb.RULE, 1.0, **point), np.ones((1, 1)))
    assert found.r == pytest.approx(0.25 + 2 * np.sqrt(2 / np.pi), rel=1e-9)


@pytest.mark.parametrize("pulse", ["1000*(500 < t < 500.001)", "exp(-pi*1e6*(t - 500)^2) * 1000"])
def test_no_pulse_of_a_schedule_is_stepped_over(pulse):
    """Under Hebb's rule, the overlap l·R is √(2/π) times the integral of the rate."""
    found = theory(T, rule="hebb", eta=1, t_end=1000, schedule=pulse)
    assert found["l"] * found["R"] == pytest.approx(np.sqrt(2 / np.pi), rel=1e-7)
