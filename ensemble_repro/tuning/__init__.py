"""Choosing what a spec leaves open: the best rate, the best of any number, the best weights."""
