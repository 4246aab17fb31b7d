"""The one setup that every model comes down to. A member is one student at one snapshot's time."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.batches import NO_NUMBERS, Numbers, per_point
from ensemble_repro.learning.brothers import Brothers, geometric_sum, nearest_step
from ensemble_repro.learning.machines import Machine
from ensemble_repro.learning.rules.base import Rule
from ensemble_repro.learning.schedules import CONSTANT, Schedule
from ensemble_repro.learning.spectra import Spectra
from ensemble_repro.learning.teachers import Teachers


@dataclass(frozen=True)
class Start:
    """The student at t = 0: J = length·(cosine·A + √(1 − cosine²)·g), with g standard Gaussian."""

    length: Real = 1.0
    # A network may have one for each unit. The last then serves all the units that are left.
    cosine: Real | tuple[float, ...] = 0.0
    # For a network's theory: the size of a fixed random offset of the overlaps with the teacher.
    perturbation: Real = 0.0

    def _cosines(self, units: int) -> Array:
        """List the cosine to A of each of a network's units, as [unit, point]."""
        if isinstance(self.cosine, tuple):  # the last entry is repeated for any further units
            return np.array(self.cosine + self.cosine[-1:] * units)[:units, None]
        return np.ones((units, 1)) * self.cosine

    def along(self, units: int = 1) -> Array:
        """Compute the part along the teacher, as [unit, point]."""
        return self.length * self._cosines(units)

    def scatter(self, units: int = 1) -> Array:
        """Compute the squared length of the random part, as [unit, point]."""
        return self.length**2 * (1 - self._cosines(units) ** 2)


class StepAverage(NamedTuple):
    """A brother after every step, with weights that sum to 1. Each array is over the points."""

    first: Array  # the steps of the first and the last brother
    last: Array
    ratio: Array  # of each brother's weight to the next one's
    last_weight: Array
    squared_weights: Array  # ΣC_k²


@dataclass(frozen=True)
class Ensemble:
    """A true teacher A, teachers around it, students, and weighted snapshots of the students.

    The snapshots are called brothers. The combined vector is V = Σ_k C_k·(the students' mean at
    t_k). Any number may be an array, which makes this a batch of points.
    """

    machine: Machine
    rule: Rule
    eta: Real
    teachers: Teachers
    brothers: Brothers
    rule_constants: Numbers = NO_NUMBERS  # the values of the further names in a rule's formula
    schedule: Schedule = CONSTANT
    weight_decay: Real = 0.0
    start: Start = Start()
    students: Real = 1
    units: int = 1  # of each student
    own_examples: bool = False
    student_noise: Real = 0.0
    target_noise: Real = 0.0
    averaging: str = "outputs"
    inputs: str = "gaussian"
    # With these, the teacher is fixed, N is finite, and a step may take a mini-batch of examples.
    spectra: Spectra | None = None
    batch_size: Real = 1
    momentum: Real = 0.0
    N: Real = math.inf
    theory_tolerance: float = 0.0  # if above an integration's own, it trades digits for time

    @property
    def learning(self) -> "Ensemble":
        """A copy with only what affects learning: how the student is measured is blanked out."""
        return replace(self, brothers=Brothers(start=0.0), target_noise=0.0, averaging="")

    @property
    def is_least_squares(self) -> bool:
        """Whether a linear machine learns by the gradient rule, as in both papers."""
        # That gives closed forms, an exact mean, and students whose mean is itself a student.
        return self.machine.is_linear and self.rule.is_gradient

    @property
    def steps_per_time(self) -> Real:
        return self.N / self.batch_size

    @property
    def last_moving_step(self) -> Array:
        """The step after which the rate stays 0. It is infinite if there is none."""
        return np.where(self.eta == 0, 0.0, np.ceil(self.schedule.end * self.steps_per_time))

    @property
    def takes_no_step(self) -> Array:
        """Where a positive time is too short for one step, at a finite N."""
        end = self.brothers.end
        with np.errstate(invalid="ignore"):
            return (end > 0) & (nearest_step(end * self.steps_per_time) == 0)

    @property
    def averages_steps(self) -> bool:
        """Whether it is a running average: at a finite N, a brother after each step up to t_end."""
        return self.brothers.window is not None and bool(np.isfinite(self.N).all())

    @np.errstate(all="ignore")
    def step_average(self, size: int) -> StepAverage:
        """Describe an average over every step, with weights ∝ e^(−rate·steps before the last)."""
        brothers, steps_per_time = self.brothers, per_point(self.steps_per_time, size)
        first = nearest_step(brothers.start * steps_per_time)
        last = nearest_step(brothers.end * steps_per_time)
        if brothers.skips_untrained:  # the student at step 0 is left out, unless there is no other
            first = np.minimum(1, last)
        count = np.where(np.isinf(last), np.inf, last - first + 1)
        rate_of_ema = 1 / (brothers.ema_time * steps_per_time)  # of an exponential moving average
        rate = np.where(np.isfinite(brothers.ema_time), rate_of_ema, -np.log(brothers.ratio))
        total, total_of_squares = geometric_sum(rate, count), geometric_sum(2 * rate, count)
        squared_weights = np.where(np.isinf(total), 0.0, total_of_squares / total**2)
        ratio, last_weight = np.exp(-rate), 1 / total
        return StepAverage(first, last, ratio, last_weight, squared_weights)

    @property
    def can_be_simulated(self) -> bool:
        """Whether a simulation can hold its teachers, students and brothers. Times are ignored."""
        if np.isinf(self.teachers.count).any() or np.isinf(self.students).any():
            return False
        if self.brothers.count < math.inf:
            return True
        # Infinitely many brothers fit only as one running sum of the student over its steps.
        needs_each_brother = self.keeps_members or self.brothers.is_optimal
        return self.averages_steps and not needs_each_brother

    def moving_steps(self) -> Array:
        """Count each brother's steps before the rate drops to 0 for good, as [brother, point]."""
        return np.minimum(self.brothers.steps(self.steps_per_time), self.last_moving_step)

    @property
    def combines_outputs(self) -> bool:
        """Whether there are several members, each with an output and a noise of its own."""
        return self.averaging == "outputs" and not np.all(self.is_lone)

    @property
    def keeps_members(self) -> bool:
        """Whether the error needs each member, as a vote does, and not just their weighted mean."""
        return not self.machine.is_linear and self.combines_outputs

    @property
    def is_lone(self) -> Array:
        """At which points the ensemble is just one student at one time, with the weight 1."""
        has_fitted_weight = self.brothers.is_optimal and self.machine.is_linear  # it need not be 1
        has_listed_weight = isinstance(self.brothers.weighting, tuple)
        is_one_brother = self.brothers.count == 1 and not (has_fitted_weight or has_listed_weight)
        return np.asarray((self.students == 1) & is_one_brother)

    def member_noise(self, squared_weights: Real) -> Real:
        """Compute the students' noise variance in the output, given ΣC_k² (T Eq. 18)."""
        if self.machine.is_linear and self.averaging == "outputs":  # independent noises average out
            return squared_weights / self.students * self.student_noise
        return self.student_noise

    def coinciding_units(self) -> Array:
        """Label a network's units by how they start: [0, 1, 0] if unit 2 starts equal to unit 0."""
        along, scatter = self.start.along(self.units)[:, 0], self.start.scatter(self.units)[:, 0]
        # A unit starts as `along` times a teacher unit, plus a random part if `scatter` is not 0.
        starts = []  # None stands for a part that is 0
        for unit in range(self.units):
            teacher_unit = unit % self.teachers.units if along[unit] != 0 else None
            random_part = unit if scatter[unit] != 0 else None
            starts.append((along[unit], teacher_unit, random_part))
        return np.array([starts.index(start) for start in starts])

    def check(self) -> None:
        self.teachers.check()
        self.brothers.check()
        self.schedule.check()
        self.check_rate()
        if self.spectra:
            self.spectra.check(self.N)
        if np.isfinite(self.N).any() and self.can_be_simulated:
            most = float(np.max(self.teachers.count))
            limits.require(most, limits.TEACHERS, "teachers at a finite N", "use fewer", "K")

    def check_rate(self) -> None:
        """Refuse a rate at which a step overshoots so far that it turns the student round."""
        if self.spectra:  # `regression`: its theory holds at any rate; mini-batches need high ones
            return
        pull = self.weight_decay  # a step takes away η·pull/N of the student
        if self.rule.is_gradient or self.rule.scale_free:  # their step has a term like −u·x
            pull = pull + 1  # which takes away a further η/N
        rate = np.where(np.isinf(self.eta), 0.0, np.abs(self.eta))  # an infinite one is never run
        if not np.any(rate * self.schedule.largest * pull >= self.N):
            return
        reason = "must be smaller than N in size; lower it, or raise N"
        if np.any(self.schedule.largest != 1) or np.any(self.weight_decay):
            reason = f"with the schedule's factor and the weight decay, it {reason}"
        raise InputError(reason, "eta")
