"""One student on inputs with a spectrum: its start, its rates, and its limit at t = inf."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, aligned_zeros
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.status import advance
from ensemble_repro.theories.regression.groups import Groups
from ensemble_repro.theories.regression.recursion import Recursion, State

# One compiled call updates at most about so many numbers, so that Ctrl-C never waits long.
NUMBERS_AT_ONCE = 2**28
STEPS_AT_ONCE = 2**13
# Smaller numbers are set to 0, since denormal ones are slow.
TINY = 1e-300


class Limit(NamedTuple):
    """The state at t = inf. Arrays begin with the group."""

    mean: Array
    covariances: Array  # of δ with itself and with p, as a column
    lost_in_a_step: Array  # the 2 × 2 matrix that gives what a step takes away from (δ, p)

    def lost(self, steps: float) -> Array:
        """Compute 1 − (1 − lost_in_a_step)^steps by repeated squaring, keeping small digits."""
        if steps == math.inf:
            return np.eye(2)
        if steps <= 1:
            return steps * self.lost_in_a_step
        half = self.lost(steps // 2)
        lost = 2 * half - half @ half  # 1 − (1 − half)²
        if steps % 2:
            lost += self.lost_in_a_step - lost @ self.lost_in_a_step
        return np.asarray(lost)

    def memory(self, steps: float) -> Array:
        """Compute the matrix by which so many steps multiply (δ, p), apart from the noise."""
        return np.asarray(np.eye(2) - self.lost(steps))


class Student:
    """The student of `one` point, with δ = J − A and velocity p. `share` is of the progress bar."""

    def __init__(self, one: Ensemble, groups: Groups, share: float) -> None:
        self.one, self.groups, self.share = one, groups, share
        self.recursion = Recursion(
            variances=groups.variances,
            sizes=groups.sizes,
            truth=np.sqrt(groups.shares),
            noise=float(one.teachers.mean_noise + one.student_noise),
            weight_decay=float(one.weight_decay / one.N),
            batch_size=float(one.batch_size),
            momentum=float(one.momentum),
        )

    def start(self) -> State:
        """Make the state before the first step, which has no velocity."""
        start, groups = self.one.start, self.groups
        state = State._make(aligned_zeros(len(State._fields), len(groups)))
        state.mean[:] = (start.along().item() - 1) * self.recursion.truth  # of δ = J − A
        state.scatter[:] = start.scatter().item() * groups.sizes * groups.variances
        return state

    def pieces(
        self, first: int, last: int, stepped: Sequence[Array], share: float
    ) -> Iterator[tuple[int, Array]]:
        """Cut the way from one step to another into short pieces, of which there is at least one.

        Yields each one's first step and its rates. In between, tiny entries of `stepped` become 0.
        """
        length = min(STEPS_AT_ONCE, 1 + NUMBERS_AT_ONCE // sum(each.size for each in stepped))
        for step in range(first, last + 1, length):
            if step > first:
                for each in stepped:
                    each[abs(each) < TINY] = 0.0
            times = np.arange(step, min(step + length, last)) / self.one.steps_per_time
            yield step, self.one.eta * self.one.schedule.factor(times)
            advance(share * len(times) / max(last - first, 1))

    @cached_property
    def limit(self) -> Limit:
        """The steady state (docs/theory.md), in which L = ⟨|δ|²⟩, and S is the noise."""
        variances, sizes, truth, noise, decay, batch_size, beta = self.recursion
        eta = self.one.eta * self.one.schedule.factor(np.array(math.inf))  # 0 if the rate fades
        pulls = variances + decay
        mean = -decay / pulls * truth  # where the mean step, −pulls·δ − decay·truth, is 0
        # A group's scatter is steady when loss·scatter = fed·(scatter + mean² + sizes·(L + S)).
        # So it is gains·(mean² + sizes·(L + S)), and summing that gives L + S.
        loss = pulls * (1 - beta) * (2 - eta * pulls / (1 + beta))
        fed = eta * variances**2 / batch_size
        gains = fed / (loss - fed)
        feedback = (sizes * gains).sum()
        lost = np.zeros((len(pulls), 2, 2))  # 1 − the matrix of p ← β·p − pulls·δ, δ ← δ + η·p
        if self.one.eta > 0 and (loss > fed).all() and feedback < 1:  # it is stable
            squared_error = (((1 + gains) * mean**2).sum() + noise) / (1 - feedback)
            scatter = gains * (mean**2 + sizes * squared_error)
            lost[:, 0, 0], lost[:, 0, 1] = eta * pulls, -eta * beta
            lost[:, 1, 0], lost[:, 1, 1] = pulls, 1 - beta
        else:  # it diverges, unless it starts at the teacher and nothing moves it
            moves = noise != 0 or decay != 0 or np.any(self.start())
            scatter = np.full(len(pulls), math.inf if moves else 0.0)
        covariances = np.column_stack([scatter, scatter * pulls / (1 + beta)])
        return Limit(mean, covariances[..., None], lost)
