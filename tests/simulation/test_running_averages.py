"""A brother after every step: against literal runs that keep each one, and between engines."""

from math import inf

import numpy as np
import pytest
from comparing import COMMITTEE, ENGINES, FRESH, LEAST_P, MOST_Z, E, T, least_p, sample
from keywords import read_points
from reference_rules import Setup, literal_runs, schedules, two

import ensemble_repro as er
from ensemble_repro.learning.brothers import ending_at
from ensemble_repro.runner.requests import plan
from ensemble_repro.simulation.trajectory import Sampling

N, LAST = 12, 24
SHARED = {"eta": 1.1, "sigma_J2": 0.3, "l_0": 0.6, "R_0": 0.4}
COSINE, LITERAL_COSINE = schedules()["cosine"]
# The first step, the last and ema_time. They overlap, and the last but one is a single student.
AVERAGES = np.array(
    [[0, 12, inf], [5, 24, inf], [3, 18, 0.4], [9, 24, 0.4], [7, 7, inf], [1, 2, 1]]
)
TIMES = {"t": AVERAGES[:, 0] / N, "t_end": AVERAGES[:, 1] / N, "ema_time": AVERAGES[:, 2]}


def literal_averages(rule, runs, units=None, **more):
    """For each of the AVERAGES: the teacher, the average, its first and last brother, and ΣC_k²."""
    times = np.arange(LAST + 1) / N
    setup = Setup(rule, times=times, sigma_B2=[0.2], **SHARED, **LITERAL_COSINE, **more)
    B, J = literal_runs(np.random.default_rng(2), setup, runs, N, units)
    for first, last, ema_time in AVERAGES:
        steps = np.arange(int(first), int(last) + 1)
        weights = np.exp((steps - last) / N / ema_time)
        weights /= weights.sum()
        V = np.einsum("k,rkui->rui", weights, J[:, steps])
        yield B, V, J[:, steps[0]], J[:, steps[-1]], weights @ weights


def dot(left, right):
    return (left * right).sum(axis=(1, 2))


@pytest.mark.parametrize(
    ("rule", "weight_decay"), [("gradient", 0), ("gradient", 0.3), ("adatron", 0.3)]
)
def test_a_students_averages_have_the_literal_distribution(rule, weight_decay):
    literal = []
    for B, V, first, last, squares in literal_averages(rule, 10_000, weight_decay=weight_decay):
        if rule == "gradient":
            error = dot(V - B, V - B) + 0.2 + 0.3 * squares
        else:
            error = (
                2 / np.pi * np.arccos(dot(B, V) / np.sqrt((dot(B, B) + 0.2) * (dot(V, V) + 0.3)))
            )
        literal.append([dot(B, V), dot(V, V), dot(first, last), error])
    given = SHARED | COSINE | TIMES | {"K": inf, "N": N, "sigma_B2": 0.2, "rule": rule}
    given |= {
        "weight_decay": weight_decay,
        "averaging": "weights" if rule == "adatron" else "outputs",
    }

    def p(engine, **changes):
        ours = sample(T, given | changes, engine)
        return least_p(np.stack([ours.r, ours.l2, ours.Q, ours.error], axis=1), literal)

    assert p("overlap") > LEAST_P and p("direct") > LEAST_P
    assert p("overlap", t=0) < LEAST_P


def test_a_committees_averages_have_the_literal_distribution():
    literal, signs = [], np.array([1, 1, -1, -1])
    for B, V, *_ in literal_averages("", 2000, units=(2, 2), weight_decay=0.3):
        errors = [signs @ two(each @ each.T) @ signs + 0.5 for each in np.hstack([B, V])]
        literal.append([errors, dot(V, V) / 2, dot(B, V) / 2])
    given = SHARED | COSINE | TIMES | {"K": 2, "M": 2, "N": N, "brothers": inf, "sigma_B2": 0.2}
    for engine in ENGINES:
        ours = sample(COMMITTEE, given | {"averaging": "weights", "weight_decay": 0.3}, engine)
        assert least_p(np.stack([ours.error, ours.l2, ours.r], axis=1), literal) > LEAST_P


TAUGHT = {"eta": 0.7, "K": 3, "R_B": [0.9, 0.6, 0.5], "q": 0.6, "sigma_B2": 0.3, "brothers": inf}
UNITS = {"eta": 1.5, "M": 1, "brothers": inf, "t_end": 2, "averaging": "weights", "N": 8}
CASES = {
    "teachers": (E, TAUGHT | {"t_end": np.array([1, 3]), "N": 9, "weights": {"ema": 0.8}}),
    "no axis to spare": (E, TAUGHT | {"t_end": np.array([1, 3]), "N": 5, "order": "random"}),
    "compacted axes": (
        T,
        {"eta": 1, "K": inf, "N": 60, "t": np.arange(20) / 20, "t_end": np.arange(20) / 20 + 0.03},
    ),
    "units that coincide": (COMMITTEE, UNITS | {"K": 4, "M": 2, "R_0": 1, "sigma_B2": 0.5}),
    "a start of no length": (T, {"eta": 1, "K": inf, "t_end": 1, "l_0": 0, "N": 4}),
}


@pytest.mark.parametrize("case", CASES)
def test_engines_agree_in_distribution(case):
    assert least_p(*(sample(*CASES[case], engine, 5000) for engine in ENGINES)) > LEAST_P


def test_without_a_start_it_is_as_many_brothers_as_steps():
    given = {"eta": 0.8, "t_end": 2, "sigma_J2": 0.3, "ema_time": 1.5, "N": 10}
    endless, listed = (sample(T, given | {"K": K}, "direct", 1) for K in (inf, 20))
    assert np.array(endless) == pytest.approx(np.array(listed), rel=1e-12)


@pytest.mark.parametrize("engine", ENGINES)
def test_adatron_and_its_average_each_keep_their_own_scale(engine):
    """The student shrinks past e^-745. One average remembers its start, and one does not."""
    given = {"rule": "adatron", "eta": 1, "sigma_B2": 30, "averaging": "weights", "K": inf, "N": 9}
    early, late = (
        sample(T, given | {"t_end": t_end, "ema_time": np.array([inf, 0.5])}, engine, 64)
        for t_end in (300, 5000)
    )
    assert (late.log_scale[0] == 0).all() and late.log_scale[1].mean() < -745
    sums = np.sqrt(early.l2[0]) * 300, np.sqrt(late.l2[0]) * 5000
    for a, b in sums, (early.error[1], late.error[1]):
        assert abs(a.mean() - b.mean()) < MOST_Z * np.hypot(a.std(), b.std()) / 8 < a.mean() / 2


def test_a_student_keeps_its_digits_beside_a_sum_that_is_far_longer():
    """Without noise the student's error falls as e^(−t), and the plain average's only as 1/t²."""
    given = {"eta": 1, "K": inf, "t": np.array([0, 300]), "t_end": 300, "N": 300}
    whole, last = sample(T, given, "overlap", 20).distance
    assert np.log(last).mean() == pytest.approx(-300, abs=3)
    exact = 2 * er.theory(T, **given)["eps_g"][0]
    assert abs(whole.mean() - exact) < MOST_Z * whole.std() / 20**0.5


@pytest.mark.parametrize("engine", ENGINES)
def test_memory_does_not_grow_with_the_steps(engine):
    def memory(t_end):
        model, points = read_points(T, {"eta": 1, "K": inf, "t_end": t_end, "N": 10**6})
        return plan(model, points, 1, Sampling(engine=engine))[0].trajectory.memory(1)

    assert memory(1) == memory(1000)


def test_brothers_without_end_are_refused():
    with pytest.raises(er.InputError, match=r"K: .*infinite"):
        er.simulate(T, eta=1, K=inf, t=1, dt=1, resources=FRESH)


def test_rounding_moves_both_ends_of_an_average_to_whole_steps():
    rounded = ending_at(np.array([0.87, inf]), inf, 0.12, None).rounded(10)
    assert rounded.start == pytest.approx(0.1)
    assert rounded.end == pytest.approx([0.9, inf])
