"""Compiling only what is in use, and keeping the result on disk.

The loop over runs is compiled once. Each engine's steps are compiled for one rule at a time, and
handed to that loop as a function.
"""

import hashlib
import inspect
import pickle
import threading
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.extending import register_jitable

from ensemble_repro.learning import observables
from ensemble_repro.learning.machines import Machine
from ensemble_repro.learning.rules.base import Rule

Function = TypeVar("Function", bound=Callable[..., Any])

# A rule's step, activation and slope, as compiled code is handed them.
RuleParts: TypeAlias = tuple[
    Callable[[float, float], float], Callable[[float], float], Callable[[float], float]
]

# Nothing compiled allocates, so nothing counts references. Fused multiply-adds shorten a step, and
# round alike for one learning rate and for many.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}

_lock = threading.Lock()
_dispatchers: dict[Callable[..., Any], Any] = {}


def helper(**options: Any) -> Callable[[Function], Function]:
    """For functions that only compiled code calls."""
    settings = OPTIONS | {"no_cfunc_wrapper": True, "forceinline": False} | options
    return cast(Callable[[Function], Function], register_jitable(**settings))


def inline(function: Function) -> Function:
    return helper(forceinline=True)(function)


def spliced(function: Function) -> Function:
    """For a function that has one caller, and compiles sooner as a part of that."""
    return cast(Function, numba.njit(inline="always")(function))


def compiled(function: Function, *example: Any) -> Function:
    """For the types of its first example. A compiled function among them is called by address."""
    with _lock:
        if function not in _dispatchers:
            _dispatchers[function] = _compiled(function, tuple(map(_type_of, example)))
        return cast(Function, _dispatchers[function])


def _type_of(argument: Any) -> Any:
    if numba.extending.is_jitted(argument):
        return numba.types.FunctionType(*argument.nopython_signatures)
    return numba.typeof(argument)  # type: ignore[no-untyped-call]


@cache
def for_rule(
    steps: Callable[..., int], machine: Machine, rule: Rule, width: int
) -> Callable[..., int]:
    """An engine's steps, with the rule's parts, whether it is linear, and `width` as constants."""
    step, activation, slope = map(_inlined, (rule.step, machine.activation, machine.slope))
    linear = machine.is_linear and rule.is_gradient

    def with_rule(arguments: tuple[Any, ...]) -> int:
        return steps((step, activation, slope), linear, width, *arguments)

    with_rule.__name__ = f"{steps.__name__}_{machine.name}_{rule.name}_{width}"
    with_rule.__doc__ = Path(inspect.getfile(rule.step)).read_text(encoding="utf-8")
    return with_rule


_inlined = cache(inline)


def _compiled(function: Any, types: tuple[Any, ...]) -> Any:
    # numba watches only a function's own file, so the name of its cache must cover the others.
    digest = hashlib.sha256(f"{_sources()}{function.__doc__}{types}".encode())
    function.__qualname__ = f"{function.__name__}-{digest.hexdigest()[:16]}"
    try:
        dispatcher = numba.njit(cache=True, nogil=True, **OPTIONS)(function)
    except RuntimeError:  # numba found no folder that it may write to
        dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    with warnings.catch_warnings(action="ignore", category=numba.NumbaExperimentalFeatureWarning):
        try:
            dispatcher.compile(types)
        except (EOFError, pickle.UnpicklingError):  # a damaged file in the cache
            dispatcher.recompile()
            dispatcher.compile(types)
    dispatcher.disable_compile()
    return dispatcher


@cache
def _sources() -> str:
    folders = Path(__file__).parent, Path(observables.__file__).parent
    files = sorted(path for folder in folders for path in folder.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
