"""The theory of any rule under any schedule. One integration serves every time and brother."""

import math

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.theories import members as blending
from ensemble_repro.theories.flow import (
    LARGEST_LOG_SCALE,
    LOG_MEMORY,
    LOG_SCALE,
    MEAN,
    OWN,
    SCATTER,
    Averaged,
    flow_of,
)
from ensemble_repro.theories.integration import Systems, trace
from ensemble_repro.theories.members import Blend, Members
from ensemble_repro.theories.relaxation import scaled


def check(ensemble: Ensemble) -> None:
    rule, brothers, teachers = ensemble.rule, ensemble.brothers, ensemble.teachers
    if not (teachers.are_alike or ensemble.is_least_squares):
        what = "unequal teachers under a sign rule"
        limits.require(teachers.size, limits.UNEQUAL_TEACHERS, what, "use fewer", "K")
    if np.any(ensemble.students > 1) and not (ensemble.own_examples or rule.disagreement):
        raise InputError(
            f"{rule.name} has no theory of students who share examples; use examples: own", "rule"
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
    elif np.any(brothers.ratio != 1) or np.any(brothers.window):
        raise InputError(
            "the limit of a vote is known only for equal brothers who go on for ever; "
            "give a finite number of them, or use averaging: weights",
            "averaging",
        )


@np.errstate(all="ignore")
def members(ensemble: Ensemble) -> Members:
    times = ensemble.brothers.times()
    return _members(ensemble, times, ensemble.brothers.gaps())[0]


@np.errstate(all="ignore")
def overlaps(ensemble: Ensemble) -> Overlaps:
    """For infinitely many brothers."""
    brothers = ensemble.brothers
    window = 0.0 if brothers.window is None else brothers.window
    start, span = np.broadcast_arrays(*np.atleast_1d(brothers.start, brothers.span))
    ends, states, late_rates = _members(ensemble, np.array([start, start + span]), span[None])
    growth, log_memory = (
        scaled(late_rates[each], brothers.spacing) for each in (LOG_SCALE, LOG_MEMORY)
    )
    # Each brother's part in the sum, beside the next one's. In a vote, no length counts.
    ratio = scaled(brothers.ratio, 1.0 if ensemble.readout.keeps_members else np.exp(-growth))
    if not ensemble.is_least_squares and np.any((ratio > 1) & np.isfinite(start)):
        raise InputError(
            "the student shrinks so fast that the first brothers outweigh all the later ones; "
            "give a finite number of brothers, or start them at t = inf",
            "dt",
        )
    kept = blending.kept_share(np.minimum(ratio, 1 / ratio), np.exp(log_memory))
    squared_weights = (1 - brothers.ratio) / (1 + brothers.ratio)
    V = Blend(ends.log_scale[-1], ends.mean[:, -1], kept * ends.scatter[-1], 1.0, squared_weights)
    # A student that is still at the origin at the end of the window never left it.
    is_spread = (window > 0) & (brothers.ratio == 1) & (ends.log_scale[-1] > -math.inf)
    if len(rows := np.flatnonzero(is_spread)):
        V = V._replace(log_scale=V.log_scale.copy(), mean=V.mean.copy())
        averaged = _averaged(batches.take(ensemble, rows), states[:, 0, rows])
        V.log_scale[rows], V.mean[:, rows], V.scatter[rows] = averaged
    return blending.overlaps(ensemble, ends, V, None)


def _members(ensemble: Ensemble, times: Array, gaps: Array) -> tuple[Members, Array, Array]:
    """With the states that they came from, and the rates that are left at t = inf."""
    size, learning = batches.size_of(ensemble), ensemble.learning
    first, owner = batches.distinct(list(batches.arrays_in(learning)), size)
    learning, times = batches.take(learning, first), times + np.zeros(size)
    flow = flow_of(learning)
    start, is_empty, is_stuck = flow.start(len(first))
    # A linear student ends at the origin if its rate fades but never runs out, however slowly.
    arrives = (
        ensemble.is_least_squares & ensemble.schedule.fades & (ensemble.eta > 0) & np.isinf(times)
    )
    systems = Systems(flow_of, learning, start, np.zeros(len(first)))
    states, late_rates = trace(systems, np.where(arrives | is_stuck[owner], 0.0, times), owner)
    if (
        ensemble.is_least_squares
    ):  # its mean only fades, and keeps its digits beside a diverging scatter
        states[MEAN:] = start[MEAN:, None, owner] * np.exp(states[LOG_MEMORY])
    has_moved = states[LOG_SCALE] != start[LOG_SCALE, owner]
    is_there = (has_moved | ~is_empty[owner]) & ~arrives
    log_scale, scatter = np.where(is_there, states[LOG_SCALE], -np.inf), states[SCATTER] * is_there
    growth, log_memory = (
        np.where(np.isinf(times[:-1]), scaled(late_rates[each], gaps), np.diff(logs, axis=0))
        for each, logs in ((LOG_SCALE, log_scale), (LOG_MEMORY, states[LOG_MEMORY]))
    )
    found = Members(
        (flow.mean_teacher + np.zeros(len(first)))[:, owner],
        (flow.origin + np.zeros(len(first)))[:, owner],
        log_scale,
        growth,
        states[MEAN:] * is_there,
        np.maximum(scatter, 0),
        np.maximum(scatter if ensemble.own_examples else states[OWN] * is_there, 0),
        np.exp(log_memory),
    )
    return found, states, late_rates


def _averaged(ensemble: Ensemble, start: Array) -> tuple[Array, Array, Array]:
    """The log scale, m and ξ·ξ of the student's mean over the window, from its state before."""
    size, count = start.shape
    time, window = (
        np.asarray(each) + np.zeros(count)
        for each in (ensemble.brothers.start, ensemble.brothers.window)
    )
    state = np.zeros((2 * size + 3 - MEAN, count))
    state[:size], state[LOG_MEMORY] = start, 0.0
    state[LOG_SCALE] = np.clip(start[LOG_SCALE], -LARGEST_LOG_SCALE, LARGEST_LOG_SCALE)
    state[size] = state[LOG_SCALE]
    first, owner = batches.distinct([time, *batches.arrays_in(ensemble.learning)], count)
    systems = Systems(Averaged, ensemble.learning, state, time).take(first)
    sums = trace(systems, window[None], owner)[0][size:, 0]
    log_total, _, scatter = sums[:3]
    log_scale = log_total - np.log(window) + (start[LOG_SCALE] - state[LOG_SCALE])
    return log_scale, sums[3:], np.maximum(scatter, 0)
