"""Further Python processes, for tasks that hold the interpreter's lock.

Each is a new program that loads this package alone. Unlike those of `multiprocessing`, it neither
forks nor imports the caller's script, so notebooks, threads and scripts without a main guard are
all safe.
"""

import importlib
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.runner.fingerprint import fingerprint
from ensemble_repro.runner.tasks import Task, perform
from ensemble_repro.status import SHOULD_STOP, StoppedError, new_status

# Starting a process costs about a second, so the first is started only after that much work here.
# Each further one waits for a little more.
FIRST_AFTER_SECONDS, NEXT_AFTER_SECONDS = 1.0, 0.1
# One is started at once for each so many seconds that the tasks are expected to take.
EXPECTED_SECONDS_EACH = 3.0
# What a pipe raises once the process at its other end has died.
PIPE_ERRORS = EOFError, OSError, ValueError, pickle.UnpicklingError


class Interpreters:
    """Lends each calling thread an idle interpreter: this one, or that of another process."""

    def __init__(self, most: int) -> None:
        self._idle: SimpleQueue[Callable[[Task, Array], Array]] = SimpleQueue()
        self._idle.put(self._perform_here)
        self._most_processes = most - 1
        self._processes: list[_Process] = []
        self._lock = threading.Lock()
        self._seconds_expected = 0.0
        self._seconds_worked = 0.0
        self._busy_since = math.inf  # when this interpreter began its task; inf while it has none

    def expect(self, seconds: float) -> None:
        """Take note of work that is about to come."""
        self._seconds_expected += seconds

    def perform(self, task: Task, status: Array) -> Array:
        while not status[SHOULD_STOP]:
            if self._idle.empty():
                self._start_one_if_due()
            try:
                interpreter = self._idle.get(timeout=NEXT_AFTER_SECONDS)
            except Empty:
                continue
            try:
                return interpreter(task, status)
            finally:
                self._idle.put(interpreter)
        raise StoppedError

    def close(self) -> None:
        with self._lock:
            self._most_processes = 0
            for process in self._processes:
                process.end()

    def _perform_here(self, task: Task, status: Array) -> Array:
        self._busy_since = began = time.monotonic()
        try:
            return perform(task, status)
        finally:
            self._busy_since = math.inf
            self._seconds_worked += time.monotonic() - began

    def _start_one_if_due(self) -> None:
        with self._lock:
            count = len(self._processes)
            worked = self._seconds_worked + max(0, time.monotonic() - self._busy_since)
            is_due = worked >= FIRST_AFTER_SECONDS + count * NEXT_AFTER_SECONDS
            is_due |= self._seconds_expected >= (count + 1) * EXPECTED_SECONDS_EACH
            if count >= self._most_processes or not is_due:
                return
            try:
                process = _Process()
            except OSError:  # the work goes on without it
                self._most_processes = count
                return
            self._processes.append(process)
        threading.Thread(target=self._admit, args=[process], daemon=True).start()

    def _admit(self, process: "_Process") -> None:
        """Wait until a process is ready, and use it only if it has loaded the same code."""
        with suppress(*PIPE_ERRORS):
            if process.receive() == fingerprint():
                self._idle.put(process.perform)


class _Process:
    def __init__(self) -> None:
        path = os.pathsep.join(map(os.path.abspath, sys.path))
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"},
        )

    def receive(self) -> Any:
        assert self._popen.stdout
        return pickle.load(self._popen.stdout)

    def perform(self, task: Task, status: Array) -> Array:
        assert self._popen.stdin
        try:
            _send(task, self._popen.stdin)
            answer: Array | Exception = self.receive()
        except PIPE_ERRORS:
            reason = "a process that computes the theory has died, perhaps for want of memory"
            raise BrokenExecutor(reason) from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def end(self) -> None:
        self._popen.kill()
        with suppress(OSError), self._popen:  # closes the pipes, and waits
            pass


def _send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def _serve() -> None:
    """Answer the tasks that come on standard input."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that no library prints among them
    tasks: SimpleQueue[Task] = SimpleQueue()
    threading.Thread(target=_read_tasks, args=[tasks], daemon=True).start()
    for module in "scipy.integrate", "ensemble_repro.compiling":
        importlib.import_module(module)  # before a task is kept waiting for it
    _send(fingerprint(), answers)
    while True:
        try:
            answer: object = perform(tasks.get(), new_status())
        except Exception as error:
            error.add_note(traceback.format_exc())
            answer = error
        _send(answer, answers)


def _read_tasks(tasks: SimpleQueue[Task]) -> None:
    """End this process once its input ends, since a parent that is killed cannot stop it."""
    try:
        while True:
            tasks.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(1)


if __name__ == "__main__":
    _serve()
