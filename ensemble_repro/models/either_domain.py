"""The time domain or the space domain as a parameter, so that one figure can show both."""

from dataclasses import replace

from ensemble_repro.kinds.typed import Word
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.models import common, space_domain, time_domain
from ensemble_repro.models.base import Model, Parameter, Point

DOMAIN = Parameter(
    "domain",
    "",
    "time, for K brothers, or space, for K students",
    Word(("time", "space")),
    required=True,
)


def build(point: Point) -> Ensemble:
    if point["domain"] == "time":
        return time_domain.build({**point, "weights": "uniform"})
    return space_domain.build(point)


MODEL = Model(
    "either-domain",
    (
        DOMAIN,
        common.ETA,
        common.T,
        replace(time_domain.K, meaning="the number of brothers or students"),
        common.DT,
        common.SIGMA_B2,
        common.SIGMA_J2,
        common.AVERAGING,
        common.INPUTS,
        common.N,
    ),
    common.ONE_TEACHER_OBSERVABLES,
    build,
)
