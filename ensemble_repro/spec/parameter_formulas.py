"""Moved to values.py."""

from ensemble_repro.spec.values import read_value as read_value
