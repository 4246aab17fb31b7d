"""Questions to the theory, cut into tasks. Their answers are remembered for the whole command."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ensemble_repro.execution.session import current_session
from ensemble_repro.execution.tasks import Task, tables_of
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.models import Points
from ensemble_repro.status import THEORY_STEPS

MOST_TASKS = 8  # for one question, since each task costs a call of the theory and a file


@dataclass(frozen=True, eq=False)
class Question:
    """The call `function(batch, number of points)`, whose answer is a table as [number, point]."""

    function: Callable[[Any, int], Array]
    batch: Any
    numbers_per_point: int
    groups: Array  # a number for each point; points with the same one share most of their work
    # The batch's points are these rows of the user's points, by which a refusal names them.
    points: Points
    rows: Array
    calls: int = 1  # about how many of the theory, for the progress bar

    @cached_property
    def digest(self) -> str:
        """A name for the question, which is the same in every process."""
        with np.printoptions(override_repr=_array_text):  # or it would leave out digits and entries
            described = repr((self.function.__name__, len(self.rows), self.batch))
        return hashlib.sha256(described.encode()).hexdigest()

    def tasks(self) -> Iterator[tuple[Array, Task]]:
        """Split the points into a few tasks, and yield each with its columns of the answer."""
        # Points in one group share most of their work, so a group is never split.
        parts = batches.partition([self.groups % MOST_TASKS], len(self.rows))
        steps = self.calls * THEORY_STEPS  # what each task's progress counts up to
        for number, columns in enumerate(parts):
            batch, size = batches.take(self.batch, columns), len(columns)
            compute = partial(self.function, batch, size)
            shape, key = (self.numbers_per_point, size), f"{self.digest}:{number}"
            yield columns, Task(compute, shape, key, cost=size, counted_steps=steps)


def answer(question: Question) -> Array:
    return answers([question])[question]


def answers(questions: Sequence[Question]) -> dict[Question, Array]:
    """Answer the questions side by side, computing only what the session does not remember."""
    known = current_session().answers
    if new := {each.digest: each for each in questions if each.digest not in known}:
        known |= _computed(list(new.values()))
    return {each: known[each.digest] for each in questions}


def _computed(questions: Sequence[Question]) -> dict[str, Array]:
    """Run the tasks of all the questions, and return each answer under its question's digest."""
    found = {each.digest: np.empty((each.numbers_per_point, len(each.rows))) for each in questions}
    planned = [(each, columns, task) for each in questions for columns, task in each.tasks()]
    tasks = [task for _, _, task in planned]
    with closing(tables_of(tasks, total_cost=sum(task.cost for task in tasks))) as tables:
        for question, columns, _ in planned:
            # If this task refused a point, `next` raises, and the message then names that point.
            with question.points.naming_refusals(question.rows[columns]):
                found[question.digest][:, columns] = next(tables)
        next(tables, None)  # lets the progress bar finish
    return found


def _array_text(array: Array) -> str:
    """Write an array as text that depends on all of its entries, and on no address in memory."""
    if array.dtype == object:
        return repr(array.tolist())
    return f"{array.shape} {hashlib.sha256(array.astype(float).tobytes()).hexdigest()}"
