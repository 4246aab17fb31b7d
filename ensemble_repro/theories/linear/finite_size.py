"""The exact mean at finite N and a constant rate. See docs/theory.md, "The exact mean at finite N".

K teachers who take turns pull the student round a cycle of centres π_k. After m steps it is
π_k + ρ^m·δ + ξ, where k = m mod K is the turn, δ is the start less π_0, and ξ is the random rest,
whose ξ·ξ is called its scatter. One teacher, or teachers at random, make a cycle of one.
`multiply(a, b)` is a·b with 0·∞ = 0, `decay(r, m)` is e^(−rm), and `fading_sums(terms, factors)`
lists s_k = factor·s_(k−1) + term_k.
"""

from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.brothers import geometric_sum
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories import members as combining
from ensemble_repro.theories.members import Members
from ensemble_repro.theories.relaxation import decay, fading_sums, inf_if_diverged, multiply


class Step(NamedTuple):
    """What an example from a teacher B does to the mean student J̄, and to ξ·ξ.

    J̄ ← ρ·J̄ + (1 − ρ)·target, and ξ·ξ ← μ·ξ·ξ + gain·|B − J̄|² + noise_gain·noise, for μ = ρ² + gain.
    """

    pull: Array  # 1 − ρ
    gain: Array
    noise_gain: Array


class Setting:
    """The teachers, as [turn, axis, point], their noises, and the student's mean start."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, self.period = ensemble, ensemble.teachers.period
        basis = ensemble.teachers.basis(each_apart=self.period > 1)
        teachers = basis.means.swapaxes(0, 1)  # on orthonormal axes
        A = np.eye(len(basis.means), 1)  # the true teacher is the first axis
        self.mean_teacher = teachers.mean(axis=0)
        self.origin = A / (1 + ensemble.weight_decay)  # where a student of A alone would end
        # These three are measured from the origin, so that a tiny distance to it keeps its digits.
        self.start, self.teachers = A * ensemble.start.along() - self.origin, teachers - self.origin
        self.targets = teachers / (1 + ensemble.weight_decay) - self.origin  # where each one leads
        # ⟨(d·x)²·|x|²⟩ = κ·|d|²/N for any d. Binary inputs have |x| = 1.
        self.kappa = 1 + 2 / ensemble.N if ensemble.inputs == "gaussian" else 1.0
        # `spread` is a random teacher's squared distance from the mean one, and acts as noise does.
        self.noises = basis.noise + self.kappa * basis.spread + ensemble.student_noise

    def step(self, eta: Array) -> Step:
        """Compute how far a step at this rate pulls the mean, and how it feeds the scatter."""
        h = eta / self.ensemble.N
        pull = h * (1 + self.ensemble.weight_decay)
        return Step(pull, gain=h * (eta * self.kappa - h), noise_gain=eta * h)


class Cycle(Setting):
    """A student at a constant rate. A step multiplies δ by ρ = 1 − pull, and the old ξ·ξ by μ."""

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__(ensemble)
        eta = batches.per_point(ensemble.eta, batches.size_of(ensemble.learning))
        self.pull, self.gain, self.noise_gain = self.step(eta)
        self.forgetting = -np.log1p(-self.pull)  # −ln ρ
        self.relaxation = -np.log1p(self.gain - 2 * self.pull + self.pull**2)  # −ln μ
        self.centres = self._centres()
        self.deviation = self.start - self.centres[0]  # δ

    def _centres(self) -> Array:
        """Solve π_(k+1) = ρ·π_k + (1 − ρ)·target_k, round a cycle that ends where it began."""
        # π_K = π_0 makes π_0 a mean of the targets, in which one that is j steps old weighs ρ^j.
        ages = np.arange(self.period)[::-1, None, None]  # as [turn, axis, point]
        weights = decay(self.forgetting, ages)
        first = (weights * self.targets).sum(axis=0) / weights.sum(axis=0)
        terms = np.concatenate([[first], self.pull * self.targets[:-1]])
        return fading_sums(terms, factors=np.tile(1 - self.pull, (self.period - 1, 1, 1)))

    def scatter(self, steps: Array, turns: Array) -> Array:
        """Compute ξ·ξ after so many steps: μ^m times its start, plus what the steps have added."""
        # A step adds gain·|B_k − π_k − ρ^m·δ|² + noise_gain·noise_k, with terms in 1, ρ^m and ρ^2m.
        misses = self.teachers - self.centres
        steady = self.gain * np.square(misses).sum(axis=1) + self.noise_gain * self.noises
        in_rho = -2 * self.gain * (misses * self.deviation).sum(axis=1)
        in_rho_squared = self.gain * np.square(self.deviation).sum(axis=0)
        scatter = multiply(self.ensemble.start.scatter()[0], decay(self.relaxation, steps))
        for n, source in enumerate([steady, in_rho, in_rho_squared]):  # the term in ρ^(n·m)
            if source.any():
                scatter = scatter + self._scatter_from(source, n * self.forgetting, steps, turns)
        return inf_if_diverged(np.maximum(scatter, 0))

    def own_scatter(self, steps: Array) -> Array:
        """Compute the part of ξ·ξ that comes from a student's own start and noise."""
        from_start = multiply(self.ensemble.start.scatter()[0], decay(self.relaxation, steps))
        source = self.noise_gain * self.ensemble.student_noise
        return from_start + multiply(source, geometric_sum(self.relaxation, steps))

    def _scatter_from(self, sources: Array, fading: Real, steps: Array, turns: Array) -> Array:
        """Solve s ← μ·s + sources[m mod K]·e^(−fading·m) from s = 0, for the steps m < `steps`."""
        K, rate = self.period, self.relaxation  # μ = e^(−rate)
        cycles = np.rint((steps - turns) / K)  # the steps are whole cycles, and then `turns` more
        terms = sources * decay(fading, np.arange(K)[:, None])  # as [turn, point]
        sums = fading_sums(terms, factors=np.tile(np.exp(-rate), (K - 1, 1)))
        in_first_cycle = np.vstack([np.zeros_like(sums[:1]), sums])  # s after 0, 1, …, K steps
        # Cycle i adds e^(−K·fading·i) times what the first did, and each later one keeps μ^K of it.
        after_cycles = multiply(in_first_cycle[K], _convolved_decays(K * rate, K * fading, cycles))
        # The unfinished cycle shrinks that by μ^turns, and adds a faded copy of the first's start.
        first_turns = np.take_along_axis(in_first_cycle, turns, axis=0)  # s after `turns` steps
        return decay(rate, turns) * after_cycles + multiply(first_turns, decay(K * fading, cycles))


def _convolved_decays(first_rate: Real, second_rate: Real, count: Array) -> Array:
    """Sum e^(−first_rate·(count−1−i))·e^(−second_rate·i) over i < count, as a geometric series."""
    slower, apart = np.minimum(first_rate, second_rate), np.abs(first_rate - second_rate)
    return multiply(decay(slower, count - 1), geometric_sum(apart, count))


def _turns(first_steps: Array, gaps: Array, period: int) -> Array:
    """Compute each brother's steps mod K by adding up the gaps, which works even at t = inf."""
    since_previous = np.vstack([first_steps, gaps])
    extra_turns = np.where(np.isfinite(since_previous), since_previous, 0.0) % period  # inf gives 0
    return extra_turns.astype(int).cumsum(axis=0) % period


def overlaps(ensemble: Ensemble, weights: Array) -> Overlaps:
    """Compute the mean overlaps of V = ΣC_k·J_k, where each brother J_k is π + ρ^m·δ + ξ."""
    cycle, steps = Cycle(ensemble), ensemble.brothers.steps(ensemble.N)
    gaps = ensemble.brothers.step_gaps(ensemble.N)
    turns = _turns(steps[0], gaps, cycle.period)  # as [brother, point], like the steps
    all_centres = cycle.centres.swapaxes(0, 1)  # as [axis, turn, point]
    centres = np.take_along_axis(all_centres, turns[None], axis=1)  # the one at each brother's turn
    scatter = cycle.scatter(steps, turns)
    share_examples = np.any(ensemble.students > 1) and not ensemble.own_examples
    members = Members(
        mean_teacher=cycle.mean_teacher,
        origin=cycle.origin,
        mean=centres + multiply(cycle.deviation[:, None], decay(cycle.forgetting, steps)),
        scatter=scatter,
        own=cycle.own_scatter(steps) if share_examples else scatter,  # what students do not share
        memory=decay(cycle.forgetting, gaps),
    )
    V = combining.combined(ensemble, members, weights)
    return combining.overlaps(ensemble, members, V, weights)
