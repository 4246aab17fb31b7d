"""The overlap engine's legs: onto the few axes that matter, and back onto those of the past.

It draws from the same distribution as the direct engine. docs/overlap-engine.md shows why.
"""

from collections.abc import Callable

from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.compiling import RuleParts, helper
from ensemble_repro.simulation.course import Course, Workspace, begin_tick, tidy
from ensemble_repro.simulation.meter import SHOULD_STOP
from ensemble_repro.simulation.reduced_steps import joint_steps, linear_steps, sparing_steps
from ensemble_repro.simulation.vectors import assign, combine, draw_gaussians, orthonormalise


def _leg_of(steps: Callable[..., int]) -> Callable[..., int]:
    def leg(
        rule: RuleParts,
        rng: Generator,
        course: Course,
        work: Workspace,
        teachers: Array,
        vectors: Array,
        first: int,
        axes: int,
        step: int,
        goal: int,
    ) -> int:
        """As the direct engine's. Returns how many axes the vectors then have."""
        fixed, room, last = teachers.shape[1], vectors.shape[2], first + course.together
        if axes + course.together > room and room < course.N:
            for lane in range(len(vectors)):
                _compact(vectors[lane], work.basis, fixed, axes, work.coordinates)
            axes = fixed + vectors.shape[1]
        _begin(vectors, first, axes, work.leg_bases, work.state, work.coordinates)
        k, scales = (step - 1) % len(course.teacher_noise), work.log_scales[0]
        while step < goal and not course.meter[SHOULD_STOP]:
            factors = course.factors[begin_tick(course, step, goal)]
            k = steps(rule, rng, course, work, teachers, k, factors)
            step += len(factors)
            scales[first:last] = tidy(course, work.state, scales[first])
        gaussians = work.gaussians[: course.together]
        axes = draw_gaussians(rng, gaussians, axes, course.N)
        _end(vectors, first, axes, work.leg_bases, work.state, gaussians, work.coordinates)
        return axes

    leg.__name__ = leg.__qualname__ = steps.__name__.replace("steps", "leg")
    return helper()(leg)


linear_leg, sparing_leg, joint_leg = map(_leg_of, (linear_steps, sparing_steps, joint_steps))


@helper()
def _compact(vectors: Array, basis: Array, fixed: int, axes: int, coordinates: Array) -> None:
    """Put the vectors that are still needed on as few axes as there are vectors."""
    for row in range(len(vectors)):
        assign(basis[row, :axes], 1.0, vectors[row])
        orthonormalise(basis, row, fixed, axes, coordinates)
        assign(vectors[row, fixed:axes], 1.0, coordinates[: row + 1])


@helper()
def _begin(
    vectors: Array, first: int, axes: int, bases: Array, state: Array, coordinates: Array
) -> None:
    """Find each lane's axes for this leg, and its students' places on them."""
    students = bases.shape[1] // 2
    taught_axes, with_new = len(state) - 2 * students, axes + students
    for lane in range(len(vectors)):
        for s in range(students):
            J, column = vectors[lane, first + s, :axes], lane * students + s
            assign(bases[lane, s, :with_new], 1.0, J)
            orthonormalise(bases[lane], s, taught_axes, axes, coordinates[: 2 * students])
            for axis in range(len(state)):
                taught = axis < taught_axes
                state[axis, column] = J[axis] if taught else coordinates[axis - taught_axes]


@helper()
def _end(
    vectors: Array,
    first: int,
    axes: int,
    bases: Array,
    state: Array,
    gaussians: Array,
    spare: Array,
) -> None:
    """The students strayed in directions that are uniform, apart from being new to this leg."""
    students = len(gaussians)
    taught_axes = len(state) - 2 * students
    for lane in range(len(vectors)):
        basis = bases[lane]
        for s in range(students):
            assign(basis[students + s, :axes], 1.0, gaussians[s])
            orthonormalise(basis, students + s, taught_axes, axes, spare[: 2 * students])
        for s in range(students):
            J, column = vectors[lane, first + s], lane * students + s
            for axis in range(axes):
                J[axis] = state[axis, column] if axis < taught_axes else 0.0
            for axis in range(2 * students):
                place = state[taught_axes + axis, column]
                combine(J[taught_axes:axes], 1.0, place, basis[axis, taught_axes:axes])
