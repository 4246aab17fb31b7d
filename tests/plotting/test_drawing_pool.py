import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import BrokenExecutor
from pathlib import Path

import pytest

import ensemble_repro as er
from ensemble_repro.plotting.drawing_pool import drawing_pool
from ensemble_repro.plotting.picture_files import render

INTERRUPTED = """\
import multiprocessing, os, signal, sys, time
from ensemble_repro.plotting.drawing_pool import drawing_pool

if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with drawing_pool(2, 2):
            os.killpg(0, signal.SIGINT)
            time.sleep(60)
    except KeyboardInterrupt:
        os._exit(130)
"""


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_ctrl_c_leaves_nothing_behind(method):
    Path("script.py").write_text(INTERRUPTED)
    command = [sys.executable, "script.py", method]
    ended = subprocess.run(command, capture_output=True, start_new_session=True, timeout=50)
    assert (ended.returncode, ended.stderr) == (130, b"")


def test_workers_draw_the_same_bytes_and_report_their_faults_and_deaths(write_spec):
    result, others = er.run(write_spec(), theory_only=True), multiprocessing.active_children()
    with drawing_pool(2, 1) as draw:
        assert draw(result, ["png", "pdf"]).result() == render(result, ["png", "pdf"])
        with pytest.raises(KeyError, match="gif"):
            draw(result, ["gif"]).result()
        [worker] = set(multiprocessing.active_children()) - set(others)
        worker.kill()
        with pytest.raises(BrokenExecutor):
            draw(result, ["png"]).result()


def test_a_notebooks_backend_does_no_harm(executable, write_spec):
    command = [executable, "run", write_spec(), "--theory-only", "--format", "png"]
    backend = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    ended = subprocess.run(command, capture_output=True, env=os.environ | backend)
    assert (ended.returncode, ended.stderr) == (0, b"") and Path("figures").exists()
