"""Reading a user's own points from a file."""
