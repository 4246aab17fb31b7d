"""Specs: reading them as people write them, and changing them."""
