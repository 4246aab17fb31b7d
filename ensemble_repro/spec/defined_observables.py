"""The observables that a user defines, as formulas of the model's observables and parameters.

A run measures some observables (eps_g), and others are prescribed by the parameters (rate). A
"call" is a term such as eps_g(t=2*t): the theory of an observable with some parameters changed.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_repro import predictions, refusals
from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.formula import Call, Formula, in_order, names_in, numbers_of, read_formula
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.tuned import ObservableName
from ensemble_repro.kinds.typed import Word, describe, find_name
from ensemble_repro.learning.observables import Observable
from ensemble_repro.models import Model, Points
from ensemble_repro.models.formulas import evaluated, has_formula, value_at
from ensemble_repro.models.tuned_points import with_trial_numbers
from ensemble_repro.spec.values import read_value
from ensemble_repro.spec.variables import check_new_name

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
        """The reader of one of these names."""
        return ObservableName(self.names, {**self.model.observable_meanings, **self.defined})

    def measured_for(self, *names: str) -> dict[str, Observable]:
        """Return the observables that a simulation must measure, to give these."""
        measured = self.model.measured
        return {each: measured[each] for each in self._with_dependencies(names) if each in measured}

    def theory(self, names: Collection[str], points: Points) -> dict[str, Array]:
        """Compute the theory where N is infinite, and elsewhere the exact mean or else NaN."""
        measured = predictions.expected_observables(self.model, points)
        found = self.evaluate(names, measured | self.constants(names, points))
        tuned_names = found.keys() - self.model.observables.keys() - self.defined.keys()
        for name in tuned_names:  # NaN at any point that fixes it, instead of searching for it
            found[name] = np.where(points.is_tuned(name), found[name], np.nan)
        return found

    def constants(self, names: Collection[str], points: Points) -> dict[str, Array]:
        """Compute the parameters, prescribed observables and calls that these observables use."""
        tuned_points = predictions.tuned(self.model, points)
        found = self._parameters(names, tuned_points)
        for name in self._with_dependencies(names):
            if name in self.model.prescribed and name not in self.defined:
                found[name] = predictions.prescribed(self.model, points, name)
            elif name in self.tuned and name not in self.defined:
                found[name] = tuned_points.numbers(name)
        for text, call, changed_points in self._calls(names, points):
            found[text] = self._value_of_call(call, changed_points)
        return {name: np.broadcast_to(value, points.size) for name, value in found.items()}

    def _value_of_call(self, call: Call, points: Points) -> Array:
        """Evaluate a term such as eps_g(t=2*t), at `points` whose t is already doubled."""
        name = call.observable
        means = predictions.expected_observables(self.model, points)  # NaN where not known
        value = self.evaluate([name], means | self.constants([name], points))[name]
        if "N" in call.changes or self.model.requires_N or not points.is_finite_size.any():
            return value
        # The term did not ask for this finite N, so use N = ∞ where the exact mean is unknown.
        needed_means = [means[each] for each in self.measured_for(name)]  # [observable, point]
        is_unknown = np.isnan(needed_means).any(axis=0)
        if not is_unknown.any():
            return value
        at_infinite_N = self.theory([name], self.model.at_theory_size(points))[name]
        return np.where(is_unknown, at_infinite_N, value)

    def evaluate(self, names: Collection[str], inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Work out these observables. `inputs` has the measured ones, and their `constants`."""
        values = dict(inputs)
        shape = np.broadcast_shapes(*map(np.shape, inputs.values()))
        for name, formula in self._formulas(names).items():
            values[name] = formula.value(values) + np.zeros(shape)  # even if it is a constant
            for each in formula.names:  # a comparison would turn an unknown value into 0
                values[name] = np.where(np.isnan(values[each]), np.nan, values[name])
        return {name: values[name] for name in names}

    def called_points(self, names: Collection[str], points: Points) -> Iterator[Points]:
        """Check and yield the points that calls lead to: for eps_g(t=2*t), those at twice the t."""
        self._parameters(names, with_trial_numbers(points))  # which refuses any that is no number
        for text, call, changed_points in self._calls(names, points):
            try:
                refusals.check(self.model, [changed_points])
            except InputError as error:
                raise InputError(f"in {text}: {error}", "define") from None
            yield changed_points
            yield from self.called_points([call.observable], changed_points)

    def _calls(self, names: Iterable[str], points: Points) -> Iterator[tuple[str, Call, Points]]:
        """For each term such as eps_g(t=2*t), yield its text, its Call and the changed points."""
        formulas = self._formulas(names).values()
        calls = {text: call for formula in formulas for text, call in formula.calls.items()}
        for text, call in calls.items():
            try:
                changes = {}
                for name, typed in call.changes.items():  # 2*t is worked out at the original t
                    original = self._tuned_if_needed(points, names_in(typed))
                    changes[name] = value_at(name, typed, original)
                columns = self.model.changed(self._at_size_for(call, points).typed, changes)
                changed_points = evaluated(replace(points, columns=columns))
            except InputError as error:
                raise InputError(f"in {text}: {error}", "define") from None
            yield text, call, changed_points

    def _at_size_for(self, call: Call, points: Points) -> Points:
        """Move the points to the theory's N, unless the call has an exact mean at their own N."""
        has_exact_mean = all(each.linear for each in self.measured_for(call.observable).values())
        if self.model.requires_N or not has_exact_mean:
            return self.model.at_theory_size(points)
        return points.at_size(points["N"])  # the same N, with any formulas of N now fixed numbers

    def _tuned_if_needed(self, points: Points, used: Iterable[str]) -> Points:
        """Run the search for tuned parameters, if any of the names `used` depends on its result."""
        if any(name in points.tuned_names or has_formula(points.get(name)) for name in used):
            return predictions.tuned(self.model, points)
        return points

    def _parameters(self, names: Iterable[str], points: Points) -> dict[str, Array]:
        """Return the parameters that the formulas use, but for those that are observables too."""
        return {
            name: numbers_of(name, points, key)
            for key, formula in self._formulas(names).items()
            for name in formula.names
            if name not in self.names
        }

    @cached_property
    def _ordered(self) -> dict[str, Formula]:
        return {name: self.defined[name] for name in in_order(self.defined)}

    def _formulas(self, names: Iterable[str]) -> dict[str, Formula]:
        """Return the formulas that these observables need, each after those that it uses."""
        needed = self._with_dependencies(names)
        return {name: formula for name, formula in self._ordered.items() if name in needed}

    def _with_dependencies(self, names: Iterable[str]) -> dict[str, None]:
        """Return these names and all that their formulas use in turn, as an ordered set."""
        reached = dict.fromkeys(names)
        for name in reversed(self._ordered):  # each formula comes before those that it uses
            if name in reached:
                reached |= dict.fromkeys(self.defined[name].names)
        return reached


def read_definitions(model: Model, given: object) -> Observables:
    """Read a mapping of new names to formulas. An error's key is the name."""
    if given is None:
        return Observables(model)
    if not isinstance(given, Mapping):
        raise InputError(f"needs formulas by name, as in {{twice: 2*eps_g}}, not {describe(given)}")
    limits.require(len(given), limits.DEFINITIONS, "defined observables", "use fewer")
    names: list[str] = []
    for name in map(str, given):
        still_free = [each for each in DEFINABLE if not find_name(each, names)]
        check_new_name(name, (*model.observables, *model.parameters, *names), still_free)
        names.append(name)

    def read_change(typed: str, text: str) -> tuple[str, Any]:
        parameter = model.parameter(typed)
        value = read_value(model, parameter, text)
        if parameter.name in model.prescribed and parameter.name in names_in(value):
            value.kind = replace(value.kind, infinite=True)  # the point's best rate may be inf
        return parameter.name, value

    observables = Observables(model, dict.fromkeys(names, Formula())).names  # built in or defined
    formulas = {}
    for name, text in zip(names, given.values(), strict=True):
        try:
            if isinstance(text, bool) or not isinstance(text, str | int | float):
                raise InputError(f"needs a formula, such as 2*eps_g, not {describe(text)}")
            formulas[name] = read_formula(
                str(text), model.parameters, observables, read_change, model.meanings
            )
        except InputError as error:
            raise InputError(str(error), name) from None
    in_order(formulas)  # which refuses a cycle
    return Observables(model, formulas)
