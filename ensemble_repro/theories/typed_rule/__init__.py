"""The Gaussian averages of a rule that is typed as a formula."""
