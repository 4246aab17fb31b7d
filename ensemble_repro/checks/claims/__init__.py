"""What the papers claim, and what they misprint."""
