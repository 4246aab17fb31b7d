"""The parameters that say when a student's snapshots are taken, and what each weighs."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import ListOf, Number, Section
from ensemble_repro.learning.brothers import Brothers, ending_at
from ensemble_repro.models.base import Idle, Parameter, Point
from ensemble_repro.models.common import AVERAGING, NON_NEGATIVE

TIME = Number(least=0, infinite=True)
BROTHER_COUNT = Number(1, limits.BROTHERS, whole=True, infinite=True)
ONE_BROTHER = Idle(lambda each: each.brothers.count == 1, "there is only one brother")


@dataclass(frozen=True)
class Ema(Section):
    """Each brother weighs `ema` times the next, and the weights sum to 1."""

    ema: float


T = Parameter(
    "t",
    "t",
    "the time of the first snapshot, in examples per N",
    TIME,
    required=True,
    is_time=True,
    idle=Idle(ONE_BROTHER.where, "a lone snapshot is taken at t_end", beside="t_end"),
)
DT = Parameter(
    "dt",
    r"\Delta t",
    "the time from one brother to the next",
    TIME,
    default=0.0,
    idle=ONE_BROTHER,
    is_time=True,
)
T_END = Parameter(
    "t_end",
    r"t_\mathrm{end}",
    "the time of the last snapshot",
    TIME,
    frees=("t", "dt"),
    is_time=True,
)
WEIGHTS = Parameter(
    "weights",
    "",
    "the brothers' weights: uniform, optimal, a list, or {ema: decay}",
    words=("uniform", "optimal"),
    listed=ListOf(NON_NEGATIVE),
    takes_ema=True,
    default="uniform",
    idle=Idle(
        lambda each: (
            ONE_BROTHER.where(each) and not isinstance(each.brothers.weighting, str | tuple)
        ),
        ONE_BROTHER.reason,
    ),
)
EMA_TIME = Parameter(
    "ema_time",
    r"\tau_\mathrm{EMA}",
    "the time constant of an exponential average over the brothers",
    Number(least=1e-12, infinite=True),
    default=math.inf,
    is_time=True,
    idle=ONE_BROTHER,
)
BROTHERS = Parameter(
    "brothers",
    r"\mathrm{brothers}",
    "the number of snapshots of the student that are combined",
    BROTHER_COUNT,
    default=1,
    counts="brothers",
)

COMBINING = WEIGHTS, EMA_TIME, AVERAGING


def brothers(point: Point, count: float) -> Brothers:
    """Place so many brothers at the times that the points give, with their weights."""
    # `Brothers` takes "optimal" or a list as it is, and otherwise each weight's ratio to the next.
    weighting = point.get("weights", "uniform")
    if isinstance(weighting, np.ndarray):  # an Ema for each point
        weighting = np.array([each.ema for each in weighting])
    elif isinstance(weighting, Ema):
        weighting = weighting.ema
    elif weighting == "uniform":
        weighting = 1.0
    spaced = _spaced(point, count)
    return replace(spaced, weighting=weighting, ema_time=point.get("ema_time", math.inf))


def latest_parameter(point: Point, brothers: Brothers) -> str:
    """Name the parameter that does most to make the last brother late, for a message."""
    if brothers.listed:
        return "times"
    if "t_end" in point:
        return "t_end"
    is_mostly_spacing = np.max(brothers.end) > 2 * np.max(brothers.start)  # (K − 1)·dt > t
    return "dt" if is_mostly_spacing else "t"


def _spaced(point: Point, count: float) -> Brothers:
    """Place the brothers at the listed `times`, or up to t_end, or from t in steps of dt."""
    if times := point.get("times"):
        return Brothers(times[0], len(times), listed=times)
    if "t_end" in point:
        return ending_at(point["t_end"], count, point.get("t"), point.get("dt"))
    return Brothers(point["t"], count, point.get("dt", 0.0) if count > 1 else 0.0)
