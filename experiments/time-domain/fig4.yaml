# Miyoshi, Uezu and Okada, arXiv:cond-mat/0605176, Figure 4.
# "stated" marks what the paper gives, and "ours" what its text leaves open.
title: Two brothers, against the time between them
model: time-domain
parameters:
  K: 2                    # stated
  weights: uniform        # stated
  eta: 1                  # stated
  sigma_B2: 0.2           # stated
  sigma_J2: 0.2           # stated
x:
  dt: {from: 0, to: 10}   # ours
curves:
  t: [0, 0.5, 1, 2, 5]    # 0 is stated, the rest ours
panels: [eps_g, q]
axes:
  t: {symbol: t_1}
  dt: {symbol: t_2 - t_1}
simulation:
  N: 2000                 # stated
  test_inputs: 10000      # stated
  runs: 32                # ours
  seed: 0
