"""Kinds of value, and the limits on their sizes."""
