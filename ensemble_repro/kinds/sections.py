"""The kinds of value that hold others: mappings with known keys, and lists."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ensemble_repro.errors import InputError, suggestion, under_key
from ensemble_repro.kinds.typed import SYMBOLS, Kind, describe, entries_of, find_name, is_list

# Says what an unknown key may have meant, given the known keys and their meanings.
Hint = Callable[[str, Collection[str], Mapping[str, str]], str]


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
