"""The overlap engine's legs: onto the few axes that matter, and back onto those of the past.

It draws from the same distribution as the direct engine. docs/overlap-engine.md shows why.
"""

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.compiling import spliced
from ensemble_repro.simulation.vectors import assign, combine, orthonormalise


@spliced
def compact(vectors: Array, basis: Array, fixed: int, axes: int, coordinates: Array) -> None:
    """Put the vectors that are still needed on as few axes as there are vectors."""
    for row in range(len(vectors)):
        assign(basis[row, :axes], 1.0, vectors[row])
        orthonormalise(basis, row, fixed, axes, coordinates)
        assign(vectors[row, fixed:axes], 1.0, coordinates[: row + 1])


@spliced
def begin_leg(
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
