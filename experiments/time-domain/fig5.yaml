# Miyoshi, Uezu and Okada, arXiv:cond-mat/0605176, Figure 5.
# "stated" marks what the paper gives, and "ours" what its text leaves open.
title: Two brothers, against the time of the first
model: time-domain
parameters:
  K: 2                    # stated
  weights: uniform        # stated
  eta: 1                  # stated
  sigma_B2: 0.2           # stated
  sigma_J2: 0.2           # stated
x:
  t: {from: 0, to: 10}    # ours
curves:
  dt: [0, 0.5, 1, 2, 5]   # ours
panels: [eps_g, q]
axes:
  t: {symbol: t_1}
  dt: {symbol: t_2 - t_1}
simulation:
  N: 2000                 # stated
  test_inputs: 10000      # stated
  runs: 32                # ours
  seed: 0
