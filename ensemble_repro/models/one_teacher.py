"""Ensembles of one teacher's students (Miyoshi, Uezu and Okada, cond-mat/0605176).

In time, one student is combined with itself at K times. In space, K students are combined at one.
"""

from dataclasses import replace
from functools import partial

from ensemble_repro.kinds.typed import ListOf
from ensemble_repro.learning import observables
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Observable
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.models import common, timing
from ensemble_repro.models.base import Idle, Model, Parameter, Point, Prescribed

DOMAIN = Parameter(
    "domain",
    "",
    "time, for K brothers, or space, for K students",
    words=("time", "space"),
    required=True,
)
K_BROTHERS = Parameter(
    "K", "K", "the number of brothers", timing.BROTHER_COUNT, default=1, counts="brothers"
)
K_STUDENTS = Parameter("K", "K", "the number of students", common.COUNT, default=1)
TIMES = Parameter(
    "times",
    "t_k",
    "each brother's time, in place of t, K, dt and t_end",
    listed=ListOf(timing.TIME),
    replaces=("t", "K", "dt", "t_end"),
)
EXAMPLES = Parameter(
    "examples",
    "",
    "whether the students in space share their inputs and the teacher's noise",
    words=("shared", "own"),
    default="shared",
    idle=Idle(lambda each: each.students == 1, "there is only one student"),
)
NAMED_OBSERVABLES: dict[str, tuple[str, Observable | Prescribed]] = {
    "eps_g": (r"\epsilon_g", observables.GENERALIZATION_ERROR),
    "R": ("R", observables.COSINE_TO_TRUTH),
    "l": ("l", observables.LENGTH),
    "q": ("q", observables.COSINE_OF_MEMBERS),
    **common.RATE_OBSERVABLES,
}


def _build(point: Point, domain: str | None) -> Ensemble:
    """Make the ensemble of K brothers if the domain is time, or of K students if it is space."""
    in_time = (domain or point["domain"]) == "time"
    # The teacher is also the truth, so its noise is in the test error too (T Eq. 15).
    return common.ensemble(
        point,
        Teachers(noise=point["sigma_B2"]),
        timing.brothers(point, point.get("K", 1) if in_time else 1),
        students=1 if in_time else point["K"],
        own_examples=not in_time and point["examples"] == "own",
        target_noise=point["sigma_B2"],
    )


def _model(
    name: str, meaning: str, K: Parameter, domain: str | None, without: tuple[Parameter, ...]
) -> Model:
    """Make a model that lacks some parameters. If `domain` is None, each point gives it."""
    every = (
        DOMAIN,
        common.ETA,
        timing.T,
        K,
        timing.DT,
        TIMES,
        common.SIGMA_B2,
        common.SIGMA_J2,
        *timing.COMBINING,
        common.INPUTS,
        common.RULE,
        common.OUTPUT,
        *common.LEARNING,
        timing.T_END,
        EXAMPLES,
        common.N,
    )
    parameters = tuple(each for each in every if each not in without)
    return Model(name, parameters, NAMED_OBSERVABLES, partial(_build, domain=domain), meaning)


TIME_DOMAIN = _model(
    "time-domain",
    "one student of one teacher, combined with itself at K times",
    K_BROTHERS,
    domain="time",
    without=(DOMAIN, EXAMPLES),
)
SPACE_DOMAIN = _model(
    "space-domain",
    "K students of one teacher, combined at one time",
    K_STUDENTS,
    domain="space",
    without=(DOMAIN, timing.DT, TIMES, timing.WEIGHTS, timing.EMA_TIME),
)
EITHER_DOMAIN = _model(
    "either-domain",
    "time-domain or space-domain, as the parameter domain says, to compare the two",
    replace(K_BROTHERS, meaning="the number of brothers or students"),
    domain=None,
    without=(TIMES, timing.WEIGHTS, timing.EMA_TIME),
)
