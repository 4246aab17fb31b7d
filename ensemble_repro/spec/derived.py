"""The observables that a user defines, as formulas of the model's observables and parameters."""

import ast
import keyword
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.formula import CONSTANTS, FUNCTIONS, Call, Formula, in_order, read_formula
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.kinds.typed import SPLIT_FORMULA, describe, spell
from ensemble_repro.learning.observables import Overlaps
from ensemble_repro.models import Model, Point
from ensemble_repro.models.point_columns import size_of
from ensemble_repro.spec.parameter_formulas import (
    at_infinite_size,
    changed,
    numbers_of,
    read_value,
    resolved,
    value_at,
)
from ensemble_repro.theories import predictions

# The other columns of a table, and the other keys of `repro eval --json`.
RESERVED = (
    *("source", "observable", "value", "stderr", "runs", "chosen_eta", "chosen_weights"),
    *("parameters", "exact_mean", "simulation", "R_matrix", "Q_matrix"),
)


@dataclass(frozen=True)
class Observables:
    """A model's observables and the defined ones. Points called `asked` may hold formulas."""

    model: Model
    defined: Mapping[str, Formula] = field(default_factory=dict)

    @cached_property
    def _ordered(self) -> dict[str, Formula]:
        return {name: self.defined[name] for name in in_order(self.defined)}

    @property
    def names(self) -> tuple[str, ...]:
        return *self.model.observables, *self.defined

    def beneath(self, name: str) -> tuple[str, ...]:
        """The model's observables from which a run's value of this one is computed."""
        return tuple(each for each in self._reached([name]) if each in self.model.observables)

    def has_exact_mean(self, name: str) -> bool:
        """At a finite N. The mean of a formula is the formula of the means only if it is linear."""
        degrees = {
            each: 0 if each in self.model.parameters else 1 if observable.linear else 2
            for each, (_, observable) in self.model.observables.items()
        }
        for each, formula in self._ordered.items():
            degrees[each] = _degree(formula.tree, degrees)
        return degrees[name] <= 1

    def theory(self, names: Collection[str], asked: Point) -> dict[str, Array]:
        """The theory where N is infinite, and elsewhere the exact mean or NaN."""
        points = resolved(self.model, asked)
        known = predictions.expected_observables(self.model, points)
        known |= self._derived(names, known, self.constants(names, asked))
        return {
            name: np.where(self.has_exact_mean(name) | np.isinf(points["N"]), known[name], np.nan)
            if name in self.defined
            else known[name]
            for name in names
        }

    def constants(self, names: Iterable[str], asked: Point) -> dict[str, Array]:
        """What these observables take from each point, the same in every run."""
        found = self._parameters(names, asked)
        for text, call, there in self._calls(names, asked):
            found[text] = self.theory([call.observable], there)[call.observable]
        return {name: np.broadcast_to(value, size_of(asked)) for name, value in found.items()}

    def of_runs(
        self, names: Collection[str], overlaps: Overlaps, constants: Mapping[str, Array]
    ) -> dict[str, Array]:
        """Each run's values, from overlaps as [point, run] and the points' `constants`."""
        known = {name: self.model.observable(name).of(overlaps) for name in self.model.observables}
        known |= self._derived(names, known, {n: each[:, None] for n, each in constants.items()})
        return {name: known[name] for name in names}

    def _derived(
        self, names: Iterable[str], observed: Mapping[str, Array], constants: Mapping[str, Array]
    ) -> dict[str, Array]:
        """The defined ones among the names, and those that they need, shaped as the observed."""
        known, formulas = {**observed, **constants}, self._formulas(names)
        for name, formula in formulas.items():
            known[name] = formula.value(known) + np.zeros_like(observed["eps_g"])
        return {name: known[name] for name in formulas}

    def consulted(self, names: Collection[str], asked: Point) -> Iterator[Point]:
        """The other points at which these need the theory. Refuses what is wrong with them."""
        self._parameters(names, asked)
        for text, call, there in self._calls(names, asked):
            try:
                points = resolved(self.model, there)
                predictions.check(self.model, points)
            except InputError as error:
                raise InputError(f"in {text}: {error}", "define") from None
            yield points
            yield from self.consulted([call.observable], there)

    def _calls(self, names: Iterable[str], asked: Point) -> Iterator[tuple[str, Call, Point]]:
        formulas = self._formulas(names).values()
        calls = {text: call for formula in formulas for text, call in formula.calls.items()}
        points = resolved(self.model, asked) if calls else asked
        for text, call in calls.items():
            # A formula in a call, as in eps_g(t=2*t), speaks of the point that it is called from.
            changes = {
                name: value_at(self.model.parameters[name], value, self._rated(value, points))
                if isinstance(value, Formula)
                else value
                for name, value in call.changes.items()
            }
            yield text, call, changed(self.model, at_infinite_size(asked, points), changes)

    def _rated(self, formula: Formula, points: Point) -> Point:
        """With a number for an optimal rate, if the formula needs one."""
        if "eta" not in formula.names or not predictions.is_optimal(points, "eta").any():
            return points
        large = {**points, "N": np.full(size_of(points), math.inf)}
        return {**points, "eta": predictions.expected_observables(self.model, large)["eta"]}

    def _parameters(self, names: Iterable[str], asked: Point) -> dict[str, Array]:
        """Those that the formulas use, less `eta`: that observable is a number even if optimal."""
        formulas = self._formulas(names)
        points = resolved(self.model, asked) if formulas else asked
        return {
            name: numbers_of(name, points, key)
            for key, formula in formulas.items()
            for name in formula.names
            if name not in self.names
        }

    def _formulas(self, names: Iterable[str]) -> dict[str, Formula]:
        reached = self._reached(names)
        return {name: formula for name, formula in self._ordered.items() if name in reached}

    def _reached(self, names: Iterable[str]) -> dict[str, None]:
        reached = dict.fromkeys(names)
        for name in reversed(self._ordered):
            if name in reached:
                reached |= dict.fromkeys(self.defined[name].names)
        return reached


def _degree(node: ast.expr, degrees: Mapping[str, int]) -> int:
    """0 for what is the same in every run, 1 for what is linear in the overlaps, else more."""
    match node:
        case ast.Name(name):
            return degrees.get(name, 0)
        case ast.UnaryOp(_, operand):
            return _degree(operand, degrees)
        case ast.BinOp(left, operator, right):
            one, other = _degree(left, degrees), _degree(right, degrees)
            if isinstance(operator, ast.Add | ast.Sub):
                return max(one, other)
            if isinstance(operator, ast.Mult) or (isinstance(operator, ast.Div) and not other):
                return min(one + other, 2)
            return 2 * bool(one or other)
        case ast.Call(_, arguments):
            return 2 * any(_degree(each, degrees) for each in arguments)
    return 0


def read_definitions(model: Model, given: object) -> Observables:
    """From a mapping of names to formulas. An error's key is the name."""
    if not isinstance(given, Mapping):
        raise InputError(f"needs formulas by name, as in {{twice: 2*eps_g}}, not {describe(given)}")
    limits.require(len(given), limits.DEFINITIONS, "defined observables", "use fewer")
    names: list[str] = []
    for name in map(str, given):
        _check_name(name, (*model.observables, *model.parameters, *names))
        names.append(name)

    def read_change(typed: str, text: str) -> tuple[str, Any]:
        parameter = model.parameter(typed)
        return parameter.name, read_value(model, parameter, text)

    formulas = {}
    for name, text in zip(names, given.values(), strict=True):
        try:
            if isinstance(text, bool) or not isinstance(text, str | int | float):
                raise InputError(f"needs a formula, such as 2*eps_g, not {describe(text)}")
            observables = *model.observables, *names
            formulas[name] = read_formula(str(text), model.parameters, observables, read_change)
        except InputError as error:
            raise InputError(str(error), name) from None
    calls: dict[str, int] = {}
    for name in in_order(formulas):
        formula = formulas[name]
        calls[name] = sum(calls.get(each, 0) for each in formula.names)
        calls[name] += sum(1 + calls.get(call.observable, 0) for call in formula.calls.values())
        limits.require(calls[name], limits.THEORY_CALLS, "calls of the theory", "use fewer", name)
    return Observables(model, formulas)


def _check_name(name: str, others: tuple[str, ...]) -> None:
    if name.count(")") > name.count("("):
        raise InputError(SPLIT_FORMULA, name)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,39}", name) or keyword.iskeyword(name):
        raise InputError(
            "cannot be a name; use up to 40 Latin letters, digits and _, and give it "
            "any other symbol under axes",
            name,
        )
    if taken := spell(name, (*others, *FUNCTIONS, *CONSTANTS, *RESERVED)):
        raise InputError(f"{taken} has a meaning already; choose another name", name)
