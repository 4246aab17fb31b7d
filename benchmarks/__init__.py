"""Measurements of speed and of error rates. docs/ holds their current figures."""
