"""Names for the numbers that flow through the library."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# One number, or one for each of many points: the theory treats both alike.
Real: TypeAlias = float | Array
