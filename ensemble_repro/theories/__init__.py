"""Overlaps from formulas: the papers' theory at N = ∞, and the exact mean at finite N."""
