"""Figures from results. Nothing here solves a model, or touches matplotlib's global state."""
