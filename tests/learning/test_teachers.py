"""Which teachers can exist, and the overlaps of those that are drawn."""

import numpy as np
import pytest
from reference import random_teachers

from ensemble_repro import InputError, simulate
from ensemble_repro.learning.teachers import Teachers, range_of_q
from ensemble_repro.simulation.drawn_teachers import from_rows, full_rows, triangular_rows
from ensemble_repro.status import new_status


def drawn_grams(teachers, N, runs, reduced):
    rng = np.random.default_rng(0)
    arguments = rng, teachers, N, runs
    rows = triangular_rows(*arguments, new_status()) if reduced else full_rows(*arguments)
    drawn = from_rows(rows, 1, from_teacher=False)
    vectors = np.concatenate([drawn.truth, drawn.teachers], axis=1)
    return vectors @ vectors.swapaxes(1, 2)


def is_accepted(teachers):
    try:
        teachers.check()
    except InputError:
        return False
    return True


@pytest.mark.parametrize("R", [0.7, 1.0, (0.7, 0.7, 0.7), (0.9, 0.6, 0.5), (1.0, 0.5, 0.5)])
def test_the_rank_is_that_of_the_gram_matrix(R):
    least, most = range_of_q(3, R)
    for q in least, (least + most) / 2, most, "independent":
        teachers = Teachers(3, R, q)
        assert teachers.rank() == np.linalg.matrix_rank(teachers.gram(), tol=1e-9)


def test_teachers_are_accepted_just_when_their_gram_matrix_is_possible():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(600):
        K = int(rng.integers(1, 6))
        R = rng.uniform(-1, 1) if rng.random() < 0.4 else tuple(rng.uniform(-0.3, 1, K))
        matrix = tuple(map(tuple, random_teachers(rng, K)[1]))
        teachers = Teachers(K, R, rng.uniform(-1, 1) if rng.random() < 0.7 else matrix)
        verdicts.append(np.linalg.eigvalsh(teachers.gram())[0] > 0)
        assert is_accepted(teachers) == verdicts[-1], teachers
    assert 100 < sum(verdicts) < 500


@pytest.mark.parametrize("reduced", [True, False])
@pytest.mark.parametrize(
    "teachers",
    [
        Teachers(3, 0.7, 1.0, construction="exact"),
        Teachers(3, 0.7, 0.235, construction="exact"),
        Teachers(3, (1.0, 0.5, -0.2), "independent", construction="exact"),
    ],
)
def test_exact_teachers_have_their_overlaps_even_on_the_edge(teachers, reduced):
    teachers.check()
    assert np.allclose(drawn_grams(teachers, 8, 3, reduced), teachers.gram(), rtol=0, atol=1e-12)


@pytest.mark.parametrize("reduced", [True, False])
@pytest.mark.parametrize(
    ("R", "q"), [(0.7, 0.49), (0.7, 0.8), (0.7, 1.0), (0.0, 0.3), ((0.9, 0.5, -0.2), "independent")]
)
def test_sign_flip_teachers_have_their_overlaps_on_average(R, q, reduced):
    teachers = Teachers(3, R, q)
    grams = drawn_grams(teachers, 50, 4000, reduced)
    assert (abs(grams.mean(axis=0) - teachers.gram()) < 4.5 * grams.std(axis=0) / 4000**0.5).all()
    lengths = np.diagonal(grams, axis1=1, axis2=2)
    assert np.allclose(lengths, lengths[:, :1]) and lengths.std() > 0.1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"q": 0.2}, "0.235 ≤ q ≤ 1"),
        ({"q": 0.3, "teachers": "sign-flip"}, "0.49 ≤ q ≤ 1.*teachers: exact"),
        ({"q": 0.6, "R_B": [0.9, 0.5, 0.5], "teachers": "sign-flip"}, "teachers: exact"),
        ({"q": 0.6, "N": 3}, "N ≥ 4"),
        ({"q": 0.6, "R_B": [0.7, 0.7]}, "K must be 2"),
        ({"q": [[1, 0, 0], [0, 1, 0], [0, 0, 1]]}, "0.8248 times"),
        ({"q": [[1, 0.9, 0], [0.8, 1, 0], [0, 0, 1]]}, "symmetric"),
        ({"q": [[1, 0.9], [0.9, 1, 0], [0, 0, 1]]}, "3 entries"),
        ({}, "q: is missing"),
    ],
)
def test_impossible_teachers_are_told_what_is_possible(given, message):
    with pytest.raises(InputError, match=message):
        simulate("ensemble-teachers", **{"eta": 1, "t": 1, "K": 3, "R_B": 0.7} | given)
