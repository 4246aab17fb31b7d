"""Running simulations and costly theory on this machine's cores or on a cluster, by one path."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import tee
from queue import Empty, SimpleQueue

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.runner.interpreters import Interpreters
from ensemble_repro.runner.requests import Request
from ensemble_repro.runner.store import Store, store_folder
from ensemble_repro.runner.tasks import Task, lane_groups, perform, theory_tasks
from ensemble_repro.status import SHOULD_STOP, STEPS_TAKEN, new_status
from ensemble_repro.tuning.calculations import Calculation, computed_by

# How far work may run ahead of the oldest unfinished task.
WINDOW_TASKS = 1024
WINDOW_BYTES = 2**25
POLL_SECONDS = 0.1
# The theory counts its steps only roughly, and must not seem to have finished too soon.
MOST_SHARE_UNFINISHED = 0.99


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


@contextmanager
def theory_on(given: Resources | None) -> Iterator[Resources]:
    """Within this block, costly theory uses these resources, and none is computed twice."""
    resources = given or Resources()
    with closing(Interpreters(resources.cores)) as interpreters:

        def run(calculations: Sequence[Calculation]) -> Generator[Array, None, None]:
            tasks = theory_tasks(calculations)
            total = sum(task.cost for task in tasks)
            return _tables(tasks, total, resources, resources.cores, interpreters)

        with computed_by(run):
            yield resources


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
    total = sum(group.trajectory.cost * group.runs for group in planned)
    # Tasks may be too many to list. One copy of their stream is run, and the other follows behind.
    to_run, to_label = tee((group, task) for group in planned for task in group.tasks(each_run))
    with closing(_tables((task for _, task in to_run), total, resources, threads)) as tables:
        for (group, task), table in zip(to_label, tables, strict=True):
            for lane, served in enumerate(group.served):
                for index in served:
                    yield index, task.runs, table[:, lane]


def _tables(
    tasks: Iterable[Task],
    total_cost: float,
    resources: Resources,
    threads: int,
    interpreters: Interpreters | None = None,
) -> Generator[Array, None, None]:
    """Yield the table of each task in order, or raise its error in its turn."""
    store = Store(store_folder() if resources.cache else None)
    with _executor(resources.scheduler, threads) as executor:
        yield from _in_order(
            map(_Pending, tasks),
            _Supplier(executor, store, None if resources.scheduler else interpreters),
            _Progress(resources.progress, total_cost),
            ahead=WINDOW_TASKS // 4 if resources.scheduler else 2 * threads,
        )


@contextmanager
def _executor(scheduler: str | None, threads: int) -> Iterator[Executor]:
    if scheduler:
        from ensemble_repro.runner.cluster import cluster_executor

        with cluster_executor(scheduler) as remote:
            yield remote
        return
    # The kernels release the interpreter's lock, and other tasks are passed on to `Interpreters`.
    local = ThreadPoolExecutor(threads)
    try:
        yield local
    finally:
        local.shutdown(wait=False, cancel_futures=True)


@dataclass
class _Pending:
    task: Task
    status: Array = field(default_factory=new_status)
    table: Array | None = None
    error: BaseException | None = None

    @property
    def bytes(self) -> int:
        return 8 * math.prod(self.task.shape)

    @property
    def cost_done(self) -> float:
        if self.table is not None:
            return self.task.cost
        share = self.status[STEPS_TAKEN] / max(1, self.task.counted_steps)
        return float(min(share, MOST_SHARE_UNFINISHED) * self.task.cost)


class _Supplier:
    """Fills in each task's table: from the store, or else by having it computed and stored."""

    def __init__(self, executor: Executor, store: Store, interpreters: Interpreters | None) -> None:
        self._executor, self._store, self._interpreters = executor, store, interpreters
        self._done: SimpleQueue[tuple[_Pending, Future[Array]]] = SimpleQueue()

    def start(self, pending: _Pending) -> None:
        task = pending.task
        pending.table = self._store.get(task.key, task.shape)
        if pending.table is None:
            work: Callable[[Task, Array], Array] = perform
            if self._interpreters and task.holds_gil:
                self._interpreters.expect(task.cost)
                work = self._interpreters.perform
            future = self._executor.submit(work, task, pending.status)
            future.add_done_callback(lambda done: self._done.put((pending, done)))

    def wait_briefly(self) -> None:
        with suppress(Empty):
            pending, future = self._done.get(timeout=POLL_SECONDS)
            try:
                pending.table = future.result()
            except InputError as error:  # which refusal is shown must not depend on the timing
                pending.error = error
            else:
                self._store.put(pending.task.key, pending.table)


@dataclass
class _Progress:
    tell: Callable[[float], None] | None
    total_cost: float
    finished_cost: float = 0.0
    told: float | None = None
    next_report: float = 0.0

    def report(self, under_way: Iterable[_Pending]) -> None:
        if self.tell and time.monotonic() >= self.next_report:
            self.next_report = time.monotonic() + POLL_SECONDS / 2
            done = self.finished_cost + sum(pending.cost_done for pending in under_way)
            self.told = min(done / self.total_cost, 1.0)
            self.tell(self.told)

    def finish(self) -> None:
        if self.tell and self.told != 1:
            self.tell(1.0)


def _in_order(
    upcoming: Iterator[_Pending], supplier: _Supplier, progress: _Progress, ahead: int
) -> Generator[Array, None, None]:
    """Keep a window of tasks under way, and yield the oldest's table as soon as it has one."""
    window: deque[_Pending] = deque()
    window_bytes = 0
    try:
        while True:
            has_room = len(window) < ahead or (
                len(window) < WINDOW_TASKS and window_bytes < WINDOW_BYTES
            )
            if has_room and (pending := next(upcoming, None)):
                window.append(pending)
                window_bytes += pending.bytes
                supplier.start(pending)
                continue
            if not window:
                progress.finish()
                return
            progress.report(window)
            if window[0].error:
                raise window[0].error
            if (table := window[0].table) is None:
                supplier.wait_briefly()
                continue
            oldest = window.popleft()
            window_bytes -= oldest.bytes
            progress.finished_cost += oldest.task.cost
            yield table
    finally:
        for pending in window:
            pending.status[SHOULD_STOP] = 1
