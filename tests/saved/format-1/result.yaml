# Saved by release 1.0.0. Every later release must open these three files as they are.
title: Every kind of value
model: ensemble-teachers
parameters:
  K: 2
  t: inf
  q: [[1, 0.5], [0.5, 1]]
  sigma_B2: [0, 0.1]
  brothers: 2
  dt: 1
x:
  eta: {from: 0.1, to: 2.5, points: 3, log: true}
curves:
  R_B: [0.5, [0.8, 0.3]]
  weights: [uniform, {ema: 0.5}]
panels: [[eps_g, eps_B]]
axes:
  eps_g: {min: 0, max: 2, symbol: e_g}
simulation:
  N: 50
  seed: 7
  test_inputs: 100
  at: [{eta: 0.5, t: 10, runs: 4}]
