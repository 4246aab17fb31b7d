"""The average of a student over every step up to t_end, described without listing the steps."""

from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.brothers import nearest_step
from ensemble_repro.learning.ensemble import Ensemble


class StepAverage(NamedTuple):
    """Each array is over the points. The weights sum to 1."""

    first: Array  # the steps of the first and the last brother
    last: Array
    ratio: Array  # of each brother's weight to the next one's
    last_weight: Array
    squared_weights: Array  # ΣC_k²


@np.errstate(all="ignore")
def step_average(ensemble: Ensemble, size: int) -> StepAverage:
    """Describe infinitely many brothers up to t_end as one after each step, for `size` points."""
    brothers, steps_per_time, zeros = ensemble.brothers, ensemble.steps_per_time, np.zeros(size)
    first = nearest_step(brothers.start * steps_per_time) + zeros
    last = nearest_step(brothers.end * steps_per_time) + zeros
    if brothers.skips_untrained:  # the student at step 0 is left out, unless there is no other
        first = np.minimum(1, last)
    count = np.where(np.isinf(last), np.inf, last - first + 1)
    # Each step back multiplies the weight by e^(−forgetting), from `ema_time` or from {ema: d}.
    forgetting = 1 / (brothers.ema_time * steps_per_time) - np.log(brothers.ratio) + zeros
    total, of_squares = _geometric_sum(forgetting, count), _geometric_sum(2 * forgetting, count)
    squared_weights = np.where(np.isinf(total), 0.0, of_squares / total**2)
    return StepAverage(first, last, np.exp(-forgetting), 1 / total, squared_weights)


def _geometric_sum(rate: Array, count: Array) -> Array:
    """Sum e^(−rate·i) over i < count."""
    return np.where(rate == 0, count, np.expm1(-rate * count) / np.expm1(-rate))
