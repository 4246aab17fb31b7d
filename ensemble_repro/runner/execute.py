"""Cutting requests into tasks of some runs, which are handed to a core or a cluster.

A plan is a list of requests, whose points are numbered from 0. Several plans may share a task, as
its readers. A trajectory is what students go through, and a lane is one learning rate on it.
"""

import hashlib
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import tee

import numpy as np

from ensemble_repro.execution.tasks import Task, tables_of
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.runner.moments import SUMMARY_ROWS, summarise
from ensemble_repro.runner.requests import Request
from ensemble_repro.simulation.trajectory import Lane, Trajectory

TASK_COST = 2**20  # the work that a task aims for, in the units of `Trajectory.cost`
TASK_VALUES = 2**13  # and the most points times runs, which bounds its table
USUAL_LANES = 32  # in one task
LANE_MEMORY = 2**27  # the most bytes that a task's lanes take together

# For each plan that a task serves: the lanes that it reads, each with the plan's points on it.
Readers = dict[int, list[tuple[int, tuple[int, ...]]]]


@dataclass(frozen=True)
class SimulationTask:
    trajectory: Trajectory
    lanes: tuple[Lane, ...]
    runs: range
    each_run: bool  # whether to return each run's overlaps, or only their summary
    digest: str  # of the trajectory and the lanes

    def as_task(self) -> Task:
        key, steps = f"{self.digest}:{self.runs}:{self.each_run}", self.trajectory.counted_steps
        return Task(self.compute, self.shape, key, self.cost, steps * len(self.runs))

    @property
    def shape(self) -> tuple[int, ...]:
        lanes, points = len(self.lanes), len(self.trajectory.steps)
        if self.each_run:
            return self.trajectory.numbers_per_point, lanes, points, len(self.runs)
        return SUMMARY_ROWS, lanes, points

    @property
    def cost(self) -> float:
        return self.trajectory.cost * len(self.runs)

    def compute(self, status: Array) -> Array:
        from ensemble_repro.simulation.engines import simulate  # loads the compiler

        table = simulate(self.trajectory, self.lanes, self.runs, status)
        return table if self.each_run else summarise(table[: len(Overlaps._fields)])

    def pieces(self) -> Iterator["SimulationTask"]:
        """Split into tasks of whole random streams, alike on any machine, so sums round alike."""
        per_stream = self.trajectory.runs_per_stream
        size = max(1, _runs_per_task(self.trajectory) // per_stream) * per_stream
        for start in self.runs[::size]:
            yield replace(self, runs=self.runs[start : start + size])


def overlaps_of_runs(requests: Sequence[Request]) -> Array:
    """Simulate a plan whose points have equally many runs, as [field, point, run]."""
    fields = max(request.trajectory.numbers_per_point for request in requests)
    size = sum(len(request.points) for request in requests)
    whole = np.empty((fields, size, requests[0].runs))
    with closing(execute([requests], each_run=True)) as finished:
        for _, points, runs, table in finished:
            whole[: len(table), points, runs.start : runs.stop] = table
    return whole


def execute(
    plans: Sequence[Sequence[Request]], each_run: bool = False
) -> Generator[tuple[int, Array, range, Array], None, None]:
    """Yield a plan's index, some of its points, some of their runs, and a table of those.

    The table has the runs' summary, or else their overlaps. Each point's runs come in order.
    """
    merged = list(merged_tasks(plans, each_run))
    if not merged:
        return
    task_memory = max(task.trajectory.memory(len(task.lanes)) for task, _ in merged)
    most_at_once = max(1, 2 * limits.MEMORY_BYTES // task_memory)
    total_cost = sum(task.cost for task, _ in merged)
    # Pieces may be too many to list. One copy of their stream is run, and the other follows behind.
    to_run, to_read = tee((piece, readers) for task, readers in merged for piece in task.pieces())
    pieces = (piece.as_task() for piece, _ in to_run)
    with closing(tables_of(pieces, total_cost, most_at_once)) as tables:
        for (piece, readers), table in zip(to_read, tables, strict=True):
            for plan_index, wanted in readers.items():
                lanes = np.array([lane for lane, _ in wanted])
                points = np.array([numbers for _, numbers in wanted])  # [lane, point]
                yield plan_index, points, piece.runs, table[:, lanes]


def merged_tasks(
    plans: Sequence[Sequence[Request]], each_run: bool
) -> Iterator[tuple[SimulationTask, Readers]]:
    """Make one task of requests that are equal, or that differ only in their lane."""
    # alike[trajectory, runs][lane] lists the requests for just that, each with its plan's index.
    alike: dict[tuple[Trajectory, int], dict[Lane, list[tuple[int, Request]]]] = defaultdict(dict)
    for index, requests in enumerate(plans):
        for request in requests:
            by_lane = alike[request.trajectory, request.runs]
            by_lane.setdefault(request.lane, []).append((index, request))
    for (trajectory, runs), by_lane in alike.items():
        all_lanes, per_task = tuple(by_lane), _lanes_per_task(trajectory, runs)
        for start in range(0, len(all_lanes), per_task):
            lanes = all_lanes[start : start + per_task]
            readers: Readers = defaultdict(list)
            for lane_index, lane in enumerate(lanes):
                for index, request in by_lane[lane]:
                    readers[index].append((lane_index, request.points))
            digest = hashlib.sha256(repr((trajectory, lanes)).encode()).hexdigest()
            yield SimulationTask(trajectory, lanes, range(runs), each_run, digest), readers


def _runs_per_task(trajectory: Trajectory) -> int:
    return min(TASK_COST // trajectory.cost, TASK_VALUES // len(trajectory.steps))


def _lanes_per_task(trajectory: Trajectory, runs: int) -> int:
    """Choose how many learning rates one task simulates together, within LANE_MEMORY."""
    if not trajectory.shares_draws:
        return 1
    # Tiny lanes go many to a task, or Python's share of its time would be most of it.
    wanted = max(USUAL_LANES, _runs_per_task(trajectory) // runs)
    bytes_per_lane = trajectory.memory(lanes=1) - trajectory.memory(lanes=0)
    return max(1, min(wanted, LANE_MEMORY // bytes_per_lane))
