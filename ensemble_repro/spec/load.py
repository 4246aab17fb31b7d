"""Finding specs by path or by name, and giving each its own name among the results."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds import limits
from ensemble_repro.spec import catalog
from ensemble_repro.spec.record import open_record
from ensemble_repro.spec.result_names import distinct_names
from ensemble_repro.spec.spec import Spec, parse
from ensemble_repro.spec.yaml_text import Origin, decoded, read_yaml

StrPath = str | os.PathLike[str]


def _load(path: Path, name: str, label: str) -> Spec:
    """Read a YAML spec, or the JSON file of an earlier result. Errors call it `label`."""
    try:
        with path.open("rb") as file:
            content = file.read(limits.SPEC_BYTES + 1)
    except OSError as error:
        raise InputError(f"{label}: cannot be read ({error.strerror})") from None
    if path.suffix.lower() == ".json" and b'"format_version"' in content:
        return replace(open_record(path).spec(), name=name)
    if len(content) > limits.SPEC_BYTES:
        fix = "use a range for long lists"
        raise InputError(f"{label}: is past the limit of {limits.SPEC_BYTES:,} bytes; {fix}")
    document, origin = read_yaml(decoded(content, label), label)
    return parse(document, name, replace(origin, file=path.resolve()))


def find(arguments: Iterable[StrPath | Mapping[str, Any]]) -> list[Spec]:
    """Load the specs that the arguments name, once each, and then those given as mappings."""
    bundled = {path.resolve(): name for name, path in catalog.bundled().items()}
    files: dict[Path, Path] = {}  # from each file's real path to the path as it was given
    parsed = []
    for argument in arguments:
        if isinstance(argument, Mapping):
            parsed.append(parse(argument, "figure", Origin("the spec")))
        else:
            for path in _files(os.fspath(argument)):
                files.setdefault(path.resolve(), path)
    names = distinct_names({real: bundled.get(real, path.stem) for real, path in files.items()})
    read = [_load(path, names[real], bundled.get(real, str(path))) for real, path in files.items()]
    return read + parsed


def _files(argument: str) -> list[Path]:
    """List the spec files that an argument means: a file, a folder or a bundled name."""
    path = Path(argument)
    if path.exists() and not path.is_dir():
        return [path]
    if argument and (inside := _specs_in(path)):  # as a path, "" would be the current folder
        return inside
    if names := catalog.matching(argument):
        return [catalog.bundled()[name] for name in names]
    nearby = [str(each) for each in _specs_in(path.parent)]
    hint = suggestion(argument, [*nearby, *catalog.bundled()])
    raise InputError(f"{argument}: no such file or bundled spec; {hint}")


def _specs_in(folder: Path) -> list[Path]:
    """List a folder's specs, without what systems and editors leave there, such as ._my.yaml."""
    yamls = [path for path in folder.glob("[!.~#]*") if path.suffix.lower() in (".yaml", ".yml")]
    return sorted(path for path in yamls if not path.is_dir())
