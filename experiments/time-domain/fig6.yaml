# Miyoshi, Uezu and Okada, arXiv:cond-mat/0605176, Figure 6.
# "stated" marks what the paper gives, and "ours" what its text leaves open.
title: Steady generalization error of K brothers
model: time-domain
parameters:
  t: inf                  # stated
  dt: inf                 # stated
  weights: uniform        # stated
  sigma_B2: 0.5           # stated
  sigma_J2: 0.5           # stated
x:
  eta: {from: 0.01, to: 1.99, points: 199}
curves:
  K: [1, 3, 10, inf]      # ours
panels: [eps_g]
axes:
  eps_g: {min: 0, max: 5.5}
simulation:
  N: 2000                 # stated
  test_inputs: 10000      # stated
  runs: 32                # ours
  seed: 0
  at:                     # the times are stated; the rates, apart from 0.2, are ours
    - {eta: [0.6, 1.0, 1.4, 1.8], t: 10, dt: 10}
    - {eta: 0.2, t: 20, dt: 20}
