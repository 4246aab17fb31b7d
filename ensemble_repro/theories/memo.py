"""Costly answers that the table, the planner and the checks each ask for are worked out once."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import lru_cache, wraps
from typing import Any

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.ensemble import Ensemble

MOST_ANSWERS = 128


@dataclass(frozen=True)
class _Question:
    contents: Any
    ensemble: Ensemble = field(compare=False)


def remembered(function: Callable[[Ensemble], Array]) -> Callable[[Ensemble], Array]:
    """A batch holds arrays, and so is looked up by its contents. Answers must not be changed."""
    kept = lru_cache(MOST_ANSWERS)(lambda question: function(question.ensemble))
    return wraps(function)(lambda ensemble: kept(_Question(_contents(ensemble), ensemble)))


def _contents(batch: Any) -> Any:
    if is_dataclass(batch):
        return type(batch), *(_contents(getattr(batch, each.name)) for each in fields(batch))
    return (batch.shape, batch.tobytes()) if isinstance(batch, np.ndarray) else batch
