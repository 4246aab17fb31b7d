"""K students who see the same examples, combined at one time: the conventional ensemble."""

from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.models import common
from ensemble_repro.models.base import Model, Parameter, Point

K = Parameter("K", "K", "the number of students", common.COUNT, default=1)


def build(point: Point) -> Ensemble:
    return Ensemble(
        teachers=Teachers(noise=point["sigma_B2"]),
        brothers=Brothers(point["t"]),
        students=point["K"],
        target_noise=point["sigma_B2"],
        **common.shared_fields(point),
    )


MODEL = Model(
    "space-domain",
    (
        common.ETA,
        common.T,
        K,
        common.SIGMA_B2,
        common.SIGMA_J2,
        common.AVERAGING,
        common.INPUTS,
        common.N,
    ),
    common.ONE_TEACHER_OBSERVABLES,
    build,
)
