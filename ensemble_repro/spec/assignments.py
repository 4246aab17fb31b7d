"""NAME=VALUE as typed on the command line."""

import re
from collections.abc import Iterable
from typing import Any

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.columns import object_array
from ensemble_repro.kinds.typed import simplified
from ensemble_repro.models import Model, Parameter
from ensemble_repro.spec.yaml_text import read_yaml

_COMMA_BESIDE_OPERATOR = r"(?<![\w.])\d+,\d+ *[*/^]", r"[*/^] *\d+,\d+(?![\d.])"  # 0,5*t and t/2,5


def split_assignments(typed: Iterable[str], form: str) -> dict[str, str]:
    """Turn ["eta=0.5"] into {"eta": "0.5"}. `form` is the example that an error shows."""
    texts: dict[str, str] = {}
    for assignment in typed:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals and text):
            raise InputError(f"{assignment!r} needs the form {form}")
        if simplified(name) in map(simplified, texts):
            raise InputError("is given twice; keep one", name)
        texts[name] = text
    return texts


class TypedValue(str):
    """A value from the command line. How its commas are read depends on whose value it is."""


def read_assignments(typed: Iterable[str]) -> dict[str, Any]:
    texts = split_assignments(typed, "NAME=VALUE, as in eta=0.5")
    return {name: TypedValue(text) for name, text in texts.items()}


def read_if_typed(model: Model, name: str, value: Any) -> Any:
    """Parse a value if it is text from the command line. "1,2,3" gives an array, for a sweep."""
    if not isinstance(value, TypedValue):
        return value
    text = str(value)
    if _may_have_decimal_commas(model.parameters.get(name), text):
        raise InputError(
            f"in {text[:40]} a comma could be part of a number; "
            "write one number as 0.6 or 1000, and several as 0.0,6.0",
            name,
        )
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
    if any(re.search(pattern, text) for pattern in _COMMA_BESIDE_OPERATOR):
        return "(" not in text and "[" not in text  # in a call or a list, commas separate entries
    if not re.fullmatch(r"[-+]?\d+(,\d+)+", text):  # only digits between commas are in doubt
        return False
    if re.search(r",0\d\d\b", text):  # thousands, as in 1,000
        return True
    if parameter is None or not parameter.is_real:  # a count or a setting, such as runs
        return False
    if parameter.is_time:  # t=5,10 is a usual sweep, and t=0,5 is not
        return bool(re.fullmatch(r"0,\d+", text))
    return len(text.split(",")) % 2 == 0  # 1,2 could be 1.2, but 1,2,3 cannot be decimals
