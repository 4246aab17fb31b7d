"""A soft committee machine of K units that learns from one of M (Saad and Solla, 1995)."""

from dataclasses import replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import ListOf, Number
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import BEST_COSINE, GENERALIZATION_ERROR, LENGTH
from ensemble_repro.learning.rules import committee
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.models import common, timing
from ensemble_repro.models.base import Model, Parameter, Point

UNIT_COUNT = Number(1, limits.UNITS, whole=True)
LEAST_COSINE = 1e-10

K = Parameter("K", "K", "the student's number of units", UNIT_COUNT, required=True, counts="units")
M = Parameter("M", "M", "the teacher's number of units", UNIT_COUNT, required=True, counts="units")
R_0 = replace(
    common.R_0,
    meaning="each unit's cosine to its teacher unit at the start: a number, or a list",
    listed=ListOf(common.COSINE),
)


def build(point: Point) -> Ensemble:
    """Make the ensemble for a batch of parameter values, with M orthogonal teacher units."""
    units, teacher_units = int(point["K"]), int(point["M"])
    start_cosine = np.abs(point["R_0"])
    if np.any((start_cosine > 0) & (start_cosine < LEAST_COSINE)):
        raise InputError(f"would be lost in rounding; give 0, or at least {LEAST_COSINE:g}", "R_0")
    # `Teachers` needs cosines to a true teacher A. A committee has none, so its first unit is A.
    cosines = (1.0,) + (0.0,) * (teacher_units - 1)
    teacher = Teachers(
        count=teacher_units,
        R=cosines,
        q=0.0,
        noise=point["sigma_B2"],
        order="together",
        construction="exact",
    )
    return common.ensemble(point, teacher, point["brothers"], committee.RULE, units=units)


SHARED = common.shared(R_0, without=(common.RULE, common.OUTPUT))
MODEL = Model(
    "committee",
    (common.ETA, timing.T, K, M, *common.NOISES, timing.BROTHERS, timing.DT, *SHARED, common.N),
    {"eps_g": GENERALIZATION_ERROR, "R": BEST_COSINE, "l": LENGTH},
    build,
    "a two-layer network of K units that learns from one of M",
)
