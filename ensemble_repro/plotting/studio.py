"""Drawing in other processes while the simulation goes on, since matplotlib holds the lock."""

import importlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Protocol

from ensemble_repro.results.result import Result


class Draw(Protocol):
    def __call__(self, result: Result, formats: Sequence[str]) -> Future[dict[str, bytes]]: ...


@contextmanager
def studio(cores: int, figures: int) -> Iterator[Draw]:
    """Enter before starting threads, since the workers may be forked."""
    if cores == 1:
        yield _draw_here
        return
    pool = ProcessPoolExecutor(min(cores, figures), initializer=_start_worker)
    interrupted = False
    try:
        # The first job starts the workers, which then load matplotlib while there is time to.
        pool.submit(int)
        yield lambda result, formats: pool.submit(_render, result, formats)
    except KeyboardInterrupt:
        # A worker killed while sending a picture leaves the pool waiting for the rest of it, so
        # the pool is abandoned, and the command must then end without joining its threads.
        for worker in multiprocessing.active_children():
            worker.kill()
            worker.join()
        interrupted = True
        raise
    finally:
        if not interrupted:
            pool.shutdown(cancel_futures=True)


def _render(result: Result, formats: Sequence[str]) -> dict[str, bytes]:
    from ensemble_repro.plotting.figure import render

    return render(result, formats)


def _draw_here(result: Result, formats: Sequence[str]) -> Future[dict[str, bytes]]:
    future: Future[dict[str, bytes]] = Future()
    future.set_result(_render(result, formats))
    return future


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    for module in "ensemble_repro.plotting.figure", "matplotlib.backends.backend_pdf":
        importlib.import_module(module)


def _leave_with_parent() -> None:
    """A parent that was killed outright cannot stop its workers, so they watch it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
