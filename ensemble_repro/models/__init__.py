"""The models. Each turns a paper's parameters into an `Ensemble`."""

from ensemble_repro.kinds.typed import Word
from ensemble_repro.models import committee, ensemble_teachers, one_teacher, regression
from ensemble_repro.models.base import Model, Parameter, Point
from ensemble_repro.models.points import Points

__all__ = ["MODELS", "MODEL_NAME", "Model", "Parameter", "Point", "Points"]

MODELS: dict[str, Model] = {
    model.name: model
    for model in (
        one_teacher.TIME_DOMAIN,
        ensemble_teachers.MODEL,
        one_teacher.SPACE_DOMAIN,
        one_teacher.EITHER_DOMAIN,
        committee.MODEL,
        regression.MODEL,
    )
}
MODEL_NAME = Word(tuple(MODELS), {name: model.meaning for name, model in MODELS.items()})
