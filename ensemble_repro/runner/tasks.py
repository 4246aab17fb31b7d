"""Cutting simulations into tasks of some runs, which are handed to a core or a cluster."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.runner.moments import SUMMARY_ROWS, summarise
from ensemble_repro.runner.requests import Request
from ensemble_repro.simulation.trajectory import Lane, Trajectory

TASK_COST = 2**20  # the work that a task aims for, in the units of `Trajectory.cost`
TASK_VALUES = 2**13  # and the most points times runs, which bounds its table
USUAL_LANES = 32  # in one task
LANE_MEMORY = 2**27  # the most bytes that a task's lanes take together


@dataclass(frozen=True)
class SimulationTask:
    trajectory: Trajectory
    lanes: tuple[Lane, ...]
    runs: range
    each_run: bool  # whether to return each run's overlaps, or only their summary
    digest: str  # of the trajectory and the lanes

    @property
    def key(self) -> str:
        return f"{self.digest}:{self.runs}:{self.each_run}"

    @property
    def shape(self) -> tuple[int, ...]:
        lanes, points = len(self.lanes), len(self.trajectory.steps)
        if self.each_run:
            return self.trajectory.numbers_per_point, lanes, points, len(self.runs)
        return SUMMARY_ROWS, lanes, points

    @property
    def cost(self) -> float:
        return self.trajectory.cost * len(self.runs)

    @property
    def counted_steps(self) -> int:
        return self.trajectory.counted_steps * len(self.runs)

    def compute(self, status: Array) -> Array:
        from ensemble_repro.simulation.engines import simulate  # loads the compiler

        table = simulate(self.trajectory, self.lanes, self.runs, status)
        return table if self.each_run else summarise(table[: len(Overlaps._fields)])


@dataclass(frozen=True)
class LaneGroup:
    """Lanes that share their draws, and for each lane the requests that it answers."""

    trajectory: Trajectory
    lanes: tuple[Lane, ...]
    runs: int
    served: tuple[tuple[int, ...], ...]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.trajectory, self.lanes)).encode()).hexdigest()

    def tasks(self, each_run: bool) -> Iterator[SimulationTask]:
        """Split the runs into tasks by the trajectory alone, so that sums always round alike."""
        trajectory = self.trajectory
        streams = max(1, _runs_per_task(trajectory) // trajectory.runs_per_stream)
        size = streams * trajectory.runs_per_stream
        for start in range(0, self.runs, size):
            runs = range(start, min(start + size, self.runs))
            yield SimulationTask(trajectory, self.lanes, runs, each_run, self.digest)


def _runs_per_task(trajectory: Trajectory) -> int:
    return min(TASK_COST // trajectory.cost, TASK_VALUES // len(trajectory.steps))


def _lanes_per_task(trajectory: Trajectory, runs: int) -> int:
    if not trajectory.shares_draws:
        return 1
    # Tiny lanes go many to a task, or Python's share of its time would be most of it.
    wanted = max(USUAL_LANES, _runs_per_task(trajectory) // runs)
    bytes_per_lane = trajectory.memory(1) - trajectory.memory(0)
    return max(1, min(wanted, LANE_MEMORY // bytes_per_lane))


def lane_groups(requests: Sequence[Request]) -> Iterator[LaneGroup]:
    """Merge equal requests, and put together those that differ only in their lane."""
    merged: dict[tuple[Trajectory, int], dict[Lane, list[int]]] = {}
    for index, request in enumerate(requests):
        lanes = merged.setdefault((request.trajectory, request.runs), {})
        lanes.setdefault(request.lane, []).append(index)
    for (trajectory, runs), lanes in merged.items():
        width = _lanes_per_task(trajectory, runs)
        listed = list(lanes)
        for start in range(0, len(listed), width):
            together = tuple(listed[start : start + width])
            yield LaneGroup(
                trajectory, together, runs, tuple(tuple(lanes[lane]) for lane in together)
            )
