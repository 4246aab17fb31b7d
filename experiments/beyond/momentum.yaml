# Every point sees the same 4,096 examples, at its own best rate. The curves have a momentum of
# 0.9, and the gain is the excess error without momentum over that with it.
title: Momentum, with and without averaging or a decay
model: regression
parameters: {N: 128, spectrum: 1.5, momentum: 0.9, eta: optimal, sigma_B2: 0.25, l_0: 0, t_end: 32}
x:
  batch: [1, 2, 4, 8, 16, 32, 64, 128, 256]
curves:
  - {label: constant rate}
  - {schedule: linear, tau: t_end, label: linear decay}
  - {K: inf, t: t_end/4, label: last three quarters averaged}
define:
  excess: eps_g - sigma_B2/2
  gain: excess(momentum=0) / excess
panels: [excess, gain]
axes:
  batch: {log: true, symbol: batch size}
  excess: {log: true, symbol: excess error}
  gain: {symbol: gain from momentum}
simulation:
  runs: 96
  at:
    - {batch: [1, 8, 64, 256]}
