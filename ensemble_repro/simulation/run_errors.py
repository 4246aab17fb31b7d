"""From the recorded vectors of some runs to their errors: exact, or measured on test inputs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ensemble_repro.compiling import compiled
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches, readouts
from ensemble_repro.learning.observables import Overlaps, of_network
from ensemble_repro.learning.readouts import Vectors
from ensemble_repro.simulation.direct_steps import draw_test_inputs
from ensemble_repro.simulation.drawn_teachers import DrawnTeachers
from ensemble_repro.simulation.trajectory import Lane, Trajectory
from ensemble_repro.status import SHOULD_STOP, STEPS_TAKEN

NUMBERS_AT_ONCE = 2**18
# Below this squared length, some of a vector's coordinates have been rounded to zero.
LEAST_SQUARED_LENGTH = 1e-260


class RecordedRuns(NamedTuple):
    """The runs of one random stream."""

    rng: Generator
    drawn: DrawnTeachers
    overlaps: Array  # [run, lane, point], with a named field for each overlap
    vectors: Array  # [run, lane, point, vector, axis]

    def new_stream(self) -> Generator:
        """Make a stream for one pass over the runs. It does not depend on how many there are."""
        return self.rng.spawn(1)[0]


class RunErrors:
    """Adds each run's errors to its overlaps. Arrays are [run, lane, point], or broadcast to it."""

    def __init__(self, trajectory: Trajectory, lanes: Sequence[Lane], status: Array) -> None:
        self.trajectory, self.lanes, self.status = trajectory, lanes, status
        self.learning, self.readout = trajectory.learning, trajectory.readout
        self.truth_noise = np.array([lane.truth_noise for lane in lanes])
        self.member_noise = np.array([lane.member_noise for lane in lanes])
        # Which followed vector each unit is.
        self.units = np.unique(self.learning.coinciding_units(), return_inverse=True)[1]

    @np.errstate(all="ignore")
    def table(self, runs: RecordedRuns) -> Array:
        """Complete the overlaps, as [field, run, lane, point]."""
        recorded = Overlaps(*(runs.overlaps[name] for name in Overlaps._fields))
        if not (self.learning.machine.is_linear or self.learning.is_network):
            self._require_directions(recorded)
        found = recorded._asdict() | {"eta": np.array([[lane.eta] for lane in self.lanes])}
        found["error"] = self._error(runs, recorded.distance)
        matrices: Sequence[Array] = ()
        if self.learning.is_network:
            mean = self._weighted_sums(runs, np.arange(len(self.trajectory.steps)))
            V = mean.members[..., 0, :, :]
            R, Q = V @ mean.truth.swapaxes(-1, -2), V @ V.swapaxes(-1, -2)
            found |= of_network(R, Q)
            entries = np.concatenate([each.reshape(*V.shape[:3], -1) for each in (R, Q)], axis=-1)
            matrices = list(np.moveaxis(entries, -1, 0))
        elif self.learning.machine.is_linear:
            found["error_B"] = (
                recorded.error_B + self.truth_noise + self.learning.teachers.mean_noise
            )
        else:
            found["error_B"] = self._sign_teachers_error(runs)
        table = np.array(np.broadcast_arrays(*found.values(), *matrices))
        _mark_diverged(Overlaps(*table[: len(found)]))
        return table

    def _require_directions(self, recorded: Overlaps) -> None:
        """Refuse sign students whose direction, and so whose error, was lost with their length."""
        is_lost = ~np.isfinite(recorded.l2_last)
        if self.learning.start.length**2 > LEAST_SQUARED_LENGTH:
            is_lost |= recorded.l2_last < LEAST_SQUARED_LENGTH
        if is_lost.any():
            eta = self.lanes[np.nonzero(is_lost)[1][0]].eta
            raise InputError(
                f"at {eta:g}, a simulated student's length leaves the range of floats, and its "
                "direction is lost; lower it or the time, or run the theory only",
                "eta",
            )

    def _error(self, runs: RecordedRuns, distance: Array) -> Array:
        if not runs.vectors.size:
            return self._linear_error(runs, distance)
        if self.readout.keeps_members:
            counts = np.array([len(steps) for steps in self.trajectory.steps])
            groups = batches.partition([counts], len(counts))
            vectors = [self._members(runs, points) for points in groups]
        else:
            groups = [np.arange(len(self.trajectory.steps))]
            vectors = [self._weighted_sums(runs, groups[0])]
        if self.trajectory.test_inputs:
            errors = self._tested_errors(runs.new_stream(), vectors)
        else:
            errors = [self._exact_errors(runs.new_stream(), each) for each in vectors]
        error = np.empty(distance.shape)
        error[..., np.concatenate(groups)] = np.concatenate(errors, axis=-1)
        return error

    def _linear_error(self, runs: RecordedRuns, distance: Array) -> Array:
        error = distance + self.truth_noise + self.member_noise
        if count := self.trajectory.sampling.test_inputs:
            # Each test error is Gaussian, so the mean of their squares is one χ² draw.
            error *= runs.new_stream().chisquare(count, (len(error), 1, error.shape[2])) / count
        return np.asarray(error)

    def _weighted_sums(self, runs: RecordedRuns, points: Array) -> Vectors:
        """Give each of these points one member: the weighted sum of all of them."""
        weights = np.ones((len(self.lanes), len(points), 1))
        return self._vectors(runs, points, self.learning.teachers.units, weights)

    def _members(self, runs: RecordedRuns, points: Array) -> Vectors:
        """Give these points, which have equally many brothers, each of their members."""
        students = int(self.learning.students)
        weights = np.array([[lane.weights[point] for point in points] for lane in self.lanes])
        weights = np.repeat(weights / students, students, axis=-1)
        first_row = self.learning.teachers.units + self.units.max() + 1
        found = self._vectors(runs, points, first_row, weights)
        if not self.trajectory.from_teacher:
            return found
        # The members' outputs lack ΣC_k times the origin's, so the truth's must lack as much.
        totals = np.array([lane.totals for lane in self.lanes])[:, points, None, None]
        origin = runs.drawn.origin[:, None, None, None]
        return found._replace(truth=found.truth + (1 - totals) * origin)

    def _vectors(
        self, runs: RecordedRuns, points: Array, first_row: int, weights: Array
    ) -> Vectors:
        members, unit_rows = weights.shape[-1], self.units.max() + 1
        rows = first_row + unit_rows * np.arange(members)[:, None] + self.units
        shape = len(runs.vectors), len(self.lanes), len(points)
        return Vectors(
            runs.vectors[:, :, points, : self.learning.teachers.units],
            runs.vectors[:, :, points[:, None, None], rows],
            np.broadcast_to(weights, (*shape, members)),
            np.broadcast_to(self.truth_noise[:, points], shape),
            np.broadcast_to(self.member_noise[:, points], shape),
        )

    def _exact_errors(self, rng: Generator, vectors: Vectors) -> Array:
        """Compute the errors. A vote is sampled for each run and point, alike in all lanes."""
        seed, samples = rng.integers(2**63), self.trajectory.vote_samples
        errors = np.full(vectors.truth_noise.shape, np.nan)
        for lane in range(len(self.lanes)):
            own = np.random.default_rng(seed)

            def points(dimensions: int, own: Generator = own) -> Array:
                return own.standard_normal((1 if self.status[SHOULD_STOP] else samples, dimensions))

            errors[:, lane] = self.readout.error(Vectors(*(a[:, lane] for a in vectors)), points)
        return errors

    def _tested_errors(self, rng: Generator, groups: Sequence[Vectors]) -> list[Array]:
        """Measure the errors. Each run has its own test inputs and noises, for all its points."""
        errors = [np.zeros(group.truth_noise.shape) for group in groups]
        runs, lanes, *_, axes = groups[0].members.shape
        most_members = max(group.weights.shape[-1] for group in groups)
        fields = max(group.members[0, 0].size // axes for group in groups)
        for run in range(runs):
            for x in self._test_inputs(rng, axes, fields):
                self.status[STEPS_TAKEN] += len(x)
                noises = rng.standard_normal((1 + most_members, len(x)))
                for group, error in zip(groups, errors, strict=True):
                    for lane in range(lanes):
                        vectors = Vectors(*(each[run, lane] for each in group))
                        error[run, lane] += self._losses(vectors, x, noises).sum(axis=-1)
        return [error / self.trajectory.test_inputs for error in errors]

    def _losses(self, vectors: Vectors, x: Array, noises: Array) -> Array:
        """Compare the truth's noisy output with those of the members, as [point, input]."""
        members = vectors.weights.shape[-1]
        truth = self._outputs(vectors.truth[:, None], vectors.truth_noise, x, noises[:1])
        outputs = self._outputs(vectors.members, vectors.member_noise, x, noises[1 : 1 + members])
        return self.readout.loss(truth[..., 0], outputs, vectors.weights[:, None])

    def _outputs(self, vectors: Array, variance: Array, x: Array, noises: Array) -> Array:
        """Compute outputs as [point, input, machine], from [point, machine, unit, axis]."""
        fields = (vectors.reshape(-1, x.shape[1]) @ x.T).reshape(*vectors.shape[:-1], -1)
        outputs = self.readout.activation(fields).sum(axis=2)
        return np.asarray(outputs + np.sqrt(variance)[:, None, None] * noises).swapaxes(1, 2)

    def _test_inputs(self, rng: Generator, axes: int, fields: int) -> Iterator[Array]:
        """Draw one run's test inputs, a few at a time, as [input, axis]."""
        count, at_once = self.trajectory.test_inputs, 1 + NUMBERS_AT_ONCE // (axes + fields)
        for start in range(0, count, at_once):
            if self.status[SHOULD_STOP]:
                return
            x = np.empty((min(at_once, count - start), axes))
            given = rng, x.reshape(-1), self.learning.inputs == "binary"
            compiled(draw_test_inputs, *given)(*given)
            yield x

    def _sign_teachers_error(self, runs: RecordedRuns) -> Array:
        """Compute the teachers' mean error. Only binary inputs need it to be measured."""
        truth, teachers = runs.drawn.truth, runs.drawn.teachers
        noises = self.learning.teachers.each(self.learning.teachers.noise)
        levels, level = np.unique(self.truth_noise, return_inverse=True)
        if self.learning.inputs != "binary":
            length = np.linalg.norm(truth, axis=-1)
            along = (teachers * truth).sum(axis=-1) / length
            across = np.square(teachers - (along / length)[..., None] * truth).sum(axis=-1)
            relative = levels[:, None, None] / length**2
            errors = 2 * readouts.disagreement(along, across, relative, noises).mean(axis=-1).T
            return np.asarray(errors[:, level])
        errors, rng = np.zeros((len(truth), len(levels))), runs.new_stream()
        for run, error in enumerate(errors):
            for x in self._test_inputs(rng, truth.shape[-1], len(noises)):
                of_teachers, of_truth = rng.standard_normal((2, len(x), 1))
                theirs = np.sign(x @ teachers[run].T + np.sqrt(noises) * of_teachers).mean(axis=1)
                true = np.sign(x @ truth[run].T + np.sqrt(levels) * of_truth)
                error += len(x) - theirs @ true
        return np.asarray(errors[:, level] / self.trajectory.test_inputs)


def _mark_diverged(overlaps: Overlaps) -> None:
    """Put infinity where overflow has left NaN for a square that is too large to hold."""
    for square in overlaps.l2, overlaps.distance, overlaps.error, overlaps.l2_last:
        square[np.isnan(square)] = np.inf
    overlaps.Q[np.isinf(overlaps.l2_last)] = np.nan
