"""Theory, exact simulation and figures for on-line ensemble learning. See docs/python.md."""

from typing import TYPE_CHECKING

from ensemble_repro.errors import ClusterError, InputError

if TYPE_CHECKING:
    from ensemble_repro.api import check, draw, load, report, run, save, simulate, theory
    from ensemble_repro.checks.audit import Audit
    from ensemble_repro.execution.session import Resources
    from ensemble_repro.results.result import Result
    from ensemble_repro.runner.measurement import Simulation
else:

    def __getattr__(name):
        """Loads the library on first use, so that `repro --help` need not."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ensemble_repro import api

        return getattr(api, name)

    def __dir__():
        return __all__


__version__ = "1.3.0"
__all__ = [
    "Audit",
    "ClusterError",
    "InputError",
    "Resources",
    "Result",
    "Simulation",
    "check",
    "draw",
    "load",
    "report",
    "run",
    "save",
    "simulate",
    "theory",
]
