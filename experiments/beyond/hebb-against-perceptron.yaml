# The setting of Utsumi, Miyoshi and Okada, arXiv:0705.2318.
title: Two rules under ensemble teachers
model: ensemble-teachers
parameters: {K: 10, R_B: 0.7, q: 0.49}
x:
  t: {from: 0.1, to: 1000, log: true}
curves:
  eta: [0.05, 0.2, 1]
  rule: [hebb, perceptron]
panels: [[eps_g, eps_B]]
axes:
  eps_g: {min: 0}
simulation:
  N: 250
  at:
    - {t: [1, 3, 10, 30, 100, 300]}
