"""What the check of a table of points gives: its means, beside what they should be."""

from typing import NamedTuple

import numpy as np

from ensemble_repro.checks import reasons, statistics
from ensemble_repro.kinds.numeric import Array, Real
from ensemble_repro.models import Points
from ensemble_repro.runner.moments import Estimate


class Comparison(NamedTuple):
    """One quantity's mean at each point of a table, and its expectation."""

    name: str
    mean: Array
    stderr: Array
    expected: Real
    expected_from: str  # what `expected` is, in words
    expected_stderr: Real = 0.0
    tolerance: Real = statistics.ABSOLUTE_TOLERANCE
    rounding: Real = 0.0  # what a mean may have lost, if it was written to a file
    why_untestable: Array | str = ""  # why a point cannot be judged, whatever its residual
    excuse: Array | str = ""  # why a residual past the limit would be no proof of a mismatch

    @property
    def residuals(self) -> Array:
        error = np.hypot(self.stderr, self.expected_stderr)
        return statistics.residual(self.mean, error, self.expected, self.tolerance + self.rounding)

    def why_unjudged(self, limits: Array) -> Array:
        """Give each point's reason for having no verdict, or "" if it can have one."""
        residuals = self.residuals
        are_equal = statistics.are_runs_equal(self.mean, self.stderr, self.tolerance)
        excuse = reasons.first_of(reasons.where(are_equal, reasons.ALL_EQUAL), self.excuse)
        return reasons.first_of(
            self.why_untestable,
            reasons.where(~np.isfinite(residuals), reasons.DIVERGED),
            np.where(abs(residuals) > limits, excuse, ""),
        )


class Check(NamedTuple):
    """The comparisons for one table of points."""

    points: Points
    comparisons: list[Comparison]
    shown: dict[str, Estimate]  # the observables' values, as a figure has them
    on_curve: Points  # where the plotted theory passes each: at t = inf, say, for one at t = 20
    has_known_mean: bool  # if so, no gap to the plotted curve is too large
    wrong_limit: str = ""  # where the exact mean does not tend to the theory, if anywhere
