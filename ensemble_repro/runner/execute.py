"""Running requests on this machine's cores or on a cluster, by one path."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.runner.requests import Request
from ensemble_repro.runner.store import Store, store_folder
from ensemble_repro.runner.tasks import Batch, Task, batches, perform
from ensemble_repro.simulation.meter import SHOULD_STOP, STEPS_TAKEN, new_meter

# How far work may run ahead of the oldest unfinished task.
WINDOW_TASKS = 1024
WINDOW_BYTES = 2**25
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Resources:
    """Where the work is done. None of this changes a number."""

    jobs: int | None = None
    scheduler: str | None = None
    cache: bool = True
    progress: Callable[[float], None] | None = None  # is told the share of the work that is done

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise InputError("needs a whole number of at least 1, or None for all cores", "jobs")

    @property
    def cores(self) -> int:
        if self.jobs:
            return self.jobs
        if hasattr(os, "sched_getaffinity"):  # a batch job may be given only some of the cores
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1


@dataclass
class _Pending:
    batch: Batch
    task: Task
    meter: Array = field(default_factory=new_meter)
    table: Array | None = None

    @property
    def key(self) -> str:
        return f"{self.batch.digest}:{self.task.runs}:{self.task.each_run}"

    @property
    def cost_done(self) -> float:
        share = self.meter[STEPS_TAKEN] / max(1, self.task.ticks) if self.table is None else 1
        return float(share * self.task.cost)


def collect_runs(
    requests: Sequence[Request], tables: Sequence[Array], resources: Resources
) -> None:
    """Fill each request's table, [field, point, run], with the overlaps of its runs."""
    with closing(execute(requests, resources, each_run=True)) as finished:
        for index, runs, table in finished:
            tables[index][:, requests[index].points, runs.start : runs.stop] = table


def execute(
    requests: Sequence[Request], resources: Resources, each_run: bool = False
) -> Generator[tuple[int, range, Array], None, None]:
    """Yields a request's index, some of its runs, and their summary or else their overlaps.

    Each request's runs come in order, however the tasks were scheduled.
    """
    planned = list(batches(requests))
    if not planned:
        return
    largest = max(batch.trajectory.memory(len(batch.lanes)) for batch in planned)
    threads = max(1, min(resources.cores, 2 * limits.MEMORY_BYTES // largest))
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(store_folder() if resources.cache else None)))
        executor = stack.enter_context(_executor(resources.scheduler, threads))
        ahead = WINDOW_TASKS // 4 if resources.scheduler else 2 * threads
        finished = _in_order(planned, each_run, executor, store, ahead, resources.progress)
        for batch, runs, table in stack.enter_context(closing(finished)):
            for lane, served in enumerate(batch.served):
                for index in served:
                    yield index, runs, table[:, lane]


@contextmanager
def _executor(scheduler: str | None, threads: int) -> Iterator[Executor]:
    if scheduler:
        from ensemble_repro.runner.cluster import cluster_executor

        with cluster_executor(scheduler) as remote:
            yield remote
        return
    # Threads suffice, since the kernels release the interpreter's lock.
    local = ThreadPoolExecutor(threads)
    try:
        yield local
    finally:
        local.shutdown(wait=False, cancel_futures=True)


def _in_order(
    planned: Sequence[Batch],
    each_run: bool,
    executor: Executor,
    store: Store,
    ahead: int,
    progress: Callable[[float], None] | None,
) -> Generator[tuple[Batch, range, Array], None, None]:
    upcoming = (_Pending(batch, task) for batch in planned for task in batch.tasks(each_run))
    total, retired, held = sum(batch.trajectory.cost * batch.runs for batch in planned), 0, 0
    window: deque[_Pending] = deque()
    running: dict[Future[Array], _Pending] = {}
    done: SimpleQueue[Future[Array]] = SimpleQueue()
    next_report = 0.0
    try:
        while True:
            while len(window) < ahead or (len(window) < WINDOW_TASKS and held < WINDOW_BYTES):
                if (pending := next(upcoming, None)) is None:
                    break
                window.append(pending)
                held += 8 * math.prod(pending.task.shape)
                pending.table = store.get(pending.key, pending.task.shape)
                if pending.table is None:
                    future = executor.submit(perform, pending.task, pending.meter)
                    running[future] = pending
                    future.add_done_callback(done.put)
            if not window:
                return
            if progress and time.monotonic() >= next_report:
                next_report = time.monotonic() + POLL_SECONDS / 2
                progress((retired + sum(pending.cost_done for pending in window)) / total)
            if (table := window[0].table) is not None:
                pending = window.popleft()
                retired, held = retired + pending.task.cost, held - table.nbytes
                yield pending.batch, pending.task.runs, table
                continue
            try:
                future = done.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            pending = running.pop(future)
            pending.table = future.result()
            store.put(pending.key, pending.table)
    finally:
        for pending in window:
            pending.meter[SHOULD_STOP] = 1
