"""The exact mean at a finite N, on inputs with a spectrum."""
