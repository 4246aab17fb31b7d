"""Costly theory on the runner: the store, further processes, progress and interruption."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from test_long_jobs import kept, wait_until

import ensemble_repro as er
from ensemble_repro.execution import fingerprint, pool, tasks
from ensemble_repro.learning.observables import Overlaps

T = "time-domain"
FRESH = er.Resources(cache=False, jobs=1)
SEARCH = {
    "model": T,
    "parameters": {"rule": "adatron", "eta": "optimal", "schedule": "cosine", "tau": "t_end"},
    "x": {"t_end": [1, 2, 3, 4, 5, 6]},
    "curves": {"sigma_B2": [0.1, 0.3]},
}
PLATEAU = {"model": "committee", "parameters": {"K": 2, "M": 2, "eta": 1}, "x": {"t": [1, 500]}}
# No two units start alike, so this has thousands of variables, and takes minutes.
LARGE = {"K": 32, "M": 32, "R_0": [0.01 * unit for unit in range(1, 33)]}


def numbers(spec, resources=None, **changes):
    table = er.run(spec, resources=resources, **changes).table
    return [
        table[name].tolist() for name in ("value", "chosen_eta", "chosen_weights") if name in table
    ]


@pytest.fixture
def computed(monkeypatch):
    """The tasks that were computed in this process."""
    done, honest = [], tasks.perform
    monkeypatch.setattr(tasks, "perform", lambda *a: done.append(a[0]) or honest(*a))
    return done


@pytest.fixture
def in_other_processes(monkeypatch):
    """Leaves all the tasks to workers, and lists those that they were given."""
    sent, honest_call, honest_init = [], pool.Pool._call_in_worker, pool.Pool.__init__

    def without_this_process(self, cores):
        honest_init(self, cores)
        if cores > 1:
            self._free.get()

    monkeypatch.setattr(tasks, "SECONDS_BEFORE_WORKERS", 0)
    monkeypatch.setattr(pool.Pool, "__init__", without_this_process)
    monkeypatch.setattr(pool.Pool, "_call_in_worker", lambda *a: sent.append(a) or honest_call(*a))
    return sent


@pytest.mark.parametrize(
    "spec",
    [
        SEARCH | {"simulation": {"N": 50, "runs": 2}},
        PLATEAU,
        {
            "model": T,
            "parameters": {"eta": 1, "K": 4, "weights": "optimal"},
            "x": {"t_end": [2, 5]},
        },
    ],
)
def test_a_rerun_computes_nothing_and_warns_again(spec, computed, caplog):
    first, warnings = numbers(spec, er.Resources(jobs=1)), list(caplog.messages)
    assert len({each.key for each in computed}) == len(computed) > 0
    assert bool(warnings) == (spec is PLATEAU)
    computed.clear()
    caplog.clear()
    assert numbers(spec | {"title": "Another"}) == first and not computed
    assert caplog.messages == warnings
    assert numbers(spec, FRESH) == first and computed


def test_a_rerun_loads_no_solver():
    er.run(SEARCH)
    script = (
        f"import sys, ensemble_repro as er; er.run({SEARCH})\n"
        "print({'numba', 'scipy.integrate'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"set()"


def test_a_search_runs_only_once_when_a_result_is_loaded(computed, tmp_path):
    spec = SEARCH | {"parameters": {"eta": "optimal"}, "curves": {"sigma_B2": [0.1]}}
    result = er.run(spec, resources=FRESH)
    [table] = [path for path in er.save(result, tmp_path, formats=()) if path.suffix == ".csv"]
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:-1]))
    computed.clear()
    with pytest.raises(er.InputError):  # after it has found that the lost row has a value
        er.load(table)
    assert len(computed) == 1


def test_closed_forms_and_the_function_theory_keep_nothing(computed):
    er.run("time-domain/fig4", theory_only=True)
    assert not computed
    er.theory(T, rule="hebb", eta="optimal", t=1, R_0=0.5)
    assert not Path("cache").exists()


@pytest.mark.parametrize(
    "change",
    [
        {"sigma_J2": 1e-6},
        {"rule": "hebb"},
        {"schedule": [[0, 1], [2, 0.5]]},
        {"t_end": [1, 2.000001]},
        {"averaging": "weights"},
    ],
)
def test_nothing_is_reused_for_other_parameters(change):
    given = {"rule": "perceptron", "eta": 1, "K": 3, "schedule": [[0, 1], [2, 0]]}
    spec = {"model": T, "parameters": given, "x": {"t_end": [1, 2]}}
    assert numbers(spec) != numbers(spec, **change) == numbers(spec, FRESH, **change)


def test_nothing_is_reused_for_a_long_sweep_that_differs_in_one_late_digit():
    spec = {"model": T, "parameters": {"rule": "hebb", "eta": 1}, "x": {"t": [1]}}
    times = np.linspace(1, 2, 2001)
    nudged = times.copy()
    nudged[1000] += 1e-10
    assert numbers(spec, t=times) != numbers(spec, t=nudged) == numbers(spec, FRESH, t=nudged)


def test_nothing_is_reused_for_another_formula_or_its_constants(monkeypatch):
    asked = []

    def perform(task, status, code):
        asked.append(task.shape)
        return np.zeros(task.shape)

    monkeypatch.setattr(tasks, "perform", perform)  # spares the compiling
    for rule, c in ("c*v - u", 1), ("c*v - u", 2), ("v - c*u", 2), ("c*v - u", 1):
        given = {"rule": rule, "output": "linear", "eta": 1}
        er.run({"model": T, "variables": {"c": c}, "parameters": given, "x": {"t": [1, 2]}})
    assert asked.count((len(Overlaps._fields), 2)) == 3


def test_nothing_is_reused_from_another_scipy(computed, monkeypatch):
    er.run(PLATEAU, resources=er.Resources(jobs=1))
    count, honest = len(computed), fingerprint.version
    monkeypatch.setattr(fingerprint, "version", lambda n: "0" if n == "scipy" else honest(n))
    monkeypatch.setattr(tasks, "fingerprint", fingerprint.fingerprint.__wrapped__)
    er.run(PLATEAU, resources=er.Resources(jobs=1))
    assert len(computed) == 2 * count


def test_numbers_depend_on_no_process(in_other_processes):
    whole = numbers(SEARCH, FRESH)
    with ThreadPoolExecutor() as thread:
        assert thread.submit(numbers, SEARCH, er.Resources(jobs=2)).result() == whole
    assert len(in_other_processes) >= 12
    assert not [each for each in psutil.Process().children() if "popen_loky" in str(each.cmdline())]


def test_a_refusal_in_another_process_names_its_point_each_time(in_other_processes):
    spec = SEARCH | {"curves": {"R_0": [0, 1]}, "x": {"t_end": [1, 2, 3]}}
    for _ in range(2):
        with pytest.raises(er.InputError, match="eta: at t_end=1, R_0=1: no rate is best"):
            er.run(spec, sigma_B2=0.1, resources=er.Resources(jobs=2))
    assert in_other_processes


def test_progress_moves_inside_a_large_committee_and_can_stop_it():
    shares, threads = [], set(threading.enumerate())

    def progress(share):
        shares.append(share)
        if len(set(shares)) == 3:
            raise KeyboardInterrupt

    spec = {
        "model": "committee",
        "parameters": LARGE | {"eta": 0.1},
        "x": {"t": {"from": 0, "to": 1e4}},
    }
    with pytest.raises(KeyboardInterrupt):
        er.run(spec, resources=er.Resources(jobs=1, progress=progress))
    assert shares == sorted(shares) and 0 < shares[-1] < 1
    wait_until(lambda: set(threading.enumerate()) <= threads)
    assert not kept()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_theory_leaves_no_process(executable, stop):
    given = [f"{name}={json.dumps(value)}" for name, value in LARGE.items()]
    command = subprocess.Popen(
        [executable, "eval", "committee", *given, "t=1e4", "eta=0.1,0.2", "--jobs", "2"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    parent = psutil.Process(command.pid)
    wait_until(lambda: any(each.num_threads() > 1 for each in parent.children()))
    children = parent.children()
    (os.killpg if stop == signal.SIGINT else os.kill)(command.pid, stop)
    printed = command.communicate(timeout=60)[1]
    assert command.returncode in (130, -signal.SIGKILL) and "Traceback" not in printed
    assert stop == signal.SIGKILL or printed.split()[-1] == "here."
    assert "Warning" not in printed
    wait_until(lambda: not any(c.is_running() and c.status() != "zombie" for c in children))
