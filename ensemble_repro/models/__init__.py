"""The models. Each is one file that turns a paper's parameters into an `Ensemble`."""

from ensemble_repro.kinds.typed import Word
from ensemble_repro.models import either_domain, ensemble_teachers, space_domain, time_domain
from ensemble_repro.models.base import Model, Parameter, Point

__all__ = ["MODELS", "MODEL_NAME", "Model", "Parameter", "Point"]

MODELS: dict[str, Model] = {
    each.MODEL.name: each.MODEL
    for each in (time_domain, ensemble_teachers, space_domain, either_domain)
}
MODEL_NAME = Word(tuple(MODELS))
