"""Writing a result's files: its table (CSV), its record (JSON) and its pictures."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from ensemble_repro.errors import InputError, under_key
from ensemble_repro.kinds.columns import distinct, mapped
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import Word
from ensemble_repro.results.atomic_writes import holds_something, replacing
from ensemble_repro.results.compare import table_differences
from ensemble_repro.results.reading import PICTURE_FORMATS, load
from ensemble_repro.results.result import Result
from ensemble_repro.results.stamp import Stamp, checksum_of, stamped
from ensemble_repro.spec.record import Record, open_record, record_at, record_bytes

FILE_SUFFIXES = (*PICTURE_FORMATS, "csv", "json", "html", "jpg", "jpeg", "tif", "tiff", "tex")
# Processors round differently, so a rerun keeps the saved digits, in tables up to this size.
COMPARED_BYTES = 2**22
ROWS_AT_ONCE = 8192
NOT_FINITE = {b"NaN": b"", b"Infinity": b"inf", b"-Infinity": b"-inf"}  # JSON's words, and ours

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
        fix = f"use --out {folder.parent}{formats}, and call the spec {folder.stem}.yaml"
        in_python = f"in Python, save with name={folder.stem!r}"
        raise InputError(f"{folder}: names a file, but a folder is needed; {fix} ({in_python})")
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
    def paths(self) -> list[Path]:
        kinds = self.formats if self.only_pictures else (*self.formats, "csv", "json")
        return [self.path(kind) for kind in kinds]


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
    old_record = record_at(outputs.path("json"))
    with replacing(outputs.paths) as drafts:
        for kind, content in pictures.items():
            drafts[outputs.path(kind)].write_bytes(stamped(content, kind, outputs.stamp))
        if not outputs.only_pictures:
            table, record = drafts[outputs.path("csv")], drafts[outputs.path("json")]
            with table.open("wb") as file:
                file.writelines(csv_chunks(result.table))
            owner, rows = outputs.stamp.owner, len(result.table["value"])
            written = {"owner": owner, "rows": rows, "checksum": checksum_of(table)}
            record.write_bytes(record_bytes(result.spec, result.versions, written))
    if old_record:
        _warn_of_stale_pictures(outputs, old_record, open_record(outputs.path("json")))
    return outputs.paths


def _warn_of_stale_pictures(outputs: Outputs, old: Record, new: Record) -> None:
    """If the spec or the numbers have changed, warn of old pictures with the result's name."""
    has_changed = old.document != new.document or old.checksum != new.checksum
    for kind in PICTURE_FORMATS:
        if has_changed and kind not in outputs.formats and holds_something(outputs.path(kind)):
            reason = "was not redrawn, since repro does not know it for its own"
            fix = f"if it shows this result, it is out of date; --format {kind} --force replaces it"
            log.warning("%s: %s; %s", outputs.path(kind), reason, fix)


def csv_chunks(table: Mapping[str, Array]) -> Iterator[bytes]:
    """Yield the bytes of the CSV file: its header, and then its rows."""
    if "label" in table:
        table = {**table, "label": mapped(as_spreadsheet_text, table["label"])}
    yield f"{','.join(table)}\n".encode()
    for start in range(0, len(table["value"]), ROWS_AT_ONCE):
        columns = (_cells(column[start : start + ROWS_AT_ONCE]) for column in table.values())
        yield b"\n".join(map(b",".join, zip(*columns, strict=True))) + b"\n"


def as_spreadsheet_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula: =A1 becomes '=A1."""
    cell_start = "(^|; *)"  # where the comma is the decimal sign, a semicolon starts a cell too
    formula_start = '("?[-=+@])'
    return re.sub(cell_start + formula_start, r"\1'\2", text)


def _cells(column: Array) -> list[bytes]:
    """Write a column's cells: text in quotes where needed, 2.0 as 2, and NaN as a blank."""
    if len(column) > 1 and len(distinct(column)[0]) == 1:  # as most parameters' columns are
        return _cells(column[:1]) * len(column)
    values = column.tolist()
    if column.dtype == object:
        special = {text for text in set(values) if re.search('[,"\r\n]', text)}
        quoted = {text: '"' + text.replace('"', '""') + '"' for text in special}
        return [quoted.get(text, text).encode() for text in values]
    # The shortest digits that read back exactly, as `repr` gives, but ten times as fast.
    cells = to_json(values)[1:-1].split(b",")  # from b"[0.5,2.0]"
    has_decimals = column > np.floor(column)
    for row in np.flatnonzero(~has_decimals).tolist():  # whole, infinite or NaN
        cells[row] = NOT_FINITE.get(cells[row], cells[row].removesuffix(b".0"))  # NaN becomes b""
    return cells
