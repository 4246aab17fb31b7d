"""NAME=VALUE as typed on the command line."""

import re
from collections.abc import Iterable
from typing import Any

from ensemble_repro.analytic.evaluate import objects
from ensemble_repro.errors import InputError
from ensemble_repro.spec.reader import read_yaml
from ensemble_repro.values import fold

# Pairs of whole numbers are usual for these, so K=1,3 and t=5,10 are sweeps.
_COUNTS = ("k", "n", "brothers", "runs", "seed", "test_inputs")
_TIMES = ("t", "dt", "times")


def read_assignments(typed: Iterable[str]) -> dict[str, Any]:
    """Values that commas separate come back as an array, which means a sweep."""
    values: dict[str, Any] = {}
    for assignment in typed:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals and text):
            raise InputError(f"{assignment!r} needs the form NAME=VALUE, as in eta=0.5")
        if fold(name) in map(fold, values):
            raise InputError("is given twice; keep one", name)
        pair = re.fullmatch(r"([-+]?\d+),(\d+)", text)
        if pair and fold(name) not in _COUNTS and (fold(name) not in _TIMES or pair[1] == "0"):
            one, other = pair.groups()
            raise InputError(
                f"{text} could be one number or two; write {one}.{other}, or {one}.0,{other}.0",
                name,
            )
        items, _ = read_yaml(f"[{text.replace(':', ': ')}]", name)
        if not isinstance(items, list) or not items:
            raise InputError(f"{text!r} is not a value", name)
        values[name] = items[0] if len(items) == 1 else objects(items)
    return values
