"""Where rare runs carry the mean, a shortfall is no mismatch. Elsewhere it is one."""

from pathlib import Path

import pytest
from checking import outcomes, verdicts

import ensemble_repro as er

ANNEALED = {"N": 100, "spectrum": 1.5, "l_0": 0, "sigma_B2": 0.1, "schedule": "cosine", "tau": "t"}


def annealed(times=(1, 2, 5), **changes):
    return {"model": "regression", "parameters": ANNEALED | changes, "x": {"t": list(times)}}


def test_a_rate_past_the_edge_raises_no_false_alarm():
    found = {verdicts(annealed(eta=1.5), runs=32, seed=seed)[0] for seed in range(40)}
    assert found == {"cannot judge"}


def test_a_tail_that_no_run_shows_is_known_from_the_theory():
    """Every run has come down to the noise, while the exact mean is in the millions."""
    [(verdict, reason)] = outcomes(annealed([200], N=10, spectrum=0, eta=2.3), runs=200)
    assert verdict == "cannot judge" and "edge of stability" in reason


@pytest.mark.parametrize(
    ("eta", "spectrum", "factor", "verdict"),
    [
        (1.0, 1.5, 0.8, "cannot judge"),
        (1.0, 1.5, 1.2, "mismatch"),  # rare runs cannot explain a mean that is too high
        (0.5, 1.5, 0.8, "mismatch"),
        (1.8, 0, 0.8, "mismatch"),  # many components share the variance
    ],
)
def test_only_a_shortfall_near_the_edge_is_excused(eta, spectrum, factor, verdict):
    spec = annealed(eta=eta, spectrum=spectrum)
    exact = er.theory("regression", t=2, **spec["parameters"])["eps_g"]
    Path("mine.csv").write_text(f"t,eps_g,stderr,runs\n2,{factor * exact},{exact / 200},32\n")
    assert verdicts(spec, data="mine.csv") == [verdict]


def test_the_excuse_goes_to_the_point_that_falls_short():
    spec = annealed(eta=1.0)
    right, exact = er.theory("regression", t=[1, 2], **spec["parameters"])["eps_g"]
    Path("mine.csv").write_text(f"t,eps_g,stderr\n1,{right},0.001\n2,{0.8 * exact},0.001\n")
    [(verdict, reason)] = outcomes(spec, data="mine.csv")
    assert verdict == "cannot judge" and "t=2: near the edge" in reason


def test_the_edge_is_judged_at_the_schedules_highest_rate():
    given = {"N": 100, "spectrum": 1.5, "eta": 0.1, "schedule": "15*(1 - t/t_end)"}
    Path("mine.csv").write_text("t_end,eps_g,stderr,runs\n5,0.05,0.001,32\n")
    spec = {"model": "regression", "parameters": given, "x": {"t_end": [5]}}
    [(verdict, reason)] = outcomes(spec, data="mine.csv")
    assert verdict == "cannot judge" and "edge of stability" in reason
