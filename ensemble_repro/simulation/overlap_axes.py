"""The overlap engine's changes of axes: onto the few that a leg needs, and back again.

docs/overlap-engine.md shows why this draws from the same distribution as the direct engine.
"""

from ensemble_repro.compiling import spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.vectors import assign, combine, orthonormalise


@spliced
def compact(vectors: Array, basis: Array, fixed_axes: int, axes: int, coordinates: Array) -> None:
    """Put the vectors that are still needed on as few axes as there are vectors."""
    for row in range(len(vectors)):
        assign(basis[row, :axes], 1.0, vectors[row])
        orthonormalise(basis, row, fixed_axes, axes, coordinates)
        assign(vectors[row, fixed_axes:axes], 1.0, coordinates[: row + 1])


@spliced
def begin_leg(
    vectors: Array, first: int, axes: int, bases: Array, state: Array, coordinates: Array
) -> None:
    """Find each lane's axes for this leg, and its students' places on them."""
    students = bases.shape[1] // 2
    teacher_axes, with_new = len(state) - 2 * students, axes + students
    for lane in range(len(vectors)):
        for s in range(students):
            J, column = vectors[lane, first + s, :axes], lane * students + s
            assign(bases[lane, s, :with_new], 1.0, J)
            orthonormalise(bases[lane], s, teacher_axes, axes, coordinates[: 2 * students])
            for axis in range(len(state)):
                if axis < teacher_axes:
                    state[axis, column] = J[axis]
                else:
                    state[axis, column] = coordinates[axis - teacher_axes]


@spliced
def end_leg(
    vectors: Array,
    first: int,
    axes: int,
    bases: Array,
    state: Array,
    gaussians: Array,
    spare: Array,
) -> None:
    """Put the students back on the axes of the past.

    Outside the leg's axes they have moved in uniformly random directions, drawn here.
    """
    students = len(gaussians)
    teacher_axes = len(state) - 2 * students
    for lane in range(len(vectors)):
        basis = bases[lane]
        for s in range(students):
            assign(basis[students + s, :axes], 1.0, gaussians[s])
            orthonormalise(basis, students + s, teacher_axes, axes, spare[: 2 * students])
        for s in range(students):
            J, column = vectors[lane, first + s], lane * students + s
            for axis in range(axes):
                J[axis] = state[axis, column] if axis < teacher_axes else 0.0
            for axis in range(2 * students):
                place = state[teacher_axes + axis, column]
                combine(J[teacher_axes:axes], 1.0, place, basis[axis, teacher_axes:axes])
