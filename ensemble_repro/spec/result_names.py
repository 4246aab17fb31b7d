"""Names for results that neither collide nor upset a file system."""

import hashlib
import json
import os
import re
from pathlib import Path

from ensemble_repro.kinds.typed import json_ready
from ensemble_repro.spec.values import Sweep

LONGEST_LABEL = 48


def label(sweep: Sweep) -> str:
    """Write a sweep as part of a file's name. It ends in a hash if it cannot show the values."""
    as_json = json.dumps(json_ready(sweep), separators=(",", ":"))
    without_brackets = as_json[1:-1].replace('"', "")
    return shortened(re.sub(r"\.0\b", "", without_brackets), LONGEST_LABEL)  # 2.0 becomes 2


def shortened(text: str, longest: int = 2 * LONGEST_LABEL) -> str:
    """Make text short and safe for a file's name. If that changes it, add a hash of the whole."""
    safe = re.sub(r"[^\w.,=+-]+", "-", text).strip("-")[:longest]
    if safe == text.strip("-"):
        return text
    return f"{safe}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def distinct_names(names: dict[Path, str]) -> dict[Path, str]:
    """Rename namesakes by their folders: a/my.yaml and b/my.yaml give a-my and b-my."""
    distinct: dict[Path, str] = {}
    for path, name in names.items():
        # Some file systems ignore letter case.
        namesakes = [other for other in names if names[other].lower() == name.lower()]
        if len(namesakes) > 1:
            shared = os.path.commonpath([each.parent for each in namesakes])
            name = "-".join([*path.parent.relative_to(shared).parts, name])
        taken = {each.lower() for each in distinct.values()}
        numbered = [name] + [f"{name}-{number}" for number in range(2, len(names) + 2)]
        distinct[path] = next(each for each in numbered if each.lower() not in taken)
    return distinct
