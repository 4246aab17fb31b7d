# R_0 gives each unit a slight lead towards its own teacher unit. At R_0 = 0 the theory stays put.
title: A committee's plateau, and its escape
model: committee
parameters: {K: 3, M: 3, R_0: 0.25, l_0: 0.5}
x:
  t: {from: 0, to: 160}
curves:
  eta: [0.5, 0.8, 1.2]
panels: [eps_g, R]
axes:
  eps_g: {log: true, min: 1e-4}
simulation:
  N: 3000
  runs: 16
  at:
    - {t: [5, 20, 35, 50, 65]}
    - {t: [80, 100], eta: 0.5}
