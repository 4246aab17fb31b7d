"""Ensembles of one teacher's students (Miyoshi, Uezu and Okada, cond-mat/0605176).

In time, one student is combined with itself at K times. In space, K students are combined at one.
"""

from dataclasses import replace
from functools import partial

from ensemble_repro.kinds.typed import ListOf
from ensemble_repro.learning import observables
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.models import common, timing
from ensemble_repro.models.base import Idle, Model, Parameter, Point, choice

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
K_EITHER = replace(K_BROTHERS, meaning="the number of brothers or students")
TIMES = Parameter(
    "times",
    "t_k",
    "each brother's time, in place of t, K, dt and t_end",
    listed=ListOf(timing.TIME),
    replaces=("t", "K", "dt", "t_end"),
)
EXAMPLES = choice(
    "examples",
    "whether the students in space share their inputs and the teacher's noise",
    ("shared", "own"),
    idle=Idle(lambda each: each.students == 1, "there is only one student"),
)
NAMED_OBSERVABLES = {
    "eps_g": observables.GENERALIZATION_ERROR,
    "R": observables.COSINE_TO_TRUTH,
    "l": observables.LENGTH,
    "q": observables.COSINE_OF_MEMBERS,
}


def build(point: Point, domain: str | None) -> Ensemble:
    """Make K brothers in time, or K students in space. If `domain` is None, the point gives it."""
    teacher = Teachers(noise=point["sigma_B2"])
    if (domain or point["domain"]) == "time":
        return common.ensemble(point, teacher, brother_count=point.get("K", 1))
    own = point["examples"] == "own"  # each student draws its own examples
    return common.ensemble(point, teacher, brother_count=1, students=point["K"], own_examples=own)


IN_TIME = common.ETA, timing.T, K_BROTHERS, timing.DT, TIMES, *common.NOISES
# Students in space all weigh the same.
WITHOUT_WEIGHTS = *common.shared(without=(timing.WEIGHTS, timing.EMA_TIME)), EXAMPLES, common.N

TIME_DOMAIN = Model(
    "time-domain",
    (*IN_TIME, *common.shared(), common.N),
    NAMED_OBSERVABLES,
    partial(build, domain="time"),
    "one student of one teacher, combined with itself at K times",
)
SPACE_DOMAIN = Model(
    "space-domain",
    (common.ETA, timing.T, K_STUDENTS, *common.NOISES, *WITHOUT_WEIGHTS),
    NAMED_OBSERVABLES,
    partial(build, domain="space"),
    "K students of one teacher, combined at one time",
)
EITHER_DOMAIN = Model(
    "either-domain",
    (DOMAIN, common.ETA, timing.T, K_EITHER, timing.DT, *common.NOISES, *WITHOUT_WEIGHTS),
    NAMED_OBSERVABLES,
    partial(build, domain=None),
    "time-domain or space-domain, as the parameter domain says, to compare the two",
)
