"""From the recorded vectors of some runs to their errors: exact, or measured on test inputs.

The truth is the true teacher A. Members are the students, or their snapshots (brothers), that an
ensemble combines into V = ΣC_k·J_k. A machine is a student, or a network of several units. A lane
is one learning rate, and a point is one row of results. A field is J·x, for any vector J.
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
LEAST_SQUARED_LENGTH = 1e-260  # below this, some of a vector's coordinates were rounded to zero


class RunErrors:
    """Adds the errors to the overlaps of some runs. Arrays broadcast to [run, lane, point].

    Each loop over the runs spawns its own generator, so adding runs changes no earlier run's draws.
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
        if not (self.machine.is_linear or self.machine.is_network):  # its output is a sign
            self._require_directions(found)
        if self.records.vectors.size > 0:  # none are recorded if the overlaps give the error
            found.error[:] = self._error_from_vectors(rng, drawn)
        else:
            found.error[:] = self._linear_error(rng, found.distance)
        found.eta[:] = [[lane.eta] for lane in self.lanes]
        matrix_entries = []
        if self.machine.is_network:
            truth, machines = self._recorded(slice(None))
            V = machines[..., 0, :, :]  # as [run, lane, point, unit, axis]
            R, Q = V @ truth.mT, V @ V.mT
            found = found._replace(**of_network(R, Q))  # its overlaps are means over its units
            for matrix in R, Q:
                matrix_entries += [matrix[..., i, j] for i, j in np.ndindex(matrix.shape[-2:])]
        elif self.machine.is_linear:  # `error_B`, the teachers' own error, still lacks the noises
            found.error_B[:] = found.error_B + self.truth_noise + self.learning.teachers.mean_noise
        else:
            found.error_B[:] = self._sign_teachers_error(rng, drawn)
        for square in found.l2, found.distance, found.error, found.l2_last:
            square[np.isnan(square)] = np.inf  # overflow has left NaN for what is too large to hold
        found.Q[np.isinf(found.l2_last)] = np.nan  # an overflowed member has no overlap with others
        return np.array([*found, *matrix_entries])

    def _require_directions(self, recorded: Overlaps) -> None:
        """Raise if a student's length over- or underflowed, since a sign needs its direction."""
        is_lost = ~np.isfinite(recorded.l2_last)  # the last member's squared length
        if self.learning.start.length**2 > LEAST_SQUARED_LENGTH:  # unless it started that short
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
        member_counts = brothers if self.trajectory.keeps_members else 1  # or else there is just V
        groups = partition([member_counts], len(brothers))  # the points' indices, for each count
        batches = [self._vectors(drawn, points) for points in groups]
        if self.trajectory.test_inputs:
            errors = self._tested_errors(rng.spawn(1)[0], batches)
        else:
            errors = [self._exact_errors(rng.spawn(1)[0], batch) for batch in batches]
        original_order = np.concatenate(groups).argsort()
        return np.concatenate(errors, axis=-1)[..., original_order]

    def _recorded(self, points: Array | slice) -> tuple[Array, Array]:
        """Return the truth as [..., unit, axis], and the machines as [..., machine, unit, axis].

        The leading axes are run, lane and point. Machine 0 is V, and any others are the members.
        """
        recorded, truth_units = self.records.vectors[:, :, points], self.learning.teachers.units
        truth, rest = recorded[..., :truth_units, :], recorded[..., truth_units:, :]
        machines = rest.reshape(*rest.shape[:3], -1, self.trajectory.V_rows, rest.shape[-1])
        # Identical units were stored only once, so this index repeats them.
        return truth, machines[..., self.trajectory.followed_units, :]

    def _vectors(self, drawn: DrawnTeachers, points: Array) -> Vectors:
        """Gather the truth, members, weights and noises that give the error at these points."""
        truth, machines = self._recorded(points)  # machines: [run, lane, point, which, unit, axis]
        members, weights = machines[..., :1, :, :], np.ones(1)  # V comes first, and may be enough
        if self.trajectory.keeps_members:
            students = int(self.learning.students)  # who share each brother's weight
            weights = np.array([[lane.weights[point] for point in points] for lane in self.lanes])
            weights = np.repeat(weights / students, students, axis=-1)  # [lane, point, member]
            members = machines[..., 1 : 1 + weights.shape[-1], :, :]
            if self.trajectory.from_teacher:  # every vector is stored less an origin O
                # To keep V − A as it is, add (1 − ΣC_k)·O to truth[run, lane, point, unit, axis].
                totals = self.records.totals[:, points, None, None]  # ΣC_k, by lane and point
                truth = truth + (1 - totals) * drawn.origin[:, None, None, None]  # O, by run
        shape = members.shape[:3]  # runs, lanes and points
        truth_noise = np.broadcast_to(self.truth_noise[:, points], shape)
        member_noise = np.broadcast_to(self.member_noise[:, points], shape)
        weights = np.broadcast_to(weights, members.shape[:4])  # [run, lane, point, member]
        return Vectors(truth, members, weights, truth_noise, member_noise)

    def _exact_errors(self, rng: Generator, vectors: Vectors) -> Array:
        """Compute twice ε_g without test inputs. Only a vote of three or more needs sampling."""
        assert self.machine.error
        seed, errors = rng.integers(2**63), []
        for lane in range(len(self.lanes)):  # one seed gives every lane the same samples
            sampler = partial(self._vote_samples, np.random.default_rng(seed))
            of_lane = Vectors(*(array[:, lane] for array in vectors))
            errors.append(self.machine.error(of_lane, sampler))
        return np.stack(errors, axis=1)

    def _vote_samples(self, rng: Generator, dimensions: int) -> Array:
        """Draw Gaussian samples for a vote's error, or just one if the runs have been cancelled."""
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
        """Compute the ensemble's loss against the truth on the inputs x, as [point, input]."""
        members = vectors.weights.shape[-1]  # `noises` has a row for the truth, then one for each
        truth_as_machine = vectors.truth[:, None]  # [point, one machine, unit, axis]
        truth = self._outputs(truth_as_machine, vectors.truth_noise, x, noises[:1])
        outputs = self._outputs(vectors.members, vectors.member_noise, x, noises[1 : 1 + members])
        return self.machine.loss(truth[..., 0], outputs, vectors.weights[:, None])

    def _outputs(self, vectors: Array, variance: Array, x: Array, noises: Array) -> Array:
        """Compute noisy outputs as [point, input, machine], from [point, machine, unit, axis]."""
        flat_fields = vectors.reshape(-1, x.shape[1]) @ x.T  # one product, for speed
        fields = flat_fields.reshape(*vectors.shape[:-1], len(x))  # [point, machine, unit, input]
        outputs = (activations(fields) if self.machine.is_network else fields).sum(axis=2)
        return (outputs + np.sqrt(variance)[:, None, None] * noises).mT  # a variance for each point

    def _test_inputs(self, rng: Generator, axes: int, fields_each: int) -> Iterator[Array]:
        """Yield a run's test inputs as [input, axis], in blocks that leave room for the fields."""
        count, at_once = self.trajectory.test_inputs, 1 + NUMBERS_AT_ONCE // (axes + fields_each)
        for start in range(0, count, at_once):
            if self.status[SHOULD_STOP]:
                return
            x = np.empty((min(at_once, count - start), axes))
            call_compiled(draw_input, rng, x.reshape(-1), self.learning.inputs == "binary")
            yield x

    def _sign_teachers_error(self, rng: Generator, drawn: DrawnTeachers) -> Array:
        """Compute twice the chance that B_k's noisy sign differs from A's, averaged over k."""
        B_noises = self.learning.teachers.each(self.learning.teachers.noise)  # variances, by k
        # Each distinct variance of A is worked out once, and then copied to its lanes and points.
        A_noises, of_each_point = np.unique(self.truth_noise, return_inverse=True)
        if self.learning.inputs != "binary":  # each B_k is scored as an ensemble of one member
            A = drawn.truth[:, None, None]  # [run, A's noise, k, unit, axis]
            B = drawn.teachers[:, None, :, None, None]  # [run, A's noise, k, member, unit, axis]
            weights = np.ones(1)
            batch = Vectors(A, B, weights, truth_noise=A_noises[:, None], member_noise=B_noises)
            unused_sampler = partial(self._vote_samples, rng)  # only a vote of 3 or more calls it
            return sign_error(batch, unused_sampler).mean(axis=-1)[:, of_each_point]
        rng = rng.spawn(1)[0]  # binary inputs have no formula, so test inputs are drawn
        sums = np.zeros((len(drawn.truth), len(A_noises)))  # [run, A's noise]
        for run, (A, B) in enumerate(zip(drawn.truth, drawn.teachers, strict=True)):
            for x in self._test_inputs(rng, A.shape[-1], len(B)):  # sum 1 − sign(B_k·x)·sign(A·x)
                noise_B, noise_A = rng.standard_normal((2, len(x), 1))
                mean_sign_B = np.sign(x @ B.T + np.sqrt(B_noises) * noise_B).mean(axis=1)
                sign_A = np.sign(x @ A.T + np.sqrt(A_noises) * noise_A)  # [input, A's noise]
                sums[run] += len(x) - mean_sign_B @ sign_A
        return sums[:, of_each_point] / self.trajectory.test_inputs
