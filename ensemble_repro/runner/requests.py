"""Turning the points of a curve into as few trajectories as can serve them.

A trajectory is what students go through, and a lane is one learning rate on it. A point's reading
says at which steps it takes snapshots of the student, and with what weights and noise.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro import predictions, refusals
from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.batches import per_point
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


class Reading(NamedTuple):
    """What one point asks of its trajectory."""

    number: int  # the caller's number for the point
    eta: float
    ratio: float  # in a running average, of each step's weight to the next one's
    runs: int
    steps: tuple[int, ...]  # at which its brothers are taken
    weights: tuple[float, ...]  # their C_k
    totals: float  # ΣC_k
    truth_noise: float  # a variance, as is the next
    member_noise: float


def plan(
    model: Model, points: Points, runs: Array | int, sampling: Sampling, first: int = 0
) -> list[Request]:
    """Make the requests for these points, numbered from `first`. They must pass `check_points`.

    Give one curve at a time. Points that learn alike share a trajectory, and its random draws
    depend on all their snapshot times, so mixing curves would let one change another's results.
    """
    readings: dict[Trajectory, list[Reading]] = defaultdict(list)  # by a trajectory without steps
    for rows, ensemble in predictions.ensembles(model, points):
        weights = predictions.weights(ensemble, points, rows)
        run_counts = np.broadcast_to(runs, points.size)[rows]
        by_row = _readings(ensemble, weights, rows + first, run_counts, sampling)
        # Points learn alike if they agree in every swept parameter of the learning, apart from η.
        swept = batches.arrays_in(replace(ensemble.learning, eta=0.0))
        for places in batches.partition(list(swept), len(rows)):  # their places among the rows
            trajectory = _trajectory(batches.take(ensemble, int(places[0])), sampling)
            readings[trajectory] += [by_row[place] for place in places]
    return [request for each in readings for request in _requests(each, readings[each])]


def _requests(without_steps: Trajectory, readings: list[Reading]) -> Iterator[Request]:
    """Merge readings into one request if they share η, a running average's ratio, and the runs."""
    by_lane, trajectories = defaultdict(list), {}
    for reading in sorted(readings):  # in the order of their points
        by_lane[reading.eta, reading.ratio, reading.runs].append(reading)
    for (eta, ratio, runs), alike in by_lane.items():
        fields = zip(*alike, strict=True)  # each is a tuple, with an entry for each point
        numbers, _etas, _ratios, _runs, steps, weights, totals, truth_noise, member_noise = fields
        if steps not in trajectories:  # a sweep of rates then makes and checks it only once
            trajectories[steps] = replace(without_steps, steps=steps)
            _check_trajectory(trajectories[steps])
        lane = Lane(eta, ratio, weights, totals, truth_noise, member_noise)
        yield Request(trajectories[steps], lane, runs, numbers)


def _trajectory(point: Ensemble, sampling: Sampling) -> Trajectory:
    """Make a point's trajectory, without steps, and with η = 0 since each lane has its own."""
    # Counts become ints, so that equal trajectories have equal keys.
    N, students, batch_size = int(point.N), int(point.students), int(point.batch_size)
    learning = replace(point.learning, eta=0.0, N=N, students=students, batch_size=batch_size)
    learning = replace(learning, teachers=replace(point.teachers, count=point.teachers.size))
    keeps = sampling.keeps_members(point)
    return Trajectory(sampling, learning, keeps, steps=(), averages_steps=point.averages_steps)


def _readings(
    ensemble: Ensemble, given_weights: Any, numbers: Array, runs: Array, sampling: Sampling
) -> list[Reading]:
    """List the readings of the points with these `numbers`. A running average has its own C_k."""
    size = len(numbers)
    if ensemble.averages_steps:
        # From the first snapshot on, each step enters the average with the weight `last_weight`,
        # which then shrinks by `ratio` at every later step. The weight 0 ends the average.
        average = ensemble.step_average(size)
        steps = np.array([average.first, average.last])
        weights = np.array([average.last_weight, np.zeros(size)])
        ratios, totals, squared_weights = average.ratio, np.ones(size), average.squared_weights
    else:  # in both cases, `steps` and `weights` are [snapshot, point]
        steps = per_point(ensemble.brothers.steps(ensemble.steps_per_time), size)
        weights, ratios = per_point(given_weights, size), np.zeros(size)
        totals, squared_weights = total_weight(weights), np.square(weights).sum(axis=0)
    if sampling.draws_outputs(ensemble):  # the engine gives each member its own noise
        member_noise = ensemble.student_noise
    else:  # one variance stands for the noise of the combined output
        member_noise = ensemble.member_noise(squared_weights)
    columns = (  # in the order of a Reading's names
        numbers.tolist(),
        per_point(ensemble.eta, size).tolist(),
        ratios.tolist(),
        runs.astype(int).tolist(),
        map(tuple, steps.T.astype(np.int64).tolist()),
        map(tuple, weights.T.tolist()),
        totals.tolist(),
        per_point(ensemble.target_noise, size).tolist(),
        per_point(member_noise, size).tolist(),
    )
    return list(map(Reading, *columns))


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
    N, end = ensemble.N, ensemble.brothers.end
    if np.isinf(N).any() or not ensemble.can_be_simulated:
        count = "N" if np.isinf(N).any() else "K"
        raise InputError("a simulation cannot have an infinite count; give a finite one", count)
    key = latest_parameter(points, ensemble.brothers)  # the name of the time that sets the end
    if np.isinf(end).any():
        where = f"in a spec, under simulation.at, as in {{{key}: 20}}"
        advice = f"give it a finite {key} ({where}), or run the theory only"
        raise InputError(f"a simulation cannot reach {key} = inf; {advice}", key)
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
        reason = "the overlap engine is exact only for Gaussian inputs"
        advice = "use engine: direct (--engine direct) for binary ones"
        raise InputError(f"{reason}; {advice}", "inputs")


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
    elif teachers.count >= N and teachers.rank() > N:  # fewer teachers always fit
        reason = f"exact teachers with these overlaps need N ≥ {teachers.rank()}"
        raise InputError(f"{reason}; raise N, or use teachers: sign-flip", "N")
