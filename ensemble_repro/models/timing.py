"""The parameters that say when a student's snapshots are taken, and what each weighs."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import ListOf, Number, Section
from ensemble_repro.learning.brothers import Brothers, ending_at
from ensemble_repro.models.base import Idle, Parameter, Point, choice

TIME = Number(least=0, infinite=True)
BROTHER_COUNT = Number(1, limits.BROTHERS, whole=True, infinite=True)
ONE_BROTHER = Idle(lambda each: each.brothers.count == 1, "there is only one brother")


@dataclass(frozen=True)
class Ema(Section):
    """Each brother weighs `ema` times the next, and the weights sum to 1."""

    ema: float


_time = partial(Parameter, number=TIME, is_time=True)
T = _time(
    "t",
    "t",
    "the time of the first snapshot, in examples per N",
    required=True,
    idle=Idle(ONE_BROTHER.where, "a lone snapshot is taken at t_end", beside="t_end"),
)
DT = _time(
    "dt", r"\Delta t", "the time from one brother to the next", default=0.0, idle=ONE_BROTHER
)
T_END = _time("t_end", r"t_\mathrm{end}", "the time of the last snapshot", frees=("t", "dt"))
EMA_TIME = _time(
    "ema_time",
    r"\tau_\mathrm{EMA}",
    "the time constant of an exponential average over the brothers",
    number=Number(least=1e-12, infinite=True),
    default=math.inf,
    idle=ONE_BROTHER,
)
WEIGHTS = choice(
    "weights",
    "the brothers' weights: uniform, optimal, a list, or {ema: decay}",
    ("uniform", "optimal"),
    listed=ListOf(Number(least=0)),
    takes_ema=True,
    idle=Idle(  # a list, or the optimal weight, can still scale a lone brother
        lambda each: (
            ONE_BROTHER.where(each) and not isinstance(each.brothers.weighting, str | tuple)
        ),
        ONE_BROTHER.reason,
    ),
)
BROTHERS = Parameter(
    "brothers",
    r"\mathrm{brothers}",
    "the number of snapshots of the student that are combined",
    BROTHER_COUNT,
    default=1,
    counts="brothers",
)


def brothers(point: Point, count: float) -> Brothers:
    """Place the brothers at the listed `times`, or up to t_end, or from t in steps of dt."""
    if times := point.get("times"):
        placed = Brothers(start=times[0], count=len(times), listed=times)
    elif "t_end" in point:
        placed = ending_at(point["t_end"], count, start=point.get("t"), spacing=point.get("dt"))
    else:
        placed = Brothers(point["t"], count, spacing=point.get("dt", 0.0) if count > 1 else 0.0)
    weighting = _weighting(point.get("weights", "uniform"))
    return replace(placed, weighting=weighting, ema_time=point.get("ema_time", math.inf))


def _weighting(weights: Any) -> Any:
    """Turn "uniform" or {ema: …} into each weight's ratio to the next. Leave other values alone."""
    if isinstance(weights, np.ndarray):  # an Ema for each point
        return np.array([each.ema for each in weights])
    if isinstance(weights, Ema):
        return weights.ema
    return 1.0 if weights == "uniform" else weights


def latest_parameter(point: Point, brothers: Brothers) -> str:
    """Name the parameter that does most to make the last brother late, for a message."""
    if brothers.listed:
        return "times"
    if "t_end" in point:
        return "t_end"
    is_mostly_spacing = np.max(brothers.end) > 2 * np.max(brothers.start)  # (K − 1)·dt > t
    return "dt" if is_mostly_spacing else "t"
