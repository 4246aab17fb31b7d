"""Specs: reading them as people write them, changing them, and listing their points."""
