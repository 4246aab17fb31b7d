"""The unit of work that is handed to a core or a cluster, and kept in the store."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ensemble_repro.errors import ClusterError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.runner.fingerprint import fingerprint, mismatch
from ensemble_repro.runner.moments import SUMMARY_ROWS, summarise
from ensemble_repro.runner.requests import Request
from ensemble_repro.simulation.trajectory import Lane, Trajectory

TASK_COST = 2**20
TASK_VALUES = 2**13
USUAL_LANES = 32
LANE_MEMORY = 2**27


@dataclass(frozen=True)
class Task:
    trajectory: Trajectory
    lanes: tuple[Lane, ...]
    runs: range
    each_run: bool  # whether to return each run's overlaps, or only their summary
    code: str

    @property
    def shape(self) -> tuple[int, ...]:
        lanes, points = len(self.lanes), len(self.trajectory.steps)
        if self.each_run:
            return self.trajectory.fields, lanes, points, len(self.runs)
        return SUMMARY_ROWS, lanes, points

    @property
    def cost(self) -> int:
        return self.trajectory.cost * len(self.runs)

    @property
    def counted_steps(self) -> int:
        return self.trajectory.counted_steps * len(self.runs)


def perform(task: Task, status: Array) -> Array:
    """Run a task, here or on a worker of a cluster."""
    if task.code != fingerprint():
        raise ClusterError(mismatch("a worker", fingerprint(), task.code))
    from ensemble_repro.simulation.engines import simulate  # loads the compiler

    table = simulate(task.trajectory, task.lanes, task.runs, status)
    return table if task.each_run else summarise(table[: len(Overlaps._fields)])


@dataclass(frozen=True)
class LaneGroup:
    """Lanes that share their draws, and for each lane the requests that it answers."""

    trajectory: Trajectory
    lanes: tuple[Lane, ...]
    runs: int
    served: tuple[tuple[int, ...], ...]

    @cached_property
    def digest(self) -> str:
        described = fingerprint(), self.trajectory, self.lanes
        return hashlib.sha256(repr(described).encode()).hexdigest()

    def tasks(self, each_run: bool) -> Iterator[Task]:
        """Split the runs into tasks by the trajectory alone, so that sums always round alike."""
        trajectory = self.trajectory
        wanted = min(TASK_COST // trajectory.cost, TASK_VALUES // len(trajectory.steps))
        size = trajectory.runs_per_stream * max(1, wanted // trajectory.runs_per_stream)
        for start in range(0, self.runs, size):
            runs = range(start, min(start + size, self.runs))
            yield Task(trajectory, self.lanes, runs, each_run, fingerprint())


def lane_groups(requests: Sequence[Request]) -> Iterator[LaneGroup]:
    """Merge equal requests, and put together those that differ only in their lane."""
    merged: dict[tuple[Trajectory, int], dict[Lane, list[int]]] = {}
    for index, request in enumerate(requests):
        lanes = merged.setdefault((request.trajectory, request.runs), {})
        lanes.setdefault(request.lane, []).append(index)
    for (trajectory, runs), lanes in merged.items():
        per_lane = trajectory.memory(1) - trajectory.memory(0)
        # Tiny lanes go many to a task, or Python's share of its time would be most of it.
        tiny = min(TASK_COST // trajectory.cost, TASK_VALUES // len(trajectory.steps)) // runs
        width = max(1, min(max(USUAL_LANES, tiny), LANE_MEMORY // per_lane))
        width = width if trajectory.shares_draws else 1
        listed = list(lanes)
        for start in range(0, len(listed), width):
            together = tuple(listed[start : start + width])
            yield LaneGroup(
                trajectory, together, runs, tuple(tuple(lanes[lane]) for lane in together)
            )
