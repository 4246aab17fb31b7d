"""The user's choice of where the work is done."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from ensemble_repro.errors import InputError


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
        if self.jobs:
            return self.jobs
        if hasattr(os, "sched_getaffinity"):  # a batch job may be given only some of the cores
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
