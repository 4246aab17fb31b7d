"""The ticks of repro's own figures."""

import pytest
from drawing import BASE, composed


def test_only_a_log_axis_has_minor_ticks():
    axes = composed(BASE | {"x": {"t": {"from": 1, "to": 100, "log": True}}}, eta=1)
    assert 30 in axes.get_xticks(minor=True) and len(axes.get_yticks(minor=True)) == 0


@pytest.mark.parametrize(
    ("x", "labels"),
    [
        ({"K": [1, 2, 3]}, ["1", "2", "3"]),
        ({"eta": {"from": 0.2, "to": 1.8, "log": True}}, ["0.2", "0.5", "1"]),
        ({"t": {"from": 0.3, "to": 40, "log": True}}, ["0.5", "1", "2", "5", "10", "20"]),
        ({"t": [0, 0.002]}, ["0.0000", "0.0005", "0.0010", "0.0015", "0.0020"]),
        ({"t": [0, 3e5]}, ["$0$", "$10^{5}$", r"$2{\times}10^{5}$", r"$3{\times}10^{5}$"]),
        (
            {"eta": {"from": 1, "to": 1.0000004, "log": True}},
            ["1", "1.0000002", "1.0000004"],
        ),
        ({"t": {"from": 1, "to": 1e7, "log": True}}, [f"$10^{{{i}}}$" for i in range(8)]),
    ],
)
def test_ticks_suit_their_axis(x, labels):
    fixed = {name: 1 for name in ("eta", "t") if name not in x}
    axes = composed(BASE | {"x": x, "parameters": fixed})
    assert [label.get_text() for label in axes.get_xticklabels()] == labels


def test_a_long_list_along_the_axis_loses_its_middle():
    weights = [1 / 16] * 8 + [1 / 8] * 4
    axes = composed(BASE | {"x": {"weights": [weights, "uniform"]}}, eta=1, t=3, K=12, dt=0.1)
    assert axes.get_xticklabels()[0].get_text() == "[0.0625, 0.0625, 0.0…0.125, 0.125, 0.125]"
