"""Linear regression on inputs with a spectrum, in mini-batches: `time-domain` made realistic."""

from dataclasses import replace

from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import ListOf, Number
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import GENERALIZATION_ERROR
from ensemble_repro.learning.rules import gradient
from ensemble_repro.learning.spectra import Spectra
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.models import common, one_teacher
from ensemble_repro.models.base import Model, Parameter, Point

N = Parameter(
    "N",
    "N",
    "the dimension of the inputs, at which the curve is the exact mean",
    Number(2, limits.SPECTRUM_DIMENSION, whole=True),
    required=True,
)
SPECTRUM = Parameter(
    "spectrum",
    r"\mathrm{spectrum}",
    "the exponent a of the inputs' variances, which fall as k^(−a); or a list of N variances",
    Number(-20, 20),
    ListOf(Number()),  # `Spectra` judges a negative entry
    default=0.0,
    lists_components=True,
)
TEACHER_SPECTRUM = replace(
    SPECTRUM,
    name="teacher_spectrum",
    symbol=r"\mathrm{teacher\ spectrum}",
    meaning="the exponent b of the teacher's squares, which fall as k^(−b); or a list of N squares",
)
BATCH = Parameter(
    "batch",
    r"\mathrm{batch}",
    "the size of a mini-batch: a step is the mean of so many examples' steps",
    Number(1, limits.BATCH_SIZE, whole=True),
    default=1,
)
MOMENTUM = Parameter(
    "momentum",
    r"\beta",
    "the share of its velocity that the student keeps from step to step, as in torch.optim.SGD",
    Number(0, 0.999999),
    default=0.0,
)
SCHEDULE = replace(common.SCHEDULE, words=("constant", "power", "linear", "cosine"))


def build(point: Point) -> Ensemble:
    """Make the ensemble for a batch of parameter values: gradient descent on Gaussian inputs."""
    return common.ensemble(
        {**point, "inputs": "gaussian"},
        teachers=Teachers(noise=point["sigma_B2"]),
        brother_count=point.get("K", 1),
        rule=gradient.RULE,
        spectra=Spectra(point["spectrum"], point["teacher_spectrum"]),
        batch_size=point["batch"],
        momentum=point["momentum"],
    )


SHARED = common.shared(SCHEDULE, without=(common.INPUTS, common.RULE, common.OUTPUT))
MODEL = Model(
    "regression",
    (*one_teacher.IN_TIME, *SHARED, SPECTRUM, TEACHER_SPECTRUM, BATCH, MOMENTUM, N),
    {"eps_g": GENERALIZATION_ERROR},
    build,
    "time-domain on inputs with a power-law spectrum, in mini-batches, at a finite N",
    engine="direct",
)
