# Checkpoint averaging: the weights of K snapshots, taken from the start of learning, are averaged.
title: Three ways to weigh the same brothers
model: time-domain
parameters: {eta: 1, t: 0.5, dt: 0.5, sigma_B2: 0.2, sigma_J2: 0.2, averaging: weights}
x:
  K: {from: 1, to: 40}
curves:
  weights: [uniform, {ema: 0.7}, optimal]
panels: [eps_g]
axes:
  eps_g: {min: 0.2, max: 0.6}
simulation:
  at:
    - {K: [3, 5, 10, 15, 20, 30, 40]}
