"""Running tasks on this machine's cores or on a cluster. Each gives a table, which is stored."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Protocol, TypeAlias

from ensemble_repro.errors import ClusterError, InputError
from ensemble_repro.execution.fingerprint import fingerprint, mismatch
from ensemble_repro.execution.session import current_session
from ensemble_repro.execution.store import Store, store_folder
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.status import SHOULD_STOP, STEPS_TAKEN, new_status

# The window is the tasks that have been started but not yet handed back. These limit its size.
WINDOW_TASKS = 1024
WINDOW_BYTES = 2**25
POLL_SECONDS = 0.1
# The theory counts its steps only roughly, and must not seem to have finished too soon.
MOST_SHARE_UNFINISHED = 0.99
# A worker takes about a second to start, so none is started for tasks that end sooner than this.
SECONDS_BEFORE_WORKERS = 0.8
WORKER_MODULES = "ensemble_repro.predictions", "ensemble_repro.compiling", "scipy.integrate"


class Task(Protocol):
    """A unit of work, which gives a table of numbers."""

    @property
    def key(self) -> str:
        """All that decides the table, but for the code."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def cost(self) -> float:
        """Its weight in the progress bar."""

    @property
    def counted_steps(self) -> int:
        """What its status counts up to."""

    def compute(self, status: Array) -> Array: ...


Submit: TypeAlias = Callable[..., Future[Array]]


def perform(task: Task, status: Array, code: str) -> Array:
    """Run a task, here or on a worker, which must have the same code."""
    if code != fingerprint():
        raise ClusterError(mismatch("a worker", fingerprint(), code))
    return task.compute(status)


def tables_of(
    tasks: Iterable[Task], total_cost: float, most_threads: int | None = None
) -> Generator[Array, None, None]:
    """Yield the table of each task in order, or raise its error in its turn.

    Compiled tasks run in at most `most_threads` threads. Without that, the session's pool is used.
    """
    resources, pool, _ = current_session()
    store = Store(store_folder() if resources.cache else None)
    progress = _Progress(resources.progress, total_cost)
    least_tasks = WINDOW_TASKS // 4 if resources.scheduler else 2 * resources.cores
    began = time.monotonic()
    with _submitting(most_threads) as submit:
        window = _Window(iter(tasks), submit, store, least_tasks)
        try:
            while oldest := window.fill_and_get_oldest():
                progress.report(window.pending)
                if oldest.error:
                    raise oldest.error
                if oldest.table is not None:
                    window.drop_oldest()
                    progress.finished_cost += oldest.task.cost
                    yield oldest.table
                    continue
                window.collect_one()
                is_slow = time.monotonic() - began > SECONDS_BEFORE_WORKERS
                if (
                    not most_threads
                    and is_slow
                    and len(window.pending) > 1
                    and not resources.scheduler
                ):
                    pool.start_workers(*WORKER_MODULES)
            progress.finish()
        finally:
            for pending in window.pending:  # after an error or Ctrl-C, stop what is left
                pending.status[SHOULD_STOP] = 1


@contextmanager
def _submitting(most_threads: int | None) -> Iterator[Submit]:
    """Yield the `submit` of whatever does the work: a cluster, the pool, or new threads."""
    resources, pool, _ = current_session()
    if resources.scheduler:
        from ensemble_repro.execution.cluster import cluster_executor

        with cluster_executor(resources.scheduler) as remote:
            yield remote.submit
    elif not most_threads:
        yield pool.submit
    else:
        threads = ThreadPoolExecutor(min(resources.cores, most_threads))
        try:
            yield threads.submit
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


@dataclass
class _Pending:
    task: Task
    status: Array = field(default_factory=new_status)
    table: Array | None = None
    error: InputError | None = None

    @property
    def key(self) -> str:
        return f"{fingerprint()}:{self.task.key}"

    @property
    def bytes(self) -> int:
        return 8 * math.prod(self.task.shape)

    @property
    def cost_done(self) -> float:
        if self.table is not None:
            return self.task.cost
        share = self.status[STEPS_TAKEN] / max(1, self.task.counted_steps)
        return float(min(share, MOST_SHARE_UNFINISHED) * self.task.cost)


class _Window:
    """The tasks that are under way. Each gets its table from the store, or else is computed."""

    def __init__(self, tasks: Iterator[Task], submit: Submit, store: Store, least: int) -> None:
        self.pending: deque[_Pending] = deque()
        self._tasks, self._submit, self._store, self._least = tasks, submit, store, least
        self._bytes = 0
        self._done: SimpleQueue[tuple[_Pending, Future[Array]]] = SimpleQueue()

    def fill_and_get_oldest(self) -> _Pending | None:
        """Start as many tasks as there is room for, and return the oldest, if any is left."""
        while self._has_room() and (task := next(self._tasks, None)):
            self._start(_Pending(task))
        return self.pending[0] if self.pending else None

    def drop_oldest(self) -> None:
        self._bytes -= self.pending.popleft().bytes

    def collect_one(self) -> None:
        """Wait briefly for any task to end. If one does, store its table or note its refusal."""
        with suppress(Empty):
            pending, future = self._done.get(timeout=POLL_SECONDS)
            try:
                pending.table = future.result()
            except InputError as error:  # which refusal is shown must not depend on the timing
                pending.error = error
            else:
                self._store.put(pending.key, pending.table)

    def _has_room(self) -> bool:
        count = len(self.pending)
        return count < self._least or (count < WINDOW_TASKS and self._bytes < WINDOW_BYTES)

    def _start(self, pending: _Pending) -> None:
        self.pending.append(pending)
        self._bytes += pending.bytes
        pending.table = self._store.get(pending.key, pending.task.shape)
        if pending.table is None:  # it was not in the store
            future = self._submit(perform, pending.task, pending.status, fingerprint())
            future.add_done_callback(lambda done: self._done.put((pending, done)))


@dataclass
class _Progress:
    tell: Callable[[float], None] | None  # is given the share of the work that is done
    total_cost: float
    finished_cost: float = 0.0
    last_share: float | None = None
    next_report: float = 0.0

    def report(self, under_way: Iterable[_Pending]) -> None:
        if self.tell and time.monotonic() >= self.next_report:
            self.next_report = time.monotonic() + POLL_SECONDS / 2
            done = self.finished_cost + sum(pending.cost_done for pending in under_way)
            self.last_share = min(done / self.total_cost, 1.0)
            self.tell(self.last_share)

    def finish(self) -> None:
        if self.tell and self.last_share != 1:
            self.tell(1.0)
