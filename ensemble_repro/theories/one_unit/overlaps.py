"""The theory at N = ∞ of one-unit students, under any rule and any schedule.

A student is origin + e^L·(m + ξ), with m in the teachers' span and its scatter ξ orthogonal to it.
A state holds L at LOG_SCALE, ln(share of the first ξ that is left) at LOG_MEMORY, ξ·ξ at SCATTER,
and m from MEAN on. At t = inf a logarithm may still change at a steady rate, called its drift.
Points that learn alike share a system of equations, integrated once for all times and brothers.
`multiply(a, b)` is a·b with 0·∞ = 0, and `decay(rate, time)` is e^(−rate·time).
"""

import numpy as np

from ensemble_repro.errors import InputError, refuse_first
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.theories import members as combining
from ensemble_repro.theories.members import Combined, Members
from ensemble_repro.theories.ode.learners import states_after
from ensemble_repro.theories.ode.solver import LARGEST_EXPONENT, System
from ensemble_repro.theories.one_unit import solver_setup
from ensemble_repro.theories.one_unit.equations import LOG_MEMORY, LOG_SCALE, MEAN, SCATTER, UNIQUE
from ensemble_repro.theories.one_unit.solver_setup import Students, origin_is_at_teacher, rotated
from ensemble_repro.theories.relaxation import build_up, decay, multiply
from ensemble_repro.theories.typed_rule import integrand

FIRST, LAST = 0, -1  # on an axis of brothers


def check(ensemble: Ensemble) -> None:
    """Refuse the rules, teachers and ways of combining that this theory cannot compute."""
    rule, brothers, teachers = ensemble.rule, ensemble.brothers, ensemble.teachers
    if isinstance(rule, FormulaRule):
        integrand.check(ensemble, rule)
    if not (teachers.are_alike or ensemble.is_least_squares):
        what = "unequal teachers under any rule but the gradient rule"
        limits.require(teachers.size, limits.UNEQUAL_TEACHERS, what, "use fewer", "K")
    share_examples = np.any(ensemble.students > 1) and not ensemble.own_examples
    if share_examples and rule.disagreement is None:
        reason = "has no theory of students who share their examples"
        raise InputError(f"{reason}; use examples: own, or one of the named rules", "rule")
    if brothers.is_optimal and brothers.count == np.inf:
        reason = "infinitely many optimal weights are known only for the gradient rule"
        fix = "give a finite number of brothers"
        raise InputError(f"{reason}, at a constant rate; {fix}", "weights")
    if not ensemble.keeps_members:  # the rest concerns only a majority vote
        return
    if brothers.is_optimal:
        reason = "a vote has no optimal weights, since its error changes with them only in jumps"
        raise InputError(f"{reason}; use averaging: weights", "weights")
    if brothers.count < np.inf:
        fix = "use fewer, or averaging: weights"
        limits.require(brothers.count, limits.MEMBERS, "brothers in a vote", fix)
    elif np.any((brothers.ratio != 1) | brothers.is_continuous):
        reason = "the limit of a vote is known only for equal brothers who go on for ever"
        fix = "give a finite number of them, or use averaging: weights"
        raise InputError(f"{reason}; {fix}", "averaging")


@np.errstate(all="ignore")
def members(ensemble: Ensemble) -> Members:
    """Describe each of finitely many brothers."""
    brothers = ensemble.brothers
    found, _, _ = _brothers_at(ensemble, Students(ensemble), brothers.times(), brothers.gaps())
    return found


def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the overlaps of the brothers' weighted sum V."""
    if weights is None:  # there are infinitely many brothers
        each, V = _endless_brothers(ensemble)
    else:
        each = members(ensemble)
        V = combining.combined(ensemble, each, weights)
    return _zero_below_resolution(ensemble, combining.overlaps(ensemble, each, V, weights))


def _endless_brothers(ensemble: Ensemble) -> tuple[Members, Combined]:
    """Describe the first and the last of infinitely many brothers, and the mean V of them all."""
    brothers, students = ensemble.brothers, Students(ensemble)
    first_and_last, states, drifts = _brothers_at(ensemble, students, *brothers.first_and_last())
    V = _mean_for_ever(ensemble, first_and_last, drifts[:, LAST])  # the drifts of the last brother
    # Where they fill a finite stretch of time, V is instead the student's average over it.
    has_moved = (V.log_scale > -np.inf) & (ensemble.eta != 0)  # −∞ means still at the origin
    is_averaged = brothers.is_continuous & (brothers.span < np.inf) & has_moved
    if is_averaged.any():
        average = _time_mean(ensemble, students, states[:, FIRST], is_averaged)
        parts = zip(average, V, strict=True)
        V = Combined(*(np.where(is_averaged, new, old) for new, old in parts))
    return first_and_last, V


def _zero_below_resolution(ensemble: Ensemble, found: Overlaps) -> Overlaps:
    """Count a student as equal to its teacher where the solver cannot tell them apart."""
    least = 0.0 if ensemble.is_least_squares else solver_setup.NAMED_RESOLUTION
    if isinstance(ensemble.rule, FormulaRule):
        least = solver_setup.FORMULA_RESOLUTION
    if not ensemble.machine.is_linear:  # the error is then proportional to the angle
        return found._replace(error=np.where(found.error < least, 0.0, found.error))
    # A linear student's error is `distance`, which is the square |V − A|², plus the noise.
    too_small = np.where(found.distance < least**2, found.distance, 0.0)
    return found._replace(distance=found.distance - too_small, error=found.error - too_small)


def _integrate(ensemble: Ensemble, students: Students, times: Array) -> tuple[Array, Array, Array]:
    """Return the states and drifts as [variable, time, point], and where J is at the origin."""
    systems = students.learners.of_point  # the number of each point's system
    start = students.start[:, systems]  # [variable, point]
    # Least squares ends exactly at its origin if η fades to 0 while its integral has no bound.
    ends_at_origin = ensemble.is_least_squares & ensemble.schedule.fades & (ensemble.eta > 0)
    has_arrived = np.isinf(times) & ends_at_origin
    waits = np.where(has_arrived | students.is_stuck[systems], 0.0, times)  # those need no solver
    states, drifts = states_after(waits, [systems], students.system_at, variables=students.size)
    if ensemble.is_least_squares:  # m only fades from its start; None adds the axis of time
        states[MEAN:] = start[MEAN:, None] * _share_of_first_m(ensemble, states[LOG_MEMORY])
    # A student that starts at the origin was given a tiny length, and is there while it has that.
    has_not_left = students.starts_at_origin[systems] & (states[LOG_SCALE] == start[LOG_SCALE])
    return states, drifts, has_arrived | has_not_left


def _share_of_first_m(ensemble: Ensemble, log_memory: Array) -> Array:
    """Compute the share of the first m that least squares leaves. It equals that of the first ξ."""
    # That is integrated as a logarithm, and so keeps more digits than m itself.
    # At η < 0 the mean e^L·m diverges, so m must not be rounded to 0.
    floor = np.where(ensemble.eta < 0, -LARGEST_EXPONENT, -np.inf)
    return np.exp(np.maximum(log_memory, floor))


def _brothers_at(
    ensemble: Ensemble, students: Students, times: Array, gaps: Array
) -> tuple[Members, Array, Array]:
    """Describe the brothers at `times`, [brother, point]. Also give their states and drifts."""
    systems = students.learners.of_point  # the number of each point's system
    times = batches.per_point(times, len(systems))
    states, drifts, is_at_origin = _integrate(ensemble, students, times)
    log_scale = np.where(is_at_origin, -np.inf, states[LOG_SCALE])

    def to_next_brother(logarithm: Array, drift: Array) -> Array:
        """Compute a logarithm's change between brothers. After t = inf, it is drift·gap."""
        at_infinity = multiply(drift[:-1], gaps)
        return np.where(np.isinf(times[:-1]), at_infinity, np.diff(logarithm, axis=0))

    unique = states[SCATTER] if ensemble.own_examples else states[UNIQUE]
    found = Members(
        mean_teacher=students.mean_teacher[:, systems],
        origin=students.origin[:, systems],
        log_scale=log_scale,
        growth=to_next_brother(log_scale, drifts[LOG_SCALE]),  # of L, from brother to brother
        mean=np.where(is_at_origin, 0.0, rotated(states[MEAN:], students.angle[systems])),
        scatter=np.where(is_at_origin, 0.0, np.maximum(states[SCATTER], 0)),
        own=np.where(is_at_origin, 0.0, np.maximum(unique, 0)),  # the ξ·ξ that no other student has
        memory=np.exp(to_next_brother(states[LOG_MEMORY], drifts[LOG_MEMORY])),
    )
    return found, states, drifts


def _mean_for_ever(ensemble: Ensemble, found: Members, drift: Array) -> Combined:
    """Describe the mean of K = ∞ brothers, whose times run on to t = ∞.

    Nearly all are then like the student at t = ∞, `LAST`. Their mean has its m, but less ξ·ξ.
    """
    log_scale, share = found.log_scale[LAST], _kept_share_of_scatter(ensemble, drift)
    is_unknown = ensemble.machine.is_linear & (share == 0) & (log_scale == np.inf)  # as 0·∞
    reason = "the student diverges so slowly that the limit of its brothers' mean is not known"
    refuse_first(is_unknown, f"{reason}; give a finite number of them", "eta")
    return Combined(log_scale, mean=found.mean[:, LAST], scatter=share * found.scatter[LAST])


def _kept_share_of_scatter(ensemble: Ensemble, drift: Array) -> Array:
    """Compute the share of a student's ξ·ξ that is left in the mean of brothers who go on for ever.

    Two ξ that are a time a apart overlap by e^(−forgetting·a). A brother's part in the mean is its
    weight times its length. The brothers are a fixed time apart, or else form a running mean.
    """
    brothers, forgetting = ensemble.brothers, -drift[LOG_MEMORY]
    growth = 0.0 if ensemble.keeps_members else drift[LOG_SCALE]  # dL/dt; a vote ignores lengths
    is_running_mean = brothers.is_continuous & np.isinf(brothers.span)
    fading = 1 / brothers.ema_time + growth  # in a running mean, a part of age a is e^(−fading·a)
    ratio = multiply(brothers.ratio, decay(growth, brothers.spacing))  # if spaced, part/next part

    starts_early = np.isfinite(brothers.start)  # or else even the first is in the steady state
    first_dominate = np.where(is_running_mean, fading <= 0, (ratio > 1) & starts_early)
    if not origin_is_at_teacher(ensemble):  # if it is, they all just shrink towards the teacher
        reason = "the student shrinks so fast that the first brothers outweigh all the later ones"
        fix = "give a finite number of brothers, or start them at t = inf"
        refuse_first(first_dominate, f"{reason}; {fix}", "dt")

    falling_ratio = np.minimum(ratio, 1 / ratio)  # a rising series is a falling one, read backwards
    of_spaced = combining.kept_share(falling_ratio, decay(forgetting, brothers.spacing))
    of_running_mean = abs(fading) / (abs(fading) + forgetting)  # the mean overlap of two ages
    return np.where(is_running_mean, of_running_mean, of_spaced)


def _time_mean(ensemble: Ensemble, students: Students, states: Array, needed: Array) -> Combined:
    """Average J over the time that the brothers fill, from the first one's `states` onwards."""
    systems = students.learners.of_point  # the number of each point's system
    start, length = ensemble.brothers.averaged_stretch()
    start, length = np.where(needed, start, 0.0), np.where(needed, length, 0.0)  # skip other points
    fading = batches.per_point(1 / ensemble.brothers.ema_time, len(systems))  # of weight with age

    def system_at(row: int, point: int) -> System:
        student_and_sum = np.append(states[:, point], np.zeros(students.size))  # J's sum over time
        return students.system(systems[point], start[point], student_and_sum, fading[point])

    keys = [systems, start, fading, needed]  # stretches that differ only in length share a system
    reached, _ = states_after(length[None], keys, system_at, variables=2 * students.size)
    student, total = np.split(reached[:, 0], 2)  # J's state and its sum's, as [variable, point]
    log_weight = np.log(build_up(fading, length))  # ∫ e^(−fading·age), which makes the sum a mean
    return Combined(
        log_scale=student[LOG_SCALE] + total[LOG_SCALE] - log_weight,  # the sum's L adds to J's
        mean=rotated(total[MEAN:], students.angle[systems]),
        scatter=np.maximum(total[SCATTER], 0),
    )
