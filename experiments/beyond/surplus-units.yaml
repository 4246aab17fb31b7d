# Two units start along the teacher's, and the rest at random (after Goldt et al., arXiv:1906.08632).
# Without the slight weight decay, a pair of surplus units drifts for thousands of time units.
title: What surplus units cost
model: committee
parameters: {M: 2, t: 400, sigma_B2: 0.1, weight_decay: 0.01, R_0: [1, 1, 0], l_0: 0.3}
x:
  K: {from: 2, to: 8}
curves:
  eta: [0.15, 0.25]
define: {excess: eps_g - sigma_B2/2}
panels: [excess]
axes:
  excess: {min: 0, symbol: excess error}
simulation:
  N: 200
  runs: 16
  at:
    # A lone surplus unit is balanced between the teacher's two, so K = 3 could not be judged.
    - {K: [2, 5, 7]}
