"""Turning the points of a curve into as few trajectories as can serve them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ensemble_repro import limits
from ensemble_repro.analytic.weights import weights_of
from ensemble_repro.brothers import total_weight
from ensemble_repro.ensemble import Ensemble
from ensemble_repro.errors import InputError
from ensemble_repro.models import Model, Point
from ensemble_repro.simulation.trajectory import Lane, Sampling, Trajectory
from ensemble_repro.teachers import ROUNDING, Teachers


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
    depend on which others there are.
    """
    ensembles = [model.build(point) for point in points]
    snapshots = sum(each.brothers.count for each in ensembles if each.is_countable())
    limits.require(snapshots, limits.SNAPSHOTS, "snapshots", "use fewer points or brothers")
    along: dict[tuple[object, ...], list[int]] = {}
    for index, (each, count) in enumerate(zip(ensembles, runs, strict=True)):
        _check_point(each, sampling)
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


def _check_point(ensemble: Ensemble, sampling: Sampling) -> None:
    brothers, N = ensemble.brothers, float(ensemble.N)
    if not ensemble.is_countable() or math.isinf(N):
        key = "N" if math.isinf(N) else "K"
        raise InputError("a simulation cannot have an infinite count; give a finite one", key)
    span = (brothers.count - 1) * float(brothers.spacing) if brothers.count > 1 else 0.0
    end = brothers.listed[-1] if brothers.listed else float(brothers.start) + span
    key = "times" if brothers.listed else "dt" if span > brothers.start else "t"
    if math.isinf(end):
        raise InputError(
            f"a simulation cannot reach {key} = inf; give it a finite {key} "
            f"(in a spec, under simulation.at, as in {{{key}: 20}}), or run the theory only",
            key,
        )
    limits.require(end * N, limits.STEPS, "steps in one run", "lower the time or N", key)
    if ensemble.inputs == "binary" and sampling.engine == "overlap":
        raise InputError(
            "the overlap engine is exact only for Gaussian inputs; "
            "use engine: direct (--engine direct) for binary ones",
            "inputs",
        )
    if sampling.engine == "direct":
        vectors = 8 * N * float(ensemble.students)
        limits.require(vectors, limits.MEMORY_BYTES, "bytes of memory", _LESS_MEMORY, "N")


_LESS_MEMORY = "lower N, K or the number of points, or use the overlap engine"


def _check_teachers(teachers: Teachers, N: int) -> None:
    if teachers.construction == "sign-flip":
        teachers.mask_means()
    elif teachers.count >= N:
        rank = int((np.linalg.eigvalsh(teachers.gram()) > ROUNDING * teachers.count).sum())
        if rank > N:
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
    limits.require(trajectory.memory(1), limits.MEMORY_BYTES, "bytes of memory", _LESS_MEMORY, "N")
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
