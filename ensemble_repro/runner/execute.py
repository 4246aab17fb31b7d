"""Running the simulations that requests ask for."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import tee

from ensemble_repro.execution.resources import Resources
from ensemble_repro.execution.tasks import tables_of
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.runner.requests import Request
from ensemble_repro.runner.tasks import lane_groups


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
    resources = replace(
        resources, jobs=max(1, min(resources.cores, 2 * limits.MEMORY_BYTES // largest))
    )
    total = sum(group.trajectory.cost * group.runs for group in planned)
    # Tasks may be too many to list. One copy of their stream is run, and the other follows behind.
    to_run, to_label = tee((group, task) for group in planned for task in group.tasks(each_run))
    with closing(tables_of((task for _, task in to_run), total, resources)) as tables:
        for (group, task), table in zip(to_label, tables, strict=True):
            for lane, served in enumerate(group.served):
                for index in served:
                    yield index, task.runs, table[:, lane]
