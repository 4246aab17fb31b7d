"""What the simulated students go through, and how much work and memory that takes.

A point is one row of results. Its members are snapshots of the students (brothers), which are
added up in an accumulator. The followed vectors are those that the engine updates: students, means
of students, or a network's units. A group of them shares its examples. For a time average, each has
a running sum over its steps. A lane is a copy of them all with its own learning rate. A leg is the
learning between two snapshots. A stream is one sequence of random numbers, which serves some runs.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.snapshots import Snapshots, in_order

ENGINES = "overlap", "direct"
# Short runs share a random stream up to about this cost, to keep Python's share of the time small.
STREAM_COST = 2**17
MOST_RUNS_PER_STREAM = 256
USUAL_TEST_INPUTS = 4000  # for an error that binary inputs do not let the overlaps give


@dataclass(frozen=True)
class Sampling:
    """The choices that belong to a simulation and not to the model."""

    seed: int = 0
    engine: str = ENGINES[0]
    test_inputs: int | None = None

    @property
    def is_direct(self) -> bool:
        """Whether every component of every input is to be drawn."""
        return self.engine == "direct"

    def draws_outputs(self, ensemble: Ensemble) -> bool:
        """Tell whether even a linear error is found from each member's output on test inputs."""
        return self.is_direct and bool(self.test_inputs) and not ensemble.averages_steps

    def keeps_members(self, ensemble: Ensemble) -> bool:
        """Tell whether the error needs each member's vector, and not just their weighted sum."""
        each_is_tested = ensemble.combines_outputs and self.draws_outputs(ensemble)
        return ensemble.keeps_members or each_is_tested


class Lane(NamedTuple):
    """A copy of the students with its own rate, on the same draws. Tuples are by point."""

    eta: float
    ratio: float  # in a running average, of each step's weight to the next one's
    weights: tuple[tuple[float, ...], ...]  # the brothers' C_k
    totals: tuple[float, ...]  # ΣC_k
    truth_noise: tuple[float, ...]  # variances
    member_noise: tuple[float, ...]


@dataclass(frozen=True)
class Trajectory:
    """Everything that decides a run's draws. A cost of 1 is the overlap engine's cheapest step."""

    sampling: Sampling
    learning: Ensemble  # without its rate, which the lanes have
    keeps_members: bool  # if not, only their weighted sum is recorded
    steps: tuple[tuple[int, ...], ...]  # for each point, the steps of its brothers
    averages_steps: bool = False  # if so, every step from the first to the second has a brother

    @property
    def N(self) -> int:
        return int(self.learning.N)

    @cached_property
    def snapshots(self) -> Snapshots:
        return in_order(np.concatenate(self.steps), np.array([len(each) for each in self.steps]))

    @cached_property
    def followed_units(self) -> Array:
        """The index of each unit's followed vector. Units that start identical share one."""
        return np.unique(self.learning.coinciding_units(), return_inverse=True)[1]

    @cached_property
    def copies(self) -> tuple[int, ...]:
        """How many students or units each followed vector stands for, as their mean."""
        learning, students = self.learning, int(self.learning.students)
        if learning.machine.is_network:
            return tuple(np.bincount(self.followed_units).tolist())
        needs_each = learning.own_examples or self.sampling.is_direct
        # Under the linear gradient rule, a mean of students learns just as one student does.
        if learning.is_least_squares and students > 3 and not needs_each:
            return 1, students - 2, 1  # the first, the mean of the middle ones, and the last
        return (1,) * students

    @property
    def group_size(self) -> int:
        """How many of the followed vectors share their examples."""
        return 1 if self.learning.own_examples else len(self.copies)

    @property
    def sums(self) -> int:
        """How many running sums there are: one for each followed vector, in a time average."""
        return self.group_size if self.averages_steps else 0

    @property
    def from_teacher(self) -> bool:
        """Whether vectors are stored as J − B_1, which is enough if a step needs only v − u."""
        return self.learning.is_least_squares and not self.learning.weight_decay

    @property
    def rescales(self) -> bool:
        """Whether extreme lengths are kept as logarithms, since only J's direction matters."""
        return self.learning.rule.scale_free and not self.learning.machine.is_linear

    @property
    def teacher_axes(self) -> int:
        """Count the axes that the teachers span. The first needs none if it is the origin."""
        return self.learning.teachers.size - (1 if self.from_teacher else 0)

    @property
    def leg_axes(self) -> int:
        """Count a leg's axes: the teachers', two for each student, and one for each running sum."""
        return self.teacher_axes + 2 * self.group_size + self.sums  # J's start, and its new part

    @property
    def follows_overlaps(self) -> bool:
        """Whether the overlap engine is used. It cannot be if it needs more than N axes."""
        return not self.sampling.is_direct and self.leg_axes <= self.N

    @property
    def V_rows(self) -> int:
        """How many rows hold the members' weighted sum V: one, or one for each followed unit."""
        return len(self.copies) if self.learning.machine.is_network else 1

    @cached_property
    def accumulator_rows(self) -> int:
        """How many vectors a point needs: its first member, the weighted sum, and any kept ones."""
        kept = max(map(len, self.steps)) * len(self.copies) if self.keeps_members else 0
        return 1 + self.V_rows + kept

    @cached_property
    def accumulators(self) -> int:
        return int(self.snapshots.accumulator.max()) + 1

    @property
    def vector_count(self) -> int:
        return len(self.copies) + self.sums + self.accumulator_rows * self.accumulators

    @cached_property
    def axes(self) -> int:
        """How many coordinates each vector has room for."""
        if not self.follows_overlaps:
            return self.N
        legs = 1 + int(np.count_nonzero(np.diff(self.snapshots.step)))  # one for each distinct step
        # A and the teachers span K + 1 axes. Each vector adds one at its start and one in each leg.
        added = (len(self.copies) + self.sums) * (1 + legs)
        most_added = 32 + self.vector_count**2  # past this, it is cheaper to move to a new basis
        return int(min(self.N, self.learning.teachers.size + 1 + min(added, most_added)))

    @property
    def test_inputs(self) -> int:
        """How many test inputs a run draws. The overlap engine draws none for a linear error."""
        given = self.sampling.test_inputs or 0
        if self.learning.machine.is_linear:
            return given if self.sampling.is_direct else 0
        if self.learning.inputs == "binary":
            return given or USUAL_TEST_INPUTS
        return given

    @property
    def tests_all_axes(self) -> bool:
        return bool(self.test_inputs) and self.sampling.is_direct

    @property
    def vote_samples(self) -> int:
        """How many samples estimate a vote's error. About N add as much scatter as a run has."""
        return min(max(self.N, 128), 2**14)

    @property
    def record_shape(self) -> tuple[int, int]:
        """How many vectors must be recorded to compute a point's error, and on how many axes."""
        needed = self.test_inputs or not self.learning.machine.is_linear  # or overlaps are enough
        # They are the true teacher's units, and all of an accumulator's rows but the first.
        rows = self.learning.teachers.units + self.accumulator_rows - 1 if needed else 0
        return rows, self.N if self.tests_all_axes else rows  # n vectors span at most n axes

    @property
    def numbers_per_point(self) -> int:
        """How many numbers a run gives for a point: the overlaps, then a network's R and Q."""
        units = self.learning.units if self.learning.machine.is_network else 0
        return len(Overlaps._fields) + units * (self.learning.teachers.units + units)

    @property
    def counted_steps(self) -> int:
        """How many steps and test inputs one run counts towards the progress bar."""
        groups = len(self.copies) // self.group_size  # each takes all the steps
        return int(self.snapshots.step[-1]) * groups + self.test_inputs

    @cached_property
    def cost(self) -> int:
        """Estimate the work of one run. It only serves to split up the runs, so it is rough."""
        teachers, vectors = self.learning.teachers.size, self.group_size + self.sums
        if self.follows_overlaps:  # an example touches the teachers' axes and a matrix of vectors
            per_example: float = teachers + vectors**2
        else:  # it draws N components, and then updates each student, which is cheaper
            per_example = self.N * (1 + self.group_size / 8)
        per_step = per_example * int(self.learning.batch_size)
        learning = self.counted_steps * (0.7 + per_step / 6)  # each step also has a fixed cost
        drawing_teachers = self.N * (teachers + 2) // 8
        taking_snapshots = len(self.snapshots.step) * (8 + self.axes)
        # Each vector that a point records is tried on every sample, and projected on the others.
        points, recorded = len(self.steps), self.record_shape[0]
        samples = self.test_inputs or (self.vote_samples if self.keeps_members else 0)
        finding_errors = points * recorded * (samples + recorded * self.axes // 16)
        return int(learning + drawing_teachers + taking_snapshots + finding_errors)

    @cached_property
    def runs_per_stream(self) -> int:
        """How many runs draw, one after another, from each random stream."""
        return min(MOST_RUNS_PER_STREAM, power_of_two_below(STREAM_COST // self.cost))

    def work_shapes(self, lanes: int) -> dict[str, tuple[int, ...]]:
        """Give the shape of each array of the `Workspace`, for so many lanes."""
        columns = lanes * (self.group_size + self.sums)  # the vectors that one example moves
        state_axes = leg_rows = 0  # a leg's axes, and those beyond the teachers'; 0 if direct
        basis_rows = 0 if self.tests_all_axes else self.record_shape[0]  # for Gram–Schmidt
        if self.follows_overlaps:
            state_axes, leg_rows = self.leg_axes, self.leg_axes - self.teacher_axes
            basis_rows = max(basis_rows, self.vector_count)
        return dict.fromkeys(("fields", "noises", "f", "extra"), (columns,)) | {
            "vectors": (lanes, self.vector_count, self.axes),
            "log_scales": (lanes, self.vector_count),
            "velocities": (lanes, self.N if self.learning.spectra else 0),
            "state": (state_axes, columns),
            "x": (self.leg_axes if self.follows_overlaps else self.N,),
            "failed_at": (4,),  # the v, u, l and R at which a rule was not finite
            "gaussians": (len(self.copies) + self.sums, self.axes),
            "leg_bases": (lanes, leg_rows, self.axes),
            "basis": (basis_rows, self.axes),
            "coordinates": (max(self.vector_count, leg_rows),),
        }

    def memory(self, lanes: int) -> int:
        """Estimate the bytes that the runs of one stream need, at 8 for each number in an array."""
        workspace = sum(map(math.prod, self.work_shapes(lanes).values()))
        drawn_rows = self.learning.teachers.size + 3  # the B_k, their mean, A and the origin
        teachers = drawn_rows * (drawn_rows if self.follows_overlaps else self.N)
        records = lanes * len(self.steps) * (self.numbers_per_point + math.prod(self.record_shape))
        per_run = 3 * teachers + 2 * records  # with temporary copies
        weights = 2 * lanes * len(self.snapshots.step)  # with a copy
        return 8 * (workspace + self.runs_per_stream * per_run + weights)


def power_of_two_below(number: float) -> int:
    """Round down to a power of two, but not below 1."""
    return 1 << max(0, int(number).bit_length() - 1)
