"""The names in a result from before release 1.3 that now mean something else."""

import re
from collections.abc import Mapping
from typing import Any

from ensemble_repro.kinds.typed import find_name

NEW_PARAMETERS = {"regression": ("momentum",)}
# The keys that hold a user's own words, in which nothing is a name.
WORDS = "title", "figure", "data", "label", "symbol", "color", "line", "marker"


def new_names(document: Mapping[str, Any]) -> dict[str, str]:
    """Map an old spec's names to today's: Q → q, and a user's `momentum` → `momentum_`."""
    declared = (*document.get("variables", ()), *document.get("define", ()))
    reserved = ("has_diverged", *NEW_PARAMETERS.get(document["model"], ()))
    letters = {"Q": "q", "r": "R", "L": "l"}  # unless the user has defined the letter
    found = {old: find_name(old, declared) or new for old, new in letters.items()}
    return found | {name.lower(): f"{name}_" for name in declared if find_name(name, reserved)}


def renamed(part: Any, names: Mapping[str, str]) -> Any:
    """Put new names in a saved spec, in any part of one, or in a line of its table."""
    if isinstance(part, str):
        return re.sub(r"\b[A-Za-z]\w*", lambda found: _new_name(found[0], names), part)
    if isinstance(part, list):
        return [renamed(each, names) for each in part]
    if isinstance(part, dict):
        return {
            renamed(key, names): value if key in WORDS else renamed(value, names)
            for key, value in part.items()
        }
    return part


def _new_name(word: str, names: Mapping[str, str]) -> str:
    """Look a word up in any letter case, which matters only for the single letters."""
    return names.get(word if len(word) == 1 else word.lower(), word)
