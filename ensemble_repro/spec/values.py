"""Reading a parameter's value or sweep, for specs, the command line and Python alike.

A value's shape alone decides what it means, so a wrong one is never read as something else. A sweep
is a list or a range of values. A parameter's `number`, `listed` and `words` say which numbers,
lists and words it takes, if any. To "tune" it is to search for the value with the least ε_g.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from ensemble_repro.errors import InputError, suggestion, under_key
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.formula import CONSTANTS, Formula, read_formula
from ensemble_repro.kinds.tuned import Tuned
from ensemble_repro.kinds.typed import (
    Keys,
    ListOf,
    Number,
    Section,
    Switch,
    Word,
    describe,
    entries_of,
    find_name,
    is_list,
    is_number,
    with_known_keys,
)
from ensemble_repro.models import Model, Parameter
from ensemble_repro.models.formulas import has_formula
from ensemble_repro.models.timing import Ema

DECAY = Number(0, 1)
POINT_COUNT = Number(2, limits.THEORY_ROWS, whole=True)
RANGE = Keys(
    {"from": Number(), "to": Number(), "points": POINT_COUNT, "log": Switch()},
    required=("from", "to"),
    may_be_empty=("points",),
)
_NEEDS_BRACKETS = "in a sweep, a list that is one value needs brackets of its own"


@dataclass(frozen=True)
class Range(Section):
    """Evenly spaced values, or evenly spaced logarithms."""

    start: float
    to: float
    points: int | None = None
    log: bool = False

    def given(self) -> dict[str, Any]:
        typed = super().given()  # the mapping as a user would type it
        return {"from": typed.pop("start"), **typed}


class Decays(Range):
    """A range of an EMA's decays, which is typed as {ema: {from: 0, to: 0.99}}."""

    def given(self) -> dict[str, Any]:
        return {"ema": super().given()}


Sweep: TypeAlias = Range | tuple[Any, ...]


def as_tuple(value: Any) -> tuple[Any, ...]:
    """Make a tuple of one value, and leave a tuple as it is."""
    return value if isinstance(value, tuple) else (value,)


def read_value(model: Model, parameter: Parameter, value: object) -> Any:
    """Read one value of a parameter. An error's key is the parameter's name."""
    with under_key(parameter.name):
        return one_value(model, parameter, value)


def read_without_formulas(model: Model, parameter: Parameter, value: object) -> Any:
    """Read a value from a table's cell, where a number cannot be given as a formula."""
    if parameter.number and isinstance(value, str) and not find_name(value, parameter.words):
        return parameter.number.read(value)
    found = read_value(model, parameter, value)
    if has_formula(found) and not isinstance(found, Tuned):
        raise InputError("has a formula; give its number", parameter.name)
    return found


def one_value(model: Model, parameter: Parameter, value: Any) -> Any:
    """Read a number, a word, a formula, a list, {optimal: [low, high]} or {ema: decay}."""
    takes_only_lists = not (parameter.number or parameter.words)  # as `times` does
    if parameter.listed and (is_list(value) or takes_only_lists):
        return _list(model, parameter.listed, value)
    if parameter.takes_ema and isinstance(value, Mapping):  # weights: {ema: 0.9}
        return Ema(_number(model, DECAY, _value_under("ema", value)))
    if word := find_name(value, parameter.words):  # rule: hebb
        return word
    is_bare_optimal = find_name(value, ["optimal"]) and not find_name(value, model.parameters)
    if parameter.number and (asks_for_tuning(value) or is_bare_optimal):
        return _tuned(model, parameter.number, value)
    if parameter.number:  # dt: 2, or dt: t/K
        return _number(model, parameter.number, value, parameter.words)
    if parameter.formula_arguments and isinstance(value, str) and not is_number(value):  # rule: v-u
        return _formula(model, value, parameter.words, parameter.formula_arguments)
    if parameter.listed and is_number(str(value)):
        fix = f"give {', '.join(parameter.words)} or a list ({_NEEDS_BRACKETS})"
        raise InputError(f"{describe(value)} is not known; {fix}")
    return Word(parameter.words).read(value)


def several_values(model: Model, parameter: Parameter, value: Any) -> Sweep:
    """Read a list of values, a range, or one value as a sweep of one."""
    if is_list(value):
        values = (one_value(model, parameter, each) for each in entries_of(value))
        return tuple(dict.fromkeys(values))  # without repeats
    if parameter.takes_ema and isinstance(value, Mapping):
        decays = _value_under("ema", value)
        if isinstance(decays, Mapping) and not asks_for_tuning(decays):  # {ema: {from: …, to: …}}
            return _range(Decays, DECAY, decays)
        if is_list(decays):  # {ema: [0.5, 0.9]}
            return several_values(model, parameter, [{"ema": each} for each in entries_of(decays)])
    if parameter.number and isinstance(value, Mapping) and not asks_for_tuning(value):
        return _range(Range, parameter.number, value)
    return (one_value(model, parameter, value),)


def fits_list(parameter: Parameter, value: Any) -> bool:
    """Tell whether a value has the shape of this parameter's list, such as a matrix for q."""

    def fits(kind: Number | ListOf, part: Any) -> bool:
        if isinstance(kind, ListOf):
            return is_list(part) and all(fits(kind.entry, each) for each in part)
        return not (is_list(part) or isinstance(part, Mapping) or find_name(part, parameter.words))

    return parameter.listed is not None and fits(parameter.listed, value)


def _value_under(key: str, mapping: Mapping[Any, Any]) -> Any:
    """Return what a mapping holds under its one key."""
    return with_known_keys(mapping, {key: ""}).get(key)


def asks_for_tuning(value: object) -> bool:
    return isinstance(value, Mapping) and any(find_name(key, ("optimal",)) for key in value)


def _tuned(model: Model, kind: Number, value: object) -> Tuned:
    """Read {optimal: [low, high]}, the range in which to search. Refuse the bare word."""
    if kind.whole:
        raise InputError("is a count, which cannot be tuned; sweep it instead")
    ends = _value_under("optimal", value) if isinstance(value, Mapping) else ()
    if not is_list(ends) or len(ends) != 2:
        raise InputError("needs the two ends of a range, as in {optimal: [0.1, 50]}")
    with under_key("optimal"):
        return Tuned(tuple(_number(model, replace(kind, infinite=False), each) for each in ends))


def _range(range_class: type[Range], kind: Number, value: object) -> Range:
    """Read {from: …, to: …} as a Range or as Decays. Both ends must be numbers of this kind."""
    given = RANGE.read(value)
    given["start"] = given.pop("from")  # which is a keyword in Python
    found = range_class(**given)
    for end in found.start, found.to:
        kind.read(end)  # which refuses one that is out of bounds
    if found.start == found.to:
        raise InputError("the range starts where it ends; give one value, or two ends")
    if found.log and min(found.start, found.to) <= 0:
        raise InputError("a log range needs both ends above 0")
    return found


def _list(model: Model, kind: ListOf, value: Any) -> tuple[Any, ...]:
    """Read a list of numbers, or a list of such lists, as tuples."""
    if not is_list(value):
        raise InputError(f"needs a list, as in [a, b], not {describe(value)}; {_NEEDS_BRACKETS}")
    entries, entry = entries_of(value), kind.entry
    if isinstance(entry, Number):
        return tuple(_number(model, entry, each) for each in entries)
    if not all(map(is_list, entries)):
        fix = "for several values give a sweep, which in Python is a NumPy array"
        raise InputError(f"takes a list only of lists, as in [[a, b], [c, d]]; {fix}")
    return tuple(_list(model, entry, each) for each in entries)


def _number(model: Model, kind: Number, value: object, words: tuple[str, ...] = ()) -> Any:
    """Read a number of this kind, or a formula for one."""
    if asks_for_tuning(value):
        raise InputError("only a whole value can be tuned; make a variable of this number")
    if not isinstance(value, str) or is_number(value):
        return kind.read(value)
    formula = _formula(model, value, words)
    formula.kind = kind  # against which its result will be checked
    return formula


def _formula(
    model: Model, text: str, words: tuple[str, ...], arguments: tuple[str, ...] = ()
) -> Formula:
    """Read a formula of the parameters and `arguments`, or refuse a misspelt one of the `words`."""
    names = (*arguments, *model.parameters)
    known = (*names, *CONSTANTS, "π")
    parts = text.replace("-", " ").split()  # a word may have a hyphen
    is_just_words = all(each.isidentifier() and not find_name(each, known) for each in parts)
    if is_just_words:  # such as "cosin", which was not meant as a formula
        what = "a number or a known name"
        if arguments:
            what = f"known (a formula of {', '.join(arguments)} works too)"
        hint = suggestion(text[:80], words or names, model.meanings)
        raise InputError(f"{describe(text)} is not {what}; {hint}")
    return read_formula(text, names, meanings=model.meanings)
