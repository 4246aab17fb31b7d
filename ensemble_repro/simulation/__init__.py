"""Overlaps from simulated learning. Nothing here reads the theory."""
