# Miyoshi and Okada, arXiv:physics/0601162, Figure 6.
# "stated" marks what the paper gives, and "ours" what its text leaves open.
title: Steady generalization error, by the number of teachers
model: ensemble-teachers
parameters:
  t: inf                  # stated
  q: 0.49                 # stated
  R_B: 0.7                # stated
  sigma_A2: 0             # stated
  sigma_B2: 0             # stated
  sigma_J2: 0             # stated
  order: in-turn          # stated for Figure 2
  teachers: sign-flip     # stated
x:
  eta: {from: 0.01, to: 1.99, points: 199}
curves:
  K: [1, 3, 10, 30]       # ours
panels: [eps_g]
axes:
  eps_g: {min: 0, max: 1.6}
simulation:
  N: 2000                 # stated
  test_inputs: 10000      # stated
  runs: 32                # ours
  seed: 0
  at:
    - {eta: [0.3, 0.6, 1.0, 1.4, 1.7], t: 20}    # stated
