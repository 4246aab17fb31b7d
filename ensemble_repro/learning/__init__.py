"""What learns from what, and what is measured. The theories and the engines share these."""
