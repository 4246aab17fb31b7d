# The conditions of the ensemble-teachers paper's Figure 2, in the steady state.
# Three teachers with R_B = 0.7 exist for q ≥ 0.235.
title: Where the student beats its teachers
model: ensemble-teachers
parameters: {t: inf, K: 3, R_B: 0.7, sigma_B2: 0.1, sigma_J2: 0.2}
x:
  eta: {from: 0.02, to: 1.4, points: 47}
y:
  q: {from: 0.24, to: 1, points: 39}
panels: [eps_g]
contour: eps_B
simulation:
  at:
    - {eta: [0.3, 0.6, 0.9, 1.2], q: [0.3, 0.5, 0.7, 0.9], t: 30}
