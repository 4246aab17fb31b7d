"""From the recorded vectors of some runs to their errors: exact, or measured on test inputs.

The truth is the true teacher A. Members are the students or snapshots that an ensemble combines.
A lane is one learning rate. A field is the inner product of a vector with an input.
A machine is a student or a network.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from ensemble_repro.compiling import call_compiled
from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.batches import partition
from ensemble_repro.learning.machines import Vectors, activations, sign_error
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
        self.learning, self.machine = trajectory.learning, trajectory.learning.machine
        self.truth_noise = np.array([lane.truth_noise for lane in lanes])
        self.member_noise = np.array([lane.member_noise for lane in lanes])

    @np.errstate(all="ignore")
    def table(self, rng: Generator, drawn: DrawnTeachers) -> Array:
        """List the overlaps, errors and a network's R and Q, as [number, run, lane, point]."""
        found = Overlaps(*(self.records.overlaps[name] for name in Overlaps._fields))
        if not (self.machine.is_linear or self.machine.is_network):
            self._require_directions(found)
        if self.records.vectors.size > 0:  # none are recorded if the overlaps give the error
            found.error[:] = self._error_from_vectors(rng, drawn)
        else:
            found.error[:] = self._linear_error(rng, found.distance)
        found.eta[:] = [[lane.eta] for lane in self.lanes]
        matrix_entries = []
        if self.machine.is_network:
            truth, machines = self._recorded(slice(None))
            V = machines[..., 0, :, :]
            R, Q = V @ truth.mT, V @ V.mT
            found = found._replace(**of_network(R, Q))
            for matrix in R, Q:
                matrix_entries += [matrix[..., i, j] for i, j in np.ndindex(matrix.shape[-2:])]
        elif self.machine.is_linear:
            found.error_B[:] = found.error_B + self.truth_noise + self.learning.teachers.mean_noise
        else:
            found.error_B[:] = self._sign_teachers_error(rng, drawn)
        for square in found.l2, found.distance, found.error, found.l2_last:
            square[np.isnan(square)] = np.inf  # overflow has left NaN for what is too large to hold
        found.Q[np.isinf(found.l2_last)] = np.nan
        return np.array([*found, *matrix_entries])

    def _require_directions(self, recorded: Overlaps) -> None:
        """Refuse sign students whose direction, and so whose error, was lost with their length."""
        is_lost = ~np.isfinite(recorded.l2_last)
        if self.learning.start.length**2 > LEAST_SQUARED_LENGTH:
            is_lost |= recorded.l2_last < LEAST_SQUARED_LENGTH
        if is_lost.any():
            _run, lane, _point = np.argwhere(is_lost)[0]
            reason = "a simulated student's length leaves the range of floats"
            reason += ", and its direction is lost; lower it or the time, or run the theory only"
            raise InputError(f"at {self.lanes[lane].eta:g}, {reason}", "eta")

    def _linear_error(self, rng: Generator, distance: Array) -> Array:
        """Compute twice ε_g of a linear machine, from `distance` = |V − A|²."""
        error = distance + self.truth_noise + self.member_noise
        count = self.trajectory.sampling.test_inputs
        if count:  # each test error is Gaussian, so the mean of their squares is one χ² draw
            runs, _, points = error.shape
            error *= rng.spawn(1)[0].chisquare(count, (runs, 1, points)) / count
        return error

    def _error_from_vectors(self, rng: Generator, drawn: DrawnTeachers) -> Array:
        """Compute twice ε_g. Points with equally many members are taken together, as a batch."""
        brothers = np.array([len(steps) for steps in self.trajectory.steps])  # of each point
        points = partition([brothers if self.trajectory.keeps_members else 1], len(brothers))
        batches = [self._vectors(drawn, each) for each in points]
        if self.trajectory.test_inputs:
            errors = self._tested_errors(rng.spawn(1)[0], batches)
        else:
            errors = [self._exact_errors(rng.spawn(1)[0], batch) for batch in batches]
        original_order = np.concatenate(points).argsort()
        return np.concatenate(errors, axis=-1)[..., original_order]

    def _recorded(self, points: Array | slice) -> tuple[Array, Array]:
        """Return the truth as [..., unit, axis], and the machines as [..., machine, unit, axis].

        The first machine is the weighted sum V. The others are the members, if they were kept.
        """
        recorded, truth_units = self.records.vectors[:, :, points], self.learning.teachers.units
        truth, rest = recorded[..., :truth_units, :], recorded[..., truth_units:, :]
        machines = rest.reshape(*rest.shape[:3], -1, self.trajectory.V_rows, rest.shape[-1])
        return truth, machines[..., self.trajectory.followed_units, :]  # repeats coinciding units

    def _vectors(self, drawn: DrawnTeachers, points: Array) -> Vectors:
        """Gather what gives the error at these points. The members may be just V."""
        truth, machines = self._recorded(points)
        members, weights = machines[..., :1, :, :], np.ones(1)
        if self.trajectory.keeps_members:
            students = int(self.learning.students)  # who share each brother's weight
            weights = np.array([[lane.weights[point] for point in points] for lane in self.lanes])
            weights = np.repeat(weights / students, students, axis=-1)  # [lane, point, member]
            members = machines[..., 1 : 1 + weights.shape[-1], :, :]
            if self.trajectory.from_teacher:  # every vector is stored less an origin O
                # ΣC_k·J_k − A = ΣC_k·(J_k − O) − truth, if the truth is (A − O) + (1 − ΣC_k)·O.
                totals = self.records.totals[:, points, None, None]
                truth = truth + (1 - totals) * drawn.origin[:, None, None, None]
        shape = members.shape[:3]  # runs, lanes and points
        truth_noise = np.broadcast_to(self.truth_noise[:, points], shape)
        member_noise = np.broadcast_to(self.member_noise[:, points], shape)
        weights = np.broadcast_to(weights, members.shape[:4])
        return Vectors(truth, members, weights, truth_noise, member_noise)

    def _exact_errors(self, rng: Generator, vectors: Vectors) -> Array:
        """Compute the errors. A vote is sampled for each run and point, alike in all lanes."""
        assert self.machine.error
        seed, errors = rng.integers(2**63), []
        for lane in range(len(self.lanes)):
            draw = partial(self._vote_samples, np.random.default_rng(seed))
            of_lane = Vectors(*(array[:, lane] for array in vectors))
            errors.append(self.machine.error(of_lane, draw))
        return np.stack(errors, axis=1)

    def _vote_samples(self, rng: Generator, dimensions: int) -> Array:
        """Draw Gaussian points, but only one if the runs have been stopped and will be dropped."""
        count = 1 if self.status[SHOULD_STOP] else self.trajectory.vote_samples
        return rng.standard_normal((count, dimensions))

    def _tested_errors(self, rng: Generator, batches: Sequence[Vectors]) -> list[Array]:
        """Average the loss over test inputs, as [run, lane, point] for each batch of points."""
        errors = [np.zeros(batch.truth_noise.shape) for batch in batches]
        runs, lanes, *_, axes = batches[0].members.shape
        most_members = max(batch.weights.shape[-1] for batch in batches)
        # `members` is [run, lane, point, member, unit, axis], and each unit has one field.
        fields_per_input = max(math.prod(batch.members.shape[2:-1]) for batch in batches)
        for run in range(runs):  # a run's inputs and noises serve all its lanes and points
            for x in self._test_inputs(rng, axes, fields_per_input):
                self.status[STEPS_TAKEN] += len(x)
                noises = rng.standard_normal((1 + most_members, len(x)))  # the truth's comes first
                for batch, error in zip(batches, errors, strict=True):
                    for lane in range(lanes):
                        vectors = Vectors(*(each[run, lane] for each in batch))
                        error[run, lane] += self._losses(vectors, x, noises).sum(axis=-1)
        return [error / self.trajectory.test_inputs for error in errors]

    def _losses(self, vectors: Vectors, x: Array, noises: Array) -> Array:
        """Compare the truth's noisy output (noise row 0) with the members', as [point, input]."""
        members = vectors.weights.shape[-1]
        truth = self._outputs(vectors.truth[:, None], vectors.truth_noise, x, noises[:1])
        outputs = self._outputs(vectors.members, vectors.member_noise, x, noises[1 : 1 + members])
        return self.machine.loss(truth[..., 0], outputs, vectors.weights[:, None])

    def _outputs(self, vectors: Array, variance: Array, x: Array, noises: Array) -> Array:
        """Compute noisy outputs as [point, input, machine], from [point, machine, unit, axis]."""
        flat_fields = vectors.reshape(-1, x.shape[1]) @ x.T  # one product, for speed
        fields = flat_fields.reshape(*vectors.shape[:-1], len(x))  # [point, machine, unit, input]
        outputs = (activations(fields) if self.machine.is_network else fields).sum(axis=2)
        return (outputs + np.sqrt(variance)[:, None, None] * noises).mT

    def _test_inputs(self, rng: Generator, axes: int, fields: int) -> Iterator[Array]:
        """Yield one run's test inputs as [input, axis], few enough that their `fields` fit too."""
        count, at_once = self.trajectory.test_inputs, 1 + NUMBERS_AT_ONCE // (axes + fields)
        for start in range(0, count, at_once):
            if self.status[SHOULD_STOP]:
                return
            x = np.empty((min(at_once, count - start), axes))
            call_compiled(draw_input, rng, x.reshape(-1), self.learning.inputs == "binary")
            yield x

    def _sign_teachers_error(self, rng: Generator, drawn: DrawnTeachers) -> Array:
        """Compute twice the chance that B_k's noisy sign differs from A's, averaged over k."""
        B_noises = self.learning.teachers.each(self.learning.teachers.noise)
        A_noises, of_each_point = np.unique(self.truth_noise, return_inverse=True)
        if self.learning.inputs != "binary":  # exactly, as a batch [run, A's noise, teacher]
            A, B = drawn.truth[:, None, None], drawn.teachers[:, None, :, None, None]  # one member
            vectors = Vectors(A, B, np.ones(1), A_noises[:, None], B_noises)
            errors = sign_error(vectors, partial(self._vote_samples, rng))
            return errors.mean(axis=-1)[:, of_each_point]
        rng = rng.spawn(1)[0]  # binary inputs have no formula, so test inputs are drawn
        sums = np.zeros((len(drawn.truth), len(A_noises)))
        for run, (A, B) in enumerate(zip(drawn.truth, drawn.teachers, strict=True)):
            for x in self._test_inputs(rng, A.shape[-1], len(B)):  # sum 1 − sign(B_k·x)·sign(A·x)
                noise_B, noise_A = rng.standard_normal((2, len(x), 1))
                mean_sign_B = np.sign(x @ B.T + np.sqrt(B_noises) * noise_B).mean(axis=1)
                sign_A = np.sign(x @ A.T + np.sqrt(A_noises) * noise_A)  # [input, A's noise]
                sums[run] += len(x) - mean_sign_B @ sign_A
        return sums[:, of_each_point] / self.trajectory.test_inputs
