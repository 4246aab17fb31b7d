"""A result's "record": the JSON file that holds its spec. Those of older releases are read too."""

import json
import logging
import os
import re
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.tuned import CHOSEN_PREFIX
from ensemble_repro.kinds.typed import find_name
from ensemble_repro.spec.appearance import as_typed
from ensemble_repro.spec.consistency import check_layout
from ensemble_repro.spec.spec import Spec, parse
from ensemble_repro.spec.yaml_text import Origin

FORMAT_VERSION = 1
# The owner of a result that does not say which spec it was written for, as in release 1.0.
NO_OWNER = "0" * 16
# The names that release 1.3 took from users' variables, in the models that lack such a parameter.
NEWLY_TAKEN = "weights", "ema_time", "times", "output"
# The keys that hold a user's own words, in which nothing is a name.
FREE_TEXT = "title", "figure", "data", "label", "symbol", "color", "line", "marker"

log = logging.getLogger(__name__)


class Record:
    """What a JSON file says, and what its checksums show. Older files lack some of them."""

    def __init__(self, path: Path, saved: dict[str, Any]) -> None:
        written = saved.get("written", {})  # what was noted when the result was saved
        self.path = path
        self.document = saved["spec"]
        self.versions = dict(saved["versions"])
        # The owner is a hash that tells which spec wrote the result. `int` refuses any other text.
        self.owner = format(int(written.get("owner", NO_OWNER), 16), "016x")
        self.rows = written.get("rows")  # of the CSV file, as is the checksum
        self.checksum = written.get("checksum")
        now = _spec_checksums(self.document)  # its "method" is the formulas, seed and the like
        has_notes = saved.keys() - {"format_version", "spec", "versions", "written"}
        self.is_unedited = written.get("spec_checksum") == now["spec_checksum"] and not has_notes
        self.has_same_method = written.get("method_checksum") == now["method_checksum"]
        self.is_before_1_3 = "method_checksum" not in written  # saved before release 1.3
        self.new_names = _new_names(self.document) if self.is_before_1_3 else {}

    def spec(self) -> Spec:
        """Return the saved spec, with the defaults of any newer parameters."""
        path, document = self.path, renamed(self.document, self.new_names)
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


def checksum(content: bytes, so_far: str = "0") -> str:
    """Start or continue a checksum. It ignores carriage returns, which git may add."""
    return format(zlib.crc32(content.replace(b"\r", b""), int(so_far, 16)), "08x")


def _spec_checksums(document: Any) -> dict[str, str]:
    """Checksum a spec, and its "method": what changes the numbers but has no column in the CSV."""
    simulation = document.get("simulation") or {}
    sampling = [simulation.get(name) for name in ("seed", "engine", "test_inputs")]
    method = [sorted((document.get("define") or {}).items()), sampling]
    parts = {"spec_checksum": document, "method_checksum": method}
    return {key: checksum(json.dumps(part).encode()) for key, part in parts.items()}


def record_bytes(spec: Spec, versions: Mapping[str, str], written: dict[str, Any]) -> bytes:
    """Return the content of a JSON file, with checksums that will reveal later edits."""
    record = {
        "format_version": FORMAT_VERSION,
        "spec": spec.document(),
        "versions": dict(versions),
        "written": written | _spec_checksums(spec.document()),
    }
    return (json.dumps(record, indent=2, ensure_ascii=False) + "\n").encode()


def open_record(path: Path) -> Record:
    """Read a result's JSON file, or say why it cannot be read."""
    try:
        saved = json.loads(path.read_bytes())
        if saved["format_version"] == FORMAT_VERSION:
            return Record(path, saved)
    except OSError as error:
        fix = "keep it beside its CSV file"
        raise InputError(f"{path}: cannot be read ({error.strerror}); {fix}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        where = f"{path}:{error.lineno}" if isinstance(error, json.JSONDecodeError) else path
        fix = "fix it, or run the spec again with --force"
        raise InputError(f"{where}: is not the JSON file of a result; {fix}") from None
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


def _new_names(document: Mapping[str, Any]) -> dict[str, str]:
    """Map the names in a spec from before release 1.3 to today's: Q → q, momentum → momentum_."""
    users_names = (*document.get("variables", ()), *document.get("define", ()))
    names = {}
    for letter, built_in in ("Q", "q"), ("r", "R"), ("L", "l"):
        # Case was ignored, so Q meant the user's own name of that letter, or else the built-in q.
        names[letter] = find_name(letter, users_names) or built_in
    new_columns = ["has_diverged"]  # the columns that results have gained since
    if document["model"] == "regression":
        new_columns.append("momentum")
    for name in users_names:
        is_column = find_name(name, new_columns) or name.lower().startswith(CHOSEN_PREFIX)
        is_variable = name in document.get("variables", ())
        if is_column or (is_variable and find_name(name, NEWLY_TAKEN)):
            names[name.lower()] = f"{name}_"  # the user's name has become a built-in one
    return names if renamed(document, names) != document else {}


def renamed(part: Any, names: Mapping[str, str]) -> Any:
    """Replace old names by new in a saved spec, a part of one or a CSV line. Free text stays."""

    def new_name(found: re.Match[str]) -> str:
        word = found[0]  # its letter case matters only if it is a single letter
        return names.get(word if len(word) == 1 else word.lower(), word)

    if isinstance(part, str):
        return re.sub(r"\b[A-Za-z]\w*", new_name, part)
    if isinstance(part, list):
        return [renamed(each, names) for each in part]
    if isinstance(part, dict):
        return {
            renamed(key, names): value if key in FREE_TEXT else renamed(value, names)
            for key, value in part.items()
        }
    return part
