"""Every infinite value is the limit of the finite ones."""

from math import inf

import numpy as np
import pytest

from ensemble_repro import InputError, theory

T, E, SPACE = "time-domain", "ensemble-teachers", "space-domain"


def assert_limit(model, given, large, tolerance):
    limit, near = theory(model, **given), theory(model, **given | large)
    for name, value in limit.items():
        if value == inf:
            assert near[name] > 50, (name, given)
        else:
            assert near[name] == pytest.approx(value, abs=tolerance), (name, given)


def test_brothers_closer_than_one_example_keep_their_spacing_at_infinite_time():
    given = {"eta": 1, "K": 100, "dt": 0.04, "N": 10, "sigma_B2": 0.2}
    assert theory(T, t=inf, **given)["eps_g"] == pytest.approx(0.1455, abs=5e-5)


def test_the_exact_mean_at_infinite_times_is_that_at_large_ones():
    """The large times are whole cycles of the teachers, and even numbers of examples."""
    rng = np.random.default_rng(0)
    for _ in range(150):
        given = {"eta": rng.uniform(0.2, 1.2), "N": int(rng.choice([5, 10, 37]))}
        given |= {"sigma_J2": 0.1, "weight_decay": rng.choice([0, 0.2]), "R_0": rng.random()}
        given |= {"K": 3, "R_B": [0.9, 0.5, 0.6], "q": "independent", "sigma_B2": [0, 1, 0.2]}
        given |= {"order": rng.choice(["in-turn", "random"]), "brothers": int(rng.integers(2, 30))}
        given |= {"t": rng.random(), "dt": rng.choice([0.04, 0.05, 0.15, rng.random()])}
        endless = [["t"], ["dt"], ["t", "dt"]][rng.integers(3)]
        large = dict.fromkeys(endless, 6000)
        assert_limit(E, given | dict.fromkeys(endless, inf), large, 1e-10)


SCHEDULES = [
    {},
    {"weight_decay": 0.1},
    {"schedule": "cosine", "tau": 3},
    {"schedule": [[0, 0], [1, 1], [2, 0.5]]},
    {"schedule": "power", "tau": 2, "power": 2.5},
]


@pytest.mark.parametrize("noise", [{}, {"sigma_B2": 0.3}, {"sigma_B2": 0.3, "sigma_J2": 0.1}])
@pytest.mark.parametrize("rule", ["gradient", "hebb", "perceptron", "adatron"])
def test_infinite_times_and_counts_under_every_rule_and_schedule(rule, noise):
    rng = np.random.default_rng(list(f"{rule}{noise}".encode()))
    # Without noise, the angle of a mean of K falls only as 1/√K.
    questions = [
        (T, {"K": 3, "dt": 1, "t": inf}, {"t": 1e14}, 1e-4),
        (T, {"K": 2, "t": 1, "dt": inf}, {"dt": 1e14}, 1e-4),
        (T, {"K": 3, "t_end": inf}, {"t_end": 1e14}, 1e-4),
        (E, {"K": inf, "R_B": 0.7, "q": 0.6, "t": inf}, {"K": 1e9, "t": 1e14}, 1e-4),
        (SPACE, {"K": inf, "t": inf}, {"K": 1e12, "t": 1e14}, 1e-4),
        (T, {"K": inf, "t": inf, "dt": 2, "averaging": "weights"}, {"K": 10**6}, 2 / 1000),
        (T, {"K": inf, "t": 0.5, "t_end": 4, "averaging": "weights"}, {"K": 10**5}, 1e-5),
    ]
    for index in rng.permutation(len(questions))[:3]:
        model, given, large, tolerance = questions[index]
        given = {"rule": rule, "eta": rng.uniform(0.5, 1.5), **noise, **given}
        given |= SCHEDULES[rng.integers(len(SCHEDULES))]
        if given.get("dt") == 1:  # so that the brothers' times differ in floating point
            large = {"t": 1e12}
        assert_limit(model, given, large, tolerance * (1 + 9 * (given.get("dt") == 1)))


@pytest.mark.parametrize("schedule", [{"schedule": "power", "tau": 0.01}, {"schedule": "optimal"}])
def test_a_fading_rate_takes_a_linear_student_all_the_way(schedule):
    found = theory(T, eta=1, t=inf, sigma_B2=0.5, **schedule)
    assert found == {"eps_g": 0.25, "R": 1, "l": 1, "q": 1}


def test_a_limit_that_cannot_be_found_is_refused():
    with pytest.raises(InputError, match="settles too slowly"):
        theory(T, rule="hebb", eta=1, t=inf, schedule="power", tau=1, power=0.99)


@pytest.mark.parametrize(
    ("model", "given", "count"),
    [
        (E, {"eta": 1, "K": 10, "R_B": 0.7, "q": 0.49, "t": inf, "dt": 10}, "brothers"),
        (T, {"eta": 1, "sigma_B2": 0.2, "t": inf, "dt": inf}, "K"),
        (T, {"eta": 1, "sigma_B2": 0.2, "t": 10, "dt": 50}, "K"),
    ],
)
def test_an_endless_vote_does_not_weigh_brothers_by_their_length(model, given, count):
    few, many, endless = theory(model, rule="adatron", **given, **{count: [31, 93, inf]})["eps_g"]
    assert endless == pytest.approx(many - (few - many) / 2, abs=1e-3)


def test_a_formula_that_hides_a_limit_is_refused():
    with pytest.raises(InputError, match="4/K is 0 at K=inf"):
        theory(T, eta=1, t=5, dt="4/K", K=[100, inf])


def test_endless_students_with_their_own_examples_learn_while_each_diverges():
    given = {"eta": 2.5, "K": inf, "examples": "own", "schedule": "power", "tau": 1e4}
    found = theory(SPACE, t=[100, 1000, inf], sigma_B2=0.2, **given)
    assert found["eps_g"] == pytest.approx(0.1)
