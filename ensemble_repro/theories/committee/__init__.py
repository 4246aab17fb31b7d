"""Networks at N = ∞, with their symmetry and their plateaus."""
