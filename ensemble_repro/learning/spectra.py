"""Inputs whose variance differs from component to component, and the fixed teacher that they have.

Component k has the variance λ_k. The theory and the engine multiply it by √λ_k in every vector.
Inputs are then standard, the teacher B has length 1, and an error is a plain squared distance.
"""

from dataclasses import dataclass

import numpy as np

from ensemble_repro.errors import InputError
from ensemble_repro.kinds.numeric import Array, Real

# A computed eigenvalue of 0 may be negative by this share of the largest, in single precision.
ROUNDED_ZERO = 1e-6


@dataclass(frozen=True)
class Spectra:
    """Each is the exponent a of k^(−a), or a list over the components."""

    inputs: Real | tuple[float, ...]  # of the variances λ_k
    teacher: Real | tuple[float, ...]  # of the squares B_k²

    def variances(self, N: int) -> Array:
        """Compute one point's λ_k, whose mean is 1."""
        values = _unscaled(self.inputs, N)
        return values / values.mean()

    def teacher_shares(self, N: int) -> Array:
        """Compute each component's share λ_k·B_k²/N of the variance of the teacher's output."""
        values = _unscaled(self.inputs, N) * _unscaled(self.teacher, N)
        return values / values.sum()

    def check(self, N: Real) -> None:
        """Refuse a listed spectrum of the wrong length, a negative one, or one with no signal."""
        for key, listed in ("spectrum", self.inputs), ("teacher_spectrum", self.teacher):
            if not isinstance(listed, tuple):
                continue
            if np.any(len(listed) != N):
                reason = f"has {len(listed)} entries, one a component, so N must be {len(listed)}"
                raise InputError(reason, key)
            if min(listed) < -ROUNDED_ZERO * max(listed):
                reason = f"has the entry {min(listed):g}, which is too negative to be a rounded 0"
                raise InputError(f"{reason}; give entries of at least 0", key)
            if not any(listed):
                raise InputError("is all zero; make at least one entry positive", key)
        if isinstance(self.inputs, tuple) and isinstance(self.teacher, tuple):
            size = len(self.inputs)
            if not np.any(_unscaled(self.inputs, size) * _unscaled(self.teacher, size)):
                reason = "is zero wherever the inputs vary, so the teacher has no output"
                advice = "make an entry positive where that of spectrum is"
                raise InputError(f"{reason}; {advice}", "teacher_spectrum")


def _unscaled(spectrum: Real | tuple[float, ...], N: int) -> Array:
    """List a spectrum's N values, up to a factor that keeps them in the range of floats."""
    if isinstance(spectrum, tuple):
        return np.maximum(spectrum, 0) / max(spectrum)
    return np.arange(1.0, N + 1) ** -spectrum
