"""Which files a command may replace: those that are unedited and have the same "owner".

A file's owner is a hash of the path of the spec (the experiment's settings) that it was written
for. A result's JSON file (its record) holds the owner of itself and of the CSV file, and can be run
as a spec. A picture or an HTML page holds its owner in a comment (its stamp).
"""

import hashlib
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product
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
    all_specs: Collection[Spec] = (),
    is_named: bool = False,
) -> Outputs:
    """Decide which files a spec's result is written to, and refuse if others are in the way.

    `all_specs` are all that the command runs. `is_named` says that Python code gave a `name=`.
    """
    stem = folder / spec.name
    stamp, record = _stamp_for([spec], stem.parent, is_named), record_at(Path(f"{stem}.json"))
    readers = [spec, *all_specs]  # the specs whose input files must not be overwritten
    if record and is_same_file(record.path, spec.origin.file) and _was_made_by(record, spec):
        # This result is run again from its own JSON file, so it may replace what it has read.
        readers = [each for each in all_specs if each.origin.file != spec.origin.file]
    outputs = _with_earlier_pictures(Outputs(stem, stamp, tuple(formats)))
    _protect_inputs(outputs.paths, readers)
    owners = [stamp.owner]
    if record and record.owner != stamp.owner and _was_made_by(record, spec):
        owners.append(record.owner)  # it is this spec's result, though the spec has moved
    all_but_spec = [path for path in outputs.paths if not is_same_file(path, spec.origin.file)]
    _check_may_replace(all_but_spec, owners, force)
    return outputs


def _protect_inputs(paths: Sequence[Path], specs: Sequence[Spec]) -> None:
    """Refuse, even if forced, to replace the files of these specs or their data."""
    for path, spec in product(paths, specs):
        if is_same_file(path, spec.origin.file) or is_same_file(path, spec.data):
            reason = "a result would overwrite this file, which the command reads"
            raise InputError(f"{path}: {reason}; rename it, or choose another --out")


def _was_made_by(record: Record, spec: Spec) -> bool:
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
    from_table, to_table = Path(f"{from_stem}.csv"), Path(f"{to_stem}.csv")
    saved = open_record(Path(f"{from_stem}.json"))
    existing = record_at(Path(f"{to_stem}.json"))  # of any result that is at the destination
    is_same = holds_something(to_table) and checksum_of(to_table) == checksum_of(from_table)
    stamp = _stamp_for([spec], to_stem.parent)
    if existing and is_same:  # the pictures join this result or a copy, and take its owner
        stamp = stamp._replace(owner=existing.owner)
    elif saved.owner != NO_OWNER:
        stamp = stamp._replace(owner=saved.owner)
    if existing and not is_same:  # only --force replaces another result, and then all of it
        outputs = _with_earlier_pictures(Outputs(to_stem, stamp, tuple(formats)))
        _check_may_replace(outputs.paths, owners=[], force=force)
    else:
        outputs = Outputs(to_stem, stamp, tuple(formats), only_pictures=True)
        _check_may_replace(outputs.paths, [stamp.owner], force)
    return outputs


def plan_page(path: Path, specs: Sequence[Spec], force: bool) -> Stamp:
    """Return the stamp of a report on these specs, and refuse if another page is in its way."""
    _protect_inputs([path], specs)
    stamp, earlier = _stamp_for(specs, path.parent), _stamp_at(path)
    owners = [stamp.owner]
    has_data = any(spec.data for spec in specs)  # the hash of the settings does not cover data
    if earlier and earlier.settings == stamp.settings and not has_data:
        owners.append(earlier.owner)  # that page shows the same, so nothing is lost
        if all(spec.origin.file and spec.origin.file.suffix == ".json" for spec in specs):
            # These are saved results. Keep the owner, so that their YAML specs may replace it.
            stamp = stamp._replace(owner=earlier.owner)
    _check_may_replace([path], owners, force)
    return stamp


def _stamp_for(specs: Sequence[Spec], folder: Path, is_named: bool = False) -> Stamp:
    """Return the stamp (the owner, and a hash of the settings) for files written to the folder."""
    settings, file = _hash([spec.document() for spec in specs]), specs[0].origin.file
    if is_named and file is None:  # a spec made in Python: the name alone identifies its result
        return Stamp(_hash([]), settings)
    identifiers = [each for spec in specs for each in _identifiers(spec, folder)]
    record = record_at(file) if file and is_same_file(file.parent, folder) else None
    if record and record.is_unedited and len(identifiers) == 1:  # the spec is a result's JSON file
        return Stamp(record.owner, settings)  # so keep the owner of the spec that first made it
    return Stamp(_hash(sorted(identifiers)), settings)


def _identifiers(spec: Spec, folder: Path) -> list[str]:
    """Return what tells a spec from others: its path, which survives edits, or else its content."""
    file = spec.origin.file
    identifier = _location(file, folder) if file else ascii(spec.document())
    if spec.data and (spec.changes or file is None):  # options such as --data may have set the file
        return [identifier, _location(spec.data, folder)]  # which tells a/mine.csv from b/mine.csv
    return [identifier]


def _location(path: Path, folder: Path) -> str:
    """Return the name of a spec that comes with repro, or else the path relative to the folder."""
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


def _check_may_replace(paths: Sequence[Path], owners: Collection[str], force: bool) -> None:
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
    is_unedited = checksum_of(path) == record.checksum if kind == "csv" else record.is_unedited
    return Stamp(record.owner, settings="", is_unedited=is_unedited)
