"""The overlap engine's changes of axes: onto the few that a leg needs, and back again.

docs/overlap-engine.md shows why this draws from the same distribution as the direct engine.
"""

from ensemble_repro.compiling import spliced
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.simulation.step_arguments import StepSettings, Workspace
from ensemble_repro.simulation.vectors import assign, clear, combine, orthonormalise


@spliced
def compact(vectors: Array, basis: Array, fixed_axes: int, axes: int, coordinates: Array) -> None:
    """Put the vectors that are still needed on as few axes as there are vectors."""
    for row in range(len(vectors)):
        assign(basis[row, :axes], 1.0, vectors[row])
        orthonormalise(basis, row, fixed_axes, axes, coordinates)
        assign(vectors[row, fixed_axes:axes], 1.0, coordinates[: row + 1])


@spliced
def begin_leg(
    settings: StepSettings, work: Workspace, vectors: Array, first: int, axes: int
) -> None:
    """Find each lane's axes for this leg, and its students' places on them. Sums begin at 0."""
    students, columns = settings.coupled, settings.coupled + settings.sums
    state, teacher_axes = work.state, len(work.state) - students - columns
    clear(work.flat_state)
    for lane in range(len(vectors)):
        basis = work.leg_bases[lane]
        for s in range(students):
            J, column = vectors[lane, first + s, :axes], lane * columns + s
            assign(basis[s, : axes + columns], 1.0, J)
            orthonormalise(basis, s, teacher_axes, axes, work.coordinates[:students])
            for axis in range(teacher_axes):
                state[axis, column] = J[axis]
            for axis in range(students):
                state[teacher_axes + axis, column] = work.coordinates[axis]


@spliced
def end_leg(settings: StepSettings, work: Workspace, vectors: Array, first: int, axes: int) -> None:
    """Put the students and their sums back on the axes of the past.

    Outside the leg's axes they have moved in uniformly random directions, which `gaussians` gives.
    """
    students, columns = settings.coupled, settings.coupled + settings.sums
    state, teacher_axes = work.state, len(work.state) - students - columns
    for lane in range(len(vectors)):
        basis = work.leg_bases[lane]
        for s in range(columns):
            assign(basis[students + s, :axes], 1.0, work.gaussians[s])
            orthonormalise(basis, students + s, teacher_axes, axes, work.coordinates[: len(basis)])
        for s in range(columns):
            J, column = vectors[lane, first + s], lane * columns + s
            for axis in range(axes):
                J[axis] = state[axis, column] if axis < teacher_axes else 0.0
            for axis in range(len(basis)):
                place = state[teacher_axes + axis, column]
                combine(J[teacher_axes:axes], 1.0, place, basis[axis, teacher_axes:axes])
