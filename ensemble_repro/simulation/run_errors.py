"""From the recorded vectors of some runs to their errors: exact, or measured on test inputs.

The truth is the true teacher A. Members are the students or snapshots that an ensemble combines,
and its readout is how it does so, such as by a vote. A lane is one learning rate.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from ensemble_repro.compiling import compiled
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.machines import Vectors, disagreement
from ensemble_repro.learning.observables import Overlaps, of_network
from ensemble_repro.simulation.direct_steps import draw_input
from ensemble_repro.simulation.drawn_teachers import DrawnTeachers
from ensemble_repro.simulation.runs import Records
from ensemble_repro.simulation.trajectory import Lane, Trajectory
from ensemble_repro.status import SHOULD_STOP, STEPS_TAKEN

NUMBERS_AT_ONCE = 2**18
# Below this squared length, some of a vector's coordinates have been rounded to zero.
LEAST_SQUARED_LENGTH = 1e-260


class RunErrors:
    """Adds the errors to the overlaps of one stream's runs. Arrays broadcast to [run, lane, point].

    Each pass over the runs spawns a random stream, which does not depend on how many there are.
    """

    def __init__(
        self, trajectory: Trajectory, lanes: Sequence[Lane], records: Records, status: Array
    ) -> None:
        self.trajectory, self.lanes, self.records, self.status = trajectory, lanes, records, status
        self.learning, self.readout = trajectory.learning, trajectory.readout
        self.B_noises = self.learning.teachers.each(self.learning.teachers.noise)
        self.truth_noise = np.array([lane.truth_noise for lane in lanes])
        self.member_noise = np.array([lane.member_noise for lane in lanes])

    @np.errstate(all="ignore")
    def table(self, rng: Generator, drawn: DrawnTeachers) -> Array:
        """Add the errors and a network's R and Q to the overlaps, as [field, run, lane, point]."""
        learning = self.learning
        recorded = Overlaps(*(self.records.overlaps[name] for name in Overlaps._fields))
        fields = recorded._asdict() | {"eta": np.array([[lane.eta] for lane in self.lanes])}
        if not (learning.machine.is_linear or learning.is_network):
            self._require_directions(recorded)
        fields["error"] = self._error(rng, drawn, recorded.distance)
        matrix_entries = []
        if learning.is_network:
            truth, followed = np.split(self.records.vectors, [learning.teachers.units], axis=-2)
            V = followed[..., self.trajectory.followed_units, :]  # [run, lane, point, unit, axis]
            R, Q = V @ truth.swapaxes(-1, -2), V @ V.swapaxes(-1, -2)
            fields |= of_network(R, Q)
            for matrix in R, Q:
                matrix_entries += [matrix[..., i, j] for i, j in np.ndindex(matrix.shape[-2:])]
        elif learning.machine.is_linear:
            fields["error_B"] = recorded.error_B + self.truth_noise + learning.teachers.mean_noise
        else:
            levels, level_of_point = np.unique(self.truth_noise, return_inverse=True)
            if learning.inputs == "binary":
                by_level = self._tested_teachers_error(rng.spawn(1)[0], drawn, levels)
            else:
                by_level = self._sign_teachers_error(drawn, levels)
            fields["error_B"] = by_level[:, level_of_point]
        table = np.array(np.broadcast_arrays(*fields.values(), *matrix_entries))
        # Overflow leaves NaN for a square that is too large to hold.
        overlaps = Overlaps(*table[: len(fields)])
        for square in overlaps.l2, overlaps.distance, overlaps.error, overlaps.l2_last:
            square[np.isnan(square)] = np.inf
        overlaps.Q[np.isinf(overlaps.l2_last)] = np.nan
        return table

    def _require_directions(self, recorded: Overlaps) -> None:
        """Refuse sign students whose direction, and so whose error, was lost with their length."""
        is_lost = ~np.isfinite(recorded.l2_last)
        if self.learning.start.length**2 > LEAST_SQUARED_LENGTH:
            is_lost |= recorded.l2_last < LEAST_SQUARED_LENGTH
        if is_lost.any():
            _run, lane, _point = np.argwhere(is_lost)[0]
            raise InputError(
                f"at {self.lanes[lane].eta:g}, a simulated student's length leaves the range of "
                "floats, and its direction is lost; lower it or the time, or run the theory only",
                "eta",
            )

    def _error(self, rng: Generator, drawn: DrawnTeachers, distance: Array) -> Array:
        """Compute twice ε_g as [run, lane, point], from `distance` = |V − A|² or the vectors."""
        error: Array = distance + self.truth_noise + self.member_noise
        if not self.records.vectors.size:  # a linear machine, whose overlaps give its error
            if count := self.trajectory.sampling.test_inputs:
                # Each test error is Gaussian, so the mean of their squares is one χ² draw.
                runs, _, points = error.shape
                error *= rng.spawn(1)[0].chisquare(count, (runs, 1, points)) / count
            return error
        groups = [np.arange(len(self.trajectory.steps))]  # of points with equally many members
        if self.readout.keeps_members:
            counts = np.array([len(steps) for steps in self.trajectory.steps])
            groups = batches.partition([counts], len(counts))
        vectors = [self._vectors(drawn, points) for points in groups]
        if self.trajectory.test_inputs:
            errors = self._tested_errors(rng.spawn(1)[0], vectors)
        else:
            errors = [self._exact_errors(rng.spawn(1)[0], each) for each in vectors]
        error[..., np.concatenate(groups)] = np.concatenate(errors, axis=-1)
        return error

    def _vectors(self, drawn: DrawnTeachers, points: Array) -> Vectors:
        """Pick these points' vectors from the records: each member, or else their weighted sum."""
        # `recorded` is [run, lane, point, row, axis]. Its rows: truth, weighted sum, members.
        recorded, row_of_unit = self.records.vectors, self.trajectory.followed_units
        shape = len(recorded), len(self.lanes), len(points)
        truth_rows, rows_per_member = self.learning.teachers.units, row_of_unit.max() + 1
        truth = recorded[:, :, points, :truth_rows]
        first_row, weights = truth_rows, np.ones(1)  # the weighted sum, as the only member
        if self.readout.keeps_members:
            first_row, students = truth_rows + rows_per_member, int(self.learning.students)
            weights = np.array([[lane.weights[point] for point in points] for lane in self.lanes])
            weights = np.repeat(weights / students, students, axis=-1)  # [lane, point, member]
            if self.trajectory.from_teacher:
                # Members are stored less the origin, so their sum lacks ΣC_k·origin. So must A.
                totals = self.records.totals[:, points, None, None]
                truth = truth + (1 - totals) * drawn.origin[:, None, None, None]
        members = weights.shape[-1]
        first_rows = first_row + rows_per_member * np.arange(members)
        rows = first_rows[:, None] + row_of_unit  # [member, unit]
        return Vectors(
            truth,
            recorded[:, :, points[:, None, None], rows],  # [run, lane, point, member, unit, axis]
            np.broadcast_to(weights, (*shape, members)),
            np.broadcast_to(self.truth_noise[:, points], shape),
            np.broadcast_to(self.member_noise[:, points], shape),
        )

    def _exact_errors(self, rng: Generator, vectors: Vectors) -> Array:
        """Compute the errors. A vote is sampled for each run and point, alike in all lanes."""
        seed, errors = rng.integers(2**63), []
        for lane in range(len(self.lanes)):
            draw = partial(self._vote_samples, np.random.default_rng(seed))
            of_lane = Vectors(*(array[:, lane] for array in vectors))
            errors.append(self.readout.error(of_lane, draw))
        return np.stack(errors, axis=1)

    def _vote_samples(self, rng: Generator, dimensions: int) -> Array:
        """Draw Gaussian points, but only one if the runs have been stopped and will be dropped."""
        count = 1 if self.status[SHOULD_STOP] else self.trajectory.vote_samples
        return rng.standard_normal((count, dimensions))

    def _tested_errors(self, rng: Generator, groups: Sequence[Vectors]) -> list[Array]:
        """Average the loss over test inputs, as [run, lane, point] for each group of points."""
        errors = [np.zeros(group.truth_noise.shape) for group in groups]
        runs, lanes, *_, axes = groups[0].members.shape
        most_members = max(group.weights.shape[-1] for group in groups)
        # `members` is [run, lane, point, member, unit, axis], and each unit has one field.
        fields_per_input = max(math.prod(group.members.shape[2:-1]) for group in groups)
        for run in range(runs):  # a run's inputs and noises serve all its lanes and points
            for x in self._test_inputs(rng, axes, fields_per_input):
                self.status[STEPS_TAKEN] += len(x)
                noises = rng.standard_normal((1 + most_members, len(x)))  # the truth's comes first
                for group, error in zip(groups, errors, strict=True):
                    for lane in range(lanes):
                        vectors = Vectors(*(each[run, lane] for each in group))
                        error[run, lane] += self._losses(vectors, x, noises).sum(axis=-1)
        return [error / self.trajectory.test_inputs for error in errors]

    def _losses(self, vectors: Vectors, x: Array, noises: Array) -> Array:
        """Compare the truth's noisy output (noise row 0) with the members', as [point, input]."""
        members = vectors.weights.shape[-1]
        truth = self._outputs(vectors.truth[:, None], vectors.truth_noise, x, noises[:1])
        outputs = self._outputs(vectors.members, vectors.member_noise, x, noises[1 : 1 + members])
        return self.readout.loss(truth[..., 0], outputs, vectors.weights[:, None])

    def _outputs(self, vectors: Array, variance: Array, x: Array, noises: Array) -> Array:
        """Compute noisy outputs as [point, input, machine], from [point, machine, unit, axis]."""
        flat_fields = vectors.reshape(-1, x.shape[1]) @ x.T  # one product, for speed
        fields = flat_fields.reshape(*vectors.shape[:-1], len(x))  # [point, machine, unit, input]
        outputs = self.readout.activation(fields).sum(axis=2)
        return np.asarray(outputs + np.sqrt(variance)[:, None, None] * noises).swapaxes(1, 2)

    def _test_inputs(self, rng: Generator, axes: int, fields: int) -> Iterator[Array]:
        """Yield one run's test inputs as [input, axis], few enough that their `fields` fit too."""
        count, at_once = self.trajectory.test_inputs, 1 + NUMBERS_AT_ONCE // (axes + fields)
        for start in range(0, count, at_once):
            if self.status[SHOULD_STOP]:
                return
            x = np.empty((min(at_once, count - start), axes))
            arguments = rng, x.reshape(-1), self.learning.inputs == "binary"
            compiled(draw_input, *arguments)(*arguments)  # fills in x
            yield x

    def _sign_teachers_error(self, drawn: DrawnTeachers, levels: Array) -> Array:
        """Give twice the chance that B_k's sign differs from A's, as [run, level of A's noise]."""
        A, B = drawn.truth, drawn.teachers  # [run, teacher, axis]
        length = np.linalg.norm(A, axis=-1)
        along = (B * A).sum(axis=-1) / length
        across = np.square(B - (along / length)[..., None] * A).sum(axis=-1)
        chances = disagreement(along, across, levels[:, None, None] / length**2, self.B_noises)
        return np.asarray(2 * chances.mean(axis=-1).T)

    def _tested_teachers_error(self, rng: Generator, drawn: DrawnTeachers, levels: Array) -> Array:
        """Average 1 − sign(B_k·x)·sign(A·x) over test inputs, as [run, level of A's noise]."""
        errors = np.zeros((len(drawn.truth), len(levels)))
        for run, (A, B) in enumerate(zip(drawn.truth, drawn.teachers, strict=True)):
            for x in self._test_inputs(rng, A.shape[-1], len(B)):
                noise_B, noise_A = rng.standard_normal((2, len(x), 1))
                mean_sign_B = np.sign(x @ B.T + np.sqrt(self.B_noises) * noise_B).mean(axis=1)
                sign_A = np.sign(x @ A.T + np.sqrt(levels) * noise_A)  # [input, level]
                errors[run] += len(x) - mean_sign_B @ sign_A
        return np.asarray(errors / self.trajectory.test_inputs)
