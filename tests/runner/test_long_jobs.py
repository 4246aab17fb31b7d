"""The store, progress, interruption and machines with nowhere to write."""

import errno
import os
import pickle
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import ensemble_repro as er
from ensemble_repro.execution import fingerprint, store, tasks

POINT = {"eta": 1, "t": 10, "sigma_B2": 0.2, "runs": 100}
LONGER = "N: 200", "N: 20000", "runs: 32", "runs: 500"


@pytest.fixture
def performed(monkeypatch):
    """The tasks that were computed, and not read from the store."""
    done, honest = [], tasks.perform
    monkeypatch.setattr(tasks, "perform", lambda *a: done.append(a[0]) or honest(*a))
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
    return [path for path in store.store_folder().glob("*") if not path.suffix]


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
    count, other = len(performed), tasks.fingerprint() + "."
    assert np.__version__ in other and f"Python 3.{sys.version_info.minor}," in other
    monkeypatch.setattr(tasks, "fingerprint", lambda: other)
    errors()
    assert len(performed) == 2 * count


def test_every_source_file_is_in_the_fingerprint(monkeypatch):
    walk = os.walk(Path(er.__file__).parent)
    files = [Path(folder, name) for folder, _, names in walk for name in names]
    sources = {path: path.read_text("utf-8") for path in files if path.suffix == ".py"}
    monkeypatch.setattr(Path, "read_text", lambda path, **_: sources[path])
    monkeypatch.setattr(fingerprint, "version", str)
    seen = {fingerprint.fingerprint.__wrapped__()}
    for path in sources:
        sources[path] += "#"
        seen.add(fingerprint.fingerprint.__wrapped__())
    assert len(seen) == len(sources) + 1 > 50


class Planted:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize(
    "damage", [lambda old: old[:-8] + bytes(8), lambda _: b"", lambda _: pickle.dumps(Planted())]
)
def test_a_damaged_entry_is_recomputed_and_mended(performed, monkeypatch, damage):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv("REPRO_CACHE_DIR", "~/store")
    first = errors()
    count, entry = len(performed), next(Path("store").glob("*/*"))
    entry.write_bytes(damage(entry.read_bytes()))
    assert errors() == errors() == first and len(performed) == count + 1
    assert not Path("unpickled").exists()


def test_a_failing_store_is_given_up_once(monkeypatch, caplog):
    tried = []

    def full(path, _):
        tried.append(path)
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert errors() == errors(resources=er.Resources(cache=False))
    assert caplog.text.count("not being kept") == len(tried) == 1
    assert not list(store.store_folder().iterdir())


@pytest.mark.parametrize("numbers", [1, 10_000])
def test_the_store_stays_near_its_limit_and_keeps_the_newest(monkeypatch, numbers):
    monkeypatch.setattr(store, "SIZE_LIMIT", 400_000)
    for key in range(300):
        limited = store.Store(store.store_folder(), "code")
        limited.put(str(key), np.zeros(numbers))
    assert 300_000 < sum(path.stat().st_size + store.BLOCK_BYTES for path in kept()) < 480_000
    assert limited.get("0", (numbers,)) is None and not limited.get("299", (numbers,)).any()


def test_progress_moves_during_a_single_run_and_can_stop_it(monkeypatch):
    meters, shares, honest = [], [], tasks.perform
    monkeypatch.setattr(tasks, "perform", lambda *a: meters.append(a[1]) or honest(*a))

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
        [executable, "run", spec, write_spec(*LONGER, name="other.yaml"), "--jobs", "2"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: len(kept()) >= 2)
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
    assert b"Computing" in shown and b"%" in shown


def test_it_works_with_nowhere_to_cache(monkeypatch, caplog):
    """A file stands where each folder would go, which stops even root."""
    Path("blocked").touch()
    nowhere = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], f"{Path.cwd()}/blocked/home"
    )
    env = os.environ | nowhere | {"NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator"}
    script = (
        "import numpy as np; from ensemble_repro import compiling\n"
        "from ensemble_repro.simulation import vectors\n"
        "x = np.full(1, 3.0); dot = compiling.compiled(vectors.dot, x, x)\n"
        "print(type(dot._cache).__name__, dot(x, x))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], env=env) == b"NullCache 9.0\n"
    given = {"eta": 1, "t": 1, "N": 20}
    kept = er.simulate("time-domain", **given).mean("l")
    monkeypatch.setenv("REPRO_CACHE_DIR", "blocked/store")
    assert er.simulate("time-domain", **given).mean("l") == kept
    assert "not being kept" in caplog.text
