"""Timing one piece of work in a new process, through the command line or the Python API."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

REPRO = str(Path(sys.executable).with_name("repro"))

# The API is timed as in a notebook: the libraries and the compiled code are loaded already.
API_SCRIPT = """
import time, numpy as np, ensemble_repro as er
from ensemble_repro import Resources
fresh, one_core = Resources(cache=False), Resources(cache=False, jobs=1)
{warm_up}
start = time.perf_counter()
{statement}
print(time.perf_counter() - start)
"""
WARM_UP = """
for engine in "overlap", "direct":
    er.simulate("time-domain", eta=[1, 2], t=0.01, runs=1, engine=engine, resources=fresh)
er.theory("time-domain", rule="hebb", eta=1, t=1, K=3, dt=1)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident memory of the largest process


def _run(command: Sequence[str], spec: object, env: Mapping[str, str]) -> tuple[Cost, str]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as printed:
        Path(folder, "spec.yaml").write_text(json.dumps(spec))
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=printed, env={**os.environ, **env})
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise RuntimeError(f"{' '.join(command)} failed")
        printed.seek(0)
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Cost(seconds, peak), printed.read()


def command_line(arguments: str, spec: Any = None, **env: str) -> Cost:
    """Time a command from start to finish. It can read `spec` as spec.yaml."""
    return _run([REPRO, *arguments.split()], spec, env)[0]


def python_api(statement: str, spec: Any = None, warm_up: str = WARM_UP, **env: str) -> Cost:
    script = API_SCRIPT.format(warm_up=warm_up, statement=statement)
    cost, printed = _run([sys.executable, "-c", script], spec, env)
    return Cost(float(printed.split()[-1]), cost.megabytes)
