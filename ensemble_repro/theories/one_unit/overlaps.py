"""The theory at N = ∞ of one-unit students, under any rule and any schedule.

One integration serves every time and every brother.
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
from ensemble_repro.theories.one_unit.equations import LOG_MEMORY, LOG_SCALE, MEAN, OWN, SCATTER
from ensemble_repro.theories.one_unit.solver_setup import Students, is_centred, resolution
from ensemble_repro.theories.relaxation import build_up, scaled
from ensemble_repro.theories.typed_rule import integrand


class _Path(NamedTuple):
    """The student at some times, as members and as [variable, time, point]."""

    members: Members
    states: Array
    drifts: Array  # what is left of the rates where the time is infinite


def check(ensemble: Ensemble) -> None:
    rule, brothers, teachers = ensemble.rule, ensemble.brothers, ensemble.teachers
    if isinstance(rule, FormulaRule):
        integrand.check(ensemble, rule)
    if not (teachers.are_alike or ensemble.is_least_squares):
        what = "unequal teachers under any rule but the gradient rule"
        limits.require(teachers.size, limits.UNEQUAL_TEACHERS, what, "use fewer", "K")
    if np.any(ensemble.students > 1) and not (ensemble.own_examples or rule.disagreement):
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
    if not ensemble.readout.keeps_members:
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
        return _resolved(ensemble, combining.overlaps(ensemble, each, V, weights))
    brothers, students = ensemble.brothers, Students(ensemble)
    start, span = np.broadcast_arrays(*np.atleast_1d(brothers.start, brothers.span))
    ends = _path(ensemble, students, np.array([start, start + span]), span[None])
    V = _late_brothers(ensemble, ends)
    # A student that is still at the origin at the end never left it.
    has_moved = (V.log_scale > -math.inf) & (ensemble.eta != 0)
    has_window = brothers.is_continuous & (span < math.inf) & has_moved
    if has_window.any():
        mean = _mean_over_window(ensemble, students, ends.states[:, 0], has_window)
        V = Combined(*(np.where(has_window, new, old) for new, old in zip(mean, V, strict=True)))
    return _resolved(ensemble, combining.overlaps(ensemble, ends.members, V, None))


def _resolved(ensemble: Ensemble, found: Overlaps) -> Overlaps:
    """Give an error as 0 where the student is nearer to its teacher than the solver can tell."""
    least = resolution(ensemble)
    if not ensemble.machine.is_linear:
        return found._replace(error=np.where(found.error < least, 0.0, found.error))
    lost = np.where(found.distance < least**2, found.distance, 0.0)
    return found._replace(distance=found.distance - lost, error=found.error - lost)


def _path(ensemble: Ensemble, students: Students, times: Array, gaps: Array) -> _Path:
    """Integrate the students to these times, as [time, point]."""
    systems = students.learners.of_point
    times, start = times + np.zeros(len(systems)), students.start[:, systems]
    # Least squares ends at the origin if its rate fades but never runs out, however slowly.
    arrives = ensemble.is_least_squares & ensemble.schedule.fades & (ensemble.eta > 0)
    has_arrived = arrives & np.isinf(times)
    waits = np.where(has_arrived | students.is_stuck[systems], 0.0, times)
    states, drifts = states_after(waits, systems, students.system)
    if ensemble.is_least_squares:  # its m only fades, and so keeps its digits beside a large ξ
        least = np.where(ensemble.eta < 0, -700.0, -np.inf)  # a mean that diverges must not vanish
        states[MEAN:] = start[MEAN:, None] * np.exp(np.maximum(states[LOG_MEMORY], least))
    # A student that starts at the origin was given a tiny length, which is no real one.
    is_unmoved = students.is_empty[systems] & (states[LOG_SCALE] == start[LOG_SCALE])
    is_at_origin = is_unmoved | has_arrived
    log_scale = np.where(is_at_origin, -np.inf, states[LOG_SCALE])

    def to_next_brother(variable: int, values: Array) -> Array:
        """Compute a logarithm's change between brothers. After t = inf, it is the drift's."""
        after_infinity = scaled(drifts[variable, :-1], gaps)
        return np.where(np.isinf(times[:-1]), after_infinity, np.diff(values, axis=0))

    def away_from_origin(values: Array) -> Array:
        return np.where(is_at_origin, 0.0, values)

    own = states[SCATTER] if ensemble.own_examples else states[OWN]
    found = Members(
        mean_teacher=students.mean_teacher[:, systems],
        origin=students.origin[:, systems],
        log_scale=log_scale,
        growth=to_next_brother(LOG_SCALE, log_scale),
        mean=away_from_origin(students.on_teachers_axes(states[MEAN:], systems)),
        scatter=away_from_origin(np.maximum(states[SCATTER], 0)),
        own=away_from_origin(np.maximum(own, 0)),
        memory=np.exp(to_next_brother(LOG_MEMORY, states[LOG_MEMORY])),
    )
    return _Path(found, states, drifts)


def _late_brothers(ensemble: Ensemble, ends: _Path) -> Combined:
    """Combine infinitely many brothers, of whom all but a vanishing share are like the last."""
    last = ends.members
    kept, is_outweighed = _kept_scatter(ensemble, ends.drifts[:, -1])
    if is_outweighed.any() and not is_centred(ensemble):
        raise PointError(
            "the student shrinks so fast that the first brothers outweigh all the later ones; "
            "give a finite number of brothers, or start them at t = inf",
            "dt",
            int(is_outweighed.argmax()),
        )
    is_unknown = ensemble.machine.is_linear & (kept == 0) & (last.log_scale[-1] == math.inf)
    if is_unknown.any():
        raise PointError(
            "the student diverges so slowly that the limit of its brothers' mean is not known; "
            "give a finite number of them",
            "eta",
            int(is_unknown.argmax()),
        )
    return Combined(last.log_scale[-1], last.mean[:, -1], kept * last.scatter[-1])


def _kept_scatter(ensemble: Ensemble, drift: Array) -> tuple[Array, Array]:
    """Compute the share of the last brother's ξ·ξ that the mean of endless brothers keeps.

    Also tell where the student shrinks so fast that the early brothers outweigh the late ones.
    """
    brothers, forgetting = ensemble.brothers, -drift[LOG_MEMORY]
    growth = 0.0 if ensemble.readout.keeps_members else drift[LOG_SCALE]  # a vote sees no length
    # Spaced brothers: each one's part in the sum is `ratio` times the next one's.
    ratio = scaled(brothers.ratio, np.exp(-scaled(growth, brothers.spacing)))
    memory = np.exp(-scaled(forgetting, brothers.spacing))
    of_spaced = combining.kept_share(np.minimum(ratio, 1 / ratio), memory)
    # A continuous average in the steady state: the parts fall off with age at the rate `fading`.
    fading = 1 / brothers.ema_time + growth
    is_steady = brothers.is_continuous & np.isinf(brothers.span)
    kept = np.where(is_steady, abs(fading) / (abs(fading) + forgetting), of_spaced)
    return kept, np.where(is_steady, fading <= 0, (ratio > 1) & np.isfinite(brothers.start))


def _mean_over_window(
    ensemble: Ensemble, students: Students, states: Array, has_window: Array
) -> Combined:
    """Average the student over time (Polyak and Ruppert), from where each window starts."""
    size, learners = len(has_window), students.learners.of_point
    start, length = ensemble.brothers.averaged_stretch()
    start, length = np.where(has_window, start, 0.0), np.where(has_window, length, 0.0)
    decay = np.broadcast_to(1 / ensemble.brothers.ema_time, size)
    # Windows that differ only in their length are read off one integration.
    first_rows, systems = batches.distinct([learners, start, decay, has_window], size)

    def system(number: int) -> System:
        row = first_rows[number]
        return students.summing_system(int(learners[row]), start[row], states[:, row], decay[row])

    reached, _ = states_after(length[None], systems, system)
    student, total = np.split(reached[:, 0], 2)
    log_weight = np.log(build_up(decay, length))  # of the whole window, which makes the sum a mean
    return Combined(
        log_scale=student[LOG_SCALE] + total[LOG_SCALE] - log_weight,
        mean=students.on_teachers_axes(total[MEAN:], learners),
        scatter=np.maximum(total[SCATTER], 0),
    )
