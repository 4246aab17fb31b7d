"""Kinds of value. Each reads text as a person means it, and states its own JSON Schema."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any, Protocol

import numpy as np

from ensemble_repro.errors import InputError, suggestion, under_key
from ensemble_repro.kinds.numeric import Array

# Such as 3, -0.5, .5, 1_000 and 1e-3.
NUMERAL = r"[+-]?(?:[0-9]+(?:_[0-9]{3})*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?"
# Such as inf, YAML's .inf, Infinity and ∞.
INFINITY = r"\+?(?:\.?[iI][nN][fF]|[iI]nfinity|∞)"
SYMBOLS = {"η": "eta", "Δt": "dt", "σ_A²": "sigma_A2", "σ_B²": "sigma_B2", "σ_J²": "sigma_J2"}
_PLAIN_LETTERS = str.maketrans({"η": "eta", "σ": "sigma", "δ": "d", "ε": "eps", "-": "_"})
DECIMAL_COMMA = "write decimals with a point (0.6), and no separator between thousands"

LARGEST_NUMBER = 1e100

# Says what an unknown key may have meant, given the known keys and their meanings.
Hint = Callable[[str, Collection[str], Mapping[str, str]], str]


def simplified(name: str) -> str:
    """Simplify a name for comparing spellings: Sigma-B2 and σ_B² both become sigma_b2."""
    return unicodedata.normalize("NFKC", name).strip().lower().translate(_PLAIN_LETTERS)


def find_name(typed: object, names: Iterable[str]) -> str | None:
    """Find the name that `typed` is a spelling of."""
    wanted = simplified(str(typed))
    return next((name for name in names if simplified(name) == wanted), None)


def describe(value: object) -> str:
    """Write a user's value briefly, for an error message."""
    if isinstance(value, Mapping):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    text = "an empty value" if value is None else repr(value)
    return text if len(text) <= 40 else text[:40] + "…"


def is_number(text: str) -> bool:
    """Tell whether text is written as a number, which may be infinite."""
    return bool(re.fullmatch(f"{NUMERAL}|{INFINITY}", text.strip().replace("−", "-")))


def is_list(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, list | tuple | range)


def entries_of(value: Any) -> list[Any]:
    """Return the entries of a list or an array, and refuse an empty one."""
    if len(value) == 0:
        raise InputError("is an empty list; give it an entry")
    return value.tolist() if isinstance(value, np.ndarray) else list(value)


class Kind(Protocol):
    """What a key may hold."""

    def read(self, value: object, /) -> Any:
        """Return what the value means, or raise InputError."""

    def json_schema(self) -> dict[str, Any]:
        """Describe the values for editors."""


@dataclass(frozen=True)
class ReadBy:
    """A kind of value that a function reads. Editors check its `schema`, if it has one."""

    read: Callable[[Any], Any]
    schema: dict[str, Any] = field(default_factory=dict)

    def json_schema(self) -> dict[str, Any]:
        return self.schema


@dataclass(frozen=True)
class Number(Kind):
    least: float = -LARGEST_NUMBER
    most: float = LARGEST_NUMBER
    whole: bool = False
    infinite: bool = False

    def read(self, value: object) -> float:
        """Read a number or its text, and refuse one that is out of range or should be whole."""
        text = str(value).strip().replace("−", "-") if isinstance(value, Real | str) else ""
        if re.fullmatch(INFINITY, text):
            if not self.infinite:
                raise InputError("cannot be infinite; give a finite number")
            return math.inf
        if not re.fullmatch(NUMERAL, text):
            fix = DECIMAL_COMMA if re.search(r"\d,\d", text) else f"give {self}"
            raise InputError(f"{describe(value)} is not a number; {fix}")
        number = Decimal(text)  # which, unlike a float, keeps every digit of a long seed
        if abs(float(number)) > LARGEST_NUMBER:
            fix = "give a smaller number"
            raise InputError(f"{text[:40]} is past the limit of {LARGEST_NUMBER:g}; {fix}")
        if not self.least <= float(number) <= self.most:
            raise InputError(f"{text[:40]} is out of range; give {self}")
        if self.whole and number != number.to_integral_value():
            raise InputError(f"{text[:40]} is not whole; give {self}")
        return int(number) if self.whole else float(number) + 0.0  # adding 0 turns −0 into 0

    def allows(self, values: Array) -> Array:
        """Tell which of many numbers are of this kind."""
        is_allowed = (self.least <= values) & (values <= self.most)
        if self.whole:
            is_allowed &= values == np.rint(values)
        if self.infinite:
            is_allowed |= values == math.inf
        return is_allowed

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        if self.most < LARGEST_NUMBER:
            kind += f" from {self.least:,.15g} to {self.most:,.15g}"
        elif self.least > -LARGEST_NUMBER:
            kind += f" of at least {self.least:g}"
        return f"{kind}, or inf" if self.infinite else kind

    def json_schema(self) -> dict[str, Any]:
        """Allow a number within the range, or text that has the pattern of a number."""
        types = ["integer" if self.whole else "number", "string"]
        schema = {"type": types, "minimum": self.least}
        if self.infinite:  # YAML's .inf is a number, and above any maximum
            return schema | {"pattern": f"^(?:{NUMERAL}|{INFINITY})$"}
        return schema | {"maximum": self.most, "pattern": f"^{NUMERAL}$"}


@dataclass(frozen=True)
class Word(Kind):
    choices: tuple[str, ...]
    meanings: Mapping[str, str] = field(default_factory=dict, compare=False)

    def read(self, value: object) -> str:
        word = find_name(value, self.choices)
        if word is None:
            fix = suggestion(str(value)[:80], self.choices, self.meanings)
            raise InputError(f"{describe(value)} is not known; {fix}")
        return word

    def json_schema(self) -> dict[str, Any]:
        meanings = [self.meanings.get(choice, "") for choice in self.choices]
        return {"enum": list(self.choices), "enumDescriptions": meanings}


class Switch(Kind):
    def read(self, value: object) -> bool:
        if find_name(value, ("true", "yes", "on", "1")):
            return True
        if find_name(value, ("false", "no", "off", "0")):
            return False
        raise InputError(f"needs true or false, not {describe(value)}")

    def json_schema(self) -> dict[str, Any]:
        return {"type": "boolean"}


@dataclass(frozen=True)
class ListOf:
    """A list of numbers, or of such lists."""

    entry: "Number | ListOf"


def by_name(given: Mapping[Any, Any], name_of: Callable[[str], str]) -> dict[str, Any]:
    """Put each value under the name that its key stands for, and refuse a name given twice."""
    named = {}
    for key, value in given.items():
        name = name_of(str(key))
        if name in named:
            raise InputError("is given twice; keep one", str(key))
        named[name] = value
    return named


def with_known_keys(
    given: Mapping[Any, Any], meanings: Mapping[str, str], hint: Hint = suggestion
) -> dict[str, Any]:
    """Spell each key as `meanings` does, and refuse any other. NumPy's values become plain ones."""

    def name_of(key: str) -> str:
        if name := find_name(key, meanings):
            return name
        raise InputError(f"unknown key; {hint(key[:80], meanings, meanings)}", key)

    named = by_name(given, name_of).items()
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in named}


@dataclass(frozen=True)
class Keys(Kind):
    """A mapping whose keys are known, in any of their spellings, and given once."""

    kinds: Mapping[str, Kind]
    meanings: Mapping[str, str] = field(default_factory=dict)
    required: Collection[str] = ()
    may_be_empty: Collection[str] = ()  # an empty value is then as if the key were left out
    hint: Hint = suggestion

    def read(self, value: object) -> dict[str, Any]:
        """Read the values that are given. They come in the order of `kinds`."""
        if not isinstance(value, Mapping):
            reason = f"needs keys with values, as in {{name: value}}, not {describe(value)}"
            raise InputError(reason)
        meanings = {name: self.meanings.get(name, "") for name in self.kinds}
        given = with_known_keys(value, meanings, self.hint)
        found = {}
        for name, kind in self.kinds.items():
            if name in self.required and name not in given:
                raise InputError("is missing; add it", name)
            is_left_empty = name in self.may_be_empty and given.get(name) is None
            if name in given and not is_left_empty:
                with under_key(name):
                    found[name] = kind.read(given[name])
        return found

    def json_schema(self) -> dict[str, Any]:
        properties = {}
        for name, kind in self.kinds.items():
            empty = [{"type": "null"}] if name in self.may_be_empty else []
            meaning = self.meanings.get(name, "")
            properties[name] = {"description": meaning, "anyOf": [kind.json_schema(), *empty]}
        greek = {symbol: properties[name] for symbol, name in SYMBOLS.items() if name in properties}
        return {
            "type": "object",
            "properties": properties | greek,  # so that η is allowed for eta
            "required": list(self.required),
            "additionalProperties": False,
        }


@dataclass(frozen=True)
class OneOrList(Kind):
    """A list whose entries are of the kind `entry`, or else a value of the kind `one`."""

    one: Kind
    entry: Kind

    def read(self, value: object) -> Any:
        if not is_list(value):
            return self.one.read(value)
        found = []
        for index, each in enumerate(entries_of(value)):
            with under_key(index):
                found.append(self.entry.read(each))
        return tuple(found)

    def json_schema(self) -> dict[str, Any]:
        listed = {"type": "array", "items": self.entry.json_schema(), "minItems": 1}
        return {"anyOf": [self.one.json_schema(), listed]}


class Section:
    """The base of the dataclasses that a user types as mappings, such as {ema: 0.9}."""

    def given(self) -> dict[str, Any]:
        """Return the mapping that would be typed."""
        return {key: value for key, value in vars(self).items() if value is not None}


def json_ready(value: Any) -> Any:
    """Turn a value into strict JSON, which has no infinity and no NaN."""
    if isinstance(value, Section):
        value = value.given()
    if isinstance(value, Mapping):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
