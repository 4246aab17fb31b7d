"""The former place of `range_of_q`."""

from ensemble_repro.learning.teachers import range_of_q

__all__ = ["range_of_q"]
