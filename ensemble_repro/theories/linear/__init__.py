"""The closed forms that a linear rule has at a constant rate."""
