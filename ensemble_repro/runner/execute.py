"""Running requests on this machine's cores or on a cluster, by one path."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.runner.requests import Request
from ensemble_repro.runner.store import Store, store_folder
from ensemble_repro.runner.tasks import LaneGroup, Task, lane_groups, perform
from ensemble_repro.status import SHOULD_STOP, STEPS_TAKEN, new_status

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
    group: LaneGroup
    task: Task
    status: Array = field(default_factory=new_status)
    table: Array | None = None

    @property
    def key(self) -> str:
        return f"{self.group.digest}:{self.task.runs}:{self.task.each_run}"

    @property
    def bytes(self) -> int:
        return 8 * math.prod(self.task.shape)

    @property
    def cost_done(self) -> float:
        if self.table is not None:
            return self.task.cost
        share = self.status[STEPS_TAKEN] / max(1, self.task.counted_steps)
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
    """Yield a request's index, some of its runs, and their summary or else their overlaps.

    Each request's runs come in order, however the tasks were scheduled.
    """
    planned = list(lane_groups(requests))
    if not planned:
        return
    largest = max(group.trajectory.memory(len(group.lanes)) for group in planned)
    threads = max(1, min(resources.cores, 2 * limits.MEMORY_BYTES // largest))
    with ExitStack() as stack:
        executor = stack.enter_context(_executor(resources.scheduler, threads))
        finished = _in_order(
            (_Pending(group, task) for group in planned for task in group.tasks(each_run)),
            _Supplier(executor, Store(store_folder() if resources.cache else None)),
            _Progress(
                resources.progress, sum(group.trajectory.cost * group.runs for group in planned)
            ),
            ahead=WINDOW_TASKS // 4 if resources.scheduler else 2 * threads,
        )
        for pending, table in stack.enter_context(closing(finished)):
            for lane, served in enumerate(pending.group.served):
                for index in served:
                    yield index, pending.task.runs, table[:, lane]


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


class _Supplier:
    """Fills in each task's table: from the store, or else by having it computed and stored."""

    def __init__(self, executor: Executor, store: Store) -> None:
        self._executor, self._store = executor, store
        self._done: SimpleQueue[tuple[_Pending, Future[Array]]] = SimpleQueue()

    def start(self, pending: _Pending) -> None:
        pending.table = self._store.get(pending.key, pending.task.shape)
        if pending.table is None:
            future = self._executor.submit(perform, pending.task, pending.status)
            future.add_done_callback(lambda done: self._done.put((pending, done)))

    def wait_briefly(self) -> None:
        with suppress(Empty):
            pending, future = self._done.get(timeout=POLL_SECONDS)
            pending.table = future.result()
            self._store.put(pending.key, pending.table)


@dataclass
class _Progress:
    tell: Callable[[float], None] | None
    total_cost: int
    retired_cost: int = 0
    next_report: float = 0.0

    def report(self, under_way: Iterable[_Pending]) -> None:
        if self.tell and time.monotonic() >= self.next_report:
            self.next_report = time.monotonic() + POLL_SECONDS / 2
            done = self.retired_cost + sum(pending.cost_done for pending in under_way)
            self.tell(done / self.total_cost)


def _in_order(
    upcoming: Iterator[_Pending], supplier: _Supplier, progress: _Progress, ahead: int
) -> Generator[tuple[_Pending, Array], None, None]:
    """Keep a window of tasks under way, and yield the oldest as soon as it has its table."""
    window: deque[_Pending] = deque()
    held = 0
    try:
        while True:
            has_room = len(window) < ahead or (len(window) < WINDOW_TASKS and held < WINDOW_BYTES)
            if has_room and (pending := next(upcoming, None)):
                window.append(pending)
                held += pending.bytes
                supplier.start(pending)
                continue
            if not window:
                return
            progress.report(window)
            if (table := window[0].table) is None:
                supplier.wait_briefly()
                continue
            oldest = window.popleft()
            held -= oldest.bytes
            progress.retired_cost += oldest.task.cost
            yield oldest, table
    finally:
        for pending in window:
            pending.status[SHOULD_STOP] = 1
