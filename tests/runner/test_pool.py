import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor
from contextlib import closing
from pathlib import Path

import pytest

import ensemble_repro as er
from ensemble_repro.execution.pool import Pool
from ensemble_repro.plotting.picture_files import render

WITHOUT_MAIN_GUARD = """\
import multiprocessing, sys
import ensemble_repro as er

print("began", flush=True)
if sys.argv[1] != "unset":
    multiprocessing.set_start_method(sys.argv[1])
spec = {"model": "time-domain", "parameters": {"eta": 1}, "x": {"t": [1, 2]}}
print(er.report(spec, spec | {"title": "Another"}, resources=er.Resources(jobs=2)).exists())
print(multiprocessing.get_start_method(allow_none=True))
"""


@pytest.mark.parametrize("method", ["unset", *multiprocessing.get_all_start_methods()])
def test_a_report_needs_no_main_guard_and_leaves_the_start_method_alone(method):
    Path("pickle.py").write_text("raise SystemExit('not the library')")
    Path("scripts").mkdir()
    Path("scripts/mine.py").write_text(WITHOUT_MAIN_GUARD)
    ended = subprocess.run(
        [sys.executable, "scripts/mine.py", method], capture_output=True, text=True
    )
    assert ended.stdout.split() == ["began", "True", "None" if method == "unset" else method]
    assert not ended.stderr


def test_workers_draw_the_same_bytes_and_report_their_faults_and_deaths(write_spec):
    result = er.run(write_spec(), theory_only=True)
    Path("pickle.py").write_text("raise SystemExit('not the library')")
    with closing(Pool(2)) as pool:
        pool._free.get()  # which leaves all to the worker
        pool.start_workers()
        assert pool.submit(os.getpid).result() != os.getpid()
        assert pool.submit(render, result, ["png", "pdf"]).result() == render(
            result, ["png", "pdf"]
        )
        with pytest.raises(ZeroDivisionError):
            pool.submit(divmod, 1, 0).result()
        with pytest.raises(BrokenExecutor):
            pool.submit(os._exit, 1).result()


def test_a_worker_that_grows_is_not_restarted():
    def grow():  # as compiling does
        sys.ballast = b"x" * 400_000_000
        time.sleep(1.1)  # loky looks at a worker's memory once a second
        return os.getpid()

    with closing(Pool(2)) as pool:
        pool._free.get()
        pool.start_workers()
        assert pool.submit(grow).result() == pool.submit(os.getpid).result()


def test_a_notebooks_backend_does_no_harm(executable, write_spec):
    command = [executable, "run", write_spec(), "--theory-only", "--format", "png"]
    backend = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    ended = subprocess.run(command, capture_output=True, env=os.environ | backend)
    assert (ended.returncode, ended.stderr) == (0, b"") and Path("figures").exists()
