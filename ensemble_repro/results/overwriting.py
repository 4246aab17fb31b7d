"""Which files a command may replace: those that it wrote for the same spec, if unedited.

Each JSON file ("record") and picture ("stamp") names its "owner": a hash of where its spec is.
"""

import hashlib
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ensemble_repro.errors import InputError
from ensemble_repro.results.atomic_writes import holds_something, is_same_file, real
from ensemble_repro.results.files import PICTURE_FORMATS, Outputs
from ensemble_repro.results.result import tabulate
from ensemble_repro.results.result_csv import csv_chunks
from ensemble_repro.results.stamp import Stamp, checksum_of, stamp_in
from ensemble_repro.results.user_data.reader import own_points
from ensemble_repro.spec import catalog
from ensemble_repro.spec.record import NO_OWNER, Record, open_record, record_at
from ensemble_repro.spec.spec import Spec

NOT_OURS = "was not written by repro, or has been changed since"
OTHER_OWNER = "was written for another spec, or with other data"
NEEDS_A_NAME = "was written for another spec, so give this one a name (name=…)"


def plan_result(
    spec: Spec,
    folder: Path,
    formats: Sequence[str],
    force: bool,
    beside: Collection[Spec] = (),
    is_named: bool = False,
) -> Outputs:
    """Decide which files a spec's result is written to, and refuse if others are in the way.

    No input of this spec, or of those run `beside` it, is replaced. `is_named`: the user named it.
    """
    stem = folder / spec.name
    stamp = _stamp_for([spec], stem.parent, is_named)
    outputs = Outputs(stem, stamp, tuple(formats))
    table, json_file = outputs.path("csv"), outputs.path("json")
    record = record_at(json_file)
    is_rerun = record is not None and is_same_file(json_file, spec.origin.file)
    obstacles = {}  # the files that only --force may replace, each with the reason
    if record is None:
        obstacles = {path: NOT_OURS for path in (table, json_file) if holds_something(path)}
        if list(obstacles) == [table]:
            obstacles[table] = "has no JSON file to show that repro wrote it for this spec"
    elif not (is_rerun or record.owner == stamp.owner or _is_same_spec(spec, record, json_file)):
        obstacles = {json_file: OTHER_OWNER if spec.origin.file or is_named else NEEDS_A_NAME}
    elif holds_something(table) and not _is_as_written(table, record):
        obstacles = {table: NOT_OURS}
    elif record.checksum and not record.is_unedited and not is_rerun:  # the JSON file is edited
        obstacles = {json_file: NOT_OURS}
    outputs = _with_earlier_pictures(outputs)
    inputs = [file for each in (spec, *beside) for file in (each.origin.file, each.data) if file]
    # A result that is run again from its own files may replace those.
    for path in outputs.pictures if is_rerun else outputs.paths:
        if any(is_same_file(path, each) for each in inputs):
            raise InputError(
                f"{path}: a result would overwrite this file, which it is made from; "
                "rename it, or choose another --out"
            )
    _refuse(obstacles | _pictures_in_the_way(outputs, record), force)
    return outputs


def _is_as_written(table: Path, record: Record) -> bool:
    """Tell whether a CSV file is unedited. Release 1.0 kept no checksum, so its header must do."""
    if record.checksum:
        return checksum_of(table) == record.checksum
    with table.open("rb") as file:
        header = file.readline(2**12).rstrip()
    return header.startswith(b"source,observable,") and header.endswith(b",value,stderr,runs")


def _is_same_spec(spec: Spec, record: Record, json_file: Path) -> bool:
    """Tell whether a saved spec is this one, with the same rows of data."""
    try:
        saved = record.spec(json_file)
        return saved.document() == spec.document() and _data_of(saved) == _data_of(spec)
    except InputError:
        return False


def _data_of(spec: Spec) -> bytes:
    """Return a spec's data as its result's CSV file would have them."""
    return b"".join(csv_chunks(tabulate(spec.model, own_points(spec)))) if spec.data else b""


def plan_pictures(
    spec: Spec, source: Path, stem: Path, formats: Sequence[str], force: bool
) -> Outputs:
    """Plan to draw the result at `source` as files at `stem`, but not beside another result."""
    saved_owner = open_record(Path(f"{source}.json")).owner
    stamp = _stamp_for([spec], source.parent)._replace(owner=saved_owner)
    outputs = Outputs(stem, stamp, tuple(formats), has_numbers=False)
    table, record = outputs.path("csv"), record_at(outputs.path("json"))
    obstacles = {}
    source_table = Path(f"{source}.csv")  # the result at `stem` may be this one, or a copy of it
    if record and holds_something(table) and checksum_of(table) == checksum_of(source_table):
        outputs = replace(outputs, stamp=stamp._replace(owner=record.owner))
    elif record:  # it is another result, which --force replaces whole
        obstacles = {table: "belongs to another result, which these pictures would not show"}
        outputs = _with_earlier_pictures(replace(outputs, has_numbers=True))
    _refuse(obstacles | _pictures_in_the_way(outputs, record), force)
    return outputs


def plan_page(path: Path, specs: Sequence[Spec], force: bool) -> Stamp:
    """Return the stamp of a report on these specs, and refuse if another page is in its way."""
    stamp = _stamp_for(specs, path.parent)
    owners, earlier = [stamp.owner], _stamp_at(path)
    if earlier and earlier.settings == stamp.settings and not any(spec.data for spec in specs):
        owners.append(earlier.owner)  # that page shows the same, so it may be replaced too
        # A report on saved results stays that of the specs that made them.
        if all(spec.origin.file and spec.origin.file.suffix == ".json" for spec in specs):
            stamp = stamp._replace(owner=earlier.owner)
    _refuse(_in_the_way([path], owners), force)
    return stamp


def _stamp_for(specs: Sequence[Spec], folder: Path, is_named: bool = False) -> Stamp:
    """Return the stamp for files that these specs write into the folder.

    Its owner stays the same when the specs are edited, or moved along with the folder. A spec
    without a file is known by its settings alone, unless the user has named its result.
    """
    identifiers = [each for spec in specs for each in _identifiers(spec, folder, is_named)]
    owner, file = _hash(sorted(identifiers)), specs[0].origin.file
    is_result_here = file and file.suffix == ".json" and is_same_file(file.parent, folder)
    if file and is_result_here and len(identifiers) == 1:
        record = record_at(file)
        if record and record.owner != NO_OWNER:  # a result that is run again keeps its owner
            owner = record.owner
    return Stamp(owner, _hash([spec.document() for spec in specs]))


def _identifiers(spec: Spec, folder: Path, is_named: bool) -> list[str]:
    """Return what tells a spec from others: its path or else its text, and any data's path."""
    file = spec.origin.file
    if file is None and is_named:
        return []
    identifiers = [_location(file, folder) if file else ascii(spec.document())]
    # With --data, a/mine.csv and b/mine.csv give results of one name, so the path must tell.
    if spec.data and (spec.changes or file is None):
        identifiers.append(_location(spec.data, folder))
    return identifiers


def _location(path: Path, folder: Path) -> str:
    """Return a bundled spec's name, or else the file's path relative to the folder."""
    path, folder = real(path), real(folder)
    bundled = {real(file): name for name, file in catalog.bundled().items()}
    relative = Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path
    return bundled.get(path, relative.as_posix())


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _stamp_at(path: Path) -> Stamp | None:
    return stamp_in(path.read_bytes(), path.suffix[1:]) if holds_something(path) else None


def _with_earlier_pictures(outputs: Outputs) -> Outputs:
    """Add the formats in which repro has drawn this result before, so that none goes stale."""
    others = (kind for kind in PICTURE_FORMATS if kind not in outputs.formats)
    drawn = [kind for kind in others if _stamp_at(outputs.path(kind))]
    return replace(outputs, formats=(*outputs.formats, *drawn))


def _pictures_in_the_way(outputs: Outputs, record: Record | None) -> dict[Path, str]:
    """Return the pictures that belong neither to this spec nor to the result being replaced."""
    owners = [outputs.stamp.owner, record.owner] if record else [outputs.stamp.owner]
    return _in_the_way(outputs.pictures, owners)


def _in_the_way(paths: Sequence[Path], owners: Collection[str]) -> dict[Path, str]:
    """Return the pictures or pages that may not be replaced, each with the reason."""
    obstacles = {}
    for path in filter(holds_something, paths):
        found = _stamp_at(path)
        if found is None:
            obstacles[path] = NOT_OURS
        elif not found.is_unedited:
            obstacles[path] = "has been changed since repro wrote it"
        elif found.owner not in owners:
            obstacles[path] = OTHER_OWNER
    return obstacles


def _refuse(obstacles: dict[Path, str], force: bool) -> None:
    if obstacles and not force:
        lines = [f"{path}: {reason}" for path, reason in obstacles.items()]
        them = "them" if len(lines) > 1 else "it"
        fix = f"; choose another --out, or replace {them} with --force (in Python, force=True)"
        raise InputError("\n".join(lines) + fix)
