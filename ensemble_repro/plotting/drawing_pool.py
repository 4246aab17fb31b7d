"""Drawing in other processes while the simulation goes on, since matplotlib holds the GIL."""

import gc
import importlib
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any, Protocol

from ensemble_repro.results.result import Result

MOST_ROWS_SENT = 50_000  # a larger table takes longer to send than to draw


class Draw(Protocol):
    def __call__(self, result: Result, formats: Sequence[str]) -> Future[dict[str, bytes]]: ...


@contextmanager
def drawing_pool(cores: int, figures: int) -> Iterator[Draw]:
    """Give a function that draws in other processes. Enter before starting threads: it may fork.

    A process pool would hold named semaphores, which leak when Ctrl-C ends the command at once.
    So each worker has a plain pipe, on which a thread waits for it.
    """
    if cores == 1:
        yield _draw_here
        return
    count, workers = min(cores, figures), []
    idle: SimpleQueue[Any] = SimpleQueue()
    waiters = ThreadPoolExecutor(count)

    def draw(result: Result, formats: Sequence[str]) -> Future[dict[str, bytes]]:
        if len(result.table["value"]) > MOST_ROWS_SENT:
            return _draw_here(result, formats)
        return waiters.submit(_ask, idle, result, formats)

    ours, theirs = zip(*(multiprocessing.Pipe() for _ in range(count)), strict=True)
    for pipe in ours:
        idle.put(pipe)
    # Loading matplotlib costs as much as several figures, so one worker does it and forks the rest.
    can_fork = multiprocessing.get_start_method() == "fork"
    try:
        with _ignoring_interrupts():
            if can_fork:
                workers.append(_start(theirs))
            else:
                workers.extend(_start([pipe]) for pipe in theirs)
        yield draw
    finally:
        for worker in workers:
            worker.kill()
            worker.join()
        waiters.shutdown(cancel_futures=True)
        if can_fork:
            for pipe in ours[1:]:
                pipe.poll(1)  # returns once that worker has followed the one that forked it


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


def _render(result: Result, formats: Sequence[str]) -> dict[str, bytes]:
    from ensemble_repro.plotting.picture_files import render

    return render(result, formats)


def _draw_here(result: Result, formats: Sequence[str]) -> Future[dict[str, bytes]]:
    future: Future[dict[str, bytes]] = Future()
    future.set_result(_render(result, formats))
    return future


def _ask(idle: SimpleQueue[Any], result: Result, formats: Sequence[str]) -> dict[str, bytes]:
    pipe = idle.get()
    try:
        pipe.send((result, formats))
        answer: dict[str, bytes] | Exception = pipe.recv()
    except (EOFError, OSError):
        raise BrokenExecutor("a process that draws has died, perhaps for want of memory") from None
    finally:
        idle.put(pipe)
    if isinstance(answer, Exception):
        raise answer
    return answer


def _start(pipes: Sequence[Any]) -> multiprocessing.Process:
    worker = multiprocessing.Process(target=_serve, args=pipes, daemon=True)
    worker.start()
    for pipe in pipes:
        pipe.close()
    return worker


def _serve(pipe: Any, *others: Any) -> None:
    """Load matplotlib, fork a worker for each other pipe, and draw what this pipe sends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()
    for module in "ensemble_repro.plotting.picture_files", "matplotlib.backends.backend_pdf":
        importlib.import_module(module)  # now, while the parent is still simulating
    gc.freeze()
    gc.enable()
    multiprocessing.current_process().daemon = False  # a daemon may start no process
    for other in others:
        _start([other])
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    with suppress(EOFError, BrokenPipeError):
        while job := pipe.recv():
            try:
                answer: object = _render(*job)
            except Exception as error:
                error.add_note(traceback.format_exc())
                answer = error
            pipe.send(answer)


def _leave_with_parent() -> None:
    """End this worker when its parent ends, since one that is killed cannot stop it."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
