"""Two numbers through which another thread watches a task, and stops it."""

from concurrent.futures import CancelledError
from contextvars import ContextVar

import numpy as np

from ensemble_repro.kinds.numeric import Array

STEPS_TAKEN, SHOULD_STOP = 0, 1
# The theories have no steps in common, so each counts this many for a whole calculation.
THEORY_STEPS = 2**30


def new_status() -> Array:
    """Make a status: an array of two numbers, at the indices STEPS_TAKEN and SHOULD_STOP."""
    return np.zeros(2, dtype=np.int64)


# That of this thread's task. Outside a task, it is one that nothing watches.
current_status = ContextVar("status", default=new_status())  # noqa: B039


def advance(share: float) -> None:
    """Report that a further share (0 to 1) of a calculation is done. Raise if it should stop."""
    status = current_status.get()
    if status[SHOULD_STOP]:
        raise CancelledError
    status[STEPS_TAKEN] += share * THEORY_STEPS
