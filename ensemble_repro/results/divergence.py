"""When a student counts as having diverged, which decides where a figure cuts its axis."""

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.models import Points

DIVERGED = "has_diverged"  # the column that marks such rows with 1
NOISES = "sigma_A2", "sigma_B2", "sigma_J2"


def has_diverged(points: Points, eps_g: Array) -> Array:
    """Tell where the error is over ten times that of an untrained student.

    That student has the length l_0 and is orthogonal to the teacher, so its error is
    (1 + l_0² + the noises)/2.
    """
    if not (eps_g > 5).any():  # the usual case, in which the parameters need not be read
        return np.zeros(points.size, dtype=bool)
    length, *noises = (np.nan_to_num(points.numbers(name)) for name in ("l_0", *NOISES))
    untrained = (1 + length**2 + sum(noises)) / 2
    return np.asarray(eps_g > 10 * untrained)
