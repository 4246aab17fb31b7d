"""The store, progress, interruption and machines with nowhere to write."""

import os
import pty
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import diskcache
import numpy as np
import psutil
import pytest

import ensemble_repro as er
from ensemble_repro.runner import execute, store, tasks

POINT = {"eta": 1, "t": 10, "sigma_B2": 0.2, "runs": 100}
LONGER = "N: 200", "N: 20000", "runs: 32", "runs: 500"


@pytest.fixture
def performed(monkeypatch):
    """The tasks that were computed, and not read from the store."""
    done = []
    monkeypatch.setattr(execute, "perform", lambda *a: done.append(a[0]) or tasks.perform(*a))
    return done


def errors(**changes):
    return er.simulate("time-domain", **POINT | changes).values["eps_g"].tolist()


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")


def kept():
    index = store.store_folder() / "cache.db"
    try:
        with closing(sqlite3.connect(f"file:{index}?mode=ro", uri=True)) as database:
            return database.execute("SELECT count(*) FROM Cache").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def test_finished_work_is_reused(performed):
    first = errors()
    count = len(performed)
    assert errors() == first and len(performed) == count > 1
    assert errors(resources=er.Resources(cache=False)) == first and len(performed) == 2 * count


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"eta": 0.9},
        {"sigma_J2": 0.1},
        {"N": 1999},
        {"test_inputs": 5},
        {"weights": [2]},
    ],
)
def test_nothing_is_reused_for_other_parameters(change):
    assert errors() != errors(**change) == errors(**change, resources=er.Resources(cache=False))


def test_nothing_is_reused_from_other_code(performed, monkeypatch):
    errors()
    count, ours = len(performed), tasks.fingerprint()
    assert np.__version__ in ours
    honest = Path.read_text
    monkeypatch.setattr(
        Path, "read_text", lambda p, **k: honest(p, **k) + "#" * ("kernels" in p.name)
    )
    monkeypatch.setattr(tasks, "fingerprint", tasks.fingerprint.__wrapped__)
    errors()
    assert len(performed) == 2 * count


def test_a_damaged_entry_is_recomputed(performed):
    first = errors()
    count = len(performed)
    with diskcache.Cache(store.store_folder()) as cache:
        key = next(iter(cache))
        cache[key] = cache[key][:-8] + bytes(8)
    assert errors() == first and len(performed) == count + 1


def test_a_damaged_index_is_rebuilt():
    first = errors()
    (store.store_folder() / "cache.db").write_bytes(b"not a database" * 500)
    assert errors() == first and kept() > 0


def test_a_full_disk_costs_only_the_keeping(monkeypatch, caplog):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(diskcache.Cache, "set", full)
    assert errors() == errors(resources=er.Resources(cache=False))
    assert caplog.text.count("not being kept") == 1


def test_the_store_stays_within_its_limit(monkeypatch):
    monkeypatch.setattr(store, "SIZE_LIMIT", 1_000_000)
    with closing(store.Store(store.store_folder())) as limited:
        for key in range(100):
            limited.put(str(key), np.zeros(10_000))
    files = [path for path in store.store_folder().rglob("*") if path.is_file()]
    assert 0 < sum(path.stat().st_size for path in files) < 1_200_000


def test_progress_moves_during_a_single_run_and_can_stop_it(monkeypatch):
    meters, shares = [], []
    monkeypatch.setattr(execute, "perform", lambda *a: meters.append(a[1]) or tasks.perform(*a))

    def progress(share):
        shares.append(share)
        if len(set(shares)) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        errors(t=1e8, runs=1, resources=er.Resources(progress=progress))
    assert shares == sorted(shares) and 0 < shares[-1] < 1
    steps = []
    wait_until(lambda: steps.append(int(meters[0][0])) or steps[-3:] == steps[-1:] * 3)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_leaves_no_process_and_carries_on(
    executable, write_spec, performed, stop
):
    spec = write_spec(*LONGER)
    command = subprocess.Popen(
        [executable, "run", spec, "--jobs", "2"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: kept() >= 2)
    children = psutil.Process(command.pid).children(recursive=True)
    (os.killpg if stop == signal.SIGINT else os.kill)(command.pid, stop)
    printed = command.communicate(timeout=60)[1]
    assert command.returncode in (130, -signal.SIGKILL) and "Traceback" not in printed
    assert children and not list(Path("figures").iterdir())
    wait_until(lambda: not any(c.is_running() and c.status() != "zombie" for c in children))
    resumed, left = er.run(spec), len(performed)
    unbroken = er.run(spec, resources=er.Resources(cache=False))
    assert resumed.table["value"].tolist() == unbroken.table["value"].tolist()
    assert 0 < left <= len(performed) - left - 2


def test_two_commands_at_once_agree(executable, write_spec):
    spec = write_spec("runs: 32", "runs: 10000")
    command = [executable, "run", spec, "--format", "png", "--jobs", "1"]
    both = [subprocess.Popen(command, stderr=subprocess.PIPE) for _ in range(2)]
    assert [(each.communicate()[1], each.returncode) for each in both] == [(b"", 0)] * 2
    alone = er.run(spec, resources=er.Resources(cache=False))
    assert er.load("figures/my.csv").table["value"].tolist() == alone.table["value"].tolist()


def test_a_terminal_shows_the_time_left(executable):
    ours, theirs = pty.openpty()
    arguments = [executable, "eval", "time-domain", "eta=1", "t=1e8", "--runs", "1"]
    with subprocess.Popen(arguments, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as command:
        os.close(theirs)
        shown = b""
        while b"left" not in shown:
            shown += os.read(ours, 4096)
        command.kill()
    os.close(ours)
    assert b"Simulating" in shown and b"%" in shown


def test_it_works_with_nowhere_to_cache():
    """A file stands where each folder would go, which stops even root."""
    Path("blocked").touch()
    nowhere = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], f"{Path.cwd()}/blocked/home"
    )
    env = os.environ | nowhere | {"NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator"}
    del env["REPRO_CACHE_DIR"]
    script = (
        "import ensemble_repro as er; from ensemble_repro.simulation import kernels\n"
        "assert type(kernels.direct_runs._cache).__name__ == 'NullCache'\n"
        "print(er.simulate('time-domain', eta=1, t=1, N=20, engine='direct').mean('l'))"
    )
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert float(done.stdout) == er.simulate("time-domain", eta=1, t=1, N=20, engine="direct").mean(
        "l"
    )
    assert "not being kept" in done.stderr
