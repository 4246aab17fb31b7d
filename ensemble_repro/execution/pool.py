"""The cores of this machine, for work that holds Python's lock: the theory, and drawing.

The workers are loky's. They neither fork nor import the caller's script, so notebooks, threads and
scripts without a main guard are all safe.
"""

import gc
import importlib
import operator
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any, TypeVar

import loky

Answer = TypeVar("Answer")

WORKER_ENVIRONMENT = {
    "PYTHONSAFEPATH": "1",  # loads no module from the user's folder
    "OPENBLAS_NUM_THREADS": "1",  # starts no idle threads
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # or loky would take numba's compiler for a leak
    "PYTHONWARNINGS": "ignore:resource_tracker",  # after Ctrl-C, it frees loky's locks in silence
}


class Pool:
    """Gives each call to a free process: this one or, once they are started, one of the workers."""

    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._callers = ThreadPoolExecutor(cores)
        self._workers: Any = None
        self._free: SimpleQueue[Callable[..., Any]] = SimpleQueue()
        self._free.put(operator.call)  # a free process is a way to make a call; this one is ours

    def submit(self, function: Callable[..., Answer], *arguments: Any) -> Future[Answer]:
        return self._callers.submit(self._call_where_free, function, *arguments)

    def start_workers(self, *modules: str) -> None:
        """Start a worker process for each further core. It first imports these modules."""
        if self._workers or self._cores == 1:
            return
        count = self._cores - 1
        with _worker_environment():
            self._workers = loky.ProcessPoolExecutor(
                count, initializer=_prepare, initargs=(os.getpid(), modules)
            )
            with _ignoring_interrupts():
                ready = [self._workers.submit(os.getpid) for _ in range(count)]
        for each in ready:  # each answer to this trivial call shows that one more worker is free
            each.add_done_callback(lambda _: self._free.put(self._call_in_worker))

    def close(self) -> None:
        """Stop at once, whatever is under way."""
        self._callers.shutdown(wait=False, cancel_futures=True)
        if self._workers:
            self._workers.shutdown(kill_workers=True)

    def _call_where_free(self, function: Callable[..., Any], *arguments: Any) -> Any:
        call = self._free.get()  # waits for a free process, and gives the way to call it
        try:
            return call(function, *arguments)
        finally:
            self._free.put(call)

    def _call_in_worker(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._workers.submit(function, *arguments).result()


@contextmanager
def _worker_environment() -> Iterator[None]:
    """Set the workers' variables for a moment. loky's own `env` would miss its helper processes."""
    added = {name: value for name, value in WORKER_ENVIRONMENT.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    """Ignore Ctrl-C for a moment, so that workers started meanwhile leave it to their parent."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _prepare(parent: int, modules: tuple[str, ...]) -> None:
    """Set up a new worker: it ignores Ctrl-C, ends with its parent, and imports the modules."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    gc.set_threshold(200_000)  # importing makes many objects and no garbage
    for module in modules:
        importlib.import_module(module)


def _end_with(parent: int) -> None:
    """End this worker when its parent ends, since a parent that is killed cannot stop it."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            with suppress(psutil.TimeoutExpired):
                process.wait(timeout=0.2)
    os._exit(1)
