"""Which files a command may replace: those that are unedited and have the same "owner".

An owner is a hash of where a spec is. A result's JSON file (its record) names the owner of itself
and of the CSV file. A picture or a page names its own, in a comment (its stamp).
"""

import hashlib
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ensemble_repro.errors import InputError
from ensemble_repro.results.atomic_writes import holds_something, is_same_file, real
from ensemble_repro.results.files import Outputs, csv_chunks
from ensemble_repro.results.reading import PICTURE_FORMATS
from ensemble_repro.results.result import tabulate
from ensemble_repro.results.stamp import Stamp, checksum_of, stamp_in
from ensemble_repro.results.user_data import own_points
from ensemble_repro.spec import catalog
from ensemble_repro.spec.record import NO_OWNER, Record, open_record, record_at
from ensemble_repro.spec.spec import Spec


def plan_result(
    spec: Spec,
    folder: Path,
    formats: Sequence[str],
    force: bool,
    beside: Collection[Spec] = (),
    is_named: bool = False,
) -> Outputs:
    """Decide which files a spec's result is written to, and refuse if others are in the way.

    The YAML and data files of this spec, and of those run `beside` it, are never replaced.
    `is_named` says that the user gave the result its name, in Python.
    """
    stem = folder / spec.name
    stamp = _stamp_for([spec], stem.parent, is_named)
    outputs = _with_earlier_pictures(Outputs(stem, stamp, tuple(formats)))
    inputs = [file for each in (spec, *beside) for file in (each.origin.file, each.data)]
    record = record_at(outputs.path("json"))
    # A result that is run again from its own files may replace those, even an edited JSON file.
    is_rerun = record is not None and is_same_file(record.path, spec.origin.file)
    for path in outputs.pictures if is_rerun else outputs.paths:
        if any(is_same_file(path, each) for each in inputs):
            reason = "a result would overwrite this file, which it is made from"
            raise InputError(f"{path}: {reason}; rename it, or choose another --out")
    owners = [stamp.owner]
    if record and record.owner != stamp.owner and (is_rerun or _is_saved_in(record, spec)):
        owners.append(record.owner)  # it is this spec's result, though the spec has moved
    _protect([*outputs.pictures, outputs.path("csv")] if is_rerun else outputs.paths, owners, force)
    return outputs


def _is_saved_in(record: Record, spec: Spec) -> bool:
    """Tell whether a result was made by a spec that equals this one, with the same data."""
    try:
        saved = record.spec()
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
    from_table = Path(f"{from_stem}.csv")
    stamp = Stamp(open_record(from_table.with_suffix(".json")).owner, _hash([spec.document()]))
    outputs = Outputs(to_stem, stamp, tuple(formats), only_pictures=True)
    table, record_there = outputs.path("csv"), record_at(outputs.path("json"))
    if record_there and holds_something(table) and checksum_of(table) == checksum_of(from_table):
        # This result or a copy is there, so the pictures get its owner.
        outputs = replace(outputs, stamp=stamp._replace(owner=record_there.owner))
    elif record_there:  # another result is there, which only --force replaces, and then whole
        outputs = _with_earlier_pictures(replace(outputs, only_pictures=False))
        _protect(outputs.paths, [], force)
    _protect(outputs.pictures, [outputs.stamp.owner], force)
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
    _protect([path], owners, force)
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
    file, has_new_data = specs[0].origin.file, specs[0].data and specs[0].changes
    if len(specs) > 1 or has_new_data or file is None or not is_same_file(file.parent, folder):
        return None
    record = record_at(file)
    return record.owner if record and record.owner != NO_OWNER else None


def _location(path: Path, folder: Path) -> str:
    """Return a bundled spec's name, or else the file's path relative to the folder."""
    path, folder = real(path), real(folder)
    bundled = {real(file): name for name, file in catalog.bundled().items()}
    relative = Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path
    return bundled.get(path, relative.as_posix())


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def _with_earlier_pictures(outputs: Outputs) -> Outputs:
    """Add the formats in which repro has drawn this result before, so that none goes stale."""
    others = (kind for kind in PICTURE_FORMATS if kind not in outputs.formats)
    drawn = [kind for kind in others if _stamp_at(outputs.path(kind))]
    return replace(outputs, formats=(*outputs.formats, *drawn))


def _protect(paths: Sequence[Path], owners: Collection[str], force: bool) -> None:
    """Unless forced, refuse to replace files that have been edited or have none of these owners."""
    reasons = []
    for path in filter(holds_something, paths):
        found = _stamp_at(path)
        if found is None or not found.is_unedited:
            reasons.append(f"{path}: is not known to be repro's own, or has been changed since")
        elif found.owner not in owners:
            reasons.append(f"{path}: was written for another spec, or with other numbers")
    if reasons and not force:
        fix = "choose another --out, or overwrite with --force (in Python, name=… or force=True)"
        raise InputError("\n".join(reasons) + f"; {fix}")


def _stamp_at(path: Path) -> Stamp | None:
    """Return a file's owner and whether it is unedited, or None if it is not known to be ours."""
    kind = path.suffix.removeprefix(".")
    if kind not in ("csv", "json"):
        return stamp_in(path.read_bytes(), kind) if holds_something(path) else None
    record = record_at(path.with_suffix(".json"))
    if record is None:
        return None
    if record.checksum:
        is_unedited = checksum_of(path) == record.checksum if kind == "csv" else record.is_unedited
    else:  # release 1.0 saved no checksums, so the table's header must do
        is_unedited = kind == "json" or _has_our_header(path)
    return Stamp(record.owner, settings="", is_unedited=is_unedited)


def _has_our_header(table: Path) -> bool:
    with table.open("rb") as file:
        header = file.readline(2**12).rstrip()
    return header.startswith(b"source,observable,") and header.endswith(b",value,stderr,runs")
