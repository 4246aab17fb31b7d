"""A run that could not go on raises an exception, and leaves nothing in the store."""

from concurrent.futures import CancelledError

import pytest

import ensemble_repro as er
from ensemble_repro.simulation import engines, legs
from ensemble_repro.status import SHOULD_STOP

GIVEN = {"eta": 1, "N": 20, "t": 2000, "schedule": "power", "tau": 3, "sigma_B2": 0.5, "runs": 2}


@pytest.mark.parametrize("engine", ["overlap", "direct"])
@pytest.mark.parametrize("failure", [MemoryError, KeyboardInterrupt])
def test_a_failure_to_load_a_later_window_stops_the_run(monkeypatch, engine, failure):
    honest = legs._factors

    def failing(schedule, steps_per_time, window):
        if window == 1:
            raise failure
        return honest(schedule, steps_per_time, window)

    with monkeypatch.context() as patched, pytest.raises(failure):
        patched.setattr(legs, "_factors", failing)
        er.simulate("time-domain", engine=engine, **GIVEN)
    again = er.simulate("time-domain", engine=engine, **GIVEN).mean("eps_g")
    fresh = er.simulate("time-domain", engine=engine, resources=er.Resources(cache=False), **GIVEN)
    assert again == fresh.mean("eps_g") == pytest.approx(0.25, abs=0.002)


def test_a_callback_that_fails_without_a_word_stops_the_run_too(monkeypatch):
    honest = legs.CALLBACK
    monkeypatch.setattr(legs, "CALLBACK", lambda load: honest(lambda window: None))
    with pytest.raises(CancelledError):
        er.simulate("time-domain", **GIVEN)


def test_runs_that_were_stopped_give_no_table(monkeypatch):
    honest = engines.simulate

    def stopped(trajectory, lanes, runs, status):
        status[SHOULD_STOP] = 1
        return honest(trajectory, lanes, runs, status)

    monkeypatch.setattr(engines, "simulate", stopped)
    with pytest.raises(CancelledError):
        er.simulate("time-domain", **GIVEN)
