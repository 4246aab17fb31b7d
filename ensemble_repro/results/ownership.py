"""Which spec a file on disk was written for."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from ensemble_repro.results.atomic_writes import is_same_file, real
from ensemble_repro.results.stamp import Stamp, checksum_of, stamp_in
from ensemble_repro.spec import catalog
from ensemble_repro.spec.record import NO_OWNER, Record, record_at
from ensemble_repro.spec.spec import Spec


def stamp_for(specs: Sequence[Spec], folder: Path, is_named: bool = False) -> Stamp:
    """Return the stamp of what is written into the folder for these specs.

    Its owner outlasts editing the specs, and moving them along with the folder. A spec without a
    file has only its settings to be known by, unless the user has named its result.
    """
    marks = [mark for spec in specs for mark in _marks(spec, folder, is_named)]
    owner = _hash(sorted(marks))
    file = specs[0].origin.file
    if len(marks) == 1 and file and file.suffix == ".json" and is_same_file(file.parent, folder):
        record = record_at(file)
        if record and record.owner != NO_OWNER:  # a result stands for the spec that made it
            owner = record.owner
    return Stamp(owner, _hash([spec.document() for spec in specs]))


def _marks(spec: Spec, folder: Path, is_named: bool) -> list[str]:
    """Return what a spec is known by."""
    file = spec.origin.file
    if file is None and is_named:
        return []
    marks = [_place(file, folder) if file else ascii(spec.document())]
    # Data that may have come from --data, whose name alone is in the result's.
    if spec.data and (spec.changes or file is None):
        marks.append(_place(spec.data, folder))
    return marks


def _place(path: Path, folder: Path) -> str:
    """Return a bundled spec's name, or else the way to a file from the folder."""
    path, folder = real(path), real(folder)
    bundled = {real(file): name for name, file in catalog.bundled().items()}
    way = Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path
    return bundled.get(path, way.as_posix())


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def holds_something(path: Path) -> bool:
    # In a folder that is closed to us, Path.is_file would raise.
    return os.path.isfile(path) and path.stat().st_size > 0  # noqa: PTH113


def stamp_at(path: Path) -> Stamp | None:
    return stamp_in(path.read_bytes(), path.suffix[1:]) if holds_something(path) else None


def is_as_written(table: Path, record: Record) -> bool:
    """Tell whether a CSV file is unedited. Release 1.0 kept no checksum, so its header must do."""
    if record.checksum:
        return checksum_of(table) == record.checksum
    with table.open("rb") as file:
        header = file.readline(2**12).rstrip()
    return header.startswith(b"source,observable,") and header.endswith(b",value,stderr,runs")
