"""Finished tasks, kept on disk so that an interrupted command can carry on.

Each is a file of a checksum and raw numbers. There is no index to damage and no lock to wait for.
"""

import hashlib
import logging
import os
import random
import secrets
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from ensemble_repro.kinds.numeric import Array

SIZE_LIMIT = 2**30
BLOCK_BYTES = 4096  # what the smallest file takes on disk
TRIMS_PER_LIMIT = 32  # how often the store is trimmed while so much is written
CHECKSUM_BYTES = 32

log = logging.getLogger(__name__)


def store_folder() -> Path:
    base = os.environ.get("REPRO_CACHE_DIR") or platformdirs.user_cache_dir("ensemble-repro")
    return Path(os.path.expanduser(base), "finished-tasks")  # noqa: PTH111 (Path's can raise)


class Store:
    """Keeps finished tasks in a folder. If that fails, the work is simply done and not kept."""

    def __init__(self, folder: Path | None, code: str) -> None:
        self._folder, self._code = folder, code  # only the same code may reuse a table
        self._gave_up = False

    def get(self, key: str, shape: tuple[int, ...]) -> Array | None:
        """Read the table stored under this key, or return None if it is missing or damaged."""
        if not self._folder:
            return None
        try:
            contents = (self._folder / self._name(key)).read_bytes()
        except OSError:
            return None
        numbers = contents[CHECKSUM_BYTES:]
        if contents[:CHECKSUM_BYTES] != self._checksum(key, numbers):
            return None
        return np.frombuffer(numbers).reshape(shape)

    def put(self, key: str, table: Array) -> None:
        """Store a table through a temporary file, so that it is never read half-written."""
        if not self._folder or self._gave_up:
            return
        numbers, draft = table.tobytes(), self._folder / f"{secrets.token_hex(8)}.tmp"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(self._checksum(key, numbers) + numbers)
            draft.replace(self._folder / self._name(key))
        except OSError as error:
            self._gave_up = True
            log.warning(
                "Finished work is not being kept (%s). "
                "Set REPRO_CACHE_DIR to a folder that can be written and has room.",
                error,
            )
            with suppress(OSError):
                draft.unlink()
        # Deleting old files is slow, so it is done at random, and more often after a large table.
        chance = TRIMS_PER_LIMIT * (len(numbers) + BLOCK_BYTES) / SIZE_LIMIT
        if random.Random(key).random() < chance:  # the key is the seed
            _trim(self._folder)

    def _name(self, key: str) -> str:
        return self._checksum(key, b"").hex()[:32]

    def _checksum(self, key: str, numbers: bytes) -> bytes:
        return hashlib.sha256(f"{self._code}:{key}".encode() + numbers).digest()


def _trim(folder: Path) -> None:
    """Delete all but the newest files that fit the limit. Another command may be doing so too."""
    files = []
    with suppress(OSError):
        for entry in os.scandir(folder):
            with suppress(OSError):
                files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.name))
    room = SIZE_LIMIT
    for _, size, name in sorted(files, reverse=True):
        room -= size + BLOCK_BYTES  # a file takes up to a block more than its size
        if room < 0:
            with suppress(OSError):
                (folder / name).unlink()
