"""Questions to the theory as tasks. Points that learn alike, and share work, are one learner."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_repro.errors import renumbering
from ensemble_repro.execution.session import current_session
from ensemble_repro.execution.tasks import tables_of
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.machines import Machine
from ensemble_repro.learning.rules.base import Rule
from ensemble_repro.models import Points
from ensemble_repro.status import THEORY_STEPS, watched_through

# Further learners share these tasks, since each task costs a call of the theory and a file.
MOST_TASKS = 8


@dataclass(frozen=True, eq=False)
class Question:
    """`function(batch, size)`, which gives `height` numbers a point, as [number, point]."""

    function: Callable[[Any, int], Array]
    batch: Any
    height: int
    learners: Array  # a number for each point; points with the same one share most of their work
    # Where the batch's points come from, to name one that is refused.
    points: Points
    rows: Array
    calls: int = 1  # about how many of the theory, for the progress bar

    @cached_property
    def digest(self) -> str:
        """A name for the question, which is the same in every process."""
        described = self.function.__name__, len(self.rows), _contents(self.batch)
        return hashlib.sha256(repr(described).encode()).hexdigest()


@dataclass(frozen=True)
class TheoryTask:
    function: Callable[[Any, int], Array]
    batch: Any
    key: str
    shape: tuple[int, int]
    counted_steps: int

    @property
    def cost(self) -> float:
        return self.shape[1]

    def compute(self, status: Array) -> Array:
        with watched_through(status):
            return self.function(self.batch, self.shape[1])


def answers(questions: Sequence[Question]) -> list[Array]:
    """Answer each question, computing only what the session lacks. Do not modify the arrays."""
    known = current_session().answers
    missing = {each.digest: each for each in questions if each.digest not in known}
    found = {digest: np.empty((each.height, len(each.rows))) for digest, each in missing.items()}
    planned = [(each, rows, task) for each in missing.values() for rows, task in _tasks(each)]
    if planned:
        tasks = [task for _, _, task in planned]
        with closing(tables_of(tasks, sum(task.cost for task in tasks))) as tables:
            for question, rows, _ in planned:
                # If the task refuses one of its points, name that point as the user knows it.
                with question.points.naming_refusals(), renumbering(question.rows[rows]):
                    found[question.digest][:, rows] = next(tables)
            next(tables, None)  # lets the progress bar finish
    known |= found
    return [known[each.digest] for each in questions]


def _tasks(question: Question) -> list[tuple[Array, TheoryTask]]:
    """Split a question into at most MOST_TASKS tasks of whole learners, each with its rows."""
    parts = batches.partition([question.learners % MOST_TASKS], len(question.rows))
    tasks = []
    for number, rows in enumerate(parts):
        batch, key = batches.take(question.batch, rows), f"{question.digest}:{number}"
        shape, steps = (question.height, len(rows)), question.calls * THEORY_STEPS
        tasks.append((rows, TheoryTask(question.function, batch, key, shape, steps)))
    return tasks


def _contents(batch: Any) -> Any:
    """Turn a batch into nested tuples, whose text leaves out no digit and holds no address."""
    if is_dataclass(batch) and not isinstance(batch, Rule | Machine):
        values = (_contents(getattr(batch, each.name)) for each in fields(batch))
        return type(batch).__name__, *values
    if isinstance(batch, batches.Numbers):
        return tuple(_contents(entry) for entry in batch)
    if isinstance(batch, np.ndarray) and batch.dtype == object:  # whose bytes would be addresses
        return batch.tolist()
    if isinstance(batch, np.ndarray):
        return batch.shape, hashlib.sha256(batch.astype(float).tobytes()).hexdigest()
    return batch
