# Miyoshi and Okada, arXiv:physics/0601162, Figure 3.
# "stated" marks what the paper gives, and "ours" what its text leaves open.
title: The student's direction cosine and length
model: ensemble-teachers
parameters:
  eta: 0.3                # stated
  K: 3                    # stated
  R_B: 0.7                # stated
  sigma_A2: 0             # stated
  sigma_B2: 0.1           # stated
  sigma_J2: 0.2           # stated
  order: in-turn          # stated
  teachers: sign-flip     # stated
x:
  t: {from: 0, to: 20}    # stated
curves:
  q: [1.0, 0.8, 0.6, 0.49]    # 0.6 and 0.49 are stated, the rest ours
panels: [R_J, l]
simulation:
  N: 2000                 # stated
  test_inputs: 10000      # stated
  runs: 32                # ours
  seed: 0
