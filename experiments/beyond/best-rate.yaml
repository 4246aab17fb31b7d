# The brothers are evenly spread over the budget.
title: The best rate for a budget
model: time-domain
parameters: {eta: optimal, sigma_B2: 0.5}
x:
  t_end: {from: 1, to: 1e4, log: true}
curves:
  K: [1, 4, 16, 64, inf]
define: {excess: eps_g - sigma_B2/2}
panels: [eta, excess]
axes:
  eta: {log: true}
  excess: {log: true, symbol: excess error}
simulation:
  N: 500
  at:
    - {t_end: [3, 10, 30, 100, 300]}
