"""The parameters that say how a student learns, which all the models share."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.formula import Formula, numbers_of
from ensemble_repro.kinds.typed import ListOf, Number
from ensemble_repro.learning import batches, machines, schedules
from ensemble_repro.learning.batches import Numbers
from ensemble_repro.learning.brothers import Brothers
from ensemble_repro.learning.ensemble import Ensemble, Start
from ensemble_repro.learning.rules import RULES, from_formula
from ensemble_repro.learning.rules.base import Rule
from ensemble_repro.learning.teachers import Teachers
from ensemble_repro.learning.typed_schedule import Typed
from ensemble_repro.models import timing
from ensemble_repro.models.base import Idle, Parameter, Point, choice

NON_NEGATIVE = Number(least=0)
COSINE = Number(-1, 1)
COUNT = Number(1, 1e12, whole=True, infinite=True)
LARGEST_RATE = 1e6

ETA = Parameter(
    "eta",
    r"\eta",
    "the learning rate, or optimal",
    Number(-LARGEST_RATE, LARGEST_RATE),
    words=("optimal",),
    required=True,
)
SIGMA_B2 = Parameter(
    "sigma_B2", r"\sigma_B^2", "the variance of a teacher's noise", NON_NEGATIVE, default=0.0
)
SIGMA_J2 = Parameter(
    "sigma_J2", r"\sigma_J^2", "the variance of a student's noise", NON_NEGATIVE, default=0.0
)
AVERAGING = choice(
    "averaging",
    "combine the members' outputs, each with its own noise, or their weights, with one noise",
    ("outputs", "weights"),
    idle=Idle(
        lambda each: each.is_lone | (each.machine.is_linear & (each.student_noise == 0)),
        "the two ways are the same for one member, and for linear members without noise",
    ),
)
INPUTS = choice(
    "inputs", "the distribution of an input's components; binary is ±1/√N", ("gaussian", "binary")
)
RULE = choice(
    "rule",
    "the learning rule: a name, or f/η as a formula of v, u, l and R",
    tuple(RULES),
    formula_arguments=from_formula.ARGUMENTS,
)
MACHINES = {machine.name: machine for machine in (machines.LINEAR, machines.SIGN)}
OUTPUT = Parameter(
    "output",
    "",
    "what a machine outputs: its field, or the sign of that; a named rule implies it",
    words=tuple(MACHINES),
)
SCHEDULE = choice(
    "schedule",
    "how the learning rate changes with time: a word, a formula of t, or a list of [t, factor]",
    ("constant", "power", "linear", "cosine", "optimal"),
    listed=ListOf(ListOf(NON_NEGATIVE)),
    lists_take_arrays=True,
    formula_arguments=("t",),
)
TAU = Parameter(
    "tau",
    r"\tau",
    "the schedule's time scale",
    Number(least=1e-100),
    is_time=True,
    idle=Idle(
        lambda each: not hasattr(each.schedule, "tau"),
        "only the schedules power, linear and cosine have a time scale",
    ),
)
POWER = Parameter(
    "power",
    r"\mathrm{power}",
    "the exponent of the schedule power",
    Number(0, 100),
    default=1.0,
    idle=Idle(lambda each: not hasattr(each.schedule, "power"), "the schedule is not power"),
)
WEIGHT_DECAY = Parameter(
    "weight_decay", r"\lambda", "the weight decay", Number(0, LARGEST_RATE), default=0.0
)
L_0 = Parameter("l_0", "l_0", "the student's length at the start", Number(0, 1e12), default=1.0)
R_0 = Parameter(
    "R_0",
    "R_0",
    "the student's cosine to the true teacher at the start",
    COSINE,
    default=0.0,
    idle=Idle(lambda each: each.start.length == 0, "the start has no length"),
)
N = Parameter(
    "N",
    "N",
    "the dimension of the inputs",
    Number(2, limits.DIMENSION, whole=True, infinite=True),
    default=math.inf,
)

NOISES = SIGMA_B2, SIGMA_J2
COMBINING = timing.WEIGHTS, timing.EMA_TIME, AVERAGING
LEARNING = INPUTS, RULE, OUTPUT, SCHEDULE, TAU, POWER, WEIGHT_DECAY, L_0, R_0


def shared(*own_versions: Parameter, without: tuple[Parameter, ...] = ()) -> list[Parameter]:
    """List the parameters that all models share. A model's `own_versions` replace those by name."""
    own = {each.name: each for each in own_versions}
    usual = *COMBINING, *LEARNING, timing.T_END
    return [own.get(each.name, each) for each in usual if each not in without]


def ensemble(
    point: Point, teachers: Teachers, brother_count: float, rule: Rule | None = None, **extra: Any
) -> Ensemble:
    """Build the ensemble from the parameters that all models share, and a model's `extra` ones."""
    rule = rule or _rule(point)
    rule_constants = rule.constant_names if isinstance(rule, from_formula.FormulaRule) else ()
    # Where the teacher is also the truth, its noise is in the test error too (T Eq. 15).
    extra.setdefault("target_noise", point["sigma_B2"])
    unscheduled = Ensemble(
        machine=MACHINES[point["output"]] if "output" in point else rule.machine,
        rule_constants=_constants(rule_constants, point, "rule"),
        rule=rule,
        eta=point["eta"],
        teachers=teachers,
        brothers=timing.brothers(point, brother_count),
        weight_decay=point["weight_decay"],
        start=Start(length=point["l_0"], cosine=point["R_0"]),
        student_noise=point["sigma_J2"],
        averaging=point["averaging"],
        inputs=point["inputs"],
        N=point["N"],
        **extra,
    )
    return replace(unscheduled, schedule=_schedule(point, unscheduled))


def _rule(point: Point) -> Rule:
    """Return the learning rule that the user has named, or typed as a formula."""
    if not isinstance(point["rule"], Formula):
        return RULES[point["rule"]]
    if "output" not in point:
        fix = "linear, for a squared error, or output: sign, for the probability of a mistake"
        raise InputError(f"is missing; a rule that is a formula needs output: {fix}", "output")
    if "t" in point["rule"].names:
        fix = "let the rate change by a schedule"
        raise InputError(f"t is the time of the first snapshot, and does not run; {fix}", "rule")
    return from_formula.rule_from(point["rule"])


def _constants(names: tuple[str, ...], point: Point, key: str) -> Numbers:
    """Look up the values of the names in a formula. `key` is "rule" or "schedule", for errors."""
    if "N" in names and "spectrum" not in point:  # only `regression` has a theory at a finite N
        raise InputError("N is infinite in the theory; give a variable the number instead", key)
    constants = (numbers_of(name, point, key) for name in names)
    return Numbers(each if each.ndim else float(each) for each in constants)


def _typed_schedule(formula: Formula, point: Point, brothers: Brothers) -> Typed:
    """Make the schedule for a formula of t. Its other names are constants, such as tau."""
    t_end = np.asarray(point.get("t_end", brothers.end), dtype=float)
    if np.isinf(t_end).any():
        fix = "give a finite time, or use a named schedule"
        raise InputError(f"a formula cannot be followed for an infinite time; {fix}", "schedule")
    names = tuple(name for name in formula.names if name != "t")
    constants = _constants(names, {**point, "t_end": t_end}, "schedule")
    if all(np.ndim(each) == 0 for each in constants):  # the same at all the points
        return Typed(formula, names, constants, last_time=float(t_end.max()))
    # Points with the same constants share one schedule, which lasts as long as any of them needs.
    _, groups = batches.label_rows(list(constants), batches.size_of(constants))
    last_time_of_group = batches.largest_by_label(t_end, groups)
    return Typed(formula, names, constants, last_time=last_time_of_group[groups])


def _schedule(point: Point, ensemble: Ensemble) -> schedules.Schedule:
    """Make the learning rate's schedule from a formula, a list of [t, factor] or a name."""
    given = point["schedule"]
    if isinstance(given, Formula):
        return _typed_schedule(given, point, ensemble.brothers)
    if isinstance(given, tuple):
        limits.require(len(given), limits.KNOTS, "knots", "use fewer", "schedule")
        if any(len(knot) != 2 for knot in given):
            raise InputError("each knot needs the form [t, factor]", "schedule")
        return schedules.Knots(given)
    if given == "constant":
        return schedules.CONSTANT
    if given == "optimal":
        return _optimal_schedule(point, ensemble)
    if "tau" not in point:
        raise InputError(f"is missing; the schedule {given} needs a time scale", "tau")
    if given == "power":
        return schedules.Power(point["tau"], point["power"])
    return schedules.Linear(point["tau"]) if given == "linear" else schedules.Cosine(point["tau"])


def _optimal_schedule(point: Point, ensemble: Ensemble) -> schedules.Optimal:
    """Make the best schedule, which depends on the start's distance from B and on the noise."""
    teachers, decay = ensemble.teachers, ensemble.weight_decay
    if not ensemble.is_least_squares or np.any(teachers.count != 1) or np.any(decay):
        known = "the named rule gradient, with linear outputs, one teacher and no weight decay"
        fix = "use power or cosine, with eta: optimal"
        raise InputError(f"optimal is known only for {known}; {fix}", "schedule")
    length, cosine = point["l_0"], point["R_0"] * teachers.mean_R
    squared_distance = (1 - length) ** 2 + 2 * length * (1 - cosine)  # |B − J|² = 1 − 2lR + l²
    return schedules.Optimal(squared_distance, teachers.mean_noise + ensemble.student_noise)
