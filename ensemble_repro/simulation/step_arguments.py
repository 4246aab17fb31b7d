"""What an engine's compiled steps are given: a rule, settings, arrays and a chunk of steps.

Vectors are divided by √N, so that a teacher has length 1 and an input has standard components.
trajectory.py defines a lane, a followed vector, a running sum and an accumulator.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from ensemble_repro.kinds.numeric import Array, aligned_zeros
from ensemble_repro.learning.rules.base import FullStep
from ensemble_repro.simulation.chi_square import ChiSquare
from ensemble_repro.simulation.trajectory import Trajectory

ANY_WIDTH = 0
# An engine's steps return the teacher who gave their last example.
Steps: TypeAlias = Callable[..., int]


class RuleCode(NamedTuple):
    """What is fixed when the steps are compiled, so that they have no branch on it."""

    step: FullStep
    activation: Callable[[float], float]
    slope: Callable[[float], float]
    is_least_squares: bool
    needs_length: bool
    needs_cosine: bool
    width: int  # how many lanes or followed vectors the inner loops are unrolled for
    has_sums: bool  # whether the overlap engine's state has columns for running sums


class StepSettings(NamedTuple):
    """How the students learn, as numbers and arrays that compiled code can take."""

    N: int
    rates: Array  # η/N for each lane
    ratios: Array  # for each lane: a step sets a running sum to ratio·sum + J
    rule_constants: Array
    weight_decay: float
    is_scheduled: bool
    factors: Array  # the schedule's, for one block of steps
    loaded_block: Array  # the number of that block, as its only entry
    load_block: Callable[[int], None]
    chunk_steps: int  # how many steps pass between looks at the status; it divides a block
    status: Array
    teacher_noise: Array  # standard deviations, one a teacher
    teacher_units: int
    at_random: bool
    from_teacher: bool  # whether vectors are measured from the first teacher
    student_noise: Array  # standard deviations, one a followed vector
    copies: Array  # how many students or units each followed vector stands for
    coupled: int  # how many followed vectors share their examples
    sums: int  # how many running sums there are: one a followed vector, or none
    is_network: bool
    follows_overlaps: bool
    binary: bool
    variances: Array  # λ_k; empty unless the inputs have a spectrum, which the next two need
    batch_size: int
    momentum: float
    largest_log_length: float  # past which a length is stored as a logarithm; infinite for never
    unseen: ChiSquare  # an input's square on the axes that the overlap engine does not follow


class Workspace(NamedTuple):
    """The arrays that change. NumPy allocates them, since numba is slow to compile allocations."""

    vectors: Array  # [lane, vector, axis]: the followed ones, their sums, and the accumulators
    x: Array  # an input
    fields: Array  # for each lane, or each followed vector
    noises: Array
    lengths: Array  # of each followed vector, if the rule needs them
    cosines: Array  # to the teacher who gives the example, likewise
    f: Array
    spare: Array  # each column's coordinate on the axis that a step adds and removes again
    velocities: Array  # [lane, axis]: the p of momentum
    # [lane, accumulator]: the weight with which each takes in the running sums, or 0 if it does not
    sum_weights: Array
    failed_at: Array  # v, u, l and R where the rule's step was not finite; else NaN
    log_scales: Array  # [lane, vector]: the true vector is e^log_scale times the stored one
    gaussians: Array  # [followed vector, axis]
    state: Array  # the overlap engine's, as [axis, column]: lanes, or followed vectors and sums
    flat_state: Array  # the same numbers
    leg_bases: Array  # the axes of the current leg, as [lane, leg's axis, axis]
    basis: Array  # [vector, axis]
    coordinates: Array


class Chunk(NamedTuple):
    """The steps between two looks at the status."""

    teachers: Array  # [teacher, axis]
    first_row: int  # the first of the followed vectors that share these examples
    teacher: int  # who gave the last example
    factors: Array  # the schedule's, one a step


def new_workspace(trajectory: Trajectory, lanes: int) -> Workspace:
    """Allocate every array that the steps write to, for so many lanes."""
    coupled, axes, vectors = trajectory.coupled, trajectory.axes, trajectory.vector_count
    sums, velocity_axes = trajectory.sums, trajectory.N if trajectory.learning.spectra else 0
    columns = lanes * (coupled + sums)
    basis_rows = 0 if trajectory.tests_all_axes else trajectory.record_shape[0]
    if trajectory.follows_overlaps:
        input_axes = state_axes = trajectory.leg_axes
        leg_rows, basis_rows = 2 * coupled + sums, max(basis_rows, vectors)
    else:
        input_axes, state_axes, leg_rows = trajectory.N, 0, 0
    state = aligned_zeros(state_axes, columns)
    return Workspace(
        vectors=aligned_zeros(lanes, vectors, axes),
        x=aligned_zeros(input_axes),
        fields=aligned_zeros(columns),
        noises=np.empty(coupled),
        lengths=np.zeros(coupled),
        cosines=np.zeros(coupled),
        f=aligned_zeros(columns),
        spare=aligned_zeros(columns),
        velocities=aligned_zeros(lanes, velocity_axes),
        sum_weights=np.zeros((lanes, trajectory.accumulators)),
        failed_at=np.full(4, np.nan),
        log_scales=np.empty((lanes, vectors)),
        gaussians=np.empty((len(trajectory.copies) + sums, axes)),
        state=state,
        flat_state=state.reshape(-1),
        leg_bases=np.empty((lanes, leg_rows, axes)),
        basis=np.empty((basis_rows, axes)),
        coordinates=np.empty(max(vectors, leg_rows)),
    )
