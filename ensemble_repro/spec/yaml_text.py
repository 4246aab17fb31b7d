"""YAML as text, lists and mappings, with each one's line. The schema types the scalars."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from ensemble_repro.errors import InputError, Location, key_at
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import DECIMAL_COMMA, find_name, simplified

_PLAIN_TAGS = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map)")
_NOT_TEXT = "is not UTF-8 or UTF-16 text; save it as UTF-8"
_TOO_DEEP = f"is nested past the limit of {limits.SPEC_DEPTH} levels"
_SPLIT_NUMBER = f"a comma has split a number; {DECIMAL_COMMA}"
_SPLIT_TEXT = "a comma has split a formula or a text; put the whole in quotes"


@dataclass(frozen=True)
class Origin:
    """Where a spec came from, for error messages. `lines` maps each path of keys to its line."""

    label: str
    lines: dict[Location, int] = field(default_factory=dict)
    file: Path | None = None  # which no result may overwrite

    def has(self, location: Location) -> bool:
        return _simplified_keys(location) in self.lines

    def changed(self, keys: Sequence[str]) -> "Origin":
        """Make errors say that these keys were changed, and no longer point to their lines."""
        stale = {simplified(key) for key in keys}
        lines = {place: line for place, line in self.lines.items() if stale.isdisjoint(place)}
        label = f"{self.label} (changed: {', '.join(keys) or 'simulation'})"
        return Origin(label, lines, self.file)

    def message(self, location: Location, reason: str) -> str:
        """Put the file, the line and the key before a reason, as in my.yaml:3: x.t: reason."""
        keys = _simplified_keys(location)
        while keys and keys not in self.lines:  # take the line of the section around it
            keys = keys[:-1]
        line = self.lines.get(keys)
        place = f"{self.label}:{line}" if line else self.label
        return ": ".join(filter(None, [place, key_at(location), reason]))


def _simplified_keys(location: Location) -> Location:
    return tuple(simplified(part) if isinstance(part, str) else part for part in location)


def read_yaml(text: str, label: str) -> tuple[Any, Origin]:
    """Read the one document of a file, and note the line of each of its keys and entries."""
    # Text copied from a web page has no-break spaces, which YAML would take for letters.
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    documents = [node for node in _node_trees(text, label) if not _is_null(node)]
    if len(documents) > 1:
        reason = "a second spec starts here; give each its own file"
        raise InputError(f"{label}:{_line(documents[1])}: {reason}")
    origin = Origin(label)
    try:
        document = _Builder(origin.lines).value(documents[0], location=()) if documents else None
    except InputError as error:  # its location may be very deep, so show only four keys
        raise InputError(origin.message(error.location[:4], error.reason)) from None
    return document, origin


def decoded(content: bytes, label: str) -> str:
    try:
        return content.decode(json.detect_encoding(content))  # by its byte-order mark, else UTF-8
    except UnicodeDecodeError:
        raise InputError(f"{label}: {_NOT_TEXT}") from None


def _node_trees(text: str, label: str) -> list[yaml.Node]:
    """Parse each document into PyYAML's nodes. Refuse deep nesting first: it crashes libyaml."""
    try:
        depth = 0
        for event in yaml.parse(text, yaml.CBaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > limits.SPEC_DEPTH:
                raise InputError(f"{label}:{_line(event)}: {_TOO_DEEP}")
        return list(yaml.compose_all(text, yaml.CBaseLoader))  # which gives no scalar a type
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, label) from None
    except (yaml.YAMLError, UnicodeError):  # a character that is not printable
        raise InputError(f"{label}: {_NOT_TEXT}") from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str, label: str) -> InputError:
    """Reword PyYAML's error, with the faulty line and the likeliest fix."""
    line = error.problem_mark.line if error.problem_mark else 0
    typed = "".join(text.splitlines()[line : line + 1])
    problem = ", ".join(filter(None, [error.context, error.problem]))
    fix = "check the indentation and brackets, and quote text that has a colon or symbols"
    if re.search("escape|hexa?decimal", problem):
        fix = "a backslash between double quotes is an escape; use single quotes"
    elif "\t" in typed:
        fix = "use spaces in place of the tab"
    elif error.context_mark and error.context_mark.line != line:
        fix = f"look from line {error.context_mark.line + 1} on: {fix}"
    return InputError(f"{label}:{line + 1}: not valid YAML at {typed[:60]!r} ({problem}); {fix}")


@dataclass
class _Builder:
    """Turns nodes into text, lists and dictionaries. It follows aliases, within the limits."""

    lines: dict[Location, int]  # in which it notes the line of each key and entry
    count: int = 0  # of the values so far

    def value(self, node: yaml.Node, location: Location) -> Any:
        """Convert a node and all inside it. `location` has the keys that lead to it."""
        self.count += 1
        if location:
            self.lines.setdefault(location, _line(node))
        if len(location) > limits.SPEC_DEPTH:
            raise InputError(_TOO_DEEP, *location)
        if self.count > limits.SPEC_VALUES:
            reason = f"with aliases expanded, the spec passes the limit of {limits.SPEC_VALUES:,}"
            raise InputError(f"{reason} values; use a range for long lists", *location)
        if not _PLAIN_TAGS.fullmatch(node.tag):
            raise InputError(f"the tag {node.tag[:60]} is not known; remove it", *location)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        if isinstance(node, yaml.ScalarNode):
            return None if _is_null(node) else node.value
        if _has_decimal_commas(node.value):
            fix = f"{DECIMAL_COMMA}; or, for whole numbers, put a space after every comma"
            raise InputError(fix, *location)
        return [self.value(entry, (*location, index)) for index, entry in enumerate(node.value)]

    def _mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, Any]:
        """Convert a mapping, and refuse a key that is repeated in any spelling."""
        items: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"the key on line {_line(key)} must be a plain name", *location)
            # YAML reads {eta: 0,5} as eta: 0, and then a key 5 that has no value.
            is_stray = value.value == "" and not key.value.isidentifier() and ":" not in key.value
            if is_stray and node.flow_style and any(items.values()):  # flow style is {…}
                reason = _SPLIT_NUMBER if key.value.isdigit() else _SPLIT_TEXT
                raise InputError(reason, *location, list(items)[-1])
            inner = (*location, simplified(key.value))
            earlier_line = self.lines.get(inner)
            self.lines[inner] = _line(key)
            if earlier_line:
                reason = f"is given twice, first on line {earlier_line}; keep one"
                raise InputError(reason, *location, key.value)
            items[key.value] = self.value(value, inner)
        return _merged(items, location)


def _merged(items: dict[str, Any], location: Location) -> dict[str, Any]:
    """Apply YAML's key <<, which takes in the keys of other mappings unless they are there."""
    sources = items.pop("<<", [])
    for source in sources if isinstance(sources, list) else [sources]:
        if not isinstance(source, dict):
            raise InputError("can merge only mappings", *location, "<<")
        items = {key: source[key] for key in source if not find_name(key, items)} | items
    return items


def _line(node_or_event: Any) -> int:
    return node_or_event.start_mark.line + 1


def _is_unquoted(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _is_null(node: yaml.Node) -> bool:
    return _is_unquoted(node) and node.value.lower() in ("", "~", "null")


def _has_decimal_commas(entries: list[yaml.Node]) -> bool:
    """Tell whether a list is spaced like [0,6, 0,8], which YAML would take for four numbers."""
    if not all(_is_unquoted(each) and each.value.lstrip("+-").isdigit() for each in entries):
        return False
    # A comma is tight if no space follows it. Two in a row, as in [1,2,3, 4], are no decimals.
    is_tight = [b.start_mark.index == a.end_mark.index + 1 for a, b in pairwise(entries)]
    return any(is_tight) and not all(is_tight) and (True, True) not in pairwise(is_tight)
