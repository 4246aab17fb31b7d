"""The errors that users are meant to read."""

import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any

# Python has one filter of warnings for all threads, so whoever changes it holds this lock.
WARNINGS_LOCK = threading.RLock()
MOST_OFFERED = 5
ALIKE, VERY_ALIKE = 0.6, 0.8  # the share of their letters that two spellings have in common

# The keys and the places in lists that lead to a value, such as ("simulation", "at", 0, "t").
Location = tuple[str | int, ...]


def key_at(location: Location) -> str:
    """Write a location as in simulation.at[0].t."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in location)
    return "".join(parts).removeprefix(".")


class InputError(ValueError):
    """Something that the user gave cannot be used. The message says why, and what to change."""

    def __init__(self, reason: str, *location: str | int | None) -> None:
        self.reason = reason
        self.location = tuple(part for part in location if part is not None)
        self.key = key_at(self.location) or None
        super().__init__(f"{self.key}: {reason}" if self.key else reason)


@contextmanager
def under_key(*outer: str | int) -> Iterator[None]:
    """Put keys before the key of any InputError, so that `from` becomes `eta.from`."""
    try:
        yield
    except InputError as error:
        raise InputError(error.reason, *outer, *error.location) from None


class PointError(InputError):
    """The theory refuses one point of a batch, which is the one in `row`."""

    def __init__(self, reason: str, key: str | None = None, row: int = 0) -> None:
        super().__init__(reason, key)
        self.row = row


def refuse_first(is_refused: Any, reason: str, key: str) -> None:
    """Raise a PointError for the first point that is marked, if any is."""
    if is_refused.any():
        raise PointError(reason, key, int(is_refused.argmax()))


@contextmanager
def renumbering(rows: Any) -> Iterator[None]:
    """While working on some `rows` of a batch, turn a PointError at row i into one at rows[i]."""
    try:
        yield
    except PointError as error:
        raise PointError(error.reason, error.key, int(rows[error.row])) from None


class ClusterError(RuntimeError):
    """A Dask cluster cannot do the work."""


def suggestion(typed: str, names: Iterable[str], meanings: Mapping[str, str] | None = None) -> str:
    """Make the hint for an unknown name: "did you mean …?" if any fits, or else list them all."""
    by_lowercase = {name.lower(): name for name in names}
    if meant := by_lowercase.get(typed.lower().removeprefix("chosen_")):  # chosen_eta means eta
        return f"did you mean {meant}?"
    meaning_of = {name: (meanings or {}).get(name, "") for name in by_lowercase.values()}
    synonyms = _by_meaning(typed, meaning_of)
    likeness = VERY_ALIKE if synonyms else ALIKE  # a synonym is likelier than a remote spelling
    spellings = get_close_matches(typed.lower(), by_lowercase, n=1, cutoff=likeness)
    offered = [by_lowercase[each] for each in spellings]
    offered += [f"{name} ({meaning_of[name]})" for name in synonyms if name not in offered]
    if offered:
        return f"did you mean {' or '.join(offered[:MOST_OFFERED])}?"
    return f"choose from {', '.join(by_lowercase.values())}"


def _by_meaning(typed: str, meanings: Mapping[str, str]) -> list[str]:
    """Find the names whose meanings begin with most of the typed words: learning_rate → eta."""
    typed_words = re.findall("[a-z]{4,}", typed.lower())  # short ones, such as "the", say little
    shared_words = {}
    for name, meaning in meanings.items():
        first_clause = re.split("[,:;]", meaning.lower())[0]
        words = re.findall("[a-z]+", first_clause)
        shared = [each for each in typed_words if get_close_matches(each, words, cutoff=VERY_ALIKE)]
        shared_words[name] = len(shared)
    most = max(shared_words.values(), default=0)
    return [name for name, count in shared_words.items() if count == most and count > 0]
