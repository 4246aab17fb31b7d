"""What the work of one command shares: its resources, its pool and the theory's answers so far.

The theory is asked for in many places, so the session is not handed down to each. It is set for a
block of code, and changes no number.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ensemble_repro.execution.pool import Pool
from ensemble_repro.execution.resources import Resources
from ensemble_repro.kinds.numeric import Array


class Session(NamedTuple):
    resources: Resources
    pool: Pool
    answers: dict[str, Array]  # by the digest of the question


_current: ContextVar[Session | None] = ContextVar("session", default=None)


@contextmanager
def session_with(given: Resources | None) -> Iterator[Resources]:
    """Within this block, theory and drawing use these resources, and nothing is solved twice."""
    resources = given or Resources()
    with closing(Pool(resources.cores)) as pool:
        token = _current.set(Session(resources, pool, {}))
        try:
            yield resources
        finally:
            _current.reset(token)


def current_session() -> Session:
    """Return the session of this block of code. Outside any, one core works and nothing is kept."""
    return _current.get() or Session(Resources(jobs=1, cache=False), Pool(1), {})
