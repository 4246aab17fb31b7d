"""Finished tasks, kept on disk so that an interrupted command can carry on."""

import hashlib
import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import diskcache
import numpy as np
import platformdirs

from ensemble_repro.kinds.numeric import Array

SIZE_LIMIT = 2**30
CHECKSUM_BYTES = 32

log = logging.getLogger(__name__)


def store_folder() -> Path:
    base = os.environ.get("REPRO_CACHE_DIR") or platformdirs.user_cache_dir("ensemble-repro")
    return Path(base) / "finished-tasks"


class Store:
    """A failing store never fails a command: the work is then simply done, and not kept."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._cache: diskcache.Cache | None = None
        self._warned = False

    def get(self, key: str, shape: tuple[int, ...]) -> Array | None:
        kept = None
        with self._forgiving():
            if self._folder:
                kept = self._open().get(key)
        if not isinstance(kept, bytes):
            return None
        numbers = kept[CHECKSUM_BYTES:]
        if kept[:CHECKSUM_BYTES] != _checksum(key, numbers):
            return None
        return np.frombuffer(numbers).reshape(shape)

    def put(self, key: str, table: Array) -> None:
        with self._forgiving():
            if self._folder:
                numbers = table.tobytes()
                self._open().set(key, _checksum(key, numbers) + numbers)

    def close(self) -> None:
        cache, self._cache = self._cache, None
        if cache is not None:
            cache.close()

    def _open(self) -> diskcache.Cache:
        if self._cache is None:
            self._cache = diskcache.Cache(self._folder, size_limit=SIZE_LIMIT, timeout=10)
        return self._cache

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError, diskcache.Timeout) as error:
            if not self._warned:
                log.warning(
                    "Finished work is not being kept (%s). "
                    "Set REPRO_CACHE_DIR to a folder that can be written and has room.",
                    error,
                )
            self._warned = True
        except (sqlite3.DatabaseError, ValueError):  # the index itself is damaged: start afresh
            self.close()
            shutil.rmtree(self._folder or "", ignore_errors=True)


def _checksum(key: str, numbers: bytes) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(numbers)
    return digest.digest()
