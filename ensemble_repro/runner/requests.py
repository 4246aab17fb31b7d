"""Turning the points of a curve into as few trajectories as can serve them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.learning.brothers import total_weight
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.models import Model, Point
from ensemble_repro.simulation.trajectory import Lane, Sampling, Trajectory
from ensemble_repro.theories import evaluate
from ensemble_repro.theories.linear.weights import weights_of


@dataclass(frozen=True)
class Request:
    trajectory: Trajectory
    lane: Lane
    runs: int
    points: tuple[int, ...]  # the caller's number for each point of the trajectory


def plan(
    model: Model, points: Sequence[Point], runs: Sequence[int], sampling: Sampling, first: int = 0
) -> list[Request]:
    """Points that differ only in what is read off the student share a trajectory.

    Give one curve at a time: the snapshots shape the draws, and a curve's numbers must not
    depend on which others there are. The points must have passed `check_points`.
    """
    ensembles = [model.build(point) for point in points]
    along: dict[tuple[object, ...], list[int]] = {}
    for index, (each, count) in enumerate(zip(ensembles, runs, strict=True)):
        key = each.eta, each.N, each.teachers, each.students, each.student_noise, each.inputs, count
        along.setdefault(key, []).append(index)
    requests = []
    for indices in along.values():
        members = [ensembles[index] for index in indices]
        numbers = tuple(first + index for index in indices)
        requests.append(
            Request(_trajectory(members, sampling), _lane(members), runs[indices[0]], numbers)
        )
    return requests


def check_points(model: Model, points: Point, sampling: Sampling) -> None:
    """Refuse what cannot be simulated, quickly however many points there are."""
    snapshots = 0.0
    for size, ensemble in evaluate.ensembles(model, points):
        _check_ensemble(ensemble, sampling)
        snapshots += size * ensemble.brothers.count
        limits.require(snapshots, limits.SNAPSHOTS, "snapshots", "use fewer points or brothers")


def _check_ensemble(ensemble: Ensemble, sampling: Sampling) -> None:
    brothers, N = ensemble.brothers, ensemble.N
    if not ensemble.is_countable() or np.isinf(N).any():
        key = "N" if np.isinf(N).any() else "K"
        raise InputError("a simulation cannot have an infinite count; give a finite one", key)
    span = (brothers.count - 1) * brothers.spacing if brothers.count > 1 else 0.0
    end = brothers.listed[-1] if brothers.listed else brothers.start + span
    key = "times" if brothers.listed else "dt" if np.max(span) > np.max(brothers.start) else "t"
    if np.isinf(end).any():
        raise InputError(
            f"a simulation cannot reach {key} = inf; give it a finite {key} "
            f"(in a spec, under simulation.at, as in {{{key}: 20}}), or run the theory only",
            key,
        )
    limits.require(np.max(end * N), limits.STEPS, "steps in one run", "lower the time or N", key)
    if ensemble.inputs == "binary" and sampling.engine == "overlap":
        raise InputError(
            "the overlap engine is exact only for Gaussian inputs; "
            "use engine: direct (--engine direct) for binary ones",
            "inputs",
        )
    if sampling.engine == "direct":
        _require_memory(np.max(8.0 * N * (ensemble.students + ensemble.teachers.count + 4)))


def _require_memory(size: float) -> None:
    mend = "lower N, K or the number of points, or use the overlap engine"
    limits.require(size, limits.MEMORY_BYTES, "bytes of memory", mend, "N")


def _check_teachers(teachers: Teachers, N: int) -> None:
    if teachers.construction == "sign-flip":
        teachers.mask_means()
    elif teachers.count >= N and (rank := teachers.rank()) > N:
        raise InputError(
            f"exact teachers with these overlaps need N ≥ {rank}; "
            "raise N, or use teachers: sign-flip",
            "N",
        )


def _trajectory(members: Sequence[Ensemble], sampling: Sampling) -> Trajectory:
    one = members[0]
    steps = tuple(tuple(map(int, each.brothers.steps(one.N)[:, 0].tolist())) for each in members)
    trajectory = Trajectory(
        sampling,
        int(one.N),
        one.teachers,
        int(one.students),
        float(one.student_noise),
        one.inputs,
        steps,
    )
    _require_memory(trajectory.memory(1))
    _check_teachers(one.teachers, trajectory.N)
    return trajectory


def _lane(members: Sequence[Ensemble]) -> Lane:
    weights = [np.ravel(np.asarray(weights_of(each))) for each in members]
    return Lane(
        eta=float(members[0].eta),
        weights=tuple(tuple(C.tolist()) for C in weights),
        totals=tuple(float(total_weight(C)) for C in weights),
        test_noise=tuple(
            float(each.test_noise((C**2).sum())) for each, C in zip(members, weights, strict=True)
        ),
        teacher_test_noise=tuple(float(each.teacher_test_noise()) for each in members),
    )
