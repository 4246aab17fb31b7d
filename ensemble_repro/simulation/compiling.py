"""Compiling an engine for the one rule in use, and keeping the result on disk."""

import hashlib
import inspect
import pickle
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.extending import register_jitable

from ensemble_repro.learning import observables
from ensemble_repro.learning.rules.base import Rule

Function = TypeVar("Function", bound=Callable[..., Any])

# A rule's step, activation and slope, as compiled code is handed them.
RuleParts: TypeAlias = tuple[
    Callable[[float, float], float], Callable[[float], float], Callable[[float], float]
]

# Fused multiply-adds shorten a step, and round alike for one learning rate and for many.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}

_lock = threading.Lock()


def helper(**options: Any) -> Callable[[Function], Function]:
    """For what compiled code calls. It allocates nothing, and so needs no reference counts."""
    settings = OPTIONS | {"_nrt": False, "no_cfunc_wrapper": True, "forceinline": False} | options
    return cast(Callable[[Function], Function], register_jitable(**settings))


def inline(function: Function) -> Function:
    return helper(forceinline=True)(function)


def call(function: Callable[..., None], *arguments: Any) -> None:
    """Run a helper from Python."""
    _call((function,), arguments)


def call_with(driver: Callable[..., None], leg: Any, rule: Rule, *arguments: Any) -> None:
    """Run a helper whose first two arguments are an engine's leg and a rule's parts."""
    _call((driver, leg, rule.step, rule.activation, rule.slope), arguments)


def _call(functions: tuple[Any, ...], arguments: tuple[Any, ...]) -> None:
    with _lock:
        entry = _entry(*functions)
    try:
        entry(arguments)
    except (EOFError, pickle.UnpicklingError):  # a damaged file in numba's cache
        entry.recompile()
        entry(arguments)


@cache
def _entry(function: Any, *handed: Any) -> Any:
    def alone(arguments: tuple[Any, ...]) -> None:
        function(*arguments)

    entry = alone
    if handed:
        leg, step, activation, slope = handed
        step, activation, slope = map(_inlined, (step, activation, slope))

        def entry(arguments: tuple[Any, ...]) -> None:
            function(leg, (step, activation, slope), *arguments)

    # numba watches only this file, so the name of its cache must cover all the others.
    entry.__qualname__ = f"{function.__name__}_{_digest((function, *handed))}"
    try:
        return numba.njit(cache=True, nogil=True, **OPTIONS)(entry)
    except RuntimeError:  # numba found no folder that it may write to
        return numba.njit(nogil=True, **OPTIONS)(entry)


_inlined = cache(inline)


def _digest(functions: tuple[Any, ...]) -> str:
    digest = hashlib.sha256(repr([(each.__module__, each.__name__) for each in functions]).encode())
    folders = Path(__file__).parent, Path(observables.__file__).parent
    files = {path for folder in folders for path in folder.rglob("*.py")}
    for path in sorted(files | {Path(inspect.getfile(each)) for each in functions}):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
