"""The files of a result, and writing them."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ensemble_repro.errors import InputError, under_key
from ensemble_repro.kinds.typed import Word
from ensemble_repro.results.atomic_writes import holds_something, write_together
from ensemble_repro.results.compare import same_up_to_rounding
from ensemble_repro.results.reading import load
from ensemble_repro.results.result import Result
from ensemble_repro.results.result_csv import csv_chunks
from ensemble_repro.results.stamp import Checksum, Stamp, checksum_of, stamped
from ensemble_repro.spec.record import Record, record_at

PICTURE_FORMATS = ("png", "pdf", "svg", "eps")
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
    has_numbers: bool = True  # whether the CSV and JSON files are among them

    def path(self, kind: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}.{kind}")

    @property
    def pictures(self) -> list[Path]:
        return [self.path(kind) for kind in self.formats]

    @property
    def paths(self) -> list[Path]:
        if self.has_numbers:
            return [*self.pictures, self.path("csv"), self.path("json")]
        return self.pictures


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
    return replace(result, table=saved.table) if same_up_to_rounding(result, saved) else result


def write_result(result: Result, pictures: Mapping[str, bytes], outputs: Outputs) -> list[Path]:
    """Write the CSV file, the JSON file and the pictures, all or none, and return their paths."""
    earlier = record_at(outputs.path("json"))
    contents: dict[str, Iterable[bytes]] = {}
    if outputs.has_numbers:
        checksum = Checksum()
        contents["csv"] = map(checksum.add, csv_chunks(result.table))  # summed as it is written
        contents["json"] = _record_after_table(result, outputs.stamp.owner, checksum)
    contents |= {kind: [stamped(pictures[kind], kind, outputs.stamp)] for kind in pictures}
    write_together({outputs.path(kind): chunks for kind, chunks in contents.items()})
    if earlier and earlier != record_at(outputs.path("json")):
        _warn_of_other_pictures(outputs)
    return outputs.paths


def _record_after_table(result: Result, owner: str, checksum: Checksum) -> Iterator[bytes]:
    """Yield the JSON file. As a generator, this runs only once the table's checksum is whole."""
    rows = len(result.table["value"])
    yield Record(result.spec.document(), dict(result.versions), owner, rows, str(checksum)).encode()


def _warn_of_other_pictures(outputs: Outputs) -> None:
    """Warn of pictures in other formats that lie beside a changed result, and were not redrawn."""
    for kind in PICTURE_FORMATS:
        if kind not in outputs.formats and holds_something(outputs.path(kind)):
            log.warning(
                "%s: was not redrawn, since repro does not know it for its own; if it shows this "
                "result, it is out of date, and --format %s --force replaces it",
                outputs.path(kind),
                kind,
            )
