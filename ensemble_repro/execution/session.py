"""What the work of one command shares: where it is done, and the theory's answers so far.

Work is asked for in many places, so a session is set for a block of code, and not passed around.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

import loky

from ensemble_repro.errors import InputError
from ensemble_repro.execution.pool import Pool
from ensemble_repro.kinds.numeric import Array


@dataclass(frozen=True)
class Resources:
    """Where the work is done. None of this changes a number."""

    jobs: int | None = None
    scheduler: str | None = None
    cache: bool = True
    progress: Callable[[float], None] | None = None  # is told the share of the work that is done

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, int) and self.jobs > 0):
            raise InputError("needs a whole number of at least 1, or None for all cores", "jobs")

    @property
    def cores(self) -> int:
        return self.jobs or loky.cpu_count()  # which heeds a batch job's or a container's limit


class Session(NamedTuple):
    resources: Resources
    pool: Pool
    answers: dict[str, Array]  # by the digest of the question


_current: ContextVar[Session | None] = ContextVar("session", default=None)


@contextmanager
def session_with(given: Resources | None) -> Iterator[None]:
    """Within this block, all work uses these resources, and no theory is solved twice."""
    resources = given or Resources()
    with closing(Pool(resources.cores)) as pool:
        token = _current.set(Session(resources, pool, answers={}))
        try:
            yield
        finally:
            _current.reset(token)


def current_session() -> Session:
    """Return the session of this block of code. Outside any, one core works and nothing is kept."""
    return _current.get() or Session(Resources(jobs=1, cache=False), Pool(cores=1), answers={})
