"""What an engine's compiled steps are given: settings, scratch arrays and a chunk of steps.

Vectors are divided by √N, so that a teacher has length 1 and an input has standard components.
A followed vector is a student, the mean of a group of students, or a unit of a network.
"""

from collections.abc import Callable
from typing import NamedTuple

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.chi_square import ChiSquare


class StepSettings(NamedTuple):
    """How the students learn, as numbers and arrays that compiled code can take."""

    N: int
    rates: Array  # η/N for each lane
    ratios: Array  # for each lane: a step sets a running sum to ratio·sum + J
    rule_constants: Array
    weight_decay: float
    is_scheduled: bool
    factors: Array  # the schedule's, for one window of steps
    window: Array  # the number of that window, as its only entry
    load_window: Callable[[int], None]
    chunk_steps: int  # how many steps pass between looks at the status; it divides a window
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
    """Scratch arrays. NumPy allocates them, since numba is slow to compile allocations."""

    x: Array  # an input
    fields: Array  # for each lane, or each followed vector
    noises: Array
    lengths: Array  # of each followed vector, if the rule needs them
    cosines: Array  # to the teacher who gives the example, likewise
    f: Array
    spare: Array  # each column's coordinate on the axis that a step adds and removes again
    batch_sums: Array  # [lane, axis]: Σ f·x over a mini-batch's examples so far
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
    vectors: Array  # [lane, vector, axis]
    first: int  # the first of the followed vectors that share these examples
    teacher: int  # who gave the last example
    factors: Array  # the schedule's, one a step
