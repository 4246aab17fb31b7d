# The line is where a slightly longer memory changes nothing, and so marks the best one.
title: The best EMA time for a budget
model: regression
parameters: {N: 200, spectrum: 1.5, eta: 1, sigma_B2: 0.25, l_0: 0, K: inf}
x:
  t_end: {from: 1, to: 300, log: true, points: 41}
y:
  ema_time: {from: 0.03, to: 300, log: true, points: 41}
define:
  gain: (eps_g(K=1) - sigma_B2/2) / (eps_g - sigma_B2/2)
  longer: gain(ema_time=1.01*ema_time)
panels: [gain]
contour: longer
axes:
  gain: {log: true, symbol: gain}
  longer: {symbol: that of a 1% longer EMA}
simulation:
  runs: 128
  at:
    - {t_end: [2, 6, 20], ema_time: [0.1, 1, 10]}
