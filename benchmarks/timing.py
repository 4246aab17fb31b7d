"""Timing one piece of work in a new process, through the command line or the Python API."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

# The environment whose `repro` is timed. Another one may hold another release.
BIN = Path(sys.executable).parent
if "REPRO_BENCH_VENV" in os.environ:
    BIN = Path(os.environ["REPRO_BENCH_VENV"], "bin").absolute()

# The API is timed as in a notebook: the libraries and the compiled code are loaded already.
API_SCRIPT = """
import time, numpy as np, ensemble_repro as er
from ensemble_repro import Resources
fresh, one_core = Resources(cache=False), Resources(cache=False, jobs=1)
{warm_up}
start, start_cpu = time.perf_counter(), time.process_time()
{statement}
print(time.perf_counter() - start, time.process_time() - start_cpu)
"""
WARM_UP = """
for engine in "overlap", "direct":
    er.simulate("time-domain", eta=[1, 2], t=0.01, runs=1, engine=engine, resources=fresh)
er.theory("time-domain", rule="hebb", eta=1, t=1, K=3, dt=1)
"""


class Cost(NamedTuple):
    seconds: float
    # Of all cores. The API's leaves out any further processes.
    cpu_seconds: float
    megabytes: float  # the peak resident memory of the largest process


class FailedError(RuntimeError):
    """The work ended otherwise than it should, as it does in a release that lacks a feature."""


class Options(NamedTuple):
    words: list[str]
    repeats: int
    show_cpu: bool

    def selects(self, *names: str) -> bool:
        """Tell whether one of a row's names has one of the words."""
        text = " ".join(names).lower()
        return not self.words or any(word.lower() in text for word in self.words)

    def median(self, way: Callable[[], Cost]) -> Cost:
        return sorted(way() for _ in range(self.repeats))[self.repeats // 2]

    def shown(self, cost: Cost) -> str:
        cpu = f" ({cost.cpu_seconds:.3g} s of CPU)" if self.show_cpu else ""
        return f"{cost.seconds:.{3 if self.show_cpu else 2}g} s{cpu}, {cost.megabytes:.0f} MB"

    def cell(self, way: Callable[[], Cost]) -> str:
        try:
            return self.shown(self.median(way))
        except FailedError:
            return "failed"


def read_options(description: str | None, repeats: int) -> Options:
    parser = argparse.ArgumentParser(
        description=description, epilog="REPRO_BENCH_VENV names another environment to time."
    )
    parser.add_argument("words", nargs="*", help="time only the rows that have one of these")
    parser.add_argument("--repeats", type=int, default=repeats, help="take the median of so many")
    parser.add_argument("--cpu", dest="show_cpu", action="store_true", help="show CPU time too")
    return Options(**vars(parser.parse_args()))


def _run(
    commands: Sequence[tuple[list[str], object]], env: Mapping[str, str], exit_code: int = 0
) -> tuple[Cost, str]:
    """Run commands, each with its spec, in a new folder with an empty store. Time the last."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as printed:
        env = {**os.environ, "REPRO_CACHE_DIR": f"{folder}/store", **env}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile its libraries
        for command, spec in commands:
            Path(folder, "spec.yaml").write_text(json.dumps(spec))
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=folder, stdout=printed, stderr=printed, env=env)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            printed.seek(0)
            text = printed.read()
            if os.waitstatus_to_exitcode(status) != exit_code:
                print(text, file=sys.stderr)
                raise FailedError
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, peak), text


def command_line(
    arguments: str,
    spec: Any = None,
    after: tuple[str, Any] | None = None,
    exit_code: int = 0,
    **env: str,
) -> Cost:
    """Time a command from start to finish. It can read `spec` as spec.yaml.

    `after` is a command to run before it, with a spec of its own.
    """
    given = [after, (arguments, spec)] if after else [(arguments, spec)]
    commands = [([str(BIN / "repro"), *line.split()], its_spec) for line, its_spec in given]
    return _run(commands, env, exit_code)[0]


def python_api(statement: str, spec: Any = None, warm_up: str = WARM_UP, **env: str) -> Cost:
    script = API_SCRIPT.format(warm_up=warm_up, statement=statement)
    cost, printed = _run([([str(BIN / "python"), "-c", script], spec)], env)
    seconds, cpu_seconds = map(float, printed.split()[-2:])
    return Cost(seconds, cpu_seconds, cost.megabytes)


def compile_named_rules() -> None:
    """Compile what most rows need, so that even a single timing is of the work alone."""
    python_api(
        'given = {"eta": 1, "t": 0.1, "sigma_B2": 0.1, "schedule": "linear", "tau": 1}\n'
        'points = [("time-domain", {"rule": rule}) for rule in "gradient hebb perceptron adatron"'
        '.split()] + [("committee", {"K": 2, "M": 2})]\n'
        "for model, own in points:\n"
        "    er.theory(model, **own, **given)\n"
        "    er.simulate(model, N=10, runs=1, **own, **given)"
    )
    command_line("fig4 --runs 2")
