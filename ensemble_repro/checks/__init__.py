"""Verdicts: simulation against theory, and the papers' claims. docs/checks.md has the method."""
