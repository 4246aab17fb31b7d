"""The observables that a user defines, as formulas of the model's observables and parameters.

A run measures some observables (eps_g), and others are prescribed by the parameters (rate). A
"call" is a term such as eps_g(t=2*t): the theory of an observable with some parameters changed.
A "tuned" parameter is one whose value a search chooses, as for `eta: optimal`.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ensemble_repro import predictions, refusals
from ensemble_repro.errors import InputError, under_key
from ensemble_repro.kinds.formula import Call, Formula, in_order, names_in, numbers_of, read_formula
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import Word, describe, find_name
from ensemble_repro.learning.observables import Observable
from ensemble_repro.models import Model, Points
from ensemble_repro.models.formulas import evaluated, has_formula, value_at, with_trial_numbers
from ensemble_repro.spec.values import read_value
from ensemble_repro.spec.variables import with_new_names

# Names of ours that are newer than `define`. Saved specs may define them, so a definition wins.
DEFINABLE = "rate", "sign", "erfc", "output", "ema_time"


@dataclass(frozen=True)
class Observables:
    """A model's observables, together with the defined ones and the numbers that are tuned."""

    model: Model
    defined: Mapping[str, Formula] = field(default_factory=dict)
    tuned: tuple[str, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        """All the names. A defined one hides a built-in one that is spelled like it."""
        built_in = dict.fromkeys([*self.model.observables, *self.tuned])
        return *(name for name in built_in if not find_name(name, self.defined)), *self.defined

    @property
    def word(self) -> Word:
        """A reader that turns typed text into one of these names, or refuses it."""
        return Word(self.names, {**self.model.observables, **self.defined})

    def measured_for(self, *names: str) -> dict[str, Observable]:
        """Return the observables that a simulation must measure, to give these."""
        measured = self.model.measured
        return {each: measured[each] for each in self._with_dependencies(names) if each in measured}

    def theory(self, names: Collection[str], points: Points) -> dict[str, Array]:
        """Predict these observables. At a finite N, give the mean over runs, or NaN if unknown."""
        measured = predictions.expected_observables(self.model, points)
        found = self.evaluate(names, measured | self.constants(names, points))
        for name in self.tuned:
            is_an_observable_too = name in self.model.observables or name in self.defined  # as eta
            if name in found and not is_an_observable_too:  # show it only where a search chose it
                found[name] = np.where(points.is_tuned(name), found[name], np.nan)
        return found

    def constants(self, names: Collection[str], points: Points) -> dict[str, Array]:
        """Compute the parameters, prescribed observables and calls that these observables use."""
        tuned_points = predictions.tuned(self.model, points)
        found = {}
        for name in self._with_dependencies(names).keys() - self.defined.keys():
            if name in self.model.prescribed:
                found[name] = predictions.prescribed(self.model, points, name)
            elif name in self.model.parameters:
                found[name] = tuned_points.numbers(name)
        for text, call in self._calls(names).items():
            found[text] = self._value_of_call(call, self._changed_by(call, points))
        return {name: np.broadcast_to(value, points.size) for name, value in found.items()}

    def _value_of_call(self, call: Call, points: Points) -> Array:
        """Evaluate a term such as eps_g(t=2*t), at `points` whose t is already doubled."""
        name = call.observable
        means = predictions.expected_observables(self.model, points)  # NaN where not known
        value = self.evaluate([name], means | self.constants([name], points))[name]
        # Where the mean at the points' N is not known, take N = ∞, unless the term names its N.
        is_unknown = np.isnan([means[each] for each in self.measured_for(name)]).any(axis=0)
        if "N" in call.changes or not is_unknown.any():
            return value
        at_infinite_N = self.theory([name], self.model.at_theory_size(points))[name]
        return np.where(is_unknown, at_infinite_N, value)

    def evaluate(self, names: Collection[str], inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Work out these observables. `inputs` has every other value that their formulas use."""
        values = dict(inputs)
        shape = np.broadcast_shapes(*map(np.shape, inputs.values()))
        for name, formula in self._formulas(names).items():
            values[name] = np.full(shape, formula.value(values))  # even if it is a constant
            for each in formula.names:  # NaN**0 is 1, but a formula of an unknown is unknown
                values[name] = np.where(np.isnan(values[each]), np.nan, values[name])
        return {name: values[name] for name in names}

    def validate(self, names: Collection[str], tables: Sequence[Points]) -> list[Points]:
        """Check the tables, and those that terms such as eps_g(t=2*t) lead to. Return them all."""
        refusals.check(self.model, tables)  # raises if a point is impossible or too costly
        called = []
        for points in tables:
            self._require_numbers(names, with_trial_numbers(points))  # before any search has run
            for text, call in self._calls(names).items():
                try:
                    called += self.validate([call.observable], [self._changed_by(call, points)])
                except InputError as error:
                    raise InputError(f"in {text}: {error}", "define") from None
        if called:  # the limit on the work holds for all of them together
            refusals.check(self.model, [*tables, *called])
        return [*tables, *called]

    def _require_numbers(self, names: Iterable[str], points: Points) -> None:
        """Refuse a formula that uses a parameter whose value is a word or a list, or is missing."""
        for key, formula in self._formulas(names).items():
            for name in formula.names:
                if name not in self.names:  # so it is a parameter
                    numbers_of(name, points, key)

    def _calls(self, names: Iterable[str]) -> dict[str, Call]:
        formulas = self._formulas(names).values()
        return {text: call for formula in formulas for text, call in formula.calls.items()}

    def _changed_by(self, call: Call, points: Points) -> Points:
        """Make the points that a call asks for: eps_g(t=2*t) turns t = [1, 3] into t = [2, 6]."""
        changes = self._new_values(call, points)
        if not self.model.requires_N:  # the model has a limit N = ∞
            # Only observables linear in the overlaps have a known mean at a finite N.
            is_linear = all(each.linear for each in self.measured_for(call.observable).values())
            points = points.at_size(points["N"] if is_linear else math.inf)
        # Change the columns as they were typed, so that a formula such as dt: t/K follows.
        return evaluated(replace(points, columns=self.model.changed(points.typed, changes)))

    def _new_values(self, call: Call, points: Points) -> dict[str, Any]:
        """Work out a call's changes. In eps_g(eta=eta/2), a tuned eta must first get its number."""
        used = names_in(tuple(call.changes.values()))
        if any(name in points.tuned_names or has_formula(points.get(name)) for name in used):
            points = predictions.tuned(self.model, points)
        return {name: value_at(name, value, points) for name, value in call.changes.items()}

    def _formulas(self, names: Iterable[str]) -> dict[str, Formula]:
        """Return the formulas that these observables need, each after those that it uses."""
        needed = self._with_dependencies(names)
        return {name: self.defined[name] for name in in_order(self.defined) if name in needed}

    def _with_dependencies(self, names: Iterable[str]) -> dict[str, None]:
        """Return these names and all that their formulas use in turn, as an ordered set."""
        reached = dict.fromkeys(names)
        for name in reversed(in_order(self.defined)):  # each before the formulas that it uses
            if name in reached:
                reached |= dict.fromkeys(self.defined[name].names)
        return reached


def read_definitions(model: Model, given: object) -> Observables:
    """Read a mapping of new names to formulas. An error's key is the name."""
    typed = with_new_names(given, [*model.observables, *model.parameters], free=DEFINABLE)
    observables, read_change = [*typed, *model.observables], partial(_read_change, model)
    formulas = {}
    for name, text in typed.items():
        if isinstance(text, bool) or not isinstance(text, str | int | float):
            raise InputError(f"needs a formula, such as 2*eps_g, not {describe(text)}", name)
        with under_key(name):
            formulas[name] = read_formula(
                str(text), model.parameters, observables, read_change, model.meanings
            )
    in_order(formulas)  # which refuses a cycle
    return Observables(model, formulas)


def _read_change(model: Model, typed_name: str, text: str) -> tuple[str, Any]:
    """Read one change in a call: the k=2 of eps_g(k=2) gives ("K", 2)."""
    parameter = model.parameter(typed_name)
    value = read_value(model, parameter, text)
    if parameter.name == "eta" and "eta" in names_in(value):
        # A typed eta must be finite, but eps_g(eta=eta) may pass on an optimal one that is inf.
        value.kind = replace(value.kind, infinite=True)
    return parameter.name, value
