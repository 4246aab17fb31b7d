"""Which spec the files on disk were written for. A command replaces only its own spec's."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from ensemble_repro.errors import InputError
from ensemble_repro.results import stamp
from ensemble_repro.results.writing import real
from ensemble_repro.spec import catalog
from ensemble_repro.spec.record import ANY_SPEC, Record, open_record
from ensemble_repro.spec.spec import Spec

NOT_OURS = "was not written by repro, or has been changed since"
ANOTHER_SPECS = "was written for another spec"


def owner_of(specs: Sequence[Spec], folder: Path) -> str:
    """A name for the specs that outlasts editing them, or moving them along with the folder."""
    bundled = {real(path): name for name, path in catalog.bundled().items()}
    places = []
    for file in filter(None, (spec.origin.file for spec in specs)):
        way = os.path.relpath(file, real(folder)) if file.drive == real(folder).drive else file
        places.append(bundled.get(file, Path(way).as_posix()))
    return hashlib.sha256(ascii(sorted(places)).encode()).hexdigest()[:16]


def holds_something(path: Path) -> bool:
    # In a folder that is closed to us, Path.is_file would raise.
    return os.path.isfile(path) and path.stat().st_size > 0  # noqa: PTH113


def record_at(path: Path) -> Record | None:
    try:
        return open_record(path) if holds_something(path) else None
    except InputError:
        return None


def stamped_for(path: Path, may_be_old: bool) -> str | None:
    """The owner of a picture or a page, or None if it is not as we wrote it."""
    if not holds_something(path):
        return None
    content, kind = path.read_bytes(), path.suffix[1:]
    if may_be_old and stamp.looks_like_release_1_0(content, kind):
        return ANY_SPEC
    return stamp.owner_in(content, kind)


def is_as_written(table: Path, record: Record) -> bool:
    if record.checksum:
        return stamp.checksum_of(table) == record.checksum
    with table.open("rb") as file:
        header = file.readline(2**12).rstrip()
    return header.startswith(b"source,observable,") and header.endswith(b",value,stderr,runs")


def refuse(obstacles: dict[Path, str], force: bool) -> None:
    if obstacles and not force:
        lines = [f"{path}: {reason}" for path, reason in obstacles.items()]
        them = "them" if len(lines) > 1 else "it"
        mend = f"; choose another --out, or replace {them} with --force (in Python, force=True)"
        raise InputError("\n".join(lines) + mend)
