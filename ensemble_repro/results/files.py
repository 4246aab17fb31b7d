"""Writing a result's files: its table (CSV), its record (JSON) and its pictures."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ensemble_repro.errors import InputError, under_key
from ensemble_repro.kinds.typed import Word
from ensemble_repro.results.atomic_writes import holds_something, write_together
from ensemble_repro.results.compare import table_differences
from ensemble_repro.results.reading import PICTURE_FORMATS, load
from ensemble_repro.results.result import Result
from ensemble_repro.results.result_csv import csv_chunks
from ensemble_repro.results.stamp import Stamp, checksum_of, stamped
from ensemble_repro.spec.record import checksum, record_at, record_bytes

FILE_SUFFIXES = (*PICTURE_FORMATS, "csv", "json", "html", "jpg", "jpeg", "tif", "tiff", "tex")
# Processors round differently, so a rerun keeps the saved digits, in tables up to this size.
COMPARED_BYTES = 2**22

log = logging.getLogger(__name__)


def read_formats(typed: str | Iterable[str]) -> tuple[str, ...]:
    listed = typed.split(",") if isinstance(typed, str) else typed
    with under_key("format"):
        return tuple(dict.fromkeys(Word(PICTURE_FORMATS).read(kind) for kind in listed))


def read_folder(typed: str | os.PathLike[str]) -> Path:
    """Return the folder to write to, and refuse a new one whose name is that of a file."""
    folder = Path(typed)
    kind = folder.suffix.lower().removeprefix(".")
    if kind in FILE_SUFFIXES and not os.path.isdir(folder):  # noqa: PTH112 (it never raises)
        formats = f" --format {kind}" if kind in PICTURE_FORMATS else ""
        raise InputError(
            f"{folder}: is the name of a file, but a folder is needed; use --out {folder.parent}"
            f"{formats} in its place. Files are named after the spec, so call that "
            f"{folder.stem}.yaml (in Python, save with name={folder.stem!r})"
        )
    return folder


@dataclass(frozen=True)
class Outputs:
    """The files that a command may write for one result."""

    stem: Path
    stamp: Stamp
    formats: tuple[str, ...]
    only_pictures: bool = False  # and no CSV or JSON file

    def path(self, kind: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}.{kind}")

    @property
    def pictures(self) -> list[Path]:
        return [self.path(kind) for kind in self.formats]

    @property
    def paths(self) -> list[Path]:
        table_and_record = [] if self.only_pictures else [self.path("csv"), self.path("json")]
        return self.pictures + table_and_record


def with_saved_digits(result: Result, outputs: Outputs) -> Result:
    """Return the result with the numbers already on disk, if they differ only by rounding."""
    table, record = outputs.path("csv"), record_at(outputs.path("json"))
    if record is None or record.document != result.spec.document() or not holds_something(table):
        return result  # this spec has no saved result
    if table.stat().st_size >= COMPARED_BYTES or checksum_of(table) != record.checksum:
        return result  # the saved table is too large, or has been edited
    try:
        saved = load(table)
    except InputError:
        return result
    is_same = list(result.table) == list(saved.table) and not any(table_differences(result, saved))
    return replace(result, table=saved.table) if is_same else result


def write_result(result: Result, pictures: Mapping[str, bytes], outputs: Outputs) -> list[Path]:
    """Write the CSV file, the JSON file and the pictures, all or none, and return their paths."""
    earlier = record_at(outputs.path("json"))
    contents = {} if outputs.only_pictures else _table_and_record(result, outputs.stamp.owner)
    contents |= {kind: [stamped(pictures[kind], kind, outputs.stamp)] for kind in pictures}
    write_together({outputs.path(kind): chunks for kind, chunks in contents.items()})
    has_changed = earlier is not None and earlier != record_at(outputs.path("json"))
    for kind in PICTURE_FORMATS:
        if has_changed and kind not in outputs.formats and holds_something(outputs.path(kind)):
            reason = "was not redrawn, since repro does not know it for its own"
            fix = f"if it shows this result, it is out of date; --format {kind} --force replaces it"
            log.warning("%s: %s; %s", outputs.path(kind), reason, fix)
    return outputs.paths


def _table_and_record(result: Result, owner: str) -> dict[str, Iterable[bytes]]:
    """Return generators of the two files. Write the CSV first, since the JSON has its checksum."""
    so_far = checksum(b"")

    def table() -> Iterator[bytes]:
        nonlocal so_far
        for chunk in csv_chunks(result.table):
            so_far = checksum(chunk, so_far)
            yield chunk

    def record() -> Iterator[bytes]:
        rows = len(result.table["value"])
        yield record_bytes(result.spec, result.versions, owner=owner, rows=rows, checksum=so_far)

    return {"csv": table(), "json": record()}
