"""One student on inputs with a spectrum: its recursion, its start, and its limit at t = inf."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, aligned
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.spectra import Spectra
from ensemble_repro.theories.regression.recursion import Recursion, State, state_at_start


class ComponentGroups(NamedTuple):
    """The components, in groups of equal variance. Those that never vary are left out."""

    variances: Array  # λ/N
    sizes: Array
    truth: Array  # the length of the teacher's part in the group


@lru_cache(maxsize=8)
def groups_of(spectra: Spectra, N: int) -> ComponentGroups:
    variances, group, sizes = np.unique(
        spectra.variances(N) / N, return_inverse=True, return_counts=True
    )
    truth, varies = np.sqrt(np.bincount(group, spectra.teacher_shares(N))), variances > 0
    return ComponentGroups(aligned(variances[varies]), sizes[varies], truth[varies])


class RegressionStudent:
    """One point's student. `one` holds no arrays, and `share` is its part of the progress bar."""

    def __init__(self, one: Ensemble, share: float) -> None:
        assert one.spectra
        self.one, self.share, self.groups = one, share, groups_of(one.spectra, int(one.N))
        self.noise = float(one.teachers.mean_noise + one.student_noise)

    def recursion(self, follows_mean: bool) -> Recursion:
        one, (variances, sizes, truth) = self.one, self.groups
        return Recursion(
            variances=variances,
            sources=aligned(sizes * variances**2),
            truth=truth,
            teachers=np.zeros((1, len(truth))),
            noises=np.array([self.noise]),
            weight_decay=float(one.weight_decay / one.N),
            batch_size=float(one.batch_size),
            own_feedback=1.0,
            follows_mean=follows_mean,
        )

    def start(self, follows_mean: bool) -> State:
        start, (variances, sizes, truth) = self.one.start, self.groups
        mean = (start.along().item() - 1) * truth
        scatter = start.scatter().item() * sizes * variances
        if follows_mean:
            return state_at_start(mean, scatter)
        return state_at_start(np.zeros_like(mean), scatter + mean**2)

    def limit(self) -> State:
        """Compute the state at t = inf, under a rate that is not 0, with the memory of one step.

        If the rate fades away, this is the limit of small rates.
        """
        one, (variances, sizes, truth) = self.one, self.groups
        eta, decay = one.eta * one.schedule.factor(np.array(math.inf)), one.weight_decay / one.N
        pulls = variances + decay
        mean, memory = -decay / pulls * truth, 1 - eta * pulls
        # In the steady state, (1 − memory²)·scatter = η·fed·(scatter + mean² + sizes·(L + S)).
        # So a group's scatter is gains·(mean² + sizes·(L + S)), and summing that gives L + S.
        fed = eta * variances**2 / one.batch_size
        net_loss = pulls * (1 + memory) - fed
        gains = fed / net_loss
        feedback = (sizes * gains).sum()
        if one.eta > 0 and (net_loss > 0).all() and feedback < 1:
            squared_error = (((1 + gains) * mean**2).sum() + self.noise) / (1 - feedback)
            return State(mean, gains * (mean**2 + sizes * squared_error), memory)
        # With no steady state it diverges, unless it starts at the teacher and nothing moves it.
        never_moves = not (self.noise or decay or self.start(follows_mean=False).scatter.any())
        zeros = np.zeros_like(mean)
        return State(zeros, np.full_like(mean, 0.0 if never_moves else math.inf), zeros)


def students(ensemble: Ensemble, size: int) -> Iterator[tuple[Array, RegressionStudent]]:
    """Yield the points that learn alike, and so share one pass, with their student."""
    learning = ensemble.learning
    for points in batches.partition(list(batches.arrays_in(learning)), size):
        yield points, RegressionStudent(batches.take(learning, int(points[0])), len(points) / size)


def steps_and_gaps(ensemble: Ensemble, size: int) -> tuple[Array, Array]:
    """Find the steps of finitely many brothers as [brother, point], and the gaps between them."""
    zeros = np.zeros(size)
    gaps = ensemble.brothers.step_gaps(ensemble.steps_per_time)
    return ensemble.moving_steps() + zeros, gaps + zeros
