"""Compiling with numba only what is in use, and keeping the result on disk.

Importing numba takes a third of a second, so the closed forms never import this file.
"""

import hashlib
import inspect
import pickle
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from ensemble_repro.errors import WARNINGS_LOCK

Function = TypeVar("Function", bound=Callable[..., Any])

# `_nrt` is private to numba, so pyproject.toml bounds its version. It turns off the counting of
# references, with which a committee's step takes 4.4 times as long, and one on binary inputs 1.8.
# Fused multiply-adds shorten a step, and round alike for one learning rate and for many.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}

_dispatchers: dict[Callable[..., Any], Any] = {}
_known_to_numba: set[Callable[..., Any]] = set()


def helper(**options: Any) -> Callable[[Function], Function]:
    """Make a decorator that lets compiled code call a function, with these options of numba's."""
    settings = OPTIONS | {"forceinline": False} | options

    def register(function: Function) -> Function:
        if function not in _known_to_numba:  # register each function only once
            _known_to_numba.add(function)
            if "<" in function.__qualname__:  # "<locals>" or "<lambda>": others have this name too
                _rename(function)
            register_jitable(**settings)(function)
            _register_callees(function, options)
        return function

    return register


def _register_callees(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let compiled code call the plain functions that this one refers to."""
    # Thanks to this, the rules and equations need no decorator, and need not import numba.
    named = inspect.getclosurevars(function)
    for value in (*named.nonlocals.values(), *named.globals.values()):
        if inspect.isfunction(value) and not value.__module__.startswith(("numpy", "numba")):
            helper(**options)(value)


def _rename(function: Callable[..., Any], *also_hashed: object) -> None:
    """Give a function a name that ends in a hash of its contents and of `also_hashed`."""
    # numba finds machine code by name, so closures that serve different rules must not share one.
    digest = hashlib.sha256(repr((_contents(function), also_hashed)).encode()).hexdigest()
    function.__qualname__ = f"{function.__name__.strip('<>')}-{digest[:16]}"


def _contents(value: object) -> object:
    """Describe a function by its code and its closure's values. Leave other values alone."""
    if not inspect.isfunction(value):
        return value
    code = value.__code__
    closure = [_contents(each) for each in inspect.getclosurevars(value).nonlocals.values()]
    return value.__module__, code.co_code, code.co_consts, code.co_names, closure


def inline(function: Function) -> Function:
    """Let compiled code call a short function, without the cost of a call."""
    return helper(forceinline=True)(function)


def spliced(function: Function) -> Function:
    """Have numba paste a function into each caller, which is quicker if it takes large tuples."""
    return cast(Function, numba.njit(inline="always")(function))


def call_compiled(function: Callable[..., Any], *arguments: Any) -> Any:
    """Compile a function once and call it without the GIL. Always pass it the same types."""
    return compiled(function, *arguments, nogil=True, no_cfunc_wrapper=True)(*arguments)


def compiled(function: Function, *example: Any, **options: Any) -> Function:
    """Compile a function for the types of the example arguments, or load it from disk."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    if function not in _dispatchers:
        with WARNINGS_LOCK:  # `_compile_or_load` changes the warning filters, which threads share
            if function not in _dispatchers:  # another thread may have compiled it meanwhile
                _register_callees(function, options)
                types = tuple(map(_type_of, example))
                _dispatchers[function] = _compile_or_load(function, types, OPTIONS | options)
    return _dispatchers[function]


def _type_of(argument: Any) -> Any:
    if numba.extending.is_jitted(argument):  # a compiled function is called by its address
        return numba.types.FunctionType(*argument.nopython_signatures)
    return numba.typeof(argument)  # type: ignore[no-untyped-call]


def _compile_or_load(function: Any, types: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Compile a function for these argument types, through numba's cache on disk if possible."""
    # numba notices edits only to a function's own file, so the name gets a hash of the others.
    folder = function.__module__.split(".")[1]  # such as "simulation"
    _rename(function, _hash_of_sources(folder), types)
    with warnings.catch_warnings(action="ignore", category=numba.NumbaExperimentalFeatureWarning):
        try:
            return numba.njit([types], cache=True, **options)(function)
        except RuntimeError:  # numba found no folder that it may write to
            return numba.njit([types], **options)(function)
        except (EOFError, pickle.UnpicklingError):  # a damaged file, which `recompile` discards
            numba.njit(cache=True)(function).recompile()
            return numba.njit([types], cache=True, **options)(function)


@cache
def _hash_of_sources(folder: str) -> str:
    """Hash every file that compiled code in this folder of the package may call."""
    root = Path(__file__).parent
    files = [Path(__file__), root / "status.py", *(root / folder).rglob("*.py")]
    files += root.glob("learning/**/*.py")
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()
