"""Two numbers through which another thread watches compiled code, and stops it."""

import numpy as np

from ensemble_repro.kinds.numeric import Array

STEPS_TAKEN, SHOULD_STOP = 0, 1


def new_status() -> Array:
    return np.zeros(2, dtype=np.int64)
