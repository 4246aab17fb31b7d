"""YAML as text, lists and mappings, with each one's line. The schema types the scalars."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.typed import DECIMAL_COMMA, Location, fold

_PLAIN_TAGS = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|seq|map)")
_BACKSLASH = "a backslash between double quotes is an escape; use single quotes"


@dataclass(frozen=True)
class Origin:
    """Where a spec came from, for error messages."""

    label: str
    lines: dict[Location, int] = field(default_factory=dict)
    file: Path | None = None  # which no result may overwrite

    def has(self, location: Location) -> bool:
        return _folded(location) in self.lines

    def message(self, location: Location, reason: str) -> str:
        """Put the file, the line and the key before a reason, as in my.yaml:3: x.t: reason."""
        folded = _folded(location)
        while folded and folded not in self.lines:  # take the line of the section around it
            folded = folded[:-1]
        line = self.lines.get(folded)
        key = "".join(
            f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in location
        )
        place = f"{self.label}:{line}" if line else self.label
        return ": ".join(filter(None, [place, key.lstrip("."), reason]))


def _folded(location: Location) -> Location:
    return tuple(fold(part) if isinstance(part, str) else part for part in location)


class _Node(NamedTuple):
    value: Any
    size: int = 1  # with aliases expanded, as is the height
    height: int = 0


def read_yaml(content: bytes | str, label: str) -> tuple[Any, Origin]:
    try:
        decoded = yaml.reader.Reader(content).buffer[:-1]  # by its byte-order mark, else as UTF-8
    except yaml.YAMLError:
        raise InputError(f"{label}: is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    # Text copied from a web page has no-break spaces, which YAML would take for letters.
    text, origin = decoded.replace("\N{NO-BREAK SPACE}", " "), Origin(label)
    try:
        loader = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader
        return _YamlReader(yaml.parse(text, Loader=loader), origin).document(), origin
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        typed = "".join(text.splitlines()[line : line + 1])
        mend = "check the indentation and brackets, and quote text that has a colon or symbols"
        if re.search("escape|hexa?decimal", f"{error.problem}"):
            mend = _BACKSLASH
        elif "\t" in typed:
            mend = "use spaces in place of the tab"
        elif error.context_mark and error.context_mark.line != line:
            mend = f"look from line {error.context_mark.line + 1} on: {mend}"
        raise InputError(
            f"{label}:{line + 1}: not valid YAML at {typed[:60]!r} ({error.problem}); {mend}"
        ) from None
    except InputError:
        raise
    except (ValueError, OverflowError):  # without libyaml, from an escape past the end of Unicode
        raise InputError(f"{label}: not valid YAML; {_BACKSLASH}") from None


class _YamlReader:
    """Builds from the parser's events, so that a limit stops it before the work is done.

    `yaml.compose` builds everything first, and in PyYAML 6.0.2 deep nesting crashes the process.
    """

    def __init__(self, events: Iterator[Any], origin: Origin) -> None:
        self._events, self._origin = events, origin
        self._anchors: dict[str, _Node] = {}
        self._values = 0

    def document(self) -> Any:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._node(event, ()).value
                if value is None:
                    continue
                if found is not None:
                    reason = "a second spec starts here; give each its own file"
                    raise self._error(event, (), reason)
                found = value
        return found

    def _error(self, event: Any, location: Location, reason: str) -> InputError:
        placed = Origin(self._origin.label, {(): _line(event)})
        return InputError(placed.message(location[:4], reason))

    def _node(self, event: Any, location: Location) -> _Node:
        if location:
            self._origin.lines.setdefault(location, _line(event))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, location, f"*{event.anchor} has no anchor before it")
            node = self._anchors[event.anchor]
            self._count(event, location, node)
            return node
        self._count(event, location, _Node(None))
        if event.tag and not _PLAIN_TAGS.fullmatch(event.tag):
            raise self._error(event, location, f"the tag {event.tag[:60]} is not known; remove it")
        if isinstance(event, yaml.ScalarEvent):
            is_null = not event.style and event.value.lower() in ("", "~", "null")
            node = _Node(None if is_null else event.value)
        else:
            before = self._values - 1
            read = self._mapping if isinstance(event, yaml.MappingStartEvent) else self._sequence
            value, height = read(location)
            node = _Node(value, self._values - before, height + 1)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _count(self, event: Any, location: Location, node: _Node) -> None:
        self._values += node.size
        if self._values > limits.SPEC_VALUES:
            reason = f"with aliases expanded, the spec passes the limit of {limits.SPEC_VALUES:,}"
            raise self._error(event, location, f"{reason} values; use a range for long lists")
        if len(location) + node.height > limits.SPEC_DEPTH:
            reason = f"is nested past the limit of {limits.SPEC_DEPTH} levels"
            raise self._error(event, location, reason)

    def _sequence(self, location: Location) -> tuple[list[Any], int]:
        items: list[Any] = []
        events, height = [], 0
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            node = self._node(event, (*location, len(items)))
            items.append(node.value)
            events.append(event)
            height = max(height, node.height)
        if _has_decimal_commas(events):
            reason = f"{DECIMAL_COMMA}; or, for whole numbers, put a space after every comma"
            raise self._error(events[0], location, reason)
        return items, height

    def _mapping(self, location: Location) -> tuple[dict[str, Any], int]:
        items: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        seen: dict[str, int] = {}
        height = 0
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, location, "a key must be a plain name")
            key, line = event.value, _line(event)
            here = (*location, fold(key))
            # Digits are left of a number that a comma has split, which the schema reports.
            if fold(key) in seen and not key.isdigit():
                reason = f"is given twice, first on line {seen[fold(key)]}; keep one"
                raise self._error(event, (*location, key), reason)
            seen[fold(key)] = self._origin.lines[here] = line
            node = self._node(next(self._events), here)
            height = max(height, node.height)
            if key != "<<":
                items[key] = node.value
                continue
            sources = node.value if isinstance(node.value, list) else [node.value]
            for source in sources:
                if not isinstance(source, dict):
                    raise self._error(event, location, "<< can merge only mappings")
                merged = source | merged
        inherited = {key: value for key, value in merged.items() if fold(key) not in seen}
        return inherited | items, height


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _has_decimal_commas(events: list[Any]) -> bool:
    """Tell whether a list is spaced like [0,6, 0,8], which YAML would take for four numbers."""
    if not all(isinstance(event, yaml.ScalarEvent) and not event.style for event in events):
        return False
    groups: list[list[str]] = []  # of the entries that only a comma parts, without a space
    end = -2
    for event in events:
        if event.start_mark.index == end + 1:
            groups[-1].append(event.value)
        else:
            groups.append([event.value])
        end = event.end_mark.index
    numbers = " ".join(",".join(group) for group in groups).split(" ")
    return (
        len(numbers) > 1
        and any("," in number for number in numbers)
        and all(re.fullmatch(r"[-+]?\d+(,\d+)?", number) for number in numbers)
    )
