"""Naming the code that a stored number came from."""

import hashlib
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

import ensemble_repro


@cache
def fingerprint() -> str:
    """Name the versions in use, with a hash of every source file of the library."""
    root = Path(ensemble_repro.__file__).parent
    # The command is inside the package only once it is installed.
    files = sorted(path for path in root.rglob("[!.]*.py") if path.parent != root / "cli")
    source = "".join(path.read_text(encoding="utf-8") for path in files)
    return (
        f"ensemble-repro {ensemble_repro.__version__} "
        f"(source {hashlib.sha256(source.encode()).hexdigest()[:16]}), "
        f"Python {sys.version_info.major}.{sys.version_info.minor}, "
        f"NumPy {np.__version__}, SciPy {version('scipy')}, numba {version('numba')}"
    )


def mismatch(who: str, theirs: str, ours: str) -> str:
    return f"{who} has {theirs}, but this machine has {ours}; install the same versions on both"
