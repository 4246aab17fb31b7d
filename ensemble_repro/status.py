"""Two numbers through which another thread watches a task, and stops it."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar, copy_context

import numpy as np

from ensemble_repro.kinds.numeric import Array

STEPS_TAKEN, SHOULD_STOP = 0, 1
# The theories have no steps in common, so each counts this many for a whole calculation.
THEORY_STEPS = 2**30

_current: ContextVar[Array | None] = ContextVar("status", default=None)


def new_status() -> Array:
    """Make a status: an array with the places STEPS_TAKEN and SHOULD_STOP."""
    return np.zeros(2, dtype=np.int64)


def call_watched(function: Callable[[], Array], status: Array) -> Array:
    """Call a function of the theory, whose `advance` then reports to this status."""
    context = copy_context()
    context.run(_current.set, status)
    return context.run(function)


def current_status() -> Array:
    """Return the status of this thread's task, or outside a task one that nothing watches."""
    status = _current.get()
    return new_status() if status is None else status


def advance(share: float) -> None:
    """Report that a further share (0 to 1) of a calculation is done. Raise if it should stop."""
    status = current_status()
    if status[SHOULD_STOP]:
        raise CancelledError
    status[STEPS_TAKEN] += share * THEORY_STEPS
