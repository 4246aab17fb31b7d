"""Writing files whole or not at all."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.typed import Word
from ensemble_repro.results.csv_table import csv_chunks
from ensemble_repro.results.result import Result
from ensemble_repro.results.saved import json_bytes
from ensemble_repro.spec.spec import Spec

PICTURE_FORMATS = ("png", "pdf", "svg")
USUAL_FORMATS = ("png", "pdf")


def read_formats(typed: str | Iterable[str]) -> tuple[str, ...]:
    listed = typed.split(",") if isinstance(typed, str) else typed
    try:
        return tuple(dict.fromkeys(Word(PICTURE_FORMATS).read(kind) for kind in listed))
    except InputError as error:
        raise InputError(error.reason, "format") from None


def prepare_for(specs: Sequence[Spec], folder: Path, formats: Sequence[str]) -> list[list[str]]:
    """Returns each spec's formats. They include any that a run left, which must not go stale."""
    sources, chosen, paths = {spec.origin.file for spec in specs}, [], []
    for spec in specs:
        files = {kind: folder / f"{spec.name}.{kind}" for kind in (*PICTURE_FORMATS, "csv", "json")}
        # In a folder that is closed to us is_file would raise, and ensure_writable explains that.
        present = [
            kind for kind, path in files.items() if os.access(path, os.F_OK) and path.is_file()
        ]
        for kind, other, mark in ("csv", "json", b"observable"), ("json", "csv", b"format_version"):
            alone = kind in present and other not in present
            if files[kind].resolve() in sources or (alone and mark not in _head(files[kind])):
                raise InputError(
                    f"{files[kind]}: a result would overwrite this file, which is not one; "
                    "move it, or choose another --out"
                )
        left = [kind for kind in PICTURE_FORMATS if kind in present and "json" in present]
        chosen.append(list(dict.fromkeys([*formats, *left])))
        paths += [files[kind] for kind in (*chosen[-1], "csv", "json")]
    ensure_writable(paths)
    return chosen


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(200)


def ensure_writable(paths: Iterable[Path]) -> None:
    """Make the folders, and find out now whatever would stop the files from being written."""
    for path in paths:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()
            if path.is_dir():
                raise InputError(f"{path} is a folder; move it, or choose another with --out")
        except OSError as error:
            raise InputError(
                f"cannot write to the folder {path.parent} ({error.strerror}); "
                "choose another with --out"
            ) from None


def write_together(contents: Mapping[Path, Iterable[bytes]]) -> list[Path]:
    """No file is replaced until all are written, so a full disk leaves the old ones alone."""
    drafts = {path: path.with_name(f".repro-{secrets.token_hex(6)}.tmp") for path in contents}
    try:
        for path, chunks in contents.items():
            with drafts[path].open("xb") as file:
                file.writelines(chunks)
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
    return list(contents)


def write_result(
    result: Result, pictures: Mapping[str, bytes], folder: Path, numbers: bool = True
) -> list[Path]:
    contents: dict[str, Iterable[bytes]] = {kind: [data] for kind, data in pictures.items()}
    if numbers:
        contents |= {"csv": csv_chunks(result.table), "json": [json_bytes(result)]}
    name = result.spec.name
    return write_together({folder / f"{name}.{kind}": data for kind, data in contents.items()})
