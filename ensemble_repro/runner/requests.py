"""Turning the points of a curve into as few trajectories as can serve them.

A trajectory is what students go through, and a lane is one learning rate on it. A point's reading
says at which steps it takes snapshots of the student, and with what weights and noise.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro import predictions, refusals
from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import total_weight
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import Model, Points
from ensemble_repro.models.timing import latest_parameter
from ensemble_repro.simulation.trajectory import Lane, Sampling, Trajectory


class Request(NamedTuple):
    trajectory: Trajectory
    lane: Lane
    runs: int
    points: tuple[int, ...]  # the caller's number for each point of the trajectory


def plan(
    model: Model, points: Points, runs: Array | int, sampling: Sampling, first: int = 0
) -> list[Request]:
    """Make the requests, in which points that learn alike share a trajectory.

    Give one curve at a time: the snapshots shape the draws, and a curve's numbers must not
    depend on which others there are. The points must have passed `check_points`.
    """
    # The points' readings, by their trajectory without its steps, and then by (eta, ratio, runs).
    groups: dict[Trajectory, dict[Any, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for rows, ensemble in predictions.ensembles(model, points):
        weights = predictions.weights(ensemble, points, rows)
        readings = _readings(ensemble, weights, rows + first, sampling)
        rates = (ensemble.eta + np.zeros(len(rows))).tolist()  # one for each point
        ratios = [0.0] * len(rows)  # of successive weights, in an average over every step
        if ensemble.averages_steps:
            ratios = ensemble.step_average(len(rows)).ratio.tolist()
        run_counts = np.broadcast_to(runs, points.size)[rows].astype(int).tolist()
        learning = replace(ensemble.learning, eta=0.0)  # points that agree in this learn alike
        for alike in batches.partition(list(batches.arrays_in(learning)), len(rows)):
            by_lane = groups[_trajectory(batches.take(ensemble, int(alike[0])), sampling)]
            for row in alike.tolist():
                by_lane[rates[row], ratios[row], run_counts[row]].append(readings[row])
    return _requests(groups)


def _requests(groups: dict[Trajectory, dict[Any, list[Any]]]) -> list[Request]:
    """Make a request of each list of readings, which is `groups[trajectory][eta, ratio, runs]`."""
    requests = []
    for without_steps, by_lane in groups.items():
        trajectories = {}  # by their steps, so that a sweep of rates checks only one
        for (eta, ratio, run_count), readings in by_lane.items():
            numbers, steps, weights, totals, *noises = zip(*sorted(readings), strict=True)
            if steps not in trajectories:
                trajectories[steps] = replace(without_steps, steps=steps)
                _check_trajectory(trajectories[steps])
            lane = Lane(eta, ratio, weights, totals, *noises)
            requests.append(Request(trajectories[steps], lane, run_count, numbers))
    return requests


def _trajectory(point: Ensemble, sampling: Sampling) -> Trajectory:
    """Make a point's trajectory, without steps, and with η = 0 since each lane has its own."""
    # Counts become ints, so that equal trajectories have equal keys.
    N, students, batch_size = int(point.N), int(point.students), int(point.batch_size)
    learning = replace(point.learning, eta=0.0, N=N, students=students, batch_size=batch_size)
    learning = replace(learning, teachers=replace(point.teachers, count=point.teachers.size))
    readout = sampling.readout(point)
    return Trajectory(sampling, learning, readout, steps=(), averages_steps=point.averages_steps)


def _readings(
    ensemble: Ensemble, given_weights: Array | None, numbers: Array, sampling: Sampling
) -> list[tuple[Any, ...]]:
    """List each point's (number, steps, weights, Σ weights, truth's noise, members' noise)."""
    zeros = np.zeros(len(numbers))  # adding these gives an array an entry for each point
    if ensemble.averages_steps:
        # The first snapshot opens the average, which takes in each later step with the same weight.
        # The second only closes it.
        average = ensemble.step_average(len(numbers))
        steps = np.array([average.first, average.last])
        weights = np.array([average.last_weight, zeros])
        total, squared_weights = zeros + 1, average.squared_weights
    else:
        steps = ensemble.brothers.steps(ensemble.steps_per_time) + zeros
        weights = np.asarray(given_weights) + zeros
        total, squared_weights = total_weight(weights), np.square(weights).sum(axis=0)
    if sampling.draws_outputs(ensemble):  # the engine gives each member its own noise
        member_noise = ensemble.student_noise
    else:
        member_noise = ensemble.member_noise(squared_weights)
    columns = (
        numbers.tolist(),
        map(tuple, steps.T.astype(np.int64).tolist()),
        map(tuple, weights.T.tolist()),
        total.tolist(),
        (ensemble.target_noise + zeros).tolist(),
        (member_noise + zeros).tolist(),
    )
    return list(zip(*columns, strict=True))


def check_points(model: Model, tables: Sequence[Points], sampling: Sampling) -> None:
    """Refuse what cannot be simulated, quickly however many points there are."""

    def require_possible(points: Points) -> None:
        snapshots = 0.0
        for rows, ensemble in model.ensembles(points):
            _check_ensemble(ensemble, sampling, points)
            snapshots += len(rows) * (2 if ensemble.averages_steps else ensemble.brothers.count)
            limits.require(snapshots, limits.SNAPSHOTS, "snapshots", "use fewer points or brothers")

    refusals.require_each(require_possible, tables)


def _check_ensemble(ensemble: Ensemble, sampling: Sampling, points: Points) -> None:
    """Refuse what is infinite, too large, or beyond the chosen engine."""
    brothers, N, end = ensemble.brothers, ensemble.N, ensemble.brothers.end
    if np.isinf(N).any() or not ensemble.can_be_simulated:
        key = "N" if np.isinf(N).any() else "K"
        raise InputError("a simulation cannot have an infinite count; give a finite one", key)
    key = latest_parameter(points, brothers)
    if np.isinf(end).any():
        raise InputError(
            f"a simulation cannot reach {key} = inf; give it a finite {key} "
            f"(in a spec, under simulation.at, as in {{{key}: 20}}), or run the theory only",
            key,
        )
    limits.require(np.max(end * N), limits.STEPS, "steps in one run", "lower the time or N", key)
    if ensemble.own_examples or not ensemble.is_least_squares:
        what = "students that must each be simulated"
        limits.require(np.max(ensemble.students), limits.MEMBERS, what, "use fewer", "K")
    if sampling.is_direct:  # N floats for each student and teacher, and 4 vectors to work with
        _require_memory(np.max(8.0 * N * (ensemble.students + ensemble.teachers.count + 4)))
    elif ensemble.spectra:
        reason = "overlap cannot follow inputs that have a spectrum; leave it out, or give direct"
        raise InputError(reason, "engine")
    elif ensemble.inputs == "binary":
        raise InputError(
            "the overlap engine is exact only for Gaussian inputs; "
            "use engine: direct (--engine direct) for binary ones",
            "inputs",
        )


def _require_memory(size: float) -> None:
    advice = "lower N, K or the number of points, or use the overlap engine if the model has it"
    limits.require(size, limits.MEMORY_BYTES, "bytes of memory", advice, "N")


def _check_trajectory(trajectory: Trajectory) -> None:
    """Refuse a trajectory that needs too much memory, or whose teachers cannot exist."""
    _require_memory(trajectory.memory(lanes=1))
    teachers, N = trajectory.learning.teachers, trajectory.N
    if teachers.construction == "sign-flip":
        teachers.mask_means()  # raises if sign flips cannot give these overlaps
    elif teachers.units > N:
        raise InputError(f"{teachers.units} orthogonal units need N ≥ M; raise N", "N")
    elif teachers.count >= N and (rank := teachers.rank()) > N:
        raise InputError(
            f"exact teachers with these overlaps need N ≥ {rank}; "
            "raise N, or use teachers: sign-flip",
            "N",
        )
