"""The JSON file of a result, which is also a spec."""

import json
import logging
import os
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ensemble_repro.errors import InputError
from ensemble_repro.spec.appearance import as_typed
from ensemble_repro.spec.consistency import check_layout
from ensemble_repro.spec.spec import Spec, parse
from ensemble_repro.spec.upgrading import new_names, renamed
from ensemble_repro.spec.yaml_text import Origin

FORMAT_VERSION = 1
# The owner of a result that does not say which spec it was written for, as in release 1.0.
NO_OWNER = "0" * 16

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Record:
    document: Any  # the spec
    versions: dict[str, str]
    owner: str = NO_OWNER
    rows: int | None = None  # of the CSV file, as is the checksum
    checksum: str | None = None
    is_unedited: bool = False  # whether the spec is known to be the one that was written
    # True if the seed, engine, test_inputs or `define` was edited after saving, and False if not.
    # None means unknown: a file from before 1.3 has no checksum of these.
    has_other_method: bool | None = False
    new_names: dict[str, str] = field(default_factory=dict)  # for any that are out of date

    def encode(self) -> bytes:
        """Return the bytes of the JSON file, with checksums that will reveal later edits."""
        record = {
            "format_version": FORMAT_VERSION,
            "spec": self.document,
            "versions": self.versions,
            "written": {
                "owner": self.owner,
                "rows": self.rows,
                "checksum": self.checksum,
                "spec_checksum": _checksum(self.document),
                "method_checksum": _method_checksum(self.document),
            },
        }
        return (json.dumps(record, indent=2, ensure_ascii=False) + "\n").encode()

    def spec(self, path: Path) -> Spec:
        """Return the saved spec, with the defaults of any newer parameters."""
        document = renamed(self.document, self.new_names)
        for old, new in self.new_names.items():
            if len(old) > 1:  # Q, r and L only change their letter case, which needs no warning
                log.warning("%s: %s is now a built-in name, so yours is called %s", path, old, new)
        if isinstance(title := document.get("title"), str):
            document = document | {"title": as_typed(title)}  # release 1.0 took any title
        spec = parse(document, path.stem, Origin(str(path), file=path.resolve()))
        with spec.locating():
            check_layout(spec)
        # The user's own file may be gone, but its rows were saved.
        return replace(spec, data=path.with_suffix(".csv")) if spec.data else spec


def _checksum(document: Any) -> str:
    return f"{zlib.crc32(json.dumps(document).encode()):08x}"


def _method_checksum(document: Any) -> str:
    """Checksum the settings that change the numbers but have no column in the CSV file."""
    simulation = document.get("simulation") or {}
    settings = [simulation.get(name) for name in ("seed", "engine", "test_inputs")]
    return _checksum([sorted((document.get("define") or {}).items()), settings])


def open_record(path: Path) -> Record:
    """Read a result's JSON file, or say why it cannot be read."""
    try:
        saved = json.loads(path.read_bytes())
        if saved["format_version"] == FORMAT_VERSION:
            return _decoded(saved)
    except OSError as error:
        fix = "keep it beside its CSV file"
        raise InputError(f"{path}: cannot be read ({error.strerror}); {fix}") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{error.lineno}: is not the JSON file of a result ({error.msg}); "
            "fix it, or run the spec again with --force"
        ) from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path}: is not the JSON file of a result; run the spec again") from None
    raise InputError(
        f"{path}: has format version {saved['format_version']}, and this release reads "
        f"{FORMAT_VERSION}; upgrade ensemble-repro"
    )


def record_at(path: Path) -> Record | None:
    """Open a result's JSON file, if there is one at this path."""
    try:
        return open_record(path) if os.path.isfile(path) else None  # noqa: PTH113 (it never raises)
    except InputError:
        return None


def _decoded(saved: dict[str, Any]) -> Record:
    """Make a Record of a parsed JSON file. Older files lack some of the entries under `written`."""
    written = {"owner": NO_OWNER, **saved.get("written", {})}
    if saved_method := written.get("method_checksum"):
        has_other_method, names = saved_method != _method_checksum(saved["spec"]), {}
    else:  # a file from before 1.3: edits are unknown, and its names may be out of date
        has_other_method, names = None, new_names(saved["spec"])
    return Record(
        document=saved["spec"],
        versions=dict(saved["versions"]),
        owner=f"{int(written['owner'], 16):016x}",  # int refuses what is not hexadecimal
        rows=written.get("rows"),
        checksum=written.get("checksum"),
        is_unedited=written.get("spec_checksum") == _checksum(saved["spec"]),
        has_other_method=has_other_method,
        new_names=names if renamed(saved["spec"], names) != saved["spec"] else {},
    )
