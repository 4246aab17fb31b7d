"""Reading a new value for a name: NAME=VALUE on the command line, or a keyword in Python."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError, under_key
from ensemble_repro.kinds.columns import object_array
from ensemble_repro.kinds.typed import find_name
from ensemble_repro.models import Model, Parameter
from ensemble_repro.spec.schema import SETTINGS
from ensemble_repro.spec.values import Sweep, fits_list, read_value, several_values
from ensemble_repro.spec.yaml_text import read_yaml

_COMMA_BEFORE_OPERATOR = re.compile(r"(?<![\w.])\d+,\d+ *[*/^]")  # 0,5*t
_COMMA_AFTER_OPERATOR = re.compile(r"[*/^] *\d+,\d+(?![\d.])")  # t/2,5


class TypedValue(str):
    """A value from the command line. How its commas are read depends on whose value it is."""


def read_assignments(typed: Iterable[str], form: str = "NAME=VALUE, as in t=5") -> dict[str, Any]:
    """Turn ["eta=0.5"] into {"eta": "0.5"}. `form` is the example that an error shows."""
    texts: dict[str, TypedValue] = {}
    for assignment in typed:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not (name and text):
            raise InputError(f"{assignment!r} needs the form {form}")
        if find_name(name, texts):
            raise InputError("is given twice; keep one", name)
        texts[name] = TypedValue(text)
    return texts


def read_setting(name: str, value: object) -> Any:
    with under_key(name):
        return SETTINGS[name].read(value)


def read_sweep(model: Model, name: str, value: Any) -> Sweep:
    """Read a parameter's or a setting's new value as a sweep, which may have just one entry."""
    if isinstance(value, TypedValue):
        value = _parsed(model, name, value)
    if name in SETTINGS:  # a key of the simulation, such as runs or seed
        return (read_setting(name, value),)
    parameter = model.parameters[name]
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    # R_B=[0.5, 0.7] is one value, with an entry for each teacher. A flat NumPy array is a sweep.
    is_array_of_values = isinstance(value, np.ndarray) and value.ndim == 1 and parameter.number
    if fits_list(parameter, value) and not is_array_of_values:
        return (read_value(model, parameter, value),)
    with under_key(name):
        return several_values(model, parameter, value)


def _parsed(model: Model, name: str, text: str) -> Any:
    """Parse text from the command line. "1,2,3" gives an array, for a sweep."""
    if _may_have_decimal_commas(model.parameters.get(name), text):
        fix = "write one number as 0.6 or 1000, and several as 0.0,6.0"
        raise InputError(f"in {text[:40]} a comma could be part of a number; {fix}", name)
    spaced = text.replace(":", ": ")  # YAML needs the space that {ema:0.9} lacks
    items, _ = read_yaml(f"[{spaced}]", name)
    if not isinstance(items, list) or not items:
        raise InputError(f"{text!r} is not a value", name)
    items = _rejoined(items)
    return items[0] if len(items) == 1 else object_array(items)


def _rejoined(items: list[Any]) -> list[Any]:
    """Join again the pieces of a formula that a comma has split, as in max(t,1)."""
    joined: list[Any] = []
    for item in items:
        last = joined[-1] if joined else None
        has_open_bracket = isinstance(last, str) and last.count("(") > last.count(")")
        if has_open_bracket and isinstance(item, str):
            joined[-1] += f",{item}"
        else:
            joined.append(item)
    return joined


def _may_have_decimal_commas(parameter: Parameter | None, text: str) -> bool:
    """Tell whether a comma could be inside a number, as in 0,5, instead of between two."""
    if _COMMA_BEFORE_OPERATOR.search(text) or _COMMA_AFTER_OPERATOR.search(text):  # 0,5*t or t/2,5
        return "(" not in text and "[" not in text  # in a call or a list, commas separate entries
    pieces = text.lstrip("+-").split(",")
    if not all(piece.isdigit() for piece in pieces):  # only whole numbers are in doubt
        return False
    if any(len(piece) == 3 and piece.startswith("0") for piece in pieces[1:]):  # as in 1,000
        return True
    if parameter is None or not parameter.is_real:  # a count, such as K or runs, has no decimals
        return False
    if parameter.is_time:  # t=5,10 is a usual sweep, and t=0,5 is not
        return len(pieces) == 2 and pieces[0] == "0"
    return len(pieces) % 2 == 0  # 1,2 could be 1.2, but 1,2,3 cannot be decimals
