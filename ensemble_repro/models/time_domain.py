"""One student, combined with itself at K times (Miyoshi, Uezu and Okada, cond-mat/0605176)."""

from ensemble_repro.kinds.typed import list_of
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.models import common
from ensemble_repro.models.base import Model, Parameter, Point

K = Parameter(
    "K", "K", "the number of brothers", common.BROTHER_COUNT, default=1, counts="brothers"
)
TIMES = Parameter(
    "times",
    "t_k",
    "each brother's time, in place of t, K and dt",
    None,
    {"sequence": list_of(common.TIME.type)},
    replaces=("t", "K", "dt"),
)


def build(point: Point) -> Ensemble:
    # The teacher is also the truth, so its noise is in the test error too (T Eq. 15).
    return Ensemble(
        teachers=Teachers(noise=point["sigma_B2"]),
        brothers=common.brothers(point, "K"),
        target_noise=point["sigma_B2"],
        **common.shared_fields(point),
    )


MODEL = Model(
    "time-domain",
    (
        common.ETA,
        common.T,
        K,
        common.DT,
        TIMES,
        common.SIGMA_B2,
        common.SIGMA_J2,
        common.WEIGHTS,
        common.AVERAGING,
        common.INPUTS,
        common.N,
    ),
    common.ONE_TEACHER_OBSERVABLES,
    build,
)
