"""Solving differential equations, up to a time or in the limit of infinite time."""
