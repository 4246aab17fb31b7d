"""What one simulated student goes through, and how much work and memory that takes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.teachers import Teachers

# Short runs are drawn in blocks of about this cost, so that Python's share of the time is small.
BLOCK_COST = 2**17
LARGEST_BLOCK = 256


@dataclass(frozen=True)
class Sampling:
    """The choices that belong to a simulation and not to the model."""

    seed: int = 0
    engine: str = "overlap"
    test_inputs: int | None = None


@dataclass(frozen=True)
class Lane:
    """What may differ between trajectories that share every draw. Tuples go by point."""

    eta: float
    weights: tuple[tuple[float, ...], ...]
    totals: tuple[float, ...]
    test_noise: tuple[float, ...]
    teacher_test_noise: tuple[float, ...]


@dataclass(frozen=True)
class Trajectory:
    """Everything that decides a run's draws. Costs are in steps of the smallest reduced problem."""

    sampling: Sampling
    N: int
    teachers: Teachers
    students: int
    student_noise: float
    inputs: str
    steps: tuple[tuple[int, ...], ...]  # for each point, the steps of its brothers

    @cached_property
    def entries(self) -> Array:
        """The snapshots in order, as (step, point, slot, is first, is last, place in `steps`).

        A point holds a slot from its first brother to its last, and then gives it back.
        """
        listed = [
            (step, point, brother == 0, brother == len(steps) - 1)
            for point, steps in enumerate(self.steps)
            for brother, step in enumerate(steps)
        ]
        entries = np.empty((len(listed), 6), dtype=np.int64)
        held: dict[int, int] = {}
        free: list[int] = []
        for row, place in enumerate(sorted(range(len(listed)), key=lambda i: listed[i][0])):
            step, point, is_first, is_last = listed[place]
            if is_first:
                held[point] = free.pop() if free else len(held)
            entries[row] = step, point, held[point], is_first, is_last, place
            if is_last:
                free.append(held.pop(point))
        return entries

    @cached_property
    def group_sizes(self) -> tuple[int, ...]:
        """How many students each simulated vector is the mean of.

        Learning is linear, so the overlap engine follows all but the first and last as one.
        """
        if self.sampling.engine == "overlap" and self.students > 3:
            return 1, self.students - 2, 1
        return (1,) * self.students

    @property
    def vector_count(self) -> int:
        return len(self.group_sizes) + 2 * (int(self.entries[:, 2].max()) + 1)

    @property
    def is_reduced(self) -> bool:
        """False also where teachers and students fill the space, and leave nothing to reduce."""
        needed = self.teachers.size - 1 + 2 * len(self.group_sizes)
        return self.sampling.engine == "overlap" and needed <= self.N

    @cached_property
    def axes(self) -> int:
        """The room for coordinates. Past the square of the vectors, compacting them is cheaper."""
        if not self.is_reduced:
            return self.N
        legs = len(np.unique(self.entries[:, 0]))
        moving = min(len(self.group_sizes) * (legs + 1), 32 + self.vector_count**2)
        return min(self.N, self.teachers.size + 1 + moving)

    @property
    def real_test_inputs(self) -> int:
        return (self.sampling.test_inputs or 0) if self.sampling.engine == "direct" else 0

    @property
    def ticks(self) -> int:
        """What one run adds to a meter."""
        return int(self.entries[-1, 0]) + self.real_test_inputs

    @cached_property
    def cost(self) -> int:
        """Of one run."""
        teachers, students = self.teachers.size, len(self.group_sizes)
        width = teachers + students**2 if self.is_reduced else self.N * (1 + students / 8)
        drawing = self.N * (teachers + 2) // 8
        return int(self.ticks * (0.7 + width / 6) + drawing + len(self.entries) * (8 + self.axes))

    @cached_property
    def block(self) -> int:
        """How many runs draw, one after another, from each stream."""
        return min(LARGEST_BLOCK, 1 << max(0, (BLOCK_COST // self.cost).bit_length() - 1))

    def memory(self, lanes: int) -> int:
        """Bytes, for one block."""
        frames = 3 * self.block * (self.teachers.size + 3)
        frames *= self.teachers.size + 3 if self.is_reduced else self.N
        rows = self.vector_count + 2 * len(self.group_sizes) * self.is_reduced
        residuals = self.block * len(self.steps) * bool(self.real_test_inputs)
        per_lane = (rows + residuals) * self.axes + 2 * len(self.entries)
        spare = (self.vector_count if self.is_reduced else 1) * self.axes
        return 8 * (frames + lanes * (per_lane + 20 * self.block * len(self.steps)) + spare)
