"""What the simulated students go through, and how much work and memory that takes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.readouts import Readout

ENGINES = "overlap", "direct"
# Short runs are drawn in blocks of about this cost, so that Python's share of the time is small.
BLOCK_COST = 2**17
LARGEST_BLOCK = 256
# For an error that binary inputs do not let the overlaps give.
USUAL_TEST_INPUTS = 4000


@dataclass(frozen=True)
class Sampling:
    """The choices that belong to a simulation and not to the model."""

    seed: int = 0
    engine: str = ENGINES[0]
    test_inputs: int | None = None

    @property
    def is_literal(self) -> bool:
        """Whether every component of every input is to be drawn."""
        return self.engine == "direct"


class Lane(NamedTuple):
    """What may differ between trajectories that share every draw. Tuples go by point."""

    eta: float
    weights: tuple[tuple[float, ...], ...]
    totals: tuple[float, ...]
    truth_noise: tuple[float, ...]
    member_noise: tuple[float, ...]


class Snapshots(NamedTuple):
    """In order of time. A point holds a slot from its first brother to its last."""

    step: Array
    point: Array
    slot: Array
    brother: Array
    is_last: Array
    place: Array  # among all the points' brothers, one point after another


@dataclass(frozen=True)
class Trajectory:
    """Everything that decides a run's draws. Costs are in steps of the smallest reduced problem."""

    sampling: Sampling
    learning: Ensemble  # without its rate, which the lanes have
    readout: Readout
    steps: tuple[tuple[int, ...], ...]  # for each point, the steps of its brothers

    @property
    def N(self) -> int:
        return int(self.learning.N)

    @cached_property
    def snapshots(self) -> Snapshots:
        counts = np.array([len(steps) for steps in self.steps])
        steps = np.concatenate(self.steps)
        place = steps.argsort(kind="stable")
        point = np.repeat(np.arange(len(counts)), counts)[place]
        brother = place - (counts.cumsum() - counts)[point]
        is_last = brother == counts[point] - 1
        slots, ends = np.zeros(len(counts), dtype=np.int64), (brother == 0) | is_last
        free: list[int] = []
        used = 0
        for at, first, last in zip(point[ends], brother[ends] == 0, is_last[ends], strict=True):
            if first:
                slots[at], used = (free.pop(), used) if free else (used, used + 1)
            if last:
                free.append(slots[at])
        return Snapshots(steps[place], point, slots[point], brother, is_last, place)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """How many students or units each followed vector stands for.

        Units that coincide are followed as one, so that rounding cannot part them. The mean of
        linear students is a student, so the overlap engine follows all but two of them as one.
        """
        learning, students = self.learning, int(self.learning.students)
        if learning.is_network:
            return tuple(np.unique(learning.coinciding_units(), return_counts=True)[1].tolist())
        collapses = learning.is_least_squares and not (
            learning.own_examples or self.sampling.is_literal
        )
        return (1, students - 2, 1) if collapses and students > 3 else (1,) * students

    @property
    def together(self) -> int:
        """How many of the followed vectors share their examples."""
        return 1 if self.learning.own_examples else len(self.sizes)

    @property
    def from_teacher(self) -> bool:
        """Whether vectors are measured from the first teacher, whose field is then not needed."""
        return self.learning.is_least_squares and not self.learning.weight_decay

    @property
    def leg_axes(self) -> int:
        """How many axes the overlap engine follows through a step."""
        return self.learning.teachers.size - self.from_teacher + 2 * self.together

    @property
    def is_reduced(self) -> bool:
        """False also where teachers and students fill the space, and leave nothing to reduce."""
        return not self.sampling.is_literal and self.leg_axes <= self.N

    @property
    def shares_draws(self) -> bool:
        """Whether it can have several lanes. Other reduced steps draw only what they need."""
        is_lone_and_linear = self.learning.is_least_squares and self.together == 1
        return is_lone_and_linear or not self.is_reduced

    @cached_property
    def slot_rows(self) -> int:
        members = max(map(len, self.steps)) * len(self.sizes) * self.readout.keeps_members
        return 1 + (len(self.sizes) if self.learning.is_network else 1) + members

    @cached_property
    def vector_count(self) -> int:
        return len(self.sizes) + self.slot_rows * (int(self.snapshots.slot.max()) + 1)

    @cached_property
    def axes(self) -> int:
        """The room for coordinates. Past the square of the vectors, compacting them is cheaper."""
        if not self.is_reduced:
            return self.N
        legs = 1 + int(np.count_nonzero(np.diff(self.snapshots.step)))
        moving = min(len(self.sizes) * (legs + 1), 32 + self.vector_count**2)
        return int(min(self.N, self.learning.teachers.size + 1 + moving))

    @property
    def test_inputs(self) -> int:
        """How many are drawn for each run. A reduced linear error needs only their number."""
        if self.learning.machine.is_linear:
            return (self.sampling.test_inputs or 0) * self.sampling.is_literal
        return self.sampling.test_inputs or USUAL_TEST_INPUTS * (self.learning.inputs == "binary")

    @property
    def tests_literally(self) -> bool:
        return bool(self.test_inputs) and self.sampling.is_literal

    @property
    def vote_samples(self) -> int:
        """Enough that they add about as much scatter as a run has anyway."""
        return min(max(self.N, 128), 2**14)

    @property
    def machines_shape(self) -> tuple[int, int]:
        """The vectors that the readout needs of one point, and their axes."""
        needed = self.test_inputs or not self.learning.machine.is_linear
        rows = self.learning.teachers.units + self.slot_rows - 1 if needed else 0
        return rows, self.N if self.tests_literally else rows

    @property
    def matrix_entries(self) -> int:
        """Of a network's R and Q, which follow the overlaps in a table of runs."""
        units = self.learning.units * self.learning.is_network
        return units * (self.learning.teachers.units + units)

    @property
    def fields(self) -> int:
        return len(Overlaps._fields) + self.matrix_entries

    @property
    def ticks(self) -> int:
        """What one run adds to a status."""
        return int(self.snapshots.step[-1]) * (len(self.sizes) // self.together) + self.test_inputs

    @cached_property
    def cost(self) -> int:
        """Of one run."""
        teachers, students = self.learning.teachers.size, self.together
        width = teachers + students**2 if self.is_reduced else self.N * (1 + students / 8)
        drawing = self.N * (teachers + 2) // 8
        samples = self.test_inputs or self.vote_samples * self.readout.keeps_members
        rows = self.machines_shape[0]
        reading = len(self.steps) * rows * (samples + rows * self.axes // 16)
        recording = len(self.snapshots.step) * (8 + self.axes)
        return int(self.ticks * (0.7 + width / 6) + drawing + recording + reading)

    @cached_property
    def block(self) -> int:
        """How many runs draw, one after another, from each stream."""
        return min(LARGEST_BLOCK, 1 << max(0, (BLOCK_COST // self.cost).bit_length() - 1))

    def memory(self, lanes: int) -> int:
        """Bytes, for one block."""
        teachers, (rows, width) = self.learning.teachers.size, self.machines_shape
        frames = 3 * self.block * (teachers + 3) * (teachers + 3 if self.is_reduced else self.N)
        vectors = self.vector_count + 2 * self.together * self.is_reduced
        found = 2 * (self.fields + rows * width)
        per_lane = vectors * self.axes + 2 * len(self.snapshots.step)
        per_lane += found * self.block * len(self.steps)
        spare = (len(self.sizes) + rows + (self.vector_count if self.is_reduced else 1)) * self.axes
        return 8 * (frames + lanes * per_lane + spare)
