"""The exact mean of every overlap at finite N, in the notation of docs/theory.md.

Teachers who take turns pull the student round a cycle of centres π_k. Its deviation δ from the
centre of the moment has the mean (J_0 − π_0)·ρ^m, and |δ|² obeys a linear recursion that sums in
closed form. One teacher, or teachers at random, make a cycle of one.
"""

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import total_weight
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps, assemble
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.theories.relaxation import (
    build_up,
    combined_spread,
    decay,
    fading_sums,
    of_independent,
    scaled,
)


def fourth_moment(ensemble: Ensemble) -> Real:
    """Return κ, with which ⟨(d·x)²·|x|²⟩ = κ·|d|²/N for any d. Binary inputs have |x| = 1."""
    return 1 + 2 / ensemble.N if ensemble.inputs == "gaussian" else 1.0


def step_constants(ensemble: Ensemble, eta: Array) -> tuple[Array, Array, Array]:
    """Return what a step adds to |δ|² for a squared error of 1, and how fast δ and |δ|² decay."""
    h = eta / ensemble.N
    pull = h * (1 + ensemble.weight_decay)
    gain = eta * h * fourth_moment(ensemble)
    return gain, -np.log1p(-pull), -np.log1p(gain - 2 * pull + (pull**2 - h**2))


class Cycle:
    """A vector here is its coefficients on A, B_1 − A, …, B_K − A, as [..., point, coefficient].

    In that basis a student who has reached A is at no distance from it, without cancellation.
    """

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble = ensemble
        self.period = ensemble.teachers.period
        self.gram, self.teacher_noise, self.teacher_spread = _teachers_by_turn(ensemble.teachers)
        eta = ensemble.eta + np.zeros(batches.size_of(ensemble.learning))
        self.h = eta / ensemble.N
        self.shrinking = np.broadcast_to(1 / (1 + ensemble.weight_decay), eta.shape)
        self.gain, self.forgetting, self.relaxation = step_constants(ensemble, eta)
        turns = np.arange(self.period)
        recency = decay(self.forgetting[:, None], turns)
        recency /= recency.sum(axis=1, keepdims=True)
        ages = (turns[:, None] - 1 - turns) % self.period  # [turn, teacher]: steps since its last
        shares = recency[:, ages].swapaxes(0, 1)
        self.centres = np.insert(shares, 0, 1.0, axis=-1) * self.shrinking[:, None]
        self.truth = np.eye(1, self.period + 1)
        self.start = self.centres[0] - ensemble.start.along().T * self.truth
        pulls = np.insert(np.eye(self.period)[:, None], 0, 1.0, axis=-1) - self.centres
        # In pieces, since Ctrl-C cannot stop one product of thousands of teachers.
        pieces = np.array_split(pulls, 1 + self.period // 256)
        self.pull_squares = np.concatenate([self.dot(piece, piece) for piece in pieces])
        self.pull_along_start = self.dot(pulls, self.start)

    def dot(self, left: Array, right: Array) -> Array:
        """Compute inner products through the Gram matrix, with one matrix product a point."""
        by_point = np.moveaxis(np.reshape(right, (-1, *right.shape[-2:])), 0, 1) @ self.gram
        images = np.moveaxis(by_point, 0, 1).reshape(*right.shape[:-2], -1, right.shape[-1])
        return np.asarray((left * images).sum(axis=-1))

    def spread(self, steps: Array, turn: Array, students: Real) -> Array:
        """Compute the mean |δ|² after that many steps, for the mean of that many students."""
        if not self.ensemble.own_examples:
            return self._shared_spread(steps, turn, students)
        of_mean = scaled(self.dot(self.start, self.start), decay(2 * self.forgetting, steps))
        return of_independent(of_mean, self._shared_spread(steps, turn, 1), students)

    def _shared_spread(self, steps: Array, turn: Array, students: Real) -> Array:
        """Compute `spread` for students who share their examples."""
        h, period, turns = self.h, self.period, np.arange(self.period)[:, None]
        noise = self.teacher_noise + self.ensemble.student_noise / students
        steady = (self.gain - h**2) * self.pull_squares + self.gain * self.teacher_spread
        steady = steady + self.ensemble.eta * h * noise
        fading = 2 * (self.gain - h**2) * self.pull_along_start * decay(self.forgetting, turns)
        per_step = np.broadcast_to(np.exp(-self.relaxation), (period, len(h)))
        # What each source has added to |δ|² after 0, 1, …, K steps of a cycle.
        steady, fading = (fading_sums(np.insert(x, 0, 0.0, 0), per_step) for x in (steady, fading))
        cycles = np.rint((steps - turn) / period)
        relaxed, forgotten = period * self.relaxation, period * self.forgetting
        start = self.ensemble.start.scatter()[0] / students + self.dot(self.start, self.start)
        at_cycle = (
            scaled(start, decay(relaxed, cycles))
            + scaled(steady[-1], _geometric(relaxed, 0.0, cycles))
            + scaled(fading[-1], _geometric(relaxed, forgotten, cycles))
        )
        within = _pick(steady, turn) + scaled(_pick(fading, turn), decay(forgotten, cycles))
        spread = decay(self.relaxation, turn) * at_cycle + within
        return np.where(np.isnan(spread), np.inf, spread)


def _teachers_by_turn(teachers: Teachers) -> tuple[Array, Real, Real]:
    """Return the basis's Gram matrix, each turn's noise, and a random teacher's variance."""
    if teachers.period == 1:
        R, q = np.broadcast_arrays(*np.atleast_1d(teachers.mean_R, teachers.mean_q))
        gram = np.moveaxis(np.array([[np.ones_like(R), R], [R, q]]), -1, 0)
        noise, scatter = teachers.mean_noise, 1 - teachers.mean_q
    else:
        gram = teachers.gram()
        noise, scatter = np.atleast_2d(teachers.each(teachers.noise)).T, 0.0
    gram[..., 1:, :] -= gram[..., :1, :]
    gram[..., :, 1:] -= gram[..., :, :1]
    return gram, noise, scatter


def _turn(steps: Array, period: int) -> Array:
    """Find the place in the cycle. An infinite time is taken to end a cycle."""
    return (np.where(np.isfinite(steps), steps, 0) % period).astype(int)


def _pick(by_turn: Array, turn: Array) -> Array:
    return np.asarray(by_turn[turn, np.arange(by_turn.shape[1])])


def _geometric(first_rate: Real, second_rate: Real, count: Array) -> Array:
    """Sum e^(−first_rate·(count−1−i))·e^(−second_rate·i) over i < count."""
    slower, apart = np.minimum(first_rate, second_rate), np.abs(first_rate - second_rate)
    return scaled(decay(slower, count - 1), build_up(apart, count) / build_up(apart, 1.0))


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array) -> Overlaps:
    """Compute the mean over runs, at the step nearest to each brother's time."""
    cycle, steps = Cycle(ensemble), ensemble.brothers.steps(ensemble.N)
    gaps = ensemble.brothers.step_gaps(ensemble.N)
    turns = _turn(np.vstack([steps[:1], gaps]), cycle.period).cumsum(axis=0) % cycle.period
    centres = _pick(cycle.centres, turns)
    unlearnt = decay(cycle.forgetting, steps)

    def inner(left: Array, left_unlearnt: Real, right: Array, right_unlearnt: Real) -> Array:
        """Compute (left + δ)·(right + δ′) less δ·δ′, where a δ has the mean unlearnt·δ_0."""
        return np.asarray(
            cycle.dot(left, right)
            - scaled(left_unlearnt, cycle.dot(cycle.start, right))
            - scaled(right_unlearnt, cycle.dot(cycle.start, left))
        )

    V = (weights[..., None] * centres).sum(axis=0)
    V[:, 0] = total_weight(weights) * cycle.shrinking
    u = scaled(weights, unlearnt).sum(axis=0)
    A = cycle.truth
    mean_teacher = A + (1 - A) / cycle.period
    spread = combined_spread(
        weights, cycle.spread(steps, turns, ensemble.students), decay(cycle.forgetting, gaps)
    )
    l2, distance = (
        np.where(np.isinf(spread), np.inf, np.maximum(inner(x, u, x, u) + spread, 0))
        for x in (V, V - A)
    )
    first, last = (centres[0], unlearnt[0]), (centres[-1], unlearnt[-1])
    shared = cycle.spread(steps[0], turns[0], np.where(ensemble.students == 1, 1, np.inf))
    return assemble(
        ensemble,
        (weights**2).sum(axis=0),
        r=inner(V, u, A, 0.0),
        r_B=inner(V, u, mean_teacher, 0.0),
        l2=l2,
        distance=distance,
        Q=inner(*first, *last) + scaled(shared, decay(cycle.forgetting, gaps.sum(axis=0))),
        l2_first=inner(*first, *first) + cycle.spread(steps[0], turns[0], 1),
        l2_last=inner(*last, *last) + cycle.spread(steps[-1], turns[-1], 1),
    )
