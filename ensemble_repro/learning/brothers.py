"""The weighted snapshots of a student that make up a time-domain ensemble."""

import math
from dataclasses import dataclass

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds import limits
from ensemble_repro.kinds.numeric import Array, Real


@dataclass(frozen=True)
class Brothers:
    """Evenly spaced from `start`, or at the `listed` times. Arrays are [brother, point]."""

    start: Real
    count: float = 1
    spacing: Real = 0.0
    listed: tuple[float, ...] | None = None
    # "optimal", a weight for each brother, or the ratio of each weight to the next.
    weighting: str | tuple[float, ...] | float = 1.0

    def times(self) -> Array:
        if self.listed:
            return np.array(self.listed)[:, None]
        start, spacing = np.broadcast_arrays(*np.atleast_1d(self.start, self.spacing))
        return np.vstack([start, start + np.arange(1, self.count)[:, None] * spacing])

    def gaps(self) -> Array:
        """From each brother to the next: finite even where both times are infinite."""
        if self.listed:
            return np.diff(self.listed)[:, None]
        return np.broadcast_to(self.spacing, (int(self.count) - 1, np.size(self.spacing)))

    def steps(self, N: Real) -> Array:
        """How many examples each brother has seen."""
        return np.asarray(np.rint(self.times() * N))

    def given_weights(self) -> Array:
        """The C_k, unless they are optimal, which takes the theory."""
        if isinstance(self.weighting, tuple):
            return np.array(self.weighting)[:, None]
        powers = float(self.weighting) ** np.arange(self.count)[::-1, None]
        return np.asarray(powers / powers.sum())

    def check(self) -> None:
        if self.listed:
            if list(self.listed) != sorted(self.listed):
                raise InputError("must be in order, earliest first", "times")
            if self.listed.count(math.inf) > 1:
                raise InputError("can hold inf only once; use t: inf with dt instead", "times")
        if isinstance(self.weighting, tuple):
            if len(self.weighting) != self.count:
                raise InputError(
                    f"has {len(self.weighting)} entries for {self.count:g} brother(s); "
                    "give one for each",
                    "weights",
                )
            if not any(self.weighting):
                raise InputError("are all zero; make at least one positive", "weights")
        if self.weighting == "optimal" and self.count < math.inf:
            limits.require(
                self.count,
                limits.OPTIMAL_BROTHERS,
                "brothers with optimal weights",
                "use fewer, or other weights",
                "weights",
            )


def total_weight(weights: Array) -> Array:
    """ΣC_k over the first axis. Rounding must not move it off 1: that would swamp tiny errors."""
    total = weights.sum(axis=0)
    return np.where(abs(total - 1) < 1e-13, 1.0, total)
