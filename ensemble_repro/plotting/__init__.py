"""Figures from results. Nothing here knows any physics, or touches matplotlib's global state."""
