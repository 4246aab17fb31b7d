# Each step is the gradient of a loss of v - u: its square, Huber's, and its absolute value.
title: What robust rules cost under Gaussian noise
model: time-domain
variables: {c: 0.5}
parameters: {output: linear, sigma_B2: 0.25, t: 20}
x:
  eta: {from: 0.03, to: 3, log: true, points: 51}
curves:
  - {rule: gradient, label: gradient}
  - {rule: 'max(-c, min(c, v - u))', label: clipped}
  - {rule: sign(v - u), label: sign of the error}
define: {excess: eps_g - sigma_B2/2}
panels: [excess]
axes:
  c: {symbol: c}
  excess: {log: true, max: 10, symbol: excess error}
simulation:
  N: 500
  at:
    - {eta: [0.05, 0.1, 0.2, 0.5, 1, 1.5]}
