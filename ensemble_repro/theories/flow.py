"""The differential equations of a student at N = ∞, for any rule. docs/theory.md derives them.

The student is origin + e^L·(m + ξ), with m among the teachers, ξ orthogonal to them, and
|m|² + |ξ|² = 1. No length can then overflow, and a small angle is |ξ| and not an arccosine.
"""

from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.members import lessons_of

# The variables: L, the logarithm of what is kept of ξ, ξ·ξ, a student's own part of that, and m.
LOG_SCALE, LOG_MEMORY, SCATTER, OWN, MEAN = range(5)
# Far enough out that a rule has reached its limiting form, and near enough for squares.
LARGEST_LOG_SCALE = 250.0
# A student of no length has no direction, so it starts from where it is after this time.
FIRST_MOMENT = 1e-16


class Forces(NamedTuple):
    """Without the learning rate, and in units of the student's scale."""

    drift: Real  # the mean step along the teachers
    pull: Real  # and along the student itself
    variance: Real  # ⟨f²⟩
    disagreement: Real  # ⟨(f − f′)²⟩/2, for two students with the same examples


class Flow:
    tolerance, patience, logarithms, together = 1e-12, 1e7, 2, 2048

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, teachers = ensemble, ensemble.teachers
        self.lessons = lessons_of(teachers, not (teachers.are_alike or ensemble.is_least_squares))
        self.mean_teacher = self.lessons.means.mean(axis=1)
        self.origin = 0 * self.mean_teacher
        self.size = MEAN + len(self.origin)
        self.floors = np.array([1e-13, 1e-13, 1e-28, 1e-28, *[1e-14] * len(self.origin)])
        # Students who start alike, and have the same examples and no noise, never part.
        can_part = (ensemble.start.scatter()[0] > 0) | (ensemble.student_noise > 0)
        self.parts = can_part & (ensemble.students > 1) & (not ensemble.own_examples)
        self.is_parting = bool(self.parts.any())
        self.deviations = np.sqrt(1 + self.lessons.noise)

    def start(self, count: int) -> tuple[Array, Array, Array]:
        """The first state; which systems are then at the origin; and which of those stay there."""
        start, state = self.ensemble.start, np.zeros((self.size, count))
        state[MEAN:] = np.eye(len(self.origin), 1) * start.along() - self.origin
        state[SCATTER] = state[OWN] = start.scatter()[0]
        square = state[SCATTER] + np.square(state[MEAN:]).sum(axis=0)
        is_empty = square == 0
        state[SCATTER:MEAN] /= np.where(is_empty, 1.0, square)
        state[MEAN:] /= np.sqrt(np.where(is_empty, 1.0, square))
        state[SCATTER, is_empty], state[LOG_SCALE] = 1.0, -LARGEST_LOG_SCALE
        variance = self.forces(state).variance * np.exp(-2 * LARGEST_LOG_SCALE)
        is_stuck = is_empty & ((variance < 1e-200) | (self.ensemble.eta == 0))
        square = np.where(is_empty, FIRST_MOMENT * variance * self.ensemble.eta**2, square)
        state[LOG_SCALE] = np.where(is_stuck, 0.0, np.log(square) / 2)
        return state, is_empty, is_stuck

    def forces(self, state: Array) -> Forces:
        ensemble, lessons, mean = self.ensemble, self.lessons, state[MEAN : self.size]
        scale, scatter = scale_of(state), np.maximum(state[SCATTER], 0)
        noise = ensemble.student_noise / (scale * scale)
        along = (lessons.means * mean[:, None]).sum(axis=0)
        across = np.square(mean[:, None] - along * lessons.means).sum(axis=0) + scatter + noise
        squares = along * along
        sine = np.sqrt(
            (across + squares * lessons.slack) * (1 + lessons.noise) + squares * lessons.noise
        )
        variance = np.square(mean).sum(axis=0) + scatter + noise
        fields = self.deviations, scale * np.sqrt(variance), np.arctan2(sine, along)
        assert ensemble.rule.averages
        alpha, beta, gamma = (_each(value, sine) for value in ensemble.rule.averages(*fields))
        disagreement: Real = 0.0
        if self.is_parting and ensemble.rule.disagreement:
            apart = np.clip((state[OWN] + noise) / (2 * variance), 0, 1)
            between = ensemble.rule.disagreement(*fields, 2 * np.arcsin(np.sqrt(apart)))
            disagreement = _each(between, sine).sum(axis=0) / (len(sine) * scale * scale)
        share = 1 / (len(sine) * scale)
        return Forces(
            (alpha * lessons.means).sum(axis=1) * share,
            beta.sum(axis=0) / len(sine) - ensemble.weight_decay,
            gamma.sum(axis=0) * share / scale,
            disagreement,
        )

    def rates(self, state: Array, eta: Array) -> Array:
        forces, mean, rates = self.forces(state), state[MEAN : self.size], np.empty(state.shape)
        drift, pull, source = eta * forces.drift, eta * forces.pull, eta * eta * forces.variance
        norm = np.square(mean).sum(axis=0) + state[SCATTER]
        fresh = ((mean * drift).sum(axis=0) + source / 2) / norm
        growth = pull + fresh
        # What is left of two terms that cancel exactly would add up over a long time.
        rates[LOG_SCALE] = np.where(abs(growth) > 1e-14 * abs(pull), growth, 0.0)
        rates[LOG_MEMORY] = -fresh
        fresh += abs(fresh) * (norm - 1)  # draws the norm back to 1
        rates[SCATTER] = source - 2 * fresh * state[SCATTER]
        rates[OWN] = self.parts * (eta * eta * forces.disagreement) - 2 * fresh * state[OWN]
        rates[MEAN : self.size] = drift - fresh * mean
        return rates


class LinearFlow(Flow):
    """Measured from where the mean student ends up, so that a tiny error keeps its digits."""

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        self.origin = self.mean_teacher / (1 + ensemble.weight_decay)
        self.beyond = self.mean_teacher - self.origin
        teachers = (
            np.square(self.beyond).sum(axis=0) + self.lessons.slack[0] + self.lessons.noise[0]
        )
        self.steady = teachers + ensemble.student_noise

    def forces(self, state: Array) -> Forces:
        mean, shrunk = state[MEAN : self.size], 1 / scale_of(state)
        own = ((mean - 2 * shrunk * self.beyond) * mean).sum(axis=0) + state[SCATTER]
        noise = self.ensemble.student_noise * shrunk * shrunk
        pull = -1.0 - self.ensemble.weight_decay
        return Forces(0.0, pull, own + self.steady * shrunk * shrunk, state[OWN] + noise)


def flow_of(ensemble: Ensemble) -> Flow:
    return LinearFlow(ensemble) if ensemble.is_least_squares else Flow(ensemble)


class Averaged:
    """A flow, with the mean of the student over time (Polyak and Ruppert).

    The further variables are ln G, for a G that grows by e^L; and in units of G, the sum's m,
    its overlap with the present ξ, and its own ξ·ξ.
    """

    tolerance, patience, logarithms, together = Flow.tolerance, Flow.patience, 0, Flow.together

    def __init__(self, ensemble: Ensemble) -> None:
        self.flow = flow_of(ensemble)
        self.floors = np.concatenate(
            [self.flow.floors, [1e-13, 1e-28, 1e-28], self.flow.floors[MEAN:]]
        )

    def rates(self, state: Array, eta: Array) -> Array:
        rates, size = self.flow.rates(state, eta), self.flow.size
        (log_total, overlap, scatter), mean = state[size : size + 3], state[size + 3 :]
        rates[size] = share = np.exp(np.minimum(state[LOG_SCALE] - log_total, LARGEST_LOG_SCALE))
        rates[size + 1] = share * (state[SCATTER] - overlap) + rates[LOG_MEMORY] * overlap
        rates[size + 2] = 2 * share * (overlap - scatter)
        rates[size + 3 :] = share * (state[MEAN:size] - mean)
        return rates


def scale_of(state: Array) -> Array:
    within = np.minimum(np.maximum(state[LOG_SCALE], -LARGEST_LOG_SCALE), LARGEST_LOG_SCALE)
    return np.asarray(np.exp(within))


def _each(value: Real, like: Array) -> Array:
    """For each kind of teacher, even if the rule gave one number for all."""
    is_whole = isinstance(value, np.ndarray) and value.shape == like.shape
    return np.asarray(value if is_whole else value + np.zeros(like.shape))
