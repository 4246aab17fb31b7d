"""Remembering the costly answers that the table, the planner and the checks each ask for."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import lru_cache, wraps
from typing import Any

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.batches import Numbers
from ensemble_repro.learning.ensemble import Ensemble

MOST_ANSWERS = 128


@dataclass(frozen=True)
class _Key:
    contents: Any
    ensemble: Ensemble = field(compare=False)


def remembered(function: Callable[[Ensemble], Array]) -> Callable[[Ensemble], Array]:
    """Cache a function of a batch by the batch's contents. Its answers must not be changed."""
    cached = lru_cache(MOST_ANSWERS)(lambda key: function(key.ensemble))
    return wraps(function)(lambda ensemble: cached(_Key(_contents(ensemble), ensemble)))


def _contents(batch: Any) -> Any:
    """Turn a batch into nested tuples, which can be hashed as its arrays cannot."""
    if is_dataclass(batch):
        return type(batch), *(_contents(getattr(batch, each.name)) for each in fields(batch))
    if isinstance(batch, Numbers):
        return tuple(_contents(entry) for entry in batch)
    return (batch.shape, batch.tobytes()) if isinstance(batch, np.ndarray) else batch
