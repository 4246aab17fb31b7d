# Both ways see t_end·N examples, and take their own best rate at each budget.
title: Averaging against annealing, on three spectra
model: regression
parameters: {N: 200, eta: optimal, sigma_B2: 0.25, l_0: 0, K: inf, t: t_end/4}
x:
  t_end: {from: 1, to: 300, log: true, points: 26}
curves:
  spectrum: [0, 1.5, 3]
define:
  averaged: eps_g - sigma_B2/2
  annealed: averaged(K=1, schedule=linear, tau=t_end)
  ratio: averaged / annealed
panels: [[averaged, annealed], ratio]
axes:
  averaged: {log: true, symbol: '\Delta\epsilon_\mathrm{averaged}'}
  annealed: {symbol: '\Delta\epsilon_\mathrm{annealed}'}
  ratio: {symbol: their ratio}
simulation:
  runs: 192
  at:
    - {t_end: [1, 4, 16]}
