"""The parameters and observables that several models share."""

import math
from typing import Annotated, Any

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import Number, Section, Word, list_of
from ensemble_repro.learning import observables
from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.models.base import Parameter, Point

NON_NEGATIVE = Number(least=0)
TIME = Number(least=0, infinite=True)
COUNT = Number(1, 1e12, whole=True, infinite=True)
BROTHER_COUNT = Number(1, limits.BROTHERS, whole=True, infinite=True)


class Ema(Section):
    """Each brother weighs `ema` times the next, and the weights sum to 1."""

    ema: Annotated[float, Number(0, 1)]


ETA = Parameter("eta", r"\eta", "the learning rate", Number(-1e6, 1e6), required=True)
T = Parameter("t", "t", "the time of the first snapshot, in examples per N", TIME, required=True)
DT = Parameter("dt", r"\Delta t", "the time from one brother to the next", TIME, default=0.0)
SIGMA_B2 = Parameter(
    "sigma_B2", r"\sigma_B^2", "the variance of a teacher's noise", NON_NEGATIVE, default=0.0
)
SIGMA_J2 = Parameter(
    "sigma_J2", r"\sigma_J^2", "the variance of a student's noise", NON_NEGATIVE, default=0.0
)
WEIGHTS = Parameter(
    "weights",
    "",
    "the brothers' weights: uniform, optimal, a list, or {ema: decay}",
    Word(("uniform", "optimal")),
    {"sequence": list_of(NON_NEGATIVE.type), "mapping": Ema},
    default="uniform",
)
AVERAGING = Parameter(
    "averaging",
    "",
    "average the members' outputs, each with its own noise, or their weights, with one noise",
    Word(("outputs", "weights")),
    default="outputs",
)
INPUTS = Parameter(
    "inputs",
    "",
    "the distribution of an input's components; binary is ±1/√N",
    Word(("gaussian", "binary")),
    default="gaussian",
)
N = Parameter(
    "N",
    "N",
    "the dimension of the inputs",
    Number(2, limits.DIMENSION, whole=True, infinite=True),
    default=math.inf,
)

ONE_TEACHER_OBSERVABLES = {
    "eps_g": (r"\epsilon_g", observables.GENERALIZATION_ERROR),
    "R": ("R", observables.COSINE_TO_TRUTH),
    "l": ("l", observables.LENGTH),
    "q": ("q", observables.COSINE_OF_MEMBERS),
}


def shared_fields(point: Point) -> dict[str, Any]:
    """The fields of an `Ensemble` that every model fills in the same way."""
    return {
        "eta": point["eta"],
        "student_noise": point["sigma_J2"],
        "averaging": point["averaging"],
        "inputs": point["inputs"],
        "N": point["N"],
    }


def brothers(point: Point, count_name: str) -> Brothers:
    weighting = point["weights"]
    if weighting == "uniform":
        weighting = 1.0
    elif isinstance(weighting, Ema):
        weighting = weighting.ema
    if times := point.get("times"):
        return Brothers(times[0], len(times), listed=times, weighting=weighting)
    return Brothers(point["t"], point[count_name], point["dt"], weighting=weighting)
