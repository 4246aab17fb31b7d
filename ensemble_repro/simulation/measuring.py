"""From a block's recorded vectors to its errors: exact, or measured on test inputs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches, readouts
from ensemble_repro.learning.observables import Overlaps, of_network
from ensemble_repro.learning.readouts import Vectors
from ensemble_repro.simulation import compiling, direct
from ensemble_repro.simulation.frames import Frames
from ensemble_repro.simulation.status import SHOULD_STOP, STEPS_TAKEN
from ensemble_repro.simulation.trajectory import Lane, Trajectory

NUMBERS_AT_ONCE = 2**18


class Block(NamedTuple):
    rng: Generator
    frames: Frames
    overlaps: Array  # [run, lane, point, field]
    machines: Array  # [run, lane, point, vector, axis]

    def new_stream(self) -> Generator:
        """For one pass over the runs. It does not depend on how many there are."""
        return self.rng.spawn(1)[0]


class Measurer:
    """Arrays are [run, lane, point], or broadcast to that."""

    def __init__(self, trajectory: Trajectory, lanes: Sequence[Lane], status: Array) -> None:
        self.trajectory, self.lanes, self.status = trajectory, lanes, status
        self.learning, self.readout = trajectory.learning, trajectory.readout
        self.truth_noise = np.array([lane.truth_noise for lane in lanes])
        self.member_noise = np.array([lane.member_noise for lane in lanes])
        # Which followed vector each unit is.
        self.units = np.unique(self.learning.coinciding_units(), return_inverse=True)[1]

    @np.errstate(all="ignore")
    def table(self, block: Block) -> Array:
        """As [field, run, lane, point]."""
        recorded = Overlaps(*np.moveaxis(block.overlaps, -1, 0))
        found = recorded._asdict() | {"eta": np.array([[lane.eta] for lane in self.lanes])}
        found["error"] = self._error(block, recorded.distance)
        matrices: Sequence[Array] = ()
        if self.learning.is_network:
            mean = self._machines(block.machines, np.arange(len(self.trajectory.steps)), False)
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
            found["error_B"] = self._teachers_error(block)
        table = np.array(np.broadcast_arrays(*found.values(), *matrices))
        _mark_diverged(Overlaps(*table[: len(found)]))
        return table

    def _error(self, block: Block, distance: Array) -> Array:
        if not block.machines.size:
            error = distance + self.truth_noise + self.member_noise
            if count := self.trajectory.sampling.test_inputs:
                # Each test error is Gaussian, so the mean of their squares is one χ² draw.
                error *= (
                    block.new_stream().chisquare(count, (len(error), 1, error.shape[2])) / count
                )
            return np.asarray(error)
        error = np.empty(distance.shape)
        apart = self.readout.keeps_members
        counts = np.array([len(steps) * apart for steps in self.trajectory.steps])
        for points in batches.partition([counts], len(counts)):
            machines = self._machines(block.machines, points, apart)
            if self.trajectory.test_inputs:
                error[..., points] = self._tested(block.new_stream(), machines)
            else:
                error[..., points] = self._exact(block.new_stream(), machines)
        return error

    def _machines(self, vectors: Array, points: Array, apart: bool) -> Vectors:
        """For points with the same number of brothers, or else with their mean alone."""
        learning, vectors = self.learning, vectors[:, :, points]
        truth_rows, unit_rows = learning.teachers.units, self.units.max() + 1
        weights = np.ones((len(self.lanes), len(points), 1))
        first = truth_rows + unit_rows * apart
        if apart:
            weights = np.array([[lane.weights[point] for point in points] for lane in self.lanes])
            weights = np.repeat(weights / learning.students, int(learning.students), axis=-1)
        rows = first + unit_rows * np.arange(weights.shape[-1])[:, None] + self.units
        shape = vectors.shape[:3]
        return Vectors(
            vectors[..., :truth_rows, :],
            vectors[..., rows, :],
            np.broadcast_to(weights, (*shape, weights.shape[-1])),
            *(np.broadcast_to(v[:, points], shape) for v in (self.truth_noise, self.member_noise)),
        )

    def _exact(self, rng: Generator, machines: Vectors) -> Array:
        """A vote is sampled afresh for each run and point. Every lane has the same samples."""
        seed, samples = rng.integers(2**63), self.trajectory.vote_samples
        errors = np.full(machines.truth_noise.shape, np.nan)
        for lane in range(len(self.lanes)):
            own = np.random.default_rng(seed)

            def points(dimensions: int, own: Generator = own) -> Array:
                return own.standard_normal((1 if self.status[SHOULD_STOP] else samples, dimensions))

            errors[:, lane] = self.readout.error(Vectors(*(a[:, lane] for a in machines)), points)
        return errors

    def _tested(self, rng: Generator, machines: Vectors) -> Array:
        """Each run has its own test inputs and noises, which all its lanes and points share."""
        errors = np.zeros(machines.truth_noise.shape)
        _, _, points, members, units, axes = machines.members.shape
        for run, error in enumerate(errors):
            for x in self._test_inputs(rng, axes, points * members * units):
                self.status[STEPS_TAKEN] += len(x)
                noises = rng.standard_normal((1 + members, len(x)))
                for lane in range(len(self.lanes)):
                    own = Vectors(*(each[run, lane] for each in machines))
                    truth = self._outputs(own.truth[:, None], own.truth_noise, x, noises[:1])
                    outputs = self._outputs(own.members, own.member_noise, x, noises[1:])
                    losses = self.readout.loss(truth[..., 0], outputs, own.weights[:, None])
                    error[lane] += losses.sum(axis=-1)
        return errors / self.trajectory.test_inputs

    def _outputs(self, vectors: Array, variance: Array, x: Array, noises: Array) -> Array:
        """From [point, machine, unit, axis] to [point, input, machine]."""
        fields = (vectors.reshape(-1, x.shape[1]) @ x.T).reshape(*vectors.shape[:-1], -1)
        outputs = self.readout.activation(fields).sum(axis=2)
        return np.asarray(outputs + np.sqrt(variance)[:, None, None] * noises).swapaxes(1, 2)

    def _test_inputs(self, rng: Generator, axes: int, fields: int) -> Iterator[Array]:
        count, together = self.trajectory.test_inputs, 1 + NUMBERS_AT_ONCE // (axes + fields)
        for start in range(0, count, together):
            if self.status[SHOULD_STOP]:
                return
            x = np.empty((min(together, count - start), axes))
            given = rng, x.reshape(-1), self.learning.inputs == "binary"
            compiling.compiled(direct.draw_inputs, *given)(*given)
            yield x

    def _teachers_error(self, block: Block) -> Array:
        """Of sign teachers, averaged over them. Only binary inputs need it to be measured."""
        truth, teachers = block.frames.truth, block.frames.teachers
        noises = self.learning.teachers.each(self.learning.teachers.noise)
        levels, level = np.unique(self.truth_noise, return_inverse=True)
        if self.learning.inputs != "binary":
            length = np.linalg.norm(truth, axis=-1)
            along = (teachers * truth).sum(axis=-1) / length
            across = np.square(teachers - (along / length)[..., None] * truth).sum(axis=-1)
            relative = levels[:, None, None] / length**2
            errors = 2 * readouts.disagreement(along, across, relative, noises).mean(axis=-1).T
            return np.asarray(errors[:, level])
        errors, rng = np.zeros((len(truth), len(levels))), block.new_stream()
        for run, error in enumerate(errors):
            for x in self._test_inputs(rng, truth.shape[-1], len(noises)):
                jitter = rng.standard_normal((2, len(x), 1))
                theirs = np.sign(x @ teachers[run].T + np.sqrt(noises) * jitter[0]).mean(axis=1)
                true = np.sign(x @ truth[run].T + np.sqrt(levels) * jitter[1])
                error += len(x) - theirs @ true
        return np.asarray(errors[:, level] / self.trajectory.test_inputs)


def _mark_diverged(overlaps: Overlaps) -> None:
    """Overflow leaves NaN where a square is in truth too large to hold."""
    for square in overlaps.l2, overlaps.distance, overlaps.error, overlaps.l2_last:
        square[np.isnan(square)] = np.inf
    overlaps.Q[np.isinf(overlaps.l2_last)] = np.nan
