"""The learning rules, one a file."""
