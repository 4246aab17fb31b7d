"""The exact mean at finite N and a constant rate. See docs/theory.md, "The exact mean at finite N".

Teachers who take turns pull the student round a cycle of centres π_k. After m steps it is
π_k + ρ^m·δ + ξ, where k = m mod K is the turn, δ is the first deviation, and ξ is the random rest,
whose ξ·ξ is called its scatter. One teacher, or teachers at random, make a cycle of one.
`multiply(a, b)` is a·b with 0·∞ = 0, `decay(r, m)` is e^(−rm), and `build_up` is its integral.
"""

import numpy as np

from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories import members as combining
from ensemble_repro.theories.members import Members
from ensemble_repro.theories.relaxation import build_up, decay, fading_sums, multiply
from ensemble_repro.theories.teacher_basis import teacher_basis


def fourth_moment(ensemble: Ensemble) -> Real:
    """Return κ, with which ⟨(d·x)²·|x|²⟩ = κ·|d|²/N for any d. Binary inputs have |x| = 1."""
    return 1 + 2 / ensemble.N if ensemble.inputs == "gaussian" else 1.0


class Step:
    """What an example from the teacher B does to the mean student J̄, and to ξ·ξ.

    J̄ ← ρ·J̄ + h·B and ξ·ξ ← μ·ξ·ξ + gain·|B − J̄|² + η·h·noises, where h = η/N and μ = ρ² + gain.
    """

    def __init__(self, ensemble: Ensemble) -> None:
        eta = batches.per_point(ensemble.eta, batches.size_of(ensemble.learning))
        h = eta / ensemble.N
        self.pull = h * (1 + ensemble.weight_decay)  # 1 − ρ
        self.gain, self.noise_gain = h * (eta * fourth_moment(ensemble) - h), eta * h
        self.forgetting = -np.log1p(-self.pull)  # −ln ρ
        self.relaxation = -np.log1p(self.gain - 2 * self.pull + self.pull**2)  # −ln μ

    def centres(self, targets: Array) -> Array:
        """Solve π_(k+1) = ρ·π_k + (1 − ρ)·target_k round a cycle. Both are [turn, axis, point]."""
        ages = np.arange(len(targets))[::-1, None, None]  # at turn 0, the steps since each taught
        recency = decay(self.forgetting, ages)  # ρ^age
        first = (recency * targets).sum(axis=0) / recency.sum(axis=0)
        rhos = np.tile(1 - self.pull, (len(targets) - 1, 1, 1))
        return fading_sums(terms=np.concatenate([[first], self.pull * targets[:-1]]), factors=rhos)


class Cycle:
    """The centres π_k, and the ξ·ξ around them. Arrays are [turn, axis, point], or less."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, self.step, self.period = ensemble, Step(ensemble), ensemble.teachers.period
        self.basis = teacher_basis(ensemble.teachers, each_apart=self.period > 1)
        self.teachers = self.basis.means.swapaxes(0, 1)  # B_k, with the turn k first
        A = np.eye(len(self.basis.means), 1)  # the unit vector along the first axis
        # Centres are measured from here, so that a student who has reached A is exactly there.
        self.origin = A / (1 + ensemble.weight_decay)
        self.centres = self.step.centres(self.teachers / (1 + ensemble.weight_decay) - self.origin)
        self.deviation = A * ensemble.start.along() - self.origin - self.centres[0]  # δ

    def _sources(self) -> tuple[Array, Array]:
        """Expand gain·|B_k − π_k − ρ^m·δ|² + η·h·noises. Return its steady term and that in ρ^m."""
        step, basis, ensemble = self.step, self.basis, self.ensemble
        misses = self.teachers - self.origin - self.centres  # B_k − π_k
        noises = basis.noise + fourth_moment(ensemble) * basis.spread + ensemble.student_noise
        steady = step.gain * np.square(misses).sum(axis=1) + step.noise_gain * noises
        rho_to_the_k = decay(step.forgetting, np.arange(self.period)[:, None])  # in the first cycle
        return steady, -2 * step.gain * (misses * self.deviation).sum(axis=1) * rho_to_the_k

    def scatter(self, steps: Array, turns: Array) -> Array:
        """Compute ξ·ξ after so many steps: μ^m times its start, plus what the sources add."""
        step, (steady_sources, fading_sources) = self.step, self._sources()
        # The third source, gain·δ²·ρ^(2m), adds as much as a start of δ²·(1 − (ρ²/μ)^m) would.
        log_mu_over_rho2 = np.log1p(step.gain / (1 - step.pull) ** 2)
        share = -np.expm1(multiply(-log_mu_over_rho2, steps))
        start = self.ensemble.start.scatter()[0] + np.square(self.deviation).sum(axis=0) * share
        scatter = multiply(start, decay(step.relaxation, steps))
        scatter = scatter + self._added(steady_sources, 0.0, steps, turns)
        scatter = scatter + self._added(fading_sources, step.forgetting, steps, turns)
        return np.where(np.isnan(scatter), np.inf, np.maximum(scatter, 0))  # NaN: it has diverged

    def own_scatter(self, steps: Array) -> Array:
        """Compute the part of ξ·ξ that comes from a student's own start and noise."""
        ensemble, rate = self.ensemble, self.step.relaxation
        source = ensemble.eta**2 / ensemble.N * ensemble.student_noise
        from_start = multiply(ensemble.start.scatter()[0], decay(rate, steps))
        return np.asarray(from_start + multiply(source, _geometric(rate, 0.0, steps)))

    def _added(self, sources: Array, fading: Real, steps: Array, turns: Array) -> Array:
        """Solve s ← μ·s + source_k from s = 0. Each cycle, the sources shrink by e^(−K·fading)."""
        K, rate = self.period, self.step.relaxation
        mus = np.tile(np.exp(-rate), (K, 1))
        first_cycle = fading_sums(np.insert(sources, 0, 0.0, axis=0), mus)  # s after 0, …, K steps
        cycles = np.rint((steps - turns) / K)  # whole ones, which `turns` further steps follow
        of_whole_cycles = multiply(first_cycle[K], _geometric(K * rate, K * fading, cycles))
        up_to_turn = np.take_along_axis(first_cycle, turns, axis=0)  # first_cycle[turn], by point
        of_further_steps = multiply(up_to_turn, decay(K * fading, cycles))
        return np.asarray(decay(rate, turns) * of_whole_cycles + of_further_steps)


def _geometric(first_rate: Real, second_rate: Real, count: Array) -> Array:
    """Sum e^(−first_rate·(count−1−i))·e^(−second_rate·i) over i < count."""
    slower, apart = np.minimum(first_rate, second_rate), np.abs(first_rate - second_rate)
    return multiply(decay(slower, count - 1), build_up(apart, count) / build_up(apart, 1.0))


def _turns(first_steps: Array, gaps: Array, period: int) -> Array:
    """Compute each brother's steps mod K from the gaps, which stay finite even at t = inf."""
    since_previous = np.vstack([first_steps, gaps])
    extra_turns = np.where(np.isfinite(since_previous), since_previous, 0.0) % period  # inf gives 0
    return np.asarray(extra_turns.astype(int).cumsum(axis=0) % period)


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array) -> Overlaps:
    """Compute the mean overlaps of V = ΣC_k·J_k, where each brother J_k is π + ρ^m·δ + ξ."""
    cycle, steps = Cycle(ensemble), ensemble.brothers.steps(ensemble.N)
    gaps = ensemble.brothers.step_gaps(ensemble.N)
    turns = _turns(steps[0], gaps, cycle.period)  # as [brother, point], like the steps
    all_centres = cycle.centres.swapaxes(0, 1)  # as [axis, turn, point]
    centres = np.take_along_axis(all_centres, turns[None], axis=1)  # the one at each brother's turn
    scatter = cycle.scatter(steps, turns)
    members = Members(
        mean_teacher=cycle.teachers.mean(axis=0),
        origin=cycle.origin,
        mean=centres + multiply(cycle.deviation[:, None], decay(cycle.step.forgetting, steps)),
        scatter=scatter,
        own=scatter if ensemble.own_examples else cycle.own_scatter(steps),
        memory=decay(cycle.step.forgetting, gaps),
    )
    V = combining.combined(ensemble, members, weights)
    return combining.overlaps(ensemble, members, V, weights)
