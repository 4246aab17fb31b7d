"""The files of a result or a report: whether they may be written, and writing them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.typed import Word
from ensemble_repro.results import ownership, stamp
from ensemble_repro.results.compare import same_up_to_rounding
from ensemble_repro.results.csv_table import csv_chunks
from ensemble_repro.results.ownership import ANOTHER_SPECS, NOT_OURS, holds_something
from ensemble_repro.results.reading import read_result
from ensemble_repro.results.result import Result
from ensemble_repro.results.writing import ensure_writable, real, write_together
from ensemble_repro.spec.record import ANY_SPEC, Record, open_record
from ensemble_repro.spec.spec import Spec

PICTURE_FORMATS = ("png", "pdf", "svg")
USUAL_FORMATS = ("png", "pdf")
# A larger table is not worth reading only to keep its last digits.
COMPARED_BYTES = 2**22


def read_formats(typed: str | Iterable[str]) -> tuple[str, ...]:
    listed = typed.split(",") if isinstance(typed, str) else typed
    try:
        return tuple(dict.fromkeys(Word(PICTURE_FORMATS).read(kind) for kind in listed))
    except InputError as error:
        raise InputError(error.reason, "format") from None


@dataclass(frozen=True)
class Outputs:
    """The files that a command may write for one result."""

    stem: Path
    owner: str
    formats: tuple[str, ...]
    numbers: bool = True  # whether the CSV and JSON files are among them

    def path(self, kind: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}.{kind}")

    @property
    def paths(self) -> list[Path]:
        return [self.path(kind) for kind in (*self.formats, *("csv", "json") * self.numbers)]


def claim(
    spec: Spec, folder: Path, formats: Sequence[str], force: bool, beside: Collection[Spec] = ()
) -> Outputs:
    """Where a spec's result goes. No input of it, or of the specs beside it, is ever replaced."""
    stem = folder / spec.name
    outputs = Outputs(stem, ownership.owner_of([spec], stem.parent), tuple(formats))
    table, notes = outputs.path("csv"), outputs.path("json")
    present = [path for path in (table, notes) if holds_something(path)]
    record = ownership.record_at(notes)
    inputs = {real(f) for each in (spec, *beside) for f in (each.origin.file, each.data) if f}
    if record and real(notes) == spec.origin.file:  # a result is run again from its own files
        outputs = replace(outputs, owner=record.owner)
        inputs -= {real(table), real(notes)}
    obstacles = {}
    if record is None:
        obstacles = dict.fromkeys(present, NOT_OURS)
        if present == [table]:
            obstacles[table] = "has no JSON file to show that repro wrote it for this spec"
    elif record.owner not in (outputs.owner, ANY_SPEC) and not _is_equal(spec, record):
        obstacles = {notes: ANOTHER_SPECS}
    elif table in present and not ownership.is_as_written(table, record):
        obstacles = {table: NOT_OURS}
    elif record.checksum and not record.is_unedited and real(notes) != spec.origin.file:
        obstacles = {notes: NOT_OURS}
    outputs = _with_earlier_pictures(outputs, record)
    _spare_inputs(outputs, inputs)
    ownership.refuse(obstacles | _others_pictures(outputs, record), force)
    return outputs


def _is_equal(spec: Spec, record: Record) -> bool:
    """Equal specs in two folders may still name different data."""
    return not spec.data and record.document == spec.document()


def claim_pictures(source: Path, stem: Path, formats: Sequence[str], force: bool) -> Outputs:
    """Where the pictures of the result saved as `source` go. They join no other numbers."""
    saved = Outputs(source, ANY_SPEC, ())
    outputs = Outputs(stem, open_record(saved.path("json")).owner, tuple(formats), numbers=False)
    table, record = outputs.path("csv"), ownership.record_at(outputs.path("json"))
    obstacles = {}
    if record and _same_table(table, saved.path("csv")):
        outputs = replace(outputs, owner=record.owner)
    elif record:
        obstacles = {table: "belongs to another result, which these pictures would not show"}
        outputs = _with_earlier_pictures(replace(outputs, numbers=True), record)
    ownership.refuse(obstacles | _others_pictures(outputs, record), force)
    return outputs


def _same_table(one: Path, other: Path) -> bool:
    return holds_something(one) and (
        one.samefile(other) or stamp.checksum_of(one) == stamp.checksum_of(other)
    )


def _owner(outputs: Outputs, kind: str, record: Record | None) -> str | None:
    may_be_old = record is not None and record.checksum is None
    return ownership.stamped_for(outputs.path(kind), may_be_old)


def _with_earlier_pictures(outputs: Outputs, record: Record | None) -> Outputs:
    """Those in other formats are drawn again too, so that none goes stale."""
    others = (kind for kind in PICTURE_FORMATS if kind not in outputs.formats)
    left = [kind for kind in others if _owner(outputs, kind, record)]
    return replace(outputs, formats=(*outputs.formats, *left))


def _others_pictures(outputs: Outputs, record: Record | None) -> dict[Path, str]:
    ours = outputs.owner, *([record.owner] if record else [])
    return {
        outputs.path(kind): ANOTHER_SPECS if owner else NOT_OURS
        for kind in outputs.formats
        if holds_something(outputs.path(kind))
        and (owner := _owner(outputs, kind, record)) not in ours
    }


def _spare_inputs(outputs: Outputs, inputs: Collection[Path]) -> None:
    for path in outputs.paths:
        if real(path) in inputs:
            raise InputError(
                f"{path}: a result would overwrite this file, which it is made from; "
                "rename it, or choose another --out"
            )


def with_saved_digits(result: Result, outputs: Outputs) -> Result:
    """Processors round differently. Where only that has changed, the saved numbers stay."""
    table, record = outputs.path("csv"), ownership.record_at(outputs.path("json"))
    if not (
        record
        and record.document == result.spec.document()
        and holds_something(table)
        and table.stat().st_size < COMPARED_BYTES
        and ownership.is_as_written(table, record)
    ):
        return result
    try:
        saved = read_result(table)
    except InputError:
        return result
    return replace(result, table=saved.table) if same_up_to_rounding(result, saved) else result


def write_result(result: Result, pictures: Mapping[str, bytes], outputs: Outputs) -> list[Path]:
    contents: dict[str, Iterable[bytes]] = {}
    if outputs.numbers:
        total = stamp.Checksum()
        contents = {"csv": map(total.add, csv_chunks(result.table))}
        contents["json"] = _record_after_table(result, outputs.owner, total)
    contents |= {kind: [stamp.stamped(pictures[kind], kind, outputs.owner)] for kind in pictures}
    write_together({outputs.path(kind): chunks for kind, chunks in contents.items()})
    return outputs.paths


def _record_after_table(result: Result, owner: str, total: stamp.Checksum) -> Iterator[bytes]:
    rows = len(result.table["value"])
    yield Record(result.spec.document(), dict(result.versions), owner, rows, str(total)).encode()


def claim_page(path: Path, specs: Sequence[Spec], force: bool) -> Callable[[str], None]:
    """Refuses a page that is not these specs' own. Returns the function that writes it."""
    ours = ownership.owner_of(specs, path.parent)
    owner = ownership.stamped_for(path, may_be_old=True)
    if holds_something(path) and owner not in (ours, ANY_SPEC):
        ownership.refuse({path: ANOTHER_SPECS if owner else NOT_OURS}, force)
    ensure_writable([path])
    return lambda page: write_together({path: [stamp.stamped(page.encode(), "html", ours)]})
