"""The exact mean at finite N and a constant rate. See docs/theory.md, "The exact mean at finite N".

Teachers who take turns pull the student round a cycle of centres π_k. After m steps it is
π_k + ρ^m·δ + ξ, where k = m mod K is the turn, δ is the first deviation, and ξ is the random rest,
whose ξ·ξ is called its scatter. One teacher, or teachers at random, make a cycle of one.
"""

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories import members as combining
from ensemble_repro.theories.members import Members
from ensemble_repro.theories.relaxation import build_up, decay, fading_sums, scaled
from ensemble_repro.theories.teacher_basis import teacher_basis


def fourth_moment(ensemble: Ensemble) -> Real:
    """Return κ, with which ⟨(d·x)²·|x|²⟩ = κ·|d|²/N for any d. Binary inputs have |x| = 1."""
    return 1 + 2 / ensemble.N if ensemble.inputs == "gaussian" else 1.0


class Cycle:
    """The centres, and what each turn adds to ξ·ξ. Arrays are [turn, axis, point], or less."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, self.period = ensemble, ensemble.teachers.period
        eta = ensemble.eta + np.zeros(batches.size_of(ensemble.learning))  # one for each point
        h, kappa = eta / ensemble.N, fourth_moment(ensemble)
        pull, gain = h * (1 + ensemble.weight_decay), h * (eta * kappa - h)
        # A step multiplies δ by ρ = 1 − pull = e^(−forgetting), and ξ·ξ by μ = ρ² + gain, which is
        # e^(−relaxation). It also adds gain·|the teacher − the mean student|² + η·h·noises to ξ·ξ.
        self.forgetting = -np.log1p(-pull)
        self.relaxation = -np.log1p(gain - 2 * pull + pull**2)
        self._log_mu_over_rho2 = np.log1p(gain / (1 - pull) ** 2)

        basis = teacher_basis(ensemble.teachers, each_apart=self.period > 1)
        self.teachers, truth = basis.means.swapaxes(0, 1), np.eye(len(basis.means), 1)
        # Centres are measured from here, so that a student who has reached A is exactly there.
        self.origin = truth / (1 + ensemble.weight_decay)
        targets = self.teachers / (1 + ensemble.weight_decay) - self.origin
        turns = np.arange(self.period)[:, None]
        recency = decay(self.forgetting, turns[::-1])[:, None]  # ρ^j, for who taught j steps ago
        first_centre = (recency * targets).sum(axis=0) / recency.sum(axis=0)
        terms = np.concatenate([first_centre[None], pull * targets[:-1]])
        rhos = np.tile(1 - pull, (self.period - 1, 1, 1))
        self.centres = fading_sums(terms, rhos)  # π_(k+1) = ρ·π_k + pull·target_k
        self.deviation = truth * ensemble.start.along() - self.origin - first_centre

        misses = self.teachers - self.origin - self.centres  # |miss − ρ^m·δ|² feeds ξ·ξ
        noises = basis.noise + kappa * basis.spread + ensemble.student_noise
        self.steady_sources = gain * np.square(misses).sum(axis=1) + eta * h * noises
        cross_terms = (misses * self.deviation).sum(axis=1)
        self.fading_sources = -2 * gain * cross_terms * decay(self.forgetting, turns)

    def scatter(self, steps: Array, turns: Array) -> Array:
        """Compute the mean ξ·ξ after so many steps, which end at these turns of the cycle."""
        square = np.square(self.deviation).sum(axis=0)  # its source adds δ²·(1 − (ρ²/μ)^m)·μ^m
        from_deviation = -square * np.expm1(scaled(-self._log_mu_over_rho2, steps))
        start = self.ensemble.start.scatter()[0] + from_deviation
        scatter = (
            scaled(start, decay(self.relaxation, steps))
            + self._added(self.steady_sources, 0.0, steps, turns)
            + self._added(self.fading_sources, self.forgetting, steps, turns)
        )
        return np.where(np.isnan(scatter), np.inf, np.maximum(scatter, 0))  # NaN: it has diverged

    def own_scatter(self, steps: Array) -> Array:
        """Compute the part of ξ·ξ that comes from a student's own start and noise."""
        ensemble, rate = self.ensemble, self.relaxation
        source = ensemble.eta**2 / ensemble.N * ensemble.student_noise
        from_start = scaled(ensemble.start.scatter()[0], decay(rate, steps))
        return np.asarray(from_start + scaled(source, _geometric(rate, 0.0, steps)))

    def _added(self, sources: Array, fading: Real, steps: Array, turns: Array) -> Array:
        """Sum what each turn's source has added to ξ·ξ, if it fades at this rate a step."""
        mu = np.tile(np.exp(-self.relaxation), (self.period, 1))
        by_turn = fading_sums(np.insert(sources, 0, 0.0, axis=0), mu)  # after 0, 1, …, K steps
        cycles = np.rint((steps - turns) / self.period)  # whole ones, which `turns` steps follow
        relaxed, faded = self.period * self.relaxation, self.period * fading  # the rates a cycle
        of_whole_cycles = scaled(by_turn[-1], _geometric(relaxed, faded, cycles))
        up_to_turn = np.take_along_axis(by_turn, turns, axis=0)  # by_turn[turn], at each point
        of_last_steps = scaled(up_to_turn, decay(faded, cycles))
        return np.asarray(decay(self.relaxation, turns) * of_whole_cycles + of_last_steps)


def _geometric(first_rate: Real, second_rate: Real, count: Array) -> Array:
    """Sum e^(−first_rate·(count−1−i))·e^(−second_rate·i) over i < count."""
    slower, apart = np.minimum(first_rate, second_rate), np.abs(first_rate - second_rate)
    return scaled(decay(slower, count - 1), build_up(apart, count) / build_up(apart, 1.0))


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array) -> Overlaps:
    """Compute the mean over runs, at the step nearest to each brother's time."""
    cycle, steps = Cycle(ensemble), ensemble.brothers.steps(ensemble.N)
    gaps = ensemble.brothers.step_gaps(ensemble.N)
    # A brother's turn is its steps mod K. At t = inf only the gaps are finite, so add those up,
    # and count an infinite number of steps as whole cycles. Arrays end in [brother, point].
    since_previous = np.vstack([steps[:1], gaps])
    extra_turns = np.where(np.isfinite(since_previous), since_previous, 0.0) % cycle.period
    turns = extra_turns.astype(int).cumsum(axis=0) % cycle.period
    all_centres = cycle.centres.swapaxes(0, 1)  # as [axis, turn, point]
    centres = np.take_along_axis(all_centres, turns[None], axis=1)  # the one at each brother's turn
    scatter = cycle.scatter(steps, turns)
    members = Members(
        mean_teacher=cycle.teachers.mean(axis=0),
        origin=cycle.origin,
        mean=centres + scaled(cycle.deviation[:, None], decay(cycle.forgetting, steps)),
        scatter=scatter,
        own=scatter if ensemble.own_examples else cycle.own_scatter(steps),
        memory=decay(cycle.forgetting, gaps),
    )
    V = combining.combined(ensemble, members, weights)
    return combining.overlaps(ensemble, members, V, weights)
