"""The numbers that flow through the library."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# One number, or one for each of many points: the theory treats both alike.
Real: TypeAlias = float | Array

CACHE_LINE = 64  # bytes
FLOAT_BYTES = 8


@np.errstate(all="ignore")
def tidied(values: Array, size: Real, tolerance: float) -> Array:
    """Remove rounding error by keeping 12 digits, so that 0.30000000000000004 becomes 0.3.

    The digits are those of `size`, which is the magnitude of the value or of a sum's larger term.
    A value that would move by more than tolerance·size is kept, since its further digits are real.
    """
    exponent = np.floor(np.log10(size))  # of the first digit, which 11 more follow
    decimals = np.clip(11 - exponent, 0, 22)  # 10^22 is the last power that a float holds exactly
    scale = 10.0**decimals
    tidy = np.rint(values * scale) / scale + 0.0  # adding 0 turns −0 into 0
    return np.where(abs(tidy - values) <= tolerance * size, tidy, values)


def aligned_zeros(*shape: int) -> Array:
    """Make an array that begins a line of the processor's cache, for faster loops over it."""
    size = math.prod(shape)
    padded = np.zeros(size + CACHE_LINE // FLOAT_BYTES)
    bytes_to_next_line = -padded.ctypes.data % CACHE_LINE  # ctypes.data is the memory address
    start = bytes_to_next_line // FLOAT_BYTES
    return padded[start : start + size].reshape(shape)
