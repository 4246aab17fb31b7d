"""The theory at N = ∞ of one-unit students, under any rule and any schedule.

One integration serves every time and every brother. A student is origin + e^L·(m + ξ), where L is
its log scale, m its mean among the teachers, and ξ its scatter, which is orthogonal to them.
At t = inf a logarithm such as L may still change at a steady rate, which is called its drift.
"""

import math
from typing import NamedTuple

import numpy as np

from ensemble_repro.errors import InputError, PointError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.learning.rules.from_formula import FormulaRule
from ensemble_repro.theories import members as combining
from ensemble_repro.theories.members import Combined, Members
from ensemble_repro.theories.ode.learners import states_after
from ensemble_repro.theories.ode.solver import System
from ensemble_repro.theories.one_unit import solver_setup
from ensemble_repro.theories.one_unit.equations import LOG_MEMORY, LOG_SCALE, MEAN, SCATTER, UNIQUE
from ensemble_repro.theories.one_unit.solver_setup import Students, is_centred
from ensemble_repro.theories.relaxation import build_up, scaled
from ensemble_repro.theories.typed_rule import integrand


class _Path(NamedTuple):
    """The student at some times. `states` and `drifts` are [variable, time, point]."""

    members: Members
    states: Array
    drifts: Array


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
        raise InputError(
            "has no theory of students who share their examples; "
            "use examples: own, or one of the named rules",
            "rule",
        )
    if brothers.is_optimal and brothers.count == math.inf:
        raise InputError(
            "infinitely many optimal weights are known only for the gradient rule, at a constant "
            "rate; give a finite number of brothers",
            "weights",
        )
    if not ensemble.readout.keeps_members:  # the rest concerns only a majority vote
        return
    if brothers.is_optimal:
        raise InputError(
            "a vote has no optimal weights, since its error changes with them only in jumps; "
            "use averaging: weights",
            "weights",
        )
    if brothers.count < math.inf:
        mend = "use fewer, or averaging: weights"
        limits.require(brothers.count, limits.MEMBERS, "brothers in a vote", mend)
    elif np.any((brothers.ratio != 1) | brothers.is_continuous):
        raise InputError(
            "the limit of a vote is known only for equal brothers who go on for ever; "
            "give a finite number of them, or use averaging: weights",
            "averaging",
        )


@np.errstate(all="ignore")
def members(ensemble: Ensemble) -> Members:
    brothers = ensemble.brothers
    return _path(ensemble, Students(ensemble), brothers.times(), brothers.gaps()).members


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble, weights: Array | None) -> Overlaps:
    """Compute the overlaps. `weights` is None for infinitely many brothers."""
    if weights is not None:
        each = members(ensemble)
        V = combining.combined(ensemble, each, weights)
        return _zero_below_resolution(ensemble, combining.overlaps(ensemble, each, V, weights))
    brothers, students = ensemble.brothers, Students(ensemble)
    start, span = np.broadcast_arrays(*np.atleast_1d(brothers.start, brothers.span))
    # Only the first brother and the last are needed, unless they fill a finite stretch of time.
    ends = _path(ensemble, students, np.array([start, start + span]), span[None])
    V = _late_brothers(ensemble, ends)
    has_moved = (V.log_scale > -math.inf) & (ensemble.eta != 0)  # −∞ means still at the origin
    is_averaged = brothers.is_continuous & (span < math.inf) & has_moved
    if is_averaged.any():
        mean = _time_mean(ensemble, students, ends.states[:, 0], is_averaged)
        V = Combined(*(np.where(is_averaged, new, old) for new, old in zip(mean, V, strict=True)))
    return _zero_below_resolution(ensemble, combining.overlaps(ensemble, ends.members, V, None))


def _zero_below_resolution(ensemble: Ensemble, found: Overlaps) -> Overlaps:
    """Count a student as equal to its teacher where the solver cannot tell them apart."""
    least = 0.0 if ensemble.is_least_squares else solver_setup.NAMED_RESOLUTION
    if isinstance(ensemble.rule, FormulaRule):
        least = solver_setup.FORMULA_RESOLUTION
    if not ensemble.machine.is_linear:  # the error is then proportional to the angle
        return found._replace(error=np.where(found.error < least, 0.0, found.error))
    # A linear student's error is its squared distance |V − A|² from the teacher, plus the noise.
    squared_distance = found.distance
    too_small = np.where(squared_distance < least**2, squared_distance, 0.0)
    return found._replace(distance=squared_distance - too_small, error=found.error - too_small)


def _path(ensemble: Ensemble, students: Students, times: Array, gaps: Array) -> _Path:
    """Integrate the students to these times, as [time, point]."""
    systems = students.learners.of_point
    times, start = times + np.zeros(len(systems)), students.start[:, systems]
    # Least squares ends at the origin if its rate fades but never runs out, however slowly.
    ends_at_origin = ensemble.is_least_squares & ensemble.schedule.fades & (ensemble.eta > 0)
    has_arrived = ends_at_origin & np.isinf(times)
    waits = np.where(has_arrived | students.is_stuck[systems], 0.0, times)
    states, drifts = states_after(waits, systems, students.system)
    if ensemble.is_least_squares:  # m fades just as ξ's memory does, which is known more exactly
        floor = np.where(ensemble.eta < 0, -700.0, -np.inf)  # a mean that diverges must not vanish
        states[MEAN:] = start[MEAN:, None] * np.exp(np.maximum(states[LOG_MEMORY], floor))
    # A student that starts at the origin was given a tiny length, which is no real one.
    is_unmoved = students.starts_at_origin[systems] & (states[LOG_SCALE] == start[LOG_SCALE])
    is_at_origin = is_unmoved | has_arrived
    log_scale = np.where(is_at_origin, -np.inf, states[LOG_SCALE])

    def to_next_brother(variable: int, values: Array) -> Array:
        """Compute a logarithm's change between brothers. After t = inf, it is the drift's."""
        after_infinity = scaled(drifts[variable, :-1], gaps)
        return np.where(np.isinf(times[:-1]), after_infinity, np.diff(values, axis=0))

    def zero_at_origin(values: Array) -> Array:
        return np.where(is_at_origin, 0.0, values)

    unique = states[SCATTER] if ensemble.own_examples else states[UNIQUE]
    found = Members(
        mean_teacher=students.mean_teacher[:, systems],
        origin=students.origin[:, systems],
        log_scale=log_scale,
        growth=to_next_brother(LOG_SCALE, log_scale),
        mean=zero_at_origin(students.on_teachers_axes(states[MEAN:], systems)),
        scatter=zero_at_origin(np.maximum(states[SCATTER], 0)),
        own=zero_at_origin(np.maximum(unique, 0)),
        memory=np.exp(to_next_brother(LOG_MEMORY, states[LOG_MEMORY])),
    )
    return _Path(found, states, drifts)


def _late_brothers(ensemble: Ensemble, first_and_last: _Path) -> Combined:
    """Combine infinitely many brothers, of whom all but a vanishing share are like the last."""
    both = first_and_last.members  # so the index −1 is the last brother
    share_left, is_outweighed = _scatter_left_in_mean(ensemble, first_and_last.drifts[:, -1])
    if is_outweighed.any() and not is_centred(ensemble):
        raise PointError(
            "the student shrinks so fast that the first brothers outweigh all the later ones; "
            "give a finite number of brothers, or start them at t = inf",
            "dt",
            int(is_outweighed.argmax()),
        )
    is_unknown = ensemble.machine.is_linear & (share_left == 0) & (both.log_scale[-1] == math.inf)
    if is_unknown.any():
        raise PointError(
            "the student diverges so slowly that the limit of its brothers' mean is not known; "
            "give a finite number of them",
            "eta",
            int(is_unknown.argmax()),
        )
    return Combined(both.log_scale[-1], both.mean[:, -1], share_left * both.scatter[-1])


def _scatter_left_in_mean(ensemble: Ensemble, drift: Array) -> tuple[Array, Array]:
    """Compute the share of the last brother's ξ·ξ that the mean of infinitely many keeps.

    Also tell where the student shrinks so fast that the early brothers outweigh the late ones.
    """
    brothers, forgetting = ensemble.brothers, -drift[LOG_MEMORY]
    growth = 0.0 if ensemble.readout.keeps_members else drift[LOG_SCALE]  # a vote sees no length
    # Spaced brothers: each one's part in the sum is `ratio` times the next one's.
    ratio = scaled(brothers.ratio, np.exp(-scaled(growth, brothers.spacing)))
    memory = np.exp(-scaled(forgetting, brothers.spacing))
    of_spaced = combining.kept_share(np.minimum(ratio, 1 / ratio), memory)
    # A continuous average in the steady state: the parts fall off with age at the rate `fading`,
    # and the overlap of two ξ at the rate `forgetting`. Integrating over both ages gives the share.
    fading = 1 / brothers.ema_time + growth
    is_steady = brothers.is_continuous & np.isinf(brothers.span)
    share = np.where(is_steady, abs(fading) / (abs(fading) + forgetting), of_spaced)
    is_outweighed = np.where(is_steady, fading <= 0, (ratio > 1) & np.isfinite(brothers.start))
    return share, is_outweighed


def _time_mean(ensemble: Ensemble, students: Students, states: Array, needed: Array) -> Combined:
    """Average the student over the brothers' stretch of time, from `states`, where `needed`."""
    size, learners = len(needed), students.learners.of_point
    start, length = ensemble.brothers.averaged_stretch()
    start, length = np.where(needed, start, 0.0), np.where(needed, length, 0.0)
    decay = np.broadcast_to(1 / ensemble.brothers.ema_time, size)
    # Stretches that differ only in their length are read off one integration.
    first_rows, systems = batches.distinct([learners, start, decay, needed], size)

    def system(number: int) -> System:
        row = first_rows[number]
        return students.summing_system(int(learners[row]), start[row], states[:, row], decay[row])

    reached, _ = states_after(length[None], systems, system)
    student, total = np.split(reached[:, 0], 2)  # the sum's L is measured from the student's
    log_weight = np.log(build_up(decay, length))  # ∫ e^(−decay·age), which makes the sum a mean
    return Combined(
        log_scale=student[LOG_SCALE] + total[LOG_SCALE] - log_weight,
        mean=students.on_teachers_axes(total[MEAN:], learners),
        scatter=np.maximum(total[SCATTER], 0),
    )
