"""Reading the JSON file of a result, which is also a spec."""

import json
from pathlib import Path

from ensemble_repro.errors import InputError
from ensemble_repro.spec.layout import check_layout
from ensemble_repro.spec.reader import Origin
from ensemble_repro.spec.spec import Spec, parse

FORMAT_VERSION = 1


def read_record(path: Path) -> tuple[Spec, dict[str, str]]:
    """The spec and the library versions in a result's JSON file."""
    try:
        record = json.loads(path.read_bytes())
        found, document, versions = record["format_version"], record["spec"], record["versions"]
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}); keep it beside its CSV file"
        ) from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError(f"{path}: is not the JSON file of a result; run the spec again") from None
    if found != FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {found}, and this release reads {FORMAT_VERSION}; "
            "upgrade ensemble-repro"
        )
    spec = parse(document, path.stem, Origin(str(path)))
    with spec.locating():
        check_layout(spec)
    return spec, versions
