"""Running tasks on this machine's cores or on a cluster. Each gives a table, which is stored."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ensemble_repro.errors import ClusterError
from ensemble_repro.execution.fingerprint import fingerprint, mismatch
from ensemble_repro.execution.session import Resources, current_session
from ensemble_repro.execution.store import Store, store_folder
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.status import SHOULD_STOP, STEPS_TAKEN, current_status, new_status

# These limit the tasks that have been started but not yet handed back, and their tables' numbers.
MOST_STARTED, MOST_NUMBERS = 1024, 2**22
LEAST_ON_CLUSTER = 256  # a cluster's cores are not known, so it is always given this many tasks
POLL_SECONDS = 0.05
MOST_SHARE_UNFINISHED = 0.99  # the theory counts steps roughly, and must not seem to end too soon
# A worker takes about a second to start, so none is started for tasks that end sooner than this.
SECONDS_BEFORE_WORKERS = 0.8
WORKER_MODULES = "ensemble_repro.predictions", "ensemble_repro.compiling", "scipy.integrate"

Submit: TypeAlias = Callable[..., Future[Array]]


class Task(NamedTuple):
    """A unit of work. `compute()` gives a table of numbers with this `shape`."""

    compute: Callable[[], Array]
    shape: tuple[int, ...]
    key: str  # all that decides the table, but for the code
    cost: float  # its weight in the progress bar
    counted_steps: int  # what its status counts up to


def perform(task: Task, status: Array, code: str) -> Array:
    """Run a task, here or on a worker, after checking that `code` is this process's fingerprint."""
    if code != fingerprint():
        raise ClusterError(mismatch("a worker", fingerprint(), code))
    current_status.set(status)
    return task.compute()


def tables_of(
    tasks: Iterable[Task], total_cost: float, most_threads: int | None = None
) -> Generator[Array, None, None]:
    """Yield the table of each task in order, or raise its error in its turn.

    Give `most_threads` for compiled tasks, which can run in threads. Others run in processes.
    """
    resources = current_session().resources
    needs_workers = not most_threads and not resources.scheduler
    with _submitting(most_threads) as submit:
        queue = _Queue(submit, total_cost, needs_workers)
        try:
            for task in tasks:
                queue.start(task)
                while len(queue.started) >= _queue_length(task, resources):
                    yield queue.oldest_table()
            while queue.started:
                yield queue.oldest_table()
        finally:
            for each in queue.started:  # after an error or Ctrl-C, stop what is left
                each.status[SHOULD_STOP] = 1
    if resources.progress:
        resources.progress(1.0)


def _queue_length(task: Task, resources: Resources) -> int:
    """Choose how many such tasks to queue: as many as fit in memory, but enough for every core."""
    fitting = min(MOST_STARTED, MOST_NUMBERS // math.prod(task.shape))
    return max(fitting, LEAST_ON_CLUSTER if resources.scheduler else 2 * resources.cores)


@contextmanager
def _submitting(most_threads: int | None) -> Iterator[Submit]:
    """Yield the `submit` of whatever does the work: a cluster, new threads, or the pool."""
    resources, pool, _ = current_session()
    if resources.scheduler:
        from ensemble_repro.execution.cluster import cluster_executor

        with cluster_executor(resources.scheduler) as remote:
            yield remote.submit
    elif most_threads:
        threads = ThreadPoolExecutor(min(resources.cores, most_threads))
        try:
            yield threads.submit
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    else:
        yield pool.submit


@dataclass
class _Started:
    task: Task
    status: Array
    table: Future[Array]
    is_stored: bool

    @property
    def cost_done(self) -> float:
        if self.table.done():
            return self.task.cost
        share = self.status[STEPS_TAKEN] / max(1, self.task.counted_steps)
        return float(min(share, MOST_SHARE_UNFINISHED) * self.task.cost)


class _Queue:
    """The tasks that are under way. Each gets its table from the store, or else is computed."""

    def __init__(self, submit: Submit, total_cost: float, needs_workers: bool) -> None:
        self.started: deque[_Started] = deque()
        self._submit, self._needs_workers = submit, needs_workers
        self._resources, self._pool, _ = current_session()
        self._store = Store(store_folder() if self._resources.cache else None, fingerprint())
        self._finished_cost, self._total_cost = 0.0, total_cost
        self._began = self._next_poll = time.monotonic()

    def start(self, task: Task) -> None:
        status, stored = new_status(), self._store.get(task.key, task.shape)
        if stored is None:
            table = self._submit(perform, task, status, fingerprint())
        else:
            table = Future()
            table.set_result(stored)
        self.started.append(_Started(task, status, table, is_stored=stored is not None))

    def oldest_table(self) -> Array:
        """Wait for the oldest task to end, and return its table."""
        oldest = self.started[0]
        self._poll()
        while not oldest.table.done():
            wait([oldest.table], timeout=POLL_SECONDS)
            self._poll()
        self._store_if_finished(oldest)
        self._finished_cost += self.started.popleft().task.cost
        return oldest.table.result()

    def _poll(self) -> None:
        """Now and then: store finished tables, report the progress, and start workers if slow."""
        if time.monotonic() < self._next_poll:
            return
        for each in self.started:
            self._store_if_finished(each)
        done = self._finished_cost + sum(each.cost_done for each in self.started)
        if self._resources.progress and done < self._total_cost:
            self._resources.progress(done / self._total_cost)
        is_slow = time.monotonic() - self._began > SECONDS_BEFORE_WORKERS
        if self._needs_workers and is_slow and len(self.started) > 1:
            self._pool.start_workers(*WORKER_MODULES)
        self._next_poll = time.monotonic() + POLL_SECONDS

    def _store_if_finished(self, started: _Started) -> None:
        if started.table.done() and not started.is_stored and not started.table.exception():
            self._store.put(started.task.key, started.table.result())
            started.is_stored = True
