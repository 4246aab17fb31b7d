"""A Dask cluster as an ordinary executor."""

import logging
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import ExitStack, contextmanager
from typing import Any

from ensemble_repro.errors import ClusterError
from ensemble_repro.execution.fingerprint import fingerprint, mismatch

CONNECT_SECONDS = 5
NOISY_LOGGERS = "distributed", "distributed.client", "tornado.application"

log = logging.getLogger(__name__)


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    """Connect to the Dask scheduler at this address, and yield an executor that sends it work."""
    try:
        import distributed
    except ImportError:
        raise ClusterError(
            'a scheduler needs Dask, an extra; in the checkout, run: pip install ".[cluster]"'
        ) from None
    dask: Any = distributed
    with _without_dasks_noise(), _connect(dask, address) as client:
        try:
            _require_same_dask(client, dask.__version__)
            _require_same_code(client)
            yield client.get_executor(pure=False)
        except (CancelledError, ImportError, OSError, dask.KilledWorker) as error:
            raise ClusterError(
                f"the cluster at {address} stopped working ({error!r}); "
                "run the same command again to carry on"
            ) from None


def _connect(dask: Any, address: str) -> Any:
    try:
        return dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # Dask raises whatever its protocol trips over
        if address.startswith(("tls:", "wss:")):
            fix = "check the address, and the certificates in Dask's distributed.comm.tls settings"
        elif isinstance(error, OSError | ValueError):
            fix = "start one with `dask scheduler`, and give the address that it prints"
        else:
            fix = f"it needs the version of Dask that this machine has, {dask.__version__}"
        raise ClusterError(f"no Dask scheduler answers at {address} ({error}); {fix}") from None


@contextmanager
def _without_dasks_noise() -> Iterator[None]:
    """Silence Dask's own logs and version warnings, since we report those failures ourselves."""
    with warnings.catch_warnings(), ExitStack() as afterwards:
        warnings.filterwarnings("ignore", "Mismatched versions")
        for logger in map(logging.getLogger, NOISY_LOGGERS):
            afterwards.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


def _require_same_dask(client: Any, ours: str) -> None:
    """Refuse a cluster whose version of Dask differs from ours."""
    versions = client.get_versions()
    if not versions["workers"]:
        log.warning("The scheduler has no workers yet. Waiting for some.")
    workers = {f"the worker at {address}": each for address, each in versions["workers"].items()}
    for who, installed in {"the scheduler": versions["scheduler"], **workers}.items():
        if (theirs := installed["packages"]["distributed"]) != ours:
            raise ClusterError(mismatch(who, f"Dask {theirs}", f"Dask {ours}"))


def _require_same_code(client: Any) -> None:
    """Refuse a cluster whose Python or repro differs from ours."""
    # Dask sends `fingerprint` by its name. A lambda would go as bytecode, and crash another Python.
    replies = client.run(fingerprint, on_error="return")  # a fingerprint, or else the error
    replies = {f"the worker at {address}": reply for address, reply in replies.items()}
    try:
        replies["the scheduler"] = client.run_on_scheduler(fingerprint)
    except ImportError as error:
        replies["the scheduler"] = error
    for who, reply in replies.items():
        if reply != fingerprint():
            theirs = reply if isinstance(reply, str) else f"no usable ensemble-repro ({reply})"
            raise ClusterError(mismatch(who, theirs, fingerprint()))
