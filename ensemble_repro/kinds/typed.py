"""Kinds of value. Each reads text as a person means it, and states its own JSON Schema."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic import model_validator as validator
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds.numeric import Array

# Such as 3, -0.5, .5, 1_000 and 1e-3.
NUMERAL = r"[+-]?(?:[0-9]+(?:_[0-9]{3})*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?"
# Such as inf, YAML's .inf, Infinity and ∞.
INFINITY = r"\+?(?:\.?[iI][nN][fF]|[iI]nfinity|∞)"
SYMBOLS = {"η": "eta", "Δt": "dt", "σ_A²": "sigma_A2", "σ_B²": "sigma_B2", "σ_J²": "sigma_J2"}
DECIMAL_COMMA = "write decimals with a point (0.6), and no separator between thousands"

LARGEST_NUMBER = 1e100
MOST_PROBLEMS = 8  # that one message lists

Location = tuple[str | int, ...]


def fold(name: str) -> str:
    """Strip a name of letter case, Greek letters and the choice of - or _."""
    plain = unicodedata.normalize("NFKC", name).strip().lower().replace("-", "_")
    for greek, latin in ("η", "eta"), ("σ", "sigma"), ("δ", "d"), ("ε", "eps"):
        plain = plain.replace(greek, latin)
    return plain


def spell(typed: object, names: tuple[str, ...]) -> str | None:
    """Find the name that `typed` is a spelling of."""
    folded = fold(str(typed))
    return next((name for name in names if fold(name) == folded), None)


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


class Scalar:
    """Annotates a pydantic field with `read` as its only validator."""

    def read(self, value: object) -> Any:
        raise NotImplementedError

    def json_schema(self) -> dict[str, Any]:
        raise NotImplementedError

    def __get_pydantic_core_schema__(self, source: object, handler: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self.read)

    def __get_pydantic_json_schema__(self, schema: object, handler: object) -> dict[str, Any]:
        return self.json_schema()

    @property
    def type(self) -> Any:
        return Annotated[Any, self]


@dataclass(frozen=True)
class Number(Scalar):
    least: float = -LARGEST_NUMBER
    most: float = LARGEST_NUMBER
    whole: bool = False
    infinite: bool = False

    def read(self, value: object) -> float:
        text = ""  # for a list or any other type, which is refused below
        if isinstance(value, Real | str) and not isinstance(value, bool):
            text = str(value).strip().replace("−", "-")
        if re.fullmatch(INFINITY, text):
            if not self.infinite:
                raise InputError("cannot be infinite; give a finite number")
            return math.inf
        if not re.fullmatch(NUMERAL, text):
            mend = DECIMAL_COMMA if re.search(r"\d,\d", text) else f"give {self}"
            raise InputError(f"{describe(value)} is not a number; {mend}")
        number = Decimal(text)
        if abs(float(number)) > LARGEST_NUMBER:
            raise InputError(
                f"{text[:40]} is past the limit of {LARGEST_NUMBER:g}; give a smaller number"
            )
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
        return np.asarray(is_allowed)

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        if self.most < LARGEST_NUMBER:
            kind += f" from {self.least:,.15g} to {self.most:,.15g}"
        elif self.least > -LARGEST_NUMBER:
            kind += f" of at least {self.least:g}"
        return f"{kind}, or inf" if self.infinite else kind

    def json_schema(self) -> dict[str, Any]:
        kind = "integer" if self.whole else "number"
        pattern = f"^(?:{NUMERAL}|{INFINITY})$" if self.infinite else f"^{NUMERAL}$"
        return {
            "anyOf": [
                {"type": kind, "minimum": self.least, "maximum": self.most},
                {"type": "string", "pattern": pattern},
            ]
        }


@dataclass(frozen=True)
class Word(Scalar):
    choices: tuple[str, ...]
    meanings: Mapping[str, str] = field(default_factory=dict, compare=False)

    def read(self, value: object) -> str:
        word = spell(value, self.choices)
        if word is None:
            mend = suggestion(str(value)[:80], self.choices, self.meanings)
            raise InputError(f"{describe(value)} is not known; {mend}")
        return word

    def json_schema(self) -> dict[str, Any]:
        if not self.meanings:
            return {"enum": list(self.choices)}
        meanings = [self.meanings.get(choice, "") for choice in self.choices]
        return {"enum": list(self.choices), "enumDescriptions": meanings}


@dataclass(frozen=True)
class ListOf:
    """A list of numbers, or of such lists."""

    entry: "Number | ListOf"


def spelled_keys(
    given: Mapping[Any, Any], names: tuple[str, ...], hint: Callable[[str], str]
) -> dict[str, Any]:
    """Give each key its own spelling, and refuse one that is repeated or not among the names."""
    spelled: dict[str, object] = {}
    for key, value in given.items():
        name = spell(key, names)
        if name is None:
            raise InputError(f"unknown key; {hint(str(key)[:80])}", str(key))
        if name in spelled:
            raise InputError("is given twice; keep one", str(key))
        spelled[name] = value.tolist() if hasattr(value, "tolist") else value
    return spelled


class Section(BaseModel):
    """A mapping whose keys are known, in any of their spellings, and given once."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @validator(mode="before")
    @classmethod
    def _spell_keys(cls, given: object) -> object:
        if isinstance(given, Section):
            given = given.given()
        if not isinstance(given, Mapping):
            return given
        return spelled_keys(given, tuple(cls.meanings()), cls.hint)

    @classmethod
    def meanings(cls) -> dict[str, str]:
        fields = cls.model_fields.items()
        return {each.alias or name: each.description or "" for name, each in fields}

    @classmethod
    def hint(cls, unknown: str) -> str:
        """Say what an unknown key may have meant."""
        return suggestion(unknown, cls.meanings(), cls.meanings())

    @classmethod
    def read(cls, value: object) -> Self:
        """Validate a mapping, and report its first problem."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            location, reason = problems(error)[0]
            raise InputError(reason, ".".join(map(str, location)) or None) from None

    def given(self) -> dict[str, Any]:
        """Return the values that are there, by their keys."""
        fields = type(self).model_fields
        return {fields[name].alias or name: value for name, value in self if value is not None}


def problems(error: ValidationError) -> list[tuple[Location, str]]:
    """List where each failure is, and what to tell the user."""
    # A list whose entries all fail is also reported as empty, which it is not.
    failures = [
        each
        for each in error.errors(include_url=False)
        if not (each["type"] == "too_short" and each["input"])
    ]
    return [_problem(details) for details in failures[:MOST_PROBLEMS]]


def _problem(details: ErrorDetails) -> tuple[Location, str]:
    # Leave out the tags of a union, such as <list>, which the user never typed.
    location = tuple(part for part in details["loc"] if not str(part).startswith("<"))
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        if cause.key:
            location = (*location, cause.key)
        return location, cause.reason
    found = describe(details["input"])
    return location, {
        "missing": "is missing; add it",
        "model_type": f"needs keys with values, as in {{name: value}}, not {found}",
        "too_short": "is an empty list; give it an entry",
        "bool_parsing": f"needs true or false, not {found}",
        "string_type": f"needs text, not {found}; put it in quotes",
    }.get(details["type"], details["msg"])


def plain(value: Any) -> Any:
    """Turn a value into strict JSON, which has no infinity and no NaN."""
    if isinstance(value, Section):
        value = value.given()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
