# Miyoshi, Uezu and Okada, arXiv:cond-mat/0605176, Figure 3.
# "stated" marks what the paper gives, and "ours" what its text leaves open.
title: Length and direction cosine with noise
model: time-domain
parameters:
  sigma_B2: 0.2           # stated in the text; the caption repeats the 0.0 of Figure 2
  sigma_J2: 0.2           # likewise
x:
  t: {from: 0, to: 10}    # ours
curves:
  eta: [0.2, 0.6, 1.0, 1.4, 1.8]    # ours
panels: [l, R]
simulation:
  N: 2000                 # stated
  test_inputs: 10000      # stated
  runs: 32                # ours
  seed: 0
