"""A student of K imperfect teachers (Miyoshi and Okada, physics/0601162), and its brothers."""

from dataclasses import replace

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.typed import ListOf
from ensemble_repro.learning import observables
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.models import common, timing
from ensemble_repro.models.base import Idle, Model, Parameter, Point, choice
from ensemble_repro.models.common import COSINE, NON_NEGATIVE

ONE_TEACHER = Idle(lambda each: each.teachers.count == 1, "there is only one teacher")

K = Parameter("K", "K", "the number of teachers", common.COUNT, required=True, counts="teachers")
R_B = Parameter(
    "R_B",
    "R_B",
    "each teacher's cosine to the true teacher: a number, or a list",
    COSINE,
    ListOf(COSINE),
    required=True,
    teacher_axes=1,
)
Q = Parameter(
    "q",
    "q",
    "the cosine between teachers: a number, a matrix, or independent for R_Bk·R_Bk′",
    COSINE,
    ListOf(ListOf(COSINE)),
    words=("independent",),
    teacher_axes=2,
    idle=ONE_TEACHER,
)
SIGMA_A2 = Parameter(
    "sigma_A2", r"\sigma_A^2", "the variance of the true teacher's noise", NON_NEGATIVE, default=0.0
)
SIGMA_B2 = replace(common.SIGMA_B2, listed=ListOf(NON_NEGATIVE), teacher_axes=1)
ORDER = choice("order", "which teacher gives each example", ("in-turn", "random"), idle=ONE_TEACHER)
TEACHERS = choice(
    "teachers",
    "teachers with exactly these overlaps, or the paper's B_ki = ±A_i",
    ("exact", "sign-flip"),
)
IN_PAPER = K, R_B, Q, SIGMA_A2, SIGMA_B2, common.SIGMA_J2, ORDER, TEACHERS


def build(point: Point) -> Ensemble:
    """Make the ensemble for a batch of parameter values. A single teacher needs no q."""
    if "q" not in point and np.any(point["K"] > 1):
        raise InputError(f"is missing; give {Q.meaning}", "q")
    teachers = Teachers(
        count=point["K"],
        R=point["R_B"],
        q=point.get("q", 1.0),
        noise=point["sigma_B2"],
        order=point["order"],
        construction=point["teachers"],
    )
    return common.ensemble(point, teachers, point["brothers"], target_noise=point["sigma_A2"])


MODEL = Model(
    "ensemble-teachers",
    (common.ETA, timing.T, *IN_PAPER, timing.BROTHERS, timing.DT, *common.shared(), common.N),
    {
        "eps_g": observables.GENERALIZATION_ERROR,
        "R_J": observables.COSINE_TO_TRUTH,
        "l": observables.LENGTH,
        "R_BJ": observables.COSINE_TO_TEACHERS,
        "eps_B": observables.TEACHER_ERROR,
    },
    build,
    "a student of K imperfect teachers, tested against the true one",
    own_symbols={"eps_g": r"\epsilon_{Jg}", "R_BJ": "R_{BJ}", "eps_B": r"\epsilon_{Bg}"},
)
