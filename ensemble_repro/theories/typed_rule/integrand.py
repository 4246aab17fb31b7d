"""A formula in the form that the compiled integrals take, and its refusal where they fail."""

import ast
import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning import batches
from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.learning.rules.base import Rule
from ensemble_repro.learning.rules.from_formula import FormulaRule, as_function
from ensemble_repro.theories.typed_rule import syntax

# A sum has settled if twice the nodes move it by less than this share. It is then mostly good to
# ten digits, but to only six if two estimates agree by chance. A plane's many rays dilute that.
SETTLED, SETTLED_IN_PLANE, ROUGHLY_SETTLED = 3e-6, 3e-5, 5e-3
STEP = -1  # the index at which `Integrand.function` gives f itself
MOST_CUTS = 32
LENGTH, COSINE = range(2)  # the first places in `Integrand.values`
SIZE, AT_V, AT_U = range(3)  # the places in `Integrand.largest`
TRIED_FIELDS = (1.0, -1.0, 0.4, -0.4, 2.3, -2.3, 4.0, -4.0, 0.0)  # where a formula is first checked


class Integrand(NamedTuple):
    """A formula, with room for the work of integrating it."""

    # From v, u, a pointer to `values`, and an index: STEP, or the number of one of `syntax.cuts`.
    function: Callable[[float, float, Any, int], float]
    cut_count: int
    sides: Array  # 1 and −1, or only 1 if f(−v, −u) = −f(v, u), as in nearly every rule
    settled: float  # the relative change at which a sum needs no more nodes
    settled_in_plane: float
    values: Array  # l, R, and then the formula's constants
    radii: Array  # at which the present ray is cut
    angles: Array  # at which the present half of the plane is cut
    largest: Array  # the largest |f| that the latest averages met, and its v and u


def integrand_of(ensemble: Ensemble, point: int) -> Integrand | None:
    """Prepare one point's typed formula for integration. A built-in rule gets None."""
    if not isinstance(ensemble.rule, FormulaRule):
        return None
    function, cut_count, sides = _compiled(ensemble.rule)
    is_rough_scan = ensemble.theory_tolerance > 0
    # The relative tolerances of an integral along a line, and of one over the plane of v and u.
    settled = (ROUGHLY_SETTLED, ROUGHLY_SETTLED) if is_rough_scan else (SETTLED, SETTLED_IN_PLANE)
    values = np.array([0.0, 0.0, *batches.take(ensemble.rule_constants, point)])  # l, R, constants
    radii, angles = np.zeros((2, MOST_CUTS))  # room for the places where the integrals are cut
    largest = np.zeros(3)  # room for the largest |f| that is met, and its v and u
    return Integrand(function.ctypes, cut_count, sides, *settled, values, radii, angles, largest)


def set_student(integrand: Integrand | None, l: float, R: float) -> None:
    """Give a formula, if any, the student's length and cosine, and forget its largest step."""
    if integrand is not None:
        integrand.values[LENGTH], integrand.values[COSINE] = l, min(max(R, -1.0), 1.0)
        integrand.largest[SIZE] = 0.0


def step_at(integrand: Integrand, v: float, u: float) -> float:
    """Evaluate f, and note where it is largest or not finite, for the message of a refusal."""
    f, largest = integrand.function(v, u, integrand.values.ctypes, STEP), integrand.largest
    has_failed_before = not math.isfinite(largest[SIZE])
    if (abs(f) > largest[SIZE] or math.isnan(f)) and not has_failed_before:
        largest[SIZE], largest[AT_V], largest[AT_U] = abs(f), v, u
    return f


def largest_step(integrand: Integrand) -> tuple[float, dict[str, float]]:
    """Return the largest |f| that the latest averages met, and its v, u, l and R."""
    largest, values = integrand.largest, integrand.values
    example = {"v": largest[AT_V], "u": largest[AT_U], "l": values[LENGTH], "R": values[COSINE]}
    return largest[SIZE], example


@cache
def _compiled(rule: FormulaRule) -> tuple[Any, int, Array]:
    """Compile one C function that gives f, or else the cut whose number is `index`."""
    import numba

    chosen, cuts = rule.formula.tree, syntax.cuts(rule.formula.tree)  # abs(u - 1) has the cut u - 1
    for index, cut in enumerate(cuts):  # builds `cut_1 if index == 1 else cut_0 if … else f`
        is_chosen = ast.Compare(ast.Name("index"), [ast.Eq()], [ast.Constant(index)])
        chosen = ast.IfExp(is_chosen, cut, chosen)
    constants = "l", "R", *rule.constant_names
    plain = as_function(chosen, constants, arguments=("v", "u", "constants", "index"))
    signature = "float64(float64, float64, CPointer(float64), int64)"
    function = numba.cfunc(signature, error_model="numpy")(plain)
    is_odd = syntax.parity(rule.formula.tree) == syntax.ODD  # then half of the plane is enough
    return function, len(cuts), np.array([1.0] if is_odd else [1.0, -1.0])  # the halves' signs


def check(ensemble: Ensemble, rule: FormulaRule) -> None:
    """Refuse a formula that has endlessly many jumps or bends, or is not finite at the start."""
    if endless := syntax.endless_breaks(rule.formula.tree):
        reason = f"{endless[0]} makes {rule.formula} break at endlessly many places"
        fix = "write each break that matters as a comparison, such as (u > 1)"
        raise InputError(f"{reason}, which the theory cannot find; {fix}", "rule")
    examples = _first_examples(ensemble)
    constants = dict(zip(rule.constant_names, ensemble.rule_constants, strict=True))
    has_failed = ~np.isfinite(rule.formula.value(examples | constants))
    if has_failed.any():  # report the v, u, l and R of the first example that has failed
        has_failed, *values = np.broadcast_arrays(has_failed, *examples.values())
        first = {name: each[has_failed][0] for name, each in zip(examples, values, strict=True)}
        raise refusal(rule, math.nan, first)


def _first_examples(ensemble: Ensemble) -> dict[str, Any]:
    """Give a grid of likely v and u at the start, with l and R. They broadcast to [u, v, point]."""
    l, fields = ensemble.start.length, np.array(TRIED_FIELDS)  # in standard deviations
    R = np.where(l == 0, 0.0, ensemble.start.cosine * np.asarray(ensemble.teachers.mean_R))
    s_v, s_u = np.sqrt(1 + ensemble.teachers.mean_noise), np.sqrt(l**2 + ensemble.student_noise)
    return {"v": s_v * fields[:, None], "u": s_u * fields[:, None, None], "l": l, "R": R}


def refusal(rule: Rule, f: float, example: dict[str, float]) -> InputError:
    """Say why a formula has no averages, given its largest value and the v, u, l and R of that."""
    assert isinstance(rule, FormulaRule)
    used = [name for name in example if name in rule.formula.names]
    where = ", ".join(f"{name} = {example[name]:z.4g}" for name in used)  # z prints −0 as 0
    if math.isfinite(f):
        reason = "cannot be averaged accurately: it has a pole, a narrow peak or a fast wave"
        reason += f" (its size is largest near {where}); smooth it"
    else:
        reason = f"is not finite at {where or 'any example'}"
        reason += "; change the formula, or the start, so that every example has a step"
    return InputError(f"{rule.formula} {reason}", "rule")
