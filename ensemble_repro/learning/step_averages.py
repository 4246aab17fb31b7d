"""The average of a student over every step up to t_end, described without listing the steps."""

from typing import NamedTuple

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.batches import per_point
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
    """Take a brother after each step. The one i steps before the last weighs e^(−rate·i)/total."""
    brothers, steps_per_time = ensemble.brothers, ensemble.steps_per_time
    first = per_point(nearest_step(brothers.start * steps_per_time), size)
    last = per_point(nearest_step(brothers.end * steps_per_time), size)
    if brothers.skips_untrained:  # the student at step 0 is left out, unless there is no other
        first = np.minimum(1, last)
    count = np.where(np.isinf(last), np.inf, last - first + 1)
    rate = per_point(brothers.forgetting_per_step(steps_per_time), size)
    total, total_of_squares = _geometric_sum(rate, count), _geometric_sum(2 * rate, count)
    squared_weights = np.where(np.isinf(total), 0.0, total_of_squares / total**2)
    ratio, last_weight = np.exp(-rate), 1 / total
    return StepAverage(first, last, ratio, last_weight, squared_weights)


def _geometric_sum(rate: Array, count: Array) -> Array:
    """Sum e^(−rate·i) over i < count, which is (1 − e^(−rate·count))/(1 − e^(−rate))."""
    return np.where(rate == 0, count, np.expm1(-rate * count) / np.expm1(-rate))
