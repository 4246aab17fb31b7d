# The gain is the last student's excess error over that of its exponential average.
title: The best EMA time for a budget
model: regression
parameters: {N: 200, eta: 1, sigma_B2: 0.25, l_0: 0, K: inf, ema_time: {optimal: [t_end/100, 100*t_end]}}
x:
  t_end: {from: 1, to: 300, log: true, points: 25}
curves:
  spectrum: [0, 1, 1.5]
define:
  gain: (eps_g(K=1, ema_time=inf) - sigma_B2/2) / (eps_g - sigma_B2/2)
panels: [ema_time, gain]
axes:
  ema_time: {log: true}
  gain: {log: true, symbol: gain}
simulation:
  runs: 128
  at:
    - {t_end: [2, 6, 20]}
