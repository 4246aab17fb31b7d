"""A Dask cluster as an ordinary executor."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Any

from ensemble_repro.errors import ClusterError
from ensemble_repro.runner.fingerprint import fingerprint, mismatch

CONNECT_SECONDS = 5
NOISY_LOGGERS = "distributed", "distributed.client", "tornado.application"

log = logging.getLogger(__name__)


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError:
        raise ClusterError(
            'a scheduler needs Dask, an extra; in the checkout, run: pip install ".[cluster]"'
        ) from None
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address} ({error}); "
            "start one with `dask scheduler`, and give the address that it prints"
        ) from None
    with _without_dasks_tracebacks(), client:
        try:
            _check_versions(client)
            yield client.get_executor(pure=False)
        except (CancelledError, ImportError, OSError, dask.KilledWorker) as error:
            raise ClusterError(
                f"the cluster at {address} stopped working ({error!r}); "
                "run the same command again to carry on"
            ) from None


@contextmanager
def _without_dasks_tracebacks() -> Iterator[None]:
    """Dask logs each failure that it also raises, and those become messages here."""
    loggers = [logging.getLogger(name) for name in NOISY_LOGGERS]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _check_versions(client: Any) -> None:
    # Nested, so that it travels by value and runs where the package is missing.
    def installed() -> str:
        try:
            from ensemble_repro.runner import fingerprint as theirs

            return theirs.fingerprint()
        except ImportError:
            return "no usable ensemble-repro"

    found = {f"the worker at {worker}": code for worker, code in client.run(installed).items()}
    if not found:
        log.warning("The scheduler has no workers yet. Waiting for some.")
    found["the scheduler"] = client.run_on_scheduler(installed)
    for who, code in found.items():
        if code != fingerprint():
            raise ClusterError(mismatch(who, code, fingerprint()))
