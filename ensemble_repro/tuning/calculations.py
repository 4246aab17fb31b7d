"""Costly theory as calculations, which are cut into parts for the runner and done only once.

The theory is asked for in many places, so the runner is not handed down to each. It is set for a
block of code with `computed_by`, and changes no number.
"""

import hashlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ensemble_repro.errors import renumbering
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.machines import Machine
from ensemble_repro.learning.rules.base import Rule

# How long a part should take, the least work that is worth a runner, and a call without points.
PART_SECONDS, COSTLY_SECONDS, CALL_SECONDS = 0.25, 0.05, 1e-3


class Effort(NamedTuple):
    """A rough estimate of the seconds that a calculation takes."""

    each_point: float
    each_learner: float = 0.0  # points that learn alike share this work
    calls: int = 1  # of the theory
    loading: float = 0.0  # of libraries, which a stored answer spares
    holds_gil: bool = True  # if so, only another process can work beside it


@dataclass(frozen=True, eq=False)
class Calculation:
    """`function(ensemble, size)`, which gives `height` numbers a point, as [number, point]."""

    function: Callable[[Ensemble, int], Array]
    ensemble: Ensemble
    size: int
    height: int
    effort: Effort

    def compute(self) -> Array:
        return self.function(self.ensemble, self.size)

    @cached_property
    def digest(self) -> str:
        """A name for the question, which is the same in every process."""
        described = self.function.__name__, self.size, _contents(self.ensemble)
        return hashlib.sha256(repr(described).encode()).hexdigest()

    @cached_property
    def seconds(self) -> float:
        effort, learners = self.effort, int(self._learners.max()) + 1
        shared = effort.calls * CALL_SECONDS + learners * effort.each_learner
        return shared + self.size * effort.each_point

    @cached_property
    def _learners(self) -> Array:
        if not self.effort.each_learner:
            return np.zeros(self.size, dtype=np.int64)
        return batches.distinct(list(batches.arrays_in(self.ensemble.learning)), self.size)[1]

    def parts(self) -> list[tuple[Array, "Calculation"]]:
        """Cut the points into parts by the calculation alone, so that they always round alike."""
        if self.seconds <= PART_SECONDS:
            return [(np.arange(self.size), self)]
        order = np.argsort(self._learners, kind="stable")
        learners, effort = self._learners[order], self.effort
        # A learner's points stay together, until they cost more than its shared work does again.
        most_points = max(PART_SECONDS, 2 * effort.each_learner) // max(effort.each_point, 1e-9)
        place = np.arange(self.size) - np.searchsorted(learners, learners)
        may_begin = place % max(1, int(most_points)) == 0
        seconds = np.where(may_begin, effort.each_learner, 0.0) + effort.each_point
        starts = np.flatnonzero(may_begin)
        seconds_before = (seconds.cumsum() - seconds)[starts]
        _, firsts = np.unique(seconds_before // PART_SECONDS, return_index=True)
        return [
            (rows, replace(self, ensemble=batches.take(self.ensemble, rows), size=len(rows)))
            for rows in map(np.sort, np.split(order, starts[firsts[1:]]))
        ]


def _contents(batch: Any) -> Any:
    """Turn a batch into nested tuples, whose text leaves out no digit and holds no address."""
    if is_dataclass(batch) and not isinstance(batch, Rule | Machine):
        values = (_contents(getattr(batch, each.name)) for each in fields(batch))
        return type(batch).__name__, *values
    if isinstance(batch, tuple):
        return tuple(_contents(entry) for entry in batch)
    if isinstance(batch, np.ndarray):
        return batch.shape, hashlib.sha256(batch.astype(float).tobytes()).hexdigest()
    return batch


# Yields the answer of each calculation in order, or raises its error in its turn.
Runner: TypeAlias = Callable[[Sequence[Calculation]], Generator[Array, None, None]]


def _here(calculations: Sequence[Calculation]) -> Generator[Array, None, None]:
    for calculation in calculations:
        yield calculation.compute()


_block: ContextVar[tuple[Runner, dict[str, Array]] | None] = ContextVar("block", default=None)


@contextmanager
def computed_by(runner: Runner) -> Iterator[None]:
    """Within this block, give costly calculations to the runner, and remember every answer."""
    token = _block.set((runner, {}))
    try:
        yield
    finally:
        _block.reset(token)


def is_remembering() -> bool:
    return _block.get() is not None


def answers(calculations: Sequence[Calculation]) -> list[Array]:
    """Compute the answers side by side. They must not be changed.

    A `PointError` counts its row through the points of all the calculations.
    """
    runner, remembered = _block.get() or (_here, {})
    missing: dict[str, tuple[Calculation, int]] = {}
    first_row = 0
    for each in calculations:
        if each.digest not in remembered:
            missing.setdefault(each.digest, (each, first_row))
        first_row += each.size
    if sum(each.seconds + each.effort.loading for each, _ in missing.values()) < COSTLY_SECONDS:
        runner = _here
    remembered |= _computed(list(missing.values()), runner)
    return [remembered[each.digest] for each in calculations]


def _computed(wanted: Sequence[tuple[Calculation, int]], runner: Runner) -> dict[str, Array]:
    """Compute calculations, each of which comes with the number of its first row."""
    found = {whole.digest: np.empty((whole.height, whole.size)) for whole, _ in wanted}
    # The theory mostly refuses at an end of a sweep, so the ends of all go first.
    ends, middles = [], []
    for whole, first_row in wanted:
        parts = [(found[whole.digest], first_row, *each) for each in whole.parts()]
        ends += [parts[0], parts[-1]] if len(parts) > 1 else parts
        middles += parts[1:-1]
    in_order = ends + middles
    with closing(runner([part for *_, part in in_order])) as finished:
        for table, first_row, rows, _ in in_order:
            with renumbering(first_row + rows):
                table[:, rows] = next(finished)
        next(finished, None)  # lets the runner tell that it has finished
    for table in found.values():
        table.flags.writeable = False
    return found
