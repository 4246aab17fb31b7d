# Saved by release 1.1.0. Every later release must open these files as they are.
title: Chosen weights, and a chosen rate
model: time-domain
parameters: {K: 3, t_end: 4, weights: optimal, sigma_B2: 0.2, sigma_J2: 0.1}
x:
  t: [1, 2, 3]
curves:
  eta: [0.5, optimal]
panels: [eps_g, eta]
simulation: {N: 40, runs: 4, at: [{t: 2}]}
