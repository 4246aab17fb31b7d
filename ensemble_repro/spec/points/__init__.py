"""From a spec, a command or a call to its points: listing, checking and placing them."""
