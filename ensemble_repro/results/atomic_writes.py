"""Writing a set of files whole or not at all, through any symbolic links."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ensemble_repro.errors import InputError


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike Path.resolve, it does not raise on a loop


def is_same_file(one: Path, other: Path | None) -> bool:
    """Tell whether two paths lead to one file, as Decay.csv and decay.csv do on some disks."""
    try:
        return other is not None and one.samefile(other)
    except OSError:  # one of them does not exist
        return other is not None and real(one) == real(other)


def holds_something(path: Path) -> bool:
    # In a folder that is closed to us, Path.is_file would raise.
    return os.path.isfile(path) and path.stat().st_size > 0  # noqa: PTH113


def _temporary_beside(path: Path) -> Path:
    return path.with_name(f".repro-{secrets.token_hex(6)}.tmp")


def ensure_writable(paths: Iterable[Path]) -> None:
    """Make the folders, and find out now whatever would stop the files from being written."""
    targets = set()
    for path in paths:
        target = real(path)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            # Not with tempfile, which on Windows retries for hours in a folder that is denied.
            probe = _temporary_beside(target)
            probe.touch(exist_ok=False)
            probe.unlink()
            is_special = os.path.lexists(target) and not target.is_file()
        except OSError as error:
            reason = f"cannot write to the folder {target.parent} ({error.strerror})"
            raise InputError(f"{reason}; choose another with --out") from None
        if is_special:
            kind = "a folder" if target.is_dir() else "not an ordinary file"
            raise InputError(f"{path} is {kind}; move it, or choose another with --out")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"{path} is read-only; allow writing, or choose another --out")
        if target in targets:
            raise InputError(f"{path}: two outputs are one file; remove a link, or rename a spec")
        targets.add(target)


@contextmanager
def replacing(paths: Iterable[Path]) -> Iterator[dict[Path, Path]]:
    """Give each file a draft to write to. Then all the drafts replace their files, or none does."""
    drafts = {path: _temporary_beside(real(path)) for path in paths}
    backups = {path: _temporary_beside(real(path)) for path in drafts if path.exists()}
    try:
        yield drafts
        for path, backup in backups.items():
            shutil.copyfile(path, backup)
            with suppress(OSError):  # some disks refuse to set permissions
                shutil.copymode(path, drafts[path])
                shutil.copystat(path, backup)
        _replace_all(drafts, backups)
    finally:
        for path in *drafts.values(), *backups.values():
            path.unlink(missing_ok=True)


def _replace_all(drafts: Mapping[Path, Path], backups: Mapping[Path, Path]) -> None:
    """Move each draft onto its file. If that stops half-way, put the old files back."""
    begun = []
    try:
        for path, draft in drafts.items():
            begun.append(path)
            draft.replace(real(path))
    except BaseException:  # which includes Ctrl-C
        for path in begun:
            with suppress(OSError):  # a file that is locked has not changed
                if path in backups:
                    backups[path].replace(real(path))
                else:
                    real(path).unlink()
        raise
