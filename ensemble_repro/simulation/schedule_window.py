"""Handing a schedule's factors on η to compiled code, one window (a block of steps) at a time."""

import ctypes
from functools import lru_cache

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.schedules import Schedule

# Few enough that a window's factors stay in the processor's cache.
WINDOW_STEPS = 2**14
CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int64)


class ScheduleWindow:
    """Compiled code calls `callback` with a window's number, and then reads `factors`.

    ctypes drops whatever a callback raises. So a failure is kept here, and `number` stays as it
    was, from which the compiled code knows to stop.
    """

    def __init__(self, schedule: Schedule, steps_per_time: float) -> None:
        self.factors = factors = np.ones(WINDOW_STEPS)
        self.number = number = np.full(1, -1)
        self.failures: list[BaseException] = []
        failures = self.failures  # the callback must not hold `self`, or neither is freed at once

        def load(wanted: int) -> None:
            try:
                factors[:] = _factors(schedule, steps_per_time, wanted)
                number[0] = wanted
            except BaseException as failure:
                failures.append(failure)

        self.callback = CALLBACK(load)


@lru_cache(maxsize=128)
def _factors(schedule: Schedule, steps_per_time: float, window: int) -> Array:
    steps = np.arange(window * WINDOW_STEPS, (window + 1) * WINDOW_STEPS)
    return schedule.factor(steps / steps_per_time)
