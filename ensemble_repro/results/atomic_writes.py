"""Writing a set of files whole or not at all, through any symbolic links."""

import os
import secrets
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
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
    first_path_to: dict[Path, Path] = {}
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
        if first_path_to.setdefault(target, path) != path:
            raise InputError(f"{first_path_to[target]} and {path} are one file; remove the link")


def write_together(contents: Mapping[Path, Iterable[bytes]]) -> None:
    """Write all the files or, if any cannot be written or replaced, leave all as they were.

    Each is written as a draft, in order, and then renamed. The first file is renamed last, so it
    never has to be restored. List the largest first, since the others are copied as backups.
    """
    targets = [real(path) for path in contents]
    drafts = {target: _temporary_beside(target) for target in targets}
    backups = {target: _temporary_beside(target) for target in targets[1:] if target.exists()}
    try:
        for (target, draft), chunks in zip(drafts.items(), contents.values(), strict=True):
            with draft.open("xb") as file:
                file.writelines(chunks)
            with suppress(OSError):  # the target may be new, and some disks refuse chmod
                shutil.copymode(target, draft)
        for target, backup in backups.items():
            shutil.copyfile(target, backup)
            with suppress(OSError):
                shutil.copystat(target, backup)
        _replace_all(drafts, backups)
    finally:
        for path in *drafts.values(), *backups.values():
            path.unlink(missing_ok=True)


def _replace_all(drafts: Mapping[Path, Path], backups: Mapping[Path, Path]) -> None:
    """Move each draft onto its target. If that stops half-way, put the old files back."""
    first, *others = drafts
    try:
        for target in *others, first:
            drafts[target].replace(target)
    finally:
        if drafts[first].exists():  # so the last move has not happened
            replaced = [target for target in others if not drafts[target].exists()]
            for target in replaced:
                if target in backups:
                    backups[target].replace(target)
                else:
                    target.unlink()
