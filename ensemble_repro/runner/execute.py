"""Cutting requests into tasks of some runs, which are handed to a core or a cluster.

A request asks for runs of one lane (a learning rate) on one trajectory (all else that students go
through). A plan is a list of requests, with points numbered from 0. A job serves several requests.
"""

import hashlib
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np

from ensemble_repro.execution.tasks import Task, tables_of
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.runner.moments import SUMMARY_ROWS, summarise
from ensemble_repro.runner.requests import Request
from ensemble_repro.simulation.trajectory import Lane, Trajectory
from ensemble_repro.status import current_status

TASK_COST = 2**20  # the work that a task aims for, in the units of `Trajectory.cost`
TASK_VALUES = 2**13  # and the most points times runs, which bounds its table
USUAL_LANES = 32  # in one job
LANE_MEMORY = 2**27  # the most bytes that a job's lanes take together
MEMORY_AT_ONCE = 2 * limits.MEMORY_BYTES  # for all the tasks that run; the limit is for one run
Plan = Sequence[Request]


class Job(NamedTuple):
    """So many runs of some lanes, on one trajectory."""

    trajectory: Trajectory
    runs: int
    lanes: dict[Lane, int]  # each with its place in a task's table
    requests: dict[int, list[Request]]  # those that it serves, by their plan's index

    def pieces(self) -> Iterator[range]:
        """Split the runs into tasks, in the same way on any machine so that sums round alike."""
        per_stream = self.trajectory.runs_per_stream  # these share a generator, and stay together
        size = per_stream * max(1, _runs_per_task(self.trajectory) // per_stream)
        return (range(start, min(start + size, self.runs)) for start in range(0, self.runs, size))

    def tasks(self, each_run: bool) -> Iterator[Task]:
        """Yield the tasks, which give every run's overlaps if `each_run`, or else their summary."""
        trajectory, lanes = self.trajectory, tuple(self.lanes)
        digest = hashlib.sha256(repr((trajectory, lanes)).encode()).hexdigest()
        for runs in self.pieces():
            shape: tuple[int, ...] = SUMMARY_ROWS, len(lanes), len(trajectory.steps)
            if each_run:
                shape = trajectory.numbers_per_point, len(lanes), len(trajectory.steps), len(runs)
            compute = partial(_compute, trajectory, lanes, runs, each_run)
            cost, steps = trajectory.cost * len(runs), trajectory.counted_steps * len(runs)
            yield Task(compute, shape, f"{digest}:{runs}:{each_run}", cost, steps)


def _compute(trajectory: Trajectory, lanes: Sequence[Lane], runs: range, each_run: bool) -> Array:
    from ensemble_repro.simulation.engines import simulate  # loads the compiler

    table = simulate(trajectory, lanes, runs, current_status.get())
    return table if each_run else summarise(table)


class Finished(NamedTuple):
    plan_index: int
    points: Array  # their numbers in that plan, as [lane, point]
    runs: range
    table: Array  # the overlaps of each of these runs if `each_run`, or else their summary


def execute(plans: Sequence[Plan], each_run: bool = False) -> Generator[Finished, None, None]:
    """Simulate the plans, and yield what each task has finished. A point's runs come in order."""
    jobs = merged_jobs(plans)
    if not jobs:
        return
    task_memory = max(job.trajectory.memory(len(job.lanes)) for job in jobs)
    total_cost = sum(job.trajectory.cost * job.runs for job in jobs)
    tasks = (task for job in jobs for task in job.tasks(each_run))  # perhaps too many to list
    pieces = ((job, runs) for job in jobs for runs in job.pieces())  # one for each task
    with closing(tables_of(tasks, total_cost, max(1, MEMORY_AT_ONCE // task_memory))) as tables:
        for (job, runs), table in zip(pieces, tables, strict=True):
            for plan_index, requests in job.requests.items():
                points = np.array([request.points for request in requests])
                places = [job.lanes[request.lane] for request in requests]  # on the lanes' axis
                yield Finished(plan_index, points, runs, table[:, places])


def merged_jobs(plans: Sequence[Plan]) -> list[Job]:
    """Gather requests with the same trajectory and runs into jobs, each of a limited size."""
    alike = defaultdict(list)
    for plan_index, requests in enumerate(plans):
        for request in requests:
            alike[request.trajectory, request.runs].append((plan_index, request))
    jobs: list[Job] = []
    for (trajectory, runs), wanted in alike.items():
        most_lanes, job_of_lane = _lanes_per_job(trajectory, runs), dict[Lane, Job]()
        for plan_index, request in wanted:
            if request.lane not in job_of_lane:  # a new lane joins the last job
                if not job_of_lane or len(jobs[-1].lanes) == most_lanes:  # or starts a new one
                    jobs.append(Job(trajectory, runs, lanes={}, requests=defaultdict(list)))
                job_of_lane[request.lane] = jobs[-1]
                jobs[-1].lanes[request.lane] = len(jobs[-1].lanes)  # its index in that job
            job_of_lane[request.lane].requests[plan_index].append(request)
    return jobs


def _runs_per_task(trajectory: Trajectory) -> int:
    return min(TASK_COST // trajectory.cost, TASK_VALUES // len(trajectory.steps))


def _lanes_per_job(trajectory: Trajectory, runs: int) -> int:
    """Choose how many learning rates are simulated together, within LANE_MEMORY."""
    is_lone = trajectory.group_size == 1 and not trajectory.sums  # one student, no time average
    if trajectory.follows_overlaps and not (is_lone and trajectory.learning.is_least_squares):
        return 1  # in the overlap engine, only one linear gradient student's rates can share draws
    # If the runs are short or few, take more lanes, or Python's overhead would dominate the job.
    wanted = max(USUAL_LANES, _runs_per_task(trajectory) // runs)
    bytes_per_lane = trajectory.memory(lanes=1) - trajectory.memory(lanes=0)
    return max(1, min(wanted, LANE_MEMORY // bytes_per_lane))
