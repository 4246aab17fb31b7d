"""From points to results: planning the simulations, running them, and keeping what is done."""
