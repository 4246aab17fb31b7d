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
from ensemble_repro.results.files import Outputs
from ensemble_repro.results.reading import PICTURE_FORMATS
from ensemble_repro.results.result import tabulate
from ensemble_repro.results.result_csv import csv_chunks
from ensemble_repro.results.stamp import Stamp, checksum_of, stamp_in
from ensemble_repro.results.user_data import own_points
from ensemble_repro.spec import catalog
from ensemble_repro.spec.record import NO_OWNER, Record, open_record, record_at
from ensemble_repro.spec.spec import Spec

NOT_OURS = "was not written by repro, or has been changed since"
OTHER_OWNER = "was written for another spec, or with other data"
Obstacles = dict[Path, str]  # the files that only --force may replace, each with the reason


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
    outputs = _with_earlier_pictures(Outputs(stem, stamp, tuple(formats)))
    inputs = [file for each in (spec, *beside) for file in (each.origin.file, each.data)]
    is_rerun = _is_run_from(outputs.path("json"), spec)  # then it may replace its CSV and JSON
    for path in outputs.pictures if is_rerun else outputs.paths:
        if any(is_same_file(path, each) for each in inputs):
            reason = "a result would overwrite this file, which it is made from"
            raise InputError(f"{path}: {reason}; rename it, or choose another --out")
    _refuse(_numbers_in_the_way(spec, outputs) | _pictures_in_the_way(outputs), force)
    return outputs


def _is_run_from(json_file: Path, spec: Spec) -> bool:
    return is_same_file(json_file, spec.origin.file) and record_at(json_file) is not None


def _numbers_in_the_way(spec: Spec, outputs: Outputs) -> Obstacles:
    """Return the CSV or JSON file, if it is not this spec's or has been edited."""
    table, json_file = outputs.path("csv"), outputs.path("json")
    record, is_rerun = record_at(json_file), _is_run_from(json_file, spec)
    if record is None:
        reasons = {table: "has no JSON file to show that repro wrote it", json_file: NOT_OURS}
        return {path: reason for path, reason in reasons.items() if holds_something(path)}
    if not (is_rerun or record.owner == outputs.stamp.owner or _is_saved_in(json_file, spec)):
        return {json_file: OTHER_OWNER}
    if holds_something(table) and not _is_as_written(table, record):
        return {table: NOT_OURS}
    is_edited = record.checksum and not record.is_unedited  # release 1.0 saved no checksums
    return {json_file: NOT_OURS} if is_edited and not is_rerun else {}


def _is_as_written(table: Path, record: Record) -> bool:
    """Tell whether a CSV file is unedited. Release 1.0 kept no checksum, so its header must do."""
    if record.checksum:
        return checksum_of(table) == record.checksum
    with table.open("rb") as file:
        header = file.readline(2**12).rstrip()
    return header.startswith(b"source,observable,") and header.endswith(b",value,stderr,runs")


def _is_saved_in(json_file: Path, spec: Spec) -> bool:
    """Tell whether a result was made by a spec that equals this one, with the same data."""
    try:
        saved = open_record(json_file).spec(json_file)
        return saved.document() == spec.document() and _data_of(saved) == _data_of(spec)
    except InputError:
        return False


def _data_of(spec: Spec) -> bytes:
    """Return a spec's data as its result's CSV file would have them."""
    return b"".join(csv_chunks(tabulate(spec.model, own_points(spec)))) if spec.data else b""


def plan_pictures(
    spec: Spec, from_stem: Path, to_stem: Path, formats: Sequence[str], force: bool
) -> Outputs:
    """Plan to draw the result `from_stem`.csv as `to_stem`.png, but not beside another result."""
    stamp = Stamp(open_record(Path(f"{from_stem}.json")).owner, _hash([spec.document()]))
    outputs = Outputs(to_stem, stamp, tuple(formats), only_pictures=True)
    table, record_there = outputs.path("csv"), record_at(outputs.path("json"))
    obstacles = {}
    if record_there:
        if holds_something(table) and checksum_of(table) == checksum_of(Path(f"{from_stem}.csv")):
            # It is this result or a copy, and the pictures get that one's owner.
            outputs = replace(outputs, stamp=stamp._replace(owner=record_there.owner))
        else:  # --force replaces the other result whole, with its CSV and JSON files
            obstacles[table] = "belongs to another result, which these pictures would not show"
            outputs = _with_earlier_pictures(replace(outputs, only_pictures=False))
    _refuse(obstacles | _pictures_in_the_way(outputs), force)
    return outputs


def plan_page(path: Path, specs: Sequence[Spec], force: bool) -> Stamp:
    """Return the stamp of a report on these specs, and refuse if another page is in its way."""
    stamp, earlier = _stamp_for(specs, path.parent), _stamp_at(path)
    owners = [stamp.owner]
    has_data = any(spec.data for spec in specs)  # the hash of the settings does not cover data
    if earlier and earlier.settings == stamp.settings and not has_data:
        owners.append(earlier.owner)  # that page shows the same, so nothing is lost
        if all(spec.origin.file and spec.origin.file.suffix == ".json" for spec in specs):
            # These are saved results. Keep the owner, so that their YAML specs may replace it.
            stamp = stamp._replace(owner=earlier.owner)
    _refuse(_in_the_way([path], owners), force)
    return stamp


def _stamp_for(specs: Sequence[Spec], folder: Path, is_named: bool = False) -> Stamp:
    """Return the stamp for files that these specs write into the folder.

    Its owner stays the same when the specs are edited, or moved along with the folder.
    """
    identifiers = []
    for spec in specs:
        file = spec.origin.file
        if file is None and is_named:  # a dictionary is then known by its result's name alone
            continue
        identifiers.append(_location(file, folder) if file else ascii(spec.document()))
        # With --data, a/mine.csv and b/mine.csv give results of one name, so the path must tell.
        if spec.data and (spec.changes or file is None):
            identifiers.append(_location(spec.data, folder))
    owner = _saved_owner(specs, folder) or _hash(sorted(identifiers))
    return Stamp(owner, _hash([spec.document() for spec in specs]))


def _saved_owner(specs: Sequence[Spec], folder: Path) -> str | None:
    """Return the owner of a single saved result that is run again where it is, without --data."""
    spec, file = specs[0], specs[0].origin.file
    if len(specs) > 1 or (spec.data and spec.changes) or file is None:
        return None
    record = record_at(file) if is_same_file(file.parent, folder) else None
    return record.owner if record and record.owner != NO_OWNER else None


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


def _pictures_in_the_way(outputs: Outputs) -> Obstacles:
    """Return the pictures that belong neither to this spec nor to the result being replaced."""
    record = record_at(outputs.path("json"))
    owners = [outputs.stamp.owner, record.owner] if record else [outputs.stamp.owner]
    return _in_the_way(outputs.pictures, owners)


def _in_the_way(paths: Sequence[Path], owners: Collection[str]) -> Obstacles:
    """Return the pictures or pages that have been edited, or have none of these owners."""
    obstacles = {}
    for path in filter(holds_something, paths):
        found = _stamp_at(path)
        if found is None or not found.is_unedited:
            obstacles[path] = NOT_OURS
        elif found.owner not in owners:
            obstacles[path] = OTHER_OWNER
    return obstacles


def _refuse(obstacles: Obstacles, force: bool) -> None:
    if obstacles and not force:
        lines = [f"{path}: {reason}" for path, reason in obstacles.items()]
        fix = "choose another --out, or overwrite with --force (in Python, name=… or force=True)"
        raise InputError("\n".join(lines) + f"; {fix}")
