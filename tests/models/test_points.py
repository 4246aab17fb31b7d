"""The table of points, against plain lists of dictionaries."""

import math
import random

import numpy as np
import pytest
from keywords import read_points

from ensemble_repro.kinds.columns import as_cell, column, nearest
from ensemble_repro.models import MODELS, Points
from ensemble_repro.models.formulas import with_trial_numbers
from ensemble_repro.models.points import joined

VALUES = {"a": [0.5, 1 / 3, math.inf], "b": ["word", (1.0, 2.0), 2 / 3], "c": [1.0, 1.00002]}


def random_rows(rng, size):
    return [{name: rng.choice(values) for name, values in VALUES.items()} for _ in range(size)]


def table_of(rows, **constants):
    return Points.of({name: column([row[name] for row in rows]) for name in VALUES} | constants)


@pytest.mark.parametrize("seed", range(5))
def test_groups_are_the_rows_that_agree(seed):
    rows = random_rows(random.Random(seed), 30)
    due = {}
    for number, row in enumerate(rows):
        due.setdefault((row["a"], row["b"]), []).append(number)
    groups = list(table_of(rows, d=7).groupby(["a", "b", "d"]))
    assert sorted(numbers.tolist() for numbers, _ in groups) == sorted(due.values())
    for numbers, group in groups:
        assert group.rows() == [rows[number] | {"d": 7} for number in numbers]


@pytest.mark.parametrize("seed", range(5))
def test_rounded_and_shuffled_rows_are_located_and_pair_off_in_order(seed):
    rng = random.Random(seed)
    ours, theirs = random_rows(rng, 20), random_rows(rng, 25)
    free, due = list(range(len(ours))), []
    for row in theirs:
        due.append(next((number for number in free if ours[number] == row), -1))
        free = [number for number in free if number != due[-1]]
    saved = [
        {n: float(f"{v:.6g}") if isinstance(v, float) else as_cell(v) for n, v in row.items()}
        for row in theirs
    ]
    assert table_of(ours).locate(table_of(saved), VALUES).tolist() == due


def test_six_digits_are_forgiven_and_no_more():
    found = np.array([0.333333, 0.3333, 0.33335, 1.000001, 1.000012])
    assert nearest(np.array([1 / 3, 1, 1.000013]), found).tolist() == [0, -1, -1, 1, 2]


def test_a_constant_column_takes_no_memory():
    points = Points.of({"t": np.arange(1000.0), "eta": 0.5, "rule": "hebb"})
    whole = joined([points.take([1, 2]), points])
    assert (whole["eta"], whole["rule"], whole.size) == (0.5, "hebb", 1002)
    assert whole.array("rule").strides == (0,)


def test_at_another_size_a_formula_of_N_keeps_its_value():
    _, points = read_points("time-domain", {"eta": 1, "t": "100/N", "dt": "t", "N": [10, 20]})
    large = points.at_size(math.inf)
    assert (large.typed["t"].tolist(), large.typed["dt"], large["N"]) == ([10, 5], "t", math.inf)


def test_a_batch_has_one_count_and_one_word():
    given = {"eta": [1, "optimal", 0.5, 2], "t": 1, "dt": 1, "K": [2, 2, 2, 3]}
    _, points = read_points("time-domain", given)
    batches = {tuple(rows): batch for rows, batch in MODELS["time-domain"].batches(points)}
    assert sorted(batches) == [(0, 2), (1,), (3,)]
    assert (batches[0, 2]["eta"].tolist(), batches[0, 2]["K"]) == ([1, 0.5], 2)
    assert batches[1,]["eta"] == "optimal"


def test_finite_and_infinite_sizes_never_share_a_batch():
    _, points = read_points("time-domain", {"eta": 1, "t": 1, "N": [10, math.inf, 20]})
    batches = MODELS["time-domain"].batches(points)
    assert sorted(rows.tolist() for rows, _ in batches) == [[0, 2], [1]]


def test_each_point_gets_its_own_formula_or_number():
    given = {"eta": 1, "t": [1, 2, 3, 4], "dt": ["t/2", 7, "2*t", "t/2"]}
    assert read_points("time-domain", given)[1]["dt"].tolist() == [0.5, 7, 6, 2]


def test_a_range_is_tried_at_its_middle_on_a_log_scale_if_it_is_positive():
    ranges = [{"optimal": [1, 100]}, {"optimal": [0, 100]}, 3]
    _, points = read_points("time-domain", {"eta": 1, "t": 1, "sigma_B2": ranges})
    assert with_trial_numbers(points)["sigma_B2"].tolist() == [10, 50, 3]
