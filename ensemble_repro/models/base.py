"""What a model is: named parameters, named observables, and a way to the common ensemble.

A point is one set of parameter values. A batch is many points that differ only in numbers, so
that one `Ensemble` holds them as arrays. A parameter is "tuned" if a search chooses its value.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np

from ensemble_repro.errors import InputError, suggestion
from ensemble_repro.kinds.columns import mapped, object_array
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import ListOf, Number, Section, find_name
from ensemble_repro.learning.batches import Numbers
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.observables import Observable
from ensemble_repro.models.formulas import with_trial_numbers
from ensemble_repro.models.points import Point as Point
from ensemble_repro.models.points import Points


class Idle(NamedTuple):
    """Says where a parameter has no effect, and why."""

    where: Callable[[Ensemble], Any]
    reason: str
    beside: str | None = None  # another parameter that must be given for that


# The observables that follow from the parameters alone, so that no run measures them.
PRESCRIBED = {
    "eta": "the learning rate, to show an optimal one",
    "rate": "the learning rate at the last brother's time, with its schedule",
}
# In mathtext. Any other observable is drawn as its name.
OBSERVABLE_SYMBOLS = {"eps_g": r"\epsilon_g", "eta": r"\eta", "rate": r"\eta(t)"}


@dataclass(frozen=True, eq=False)
class Parameter:
    name: str
    symbol: str  # in mathtext; empty where the value speaks for itself
    meaning: str
    number: Number | None = None  # if it may be a number
    listed: ListOf | None = None  # if it may be a list
    words: tuple[str, ...] = ()  # if it may be a word
    takes_ema: bool = False  # it may be {ema: decay}
    default: Any = None
    required: bool = False
    replaces: tuple[str, ...] = ()  # the parameters that must not be given with this one
    frees: tuple[str, ...] = ()  # those that, with this one, need no value and get no default
    counts: Literal["brothers", "teachers", "units"] | None = None  # whose arrays its value sizes
    teacher_axes: int = 0  # 1 if it may be a list over the teachers, 2 if a matrix
    lists_components: bool = False  # it may be a list over an input's N components
    idle: Idle | None = None
    # Whether `build` takes its list with arrays inside, so that lists of one shape share a batch.
    lists_take_arrays: bool = False
    # If it may be a formula that stays one, as a rule's does: that formula's further names.
    formula_arguments: tuple[str, ...] = ()
    is_time: bool = False  # a time or a span of time, which users often sweep in whole numbers
    is_variable: bool = False  # one of the user's own, which only formulas read

    @property
    def is_real(self) -> bool:
        """Whether it takes a number that need not be whole, and so can be tuned."""
        return self.number is not None and not self.number.whole


def choice(name: str, meaning: str, words: tuple[str, ...], **options: Any) -> Parameter:
    """Make a parameter that takes one of these words, by default the first."""
    return Parameter(name, "", meaning, words=words, default=words[0], **options)


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    parameter_list: tuple[Parameter, ...]
    measured: Mapping[str, Observable]  # the observables that are made of a run's overlaps
    build: Callable[[Point], Ensemble]
    meaning: str = ""
    engine: str = "overlap"  # the one that simulates it, unless the user names another
    own_symbols: Mapping[str, str] = field(default_factory=dict)  # beside OBSERVABLE_SYMBOLS

    prescribed = PRESCRIBED  # the same in all models

    @property
    def requires_N(self) -> bool:
        """Whether even the theory needs a finite N, since the model has no limit N = ∞."""
        return self.parameters["N"].required

    def is_simulated_size(self, name: str) -> bool:
        """Tell whether the name is "N", in a model where only simulations have a finite N."""
        return name == "N" and not self.requires_N

    def at_theory_size(self, points: Points) -> Points:
        """Move points to the N of the model's theory: infinity, unless it has no such limit."""
        return points if self.requires_N else points.at_size(math.inf)

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in self.parameter_list}

    @cached_property
    def observables(self) -> dict[str, str]:
        """Each observable's meaning, by name. PRESCRIBED ones follow from the parameters alone."""
        return {name: each.meaning for name, each in self.measured.items()} | PRESCRIBED

    @cached_property
    def meanings(self) -> dict[str, str]:
        """What each observable and each parameter is, in words."""
        return self.observables | {each.name: each.meaning for each in self.parameter_list}

    def parameter_named(self, typed: str, shown: Mapping[str, str] | None = None) -> str | None:
        """Find the name that a typed name or symbol means. `shown` has the user's own symbols."""
        return (
            find_name(typed, self.parameters)
            or _name_of_symbol(typed, shown or {})
            or _name_of_symbol(typed, {each.name: each.symbol for each in self.parameter_list})
        )

    def parameter(self, typed: str) -> Parameter:
        name = self.parameter_named(typed)
        if name is None:
            hint = self.hint(typed, self.parameters, self.meanings)
            raise InputError(f"{self.name} has no such parameter; {hint}", typed)
        return self.parameters[name]

    def hint(self, unknown: str, names: Collection[str], meanings: Mapping[str, str]) -> str:
        """Say what an unknown name may have meant: one of these, or another model's parameter."""
        from ensemble_repro.models import MODELS  # here, to avoid a circular import

        if name := self.parameter_named(unknown):
            return f"did you mean {name}?"
        similar = suggestion(unknown, names, meanings)
        models = [name for name, each in MODELS.items() if find_name(unknown, each.parameters)]
        if not models:
            return similar
        needs_model = f"it needs the model {' or '.join(models)}"
        return f"{needs_model}; or {similar}" if similar.startswith("did you mean") else needs_model

    def with_parameters(self, *further: Parameter) -> "Model":
        return replace(self, parameter_list=(*self.parameter_list, *further))

    def symbol(self, name: str) -> str:
        """Return the mathtext for an observable or, if there is none of that name, a parameter."""
        if name in self.observables:
            return {**OBSERVABLE_SYMBOLS, **self.own_symbols}.get(name, name)
        return self.parameters[name].symbol

    def ensembles(self, points: Points) -> Iterator[tuple[Array, Ensemble]]:
        """Yield each batch's row numbers and its ensemble, and cache them in `points.built`."""
        if self in points.built:
            yield from points.built[self]
            return
        built = []  # one at a time, so that a caller can refuse before the rest are built
        for rows, batch in self.batches(with_trial_numbers(points)):  # tuned ones get placeholders
            built.append((rows, self.build(batch)))
            yield built[-1]
        points.built[self] = built

    def batches(self, points: Points) -> Iterator[tuple[Array, Points]]:
        """Split the points into batches, and yield each with its row numbers.

        A batch's points agree in what sizes an array (such as K), in values that are not numbers
        (such as the rule), and in whether N is finite.
        """
        is_finite = np.broadcast_to(points.is_finite_size, points.size)
        counts = [name for name in points.varying if self._sizes_arrays(name, points)]
        word_keys = {  # by column, a key for each row; rows with equal keys can share a batch
            name: mapped(partial(_batch_key, self.parameters[name]), values)
            for name, values in points.varying.items()
            if values.dtype == object  # so it has words or lists
        }
        for rows, batch in points.groupby([is_finite, *counts, *word_keys.values()]):
            shared = {name: _as_build_argument(batch[name]) for name in word_keys}
            shared |= {name: float(batch[name][0]) for name in counts}
            yield rows, batch.with_columns(**shared)

    def _sizes_arrays(self, name: str, points: Points) -> bool:
        """Tell whether a parameter sets an array's length. At N = ∞ the teachers need no array."""
        counted = self.parameters[name].counts  # "brothers", "teachers", "units" or None
        return bool(points.is_finite_size.any() if counted == "teachers" else counted)

    def defaults_of_others(self, given: Collection[str]) -> dict[str, Any]:
        """Return the defaults of the parameters that are not given. Refuse a clash or a gap."""
        settled = set(given)  # the names that need no default
        for each in (self.parameters[name] for name in given):
            if clashes := [name for name in given if name in each.replaces]:
                reason = f"takes the place of {', '.join(each.replaces)}, but {clashes[0]} is given"
                raise InputError(f"{reason} too; keep one", each.name)
            settled.update(each.replaces, each.frees)  # those that it forbids, or makes optional
        missing = [each for each in self.parameter_list if each.name not in settled]
        for each in missing:
            if each.required:
                raise InputError(f"is missing; give {each.meaning}", each.name)
        return {each.name: each.default for each in missing if each.default is not None}

    def without_defaults(self, given: Point) -> dict[str, Any]:
        """Drop values that the defaults would restore. With t_end, dt has none, so dt = 0 stays."""
        at_default = [
            name
            for name, value in given.items()
            if isinstance(value, int | float | str) and value == self.parameters[name].default
        ]
        implied = {}
        with suppress(InputError):  # what is missing is reported when the points are made
            implied = self.defaults_of_others(given.keys() - at_default)
        return {name: value for name, value in given.items() if name not in implied}

    def changed(self, typed: Point, changes: Point) -> dict[str, Any]:
        """Apply changes to typed values, and fill in the defaults that apply afterwards."""
        given = {**self.without_defaults(typed), **changes}
        return given | self.defaults_of_others(given)


def _name_of_symbol(typed: str, symbols: Mapping[str, str]) -> str | None:
    """Return the name whose symbol was typed, given each name's symbol in TeX or in words."""
    letters = _letters_of(typed)
    names = [name for name, symbol in symbols.items() if symbol and _letters_of(symbol) == letters]
    if len(names) > 1:
        raise InputError(f"is the symbol of {' and '.join(names)}; give one of those names", typed)
    return names[0] if names else None


def _letters_of(symbol: str) -> str:
    r"""Reduce a symbol to its letters, digits and signs, so that \sigma_B^2 is σ_B²."""
    plain = unicodedata.normalize("NFKC", symbol).replace("−", "-").lower()
    # Unicode calls σ "GREEK SMALL LETTER SIGMA", and spells the name of λ without a b.
    spelled = re.sub("[α-ω]", lambda found: unicodedata.name(found[0]).split()[-1].lower(), plain)
    return re.sub(r"\\mathrm|[\s$\\{}^_]", "", spelled.replace("lamda", "lambda"))


def _batch_key(parameter: Parameter, value: Any) -> Any:
    """Return a key that is equal for two values of a parameter if they can be in one batch."""
    if isinstance(value, int | float):
        return "any number"
    if isinstance(value, tuple) and parameter.lists_take_arrays:  # any list of this shape
        return tuple(_batch_key(parameter, entry) for entry in value)
    return "any {ema: …}" if isinstance(value, Section) else value  # a word must be the same


def _as_build_argument(values: Array) -> Any:
    """Turn a batch's column into an array, or into the one word or list that its rows share."""
    first = values[0]
    if isinstance(first, int | float):
        return values.astype(float)
    if isinstance(first, Section):  # such as {ema: 0.9}
        return values
    if all(each == first for each in values):
        return first
    # Lists that differ become one list with arrays in it: [(1, 2), (1, 3)] → ([1, 1], [2, 3]).
    entries = zip(*values, strict=True)  # the lists' first entries, their second ones, …
    return Numbers(_as_build_argument(object_array(each)) for each in entries)
